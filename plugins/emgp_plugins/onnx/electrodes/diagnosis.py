"""cpp/diagnosis.hpp, for all channels at once."""

from __future__ import annotations

from math import inf
from typing import NamedTuple

import torch
from torch import Tensor

from emgp_plugins.onnx.algebra import toward
from emgp_plugins.onnx.memory import Memory

_MISSED_SWINGS, _ALONE_BLOCKS, _FORGIVEN = 6, 60, 0.25


class Trained(NamedTuple):
    """What training saw, over all sound channels."""

    quiet: float
    usual: float
    loud: float
    floor: float
    spread: float
    deafness: float
    white: float
    all_white: float
    apart: float
    repeats: float
    flat: float
    rest: float
    peak: float
    grain: float


class Readings(NamedTuple):
    """What each channel has shown of late, `(channels,)`."""

    step: Tensor
    level: Tensor
    bend: Tensor
    hum: Tensor
    repeats: Tensor
    shared: Tensor
    crosstalk: Tensor

    def rougher_than(self, limit: float) -> Tensor:
        """Whether each bends more than `limit` times its level."""
        return (2 * self.step > self.level) & (self.bend > limit * self.level)


class Others(NamedTuple):
    """Quartiles over the channels that are in use."""

    low: Tensor
    middle: Tensor
    high: Tensor
    hum: Tensor


class Diagnosis:
    """Whether each electrode is `faulty`. Of the fault's name, only `noisy` has an effect."""

    def __init__(self, memory: Memory, channels: int, trained: Trained) -> None:
        self._trained, zeros = trained, torch.zeros(channels)
        self.noisy = zeros > 0
        self.suspicion = self.probation = self.accused_at = zeros
        self.steady_at = self.others_at = self.missed = self.alone = self.lead_at_rest = zeros
        memory.carry(self)

    @property
    def faulty(self) -> Tensor:
        """A channel is left out until its probation is over."""
        return self.probation > 0

    def update(self, judged: Tensor, now: Readings, others: Others) -> None:
        """Takes in a block of the channels that are to be `judged`."""
        self._count_swings(judged, now, others)
        blocks, noisy = self._symptom(now, others)
        healthy, ill = judged & (blocks == 0), judged & (blocks > 0)
        suspicion = torch.where(ill, self.suspicion + 1.001 / blocks, self.suspicion)
        suspicion = torch.where(healthy, (suspicion - _FORGIVEN).clamp(min=0), suspicion)
        accused = ill & (suspicion >= 1)

        outshouted = self.noisy & (now.level > self.accused_at)
        relief = torch.where(outshouted, 1 / 200, 1 / 5)
        relieved = healthy & _differ(now.level, self.accused_at, 1.5)
        probation = torch.where(relieved, (self.probation - relief).clamp(min=0), self.probation)

        self.suspicion = torch.where(accused, 0, suspicion)
        self.probation = torch.where(accused, 1, probation)
        self.noisy = (accused & noisy) | (~accused & self.noisy)
        level = torch.where(now.step == 0, 0, now.level)
        self.accused_at = torch.where(accused, level, self.accused_at)

    def _symptom(self, now: Readings, others: Others) -> tuple[Tensor, Tensor]:
        """The blocks for which each channel's symptom must last, or 0; and whether it is noise."""
        trained, held = self._trained, torch.minimum(now.step, now.level)
        under_floor = (now.step * 5 < trained.floor) & ~(now.step * 4 > others.high)
        deaf = (now.level < 1.2 * trained.quiet) & (now.level * trained.deafness < others.low)
        active = held > max(4 * trained.quiet, trained.usual)
        hums = (now.hum > 2 * trained.usual) & (now.hum > 4 * others.hum) & (now.hum > 8 * now.step)
        white = active & (held > 2 * trained.usual) & now.rougher_than(trained.white)
        unmoved = (self.missed >= 2) & (self.missed * self.lead_at_rest > 2 * trained.spread)
        alone = (self.missed >= 4) & (self.alone >= _ALONE_BLOCKS)
        loudest = (2 * held > trained.loud) & (held > 2.5 * others.high)
        unshared = now.crosstalk < 1.35 * trained.apart
        noise, other = (now.repeats <= 0.6 * trained.repeats).float(), torch.zeros(())
        symptoms: list[tuple[Tensor, Tensor | float, Tensor]] = [  # the first that shows counts
            ((now.step == 0) & torch.tensor(trained.flat < inf), trained.flat, other),
            (under_floor | deaf, 4, other),
            (active & (now.repeats > trained.repeats), 6, other),
            (hums, 6, other),
            ((held > 7 * trained.loud) & (held > 4 * others.high), 4, noise),
            (white | unmoved, 8, noise),
            (alone & (now.level > 1.5 * trained.quiet), 1, (now.hum <= now.level).float()),
            (held > trained.spread * others.high, 20, noise),
            (loudest & unshared, torch.where(now.level > trained.loud, 40.0, 80.0), noise),
        ]
        blocks = noisy = torch.zeros(())
        for shows, lasting, kind in reversed(symptoms):
            blocks, noisy = torch.where(shows, lasting, blocks), torch.where(shows, kind, noisy)
        return blocks, noisy > 0

    def _count_swings(self, judged: Tensor, now: Readings, others: Others) -> None:
        trained, level = self._trained, now.level
        moved = _differ(level, self.steady_at, 1.35) | ~(self.others_at > 0)
        swung = _differ(others.middle, self.others_at, 2)
        missed = (self.missed + swung.float()).clamp(max=_MISSED_SWINGS)
        should_share = (others.middle > level) | (level > 4 * trained.quiet)
        alone = (self.alone + should_share.float()).clamp(max=_ALONE_BLOCKS)
        alone = torch.where((missed > 0) & (now.crosstalk < trained.apart), alone, 0)
        leads = (others.middle < 2.5 * trained.quiet) & (level > self.lead_at_rest * others.high)

        def updated(before: Tensor, if_moved: Tensor | float, if_steady: Tensor) -> Tensor:
            return torch.where(judged, torch.where(moved, if_moved, if_steady), before)

        self.steady_at = updated(self.steady_at, level, toward(self.steady_at, level, 0.1))
        others_at = torch.where(swung, others.middle, self.others_at)
        self.others_at = updated(self.others_at, others.middle, others_at)
        self.missed, self.alone = updated(self.missed, 0, missed), updated(self.alone, 0, alone)
        lead = torch.where(leads, level / others.high, self.lead_at_rest)
        self.lead_at_rest = updated(self.lead_at_rest, 0, lead)


def _differ(a: Tensor, b: Tensor, times: float) -> Tensor:
    return (a > b * times) | (b > a * times)
