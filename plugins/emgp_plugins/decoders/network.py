"""What the neural decoders share: their size, their scaling and their training."""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Callable
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt

from emgp import NativeStage, Op, Pipeline, Spec, TrainingData, nn, ops
from emgp.data import Task

Millions = Annotated[float, Field(gt=0, le=100)]

_WIDTHS = range(16, 4097, 4)


class Affine(NativeStage):
    """`x * scale + shift`."""

    fitted = ("scale", "shift")

    def build(self, spec: Spec) -> Spec:
        self.scale, self.shift = np.ones(spec.shape), np.zeros(spec.shape)
        return spec

    def lower(self) -> Op:
        return ops.affine(self.scale, self.shift)


class NetworkDecoder(Pipeline):
    """A causal network on standardised frames, as wide as `millions` of parameters allow.

    Outputs with no activation are learned standardised too. It keeps the weights of the epoch that
    validates best.
    """

    def __init__(
        self,
        task: Task,
        millions: Millions = 0.7,
        max_epochs: PositiveInt = 30,
        patience: PositiveInt = 6,
        learning_rate: PositiveFloat = 1e-3,
    ) -> None:
        self.inputs, self.outputs = Affine(), Affine()
        super().__init__()
        self.task, self.millions = task, millions
        self.phase = nn.Phase(
            "network",
            "network",
            loss=task.loss,
            score=task.score,
            learning_rate=learning_rate,
            weight_decay=0.05,
            cosine_decay=True,
            max_epochs=max_epochs,
            patience=patience,
            batch_size=8,
            min_batches=10,
            block_ms=600,
            name="decoder",
        )

    @abstractmethod
    def body(self, spec: Spec, width: int) -> nn.Layer:
        """Unbound layers from frames of `spec` to `width` values."""

    def build(self, spec: Spec) -> Spec:
        def network(width: int) -> nn.Layer:
            return nn.Sequential(self.body(spec, width), nn.Dense(self.task.size)).bind(spec)

        last = nn.activation(self.task) if self.task.activation else self.outputs
        sized = network(_width_for(self.millions, network))
        self.stages = {"inputs": self.inputs, "network": sized, "outputs": last}
        return super().build(spec)

    def fit(self, data: TrainingData) -> None:
        data = data.kept()
        mean, variance = nn.moments(example.frames for example in data.train)
        shared = np.sqrt(variance.mean(axis=0))  # so that a quiet electrode stays quiet
        self.inputs.scale = (variance > 0) / np.where(shared > 0, shared, 1)
        self.inputs.shift = -mean * self.inputs.scale
        data, self.outputs.shift, self.outputs.scale = nn.standardised_truth(data)
        nn.train(self, data.mapped(lambda example: example.through(self.inputs)), self.phase)


def _width_for(millions: float, network: Callable[[int], nn.Layer]) -> int:
    """The least that gives so many parameters."""
    with torch.device("meta"):
        at = bisect_left(_WIDTHS, millions * 1e6, key=lambda w: network(w).parameter_count())
    return _WIDTHS[min(at, len(_WIDTHS) - 1)]
