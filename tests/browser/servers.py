"""Start real dashboard servers on loopback, for the browser tests and the benchmarks."""

import multiprocessing
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from scrm_core.cli.main import main

SCRM_EXECUTABLE = Path(sys.executable).with_name("scrm")
TIMEOUT_MS = int(os.environ.get("SCRM_TEST_TIMEOUT_MS", 90_000))
_POLL_INTERVAL_SECONDS = 0.02


@dataclass(frozen=True)
class Server:
    """A server that accepts connections.

    Attributes:
        port: Its port on 127.0.0.1.
        process: Its process.
        log_path: The file that receives its stdout and stderr.
    """

    port: int
    process: psutil.Process
    log_path: Path


@contextmanager
def spawn_server(workspace_directory, log_path, *options, executable=SCRM_EXECUTABLE, **variables):
    """Run `scrm` in a new interpreter, as a user does. Yield its `Server`, then kill it.

    Args:
        workspace_directory: The value of `SCRM_HOME`.
        log_path: Output is appended to it. Its parent is the server's working directory.
        options: Additional command-line arguments.
        executable: The `scrm` script to run.
        variables: Additional environment variables.
    """
    port = _find_free_port()
    command = [executable, "--port", str(port), "--no-browser", *options]
    environment = os.environ | {"SCRM_HOME": str(workspace_directory)} | variables
    with (
        log_path.open("ab") as log_file,
        subprocess.Popen(
            command, cwd=log_path.parent, env=environment, stdout=log_file, stderr=log_file
        ) as process,
    ):
        try:
            _wait_until_listening(port, lambda: process.poll() is None, log_path)
            yield Server(port, psutil.Process(process.pid), log_path)
        finally:
            process.kill()


@contextmanager
def fork_server(workspace_directory, log_path):
    """Run `scrm` in a fork of a process that has its imports. Yield its `Server`, then kill it.

    The server has empty caches and no sessions, like one from `spawn_server`, but saves about ten
    seconds of imports. Use `spawn_server` to test start-up, or a variable that is read on import.

    Args:
        workspace_directory: The value of `SCRM_HOME`.
        log_path: Output is appended to it. Its parent is the server's working directory.
    """
    port = _find_free_port()
    environment = os.environ | {"SCRM_HOME": str(workspace_directory)}
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.browser.preloaded_imports"], on_error="fail")
    log_path.touch()
    process = context.Process(target=_run_forked_server, args=(port, environment, log_path))
    process.start()
    try:
        _wait_until_listening(port, process.is_alive, log_path)
        yield Server(port, psutil.Process(process.pid), log_path)
    finally:
        process.kill()
        process.join()
        process.close()


def _run_forked_server(port, environment, log_path):
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(log_path.parent)
    with log_path.open("ab") as log_file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log_file.fileno(), stream.fileno())
    sys.exit(main(["--port", str(port), "--no-browser"]))


def _find_free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def _wait_until_listening(port, is_alive, log_path):
    deadline = time.monotonic() + TIMEOUT_MS / 1000
    while not _is_listening(port):
        assert is_alive(), f"The server for {port=} exited:\n{log_path.read_text()}"
        assert time.monotonic() < deadline, f"Nothing listens on {port=} after {TIMEOUT_MS=}."
        time.sleep(_POLL_INTERVAL_SECONDS)


def _is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
