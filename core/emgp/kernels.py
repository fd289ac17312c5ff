"""The native kernels on plain arrays of any real dtype and strides."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emgp import _native, ops
from emgp.errors import EmgpError
from emgp.recording import check_samples


def ema(x: ArrayLike, alpha: ArrayLike) -> NDArray[np.float32]:
    """`h[t] = alpha * x[t] + (1 - alpha) * h[t - 1]` from zero, on `(time, width)`."""
    check_samples(frames := np.asarray(x))
    alphas, width = np.asarray(alpha, float), frames.shape[1]
    if alphas.shape not in ((), (width,)) or not np.all((alphas >= 0) & (alphas <= 1)):
        raise EmgpError(f"alpha must be one number from 0 to 1, or {width} of them, not {alphas}.")
    return ops.ema(np.broadcast_to(alphas, width)).start(width).push(frames)


def match_boundaries(
    reference: ArrayLike, predicted: ArrayLike, tolerance: float
) -> NDArray[np.int64]:
    """Pairs sorted positions one to one, as the CEMA paper does; returns `(pairs, 2)` indices.

    Pairs no further apart than `tolerance` are taken in order of distance, then of reference index,
    then of predicted index. They are returned in the order of the reference.
    """
    return _native.match_boundaries(reference, predicted, tolerance)
