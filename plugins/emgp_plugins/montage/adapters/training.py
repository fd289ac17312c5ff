"""More gradient steps for a fitted model, on a calibration."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from emgp import Buffered, EmgpError, Example, Model, Pipeline, Spec, TrainingData, nn, ops
from emgp.data import Chunk
from emgp.models import ClassStatistics, seeded, settled_targets
from emgp.nn import array_of
from emgp.stages import State
from emgp_plugins.adaptation.parts import Head, Linear, Realigning, run_until, source_slot
from emgp_plugins.adaptation.refit import updated

Loss = Callable[[Tensor, nn.Batch], Tensor]

_NETWORK: dict[str, Any] = {"learning_rate": 2e-4, "max_epochs": 5, "cosine_decay": True}
_HEAD_STEP = 0.03  # of the weights' size, or of 1 where they are larger
_REALIGNED = 0.7  # of the way from each class's mean in training to that in the calibration


class Gain(nn.Layer):
    """A scale and a shift of each value: the normalisation of a model that has none."""

    def build(self, spec: Spec) -> Spec:
        self.scale = torch.nn.Parameter(torch.ones(spec.width))
        self.shift = torch.nn.Parameter(torch.zeros(spec.width))
        return spec

    def forward(self, x: Tensor, state: State = None) -> tuple[Tensor, State]:
        return x * self.scale + self.shift, None

    def context(self) -> int:
        return 0


_NORMALISATIONS = Gain, torch.nn.LayerNorm, torch.nn.BatchNorm1d


def tune(
    model: Model, pipeline: Pipeline, samples: Chunk, truth: NDArray[Any], loss: Loss | None = None
) -> None:
    """Trains the network of `pipeline` or, if it has none, its head.

    A `loss` is one that needs no truth, and trains only the normalisations' scales and shifts.
    """
    phases = model.make_recipe().phases(pipeline)
    normalised = any(isinstance(module, _NORMALISATIONS) for module in _modules(pipeline))
    if not phases or (loss and not normalised):
        return tune_head(model, pipeline, samples, truth, loss)
    source_slot(model, pipeline, "embedding")[0].correction = None
    phase = replace(phases[-1], **_NETWORK)
    stream = Example(samples, model.signal.spec, truth, model.rate)
    return _train(model, pipeline, stream.through(pipeline[: phase.first].compiled()), phase, loss)


def tune_head(
    model: Model, pipeline: Pipeline, samples: Chunk, truth: NDArray[Any], loss: Loss | None = None
) -> None:
    """The same for the linear head alone, on the standardised embedding."""
    slot, source = source_slot(model, pipeline, "embedding")
    head = Head.of(pipeline)
    if head is None:
        raise EmgpError(f"This adapter needs a linear head, and {model.recipe} has none.")
    frames = slot.run(run_until(model, pipeline, "embedding", samples))
    # A discriminant is so sure of itself that the few frames of a transition would lead the rest.
    classes = settled_targets(Example(frames, slot.output, truth, model.rate))
    rows, rate = frames.reshape(-1, slot.output.width), float(slot.output.rate)
    if isinstance(head.stage, Realigning) and not loss:
        _realign(head.stage, source, rows[classes >= 0], classes[classes >= 0])
        return
    standardised = ((rows - source.mean) / source.deviation).astype("f")
    stream = Example(standardised, Spec.signal(rate, slot.output.width), classes, rate)

    old = head.read()
    gain, dense = Gain(), nn.Dense(len(old.bias))
    with seeded(0):
        network = Pipeline(gain=gain, dense=dense).bind(stream.spec)
    standard = {"linear.weight": old.weight * source.deviation, "linear.bias": old(source.mean)}
    dense.load_weights(standard)
    step = _HEAD_STEP * min(float(standard["linear.weight"].std()), 1)
    phase = nn.Phase("gain", "dense", learning_rate=step, max_epochs=30, cosine_decay=True)
    _train(model, network, stream, phase, loss)

    new = Linear(array_of(dense.linear.weight), array_of(dense.linear.bias))
    scale = array_of(gain.scale) / source.deviation
    shift = array_of(gain.shift) - scale * source.mean
    if isinstance(head.stage, Realigning):  # only the gain was trained, and it can stand in front
        undone = ops.affine(scale * source.deviation, shift * source.deviation + source.mean)
        slot.correction = ops.chain(slot.lower(), undone)
    else:
        head.write(Linear(new.weight * scale, new(shift)))


def _realign(head: Realigning, source: ClassStatistics, rows: Chunk, classes: NDArray[Any]) -> None:
    """Takes the place of training for a head that is more than its weights."""
    if not len(rows):
        raise nn.NothingToLearnError("The calibration has no valid signal of a settled class.")
    shares = np.full(len(source.means), _REALIGNED)
    head.realign((source, updated(source, rows.astype(float), classes, np.ones(len(rows)), shares)))


def _train(
    model: Model, pipeline: Pipeline, stream: Example, phase: nn.Phase, loss: Loss | None
) -> None:
    def of_classes(scores: Tensor, batch: nn.Batch) -> Tensor:
        pooled = scores.unflatten(-1, (-1, model.task.size)).logsumexp(dim=-2)
        return (loss or nn.cross_entropy)(pooled, batch)

    if loss:
        for module in _modules(pipeline):
            for parameter in module.parameters(recurse=False):
                parameter.requires_grad_(isinstance(module, _NORMALISATIONS))
    phase = replace(phase, loss=of_classes, supervised=loss is None)
    nn.train(pipeline, TrainingData([stream], [], model.task), phase)


def _modules(pipeline: Pipeline) -> Iterator[torch.nn.Module]:
    for stage in pipeline.stages.values():
        layer = stage.stage if isinstance(stage, Buffered) else stage
        if isinstance(layer, nn.Layer):
            yield from layer.modules()
