"""cpp/features.hpp, for the sets `hudgins` and `logs`."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nan

from emgp_plugins.onnx.memory import Memory

EARLIER = 2  # samples before a window that its differences reach


def features(x: Tensor, memory: Memory, logs: int, *arguments: Any) -> Tensor:
    """The features of each window that ends in the block."""
    block, blocks, hop, neighbours, _ = arguments
    length, hop = block * blocks, block * hop
    terms = _terms(memory.preceded(x, torch.zeros(EARLIER, x.shape[1])), logs, neighbours)
    recent = memory.preceded(terms, torch.full((length - 1, *terms.shape[1:]), nan))
    starts = range((length - 1) % hop, len(x), hop)
    return torch.stack([_summary(recent[start : start + length], logs) for start in starts])


def of_window(x: Tensor, logs: int, *arguments: Any) -> Tensor:
    """The features of one window, given with the `EARLIER` samples."""
    *_, neighbours, _ = arguments
    return _summary(_terms(x, logs, neighbours), logs)


def _terms(x: Tensor, logs: int, neighbours: np.ndarray) -> Tensor:
    x, before, step, step_before = x[2:], x[1:-1], x[2:] - x[1:-1], x[1:-1] - x[:-2]
    if logs:
        terms = [x, step, step - step_before, x - x[:, torch.tensor(neighbours).long()]]
    else:
        terms = [x, step, (x * before < 0).float(), (step * step_before < 0).float(), x * x]
    return torch.stack(terms, dim=2).abs()


def _summary(terms: Tensor, logs: int) -> Tensor:
    means = terms.mean(dim=0)
    values = (means + 1e-24).log() if logs else torch.cat([means[:, :4], means[:, 4:].sqrt()], 1)
    return torch.where(means.sum(dim=1, keepdim=True).isfinite(), values, nan).flatten()
