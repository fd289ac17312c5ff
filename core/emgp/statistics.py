"""What each class looked like in training."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from emgp.features import WindowFeatures
from emgp.spec import Spec

if TYPE_CHECKING:
    from emgp.examples import Example

Array = NDArray[np.float64]

SETTLING_MS = 250
"""Frames this soon after a change of class still show the class before."""

_UNSETTLED = 1e-3  # their weight, which matters only to a class that has no others
_ROWS_AT_ONCE = 1 << 14


def activity(spec: Spec) -> WindowFeatures:
    """The description of a signal that adapters compare between sessions, whatever the model."""
    return WindowFeatures("logs", max(SETTLING_MS, 8000 / float(spec.rate)), 100).bind(spec)


def settled_targets(example: Example, settling_ms: float = SETTLING_MS) -> NDArray[np.intp]:
    """Each frame's class, or -1 where it is unknown, has just changed or the frame is invalid."""
    times = example.spec.times(len(example.frames))
    now, before = (example.truth_at((times - ms / 1000).clip(min=0)) for ms in (0, settling_ms))
    valid = np.isfinite(example.frames.reshape(len(times), example.spec.width)).all(axis=1)
    return np.where(valid & (now == before), now, -1).astype(np.intp)


@dataclass(frozen=True, eq=False)
class ClassStatistics:
    """The `means` `(classes, width)` of flat frames, and the `covariance` around them.

    `counts` is each class's number of settled frames. A 1-D `covariance` is only the diagonal.
    """

    means: Array
    covariance: Array
    counts: Array
    subjects: int = 1

    @classmethod
    def of(
        cls,
        examples: Iterable[Example],
        classes: int,
        width: int,
        *,
        diagonal: bool = False,
        settling_ms: float = SETTLING_MS,
    ) -> ClassStatistics:
        sums, counts, subjects = np.zeros((classes, width)), np.zeros(classes), set()
        squares = np.zeros(width if diagonal else (width, width))
        for example in examples:
            subjects.add(example.subject)
            targets = settled_targets(example, 0)
            weights = np.where(settled_targets(example, settling_ms) >= 0, 1, _UNSETTLED)
            known = np.flatnonzero(targets >= 0)
            for rows in np.split(known, range(_ROWS_AT_ONCE, len(known), _ROWS_AT_ONCE)):
                x = example.frames[rows].reshape(len(rows), width).astype(float)
                members = (targets[rows] == np.arange(classes)[:, None]) * weights[rows]
                sums, counts = sums + members @ x, counts + members.sum(axis=1)
                x *= np.sqrt(weights[rows, None])
                squares += np.square(x).sum(axis=0) if diagonal else x.T @ x
        total = max(counts.sum(), _UNSETTLED)
        overall = sums.sum(axis=0) / total
        means = np.where(counts[:, None] > 0, sums / counts.clip(min=_UNSETTLED)[:, None], overall)
        between = (sums * means).sum(axis=0) if diagonal else sums.T @ means
        return cls(means, (squares - between) / total, counts, len(subjects))

    @property
    def diagonal(self) -> bool:
        return self.covariance.ndim == 1

    @cached_property
    def variances(self) -> Array:
        """Within a class. That of a constant value is 1, so that it can be divided by."""
        variances = self.covariance if self.diagonal else np.diag(self.covariance)
        return np.where(variances > 1e-12 * np.square(self.means).mean(axis=0), variances, 1)

    @property
    def mean(self) -> Array:
        """Over all classes."""
        return np.asarray(self.counts @ self.means / max(self.counts.sum(), _UNSETTLED))

    @property
    def deviation(self) -> Array:
        """Over all classes."""
        between = (
            self.counts @ np.square(self.means - self.mean) / max(self.counts.sum(), _UNSETTLED)
        )
        return np.asarray(np.sqrt(self.variances + between))

    def shrunk(self, shrinkage: float) -> Array:
        """The covariance, with correlations weakened by this share."""
        covariance = (1 - shrinkage) * self.covariance
        np.fill_diagonal(covariance, self.variances)
        return covariance

    def discriminant(self, shrinkage: float) -> tuple[Array, Array]:
        """Weights `(classes, width)` and biases that give each class's log-likelihood."""
        weight = np.linalg.solve(self.shrunk(shrinkage), (self.means - self.mean).T).T
        return np.asarray(weight, float), -(weight * (self.means + self.mean)).sum(axis=1) / 2

    def arrays(self) -> dict[str, NDArray[Any]]:
        names = "means", "covariance", "counts", "subjects"
        return {name: np.asarray(getattr(self, name)) for name in names}

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]]) -> ClassStatistics:
        return cls(arrays["means"], arrays["covariance"], arrays["counts"], int(arrays["subjects"]))
