"""cpp/ops/follow.cpp: the log-likelihood of each phase of each class, where it lies now."""

from typing import Any

import torch
from torch import Tensor, inf, nan

from emgp_plugins.onnx.algebra import squared
from emgp_plugins.onnx.memory import Memory
from emgp_plugins.onnx.wearer.gestures import Gestures
from emgp_plugins.onnx.wearer.holds import Holds
from emgp_plugins.onnx.wearer.wariness import Wariness

_NONE, _FARTHEST, _CHANGE, _WITHHOLD, _RELEASE = -1, 1e12, 0.5, 0.65, 0.35


def follow(x: Tensor, memory: Memory, *arguments: Any) -> Tensor:
    """The scores of each frame of the block `x`, or NaN."""
    wary, *trained, kept, stiffness = arguments[4:]
    gestures = Gestures(*trained)
    wariness = Wariness(memory, gestures, learns=kept > 0)
    holds = Holds(memory, gestures, wariness, kept, stiffness) if kept else None
    return memory.each_frame(x, gestures.own, _Follow(memory, gestures, wariness, holds, wary).step)


class _Follow:
    def __init__(
        self,
        memory: Memory,
        gestures: Gestures,
        wariness: Wariness,
        holds: Holds | None,
        wary: bool,
    ) -> None:
        self._gestures, self._wariness, self._holds = gestures, wariness, holds
        self._when, self._wary, self._away = memory.when, wary, gestures.frames(1)
        self.absent, self.row = torch.tensor(self._away), torch.zeros(gestures.own)
        self._forget()
        memory.carry(self)

    def step(self, frame: Tensor) -> Tensor:
        valid = squared(frame) < _FARTHEST
        with self._when(valid):
            with self._when(self.absent == self._away):
                self._wariness.start_wearing()
                if self._holds:
                    self._holds.start_wearing()
            self._decode(frame)
        with self._when(~valid):
            self._forget()
            self._wariness.restart()
            if self._holds:
                self._holds.begin(torch.tensor(self._gestures.rest))
        self.absent = torch.where(valid, 0, (self.absent + 1).clamp(max=self._away))
        if self._wary:
            valid = valid & (~self.unknown | (self.leader == self._gestures.rest))
        return torch.where(valid, self.row, nan)

    def _forget(self) -> None:
        self.leader, self.unknown = torch.tensor(_NONE), torch.tensor(False)
        self.paths = torch.zeros(self._gestures.classes)

    def _decode(self, frame: Tensor) -> None:
        gestures, means = self._gestures, self._means()
        own, rest, states = gestures.own, gestures.rest, torch.arange(gestures.own)
        along = (frame - means) @ gestures.effort
        efforts = along.clamp(gestures.weakest, gestures.strongest)
        scores = means @ frame - squared(means) / 2 + efforts * (along - efforts / 2)
        resting = torch.cat([scores[rest][None], scores[own:]]).max()
        self.row = torch.where(states == rest, resting, scores[:own])

        self._lead()
        state = torch.where(states % gestures.classes == self.leader, scores[:own], -inf).argmax()
        expected = means[state] + efforts[state] * gestures.effort
        self._wariness.judge(frame, expected, means[rest], self.leader)
        doubt = self._wariness.doubt
        self.unknown = doubt > torch.where(self.unknown, _RELEASE, _WITHHOLD)
        if self._holds:
            everyday = (self.leader == rest) & (resting > scores[rest])
            self._holds.add(frame, torch.where(everyday, 1, doubt))
            self._holds.drift.fit()

    def _means(self) -> Tensor:
        """Where the states lie now: every phase moves with its class."""
        gestures = self._gestures
        if not self._holds:
            return gestures.means
        moves = self._holds.drift.moves.repeat(gestures.phases, 1)
        return torch.cat([gestures.means[: gestures.own] + moves, gestures.means[gestures.own :]])

    def _lead(self) -> None:
        gestures = self._gestures
        paths = self.paths + self.row.view(gestures.phases, -1).amax(dim=0) * gestures.frame_s
        self.paths = (paths - paths.max()).clamp(min=-_CHANGE)
        with self._when((self.leader == _NONE) | (self.paths[self.leader] <= -_CHANGE)):
            self.leader = paths.argmax()
            if self._holds:
                self._holds.finish()
                self._holds.begin(self.leader)
