"""Finding channels that an amplifier has clipped."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Steps of the golden ratio cover a signal evenly, and no hum can keep time with them.
_PLACES = np.sort(np.arange(1024) * (5**0.5 - 1) / 2 % 1)


def probes(samples: NDArray[Any]) -> NDArray[Any]:
    """Rows from all over `(time, channels)`, enough to judge a fault that lasts."""
    if len(samples) <= len(_PLACES):
        return samples
    return np.asarray(samples[(_PLACES * len(samples)).astype(np.intp)])


def saturated(samples: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each channel of `(time, channels)` spends half of its time at its two rails."""
    some = probes(samples)
    rows = np.ascontiguousarray(some.T)  # NumPy is slow down the columns of a narrow array
    low, high = rows.min(axis=1), rows.max(axis=1)
    at_low, at_high = (rows == low[:, None]).mean(axis=1), (rows == high[:, None]).mean(axis=1)
    at_rails = (np.minimum(at_low, at_high) > 0.1) & (at_low + at_high > 0.5) & (len(some) >= 32)
    # A quiet channel also sits at two values, but those are one step of the converter apart.
    steps = np.diff(np.unique(some[:64]).astype(float))
    wide = high.astype(float) - low > 16 * np.fmin.reduce(steps, initial=np.inf)
    return np.asarray(wide & at_rails)
