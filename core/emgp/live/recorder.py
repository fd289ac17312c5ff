"""Cueing gestures, and saving what arrives with the cue as its truth."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emgp.base.errors import EmgpError
from emgp.data.cues import REST
from emgp.data.recording import Recording
from emgp.live.arrival import STALE_SECONDS, Arrival
from emgp.live.clock import WrongRateError
from emgp.live.cues import Cue
from emgp.live.shown import Shown, is_simulated, show
from emgp.live.takes import Takes, round_file
from emgp.live.writer import Mark, Writer


@dataclass(frozen=True)
class Progress:
    """Where a recording stands after an `arrival`: in which `cue`, and how much of it is left."""

    cue: Cue
    following: Cue | None
    seconds_left: float
    arrival: Arrival
    saved: int
    """Samples so far."""
    lost: int
    """Samples that the source has dropped so far."""

    @property
    def finished(self) -> bool:
        """Whether the last cue is over."""
        return not self.following and not self.seconds_left


class Recorder:
    """Goes through the `cues` as it is fed samples, and saves each round as `R_<n>.csv`.

    A take is one gesture with the rest before it. Cues advance with the samples, so they wait while
    the source is silent, and a backlog belongs to the cue that stood meanwhile. Whole rows reach
    the disk four times a second and at the end of each take: whatever stops the program, the files
    can be read.

    Args:
        header: That of the source.
        cues: As from `plan_cues`.
        folder: The session's, which holds none of these rounds yet.
        source: Is shown each cue, if it is a simulated wearer.
    """

    def __init__(
        self, header: Recording, cues: Sequence[Cue], folder: Path, source: object = None
    ) -> None:
        self._paths = {cue.repetition: round_file(folder, cue.repetition) for cue in cues}
        if any(path.exists() for path in self._paths.values()):
            raise EmgpError(f"{folder} holds recordings. Choose another folder.")
        for cue in {cue.label: cue for cue in cues}.values():
            show(source, cue.shown(0))  # a wearer refuses a gesture that it lacks
        folder.mkdir(parents=True, exist_ok=True)
        self.cues, self.folder, self._source, self._rate = cues, folder, source, header.rate
        axes, simulated = list(cues[0].direction), is_simulated(source)
        self._writers = {
            number: Writer(path, header, axes, simulated) for number, path in self._paths.items()
        }
        self._takes = Takes.of(cues, folder, simulated)
        self._starts = [n for n in range(len(cues)) if not n or not _leads_into(cues, n)]
        self._marks: list[Mark] = []  # of each take that has begun
        self._at = self._into = self._saved = self._lost = 0
        self.paused = False
        """Whether samples are passed over, until `resume`."""
        show(source, self.shown)

    def __repr__(self) -> str:
        return f"<Recorder: {self.done} of {self.total} takes in {self.folder}>"

    @property
    def finished(self) -> bool:
        """Whether the last cue is over."""
        return self._at == len(self.cues)

    @property
    def total(self) -> int:
        """How many takes the cues have."""
        return len(self._starts)

    @property
    def done(self) -> int:
        """How many of them are finished."""
        return self.total if self.finished else sum(at <= self._at for at in self._starts) - 1

    @property
    def cue(self) -> Cue:
        """The one that is under way or, at the end, the last."""
        return self.cues[min(self._at, len(self.cues) - 1)]

    @property
    def following(self) -> Cue | None:
        """The cue after that, if there is one."""
        return self.cues[self._at + 1] if self._at + 1 < len(self.cues) else None

    @property
    def seconds_left(self) -> float:
        """Of the `cue`."""
        return 0.0 if self.finished else (self._length - self._into) / self._rate

    @property
    def shown(self) -> Shown:
        """What the wearer should see now."""
        return None if self.paused or self.finished else self.cue.shown(self._into / self._rate)

    @property
    def to_redo(self) -> Cue | None:
        """The gesture that `redo` would ask for again: the last one that has begun."""
        take = self._last_begun
        return None if take < 0 else self.cues[[*self._starts, len(self.cues)][take + 1] - 1]

    def feed(self, arrival: Arrival) -> list[Progress]:
        """Saves an arrival. Returns the progress after its part in each cue."""
        steps = [] if self.paused else list(self._parts(arrival))
        show(self._source, self.shown)
        return steps

    def pause(self) -> None:
        """Drops the take that is under way, which starts again on `resume`."""
        if not (self.finished or self.paused):
            self.paused = True
            self._return_to(self.done)

    def resume(self) -> None:
        """Goes on after a `pause`."""
        self.paused = False

    def redo(self) -> None:
        """Drops the take of `to_redo` and anything after it, and cues it again."""
        self._return_to(max(self._last_begun, 0))

    def close(self) -> None:
        """Saves the last rows, those of an unfinished take too."""
        for writer in self._writers.values():
            writer.close()
        show(self._source, None)

    def disown(self) -> None:
        """Closes, and renames the rounds `R_<n>.wrong-rate`, which nothing trains on."""
        self.close()
        for path in filter(Path.exists, self._paths.values()):
            path.rename(path.with_suffix(".wrong-rate"))

    @property
    def _length(self) -> int:
        return max(1, round(self.cue.seconds * self._rate))

    @property
    def _last_begun(self) -> int:
        in_gesture = not self.finished and self._into > 0 and self.cue.label != REST
        return self.done if in_gesture else self.done - 1

    def _parts(self, arrival: Arrival) -> Iterator[Progress]:
        waiting: Arrival | None = arrival
        while waiting and not self.finished:
            cue, following = self.cue, self.following
            late = waiting.count_late(STALE_SECONDS, self._rate)
            part, waiting = waiting.cut(late or self._length - self._into)
            self._save(part, late > 0)
            left = self.seconds_left
            if not left:
                self._writers[cue.repetition].mark()
                self._at, self._into = self._at + 1, 0
            yield Progress(cue, following, left, part, self._saved, self._lost)

    def _save(self, part: Arrival, late: bool) -> None:
        cue, count = self.cue, len(part.samples)
        writer = self._writers[cue.repetition]
        if len(self._marks) == self.done:
            self._marks.append(writer.mark())
        if count and not self._saved:
            self._takes.save()
        places = np.arange(self._into, self._into + count + 1)
        if late:  # the wearer saw no change meanwhile, so these move no target and end no cue
            places = places.clip(max=self._into if cue.direction else self._length - 1)
        writer.add(part, cue.targets(places[:-1] / self._rate) if cue.direction else cue.label)
        self._into = int(places[-1])
        self._saved += count
        self._lost += part.lost

    def _return_to(self, take: int) -> None:
        if len(self._marks) == self.done and not self.finished:  # so that a gap follows
            self._marks.append(self._writers[self.cue.repetition].mark())
        while len(self._marks) > take:
            start = self._starts[len(self._marks) - 1]
            self._writers[self.cues[start].repetition].cut(self._marks.pop())
        self._at, self._into = self._starts[take], 0
        show(self._source, self.shown)


def _leads_into(cues: Sequence[Cue], number: int) -> bool:
    """Whether the cue before this one is the rest of the same take."""
    before, cue = cues[number - 1], cues[number]
    return before.label == REST != cue.label and before.repetition == cue.repetition


def record(
    header: Recording,
    arrivals: Iterable[Arrival],
    cues: Sequence[Cue],
    folder: Path,
    source: object = None,
) -> Generator[Progress]:
    """Feeds a `Recorder` the `arrivals` until they or the cues end, and reports its progress.

    The other arguments are the recorder's. If the source turns out to have another rate, the files
    are renamed `R_<n>.wrong-rate`, which nothing trains on.
    """
    with closing(Recorder(header, cues, folder, source)) as recorder:
        try:
            for arrival in arrivals:
                yield from recorder.feed(arrival)
                if recorder.finished:
                    return
        except WrongRateError:
            recorder.disown()
            raise
