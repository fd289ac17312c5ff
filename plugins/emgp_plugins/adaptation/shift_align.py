"""Finds how the electrodes moved, undoes it, and refines the head. It acts only on evidence."""

from __future__ import annotations

import numpy as np

from emgp import Adapter, Calibration, Model, Montage, Recipe, Task
from emgp.models import Array
from emgp_plugins.adaptation.draft import Draft
from emgp_plugins.adaptation.parts import check_slots
from emgp_plugins.adaptation.placement import Placement
from emgp_plugins.adaptation.search import FEWEST_CHANNELS, GESTURES_FOR_A_MOVE
from emgp_plugins.adaptation.survey import ENOUGH_S, Survey, survey

FEWEST_CLASSES, LEAST_VARIETY = 3, 0.4
MOST_REST = 0.75
LEAST_EVENNESS = 0.75
SCANT = 0.5  # of a usual gesture's time; less is often just the onset of another class
CLASSES_FOR_A_MERGE = 12  # among so many, two are often taken for one; pairs grow as the square
LEAD, LEAD_IF_PARTIAL = 0.25, 0.35
MOST_BLUR = 0.6
# What a change must gain in agreement with the classes that were found.
GAIN, GAIN_IF_LACKING, GAIN_IF_CUED = 0.08, 0.12, 0.03
ODD_GESTURES = 2  # that one repetition may show unlike the wearer's usual ones

_CUES = "With labels, shift-align-cued can do more"


class ShiftAlign(Adapter):
    """From one unlabelled repetition; docs/adaptation.md has the method.

    It always starts from the model as trained, so adapting day after day builds up no error.
    """

    share, share_if_following = 0.5, 0.3
    """How far each class's mean moves towards the calibration's. A head that follows its wearer
    goes the rest of the way itself, and can undo a misread class only if that moved little."""

    def check(self, recipe: Recipe, task: Task) -> None:
        check_slots(recipe, task, "input", "embedding")

    def adapt(self, model: Model, calibration: Calibration) -> Model:
        draft = Draft(model, calibration)
        found = survey(draft.signal, draft.source, draft.rest(), cued=self.labelled)
        if found is None:
            return draft.kept("the calibration holds no steady stretch of valid signal")
        shown, classes = np.count_nonzero(found.seconds), np.count_nonzero(draft.source.counts)
        if shown < min(FEWEST_CLASSES, int(classes)) or found.variety < LEAST_VARIETY:
            what = "mostly rest" if found.seconds.argmax() == draft.rest() else "too few gestures"
            return draft.kept(f"the calibration shows {what}. Hold each gesture for 2 s")

        partial = _shortfall(found, draft) or self._doubt(found, draft)
        if partial and not _has_clearly_moved(found, draft):
            no_shift = "there is no clear shift, and " if draft.signal.spec.montage.grids else ""
            return draft.kept(no_shift + partial)
        if found.lead < LEAD and not self.labelled:
            return draft.kept(f"several placements of the electrodes fit about equally. {_CUES}")

        before = draft.agreement(found)
        draft.place(found.placement)
        moved = not found.placement.keeps_order
        done = f"Only their {'placement' if draft.tracking else 'order'} was corrected: {partial}."
        if not partial:
            done = self._refine(draft, found)
        if not self._is_worth(draft.agreement(found) - before, found, moved=moved):
            return draft.restored("too little would be gained on this calibration to be sure of it")
        where = _movement(found.placement, draft.signal.spec.montage)
        return model.changed(draft.pipeline, [f"{where} {done}"])

    def _refine(self, draft: Draft, found: Survey) -> str:
        """Refines the placed model, and says how."""
        placed = draft.agreement(found)
        done = draft.refine(found, self.share_if_following if draft.follower else self.share)
        if done is None:
            return "Only that was corrected: the model gave no valid output to learn from."
        # A move's gain must not hide the harm of a refit that this head could do without.
        optional = draft.follower and not found.placement.keeps_order
        if optional and not self._is_worth(draft.agreement(found) - placed, found, moved=False):
            draft.restore_head()
            return "Only that was corrected: the model follows the rest as it is worn."
        return done

    def _doubt(self, found: Survey, draft: Draft) -> str | None:
        """Why the classes that were found cannot be learned from."""
        if draft.signal.spec.width < FEWEST_CHANNELS:
            return f"so few electrodes cannot tell a drift from another gesture. {_CUES}"
        if found.blur > MOST_BLUR and found.placement.keeps_order:  # a clear move bears them out
            return f"the gestures are too unlike those of training to be told apart. {_CUES}"
        return _lacking(found, draft)

    def _is_worth(self, gains: Array, found: Survey, *, moved: bool) -> bool:
        """With the electrodes where they were, a gain on a gesture or two may be mere chance."""
        least = GAIN if found.seconds.all() else GAIN_IF_LACKING
        if not moved:
            gains = np.sort(gains)[:-ODD_GESTURES]
        return len(gains) > 0 and gains.mean() >= least


class CuedShiftAlign(ShiftAlign):
    """The same from a labelled repetition, which is believed more."""

    labelled = True
    share = share_if_following = 0.7

    def _doubt(self, found: Survey, draft: Draft) -> str | None:
        return None

    def _is_worth(self, gains: Array, found: Survey, *, moved: bool) -> bool:
        return len(gains) > 0 and gains.mean() >= GAIN_IF_CUED


def _has_clearly_moved(found: Survey, draft: Draft) -> bool:
    """Whether a move is sure from part of the classes. Two gestures can look like two others,
    turned, and a stranger's few like those of a model of many."""
    shown, trained = (np.delete(n, draft.rest()) > 0 for n in (found.seconds, draft.source.counts))
    enough = shown.sum() >= min(GESTURES_FOR_A_MOVE, trained.sum()) and draft.source.subjects == 1
    return bool(enough and not found.placement.keeps_order and found.lead >= LEAD_IF_PARTIAL)


def _shortfall(found: Survey, draft: Draft) -> str | None:
    """Why the calibration is not enough to say where every class lies."""
    if found.faulty:
        return "an electrode is faulty in the calibration"
    share = found.seconds[draft.rest()] / found.seconds.sum()
    if share > MOST_REST:
        return f"the calibration is mostly rest ({share:.0%})"
    gestures = draft.source.counts > 0
    gestures[draft.rest()] = False
    held = found.seconds[gestures]
    if np.minimum(held / held.sum(), 1 / len(held)).sum() < LEAST_EVENNESS:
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
        return "No shift of the electrodes was found."
    return f"The electrodes are {placement.describe(montage)}."
