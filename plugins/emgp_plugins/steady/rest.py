"""Which class is rest, where none has that name."""

import logging
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from emgp import Example, TrainingData
from emgp.data import classes_of

log = logging.getLogger("emgp")

_PROBED_VALUES = 1 << 21
_NEARLY_ALL = 0.9


def with_rest(data: TrainingData) -> TrainingData:
    """Gives the name rest to the class that comes between the others, or else to the quietest.

    The order counts first, since rests that hold the tails of strong gestures can be louder than a
    faint one. The quietest may be a gesture, so the user is told. Data that names its rest is
    unchanged.
    """
    task = classes_of(data.task)
    if task.rest is not None:
        return data
    rest = _between(data.train, task.size)
    if rest is None:
        rest = _quietest(data.train, task.size)
        log.warning(
            "No class is named rest, so the quietest, '%s', is taken for it, and a relaxed arm "
            "gets that label. Name rest with --rest, or record some.",
            task.names[rest],
        )
    names = tuple("rest" if index == rest else name for index, name in enumerate(task.names))
    return replace(data, task=replace(task, names=names))


def _between(examples: Iterable[Example], classes: int) -> int | None:
    """The one class that starts or ends at nearly every recorded change of class, if any does.

    Some class must both follow and precede it, which rules out the middle one of three in a row.
    """
    counts = np.zeros((classes, classes))
    for example in examples:
        joins = np.cumsum([piece.stop - piece.start for piece in example.pieces])
        changes = np.setdiff1d(np.flatnonzero(np.diff(example.truth)) + 1, joins)
        pairs = np.column_stack([example.truth[changes - 1], example.truth[changes]])
        np.add.at(counts, tuple(pairs[(pairs >= 0).all(axis=1)].T), 1)
    sides = counts.sum(axis=0) + counts.sum(axis=1)
    returns = ((counts > 0) & (counts.T > 0)).any(axis=1)
    found = np.flatnonzero(returns & (sides > _NEARLY_ALL * counts.sum()))
    return int(found[0]) if len(found) == 1 else None


def _quietest(examples: Iterable[Example], classes: int) -> int:
    """The class whose signal moves least from one sample to the next."""
    movement, counts = np.zeros(classes), np.zeros(classes)
    for example in examples:
        frames, every = example.frames, example.frames.size // _PROBED_VALUES + 1
        steps = abs(frames[1::every] - frames[:-1:every]).sum(axis=1)
        truth = example.truth[1::every]
        usable = np.isfinite(steps) & (truth >= 0)
        movement += np.bincount(truth[usable], steps[usable], classes)
        counts += np.bincount(truth[usable], minlength=classes)
    return int(np.where(counts > 0, movement / counts.clip(min=1), np.inf).argmin())
