"""cpp/ops/complete.cpp: log covariances, with what cannot be known of them estimated."""

from __future__ import annotations

from math import sqrt
from typing import Any

import numpy as np
import torch
from scipy.signal import lfilter
from torch import Tensor, nan

from emgp_plugins.onnx.algebra import count, firsts, floats, orthonormal, solve, toward
from emgp_plugins.onnx.control import choose
from emgp_plugins.onnx.memory import Memory

_RELEASE = 0.4


def completed(x: Tensor, features: Tensor, memory: Memory, *arguments: Any) -> Tensor:
    """The `features` of the samples `x`, one frame for each hop."""
    hop, _, _, _, most, slowness, share, mean, factors, directions, limits = arguments[4:]
    swings = _Swings(memory, hop, float(slowness), float(share), floats(limits))
    model = _Factors(most, floats(mean), floats(factors), floats(directions))
    width = int(features.shape[1])

    def end_hop(both: Tensor) -> Tensor:
        spoiled, frame = swings.spoiled(both[width:].view(hop, -1)), both[:width]
        return choose(spoiled.any(), [model.estimate(frame, spoiled)], [frame])[0]

    return memory.each_frame(torch.cat([features, x.view(len(features), -1)], 1), width, end_hop)


class _Swings:
    """Finds the bands `(bands, channels)` in which each channel is lost, or swamped."""

    def __init__(
        self, memory: Memory, hop: int, slowness: float, share: float, limits: Tensor
    ) -> None:
        self._share, self._limits = share, limits
        # One low-pass, as a matrix from its last output and a hop of samples.
        unit = np.eye(hop + 1)
        before = (1 - slowness) * unit[:1]
        response, _ = lfilter([slowness], [1, slowness - 1], unit[1:], 0, zi=before)
        self._low_pass = floats(response)
        self.lasts = torch.zeros(6, limits.shape[1])
        self.swamped = torch.zeros(limits.shape) > 0
        memory.carry(self)

    def spoiled(self, x: Tensor) -> Tensor:
        once, twice, last, step, slow, fast = self.lasts.split(1)
        once = self._low_pass @ torch.cat([once, x])
        twice = self._low_pass @ torch.cat([twice, once])
        steps = x - torch.cat([last, x[:-1]])
        bends = steps - torch.cat([step, steps[:-1]])
        slow = toward(slow, twice.square().sum(dim=0), self._share)
        fast = toward(fast, bends.square().sum(dim=0), self._share)
        ratio = slow / (fast + 1e-30)
        valid = (ratio + fast).isfinite()
        lasts = torch.cat([once[-1:], twice[-1:], x[-1:], steps[-1:], slow, fast])
        self.lasts = torch.where(valid, lasts, 0)
        limits = torch.where(self.swamped, self._limits * _RELEASE, self._limits)
        self.swamped = valid & (ratio > limits)
        return self.swamped | ~valid


class _Factors:
    """A few factors of the features, which stand in for what some channels spoil."""

    def __init__(self, most: int, mean: Tensor, factors: Tensor, directions: Tensor) -> None:
        self._most, self._mean, self._factors, self._directions = most, mean, factors, directions
        self._bands, self._size = len(directions), int(directions.shape[2])
        rows, columns = np.triu_indices(self._size)
        places = np.zeros((self._size, self._size), np.int64)
        places[rows, columns] = places[columns, rows] = np.arange(len(rows))
        self._to_matrix = torch.from_numpy(places)
        self._to_triangle = torch.from_numpy(rows * self._size + columns)
        self._norms = floats(np.where(rows == columns, 1, sqrt(2)))

    def estimate(self, features: Tensor, spoiled: Tensor) -> Tensor:
        left, room = count(spoiled) <= self._most, max(self._most, 1)
        directions = firsts(spoiled, room) @ self._directions
        basis = orthonormal(directions, count(spoiled).max().clamp(max=room))
        projection = torch.eye(self._size) - basis.mT @ basis

        def known(rows: Tensor) -> Tensor:
            triangles = torch.where(left[:, None], rows.view(len(rows), self._bands, -1), 0)
            matrices = projection @ (triangles / self._norms)[:, :, self._to_matrix] @ projection
            return (matrices.flatten(2)[:, :, self._to_triangle] * self._norms).flatten(1)

        factors, residual = self._factors, (features - self._mean)[None]
        parts = known(torch.cat([residual, factors])) @ factors.T
        scores = solve(parts[1:] + torch.eye(len(factors)), parts[:1].T)
        estimate = self._mean + scores.T @ factors
        return torch.where(left.any(), (estimate + known(features - estimate))[0], nan)
