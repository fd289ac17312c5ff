"""The task of telling, once, that a brief gesture was made."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from emgp.base.errors import EmgpError
from emgp.data.classes import MAX_CLASSES, likeliest, sorted_labels
from emgp.data.cues import REST, is_rest, new_rest, with_spans
from emgp.data.power import log_power, risen
from emgp.data.recording import Label, Recording
from emgp.data.spec import Chunk
from emgp.data.task import Task, Truth

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

    from emgp.models.prediction import Prediction


class _Trial(NamedTuple):
    """A stretch of one label, and the least and greatest log power of a gesture's."""

    label: Label
    name: str
    quiet: float = np.nan
    peak: float = np.nan


@dataclass(frozen=True)
class Events(Task):
    """Brief gestures, each of which is told once: `prediction.events` lists `(time, label)`.

    The first of the `labels` is rest, and the gestures follow in sorted order. The outputs are a
    score from 0 to 1 for each, and an output is an event if a gesture's is the greatest.

    A stretch of truth that is one gesture holds it once, somewhere within. Rest holds none,
    whatever else the arm does.

    >>> task = Events(("rest", "snap"), ("rest", "snap"))
    >>> rows = np.float32([[1, 0], [0.25, 0.75], [0.75, 0.25]])
    >>> emgp.Prediction(rows, task, emgp.Spec.signal(25, 2)).events
    [(0.04, 'snap')]
    """

    labels: tuple[Label, ...] = field()
    names: tuple[str, ...]

    kind = "events"
    description = "events"
    quantity = "scores"
    views = ("events",)
    height = 0.5
    cuts_trials = False

    @classmethod
    def holds(cls, recording: Recording) -> bool:
        return recording.labels is not None or bool(recording.annotations)

    @classmethod
    def prepared(cls, recordings: Sequence[Recording]) -> Sequence[Recording]:
        return with_spans(recordings)

    @classmethod
    def survey(cls, recording: Recording) -> list[_Trial]:
        trials = []
        for label, start, stop in recording.trials():
            if label is None:
                continue
            trial = _Trial(label, recording.label_name(label))
            if not is_rest(label, recording):
                levels = log_power(recording.samples[start:stop], recording.rate)
                trial = trial._replace(quiet=np.fmin.reduce(levels), peak=np.fmax.reduce(levels))
            trials.append(trial)
        return trials

    @classmethod
    def found(cls, surveys: Sequence[list[_Trial]]) -> Self:
        trials = [trial for survey in surveys for trial in survey]
        rests = {trial.label for trial in trials if trial.name.lower() == REST} or _still(trials)
        names = {trial.label: trial.name for trial in trials if trial.label not in rests}
        if not 0 < len(names) < MAX_CLASSES:
            raise EmgpError(
                f"Events need 1 to {MAX_CLASSES - 1} gestures besides rest; the data has "
                f"{len(names)}. Label each take with its gesture, or annotate each cue."
            )
        gestures = sorted_labels(names)
        lowest = gestures[0]
        alike = sorted(rest for rest in rests if isinstance(rest, str) == isinstance(lowest, str))
        rest = alike[0] if alike else new_rest(gestures)
        return cls((rest, *gestures), (REST, *(names[label] for label in gestures)))

    def truth(self, recording: Recording) -> NDArray[np.int16]:
        """Each sample's index of `labels`, which is 0 for rest, or -1 where it has none."""
        indices = {label: index for index, label in enumerate(self.labels)}
        truth = np.full(len(recording), -1, np.int16)
        for label, start, stop in recording.trials():
            if label is not None:
                truth[start:stop] = 0 if is_rest(label, recording) else indices.get(label, -1)
        if np.ndim(recording.repetition):  # parts two takes of one gesture
            truth[np.flatnonzero(np.diff(recording.repetition) * truth[1:] * truth[:-1])] = -1
        return truth

    @property
    def undecided(self) -> Truth:
        return np.array(-1, np.int16)

    def decode(self, outputs: Chunk) -> Truth:
        return likeliest(outputs)

    def events(self, prediction: Prediction) -> list[tuple[float, Label]]:
        """The time in seconds and the label of each of a prediction's events."""
        indices = prediction.indices
        found = np.flatnonzero(indices > 0)
        labels = [self.labels[index] for index in indices[found]]
        return list(zip(prediction.times[found].tolist(), labels, strict=True))

    def draw(self, axes: Axes, truth: Truth, predicted: Truth, seconds: float) -> list[Artist]:
        """A row for each gesture, with a bar where it is due and a mark at each event."""
        times = np.linspace(0, seconds, len(truth), endpoint=False)
        for index in range(1, self.size):
            due = axes.fill_between(times, index - 0.4, index + 0.4, truth == index, color="0.85")
        told = np.flatnonzero((predicted > 0) & (np.diff(predicted, prepend=0) != 0))
        (marks,) = axes.plot(times[told], predicted[told], "C0o", ms=4, label="event")
        axes.set_yticks(range(1, self.size), self.names[1:])
        due.set_label("due")
        return [due, marks]


def _still(trials: Sequence[_Trial]) -> set[Label]:
    """Where none is named rest: the quietest label, if beside the loudest it shows no movement."""
    heard = [trial for trial in trials if np.isfinite(trial.peak)]
    peaks: dict[Label, list[float]] = defaultdict(list)
    for trial in heard:
        peaks[trial.label].append(trial.peak)
    if len(peaks) < 2:
        return set()
    usual = {label: float(np.median(own)) for label, own in peaks.items()}
    quietest = min(usual, key=usual.__getitem__)
    quiet = float(np.median([trial.quiet for trial in heard]))
    return {quietest} if usual[quietest] < risen(quiet, max(usual.values())) else set()
