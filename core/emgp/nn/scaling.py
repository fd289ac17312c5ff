"""Bringing what a network takes and learns to zero mean and unit variance."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emgp.stages.training_data import Example, TrainingData

Array = NDArray[Any]

_VALUES_AT_ONCE = 1 << 20


def moments(arrays: Iterable[Array]) -> tuple[Array, Array]:
    """The mean and variance along the first axis, of the finite values of all `arrays` together.

    >>> mean, variance = moments([np.array([[1.0], [np.nan]]), np.array([[5.0]])])
    >>> mean.tolist(), variance.tolist()
    ([3.0], [4.0])
    """
    sums: Any = 0
    for array in arrays:
        for rows in np.array_split(array, array.size // _VALUES_AT_ONCE + 1):
            valid = np.isfinite(rows)
            rows = np.where(valid, rows, np.float64(0))
            sums = sums + np.array([part.sum(axis=0) for part in (valid, rows, rows**2)])
    mean, square = sums[1:] / sums[0].clip(min=1)
    variance = square - mean**2
    return mean, np.where(variance > 1e-12 * square, variance, 0)


def standardised_truth(data: TrainingData) -> tuple[TrainingData, Array, Array]:
    """The data with standardised truth, and the mean and deviation, `(task.size,)`, that undo it.

    A task whose outputs pass an activation, as classes do, stays as it is.
    """
    if data.task.activation:
        return data, np.zeros(data.task.size), np.ones(data.task.size)
    mean, variance = moments(example.truth for example in data.train)
    deviation = np.sqrt(variance)

    def scaled(example: Example) -> Example:
        truth = (example.truth - mean) / np.where(deviation > 0, deviation, 1)
        return replace(example, truth=truth.astype(np.float32))

    return data.mapped(scaled), mean, deviation
