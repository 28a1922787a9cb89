"""The entry point of `scrm`. It imports no large library until a command runs."""

import gc
import inspect
import io
import sys
from collections.abc import Sequence
from functools import cache

from scrm_core.cli.terminal import escape_controls, format_flag
from scrm_core.errors import AmbiguousError, ScrmError
from scrm_core.openmp import restart_with_shared_runtime

# Lazy, so that a process that restarts does not import Cyclopts twice.
lazy from scrm_core.cli.parser import UsageError, parse_command_line

_EXIT_FAILURE = 1
_EXIT_USAGE_ERROR = 2
_EXIT_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status.

    Args:
        argv: The arguments after the program name. With None they are read from `sys.argv`, and
            on macOS the process may first restart itself to share one OpenMP runtime.

    Returns:
        0 on success, 1 after a `ScrmError`, 2 after a usage error, or 130 after Ctrl-C.
    """
    if argv is None:
        restart_with_shared_runtime()
        argv = sys.argv[1:]
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Escape characters that the terminal cannot encode, instead of losing the whole output.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        command, arguments = parse_command_line(argv)
        _resolve_lazy_imports(command.__module__)
        command(*arguments.args, **arguments.kwargs)
    except UsageError as error:
        print(error, file=sys.stderr)
        return _EXIT_USAGE_ERROR
    except AmbiguousError as error:
        flag = f"--{error.option.replace('_', '-')}"
        alternatives = " or ".join(format_flag(flag, choice) for choice in error.choices)
        return _print_error(f"{error} Add {alternatives}.")
    except ScrmError as error:
        return _print_error(str(error))
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    return 0


@cache
def _resolve_lazy_imports(module_name: str) -> None:
    """Execute the lazy imports of a command's module with garbage collection disabled.

    The libraries create millions of permanent objects, which no collection needs to traverse.
    """
    gc.disable()
    try:
        inspect.getmembers(sys.modules[module_name])
    finally:
        gc.freeze()
        gc.enable()


def _print_error(message: str) -> int:
    lines = map(escape_controls, message.split("\n"))
    print("scrm:", "\n".join(lines), file=sys.stderr)
    return _EXIT_FAILURE
