"""cpp/ops/contact.cpp: the channels of faulty electrodes become invalid."""

from __future__ import annotations

from fractions import Fraction
from math import inf
from typing import Any

import torch
from torch import Tensor, nan

from emgp_plugins.onnx.algebra import count, floats, toward
from emgp_plugins.onnx.electrodes.band_verdict import BandVerdict, GainBounds, Grain
from emgp_plugins.onnx.electrodes.diagnosis import Diagnosis, Others, Readings, Trained
from emgp_plugins.onnx.electrodes.first_look import FirstLook
from emgp_plugins.onnx.electrodes.reasons import withhold
from emgp_plugins.onnx.memory import Memory

_NEW, _NEW_SHARED, _GAUSSIAN = 0.3, 0.1, 0.6366


def watch(raw: Tensor, clean: Tensor, memory: Memory, *arguments: Any) -> Tensor:
    """The `clean` frames that the cleaner made of the `raw` ones, less what is faulty."""
    rate = Fraction(*arguments[:2])
    every, looks, envelopes, numbers, gains, means = arguments[4:]
    block, follows, trained = every * looks, float(not envelopes), Trained(*numbers.tolist())
    before = torch.full((block, raw.shape[1]), nan)
    raws, cleans = memory.preceded(raw, before), memory.preceded(clean, before)
    first_look = FirstLook(memory, rate, every, block)
    first_look.judge(raws, floats(gains), floats(means), follows, trained)
    contact = _Contact(memory, floats(gains), every, follows, trained)

    def end_block(end: Tensor) -> None:
        rows = end + torch.arange(block)
        contact.judge(raws[rows], cleans[rows])

    judged = memory.periodically(block, block, end_block, lambda: contact.judged(clean))
    withhold(judged[:, -1] > 0, rate, memory)
    return judged[:, :-1]


class _Contact:
    def __init__(
        self, memory: Memory, gains: Tensor, every: int, follows: float, trained: Trained
    ) -> None:
        self._gains, self._used, self._trained = gains, gains > 0, trained
        self._every, self._follows, channels = every, follows, len(gains)
        self._grain = Grain(memory, channels)
        self._diagnosis = Diagnosis(memory, channels, trained)
        self._band = BandVerdict(memory, self._used, trained)
        zeros, unknown = torch.zeros(channels), torch.full((channels,), nan)
        self.raw, self.clean, self.step = unknown, unknown, zeros  # at the last look
        self.means = torch.stack([unknown, zeros, zeros, zeros])  # level, bend, hum and repeats
        self.shared = zeros
        memory.carry(self)

    def judged(self, clean: Tensor) -> Tensor:
        """The frames less what is faulty, each followed by 1 if its scale is wrong."""
        sound = self._band.usable & ~self._diagnosis.faulty
        masked = torch.where(sound, torch.where(self._used, clean, 0), nan)
        return torch.cat([masked, self._band.wrong_scale.float().expand(len(clean), 1)], dim=1)

    def judge(self, raw: Tensor, clean: Tensor) -> None:
        """Takes one of the operation's own blocks."""
        by_grain = torch.tensor(nan)
        if self._trained.grain > 0:
            self._grain.seek(raw)
            by_grain = self._grain.size() / self._trained.grain
        now = self._read(raw[:: self._every], clean[:: self._every])
        valid = self._used & now.level.isfinite()
        others, gain = self._survey(now, valid & ~self._diagnosis.faulty)
        self._diagnosis.update(valid & ~self._band.blames_none(), now, others)
        self._band.update(now, gain, by_grain, count(self._diagnosis.faulty))

    def _read(self, raw: Tensor, clean: Tensor) -> Readings:
        running = (self.raw + self.step).isfinite()
        changes = clean - _before(clean, self.clean)
        raws = _before(raw, torch.where(running, self.raw, raw[0]))
        cleans = _before(clean, torch.where(running, self.clean, clean[0]))
        steps = clean - cleans * self._follows
        bends = steps - _before(steps, torch.where(running, self.step, 0))
        self.raw, self.clean, self.step = raw[-1], clean[-1], steps[-1]

        sizes = torch.stack([steps, bends, (raw - raws) - (clean - cleans)]).abs().mean(dim=1)
        repeats = (raw == raws).float().mean(dim=0)
        block = torch.cat([sizes * self._gains, repeats[None]])
        self.means = torch.where(self.means[0].isfinite(), toward(self.means, block, _NEW), block)
        step = torch.where((raw == raws).all(dim=0), block[0] * (1 - self._follows), block[0])
        self._correlate(steps, changes, torch.where(self._used, sizes[0], nan))
        level, bend, hum, repeats = self.means.unbind()
        return Readings(step, level, bend, hum, repeats, self.shared, self._crosstalk())

    def _correlate(self, steps: Tensor, changes: Tensor, sizes: Tensor) -> None:
        """Adds the block to each channel's correlation with the next."""
        products = (steps[:, :-1] * changes[:, 1:]).mean(dim=0)
        now = torch.cat([products / sizes[:-1] * (_GAUSSIAN / sizes[1:]), nan * sizes[:1]])
        mean = torch.where(self.shared.isfinite(), toward(self.shared, now, _NEW_SHARED), now / 2)
        self.shared = torch.where(now.isfinite(), mean, nan)

    def _crosstalk(self) -> Tensor:
        after = self.shared.abs()
        before = _before(after, nan * after[0])
        faulty = torch.cat([torch.zeros(1), self._diagnosis.faulty.float(), torch.zeros(1)])
        larger = torch.where((before > after) | after.isnan(), before, after)
        return torch.where(faulty[:-2] + faulty[2:] > 0, nan, larger)

    def _survey(self, now: Readings, sound: Tensor) -> tuple[Others, GainBounds]:
        measures = torch.where(sound, torch.stack([now.level, now.hum, now.step]), inf)
        levels, hums, steps = measures.sort(dim=1).values.unbind()
        number = count(sound)
        lower, middle = (number // 4).clamp(min=1) * (number >= 3).long(), number // 2
        upper = (number - 1 - lower).clamp(min=0)
        quartiles = levels[lower], levels[middle], levels[upper], hums[upper]
        others = Others(*(torch.where(number < 3, nan, value) for value in quartiles))
        low, high = steps[(number - 1).clamp(min=0) // 2], steps[middle]
        bounds = low / self._trained.peak, high / self._trained.rest
        return others, GainBounds(*(torch.where(number == 0, 0, bound) for bound in bounds))


def _before(x: Tensor, first: Tensor) -> Tensor:
    """What came before each of `x`."""
    return torch.cat([first[None], x[:-1]])
