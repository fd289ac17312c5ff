"""Cutting recordings by repetition, and joining the parts into streams."""

from __future__ import annotations

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Any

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

    def runs(self, values: np.ndarray | int) -> list[tuple[Clip, Any]]:
        """The stretches over which `values`, one or one for each sample, stay the same."""
        values = np.atleast_1d(values)
        changes = (np.flatnonzero(values[1:] != values[:-1]) + 1).tolist()
        return [
            (replace(self, start=self.start + start, stop=self.start + stop), values[start])
            for start, stop in pairwise([0, *changes, self.stop - self.start])
        ]


def repetitions(clips: Sequence[Clip]) -> list[int]:
    return sorted({int(n) for clip in clips for _, n in clip.runs(clip.part.repetition)})


def by_repetition(clips: Sequence[Clip], chosen: Collection[int]) -> tuple[list[Clip], list[Clip]]:
    """The parts that belong to the chosen repetitions, and the others."""
    parts: dict[bool, list[Clip]] = {True: [], False: []}
    for clip in clips:
        for inside, group in groupby(clip.runs(clip.part.repetition), lambda run: run[1] in chosen):
            adjacent = [run for run, _ in group]
            parts[inside].append(replace(adjacent[0], stop=adjacent[-1].stop))
    return parts[True], parts[False]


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
