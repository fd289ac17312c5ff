"""cpp/first_look.hpp: the scale of a stream's first block."""

from __future__ import annotations

from fractions import Fraction
from math import floor

import torch
from torch import Tensor, nan

from emgp import Spec
from emgp_plugins.onnx.electrodes.diagnosis import Trained
from emgp_plugins.onnx.memory import Memory

_TOO_LOUD, _TOO_QUIET, _ENOUGH = 5, 16, 32


class FirstLook:
    """It judges the first `block` frames, which come at `rate`, by `every` nth of them."""

    def __init__(self, memory: Memory, rate: Fraction, every: int, block: int) -> None:
        self._memory, self._rate, self._every, self._block = memory, rate, every, block
        self.seen, self.doubts = torch.tensor(0), torch.zeros(block) > 0
        memory.carry(self)
        memory.last_steps.append(self._withhold)

    def judge(
        self, recent: Tensor, gains: Tensor, means: Tensor, follows: float, trained: Trained
    ) -> None:
        """Takes new frames after the `block` that came before them."""
        block, every = self._block, self._every
        with self._memory.when(self.seen < block):
            rows = block - self.seen + torch.arange(0, block, every)
            looks = recent[rows.clamp(max=len(recent) - 1)]
            offsets = torch.cat([torch.zeros(1), (looks[0] - means)[:-1]])
            lasts = torch.cat([(means + offsets)[None], looks[:-1]])
            sizes, steps = looks.abs() * gains, (looks - follows * lasts).abs() * gains
            steps = torch.where(sizes < steps, sizes, steps)
            quiet = (steps * _TOO_QUIET < trained.floor) & (sizes < trained.floor)
            votes = torch.where(quiet | (steps > _TOO_LOUD * trained.peak), 1, -1)
            lead = torch.where(steps > 0, votes, 0).sum(dim=1).cumsum(dim=0)
            settled = (lead <= -_ENOUGH).long().cumsum(dim=0) > 0
            self.doubts = ((lead > 0) & ~settled)[torch.arange(block) // every]
            self.seen = self.seen + (len(recent) - block)

    def _withhold(self, outputs: Tensor, spec: Spec) -> Tensor:
        """Each output is doubted if the last of the judged frames that belong to it is."""
        frames = [floor(spec.start * self._rate)]
        while frames[-1] < self._block - 1:
            frames.append(floor((spec.start + len(frames) / spec.rate) * self._rate))
        doubted = self.doubts[torch.tensor(frames).clamp(max=self._block - 1)]
        given, keep = self._memory.recall(torch.tensor(-int(spec.start * spec.rate)))
        keep((given + len(outputs)).clamp(max=len(frames)))
        numbers = given + torch.arange(len(outputs))
        withheld = doubted[numbers.clamp(0, len(frames) - 1)] & (numbers < len(frames))
        return torch.where(withheld[:, None], nan, outputs)
