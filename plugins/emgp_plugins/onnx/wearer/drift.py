"""cpp/drift.hpp: how far each class has moved since training."""

import numpy as np
import torch
from torch import Tensor

from emgp_plugins.onnx.algebra import floats, solve, squared, toward
from emgp_plugins.onnx.memory import Memory
from emgp_plugins.onnx.wearer.gestures import Gestures

_ROUNDS, _AGEING, _CREEP, _LEAK, _CARRIED, _RETREAT = 4, 0.99, 0.004, 0.001, 0.4, 0.2
_NEAREST, _VARIED, _REST_ODDS = 0.1, 0.3, 4


class Drift:
    """The `moves` `(classes, width)`, learned from the last `kept` holds of each class."""

    def __init__(
        self, memory: Memory, gestures: Gestures, kept: int, stiffness: np.ndarray
    ) -> None:
        self._memory, self._gestures, self._stiffness = memory, gestures, floats(stiffness)
        classes, width = gestures.classes, gestures.width
        self._rests = torch.arange(classes) == gestures.rest
        self.moves = self.usual = torch.zeros(classes, width)
        self.holds, self.weights = torch.zeros(classes, kept, width), torch.zeros(classes, kept)
        self.stale = torch.tensor(False)
        memory.carry(self)

    def keep(self, hold: Tensor, weight: Tensor, k: Tensor) -> None:
        """Keeps a hold that looked like class k, in place of that class's oldest."""
        classes, aged = self._gestures.classes, self.weights * _AGEING
        own = (torch.arange(classes) == k)[:, None]
        holds = torch.cat([self.holds[:, 1:], hold.expand(classes, 1, -1)], dim=1)
        self.holds = torch.where(own[:, None], holds, self.holds)
        weights = torch.cat([aged[:, 1:], weight.expand(classes, 1)], dim=1)
        self.weights = torch.where(own, weights, aged)
        self.usual = toward(self.usual, self.moves, _CREEP) * (1 - _LEAK)
        self.stale = torch.tensor(True)

    def start_wearing(self) -> None:
        """Part of the last fit becomes usual, and its holds go."""
        self.moves = self.usual = toward(self.usual, self.moves, _CARRIED)
        self.weights = 0 * self.weights

    def retreat(self) -> None:
        """Takes back a share of all that was learned."""
        self.usual, self.weights = self.usual * (1 - _RETREAT), self.weights * (1 - _RETREAT)
        self.stale = torch.tensor(True)

    def fit(self) -> None:
        """Finds the moves again, if what was learned has changed."""
        with self._memory.when(self.stale):
            self.moves, self.stale = self.usual, torch.tensor(False)
            self._memory.repeat(_ROUNDS, self._move_classes)

    def _move_classes(self, _: Tensor) -> None:
        gestures, holds = self._gestures, self.holds.flatten(0, 1)
        shares, efforts = self._share_out(holds)
        counts, effort_sums = shares.sum(dim=0), (shares * efforts).sum(dim=0)
        squares = (shares * efforts.square()).sum(dim=0) - effort_sums.square() / (counts + 1e-6)
        moving = (~self._rests).float()
        variance = (squares * moving).sum() / (1 + (counts * moving).sum())
        trust = torch.where(self._rests, 1, 1 / (1 + _VARIED * variance.square()))

        usual = counts[:, None] * (gestures.centres + self.usual)
        residuals = shares.T @ holds - usual - effort_sums[:, None] * gestures.effort
        system = self._stiffness + torch.eye(gestures.classes) * trust * counts
        self.moves = self.usual + solve(system, trust[:, None] * residuals)

    def _share_out(self, holds: Tensor) -> tuple[Tensor, Tensor]:
        """Each hold's weight for each class, and its best effort there."""
        gestures = self._gestures
        places = gestures.centres + self.moves
        along = (holds @ gestures.effort)[:, None] - places @ gestures.effort
        efforts = gestures.held_efforts(along)
        apart = squared(holds)[:, None] + squared(places) - 2 * holds @ places.T
        distances = (apart - efforts * (2 * along - efforts)).clamp(min=0) + _NEAREST
        odds = (distances.amin(dim=1, keepdim=True) / distances) ** 4
        odds = torch.where(self._rests, _REST_ODDS * odds, odds)
        return odds * (self.weights.view(-1, 1) / odds.sum(dim=1, keepdim=True)), efforts
