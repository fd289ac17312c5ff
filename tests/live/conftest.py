import os
import subprocess
import sys
from uuid import uuid4

import pytest

from emgp.live.lsl import LOOPBACK


@pytest.fixture(scope="session", autouse=True)
def private_lsl(tmp_path_factory):
    """Discovery on loopback alone, and in a session that no other program's streams are in."""
    pytest.importorskip("pylsl")
    settings = tmp_path_factory.mktemp("lsl") / "lsl_api.cfg"
    settings.write_text(f"{LOOPBACK}SessionID = {uuid4().hex}\n")
    os.environ["LSLAPICFG"] = str(settings)


@pytest.fixture
def launch():
    """launch("replay", file) starts that command, and ends it with the test."""
    started = []

    def start(*arguments, **options):
        command = [sys.executable, "-m", "emgp_cli", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, **pipes | options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()
