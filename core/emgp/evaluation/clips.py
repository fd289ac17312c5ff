"""Cutting recordings by repetition, and joining the parts into streams."""

from __future__ import annotations

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from emgp.examples import Example, Piece
from emgp.recording import Recording
from emgp.source import Source
from emgp.task import Task


@dataclass(frozen=True)
class Clip:
    """The samples `start:stop` of a recording."""

    recording: Recording
    start: int
    stop: int

    @classmethod
    def whole(cls, recording: Recording) -> Clip:
        return cls(recording, 0, len(recording))

    @property
    def part(self) -> Recording:
        return self.recording[self.start : self.stop]

    def runs(self, values: np.ndarray) -> list[tuple[Clip, object]]:
        """The stretches over which `values`, one for each sample, stay the same."""
        edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
        return [
            (replace(self, start=self.start + start, stop=self.start + stop), values[start])
            for start, stop in pairwise(edges)
        ]


def repetitions(clips: Sequence[Clip]) -> list[int]:
    return sorted({int(n) for clip in clips for n in np.unique(clip.part.repetition)})


def by_repetition(clips: Sequence[Clip], chosen: Collection[int]) -> tuple[list[Clip], list[Clip]]:
    """The parts that belong to the chosen repetitions, and the others."""
    runs = [
        run
        for clip in clips
        for run in clip.runs(
            np.broadcast_to(np.isin(clip.part.repetition, list(chosen)), clip.stop - clip.start)
        )
    ]
    return [clip for clip, inside in runs if inside], [clip for clip, inside in runs if not inside]


def early_and_late(clips: Sequence[Clip]) -> tuple[list[Clip], list[Clip]]:
    """Holds out the last quarter of the repetitions or, of a single one, of each trial."""
    if len(numbers := repetitions(clips)) > 1:
        return by_repetition(clips, numbers[: -max(round(len(numbers) / 4), 1)])
    early, late = [], []
    for clip in clips:
        labels = clip.part.labels
        for trial in [clip] if labels is None else [run for run, _ in clip.runs(labels)]:
            cut = trial.stop - (trial.stop - trial.start) // 4
            early.append(replace(trial, stop=cut))
            late += [replace(trial, start=cut)] if cut < trial.stop else []
    return early, late


def shuffled(clips: Sequence[Clip], subject: str, session: str) -> list[Clip]:
    """An order that depends on the session alone, so all recipes and seeds meet one stream."""
    return random.Random(f"{subject}/{session}").sample(list(clips), len(clips))


def splice(
    clips: Sequence[Clip], source: Source, task: Task, subject: str = "", session: str = ""
) -> Example:
    parts = [clip.part for clip in clips]
    return Example(
        np.concatenate([source.conform(part, "the first") for part in parts], dtype=np.float32),
        source.spec,
        np.concatenate([task.truth(part) for part in parts]),
        float(source.spec.rate),
        subject,
        session,
        tuple(Piece(clip.recording.source, clip.start, clip.stop) for clip in clips),
    )
