"""Finds how the electrodes moved, undoes it, and refines the head. It acts only on evidence."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from emgp import Adapter, Calibration, Classes, Example, Model, ops
from emgp.spec import Chunk
from emgp_plugins.adaptation.parts import Head, Linear, run_until, source_slot
from emgp_plugins.adaptation.refit import refitted, updated
from emgp_plugins.adaptation.survey import ENOUGH_S, Survey, survey

FEWEST_CLASSES, LEAST_VARIETY = 3, 0.4
MOST_REST, LEAST_EVENNESS, LEAST_EVENNESS_OF_A_STRANGER = 0.75, 0.75, 0.5
LEAD, LEAD_IF_PARTIAL = 0.25, 0.5
LEAST_DRIFT = 0.4  # a session's own repetitions lie about this far apart
GAIN, GAIN_IF_PARTIAL = 0.03, 0.1  # in agreement with the classes that were found


class ShiftAlign(Adapter):
    """From one unlabelled repetition; docs/adaptation.md has the method.

    It always starts from the model as trained, so adapting day after day builds up no error.
    """

    share = 0.5
    """How far each class's mean moves towards the calibration's."""

    def adapt(self, model: Model, calibration: Calibration) -> Model:
        work = _Work(model, calibration)
        found = survey(work.signal, work.source, cued=self.labelled)
        if found is None:
            return work.kept("the calibration holds no steady stretch of valid signal")
        rest, gaps = work.rest(), self._gaps(found, work)
        shown = np.count_nonzero(found.seconds)
        if shown < min(FEWEST_CLASSES, len(found.seconds)) or found.variety < LEAST_VARIETY:
            what = "mostly rest" if found.seconds.argmax() == rest else "too few gestures"
            return work.kept(f"the calibration shows {what}. Hold each gesture for 2 s")
        # Labels leave no doubt, and a model of many people has no placement of its own to keep.
        sure = self.labelled or work.source.subjects > 1
        if found.lead < (LEAD_IF_PARTIAL if gaps else 0 if sure else LEAD):
            return work.kept(gaps or "several placements of the electrodes fit about equally well")
        if found.placement.keeps_order and (gaps or (found.drift < LEAST_DRIFT and not sure)):
            if gaps:
                return work.kept(f"the electrodes are near where they were, and {gaps}")
            return work.restored("the signal is much as it was in training")

        before = work.agreement(found)
        work.reorder(found)
        if not gaps:
            work.refine(found, self.share)
        after = work.agreement(found)
        if after - before < (GAIN_IF_PARTIAL if gaps else GAIN):
            return work.restored("the trained model decodes this calibration about as well")
        return model.changed(work.pipeline, [self._findings(found, work, gaps)])

    def _gaps(self, found: Survey, work: _Work) -> str | None:
        """Why the calibration is not enough to say where every class lies."""
        rest = work.rest()
        if (share := found.seconds[rest] / found.seconds.sum()) > MOST_REST:
            return f"the calibration is mostly rest ({share:.0%})"
        trained = work.source.counts > 0
        trained[rest] = False
        held = found.seconds[trained]
        # A new person's gestures are told apart less well, and so look less even than they are.
        least = LEAST_EVENNESS if work.source.subjects == 1 else LEAST_EVENNESS_OF_A_STRANGER
        if np.minimum(held / held.sum(), 1 / len(held)).sum() < least:
            return "the calibration shows some gestures far less than others, or not at all"
        if np.median(held) < 0.9 * ENOUGH_S:
            return "the calibration holds its gestures too briefly"
        return None

    def _findings(self, found: Survey, work: _Work, gaps: str | None) -> str:
        montage = work.signal.spec.montage
        if not montage.grids:
            moved = "The model has no ring or grid, so no shift was looked for."
        elif found.placement.along or not found.placement.keeps_order or found.placement.across:
            moved = f"The electrodes are {found.placement.describe(montage)}."
        else:
            moved = "The electrodes have not moved."
        if gaps:
            return f"{moved} Only their order was corrected: {gaps}."
        shown, classes = np.count_nonzero(found.seconds), len(found.seconds)
        return f"{moved} Realigned on {shown} of {classes} classes."


class CuedShiftAlign(ShiftAlign):
    """The same from a labelled repetition, which is believed more."""

    labelled = True
    share = 0.7


class _Work:
    """A copy of the stages as they were trained, and the calibration at their `input` slot."""

    def __init__(self, model: Model, calibration: Calibration) -> None:
        self.model, self.pipeline = model, model.pipeline()
        self.input, self.source = source_slot(model, self.pipeline, "input")
        self.embedding, self.embedded = source_slot(model, self.pipeline, "embedding")
        self.head = Head.of(self.pipeline)
        self._restore()
        truth = calibration.truth
        self.signal = Example(
            run_until(self.pipeline, "input", calibration.samples),
            self.input.input,
            np.full(len(calibration.samples), -1, np.int16) if truth is None else truth,
            model.rate,
        )
        self._frames: Chunk | None = None

    def rest(self) -> int:
        """The class of that name, or else the quietest."""
        assert isinstance(self.model.task, Classes)
        named = self.model.task.rest
        return int(self.source.means.mean(axis=1).argmin()) if named is None else named

    def reorder(self, found: Survey) -> None:
        if not found.placement.keeps_order:
            spec = self.signal.spec
            self.input.correction = ops.reorder(found.placement.order(spec.montage, spec.width))
            self._frames = None

    def refine(self, found: Survey, share: float) -> None:
        frames, source, spec = self._embed(), self.embedded, self.embedding.input
        classes, trust = found.at(spec.times(len(frames)))
        rows = frames.reshape(len(frames), spec.width)
        if not (usable := (classes >= 0) & np.isfinite(rows).all(axis=1)).any():
            return
        expected = source
        if len(spec.shape) == 2 and spec.shape[0] == self.signal.spec.width:
            patterns = found.placement.blend(spec.montage, source.means.reshape(-1, *spec.shape))
            expected = replace(source, means=patterns.reshape(source.means.shape))
        shares = share * (found.seconds / max(0.8 * np.median(found.seconds), ENOUGH_S)).clip(max=1)
        target = updated(
            expected, rows[usable].astype(float), classes[usable], trust[usable], shares
        )
        if self.head and not source.diagonal:
            trained = self.head.read()
            self.embedding.memory |= {"head_weight": trained.weight, "head_bias": trained.bias}
            self.head.write(refitted(trained, source, target))
        else:
            self.embedding.correction = ops.affine(1, (source.means - target.means).mean(axis=0))

    def agreement(self, found: Survey) -> float:
        """The mean share of each class's frames on which the model agrees with the survey."""
        tail = self.pipeline["embedding":].compiled()
        scores = tail.run(self._embed())[:, : self.model.task.size]
        classes, _ = found.at(tail.output.times(len(scores)))
        agreed = (scores.argmax(axis=1) == classes)[classes >= 0]
        totals = np.bincount(known := classes[classes >= 0])
        return float((agreed / totals[known]).sum() / max(np.count_nonzero(totals), 1))

    def kept(self, why: str) -> Model:
        return self.model.changed(self.model.pipeline(), [f"Nothing was changed: {why}."])

    def restored(self, why: str) -> Model:
        self._restore()
        return self.model.changed(self.pipeline, [f"The model is as it was trained: {why}."])

    def _embed(self) -> Chunk:
        if self._frames is None:
            self._frames = self.pipeline["input":"embedding"].compiled().run(self.signal.frames)
        return self._frames

    def _restore(self) -> None:
        self.input.correction = self.embedding.correction = None
        if self.head and "head_weight" in (memory := self.embedding.memory):
            self.head.write(Linear(memory.pop("head_weight"), memory.pop("head_bias")))
