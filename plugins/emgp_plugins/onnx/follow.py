"""cpp/ops/follow.cpp and cpp/wariness.hpp in terms that ONNX has, for a stream that is frozen."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from emgp_plugins.onnx.memory import Memory

_FRAMES_S, _BOUT_S, _CALMING_S = 0.167, 3, 15
_LATELY_S, _MONOTONY_S, _RELIEF_S = 0.7, 8, 2
_LEAST_BUSY, _USUALLY_BUSY, _MOST_BUSY = 0.02, 0.1, 0.95
_SETTLED, _FIRMNESS, _MOST_EVIDENCE = 0.5, 3, 7
_WIDE, _WANDERING, _NOISE, _LEAST_NOISE, _STILL, _MONOTONY = 0.39, 0.09, 0.35, 7, 0.4, 0.9
_CHANGE, _WITHHOLD, _RELEASE = 0.5, 0.65, 0.35


class _Recent(NamedTuple):
    """What an invalid frame clears."""

    paths: Tensor  # (classes,)
    leads: Tensor  # (classes,): 1 for the leader
    seen: Tensor  # (width,)
    lately: Tensor
    expected: Tensor
    mass: Tensor
    unknown: Tensor


class _Wearing(NamedTuple):
    """What a second of them clears."""

    busy: Tensor
    monotony: Tensor  # (classes,)


def follow(x: Tensor, memory: Memory, *arguments: Any) -> Tensor:
    """The scores of each frame of the block `x`, or NaN."""
    head = _Head(*arguments[4:15])
    classes, width = head.classes, x.shape[1]
    shapes = (classes,), (classes,), (width,), (width,), (width,), (), ()
    starting = _Recent(*(torch.zeros(shape) for shape in shapes))
    worn_anew = _Wearing(torch.tensor(_USUALLY_BUSY), torch.zeros(classes))
    recalled = [memory.recall(first) for first in (*starting, *worn_anew, torch.zeros(()))]
    *values, absent = (value for value, _ in recalled)
    recent, wearing, rows = _Recent(*values[:-2]), _Wearing(*values[-2:]), []
    for frame in x.unbind():
        valid = frame.isfinite().all()
        row, after, judged = head.decode(frame.nan_to_num(0, 0, 0), recent, wearing)
        absent = torch.where(valid, 0, absent + 1)
        waiting = _either(absent >= head.away, worn_anew, wearing)
        recent = _Recent(*_either(valid, after, starting))
        wearing = _Wearing(*_either(valid, judged, waiting))
        rows.append(torch.where(valid, row, torch.nan))
    for (_, keep), value in zip(recalled, (*recent, *wearing, absent), strict=True):
        keep(value)
    return torch.stack(rows)


def _either(condition: Tensor, one: tuple[Tensor, ...], other: tuple[Tensor, ...]) -> Any:
    return tuple(torch.where(condition, *pair) for pair in zip(one, other, strict=True))


class _Head:
    def __init__(self, wary: int, frame_s: float, *gestures: Any) -> None:
        self.classes, self.phases, _, self.rest = gestures[:4]
        columns, _, self.effort, self.weakest, self.strongest = (
            torch.from_numpy(np.array(array, np.float32)) for array in gestures[4:]
        )
        self.means = columns.reshape(len(self.effort), -1).T[:-1]
        self.wary, self.frame_s, self.away = bool(wary), frame_s, max(round(1 / frame_s), 1)
        self.own = self.classes * self.phases  # the states before those of everyday movement

    def decode(
        self, frame: Tensor, recent: _Recent, wearing: _Wearing
    ) -> tuple[Tensor, _Recent, _Wearing]:
        along = (frame - self.means) @ self.effort
        efforts = along.clamp(self.weakest, self.strongest)
        scores = self.means @ frame - self.means.square().sum(dim=1) / 2
        scores = scores + efforts * (along - efforts / 2)
        resting = torch.cat([scores[self.rest][None], scores[self.own :]]).max()
        row = torch.where(torch.arange(self.own) == self.rest, resting, scores[: self.own])

        paths = recent.paths + row.view(self.phases, -1).amax(dim=0) * self.frame_s
        best = (torch.arange(self.classes) == paths.argmax()).float()
        paths = (paths - paths.max()).clamp(min=-_CHANGE)
        leads = torch.where((recent.leads * (paths + _CHANGE)).sum() > 0, recent.leads, best)
        state = torch.where(leads.repeat(self.phases) > 0, scores[: self.own], -torch.inf).argmax()

        mass = recent.mass + self._alpha(_FRAMES_S) * (1 - recent.mass)
        share = self._alpha(_FRAMES_S) / mass
        seen = recent.seen + share * (frame - recent.seen)
        lately = recent.lately + self._alpha(_LATELY_S) * (seen - recent.lately)
        expected = self.means[state] + efforts[state] * self.effort
        expected = recent.expected + share * (expected - recent.expected)
        doubt, judged = self._judged(seen, lately, expected, leads, wearing)
        unknown = (mass >= _SETTLED) & (
            doubt > torch.where(recent.unknown > 0, _RELEASE, _WITHHOLD)
        )
        if self.wary:
            row = torch.where(unknown & (leads[self.rest] == 0), torch.nan, row)
        after = _Recent(paths, leads, seen, lately, expected, mass, unknown.float())
        return row, after, _Wearing(*_either(mass >= _SETTLED, judged, wearing))

    def _judged(
        self, seen: Tensor, lately: Tensor, expected: Tensor, leads: Tensor, wearing: _Wearing
    ) -> tuple[Tensor, tuple[Tensor, ...]]:
        busy, reach = wearing.busy, (seen - self.means[self.rest]).square().sum()
        calming = busy + (_USUALLY_BUSY - busy).clamp(max=0) * self._alpha(_CALMING_S)
        relief = (reach < _STILL * len(seen)) * self._alpha(_RELIEF_S)
        at_rest = torch.zeros(()), calming, wearing.monotony * (1 - relief)

        wandering = ((seen - lately).square().sum() / (_WANDERING * reach)).clamp(0, 1)
        monotony = wearing.monotony
        monotony = monotony + self._alpha(_MONOTONY_S) * (leads * wandering - monotony)
        noise = _NOISE * len(seen) + _LEAST_NOISE
        wide = _WIDE * (reach + noise) * (1 - _MONOTONY * (monotony * leads).sum())
        ratio = (seen - expected).square().sum() / wide
        odds = (_FIRMNESS * ratio.log()).clamp(-_MOST_EVIDENCE, _MOST_EVIDENCE).exp() * busy
        doubt = odds / (odds + 1 - busy)
        busy = (busy + (doubt - busy) * self._alpha(_BOUT_S)).clamp(_LEAST_BUSY, _MOST_BUSY)
        doubt, *judged = _either(leads[self.rest] > 0, at_rest, (doubt, busy, monotony))
        return doubt, tuple(judged)

    def _alpha(self, seconds: float) -> float:
        return min(self.frame_s / seconds, 1)
