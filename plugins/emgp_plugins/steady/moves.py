"""How far the classes may be moved by holds that have no labels, and which move together."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from emgp import Example
from emgp.models import Array, settled_targets
from emgp_plugins.steady.cues import runs

# The variance of a move that all classes share, that like ones share, and that is a class's own.
_SHARED, _ALIKE, _OWN = 0.2, 0.6, 0.4
_LIKENESS = 0.7  # the share of the mean squared distance at which classes cease to be alike
_CAUTION = 12  # the power of the purity that scales those variances
_ONSET_MS, _SHORTEST_MS, _HOLD_MS, _HOLDS = 160, 300, 1000, 3  # as a stream cuts its holds


def holds_of(examples: Iterable[Example]) -> tuple[Array, NDArray[np.intp]]:
    """The means `(holds, width)` of the first seconds of each trial, and their classes."""
    means, classes = [], []
    for example in examples:
        targets = settled_targets(example, 0)
        onset, shortest, length = map(example.spec.frames, (_ONSET_MS, _SHORTEST_MS, _HOLD_MS))
        for start, stop in runs(targets):
            for first in range(start + onset, stop - shortest, length)[:_HOLDS]:
                if targets[start] >= 0:
                    means.append(example.frames[first : min(first + length, stop)].mean(axis=0))
                    classes.append(targets[start])
    return np.array(means, float), np.array(classes, np.intp)


def purity(holds: Array, classes: NDArray[np.intp], centres: Array) -> float:
    """How much of what a class would take of these `holds` is its own, as a mean over the classes.

    A stream shares a hold out as the inverse eighth power of its distance from the `centres`.
    """
    shares = (cdist(holds, centres, "sqeuclidean") + 1e-6) ** -4
    shares /= shares.sum(axis=1, keepdims=True)
    own = [shares[classes == k, k].sum() / shares[:, k].sum() for k in np.unique(classes)]
    return float(np.mean(own))


def covariance_of_moves(centres: Array, gestures: NDArray[np.bool_], purity: float) -> Array:
    """`(classes, classes)`, in units of one hold's scatter. `gestures` marks the trained ones.

    Where classes overlap, each is drawn towards the holds of its neighbours though nothing has
    drifted. The lower the `purity`, the less they may therefore move.
    """
    apart = cdist(centres, centres, "sqeuclidean")
    usual = apart[gestures][:, gestures].sum() / max(gestures.sum(), 1) ** 2
    alike = np.exp(-apart / (_LIKENESS * usual + 1e-6))
    freedom = max(purity**_CAUTION, 1e-6)
    return np.asarray(freedom * (_SHARED + _ALIKE * alike + _OWN * np.eye(len(centres))))
