"""The named points at which adapters change a pipeline."""

from __future__ import annotations

from emgp import ops
from emgp.program import Op
from emgp.stage import NativeStage, Weights


class Slot(NativeStage):
    """The identity, until an adapter sets `correction`: operations that keep the frame's shape.

    Recipes name their slots `input`, `features` and `embedding`.
    """

    correction: Op | None = None

    def lower(self) -> Op:
        return self.correction or ops.chain()

    def weights(self) -> Weights:
        return {"correction": self.correction.words} if self.correction else {}

    def load_weights(self, weights: Weights) -> None:
        self.correction = Op.decode(weights["correction"]) if "correction" in weights else None
