"""cpp/gestures.hpp: where a model's gestures lay in training."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from emgp_plugins.onnx.algebra import count, floats, squared


class Gestures:
    """State `phase * classes + k` is a phase of class k. Those from `own` on are everyday."""

    def __init__(self, frame_s: float, *arguments: Any) -> None:
        self.frame_s = frame_s
        self.classes, self.phases, _, self.rest = arguments[:4]
        columns, self.centres, self.effort = map(floats, arguments[4:7])
        self.weakest, self.strongest = map(floats, arguments[7:])
        self.means, self.width = columns.T[:-1], len(columns)
        self.own = self.classes * self.phases

    def frames(self, seconds: float) -> int:
        """The nearest number of frames, and at least one. A tie falls as in the host's floats."""
        return max(int(np.float32(seconds) / np.float32(self.frame_s) + 0.5), 1)

    def alpha(self, seconds: float) -> float:
        """The share of a moving average that one frame takes."""
        return min(self.frame_s / seconds, 1)

    def held_efforts(self, along: Tensor) -> Tensor:
        """The best effort of each class's last phase, given products with `effort`."""
        held = slice(self.own - self.classes, self.own)
        return along.clamp(self.weakest[held], self.strongest[held])

    def misfit(self, hold: Tensor, moves: Tensor | float) -> Tensor:
        """The squared distance from a hold to the nearest of the moved classes."""
        apart = hold - self.centres - moves
        along = apart @ self.effort
        best = self.held_efforts(along)
        return (squared(apart) - best * (2 * along - best)).min()

    def variety(self, labels: Tensor, counted: Tensor) -> Tensor:
        """How many classes there are among the `counted` of some `labels`."""
        shown = (labels == torch.arange(self.classes)[:, None]) & counted
        return count(shown.any(dim=1))
