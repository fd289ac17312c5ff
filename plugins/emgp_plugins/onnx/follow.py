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
_WIDE, _WANDERING, _NOISE, _LEAST_NOISE, _STILL, _MONOTONY = 0.38, 0.09, 0.35, 7, 0.4, 0.9
_ACROSS, _ACROSS_NOISE = 0.65, 4
_GRIP_S, _SLIGHT_DOUBT, _RESTLESS_GRIP = 4, 0.25, 0.3
_CHANGE, _WITHHOLD, _RELEASE = 0.5, 0.65, 0.35


class _Recent(NamedTuple):
    """What an invalid frame clears."""

    paths: Tensor  # (classes,)
    leads: Tensor  # (classes,): 1 for the leader
    grip: Tensor  # (classes,): 1 for a gesture that has been accepted for a while
    seen: Tensor  # (width,)
    lately: Tensor
    expected: Tensor
    mass: Tensor
    led_s: Tensor
    unknown: Tensor


class _Wearing(NamedTuple):
    """What a second of them clears."""

    busy: Tensor
    monotony: Tensor  # (classes,)


def follow(x: Tensor, memory: Memory, *arguments: Any) -> Tensor:
    """The scores of each frame of the block `x`, or NaN."""
    head = _Head(*arguments[4:15])
    classes, width = head.classes, x.shape[1]
    shapes = [(classes,)] * 3 + [(width,)] * 3 + [()] * 3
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
        leads_on = (recent.mass >= _SETTLED) & ((recent.leads * leads).sum() > 0)
        led_s = torch.where(leads_on, recent.led_s + self.frame_s, 0)
        now = _Recent(
            paths, leads, recent.grip, seen, lately, expected, mass, led_s, recent.unknown
        )

        doubt, grip, *judged = _either(
            leads[self.rest] > 0, self._resting(now, wearing), self._moving(now, wearing)
        )
        limit = torch.where(recent.unknown > 0, _RELEASE, _WITHHOLD)
        unknown = (mass >= _SETTLED) & (doubt > limit)
        if self.wary:
            row = torch.where(unknown & (leads[self.rest] == 0), torch.nan, row)
        after = now._replace(grip=grip, unknown=unknown.float())
        return row, after, _Wearing(*_either(mass >= _SETTLED, tuple(judged), wearing))

    def _resting(self, now: _Recent, wearing: _Wearing) -> tuple[Tensor, ...]:
        """The doubt, the grip and the next `_Wearing`, if rest leads."""
        busy, reach = wearing.busy, (now.seen - self.means[self.rest]).square().sum()
        calming = busy + (_USUALLY_BUSY - busy).clamp(max=0) * self._alpha(_CALMING_S)
        relief = (reach < _STILL * len(now.seen)) * self._alpha(_RELIEF_S)
        return torch.zeros(()), 0 * now.grip, calming, wearing.monotony * (1 - relief)

    def _moving(self, now: _Recent, wearing: _Wearing) -> tuple[Tensor, ...]:
        """The same, if a gesture leads."""
        away, width = now.seen - self.means[self.rest], len(now.seen)
        reach, gripping = away.square().sum(), (now.grip * now.leads).sum() > 0
        much = torch.where(gripping, _RESTLESS_GRIP * width, _WANDERING * reach)
        wandering = ((now.seen - now.lately).square().sum() / much).clamp(0, 1)
        busy, monotony = wearing
        monotony = monotony + self._alpha(_MONOTONY_S) * (now.leads * wandering - monotony)

        misfit = (now.seen - now.expected).square().sum()
        wide = _WIDE * (reach + _NOISE * width + _LEAST_NOISE)
        limit = wide * (1 - _MONOTONY * (monotony * now.leads).sum())
        across = reach - (away @ self.effort).square() / (self.effort.square().sum() + 1e-9)
        beyond_rest = 3 * (misfit / (_ACROSS * across + _ACROSS_NOISE)).log()
        evidence = _FIRMNESS * torch.maximum((misfit / limit).log(), beyond_rest)
        odds = evidence.clamp(-_MOST_EVIDENCE, _MOST_EVIDENCE).exp() * busy
        doubt = odds / (odds + 1 - busy)

        grip = torch.where(gripping & (doubt > 0.5), 0, now.grip)
        grip = torch.where((now.led_s > _GRIP_S) & (doubt < _SLIGHT_DOUBT), now.leads, grip)
        excused = ((grip * now.leads).sum() > 0) & (doubt > busy)
        busier = (busy + (doubt - busy) * self._alpha(_BOUT_S)).clamp(_LEAST_BUSY, _MOST_BUSY)
        return doubt, grip, torch.where(excused, busy, busier), monotony

    def _alpha(self, seconds: float) -> float:
        return min(self.frame_s / seconds, 1)
