"""Finds how the electrodes moved, undoes it, and refines the head. It acts only on evidence."""

from __future__ import annotations

import numpy as np

from emgp import Adapter, Calibration, Model, Montage
from emgp_plugins.adaptation.draft import Draft
from emgp_plugins.adaptation.placement import Placement
from emgp_plugins.adaptation.survey import ENOUGH_S, Survey, survey

FEWEST_CLASSES, LEAST_VARIETY = 3, 0.4
MOST_REST = 0.75
# A new person's gestures are told apart less well, and so look less even than they are.
LEAST_EVENNESS, LEAST_EVENNESS_OF_A_STRANGER = 0.75, 0.5
SCANT = 0.5  # of a usual gesture's time; less is often just the onset of another class
CLASSES_FOR_A_MERGE = 12  # among so many, two are often taken for one; pairs grow as the square
LEAD, LEAD_IF_PARTIAL = 0.25, 0.5
LEAST_DRIFT = 0.4  # a session's own repetitions lie up to about this far apart
GAIN, GAIN_IF_PARTIAL = 0.03, 0.1  # in agreement with the classes that were found


class ShiftAlign(Adapter):
    """From one unlabelled repetition; docs/adaptation.md has the method.

    It always starts from the model as trained, so adapting day after day builds up no error.
    """

    share = 0.5
    """How far each class's mean moves towards the calibration's."""

    def adapt(self, model: Model, calibration: Calibration) -> Model:
        draft = Draft(model, calibration)
        found = survey(draft.signal, draft.source, cued=self.labelled)
        if found is None:
            return draft.kept("the calibration holds no steady stretch of valid signal")
        shown, classes = np.count_nonzero(found.seconds), np.count_nonzero(draft.source.counts)
        if shown < min(FEWEST_CLASSES, int(classes)) or found.variety < LEAST_VARIETY:
            what = "mostly rest" if found.seconds.argmax() == draft.rest() else "too few gestures"
            return draft.kept(f"the calibration shows {what}. Hold each gesture for 2 s")

        # Labels leave no doubt, and a model of many people has no placement of its own to keep.
        sure = self.labelled or draft.source.subjects > 1
        partial = _shortfall(found, draft) or (None if sure else _lacking(found, draft))
        unmoved = found.placement.keeps_order
        if partial and (unmoved or found.lead < LEAD_IF_PARTIAL):
            return draft.kept(f"there is no clear shift, and {partial}")
        if not sure and found.lead < LEAD:
            return draft.kept("several placements of the electrodes fit about equally well")
        if not sure and unmoved and found.drift < LEAST_DRIFT:
            return draft.restored("the signal is much as it was in training")

        before = draft.agreement(found)
        draft.reorder(found)
        if not partial:
            draft.refine(found, self.share)
        if draft.agreement(found) - before < (GAIN_IF_PARTIAL if partial else GAIN):
            return draft.restored("it already decodes this calibration about as well as it could")
        done = f"Realigned on {shown} of {classes} classes."
        if partial:
            done = f"Only their order was corrected: {partial}."
        moved = _movement(found.placement, draft.signal.spec.montage)
        return model.changed(draft.pipeline, [f"{moved} {done}"])


class CuedShiftAlign(ShiftAlign):
    """The same from a labelled repetition, which is believed more."""

    labelled = True
    share = 0.7


def _shortfall(found: Survey, draft: Draft) -> str | None:
    """Why the calibration is not enough to say where every class lies."""
    if (share := found.seconds[draft.rest()] / found.seconds.sum()) > MOST_REST:
        return f"the calibration is mostly rest ({share:.0%})"
    gestures = draft.source.counts > 0
    gestures[draft.rest()] = False
    held = found.seconds[gestures]
    least = LEAST_EVENNESS if draft.source.subjects == 1 else LEAST_EVENNESS_OF_A_STRANGER
    if np.minimum(held / held.sum(), 1 / len(held)).sum() < least:
        return "the calibration shows some gestures far less than others, or not at all"
    if np.median(held) < 0.9 * ENOUGH_S:
        return "the calibration holds its gestures too briefly"
    return None


def _lacking(found: Survey, draft: Draft) -> str | None:
    """Which classes seem to be missing. A refit would give them parts of their neighbours."""
    trained = np.flatnonzero(draft.source.counts)
    held = found.seconds[trained[trained != draft.rest()]]
    usual = np.quantile(held, 0.5, weights=held, method="inverted_cdf")
    scant = trained[found.seconds[trained] < SCANT * usual]
    if len(scant) <= (len(trained) / CLASSES_FOR_A_MERGE) ** 2:
        return None
    names = ", ".join(draft.model.task.names[index] for index in scant)
    return f"the calibration seems to lack {names}. Hold each gesture, and rest, equally long"


def _movement(placement: Placement, montage: Montage) -> str:
    if not montage.grids:
        return "The model has no ring or grid, so no shift was looked for."
    if placement == Placement():
        return "The electrodes have not moved."
    return f"The electrodes are {placement.describe(montage)}."
