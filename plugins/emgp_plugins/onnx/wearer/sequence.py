"""cpp/sequence.hpp: tells a wearer whose gestures have changed from one doing something else."""

import torch
from torch import Tensor

from emgp_plugins.onnx.algebra import squared
from emgp_plugins.onnx.memory import Memory
from emgp_plugins.onnx.wearer.drift import Drift
from emgp_plugins.onnx.wearer.gestures import Gestures

_MOVEMENTS, _DIFFERENT, _DOUBTED, _NONE = 6, 4, 3, -1
_WEIGHT, _CLEAR, _ALIKE = 2.0, 1.5, 0.25


class Sequence:
    """The last few movements. One whose label is `_NONE` counts for nothing."""

    def __init__(self, memory: Memory, gestures: Gestures, drift: Drift) -> None:
        self._memory, self._gestures, self._drift = memory, gestures, drift
        self.holds = torch.zeros(_MOVEMENTS, gestures.width)
        self.doubted = torch.zeros(_MOVEMENTS) > 0
        self.clear()
        memory.carry(self)

    def clear(self) -> None:
        """Forgets them all."""
        self.labels, self.last = torch.full((_MOVEMENTS,), _NONE), torch.tensor(0)

    def follow(self, begins: Tensor, lingers: Tensor) -> None:
        """Takes whether a new movement has lasted long enough to count, or the last too long."""
        self.last = (self.last + begins.long()) % _MOVEMENTS
        self.labels = torch.where(self._is_last() & (begins | lingers), _NONE, self.labels)

    def held(
        self, hold: Tensor, k: Tensor, reach: Tensor, doubted: Tensor, newly_worn: Tensor
    ) -> Tensor:
        """The last movement was held as class k. Returns whether the doubted ones have taught."""
        gestures, when, last = self._gestures, self._memory.when, self._is_last()
        clear = reach >= _CLEAR * gestures.width
        with when(clear):
            labels = torch.where(squared(hold - self.holds) < _ALIKE * reach, _NONE, self.labels)
            self.labels = torch.where(last, k, labels)
            self.doubted = (last & doubted) | (~last & self.doubted & (labels != _NONE))
            self.holds = torch.where(last[:, None], hold, self.holds)
        varied = newly_worn | (gestures.variety(self.labels, torch.tensor(True)) >= _DIFFERENT)
        teaches = clear & varied & (gestures.variety(self.labels, self.doubted) >= _DOUBTED)
        with when(teaches):
            self._memory.repeat(_MOVEMENTS, self._teach)
            self.doubted = torch.zeros(_MOVEMENTS) > 0
        return teaches

    def _teach(self, movement: Tensor) -> None:
        with self._memory.when(self.doubted[movement]):
            self._drift.keep(self.holds[movement], torch.tensor(_WEIGHT), self.labels[movement])

    def _is_last(self) -> Tensor:
        return torch.arange(_MOVEMENTS) == self.last
