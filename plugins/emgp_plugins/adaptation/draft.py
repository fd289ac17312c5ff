"""The changes that shift-align can make to a model."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from emgp import Calibration, Classes, Example, Model, ops
from emgp.data import Chunk
from emgp.models import Array, frozen_run
from emgp_plugins.adaptation.parts import Head, Linear, Realigning, source_slot
from emgp_plugins.adaptation.placement import Placement
from emgp_plugins.adaptation.refit import refitted, updated
from emgp_plugins.adaptation.survey import ENOUGH_S, Survey
from emgp_plugins.adaptation.tracking import Tracking


class Draft:
    """A copy of the stages as they were trained, and the calibration at their `input` slot.

    `source` and `embedded` are the training statistics at that slot and at the `embedding`.
    `follower` is the head, if it is one that follows its wearer. The stages always run frozen
    here, so that what they would learn by themselves plays no part.
    """

    def __init__(self, model: Model, calibration: Calibration) -> None:
        self.model, self.pipeline, self.samples = model, model.pipeline(), calibration.samples
        self.input, self.source = source_slot(model, self.pipeline, "input")
        self.embedding, self.embedded = source_slot(model, self.pipeline, "embedding")
        self.head = Head.of(self.pipeline)
        last = self.head and self.head.stage
        self.follower = last if isinstance(last, Realigning) else None
        stages = self.pipeline.stages.values()
        self.tracking = next((s for s in stages if isinstance(s, Tracking) and s.search), None)
        self._restore()
        truth = calibration.truth
        self.signal = Example(
            frozen_run(self.pipeline[:"input"], self.samples),
            self.input.input,
            np.full(len(self.samples), -1, np.int16) if truth is None else truth,
            model.rate,
        )
        self._frames: Chunk | None = None

    def rest(self) -> int:
        """The class of that name, or else the quietest."""
        assert isinstance(self.model.task, Classes)
        named = self.model.task.rest
        return int(self.source.means.mean(axis=1).argmin()) if named is None else named

    def place(self, placement: Placement) -> None:
        """Starts the model's tracking from the placement, or else undoes its whole electrodes."""
        spec, self._frames = self.signal.spec, None
        if self.tracking:
            self.tracking.start_from(placement)
        elif not placement.keeps_order:
            self.input.correction = ops.reorder(placement.order(spec.montage, spec.width))

    def refine(self, found: Survey, share: float) -> str | None:
        """Refits the head or, where that cannot be done, shifts the embedding back.

        It says which, or nothing if the model gave no valid frame to learn from.
        """
        frames, source, spec = self._embed(), self.embedded, self.embedding.input
        classes, trust = found.at(spec.times(len(frames)))
        rows = frames.reshape(len(frames), spec.width)
        usable = (classes >= 0) & np.isfinite(rows).all(axis=1)
        if not usable.any():
            return None
        expected, channels = source, self.signal.spec.width
        if len(spec.shape) == 2 and spec.shape[0] == channels and not self.tracking:
            between = found.placement.between(spec.montage, channels)
            patterns = between @ source.means.reshape(-1, *spec.shape)
            expected = replace(source, means=patterns.reshape(source.means.shape))
        shares = share * (found.seconds / max(0.8 * np.median(found.seconds), ENOUGH_S)).clip(max=1)
        target = updated(
            expected, rows[usable].astype(float), classes[usable], trust[usable], shares
        )
        counted = f"{len(set(classes[usable]))} of {np.count_nonzero(source.counts)} classes"
        if not self.head or source.diagonal:
            self.embedding.correction = ops.affine(1, (source.means - target.means).mean(axis=0))
            return f"Corrected the offset that {counted} share."
        if self.follower:
            self.follower.realign((source, target))
        else:
            trained = self.head.read()
            self.embedding.memory |= {"head_weight": trained.weight, "head_bias": trained.bias}
            self.head.write(refitted(trained, source, target))
        return f"Realigned on {counted}."

    def restore_head(self) -> None:
        """Takes back what `refine` did, now or in an earlier calibration."""
        self.embedding.correction, memory = None, self.embedding.memory
        if self.follower:
            self.follower.realign(None)
        if self.head and "head_weight" in memory:
            self.head.write(Linear(memory.pop("head_weight"), memory.pop("head_bias")))

    def agreement(self, found: Survey) -> Array:
        """For each class that the survey found, the share of its frames that the model gives it."""
        tail = self.pipeline["embedding":]
        scores = frozen_run(tail, self._embed())[:, : self.model.task.size]
        classes, _ = found.at(tail.output.times(len(scores)))
        agreed = (scores.argmax(axis=1) == classes) & np.isfinite(scores[:, 0])
        shown = np.unique(classes[classes >= 0])
        return np.array([agreed[classes == index].mean() for index in shown])

    def kept(self, why: str) -> Model:
        return self.model.noting(f"Nothing was changed: {why}.")

    def restored(self, why: str) -> Model:
        self._restore()
        return self.model.changed(self.pipeline, [f"The model is left as trained: {why}."])

    def _embed(self) -> Chunk:
        if self._frames is None:
            self._frames = frozen_run(self.pipeline[:"embedding"], self.samples)
        return self._frames

    def _restore(self) -> None:
        self.input.correction = None
        if self.tracking:
            self.tracking.start_from(Placement())
        self.restore_head()
