"""Cuts an unlabelled stream where the pattern of activity changes."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

CUT_COST = 18.0  # of one more cut, in units of the frames' noise
EFFORT_DISCOUNT = 0.5  # one gesture at a changing effort shifts all log amplitudes alike
NOISE_LAG = 3  # frames this far apart share no samples
SHORTEST, LONGEST = 6, 100  # frames


def steady_segments(frames: NDArray[np.float64]) -> list[slice]:
    """The stretches of `frames` `(time, features)` that hold one pattern, by optimal partitioning.

    The short ones are transitions, and are left out.
    """
    if len(frames) < SHORTEST:
        return []
    frames = frames - EFFORT_DISCOUNT * frames.mean(axis=1, keepdims=True)
    noise = np.median(np.square(frames[NOISE_LAG:] - frames[:-NOISE_LAG]).sum(axis=1)) / 2
    sums = np.cumsum(np.vstack([np.zeros_like(frames[0]), frames - frames.mean(axis=0)]), axis=0)
    norms = np.square(sums).sum(axis=1)
    lengths = np.arange(LONGEST, 0, -1)
    best, start = np.zeros(len(sums)), np.zeros(len(sums), dtype=int)
    for end in range(1, len(sums)):
        first = max(end - LONGEST, 0)
        squares = norms[end] + norms[first:end] - 2 * (sums[first:end] @ sums[end])
        explained = best[first:end] + squares / lengths[first - end :]
        choice = explained.argmax()
        best[end], start[end] = explained[choice] - CUT_COST * noise, first + choice
    cuts = [len(frames)]
    while cuts[-1]:
        cuts.append(int(start[cuts[-1]]))
    return [slice(a, b) for a, b in pairwise(reversed(cuts)) if b - a >= SHORTEST]
