"""LSL for tests and benchmarks, which must reach no other machine or program."""

import ctypes
import os
import socket
import struct
import sys
from functools import cache
from pathlib import Path
from uuid import uuid4

import pytest

from emgp.live.lsl import LOOPBACK

_CLONE_NEWNET, _SIOCSIFFLAGS, _IFF_UP = 0x40000000, 0x8914, 1


@cache
def _configure(folder):
    """Discovery on loopback alone, through a file that later tests can read and vary."""
    settings = folder / "lsl_api.cfg"
    settings.write_text(f"{LOOPBACK}SessionID = {uuid4().hex}\n")
    os.environ["LSLAPICFG"] = str(settings)


@pytest.fixture(scope="module")
def private_lsl(tmp_path_factory):
    """A network namespace with loopback alone, since an outlet listens on every interface.

    The threads and processes that start meanwhile inherit it. Without one, the test is skipped.
    """
    pytest.importorskip("pylsl")
    if sys.platform != "linux":
        pytest.skip("needs Linux's network namespaces")
    import fcntl

    libc = ctypes.CDLL(None)
    with Path("/proc/thread-self/ns/net").open() as outside:
        if libc.unshare(_CLONE_NEWNET):
            pytest.skip("needs a network namespace: run it under unshare --net --map-root-user")
        try:
            with socket.socket() as handle:
                fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
            _configure(tmp_path_factory.getbasetemp())
            yield
        finally:
            libc.setns(outside.fileno(), _CLONE_NEWNET)
