"""`emgp.read`: one file as a recording."""

from __future__ import annotations

import logging
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from emgp.errors import EmgpError
from emgp.recording import Recording


def read(
    path: str | PathLike[str], rate: float | None = None, *, default_rate: float | None = None
) -> Recording:
    """A dataset's file, a NumPy array, or rows of comma-separated numbers at `rate`."""
    from emgp.plugins import registry

    if not (path := Path(path)).is_file():
        raise EmgpError(f"There is no file {path}.")
    for name in registry().names("datasets"):
        reader = getattr(registry().find("datasets", name).factory(), "read", None)
        if reader and (recording := reader(path)) is not None:
            found: Recording = replace(recording, source=str(path))
            return found
    if not (rate := rate or default_rate):
        raise EmgpError(f"{path} does not state its rate. Give one.")
    logging.getLogger("emgp").info("Taking %s to be at %g Hz.", path, rate)
    try:
        samples = (
            np.load(path) if path.suffix == ".npy" else np.loadtxt(path, delimiter=",", ndmin=2)
        )
    except ValueError as error:
        raise EmgpError(f"Cannot read {path}: {error}") from None
    return Recording(samples, rate, source=str(path))
