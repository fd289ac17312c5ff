"""Noticing signal on another scale than a model was trained on.

A level is the mean step between samples over a short stretch, in the signal's unit.
"""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emgp.data.signal import Signal

log = logging.getLogger("emgp")

_STRETCH = 16  # samples that give one level
_OTHER_SCALE = 10  # times beyond the levels of training, which no contraction or electrode explains


def _stretch_levels(samples: NDArray[Any], stretches: int) -> NDArray[np.float64]:
    """The levels of some stretches of `(time, channels)`, in order of size."""
    if len(samples) < _STRETCH:
        return np.empty(0)
    starts = np.linspace(0, len(samples) - _STRETCH, stretches, dtype=int)
    rows = starts[:, None] + np.arange(_STRETCH)
    with np.errstate(invalid="ignore"):
        found = abs(np.diff(samples[rows].astype(float), axis=1)).mean(axis=(1, 2))
    return np.sort(found[np.isfinite(found) & (found > 0)])


def usual_levels(streams: Iterable[NDArray[Any]]) -> tuple[float, float] | None:
    """The quiet and the loud level of training data."""
    found = np.concatenate([_stretch_levels(samples, 256) for samples in streams])
    quiet, loud = np.quantile(found, [0.05, 0.95]).tolist() if len(found) else (0, 0)
    return (quiet, loud) if quiet else None


def warn_of_scale(samples: NDArray[Any], signal: Signal) -> bool:
    """Warns if a quarter of the signal is far weaker or stronger than in training, and says so."""
    if not signal.levels:
        return False
    found = _stretch_levels(samples, 32)
    if not len(found):
        return False
    quiet, loud = signal.levels
    low, high = found[len(found) // 4], found[len(found) * 3 // 4]
    if quiet <= _OTHER_SCALE * low and high <= _OTHER_SCALE * loud:
        return False
    log.warning(
        "The signal steps by %.2g to %.2g between samples, but in training by %.2g to %.2g. "
        "Check its unit and gain before you use any output.",
        *(low, high, quiet, loud),
    )
    return True
