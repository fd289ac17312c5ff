"""What sound electrodes showed in training: the measure that `Contact` holds them to.

Levels and bends are shaped `(blocks, channels)`, and raw blocks `(blocks, samples, channels)`.
cpp/diagnosis.hpp says what they are.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import inf

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

NEW = 0.3
"""The share of a block in a level, as in cpp/ops/contact.cpp."""

_TINY = 1e-30
_PRECISION = 1e-5  # as in cpp/grain.hpp
_DEAF = 0.3  # of the median channel's range of log levels; sound ones have had 0.42 and more
_ALIKE = 3  # times the median channel's level, beyond which a gain evens a channel out
_WHITE = 1.64  # the bends of white noise are 1.73 times its steps
_LEAST_RANGE = 16  # from an arm's rest to its peak, even if training showed only one of them


@dataclass(frozen=True)
class Trained:
    """As in cpp/diagnosis.hpp, in its order. The defaults find no fault.

    Each value is a quantile over the channels, so that it holds for a band at any angle, and a few
    channels that are faulty at times do not move it.
    """

    quiet: float = 0
    usual: float = inf
    loud: float = inf
    floor: float = 0
    spread: float = inf
    deafness: float = inf
    white: float = inf
    all_white: float = inf
    apart: float = 0
    repeats: float = inf
    flat: float = inf
    rest: float = 0
    peak: float = inf
    grain: float = 0


def from_levels(levels: Floats) -> Trained:
    """The range of the levels alone, which is all that holds for envelopes."""
    quiet, usual, loud = np.quantile(levels, [0.02, 0.5, 0.99], axis=0)
    floor = np.quantile(quiet, 0.25)
    ordered, channels = np.sort(levels, axis=1), levels.shape[1]
    rest = float(np.quantile(ordered[:, channels // 2], 0.02))
    peak = float(np.quantile(ordered[:, (channels - 1) // 2], 0.99))
    return Trained(
        quiet=floor,
        usual=np.median(usual),
        loud=np.quantile(loud, 0.9),
        floor=floor,
        rest=min(rest, peak / _LEAST_RANGE),
        peak=max(peak, rest * _LEAST_RANGE) or inf,
    )


def from_raw(levels: Floats, bends: Floats, blocks: Floats) -> Trained:
    """A symptom that most channels show in training is none for this kind of signal."""
    if _rests_in_silence(blocks):  # then any channel may be endlessly quieter than another
        return replace(from_levels(levels), floor=0, rest=0)
    worn = ~_dropouts(levels)
    levels, bends = levels[worn], bends[worn]
    ranges, channels = from_levels(levels), levels.shape[1]
    high = np.sort(levels, axis=1)[:, -min(max(channels // 4, 1) + 1, channels), None]
    widest = np.median(np.quantile(levels / (high + _TINY), 0.99, axis=0))

    active = levels > max(4 * ranges.quiet, ranges.usual)
    each = [bends[own, c] / levels[own, c] for c, own in enumerate(active.T)]
    roughest = np.median([np.quantile(own, 0.95) if len(own) else inf for own in each])

    coarse = np.median((blocks[:, 1:] == blocks[:, :-1]).mean(axis=(0, 1))) > 0.35
    return replace(
        ranges,
        spread=max(16, 1.6 * float(widest)),
        deafness=6 if channels >= 6 else 15,  # fewer lie further apart
        white=_WHITE if roughest < 1.4 else inf,
        all_white=_WHITE if roughest < 1.6 else inf,
        apart=0.15 if _crosstalk(blocks) > 0.25 else 0,
        repeats=inf if coarse else 0.45,
        flat=2,
    )


def grains(blocks: Floats, *, pooled: bool = False) -> Floats:
    """The converter's step in raw blocks, or infinity where they show none.

    As in cpp/grain.hpp, it is a finest step between samples that comes often. The result is
    `(channels,)`, or a single number if the channels are `pooled`.
    """
    steps = abs(np.diff(blocks, axis=1))
    real = steps > _PRECISION * abs(blocks[:, 1:])
    finest = np.min(steps, axis=(1, 2) if pooled else 1, where=real, initial=inf)
    grain = np.quantile(finest, 0.1, axis=0, method="lower")
    alike = np.isclose(finest, grain, rtol=0.1, atol=0).sum(axis=0)
    return np.where(alike > max(0.1 * len(finest), 2), grain, inf)


def common_grain(streams: Iterable[Floats]) -> float:
    """The converter's step in the raw blocks of each stream, or 0 if they show none or differ."""
    each = (float(grains(blocks, pooled=True)) for blocks in streams if len(blocks))
    found = [grain for grain in each if grain < inf]
    return min(found) if found and max(found) < 3.5 * min(found) else 0


def deaf(levels: Floats) -> NDArray[np.bool_]:
    """The channels whose level stays the same while the others rest and work."""
    low, high = np.log(np.quantile(levels, [0.05, 0.95], axis=0) + _TINY)
    ranges = high - low
    usual = min(np.median(ranges), 4)
    return np.asarray((ranges < _DEAF * usual) & (usual > 1))


def evening_gains(levels: Floats) -> Floats:
    """1, but for a channel that is unlike the others both at rest and at work."""
    quantiles = np.quantile(levels, [0.05, 0.5, 0.95], axis=0).clip(min=_TINY)
    offsets = quantiles / np.median(quantiles, axis=1, keepdims=True)
    always = (offsets > _ALIKE).all(axis=0) | (offsets < 1 / _ALIKE).all(axis=0)
    return np.where(always, offsets[1].clip(1 / 2, 2) / offsets[1], 1)


def _rests_in_silence(blocks: Floats) -> bool:
    """Whether most channels are flat at times because their converter is coarse."""
    repeats = (blocks[:, 1:] == blocks[:, :-1]).mean(axis=1)
    nearly_flat = ((repeats > 0.7) & (repeats < 1)).mean(axis=0) > 0.02
    return bool(np.mean((repeats == 1).any(axis=0) & nearly_flat) > 0.5)


def _dropouts(levels: Floats) -> NDArray[np.bool_]:
    """The blocks in which every channel is flat, so that its level only fades, and the next few."""
    fading = (levels[1:] <= 1.01 * (1 - NEW) * levels[:-1]).all(axis=1)
    lately = np.convolve(np.append(False, fading), np.ones(5))[: len(levels)] > 0
    return lately if lately.mean() < 0.9 else np.zeros_like(lately)


def _crosstalk(blocks: Floats) -> float:
    """How far each channel's steps go with the next one's, in the louder half of the blocks."""
    if blocks.shape[2] < 2:
        return 0
    steps = np.nan_to_num(np.diff(blocks, axis=1).astype(float))
    powers = np.square(steps).sum(axis=1) + _TINY**2
    loudness = np.log(powers).mean(axis=1)
    shared = (steps[:, :, 1:] * steps[:, :, :-1]).sum(axis=1)
    correlations = shared / np.sqrt(powers[:, 1:] * powers[:, :-1])
    squares = np.square(correlations[loudness >= np.median(loudness)]).mean(axis=0)
    by_chance = 1.5 / steps.shape[1]
    return float(np.sqrt(max(np.median(squares) - by_chance, 0)))
