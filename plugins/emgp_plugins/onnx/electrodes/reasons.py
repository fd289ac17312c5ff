"""cpp/reasons.hpp, for the one reason that withholds an output by itself: a wrong scale."""

from __future__ import annotations

from fractions import Fraction
from math import floor

import torch
from torch import Tensor, nan

from emgp import Spec
from emgp_plugins.onnx.memory import Memory


def withhold(frames: Tensor, rate: Fraction, memory: Memory) -> None:
    """Withholds the outputs that a block's marked `frames` belong to, even with no window on them.

    Frames come at `rate`, and each belongs to the next output.
    """

    def last_step(outputs: Tensor, spec: Spec) -> Tensor:
        period, lead = rate / spec.rate, spec.start * spec.rate % 1
        stops = [floor((lead + k) * period) + 1 for k in range(len(outputs))]
        waiting, keep = memory.recall(torch.zeros(1))  # marked since the last block's last output
        so_far = torch.cat([torch.zeros(1), waiting + frames.float().cumsum(dim=0)])
        counts = so_far[torch.tensor([0, *stops])]
        keep(so_far[-1:] - counts[-1:])
        return torch.where((counts[1:] > counts[:-1])[:, None], nan, outputs)

    memory.last_steps.append(last_step)
