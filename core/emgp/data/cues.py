"""From the cues in a long recording to the spans within which their gestures are made."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from emgp.data.recording import Label, Recording
from emgp.data.repetitions import number_repetitions

REST = "rest"

_EARLY_S, _LATE_S, _SHORTEST_S = 0.5, 0.5, 2.0


class _Cue(NamedTuple):
    label: Label
    start: int
    stop: int


def is_rest(label: Label, recording: Recording) -> bool:
    """Whether the recording names this label rest."""
    return recording.label_name(label).lower() == REST


def with_spans(recordings: Sequence[Recording]) -> list[Recording]:
    """One session's recordings, in which each cue labels the time that its gesture may take.

    That is from 0.5 s before the cue until 0.5 s after it, and at least 2 s from its start, as far
    as the next cue leaves room. Annotations are cues if the recording has no other labels, and all
    that lies between them is then rest.
    """
    spanned = [_spanned(_annotated(recording)) for recording in recordings]
    if any(recording.labels is None and recording.annotations for recording in recordings):
        return number_repetitions(spanned)
    return spanned


def _annotated(recording: Recording) -> Recording:
    """With a label on each annotation's own span, unless its labels come from elsewhere."""
    texts = {note.text for note in recording.annotations}
    shown = {label for label, _, _ in recording.trials() if label is not None} or texts
    by_text = {str(label).casefold(): label for label in shown}
    if not texts or not by_text.keys() <= {text.casefold() for text in texts}:
        return recording
    rest = new_rest(list(shown))
    labels = np.full(len(recording), rest, np.array([*shown, rest]).dtype)
    for start, stop, text in sorted(recording.annotations):
        if text.casefold() in by_text:
            labels[max(start - 1, 0) : start] = rest  # parts two cues of one gesture
            labels[start : max(stop, start + 1)] = by_text[text.casefold()]
    names = {**recording.label_names, rest: REST}
    return replace(recording, labels=labels, label_names=names, valid=None)


def new_rest(labels: Sequence[Label]) -> Label:
    """A label for rest that goes with these: the word, or a number below them all."""
    numbers = [label for label in labels if not isinstance(label, str)]
    return min(*numbers, 0) - 1 if numbers else REST


def _spanned(recording: Recording) -> Recording:
    trials = recording.trials()
    if recording.labels is None or len(trials) < 2:
        return recording
    rests = [label for label, _, _ in trials if label is not None and is_rest(label, recording)]
    between = rests[0] if rests else _between(trials)
    cues = [_Cue(n, a, b) for n, a, b in trials if n is not None and n not in (between, *rests)]
    names = {} if between is None or rests else {between: REST}
    spread: dict[str, Any] = {
        name: rows.copy()
        for name, rows in recording.per_sample().items()
        if name in ("labels", "valid", "repetition")
    }
    for cue, (start, stop) in zip(cues, _spans(cues, recording), strict=True):
        for rows in spread.values():
            rows[start:stop] = rows[cue.start]
    return replace(recording, label_names={**recording.label_names, **names}, **spread)


def _between(trials: Sequence[tuple[Label | None, int, int]]) -> Label | None:
    """The label of every other trial, if it is 0 or if several others take turns with it."""
    labels = [label for label, _, _ in trials]
    for own in (labels[::2], labels[1::2]):
        if len(set(own)) == 1 < len(own) and (own[0] == 0 or len(set(labels)) > 2):
            return own[0]
    return None


def _spans(cues: Sequence[_Cue], recording: Recording) -> list[tuple[int, int]]:
    early, late, shortest = (round(s * recording.rate) for s in (_EARLY_S, _LATE_S, _SHORTEST_S))
    starts = [max(cue.start - early, 0) for cue in cues[:1]]
    for before, cue in pairwise(cues):
        starts.append(cue.start - min(early, (cue.start - before.stop) // 4))
    limits = [start - 1 for start in starts[1:]] + [len(recording)] * bool(cues)
    return [
        (start, min(max(cue.stop + late, cue.start + shortest), limit))
        for cue, start, limit in zip(cues, starts, limits, strict=True)
    ]
