"""The everyday movement among the training signal that is labelled rest."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from emgp import Example, TrainingData
from emgp.models import Array, settled_targets
from emgp.stages import Lazy
from emgp_plugins.steady.cues import labelled

_BLOCK_MS = 500
_CLEAR_MS = 3000  # of any gesture: the pauses between cues hold their starts and tails
_QUIET = 0.03  # the quantile of rest's level that stands for a still arm
_MOVING = 0.12  # of the way from there to the gestures' median level
_FEWEST_BLOCKS = 20
_BLOCKS_A_KIND, _MOST_KINDS, _ROUNDS = 10, 12, 10


def split_off_everyday(data: TrainingData, rest: int, louder: Array) -> tuple[TrainingData, Array]:
    """The data with no label where the arm moves during rest, and the kinds of that movement.

    `louder` `(width,)` is the direction in which the features grow with the signal. The kinds are
    the centres `(kinds, width)` of clusters. Under ten seconds of movement give none.
    """
    resting: dict[str, list[float]] = defaultdict(list)
    gesturing: dict[str, list[float]] = defaultdict(list)
    blocks = []
    for example in data.train:
        means, classes, clear = _blocks(example, rest)
        resting[example.subject] += (means[classes == rest] @ louder).tolist()
        gesturing[example.subject] += (means[(classes >= 0) & (classes != rest)] @ louder).tolist()
        blocks.append((example.subject, means[clear]))
    limits: dict[str, float] = defaultdict(lambda: np.inf)
    for subject, levels in resting.items():
        if levels and gesturing[subject]:
            quiet = np.quantile(levels, _QUIET)
            limits[subject] = quiet + _MOVING * abs(np.median(gesturing[subject]) - quiet)
    moving = np.concatenate([means[means @ louder > limits[subject]] for subject, means in blocks])
    if len(moving) < _FEWEST_BLOCKS:
        return data, np.empty((0, len(louder)))

    def still(example: Example) -> Example:
        (means, _, clear), truth = _blocks(example, rest), settled_targets(example, 0)
        moves = clear & (means @ louder > limits[example.subject])
        truth[np.flatnonzero(moves.repeat(example.spec.frames(_BLOCK_MS)))] = -1
        return labelled(example, truth)

    return replace(data, train=Lazy(lambda: map(still, data.train))), _clusters(moving, louder)


def _blocks(example: Example, rest: int) -> tuple[Array, NDArray[np.intp], NDArray[np.bool_]]:
    """Each block's mean, its class or -1, and whether it is rest that is clear of any gesture."""
    length, width = example.spec.frames(_BLOCK_MS), example.spec.width
    targets = settled_targets(example, 0)
    count = len(targets) // length
    means = example.frames[: count * length].reshape(count, length, width).mean(axis=1, dtype=float)
    classes = np.where(np.isfinite(means).all(axis=1), targets[length // 2 :: length][:count], -1)
    near = maximum_filter1d((classes >= 0) & (classes != rest), 2 * _CLEAR_MS // _BLOCK_MS + 1)
    return means, classes, (classes == rest) & ~near


def _clusters(rows: Array, louder: Array) -> Array:
    """K-means, started from equal groups by level so that it needs no seed."""
    kinds = min(len(rows) // _BLOCKS_A_KIND, _MOST_KINDS)
    owners = (rows @ louder).argsort().argsort() * kinds // len(rows)
    for _ in range(_ROUNDS):
        centres = np.array([rows[owners == kind].mean(axis=0) for kind in np.unique(owners)])
        owners = (np.square(centres).sum(axis=1) - 2 * rows @ centres.T).argmin(axis=1)
    return centres
