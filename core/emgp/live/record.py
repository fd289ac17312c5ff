"""Cueing gestures, and saving what arrives with the cue as its label."""

import csv
import io
import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import BinaryIO

import numpy as np

from emgp.errors import EmgpError
from emgp.files import as_text
from emgp.live.source import Arrival
from emgp.reading.labels import MAX_LABEL_LENGTH
from emgp.recording import Recording

REST = "rest"
_SAVE_SECONDS = 0.25


@dataclass(frozen=True)
class Cue:
    label: str
    seconds: float
    repetition: int


@dataclass(frozen=True)
class Progress:
    cue: Cue
    following: Cue | None
    seconds_left: float
    arrival: Arrival


def plan_cues(gestures: Sequence[str], repetitions: int, hold: float, rest: float) -> list[Cue]:
    """Each repetition goes through the gestures in order, with a rest before each."""
    for gesture in gestures:
        if not (
            gesture[:1].isalnum() and gesture.isprintable() and len(gesture) <= MAX_LABEL_LENGTH
        ):
            raise EmgpError(
                "A gesture's name starts with a letter or digit and has at most "
                f"{MAX_LABEL_LENGTH} characters, unlike {gesture!r}."
            )
    if not (gestures and 0 < repetitions <= 1000 and 0 < hold <= 3600 and 0 <= rest <= 3600):
        raise EmgpError(
            "Give at least one gesture, 1 to 1000 repetitions, and a hold and rest of up to an "
            "hour."
        )
    return [
        Cue(label, seconds, repetition)
        for repetition in range(1, repetitions + 1)
        for gesture in gestures
        for label, seconds in ((REST, rest), (gesture, hold))
        if seconds
    ]


def record(
    header: Recording, arrivals: Iterable[Arrival], cues: Sequence[Cue], folder: Path
) -> Generator[Progress]:
    """Save each repetition as `R_<n>.csv` in a folder, and report progress meanwhile.

    Cues advance with the samples, so they wait while the source is silent. Whole rows reach the
    disk four times a second: whatever stops the program, the files can be read.
    """
    folder.mkdir(parents=True, exist_ok=True)
    steps = _cued(arrivals, cues, header.rate)
    for repetition, its_steps in groupby(steps, lambda step: step.cue.repetition):
        writer = _Writer(folder / f"R_{repetition}.csv", header)
        try:
            for step in its_steps:
                writer.add(step.arrival, step.cue.label)
                yield step
        finally:
            writer.close()


def _cued(arrivals: Iterable[Arrival], cues: Sequence[Cue], rate: float) -> Iterator[Progress]:
    """Cut the arrivals where the cue changes."""
    source, waiting = iter(arrivals), None
    for cue, following in zip(cues, [*cues[1:], None], strict=True):
        left = max(1, round(cue.seconds * rate))
        while left:
            arrival = waiting or next(source, None)
            if arrival is None:
                return
            arrival, waiting = arrival.cut(left)
            left -= len(arrival.samples)
            yield Progress(cue, following, left / rate, arrival)


class _Writer:
    """Appends rows to a table, which exists only once it has some."""

    def __init__(self, path: Path, header: Recording) -> None:
        self._path, self._rate = path, header.rate
        self._file: BinaryIO | None = None
        self._text = io.StringIO()
        self._rows = csv.writer(self._text, lineterminator="\n")
        self._position = self._unsaved = 0
        unit = f" ({header.unit})" if header.unit else ""
        names = [as_text(header.channel_name(c)) + unit for c in range(header.width)]
        self._text.write(f"# emgp recording 1\n# rate: {header.rate:.6f} Hz\n")
        self._rows.writerow(["time (s)", *names, "label"])

    def add(self, arrival: Arrival, label: str) -> None:
        # A gap shows in the times, as a second at least.
        self._position += arrival.gap * max(arrival.lost, round(self._rate))
        for row in np.asarray(arrival.samples, np.float32).astype(str).tolist():
            self._rows.writerow([f"{self._position / self._rate:.8f}", *row, label])
            self._position += 1
        self._unsaved += len(arrival.samples)
        if self._unsaved >= _SAVE_SECONDS * self._rate or not len(arrival.samples):
            self._save()

    def close(self) -> None:
        self._save()
        if self._file:
            self._file.close()

    def _save(self) -> None:
        if not self._unsaved:
            return
        rows, self._unsaved = self._text.getvalue(), 0
        self._text.seek(0)
        self._text.truncate()
        self._file = self._file or self._path.open("xb")
        self._file.write(rows.encode())
        self._file.flush()
        os.fsync(self._file.fileno())
