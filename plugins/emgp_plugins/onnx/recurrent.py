"""The operations `gru` and `lstm`, a frame at a time."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from emgp_plugins.onnx.memory import Memory

Cell = Callable[[Tensor, Tensor, Tensor], Tensor]


def gru(x: Tensor, memory: Memory, size: int, *weights: np.ndarray) -> Tensor:
    """As cpp/ops/gru.cpp."""

    def cell(driven: Tensor, recalled: Tensor, last: Tensor) -> Tensor:
        reset, kept = (driven + recalled)[: 2 * size].sigmoid().chunk(2)
        fresh = (driven[2 * size :] + reset * recalled[2 * size :]).tanh()
        return fresh + kept * (last - fresh)

    return _recur(cell, x, memory, torch.zeros(size), *weights)


def lstm(x: Tensor, memory: Memory, size: int, *weights: np.ndarray) -> Tensor:
    """As cpp/ops/lstm.cpp."""

    def cell(driven: Tensor, recalled: Tensor, last: Tensor) -> Tensor:
        taken, kept, fresh, shown = (driven + recalled).chunk(4)
        cells = kept.sigmoid() * last[size:] + taken.sigmoid() * fresh.tanh()
        return torch.cat([shown.sigmoid() * cells.tanh(), cells])

    return _recur(cell, x, memory, torch.zeros(2 * size), *weights)


def _recur(cell: Cell, x: Tensor, memory: Memory, first: Tensor, *weights: np.ndarray) -> Tensor:
    """A state starts with the last output."""
    of_input, input_bias, of_output, output_bias = map(torch.tensor, weights)
    size = len(of_output)

    def step(last: Tensor, driven: Tensor) -> Tensor:
        updated = cell(driven, last[:size] @ of_output + output_bias, last)
        return torch.where(driven.isfinite().all(), updated, last)

    states = memory.recur(step, x @ of_input + input_bias, first)
    return torch.where(x.isfinite().all(dim=1, keepdim=True), states[:, :size], torch.nan)
