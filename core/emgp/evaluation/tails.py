"""Keeping the end of a gesture's only trial out of a test.

A model can tell one take from another by whatever happened to differ between them. So the end of a
trial whose start it has learned from says nothing about the next time that the gesture is made.
Rest is no movement that is made anew, and one long stretch of it may be cut.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from emgp.data.cues import REST
from emgp.evaluation.clips import trial_names
from emgp.evaluation.corpus import Corpus
from emgp.evaluation.folds import Fold, Portion


def without_tails(fold: Fold, corpus: Corpus) -> Fold:
    """The fold with no test of the gestures that have one repetition, which it names as `unscored`.

    If that leaves under two classes to test, it has no test, and learns from all of its data.
    """
    task = corpus.task
    gestures = {
        str(label): name
        for label, name in zip(task.labels, task.names, strict=False)
        if name.lower() != REST
    }
    if not gestures or not any(portion.cuts for portion in fold.test):
        return fold
    tests, lone = [], set[str]()
    for portion in fold.test:
        counts = _repetitions(portion, corpus)
        own = {label for label in gestures if counts[label] == 1}
        lone |= own
        if len(counts.keys() - own) > 1 or not own:
            kept = tuple(pair for pair in portion.kept or () if pair[0] not in own)
            tests.append(replace(portion, kept=kept))
    unscored = tuple(name for label, name in gestures.items() if label in lone)
    if tests:
        return replace(fold, test=tuple(tests), unscored=unscored)
    train = tuple(replace(portion, cuts=("early",)) for portion in fold.test)
    validation = tuple(replace(portion, cuts=("late",)) for portion in fold.test)
    return Fold(fold.name, train, validation, (), unscored)


def _repetitions(portion: Portion, corpus: Corpus) -> Counter[str]:
    """How many each label has before the portion is cut. A copy counts for none."""
    clips = corpus.clips(replace(portion, cuts=()))
    trials = {names for clip in clips for _, names in trial_names(clip)}
    return Counter(label for label, _ in trials if label)
