"""cpp/ops/fill.cpp: a frame's invalid values, as expected from the others."""

import numpy as np
import torch
from torch import Tensor, nan

from emgp_plugins.onnx.algebra import count, firsts, floats, solve
from emgp_plugins.onnx.control import choose
from emgp_plugins.onnx.memory import Memory


def fill(x: Tensor, memory: Memory, most: int, precision: np.ndarray) -> Tensor:
    """A frame with over `most` invalid values stays invalid."""
    lost, filled = ~x.isfinite(), x
    if most:
        known, picks = torch.where(lost, 0, x)[:, :, None], firsts(lost, most)
        rows, unused = picks @ floats(precision), 1 - picks.sum(dim=2, keepdim=True)
        expected = solve(rows @ picks.mT + unused * torch.eye(most), rows @ known)
        (filled,) = choose(lost.any(), [(known - picks.mT @ expected)[:, :, 0]], [x])
    return torch.where(count(lost)[:, None] > most, nan, filled)
