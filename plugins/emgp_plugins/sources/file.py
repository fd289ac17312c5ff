"""Recordings in place of a device."""

from glob import glob
from math import inf
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

import emgp
from emgp.base import unknown
from emgp.data import natural
from emgp.live import Player
from emgp.reading import Description
from emgp_plugins.sources.options import Channels, Hertz


def play(
    path: Annotated[Path, Field(description="A recording, or several with a *, in name order.")],
    speed: Annotated[float, Field(ge=0, description="Times real time; 0 does not wait.")] = 1.0,
    loop: Annotated[bool, Field(description="Start again at the end.")] = False,
    channels: Channels = None,
    rate: Annotated[Hertz | None, Field(description="In Hz, if the file does not say.")] = None,
    *,
    default_rate: float | None = None,
    **stated: Any,
) -> Player:
    """Plays any file that `emgp.read` reads, and takes that function's other options too."""
    keys = ("path", "speed", "loop", *Description.keys())
    for key in stated:
        if key not in keys:
            raise unknown("file option", key, keys)
    path = path.expanduser()
    matches = [] if path.exists() else glob(str(path))  # noqa: PTH207  (any part may be *)
    recordings = [
        emgp.read(file, rate, channels=channels, default_rate=default_rate, labels=False, **stated)
        for file in sorted(matches, key=natural) or [str(path)]
    ]
    return Player(recordings, path.name, speed or inf, loop)
