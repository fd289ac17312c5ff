"""The operations that any stage may be made of."""

from collections.abc import Sequence
from itertools import takewhile
from math import prod
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emgp.ops.program import Op

Join = Literal["side", "add", "multiply"]
"""How the frames of parallel branches become one."""
Function = Literal["relu", "abs", "square", "sqrt", "log", "sigmoid", "tanh", "exp"]
"""The functions of each value that `apply` has."""


def floats(values: ArrayLike) -> NDArray[np.float32]:
    """A copy of weights as an operation takes them."""
    return np.array(values, np.float32)


def halves(values: ArrayLike) -> NDArray[np.float32]:
    """`values` rounded to 11 binary digits, so that a small chip can store each in 16 bits.

    Those under 0.00006 become zero, and those over 65,504 become that.
    """
    limits = np.finfo(np.float16)
    rounded = np.clip(values, limits.min, limits.max).astype(np.float16)
    return floats(np.where(abs(rounded) < limits.smallest_normal, 0, rounded))


def chain(*ops: Op) -> Op:
    """Operations in a row; with none, the identity."""
    flat = [inner for op in ops for inner in _links(op)]
    context: int | None = 0
    stride = 1
    for op in flat:
        context = None if context is None or op.context is None else context + op.context * stride
        stride *= op.stride
    return flat[0] if len(flat) == 1 else Op("chain", (len(flat), *flat), context, stride)


def _links(op: Op) -> list[Op]:
    return op.children if op.name == "chain" else [op]


def parallel(branches: Sequence[Op], join: Join = "side") -> Op:
    """Branches on one input, whose frames `join` sets side by side, adds or multiplies."""
    contexts = [branch.context for branch in branches if branch.context is not None]
    context = max(contexts) if len(contexts) == len(branches) else None
    how = get_args(Join).index(join)
    return Op("parallel", (how, len(branches), *branches), context, branches[0].stride)


def buffered(op: Op, block: int, blocks: int) -> Op:
    """For each block of frames, the outputs of `op` run from zero over the last `blocks` blocks.

    Only what has a long memory is rerun: the leading operations forget their start after a few
    frames, and the trailing ones that look at one frame alone have nothing to forget.
    """
    links = _links(op)
    after = list(takewhile(lambda link: link.context == 0, reversed(links)))[::-1]
    links = links[: len(links) - len(after)]
    before = list(takewhile(lambda link: link.context is not None, links))
    head, tail = chain(*before), chain(*links[len(before) :])
    stride = prod(link.stride for link in links)
    return chain(
        Op("buffered", (block, blocks, head.context or 0, head, tail), None, stride), *after
    )


def guard(bridge: int, limits: ArrayLike) -> Op:
    """Fills up to `bridge` missing frames with the last value, and masks any more.

    It also masks a channel that has repeated one value as often as its entry in `limits`.
    """
    return Op("guard", (bridge, np.asarray(limits, np.int32)))


def biquads(sos: ArrayLike, *, steady: bool = True) -> Op:
    """A filter on each channel, from SciPy's second-order sections `sos`, `(sections, 6)`.

    It starts in the first sample's `steady` state, or else from zero.
    """
    sections = np.asarray(sos, np.float64)
    zeros, poles = sections[:, :3] / sections[:, 3:4], sections[:, 3:] / sections[:, 3:4]
    coefficients = np.hstack([zeros[:, 1:] / zeros[:, :1], -poles[:, 1:]])
    gain, dc_gain = zeros[:, 0].prod(), (zeros.sum(axis=1) / poles.sum(axis=1)).prod()
    return Op("biquads", (len(sections), coefficients, float(gain), float(dc_gain), steady))


def decimate(factor: int, first: int = 0) -> Op:
    """Keeps frames `first`, `first + factor` and so on."""
    return Op("decimate", (factor, first), factor - 1 if first == 0 else None, factor)


