"""LSL for tests and benchmarks."""

import os
from functools import cache
from uuid import uuid4

from emgp.live.lsl import LOOPBACK


@cache
def confine(folder):
    """Discovery on loopback alone, and in a session that no other program's streams are in."""
    settings = folder / "lsl_api.cfg"
    settings.write_text(f"{LOOPBACK}SessionID = {uuid4().hex}\n")
    os.environ["LSLAPICFG"] = str(settings)
