"""The paper's adapters that train."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor

from emgp import Calibration, Model, nn, ops
from emgp.data import Chunk, likeliest
from emgp.nn import NothingToLearnError
from emgp_plugins.adaptation.parts import run_until, source_slot, valid_rows
from emgp_plugins.adaptation.survey import class_means
from emgp_plugins.montage.adapters.moments import EmbeddingAdapter, alignment
from emgp_plugins.montage.adapters.training import tune, tune_head

Threshold = Annotated[float, Field(ge=0, lt=1)]

_MATCHING_ROUNDS = 3


@dataclass
class FewShot(EmbeddingAdapter):
    """Fine-tunes on labelled repetitions; the paper tries one and three."""

    repetitions: PositiveInt = 1
    labelled = True

    def adapt(self, model: Model, calibration: Calibration) -> Model:
        assert calibration.truth is not None
        pipeline = model.pipeline()
        tune(model, pipeline, calibration.samples, calibration.truth)
        seconds = np.count_nonzero(calibration.truth >= 0) / model.rate
        return model.changed(pipeline, [f"Fine-tuned on {seconds:.1f} s of labelled signal."])


@dataclass
class Tent(EmbeddingAdapter):
    """Makes each prediction surer (Wang et al. 2021); `diversity` keeps all classes in use."""

    diversity: NonNegativeFloat = 1.0

    def adapt(self, model: Model, calibration: Calibration) -> Model:
        unknown = np.full(len(calibration.samples), -1, np.int16)
        pipeline = model.pipeline()
        tune(model, pipeline, calibration.samples, unknown, self.loss)
        return model.changed(pipeline, ["Minimised the entropy of the predictions."])

    def loss(self, scores: Tensor, batch: nn.Batch) -> Tensor:
        each = scores.flatten(0, -2).softmax(dim=-1)
        return _entropy(each).mean() - self.diversity * _entropy(each.mean(dim=0))


@dataclass
class PseudoLabel(EmbeddingAdapter):
    """Fine-tunes on its own predictions that reach `confidence` (Lee 2013)."""

    confidence: Threshold = 0.9

    def adapt(self, model: Model, calibration: Calibration) -> Model:
        return _self_trained(model, calibration.samples, self.confidence, tune)


@dataclass
class Strong(EmbeddingAdapter):
    """Aligns the embedding, moves each predicted class towards its source mean with the same kind
    of map, and then self-trains the head."""

    confidence: Threshold = 0.9

    def adapt(self, model: Model, calibration: Calibration) -> Model:
        pipeline = model.pipeline()
        slot, source = source_slot(model, pipeline, "embedding")
        rows = valid_rows(run_until(model, pipeline, "embedding", calibration.samples))
        scale, shift = alignment(source, rows)
        for _ in range(_MATCHING_ROUNDS):
            slot.correction = ops.affine(scale, shift)
            frames = rows.reshape(-1, *slot.input.shape).astype(np.float32)
            classes = likeliest(pipeline["embedding":].run(frames)[:, : model.task.size])
            means, shown = class_means(rows, classes, np.ones(len(rows)), model.task.size)
            shift = (source.means - scale * means)[shown].mean(axis=0)
        slot.correction = ops.affine(scale, shift)
        aligned, done = model.changed(pipeline), "Aligned the embedding. "
        return _self_trained(aligned, calibration.samples, self.confidence, tune_head, done)


def _self_trained(
    model: Model, samples: Chunk, confidence: float, tuner: Callable[..., None], done: str = ""
) -> Model:
    guesses, pipeline = _confident(model, samples, confidence), model.pipeline()
    try:
        tuner(model, pipeline, samples, guesses)
    except NothingToLearnError:
        return model.noting(f"{done}It was never sure for long enough to self-train.")
    share = np.mean(guesses >= 0)
    note = f"Self-trained on the {share:.0%} of the calibration that it was sure of."
    return model.changed(pipeline, [done + note])


def _confident(model: Model, samples: Chunk, confidence: float) -> NDArray[np.int16]:
    """The class that the model holds at each sample, or -1 where it is less sure than this."""
    probabilities = model.runner.run(samples)[:, : model.task.size]
    sure = np.where(probabilities.max(axis=1) >= confidence, likeliest(probabilities), -1)
    stamps = model.output.times(len(sure)) - 1e-9
    held = np.searchsorted(stamps, model.signal.spec.times(len(samples)))
    return np.append(-1, sure)[held].astype(np.int16)


def _entropy(probabilities: Tensor) -> Tensor:
    return -(probabilities * probabilities.clamp(min=1e-12).log()).sum(dim=-1)
