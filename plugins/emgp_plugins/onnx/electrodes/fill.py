"""cpp/ops/fill.cpp: a frame's invalid values, as expected from the others."""

import numpy as np
import torch
from torch import Tensor, nan

from emgp_plugins.onnx.algebra import count, firsts, floats, solve
from emgp_plugins.onnx.control import repeat
from emgp_plugins.onnx.memory import Memory


def fill(x: Tensor, memory: Memory, most: int, precision: np.ndarray) -> Tensor:
    """A frame with over `most` invalid values stays invalid.

    A stretch of frames that lack the same values shares one regression, as on the host.
    """
    lost = ~x.isfinite()
    known, hopeless = torch.where(lost, 0, x), count(lost) > most
    wanting = lost.any(dim=1) & ~hopeless
    before = torch.cat([torch.zeros_like(lost[:1]), lost[:-1]])
    opens = wanting & (lost != before).any(dim=1)
    stretches = torch.where(wanting, opens.long().cumsum(dim=0), 0)[:, None]

    def regress(index: Tensor, filled: Tensor) -> list[Tensor]:
        own = lost & (stretches == index + 1)
        picks = firsts(own.any(dim=0), max(most, 1))
        rows, unused = picks @ floats(precision), 1 - picks.sum(dim=1)
        weights = solve(rows @ picks.T + unused * torch.eye(len(picks)), rows)
        return [torch.where(own, -known @ weights.T @ picks, filled)]

    return torch.where(hopeless[:, None], nan, repeat(count(opens), regress, x)[0])
