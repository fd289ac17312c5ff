"""A linear decoder for frames of thousands of values."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeFloat

from emgp import Classes, EmgpError, Example, NativeStage, Op, Spec, TrainingData, ops
from emgp.task import Task, is_known
from emgp.tokens.sampling import Rows, sample_rows

_RIDGES = (10, 3, 1, 0.3, 0.1, 0.03, 0.01, 0.001)  # times the mean variance of a feature
_MOST_VALUES, _LARGEST_SYSTEM = 1 << 26, 3000


class Linear(NativeStage):
    """Linear discriminant analysis for classes, and ridge regression for targets.

    It takes the strongest ridge that validates nearly as well as the best, since that carries over
    best to another session, and then refits with the validation data. An exponential average of
    `smoothing_ms` follows.
    """

    fitted = ("weight", "bias")

    def __init__(self, task: Task, smoothing_ms: NonNegativeFloat = 60) -> None:
        self.task, self.smoothing_ms = task, smoothing_ms

    def build(self, spec: Spec) -> Spec:
        self.weight, self.bias = np.zeros((spec.width, self.task.size)), np.zeros(self.task.size)
        return spec.shaped(self.task.size)

    def fit(self, data: TrainingData) -> None:
        width, rng = self.input.width, np.random.default_rng(data.seed)
        most = _MOST_VALUES // width if width <= _LARGEST_SYSTEM else _LARGEST_SYSTEM
        sides = data.train, data.validation
        train, held = (sample_rows(map(self._known, side), most, rng) for side in sides)
        if not train:
            raise EmgpError("No update of the training data has a label or target.")
        ridge = _RIDGES[2]
        if held:
            errors = np.array([self._error(held, *fit) for fit in self._solve(train, _RIDGES)])
            tolerance = 0.005 if isinstance(self.task, Classes) else 0.02 * errors.min()
            ridge = _RIDGES[np.argmax(errors <= errors.min() + tolerance)]
            train = sample_rows([train, held], most, rng)
        ((self.weight, self.bias),) = self._solve(train, [ridge])

    def _known(self, example: Example) -> Rows:
        x, y = example.frames.reshape(-1, self.input.width), example.targets
        usable = is_known(y) & np.isfinite(x).all(axis=1)
        return x[usable], y[usable]

    def _solve(
        self, rows: Rows, ridges: Iterable[float]
    ) -> list[tuple[NDArray[Any], NDArray[Any]]]:
        x, y = rows
        centre = x.mean(axis=0, dtype=float)
        x = x - centre.astype(np.float32)
        if isinstance(self.task, Classes):
            members = np.eye(self.task.size, dtype=np.float32)[y]
            present = members.any(axis=0)
            means = x.T @ members / members.sum(axis=0).clip(min=1)
            weights = _ridge_solutions(x - means.T[y], means, ridges)
            offsets = [np.where(present, -(means * w).sum(axis=0) / 2, -1e9) for w in weights]
        else:
            weights = _ridge_solutions(x, x.T @ (y - y.mean(axis=0)) / len(x), ridges)
            offsets = [y.mean(axis=0)] * len(weights)
        return [(w, offset - centre @ w) for w, offset in zip(weights, offsets, strict=True)]

    def _error(self, rows: Rows, weight: NDArray[Any], bias: NDArray[Any]) -> float:
        outputs, truth = rows[0] @ weight.astype(np.float32) + bias, rows[1]
        if isinstance(self.task, Classes):
            return float(np.mean(outputs.argmax(axis=1) != truth))
        return float(np.mean(np.square(outputs - truth)))

    def lower(self) -> Op:
        size, steps = self.task.size, self.smoothing_ms * float(self.input.rate) / 1000
        smooth = ops.ema(np.full(size, 1 / (1 + steps)))
        last = [ops.softmax()] if isinstance(self.task, Classes) else []
        return ops.chain(ops.dense(self.weight, self.bias), smooth, *last)

    def parameter_count(self) -> int:
        return int(self.weight.size + self.bias.size)


def _ridge_solutions(
    x: NDArray[np.float32], right: NDArray[Any], ridges: Iterable[float]
) -> list[NDArray[Any]]:
    """Solves `(x.T @ x / len(x) + ridge) w = right`, in the smaller of the two spaces."""
    from scipy.linalg import cho_factor, cho_solve

    wide = x.shape[1] > len(x)
    gram = (x @ x.T if wide else x.T @ x).astype(float) / len(x)
    variance = np.trace(gram) / x.shape[1] or 1.0
    solutions = []
    for ridge in ridges:
        factor = cho_factor(gram + ridge * variance * np.eye(len(gram)), check_finite=False)
        if wide:
            inside = cho_solve(factor, x @ right).astype(np.float32)
            solutions.append((right - x.T @ inside / len(x)) / (ridge * variance))
        else:
            solutions.append(cho_solve(factor, right))
    return solutions
