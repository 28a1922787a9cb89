"""Run a function in a forked process, which needs no start-up time."""

import os
import signal
import sys
import traceback
import warnings

import pytest

requires_fork = pytest.mark.skipif(sys.platform != "linux", reason="needs a safe os.fork")

_TIMEOUT_SECONDS = 120


def start_process(function):
    """Call `function` in a child process that exits with 0, or 1 on an error. Return its pid."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pid = os.fork()
    if pid:
        return pid
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_TIMEOUT_SECONDS)
    try:
        function()
    except BaseException:
        os.write(2, traceback.format_exc().encode())
        os._exit(1)
    os._exit(0)


def wait_for_exit(pid):
    """Return the exit status of `pid`, or the negated number of the signal that ended it."""
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def kill_at_line(line_count, modules):
    """Make this process send itself SIGKILL once it has reached `line_count` lines of `modules`."""
    file_names = {module.__file__ for module in modules}

    def trace_lines(frame, event, argument):
        nonlocal line_count
        if frame.f_code.co_filename not in file_names:
            return None
        line_count -= event == "line"
        if not line_count:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace_lines

    sys.settrace(trace_lines)
