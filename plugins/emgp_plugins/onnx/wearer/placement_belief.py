"""cpp/placement_belief.hpp: where the band sits, judged from the last few different holds."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor

from emgp_plugins.onnx.algebra import count, firsts, floats, squared
from emgp_plugins.onnx.control import repeat
from emgp_plugins.onnx.memory import Memory
from emgp_plugins.onnx.wearer.placement_search import PlacementSearch


class _Settings(NamedTuple):
    alike: float
    fading: float
    margin: float
    sharpness: float
    floor: float
    stray: float
    put_on: float
    slip: float
    doubt: float
    sure: float
    odds: float
    near: float
    turn: float


class PlacementBelief:
    """The `present` placement, and whether it is `doubtful`.

    The holds fill the first `count` slots, oldest first. The next slot says only whether the hold
    that will come is the `first` of a wearing.
    """

    def __init__(self, memory: Memory, search: PlacementSearch, *arguments: Any) -> None:
        self._room, self._needed, home, settings, prior, angles = arguments
        self._settings, self._classes = _Settings(*settings.tolist()), search.classes
        self._prior, self._angles = floats(prior), floats(angles)
        slots = self._room + 1
        self._slots, self._placements = torch.arange(slots), torch.arange(search.placements)
        self.present, self.doubtful = torch.tensor(home), torch.tensor(False)
        self.count, self.first = torch.tensor(0), self._slots == 0
        self.long = self.again = self.fresh = torch.zeros(slots)
        self.shapes = torch.zeros(slots, search.width)
        self.likelihoods = self.nearest = torch.zeros(slots, search.placements)
        memory.carry(self)

    def put_on_again(self) -> None:
        """The next hold is the first of a wearing."""
        self.first = self.first | (self._slots == self.count)
        self.doubtful = torch.tensor(False)

    def observe(self, distances: Tensor, shape: Tensor, continues: Tensor, long: Tensor) -> None:
        """Takes a hold, which `continues` the last or is new, and is `long` or not."""
        settings, contrast, filled = self._settings, squared(shape), self._slots < self.count
        self.fresh = torch.where(continues, self.fresh, self.fresh * settings.fading)
        last = continues & (self._slots == self.count - 1)
        alike = filled & ~last & (squared(shape - self.shapes) <= settings.alike * contrast)
        again = (((last | alike) & (self.again > 0)) | (alike & (self.long > 0))).any()
        oldest = (self._slots == 0) & (self.count - count(last | alike) == self._room)
        self.first = self.first & ~oldest
        self._forget(last | alike | oldest)
        self._remember(distances, shape, long, again)
        self._decide()

    def _forget(self, gone: Tensor) -> None:
        """Closes the gaps. One that was `first` passes that on to the next."""
        kept = ~gone & (self._slots <= self.count)
        places = kept.long().cumsum(dim=0) - kept.long()
        self.first = (self.first & (places == self._slots[:, None])).any(dim=1)
        order = firsts(kept, len(kept)).argmax(dim=1)
        self.long, self.again, self.fresh = self.long[order], self.again[order], self.fresh[order]
        self.shapes, self.nearest = self.shapes[order], self.nearest[order]
        self.likelihoods, self.count = self.likelihoods[order], self.count - count(gone)

    def _remember(self, distances: Tensor, shape: Tensor, long: Tensor, again: Tensor) -> None:
        settings, added = self._settings, self._slots == self.count
        weights = torch.where(self._slots < self.count, self.fresh, 0)
        usual = weights @ self.shapes / (1 + weights.sum())
        unusual = torch.minimum(squared(shape - usual), squared(shape))
        misfits = distances.amin(dim=0).abs() + (settings.floor * unusual + 1e-20)
        likelihoods = (settings.margin * unusual / misfits) ** settings.sharpness

        self.long = torch.where(added, long.float(), self.long)
        self.again = torch.where(added, again.float(), self.again)
        self.fresh = torch.where(added, 1, self.fresh)
        self.shapes = torch.where(added[:, None], shape, self.shapes)
        self.likelihoods = torch.where(added[:, None], likelihoods, self.likelihoods)
        self.nearest = torch.where(added[:, None], distances.argmin(dim=0).float(), self.nearest)
        self.count = self.count + 1

    def _decide(self) -> None:
        settings, chances, present = self._settings, self._weigh(), self.present
        best = torch.where(chances.max() > chances[present], chances.argmax(), present)
        slight = self._near(present)[best]
        outweighs = chances[best] > settings.odds * chances[present]
        sure = self._chance_near(best, chances) > settings.sure
        moves = ((slight & outweighs) | (~slight & sure)) & self._borne_out(best)
        self.present = torch.where(moves, best, present)
        self.doubtful = self._chance_near(self.present, chances) < settings.doubt

    def _weigh(self) -> Tensor:
        """Each placement's chance, by the forward pass."""
        settings, at_present = self._settings, self._placements == self.present
        first_again = (self.again > 0) & (self.again.cumsum(dim=0) == 1)
        insists = first_again & ~self._borne_out(self.present)
        changes = torch.where(insists | self.first, settings.put_on, settings.slip)
        likelihoods = self.likelihoods + torch.where(at_present, 1.0, settings.stray)

        def take(hold: Tensor, chances: Tensor) -> list[Tensor]:
            change = changes[hold]
            joint = ((1 - change) * chances + change * self._prior) * likelihoods[hold]
            return [joint / joint.sum()]

        return repeat(self.count, take, at_present.float())[0]

    def _near(self, placement: Tensor) -> Tensor:
        apart = (self._angles - self._angles[placement]).abs()
        return torch.minimum(apart, (apart - self._settings.turn).abs()) <= self._settings.near

    def _chance_near(self, placement: Tensor, chances: Tensor) -> Tensor:
        return torch.where(self._near(placement), chances, 0).sum()

    def _borne_out(self, placement: Tensor) -> Tensor:
        """Whether long holds have shown enough classes under a placement."""
        fits, slight = self.likelihoods[:, placement], self._near(self.present)[placement]
        better = slight | (fits > self.likelihoods[:, self.present])
        counted = (self._slots < self.count) & (self.long > 0) & (fits > 1) & better
        classes = torch.arange(self._classes)[:, None]
        shown = counted & (self.nearest[:, placement].long() == classes)
        return count(shown.any(dim=1)) >= int(self._needed)
