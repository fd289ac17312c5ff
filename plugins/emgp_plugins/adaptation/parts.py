"""The parts of a pipeline that adapters read and change."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from emgp import EmgpError, Model, Pipeline, Recipe, Slot, Stage, Task
from emgp.data import Chunk, classes_of
from emgp.models import Array, ClassStatistics, Stream


def check_slots(recipe: Recipe, task: Task, *names: str) -> None:
    """Refuses, before any fit, a recipe in whose models `source_slot` would not find these."""
    stages = recipe.pipeline(classes_of(task, "This adapter")).stages
    for name in names:
        if not isinstance(stages.get(name), Slot):
            raise _lacking(name, type(recipe).__name__)


def source_slot(model: Model, pipeline: Pipeline, name: str) -> tuple[Slot, ClassStatistics]:
    """A slot, and what passed through it in training."""
    classes_of(model.task, "This adapter")
    slot = pipeline.stages.get(name)
    if not isinstance(slot, Slot) or slot.statistics is None:
        raise _lacking(name, model.recipe)
    return slot, slot.statistics


def _lacking(slot: str, recipe: str) -> EmgpError:
    return EmgpError(f"This adapter needs an '{slot}' slot, and {recipe} has none.")


def run_until(model: Model, pipeline: Pipeline, stage: str, samples: Chunk) -> Chunk:
    """The frames that reach a stage, once the stages before it have learned what they can from the
    samples. Otherwise an adapter would also undo a turn that tracking is about to find."""
    front = pipeline[:stage].compiled()
    stream = Stream(front, model.task)
    if stream.learns:
        stream.push(samples)
        stream.restart()
    return stream.push(samples).rows.reshape(-1, *front.output.shape)


def valid_rows(frames: Chunk, fewest: int = 2) -> Array:
    """The valid frames, flattened."""
    rows = frames.reshape(len(frames), np.prod(frames.shape[1:]))
    rows = rows[np.isfinite(rows).all(axis=1)]
    if len(rows) < fewest:
        raise EmgpError(
            f"The calibration gives {len(rows)} valid outputs, and the adapter needs {fewest}. "
            "Record for longer, and check the electrodes."
        )
    return rows.astype(float)


@dataclass(frozen=True, eq=False)
class Linear:
    """The scores `x @ weight.T + bias`. With more scores than classes, they cycle through them."""

    weight: Array
    bias: Array

    def __call__(self, x: Array) -> Array:
        return x @ self.weight.T + self.bias


@runtime_checkable
class Realigning(Protocol):
    """A head that moves itself to where a calibration found the classes."""

    def realign(self, change: tuple[ClassStatistics, ClassStatistics] | None) -> None:
        """Takes the statistics of its input in training and now, or None to return to training."""


@dataclass(frozen=True)
class Head:
    """The stage after the `embedding` slot, whose weights are one `weight` and one `bias`."""

    stage: Stage
    keys: tuple[str, str]

    @classmethod
    def of(cls, pipeline: Pipeline) -> Head | None:
        for stage in list(pipeline["embedding":].stages.values())[1:2]:
            found = [
                key for end in ("weight", "bias") for key in stage.weights() if key.endswith(end)
            ]
            if len(found) == 2 and stage.weights()[found[0]].shape[1:] == (stage.input.width,):
                return cls(stage, (found[0], found[1]))
        return None

    def read(self) -> Linear:
        return Linear(*(self.stage.weights()[key].astype(float) for key in self.keys))

    def write(self, linear: Linear) -> None:
        weights = dict(self.stage.weights())
        for key, array in zip(self.keys, (linear.weight, linear.bias), strict=True):
            weights[key] = array.astype(weights[key].dtype)
        self.stage.load_weights(weights)
