"""cpp/ops/track.cpp: turns a band's channels back to where training had them."""

from typing import Any

import torch
from torch import Tensor, nan

from emgp_plugins.onnx import features
from emgp_plugins.onnx.algebra import floats, squared, toward
from emgp_plugins.onnx.memory import Memory
from emgp_plugins.onnx.wearer.placement_belief import PlacementBelief
from emgp_plugins.onnx.wearer.placement_search import PlacementSearch, Unseen


def track(x: Tensor, memory: Memory, *arguments: Any) -> Tensor:
    """The block `x`, turned back, or NaN while the placement is in doubt."""
    patterns, window, hop = arguments[4:7]
    search = PlacementSearch(*arguments[14:21])
    belief = PlacementBelief(memory, search, *arguments[21:27])
    tracker = _Tracker(memory, search, belief, *arguments[7:14], *arguments[27:])
    length = features.EARLIER + window
    recent = memory.preceded(x, torch.zeros(length, x.shape[1]))

    def end_window(end: Tensor) -> None:
        tracker.take(features.of_window(recent[end + torch.arange(length)], *patterns.arguments))

    return memory.periodically(window, hop, end_window, lambda: tracker.turned(x))


class _Tracker:
    def __init__(
        self, memory: Memory, search: PlacementSearch, belief: PlacementBelief, *arguments: Any
    ) -> None:
        self._when, self._search, self._belief = memory.when, search, belief
        self._hold, self._step, self._long_hold, self._most, self._gap = arguments[:5]
        self._unsteady, self._resting = arguments[5:7]
        self._to_amplitudes, self._to_gains = map(floats, arguments[7:])
        self._channels = int(self._to_gains.shape[1])
        each = search.width // self._channels
        self._orders = (search.orders[::each] // each).T  # (views, channels)
        self.held = self.invalid = self.missing = self.until_observed = torch.tensor(0)
        self.observed, self.mean = torch.tensor(False), torch.zeros(search.width)
        self.amplitudes = torch.zeros(self._channels)  # of the last pattern
        memory.carry(self)

    def turned(self, x: Tensor) -> Tensor:
        present, views = self._belief.present, self._search.views
        order = self._orders[present % views]
        gains = (self.amplitudes[order] @ self._to_gains[present // views]).exp()
        return torch.where(self._belief.doubtful, nan, x[:, order] * gains)

    def take(self, pattern: Tensor) -> None:
        whitened, unseen = self._search.whiten(pattern)
        valid = unseen.missing <= self._search.width // 2
        self.invalid = torch.where(valid, 0, (self.invalid + 1).clamp(max=self._gap))
        with self._when(self.invalid == self._gap):
            self._belief.put_on_again()
        self.held = torch.where(valid & (unseen.missing == self.missing), self.held, 0)
        self.missing = unseen.missing
        with self._when(valid):
            self._add(whitened)
            with self._when(self.until_observed <= 0):
                self._observe(unseen)
        self.amplitudes = torch.where(valid, whitened @ self._to_amplitudes, 0)

    def _add(self, whitened: Tensor) -> None:
        """Adds the pattern to the present hold, or starts another with it."""
        limit = self._unsteady * (1 + 1 / self.held.clamp(max=self._most).float())
        goes_on = (self.held > 0) & (squared(whitened - self.mean) <= limit)
        held = torch.where(goes_on, self.held, 0) + 1
        self.held = held.clamp(max=max(self._most, self._long_hold))
        mean = toward(self.mean, whitened, 1 / held.clamp(max=self._most).float())
        self.mean, self.observed = torch.where(goes_on, mean, whitened), goes_on & self.observed
        self.until_observed = torch.where(goes_on, self.until_observed, self._hold) - 1

    def _observe(self, unseen: Unseen) -> None:
        self.until_observed = torch.tensor(self._step)
        with self._when((self.mean @ self._to_amplitudes).sum() > self._resting * self._channels):
            by_channel = self.mean.view(self._channels, -1)
            shape = (by_channel - by_channel.mean(dim=0)).flatten()
            distances = self._search.compare(self.mean, unseen)
            self._belief.observe(distances, shape, self.observed, self.held >= self._long_hold)
            self.observed = torch.tensor(True)
