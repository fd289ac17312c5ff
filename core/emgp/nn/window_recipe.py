"""Anyone's torch module as a recipe."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Annotated, cast

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import nn

from emgp.base.errors import EmgpError
from emgp.base.options import check_fields
from emgp.base.plugins import create
from emgp.data.spec import Spec
from emgp.data.task import Task
from emgp.models.filtered import FilteredRecipe, Milliseconds
from emgp.models.slot import Slot
from emgp.nn.layer import array_of
from emgp.nn.losses import activation
from emgp.nn.primitives import Dense
from emgp.nn.scaling import standardised_truth
from emgp.nn.training import Phase, train
from emgp.nn.window_network import WindowNetwork
from emgp.stages.pipeline import Pipeline
from emgp.stages.stage import Weights
from emgp.stages.training_data import TrainingData

Make = Callable[[int, int], nn.Module]
_TRAINING_OVERLAP = 4  # so that a long step still gives enough windows to learn from


def small_network(channels: int, outputs: int) -> nn.Module:
    """Two convolutions, the mean over time, and a linear layer."""
    return nn.Sequential(
        nn.Conv1d(channels, 32, 9, stride=2, padding=4),
        nn.BatchNorm1d(32),
        nn.ReLU(),
        nn.Conv1d(32, 32, 5, stride=2, padding=2),
        nn.BatchNorm1d(32),
        nn.ReLU(),
        nn.AdaptiveAvgPool1d(1),
        nn.Flatten(),
        nn.Linear(32, outputs),
    )


@dataclass(frozen=True)
class WindowRecipe(FilteredRecipe):
    """A torch module that decodes the last `window_ms` of filtered signal, every `step_ms`.

    `make(channels, outputs)` gives a new module from `(batch, channels, time)` to
    `(batch, outputs)`: a score for each class, before any softmax, or a value for each target. The
    signal reaches it at up to `rate_hz`, scaled to a root mean square of 1, and it learns targets
    standardised. It trains with AdamW and a cosine decay for up to `max_epochs`, on `batch_size`
    windows at a time, and keeps the epoch that validates best; it stops after `patience` worse
    ones. `FilteredRecipe` has the other options.

    The model holds a record of the module's tensor operations, so it loads without `make`.

    >>> from torch import nn
    >>> def make(channels, outputs):
    ...     return nn.Sequential(nn.Conv1d(channels, 8, 5), nn.ReLU(), nn.Flatten(),
    ...                          nn.LazyLinear(outputs))
    >>> recordings = emgp.create("datasets", "simulated").load("1", "1")
    >>> model = emgp.fit(WindowRecipe(make, max_epochs=1), recordings)
    >>> float(model.output.rate)
    20.0
    """

    unstored = ("make",)

    make: Make = small_network
    window_ms: Milliseconds = 200
    step_ms: Milliseconds = 50
    learning_rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 0.01
    batch_size: Annotated[int, Field(ge=2)] = 64
    max_epochs: PositiveInt = 20
    patience: PositiveInt = 10

    def __post_init__(self) -> None:
        if isinstance(self.make, nn.Module) or not callable(self.make):
            raise EmgpError(
                "WindowRecipe needs a class or function, make(channels, outputs), that gives a new "
                f"module for each fit, not a {type(self.make).__name__}."
            )
        check_fields(self)

    def __repr__(self) -> str:
        name = getattr(self.make, "__name__", type(self.make).__name__)
        options = "".join(f", {key}={value!r}" for key, value in self.stored_options().items())
        return f"{type(self).__name__}({name}{options})"

    def pipeline(self, task: Task) -> Pipeline:
        return _Stages(
            **self.front_end(),
            scale=create("preprocessors", "scale"),
            input=Slot(),
            network=WindowNetwork(self.window_ms, self.step_ms),
            embedding=Slot(),
            head=Dense(task.size),
            activation=activation(task),
            **self.back_end(task),
        )

    def phases(self, pipeline: Pipeline) -> list[Phase]:
        training = _Training(
            "network",
            "head",
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
            cosine_decay=True,
            max_epochs=self.max_epochs,
            patience=self.patience,
            batch_size=self.batch_size,
            min_batches=25,
            block_ms=0,  # one window
            make=self.make,
        )
        return [training]


class _Stages(Pipeline):
    """A pipeline whose shapes follow from its network's record."""

    def load_weights(self, weights: Weights) -> None:
        self["network":"embedding"].load_weights(weights)
        self.bind(self.input)
        super().load_weights(weights)


@dataclass(frozen=True)
class _Training(Phase):
    """Trains a new module, and puts its record in the stages `network` and `head`."""

    make: Make = small_network

    def train(self, pipeline: Pipeline, data: TrainingData) -> None:
        from emgp.nn.recorder import record, split_head

        network = cast("WindowNetwork", pipeline["network"])
        spec, outputs = network.input, data.task.size
        module = _checked_module(self.make, spec, network.length, outputs)
        record(module, spec.width, network.length)  # refuses before the wait
        untrained = deepcopy(module.state_dict())
        step_ms = min(network.step_ms, network.window_ms / _TRAINING_OVERLAP)
        learner = Pipeline(network=WindowNetwork(network.window_ms, step_ms, module)).bind(spec)
        data, mean, deviation = standardised_truth(data)
        try:
            phase = replace(self, last="network", loss=data.task.loss, score=data.task.score)
            train(learner, data, phase)
            replay = record(module, spec.width, network.length)
        finally:
            module.load_state_dict(untrained)  # parts that `make` reuses must not leak across folds
        network.module, weight, bias = split_head(replay, outputs)
        pipeline["network":].bind(spec)
        head = {
            "linear.weight": array_of(weight) * deviation[:, None],
            "linear.bias": array_of(bias) * deviation + mean,
        }
        pipeline["head"].load_weights(head)


def _checked_module(make: Make, spec: Spec, length: int, outputs: int) -> nn.Module:
    """A new module that has run once, which gives any lazy layers their shapes."""
    shape = 2, spec.width, length
    try:
        module = make(spec.width, outputs).eval()
        with torch.no_grad():
            output = module(torch.randn(shape))
    except (AttributeError, IndexError, RuntimeError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise EmgpError(
            f"make({spec.width}, {outputs}) must give a torch module that takes "
            f"(batch, channels, time), here {shape}: {cause}"
        ) from error
    given = tuple(output.shape) if isinstance(output, torch.Tensor) else type(output).__name__
    if given != (2, outputs):
        raise EmgpError(
            f"For {shape}, the module must give (batch, outputs), here (2, {outputs}), not {given}."
        )
    return module
