"""The operations `positions` and `self_attention`, which end after a fixed number of frames."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, inf, nan

from emgp_plugins.onnx.algebra import floats
from emgp_plugins.onnx.memory import Memory


def positions(x: Tensor, memory: Memory, rows: int, table: np.ndarray) -> Tensor:
    """As cpp/ops/positions.cpp."""
    table = np.vstack([table, np.full_like(table[:1], np.nan)])
    return x + floats(table)[_numbers(x, memory, rows).clamp(max=rows)]


def self_attention(x: Tensor, memory: Memory, heads: int, span: int, *weights: Any) -> Tensor:
    """As cpp/ops/self_attention.cpp."""
    weight, bias, mixing, mixing_bias = map(floats, weights)
    numbers, places, new = _numbers(x, memory, span), torch.arange(span), x @ weight + bias
    before, keep = memory.recall(torch.zeros(span, len(bias)))
    rows = places - numbers[0]
    seen = torch.where(rows[:, None] < 0, before, new[rows.clamp(0, len(x) - 1)])
    keep(seen)

    _, keys, values = seen.nan_to_num(0, 0, 0).view(span, 3, heads, -1).permute(1, 2, 0, 3)
    queries = new.view(len(x), 3, heads, -1)[:, 0].transpose(0, 1)
    attended = seen.isfinite().all(dim=1) & (places <= numbers[:, None])
    shares = torch.where(attended, queries @ keys.mT, -inf).softmax(dim=2)
    result = (shares @ values).transpose(0, 1).flatten(1) @ mixing + mixing_bias
    return torch.where((new.isfinite().all(dim=1) & (numbers < span))[:, None], result, nan)


def _numbers(x: Tensor, memory: Memory, most: int) -> Tensor:
    """Each frame's place in the stream, as long as that is under `most`."""
    first, keep = memory.recall(torch.tensor(0))
    keep((first + len(x)).clamp(max=most))
    return first + torch.arange(len(x))
