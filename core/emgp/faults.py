"""Telling the user about channels that a model could not use."""

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emgp.errors import EmgpError
from emgp.levels import warn_of_scale
from emgp.prediction import Prediction
from emgp.source import Source

log = logging.getLogger("emgp")

_PROBES = 2048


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
