"""cpp/wariness.hpp: the chance that a movement is none of the trained gestures."""

import torch
from torch import Tensor

from emgp_plugins.onnx.algebra import squared, toward
from emgp_plugins.onnx.memory import Memory
from emgp_plugins.onnx.wearer.gestures import Gestures

_FRAMES_S, _BOUT_S, _CALMING_S, _USUAL_S = 0.167, 3, 15, 60
_LATELY_S, _MONOTONY_S, _RELIEF_S, _GRIP_S, _NEW_S = 0.7, 8, 2, 4, 10.0
_LEAST_BUSY, _USUALLY_BUSY, _MOST_BUSY = 0.02, 0.1, 0.95
_SETTLED, _FIRMNESS, _MOST_EVIDENCE = 0.5, 3, 7
_WIDE, _NARROW, _WANDERING, _NOISE, _STILL, _RESTLESS_GRIP = 0.38, 0.1, 0.09, 0.35, 0.4, 0.3
_LEAST_NOISE, _ACROSS_NOISE, _ACROSS, _LENIENT = 7, 4, 0.65, 3.0
_SLIGHT_DOUBT, _MONOTONY, _CARRIED, _HALF_SURE = 0.25, 0.9, 0.5, 0.15


class Wariness:
    """`doubt` is that chance, at the last frame that it has judged."""

    def __init__(self, memory: Memory, gestures: Gestures, learns: bool) -> None:
        self._memory, self._gestures, self._learns = memory, gestures, learns
        self.usual = torch.zeros(2)  # moving averages of the accepted misfits, and of 1
        self.doubt = self.led_s = torch.zeros(())
        self.restart()
        self.start_wearing()
        memory.carry(self)

    def is_busy(self) -> Tensor:
        """Whether most movement of late was no gesture."""
        return self.busy > 0.5

    def newly_worn(self) -> Tensor:
        """Whether few gestures have been accepted yet in this wearing."""
        return self.accepted_s < _NEW_S

    def restart(self) -> None:
        """Forgets the last frames."""
        self.mass = torch.zeros(())
        self.leader = self.grip = torch.tensor(self._gestures.rest)
        self.seen = self.lately = self.expected = torch.zeros(self._gestures.width)

    def start_wearing(self) -> None:
        """The band may have been put on anew."""
        self.busy, self.leniency = torch.tensor(_USUALLY_BUSY), torch.ones(())
        self.accepted_s, self.monotony = torch.zeros(()), torch.zeros(self._gestures.classes)
        self.usual = self.usual * _CARRIED

    def calm(self) -> None:
        """The wearer has shown that the doubted movements were gestures."""
        self.busy, self.leniency = torch.tensor(_LEAST_BUSY), torch.tensor(_LENIENT)
        self.accepted_s, self.usual = torch.tensor(_NEW_S), torch.zeros(2)

    def judge(self, frame: Tensor, expected: Tensor, at_rest: Tensor, k: Tensor) -> None:
        """Takes a frame, what the leading class k `expected` of it, and where rest lies now."""
        gestures, when = self._gestures, self._memory.when
        self.mass = toward(self.mass, 1, gestures.alpha(_FRAMES_S))
        alpha = gestures.alpha(_FRAMES_S) / self.mass
        self.seen = toward(self.seen, frame, alpha)
        self.lately = toward(self.lately, self.seen, gestures.alpha(_LATELY_S))
        self.expected, self.doubt = toward(self.expected, expected, alpha), torch.zeros(())
        with when(self.mass >= _SETTLED):
            self.led_s = torch.where(k == self.leader, self.led_s + gestures.frame_s, 0)
            self.leader = k
            with when(k == gestures.rest):
                self._rest(squared(self.seen - at_rest))
            with when(k != gestures.rest):
                self._move(self.seen - at_rest, k)

    def _rest(self, reach: Tensor) -> None:
        gestures = self._gestures
        self.grip = torch.tensor(gestures.rest)
        calmer = self.busy.clamp(max=_USUALLY_BUSY)
        self.busy = toward(self.busy, calmer, gestures.alpha(_CALMING_S))
        relieved = self.monotony * (1 - gestures.alpha(_RELIEF_S))
        self.monotony = torch.where(reach < _STILL * gestures.width, relieved, self.monotony)

    def _move(self, away: Tensor, k: Tensor) -> None:
        gestures, reach, misfit = self._gestures, squared(away), squared(self.seen - self.expected)
        self._note_monotony(k, reach)
        across = reach - (away * gestures.effort).sum().square() / (squared(gestures.effort) + 1e-9)
        ratio = misfit / (_ACROSS * across + _ACROSS_NOISE)
        beyond_rest = (ratio**3 / self.leniency).log()
        evidence = _FIRMNESS * torch.maximum(misfit.log() - self._log_limit(k, reach), beyond_rest)
        odds = evidence.clamp(-_MOST_EVIDENCE, _MOST_EVIDENCE).exp() * self.busy
        self.doubt = odds / (odds + 1 - self.busy)
        self._note_bout(k)
        if self._learns:
            accepted = (~self.is_busy() & (self.doubt < 0.5)).float()
            self.accepted_s = self.accepted_s + accepted * gestures.frame_s
            now = torch.stack([misfit, torch.ones(())])
            self.usual = toward(self.usual, now, accepted * gestures.alpha(_USUAL_S))

    def _note_monotony(self, k: Tensor, reach: Tensor) -> None:
        gestures = self._gestures
        much = torch.where(k == self.grip, _RESTLESS_GRIP * gestures.width, _WANDERING * reach)
        wandering = (squared(self.seen - self.lately) / much).clamp(0, 1)
        shown = torch.where(torch.arange(gestures.classes) == k, wandering, 0)
        self.monotony = toward(self.monotony, shown, gestures.alpha(_MONOTONY_S))
        chore = self.monotony[k] > 0.5
        self.leniency = torch.where(chore, 1, self.leniency)
        self.accepted_s = torch.where(chore, _NEW_S, self.accepted_s)

    def _note_bout(self, k: Tensor) -> None:
        grip = torch.where((k == self.grip) & (self.doubt > 0.5), self._gestures.rest, self.grip)
        self.grip = torch.where((self.led_s > _GRIP_S) & (self.doubt < _SLIGHT_DOUBT), k, grip)
        excused = (k == self.grip) & (self.doubt > self.busy)
        busy = toward(self.busy, self.doubt, self._gestures.alpha(_BOUT_S))
        self.busy = torch.where(excused, self.busy, busy.clamp(_LEAST_BUSY, _MOST_BUSY))

    def _log_limit(self, k: Tensor, reach: Tensor) -> Tensor:
        room = reach + _NOISE * self._gestures.width + _LEAST_NOISE
        first = (self.leniency * _WIDE * room * (1 - _MONOTONY * self.monotony[k])).log()
        total, weight = self.usual.unbind()
        own = (total / weight + _NARROW * reach).log()
        narrowed = toward(first, own, weight / (weight + _HALF_SURE))
        return torch.where((weight > 0) & (own < first), narrowed, first)