def resample(up: int, down: int, table: ArrayLike) -> Op:
    """Multiplies the rate by `up / down`, by a `table` `(phases, taps)` of taps from old to new."""
    taps = floats(table)
    return Op("resample", (up, down, *taps.shape, taps))


def affine(scale: ArrayLike, shift: ArrayLike) -> Op:
    """`x * scale + shift`; at least one of them has a number for each value of a frame."""
    return Op("affine", tuple(map(floats, np.broadcast_arrays(scale, shift))), context=0)


def reorder(order: ArrayLike) -> Op:
    """`x[order]` of each frame."""
    return Op("reorder", (np.asarray(order, np.int32),), context=0)


def take(runs: ArrayLike, size: int = 1) -> Op:
    """`x.reshape(-1, size)[runs]` of each frame."""
    indices = np.asarray(runs, np.int32)
    return Op("take", (size, indices.size, indices), context=0)


def rolling(prior: int, horizon: int) -> Op:
    """Standardises each value by its own past, of which it remembers about `horizon` frames.

    It starts as if `prior` frames of zero mean and unit variance had come before.
    """
    return Op("rolling", (prior, horizon))


def ema(alpha: ArrayLike) -> Op:
    """An exponential moving average from zero, with an alpha for each value of a frame."""
    return Op("ema", (floats(alpha),))


def recentre(alpha: float, centres: ArrayLike, steps: ArrayLike) -> Op:
    """Brings each channel's recent mean back to its entry in `centres`, in whole `steps`.

    Both are `(width,)`, in the signal's unit. The mean is an exponential moving average, which
    starts at the centre and gives the newest frame the weight `alpha`.
    """
    sizes = np.asarray(steps, np.float64)
    scale, shift = 1 / sizes, -np.asarray(centres, np.float64) / sizes
    return Op("recentre", (float(alpha), floats(sizes), floats(scale), floats(shift)))


def conv(
    weight: ArrayLike,
    bias: ArrayLike,
    *,
    stride: int = 1,
    dilation: int = 1,
    groups: int = 1,
    relu: bool = False,
) -> Op:
    """A causal convolution by `weight`, `(kernel, inputs, outputs)`, plus `bias`, `(outputs,)`.

    The kernel's taps run from old to new and are `dilation` frames apart. It gives a frame for
    each `stride`. A frame holds `groups` runs of inputs, which share the weights. `relu` sets
    negative results to zero.
    """
    taps = floats(weight)
    kernel, _, outputs = taps.shape
    arguments = (groups, kernel, dilation, stride, outputs, taps, floats(bias), relu)
    return Op("conv", arguments, (kernel - 1) * dilation, stride)


def dense(weight: ArrayLike, bias: ArrayLike, *, groups: int = 1, relu: bool = False) -> Op:
    """`x @ weight + bias`, with `weight` shaped `(inputs, outputs)`. The rest is as in `conv`."""
    return conv(np.asarray(weight)[None], bias, groups=groups, relu=relu)


def norm(gain: ArrayLike, bias: ArrayLike, epsilon: float) -> Op:
    """`(x - mean) / sqrt(variance + epsilon) * gain + bias` on each run of `len(gain)` values."""
    return Op("norm", (np.size(gain), floats(gain), floats(bias), float(epsilon)), context=0)


def attention(bias: ArrayLike) -> Op:
    """Attention to the last frames, each of which holds the queries, keys and values of all heads.

    `bias`, `(heads, span)`, is added to the score of each age, the oldest first.
    """
    biases = floats(bias)
    heads, span = biases.shape
    return Op("attention", (heads, span, biases), span - 1)


def softmax() -> Op:
    """Each frame's scores as probabilities."""
    return Op("softmax", context=0)


def apply(function: Function) -> Op:
    """A function of each value. The input of `log` is held over 1e-37, and of `exp` to ±87."""
    return Op("map", (get_args(Function).index(function),), context=0)
