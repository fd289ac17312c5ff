import signal
import subprocess
import sys
from functools import partial

import pytest

from private_lsl import private_lsl  # noqa: F401


@pytest.fixture
def launch():
    """launch("replay", file) starts that command, and ends it with the test."""
    if sys.platform == "win32":
        pytest.skip("needs POSIX signals")
    started = []

    def start(*arguments, **options):
        command = [sys.executable, "-m", "emgp_cli", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        # A shell's background job ignores Ctrl-C, and would pass that on.
        interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        started.append(subprocess.Popen(command, preexec_fn=interruptible, **pipes | options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()
