"""Moves a linear head to where the classes now lie."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from emgp.statistics import Array, ClassStatistics
from emgp_plugins.adaptation.matching import OFFSET_DOUBT
from emgp_plugins.adaptation.parts import Linear
from emgp_plugins.adaptation.survey import class_means

NEW_COVARIANCE = 0.4  # the calibration's share of it
LOOSE_MEANS = 0.1  # a direction in which the means moved unevenly is trusted less
SHRINKAGE = 0.05


def updated(
    source: ClassStatistics, rows: Array, classes: NDArray[np.intp], trust: Array, shares: Array
) -> ClassStatistics:
    """All classes take the offset that they share, and then `shares` of their own move."""
    means, shown = class_means(rows, classes, trust, len(source.means))
    moves = (means - source.means)[shown]
    offset = moves.sum(axis=0) / (len(moves) + OFFSET_DOUBT)
    aligned = source.means + offset
    blended = aligned + (shares * shown)[:, None] * (means - aligned)
    if source.diagonal:
        return replace(source, means=blended)

    weights = trust / np.bincount(classes, trust)[classes] / len(moves)
    residuals, uneven = rows - means[classes], moves - offset
    covariance = (
        (1 - NEW_COVARIANCE) * source.covariance
        + NEW_COVARIANCE * (residuals.T * weights) @ residuals
        + LOOSE_MEANS * uneven.T @ uneven / len(moves)
    )
    return replace(source, means=blended, covariance=covariance)


def refitted(head: Linear, source: ClassStatistics, target: ClassStatistics) -> Linear:
    """Swaps the source's linear discriminant for the target's, and keeps what the head adds to it.

    That is nothing but the priors if the head is a discriminant, which is then simply refitted.
    """
    owners = np.arange(len(head.bias)) % len(source.means)
    old, new = (Linear(*each.discriminant(SHRINKAGE)) for each in (source, target))
    own, ideal = _centred(head.weight), _centred(old.weight[owners])
    spread = _centred(source.means).T
    scale = np.sum((own @ spread) * (ideal @ spread)) / np.sum(np.square(ideal @ spread))
    added, moves = own - scale * ideal, (target.means - source.means)[owners]
    return Linear(
        head.weight + scale * (new.weight - old.weight)[owners],
        head.bias + scale * (new.bias - old.bias)[owners] - (added * moves).sum(axis=1),
    )


def _centred(rows: Array) -> Array:
    return np.asarray(rows - rows.mean(axis=0))
