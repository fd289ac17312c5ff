"""cpp/band_verdict.hpp, with the gain_bounds.hpp and grain.hpp that it weighs."""

from __future__ import annotations

from math import inf
from typing import NamedTuple

import torch
from torch import Tensor, nan

from emgp_plugins.onnx.algebra import count
from emgp_plugins.onnx.electrodes.diagnosis import Readings, Trained
from emgp_plugins.onnx.memory import Memory

_PATIENCE, _ARTEFACT_BLOCKS, _APART_BLOCKS, _FEWEST_PAIRS = 4, 20, 12, 5
_SLACK, _WRONG, _FADING = 2, 3.5, 0.999
_FAR = _WRONG * _SLACK
_ROUNDING, _PRECISION, _OFTEN, _MOST_STEPS = 1.1, 1e-5, 8, 1 << 15


class GainBounds(NamedTuple):
    """How many times stronger than in training the signal is, at least and at most."""

    least: Tensor
    most: Tensor

    def wrong(self) -> Tensor:
        """Whether both say that it is far off."""
        least, most = self
        return ((least > _WRONG) & (most > _WRONG)) | ((least * _WRONG < 1) & (most * _WRONG < 1))

    def refute(self, gain: Tensor) -> Tensor:
        """Whether one has come nearer to 1 than to this gain."""
        least, most = self
        return ((gain < 1) & (least * least > gain)) | ((gain >= 1) & (most * most < gain))

    def narrowed(self, block: GainBounds, heard: Tensor) -> GainBounds:
        """With one block's bounds taken in, if an arm was `heard` in it."""
        changed = (block.least > _FAR * self.most) | (block.most * _FAR < self.least)
        fading = torch.where(heard & (block.most > _SLACK * self.most), _FADING, 1.0)
        least, most = self.least * fading, self.most / fading
        return GainBounds(
            torch.where(heard & (changed | (block.least > least)), block.least, least),
            torch.where(heard & (changed | (block.most < most)), block.most, most),
        )


class BandVerdict:
    """Whether the signal as a whole is `usable`, as that of an arm, or has the `wrong_scale`."""

    def __init__(self, memory: Memory, used: Tensor, trained: Trained) -> None:
        self._memory, self._used, self._trained = memory, used, trained
        self.least, self.most = torch.tensor(0.0), torch.tensor(inf)
        self.off_scale = self.wrong_scale = self.refuted = torch.tensor(False)
        self.unworn = self.apart = self.sound = torch.tensor(0)
        self.settling, self.usable = torch.tensor(_PATIENCE), torch.tensor(True)
        memory.carry(self)

    def blames_none(self) -> Tensor:
        """What ails the whole band is no fault of one electrode."""
        return self.off_scale | (self.unworn > 0)

    def update(self, now: Readings, block: GainBounds, by_grain: Tensor, faulty: Tensor) -> None:
        """Takes in a block, the gain that the grain shows, and the number of faulty electrodes."""
        block = block._replace(most=torch.where(self.settling > 0, block.most * _SLACK, block.most))
        flat = block.most == 0
        idle = ~flat & (block.most * _FAR < 1) & self._flickers(now)
        gain = GainBounds(self.least, self.most).narrowed(block, ~flat & ~idle)
        self.off_scale, self.usable = gain.wrong(), torch.tensor(False)
        artefact = self.off_scale & (self.sound > 0)
        self.sound = self.sound - artefact.long()
        with self._memory.when(~artefact):
            self._weigh_scale(gain, by_grain)
            with self._memory.when(~self.off_scale):
                self._weigh_wearing(now, idle, faulty)
        self.wrong_scale = self.off_scale & ~artefact

    def _weigh_scale(self, gain: GainBounds, by_grain: Tensor) -> None:
        self.least = torch.where(self.settling == 0, gain.least, self.least)
        self.most = torch.where(self.settling == 0, gain.most, self.most)
        self.settling = (self.settling - 1).clamp(min=0)
        self.refuted = self.refuted | GainBounds(self.least, self.most).refute(by_grain)
        self.off_scale = self.off_scale | (GainBounds(by_grain, by_grain).wrong() & ~self.refuted)
        self.sound = torch.where(self.off_scale, 0, self.sound)
        self.unworn = torch.where(self.off_scale, 0, self.unworn)

    def _weigh_wearing(self, now: Readings, idle: Tensor, faulty: Tensor) -> None:
        active = self._mostly(now.step > 3 * self._trained.quiet)
        hisses = active & self._mostly(now.rougher_than(self._trained.all_white))
        apart = (self.apart + 1).clamp(max=_APART_BLOCKS)
        self.apart = torch.where(active & self._share_nothing(now), apart, 0)
        unworn = (self.unworn + torch.where(idle | hisses, 1, -1)).clamp(0, 2 * _PATIENCE)
        self.unworn = torch.where(self.apart == _APART_BLOCKS, 2 * _PATIENCE, unworn)
        never_worn = idle & (self.sound == 0)
        self.sound = torch.where(never_worn, 0, (self.sound + 1).clamp(max=_ARTEFACT_BLOCKS))
        most_faulty = max(int(self._used.sum()) // 2, 1)
        self.usable = ~never_worn & (self.unworn < _PATIENCE) & (faulty <= most_faulty)

    def _flickers(self, now: Readings) -> Tensor:
        coarse = 2 * now.level > self._trained.grain * (1 - now.repeats)
        return self._mostly((now.repeats > 0.1) & coarse)

    def _share_nothing(self, now: Readings) -> Tensor:
        known = now.shared.isfinite()
        pairs, total = count(known).float(), torch.where(known, now.shared.abs(), 0).sum()
        return (pairs >= _FEWEST_PAIRS) & (total < pairs * self._trained.apart)

    def _mostly(self, passes: Tensor) -> Tensor:
        return 2 * count(passes & self._used) > count(self._used)


class Grain:
    """The converter's step. The host seeks it a sample at a time, and this a block at a time."""

    def __init__(self, memory: Memory, channels: int) -> None:
        self._memory = memory
        self.last = torch.full((2, channels), nan)
        self.finest, self.steps, self.times = torch.tensor(inf), torch.tensor(0), torch.tensor(0)
        memory.carry(self)

    def seek(self, samples: Tensor) -> None:
        """Takes in a block, unless the search is over."""
        with self._memory.when((self.times < _OFTEN) & (self.steps < _MOST_STEPS)):
            joined = torch.cat([self.last, samples])
            sizes, self.last = (joined[1:] - joined[:-1]).abs(), joined[-2:]
            taken = sizes[1:] > _PRECISION * samples.abs()
            steps = torch.where(taken, sizes[1:], inf)
            finer = steps.min() * _ROUNDING < self.finest
            self.finest = torch.where(finer, steps.min(), self.finest)
            again = (steps < self.finest * _ROUNDING) & (2 * (steps - sizes[:-1]).abs() > steps)
            self.times = torch.where(finer, 0, self.times) + count(again.flatten())
            self.steps = self.steps + count(taken.flatten())

    def size(self) -> Tensor:
        """NaN while it is not known."""
        return torch.where(self.times < _OFTEN, nan, self.finest)
