"""Keeps torch, LightGBM and scikit-learn from crashing one another on macOS.

There each loads its own copy of the OpenMP runtime, and worker threads crash when a process has
several (pytorch#191933, LightGBM#6595). With DYLD_LIBRARY_PATH set, the dynamic loader resolves
all three to one copy, but it reads that variable only when a process starts.
"""

import os
import sys
lazy from importlib.util import find_spec
lazy from pathlib import Path

_RUNTIME_FILE = "libomp.dylib"
_SEARCH_PATH = "DYLD_LIBRARY_PATH"
_RESTART_MARKER = "SCRM_OPENMP_RESTARTED"
_STARTUP_ENVIRONMENT = dict(os.environ)


def limit_threads_if_unsafe() -> None:
    """Limit OpenMP to one thread if this process may load several runtimes."""
    if _may_load_several_runtimes():
        os.environ["OMP_NUM_THREADS"] = "1"


def restart_with_shared_runtime() -> None:
    """Replace this process with one that loads only torch's runtime, if it needs that.

    The new process, and each job that it starts, uses every core and needs no libomp from
    Homebrew. If macOS strips the variable, as it does for a hardened interpreter, there is no
    second restart, and the limit of one thread applies.
    """
    if not _may_load_several_runtimes() or _RESTART_MARKER in _STARTUP_ENVIRONMENT:
        return
    torch_spec = find_spec("torch")
    assert torch_spec is not None
    library_directory = Path(str(torch_spec.origin)).with_name("lib")
    search_path = os.pathsep.join([str(library_directory), *_get_search_directories()])
    environment = _STARTUP_ENVIRONMENT | {_SEARCH_PATH: search_path, _RESTART_MARKER: "1"}
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)


def _may_load_several_runtimes() -> bool:
    return sys.platform == "darwin" and not any(
        Path(directory, _RUNTIME_FILE).exists() for directory in _get_search_directories()
    )


def _get_search_directories() -> list[str]:
    return list(filter(None, _STARTUP_ENVIRONMENT.get(_SEARCH_PATH, "").split(os.pathsep)))
