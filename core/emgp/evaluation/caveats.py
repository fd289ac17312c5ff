"""What a reader must know about a split before trusting its scores."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import median

from emgp.base.errors import EmgpError
from emgp.base.numbers import listed
from emgp.data.classes import Classes
from emgp.data.cues import REST
from emgp.data.dataset import Session
from emgp.evaluation.calibrating import divided
from emgp.evaluation.clips import Clip, shuffled, trial_names
from emgp.evaluation.corpus import Corpus
from emgp.evaluation.folds import Fold
from emgp.models.adapter import Adapter

_SHORT_SECONDS = 1.0  # no longer than this, a recording is likely to be a piece of a take


def caveats(
    corpus: Corpus,
    folds: Sequence[Fold],
    calibration: str = "first",
    adapter: Adapter | None = None,
) -> list[str]:
    """A sentence for each, once a split that could give no meaningful score has been refused."""
    notes, tails = [*_copies(corpus), *_left_out(corpus, folds)], []
    splices = changes = 0
    for fold in folds:
        if adapter and not fold.test:
            raise EmgpError(f"{fold.name} has no second repetition to try an adapter on.")
        classes: set[str] = set()
        used_up: set[str] = set()
        is_tail = False
        for portion in fold.test:
            clips = corpus.clips(portion)
            classes |= _classes_in(clips)
            is_tail |= any(map(_starts_inside_a_gesture, clips))
            seen, scored = divided(clips, portion, calibration, adapter)
            used_up |= _classes_in(seen) - _classes_in(scored)
            changes += sum(max(len(clip.part.trials()) - 1, 0) for clip in scored)
            if corpus.dataset.spliced:
                splices += _splices(shuffled(scored, portion.subject, portion.session))
        untrained = _untrained(classes, corpus, fold)
        if untrained and untrained == classes:
            raise EmgpError(
                f"No class is on both sides of the fold {fold.name}: it tests "
                f"{listed(sorted(untrained))}, and trains on none of them. Check the split."
            )
        if untrained:
            notes.append(
                f"{fold.name} tests classes that its training lacks: {listed(sorted(untrained))}."
            )
        if is_tail:
            tails.append(fold.name)
        if used_up:
            notes.append(
                f"{fold.name} cannot score classes that its calibration uses up: "
                f"{listed(sorted(used_up))}."
            )
    if tails:
        notes.append(
            f"The test of {listed(tails)} is the tail of trials that training also saw, "
            "so even takes of one and the same gesture can score high. Record several repetitions."
        )
    if splices:
        share = f" at {splices} of its {splices + changes} transitions" if changes else ""
        notes.append(
            f"The test changes gesture by a splice between files or takes{share}, not by a "
            "movement, so delays and false transitions will differ in use."
        )
    return [*notes, *_pieces(corpus, folds)]


def _pieces(corpus: Corpus, folds: Sequence[Fold]) -> Iterator[str]:
    """Pieces of one take that share no samples cannot be told from separate takes."""
    usual = median(corpus.durations)
    shared = ({p.subject for p in fold.train} & {p.subject for p in fold.test} for fold in folds)
    if usual <= _SHORT_SECONDS and any(shared):
        yield (
            f"The recordings last only about {usual:.2g} s, and each counts as a take of its own. "
            "If they were cut from longer takes, the scores are too good unless the split keeps "
            "each take on one side: give the uncut recordings, or each piece's repetition."
        )


def _left_out(corpus: Corpus, folds: Sequence[Fold]) -> Iterator[str]:
    used = {p.subject for fold in folds for p in fold.train + fold.validation + fold.test}
    unused = [subject for subject in corpus.table.values("subject") if subject not in used]
    if unused:
        yield f"Subject {listed(unused)} lacks one side of the split, and is left out."
    untested = [fold.name for fold in folds if not fold.test]
    if untested:
        yield (
            f"The model of {listed(untested)} has no score: with one repetition of a gesture, the "
            "test would be the tail of trials that training also saw. Record several repetitions."
        )
    for fold in folds:
        if fold.test and fold.unscored:
            yield (
                f"{fold.name} learns {listed(fold.unscored)} from one repetition, and so cannot "
                "score that. Record several repetitions."
            )


def _copies(corpus: Corpus) -> Iterator[str]:
    first: dict[int, Session] = {}
    pairs: dict[tuple[Session, Session], None] = {}
    for session, takes in corpus.takes.items():
        if corpus.repeats[session]:
            yield f"Some recordings in {_name(session)} are copies; only the first of each is used."
        for take in takes:
            if first.setdefault(take, session) != session:
                pairs[first[take], session] = None
    for one, other in pairs:
        names = f"{_name(one)} and {_name(other)}"
        yield f"Two sessions share recordings, which no split has on both sides: {names}."


def _untrained(classes: set[str], corpus: Corpus, fold: Fold) -> set[str]:
    """Those of the `classes` that the fit never sees. It reads no more sessions than it must."""
    for portion in fold.train + fold.validation:
        if classes:
            classes = classes - _classes_in(corpus.clips(portion))
    return classes


def _classes_in(clips: Iterable[Clip]) -> set[str]:
    classified = (clip.part for clip in clips if clip.recording.targets is None)
    return {name for part in classified for name in Classes.survey(part).values()}


def _starts_inside_a_gesture(clip: Clip) -> bool:
    """Whether the sample before the clip is of the same trial, and that is not one of rest."""
    if clip.start == 0:
        return False
    around = Clip(clip.recording, clip.start - 1, clip.start + 1)
    gestures = {name.lower() for name in Classes.survey(around.part).values()} - {REST}
    return bool(gestures) and len(list(trial_names(around))) == 1


def _splices(stream: Sequence[Clip]) -> int:
    """The joins at which the label changes; between targets, every join."""
    ends = [clip.part.trials() for clip in stream]
    return sum(not a or not b or a[-1][0] != b[0][0] for a, b in pairwise(ends))


def _name(session: Session) -> str:
    subject, name = session
    return f"session {name} of subject {subject}" if subject and name else "the data"
