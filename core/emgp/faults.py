"""Telling the user about signal that a model could not use."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emgp.errors import EmgpError
from emgp.prediction import Prediction
from emgp.source import Source

log = logging.getLogger("emgp")

_PROBES = 2048
_STRETCH = 16  # samples that give one level
_OTHER_SCALE = 10  # times beyond the levels of training, which no contraction or electrode explains


def report_faults(
    samples: NDArray[Any], counts: NDArray[np.uint32], prediction: Prediction, source: Source
) -> None:
    """Warns of gaps, and refuses a recording whose faulty channels leave nothing to decode.

    `counts` has each channel's bridged samples in one row, and its masked ones in another.
    """

    def named(channels: NDArray[np.bool_]) -> str:
        return ", ".join(source.channel_name(int(index)) for index in np.flatnonzero(channels))

    bridged, masked = counts
    probes = samples[:: len(samples) // _PROBES + 1]
    if (clipped := saturated(probes)).any():
        raise EmgpError(f"Channel {named(clipped)} is saturated. Lower the amplifier's gain.")
    warn_of_scale(samples, source)
    if bridged.any():
        log.warning("Bridged %d missing samples on channel %s.", bridged.sum(), named(bridged > 0))
    if masked.any():
        varies = (probes != probes[0]).any(axis=0) & np.isfinite(probes).any(axis=0)
        lost = int((~prediction.valid).sum())
        if (dead := (masked > 0) & ~varies).any() and not prediction.valid[-1]:
            raise EmgpError(
                f"Channel {named(dead)} is flat or missing, and this model cannot do without it. "
                "Check the electrode."
            )
        message = "Channel %s is flat or missing at times; %d of %d outputs are masked."
        log.warning(message, named(masked > 0), lost, len(prediction))


def saturated(samples: NDArray[Any]) -> NDArray[np.bool_]:
    """Channels that spend half of their time at their two rails."""
    low, high = samples.min(axis=0).astype(float), samples.max(axis=0).astype(float)
    at_low, at_high = (samples == low).mean(axis=0), (samples == high).mean(axis=0)
    # A quiet channel also sits at two values, but those are one step of the converter apart.
    steps = np.diff(np.unique(samples[:64]).astype(float))
    wide = high - low > 16 * np.fmin.reduce(steps, initial=np.inf)
    at_rails = (np.minimum(at_low, at_high) > 0.1) & (at_low + at_high > 0.5)
    return np.asarray(wide & at_rails & (len(samples) >= 32))


def levels(samples: NDArray[Any], stretches: int) -> NDArray[np.float64]:
    """The mean step between samples in some short stretches, in order of size."""
    starts = np.linspace(0, len(samples) - _STRETCH, stretches, dtype=int)
    rows = (
        starts[:, None] + np.arange(_STRETCH) if len(samples) >= _STRETCH else np.empty((0, 2), int)
    )
    found = abs(np.diff(samples[rows].astype(float), axis=1)).mean(axis=(1, 2))
    return np.sort(found[found > 0])


def usual_levels(streams: Iterable[NDArray[Any]]) -> tuple[float, float] | None:
    """The quiet and the loud level of training data."""
    found = np.concatenate([levels(samples, 256) for samples in streams])
    quiet, loud = np.quantile(found, [0.05, 0.95]).tolist() if len(found) else (0, 0)
    return (quiet, loud) if quiet else None


def warn_of_scale(samples: NDArray[Any], source: Source) -> bool:
    """Warns if a quarter of the signal is far weaker or stronger than any in training."""
    if not source.levels or not len(found := levels(samples, 32)):
        return False
    (quiet, loud), low, high = source.levels, found[len(found) // 4], found[len(found) * 3 // 4]
    if odd := bool(_OTHER_SCALE * low < quiet or high > _OTHER_SCALE * loud):
        log.warning(
            "The signal steps by %.2g to %.2g between samples, but in training by %.2g to %.2g. "
            "Check its unit and gain: the outputs are not to be trusted.",
            *(low, high, quiet, loud),
        )
    return odd
