"""cpp/ops/tare.cpp: a head on features less an offset, which it learns at rest."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from emgp_plugins.onnx.algebra import floats
from emgp_plugins.onnx.memory import Memory


class Tare:
    """`head` takes frames and a memory, as an operation does."""

    def __init__(
        self,
        head: Callable[[Tensor, Memory], Tensor],
        sure: float,
        alpha: float,
        resting: np.ndarray,
        limits: np.ndarray,
    ) -> None:
        self._head, self._sure, self._alpha = head, sure, alpha
        self._resting, self._limits = floats(resting), floats(limits)

    def run(self, x: Tensor, memory: Memory) -> Tensor:
        """The head's output for each frame of the block `x`."""
        unused = Memory()
        width = int(self._head(x[:1], unused).shape[1])
        self.offset, self.of_head = torch.zeros(x.shape[1]), torch.zeros(len(unused.next_state()))
        memory.carry(self)
        return memory.each_frame(x, width, self._step)

    def _step(self, frame: Tensor) -> Tensor:
        tared, memory = frame - self.offset, Memory(self.of_head)
        given = self._head(tared[None], memory)[0]
        moved = self.offset + (tared - self._resting) * self._alpha
        rests = (given[-1] > self._sure) & tared.isfinite().all()
        self.offset = torch.where(rests, moved.clamp(-self._limits, self._limits), self.offset)
        self.of_head = memory.next_state()
        return given
