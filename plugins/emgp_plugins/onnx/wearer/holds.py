"""cpp/holds.hpp: which frames may teach the model."""

import numpy as np
import torch
from torch import Tensor

from emgp_plugins.onnx.algebra import squared
from emgp_plugins.onnx.memory import Memory
from emgp_plugins.onnx.wearer.drift import Drift
from emgp_plugins.onnx.wearer.gestures import Gestures
from emgp_plugins.onnx.wearer.sequence import Sequence
from emgp_plugins.onnx.wearer.wariness import Wariness

_ONSET_S, _SHORTEST_S, _STEADY_S, _LONGEST_S, _LINGERING_S = 0.16, 0.3, 0.7, 1, 8
_WAITING, _EACH_GESTURE, _VARIETY, _NONE = 16, 3, 3, -1
_MOST_DOUBT, _DOUBTED, _FAR_BETTER, _FAMILIAR, _ODD = 0.15, 0.7, 0.5, 0.36, 0.1


class Holds:
    """Cuts each gesture into holds, and teaches its `drift` the familiar ones."""

    def __init__(
        self,
        memory: Memory,
        gestures: Gestures,
        wariness: Wariness,
        kept: int,
        stiffness: np.ndarray,
    ) -> None:
        self._memory, self._gestures, self._wariness = memory, gestures, wariness
        self.drift = Drift(memory, gestures, kept, stiffness)
        self._sequence = Sequence(memory, gestures, self.drift)
        # Oldest first: each hold, its class, and its weight, negated once it has taught.
        self.queue = torch.zeros(_WAITING, gestures.width)
        self.labels, self.weights = torch.full((_WAITING,), _NONE), torch.zeros(_WAITING)
        self.begin(torch.tensor(gestures.rest))
        memory.carry(self)

    def start_wearing(self) -> None:
        """The band may have been put on anew."""
        self._sequence.clear()
        self.drift.start_wearing()

    def begin(self, k: Tensor) -> None:
        """Class k takes the lead, and any frames that were not finished are dropped."""
        self.leader = k
        self.age = self.finished = torch.tensor(0)
        self._drop()

    def _drop(self) -> None:
        self.count = self.doubts = torch.zeros(())
        self.total = torch.zeros(self._gestures.width)

    def add(self, frame: Tensor, doubt: Tensor) -> None:
        """Takes a frame with the chance that it is unknown."""
        onset, lingering = map(self._gestures.frames, (_ONSET_S, _LINGERING_S))
        self.age = self.age.clamp(max=lingering + 1) + 1
        moving = self.leader != self._gestures.rest
        self._sequence.follow(moving & (self.age == onset + 1), moving & (self.age > lingering))
        with self._memory.when(self.age > onset):
            self.total, self.doubts = self.total + frame, self.doubts + doubt
            self.count = self.count + 1
            with self._memory.when(self.count == self._gestures.frames(_LONGEST_S)):
                self.finish()

    def finish(self) -> None:
        """Ends a hold."""
        gestures, when = self._gestures, self._memory.when
        with when(self.count >= gestures.frames(_SHORTEST_S)):
            hold = self.total / self.count
            misfit = gestures.misfit(hold, 0)
            reach = squared(hold - gestures.centres[gestures.rest])
            far_better = misfit < _FAR_BETTER * gestures.misfit(hold, self.drift.moves)
            with when((misfit < _FAMILIAR * reach) & far_better):
                self.drift.retreat()
            with when(self.finished < _EACH_GESTURE):
                self._learn(hold, misfit, reach)
        self._drop()

    def _learn(self, hold: Tensor, misfit: Tensor, reach: Tensor) -> None:
        gestures, wariness, when = self._gestures, self._wariness, self._memory.when
        doubt, newly_worn = self.doubts / self.count, wariness.newly_worn()
        self.labels = torch.where(wariness.is_busy(), _NONE, self.labels)
        with when(~wariness.is_busy() & (doubt < _MOST_DOUBT)):
            self._enqueue(hold)
        opens = (self.finished == 0) & (self.count >= gestures.frames(_STEADY_S))
        with when((self.leader != gestures.rest) & opens):
            doubted = (newly_worn & (misfit > _ODD * reach)) | (~newly_worn & (doubt > _DOUBTED))
            with when(self._sequence.held(hold, self.leader, reach, doubted, newly_worn)):
                wariness.calm()
        self.finished = self.finished + 1

    def _enqueue(self, hold: Tensor) -> None:
        gestures = self._gestures
        self.queue = torch.cat([self.queue[1:], hold[None]])
        self.labels = torch.cat([self.labels[1:], self.leader[None]])
        weight = self.count / gestures.frames(_LONGEST_S)
        self.weights = torch.cat([self.weights[1:], weight[None]])
        variety = gestures.variety(self.labels, self.weights.abs() == 1)
        with self._memory.when(variety >= min(_VARIETY, gestures.classes)):
            self._memory.repeat(_WAITING, self._teach)
            self.weights = -self.weights.abs()

    def _teach(self, place: Tensor) -> None:
        with self._memory.when((self.labels[place] != _NONE) & (self.weights[place] > 0)):
            self.drift.keep(self.queue[place], self.weights[place], self.labels[place])
