"""cpp/placement_search.hpp: how well a pattern fits each class under each placement."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor

from emgp_plugins.onnx.algebra import count, firsts, floats, orthonormal, outside, squared
from emgp_plugins.onnx.control import repeat


class Unseen(NamedTuple):
    """The directions in which a pattern's `missing` values would have moved it."""

    basis: Tensor
    missing: Tensor


class PlacementSearch:
    """Placement `fraction * views + view` is a reordering, and a move by part of an electrode."""

    def __init__(self, views: int, fractions: int, classes: int, *arrays: Any) -> None:
        self.views, self.placements, self.classes = views, views * fractions, classes
        self._centre, self._whitening, orders, templates = map(floats, arrays)
        self.orders, self.width = orders.long(), len(orders)
        self._templates, self._lengths = templates.flatten(0, 1).split(self.width, dim=1)

    def whiten(self, pattern: Tensor) -> tuple[Tensor, Unseen]:
        """The pattern without what its invalid values would have told, unless most are invalid."""
        lost, most = ~pattern.isfinite(), self.width // 2
        missing = count(lost)
        directions = firsts(lost, most) @ self._whitening
        basis = orthonormal(directions, torch.where(missing > most, 0, missing))
        whitened = torch.where(lost, 0, pattern - self._centre)[None] @ self._whitening
        return outside(basis, whitened)[0], Unseen(basis, missing)

    def compare(self, whitened: Tensor, unseen: Unseen) -> Tensor:
        """The square distances `(classes, placements)`."""

        def discount(index: Tensor, distances: Tensor) -> list[Tensor]:
            return [distances - (self._templates @ unseen.basis[index][self.orders] / 2).square()]

        distances = self._templates @ whitened[self.orders] + self._lengths + squared(whitened)
        (distances,) = repeat(unseen.missing.clamp(max=len(unseen.basis)), discount, distances)
        return distances.view(self.classes, self.placements)
