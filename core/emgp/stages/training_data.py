"""Streams with their truth: what stages learn from and what models are scored on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emgp.base.scratch import Shelf
from emgp.data.spec import Chunk, Spec
from emgp.data.task import Task, is_discrete
from emgp.stages.pipeline import in_a_row
from emgp.stages.stage import Stage

KEPT_BYTES = 1 << 28


@dataclass(frozen=True)
class Piece:
    """The samples `start:stop` of a source file."""

    source: str
    start: int
    stop: int


@dataclass(frozen=True, eq=False, repr=False)
class Example:
    """One unbroken stream, as it reaches some stage.

    `truth` stays at the recording's `rate` whatever the frames become: a class index or -1 for each
    sample, or targets with NaN where they are unknown.

    Attributes:
        frames: `(time, *spec.shape)`, on the clock of `spec`.
        truth: `(samples,)` or `(samples, targets)`.
        rate: Of the truth, in Hz.
        subject, session: Whose it is, if that is known.
        pieces: The parts of files that were joined to make it, in order.
    """

    frames: Chunk
    spec: Spec
    truth: NDArray[Any]
    rate: float
    subject: str = ""
    session: str = ""
    pieces: tuple[Piece, ...] = ()

    def __repr__(self) -> str:
        return (
            f"<Example: {len(self.frames)} frames of {self.spec.shape}, {len(self.pieces)} pieces>"
        )

    @property
    def nbytes(self) -> int:
        """The memory that its frames and truth take."""
        return self.frames.nbytes + np.asarray(self.truth).nbytes

    @property
    def targets(self) -> NDArray[Any]:
        """The truth at each frame's stamp."""
        return self.truth_at(self.spec.times(len(self.frames)))

    def truth_at(self, times: NDArray[np.float64]) -> NDArray[Any]:
        """The truth at these seconds from the first sample."""
        samples = (times * self.rate + 1e-6).astype(np.intp)
        return np.asarray(self.truth.take(samples, axis=0, mode="clip"))

    @property
    def trials(self) -> NDArray[np.intp]:
        """The `(start, stop)` in samples of each stretch of one piece and one class."""
        edges = np.cumsum([0, *(piece.stop - piece.start for piece in self.pieces)])
        changes = np.flatnonzero(np.diff(self.truth)) + 1 if is_discrete(self.truth) else edges
        edges = np.union1d(np.append(edges, len(self.truth)), changes)
        return np.column_stack([edges[:-1], edges[1:]])

    def through(self, stage: Stage) -> Example:
        """The same stream as it leaves a bound stage."""
        return replace(self, frames=stage.run(self.frames), spec=stage.output)


@dataclass(frozen=True)
class Lazy:
    """Examples that are made anew on each pass, so that only one is in memory at a time."""

    make: Callable[[], Iterable[Example]]

    def __iter__(self) -> Iterator[Example]:
        return iter(self.make())


class _Passed:
    """Examples as they leave a stage. A whole pass that fits in `KEPT_BYTES` is not made again."""

    def __init__(self, source: Iterable[Example], stage: Stage) -> None:
        self._source, self._stages = source, [stage]

    def __iter__(self) -> Iterator[Example]:
        source, stages = self._source, self._stages
        while isinstance(source, _Passed):  # one program, with nothing kept on the way
            stages, source = source._stages + stages, source._source
        if not stages:
            yield from source
            return
        whole = in_a_row(stages, stages[0].input).compiled()
        run, kept, size = whole.reusable(), [], 0
        for arriving in source:
            frames = run(arriving.frames).view()
            frames.flags.writeable = False  # later stages learn from the same memory
            example = replace(arriving, frames=frames, spec=whole.output)
            kept.append(example)
            size += example.nbytes
            if size > KEPT_BYTES:
                kept.clear()
            yield example
        if size <= KEPT_BYTES:
            self._source, self._stages = kept, []


@dataclass(frozen=True)
class TrainingData:
    """All that fitting may see, read-only. Over much data, each pass reruns the earlier stages.

    `train` and `validation` are streams with the truth of `task`, and may be passed over many
    times. `seed` is for every random choice of a fit.
    `journal` collects a row for each epoch, from which the report draws the learning curves.
    `fingerprints()` identifies the recordings behind both sides; it is None if they are unknown.
    """

    train: Iterable[Example]
    validation: Iterable[Example]
    task: Task
    seed: int = 0
    journal: list[dict[str, Any]] = field(default_factory=list)
    fingerprints: Callable[[], Sequence[NDArray[Any]]] | None = None

    def through(self, stage: Stage) -> TrainingData:
        """The same data as it leaves a fitted stage."""
        train, validation = _Passed(self.train, stage), _Passed(self.validation, stage)
        return replace(self, train=train, validation=validation)

    def mapped(self, change: Callable[[Example], Example]) -> TrainingData:
        """The same data, with `change` applied to each example anew on every pass."""
        train = Lazy(lambda: map(change, self.train))
        validation = Lazy(lambda: map(change, self.validation))
        return replace(self, train=train, validation=validation)

    def pooled(self) -> TrainingData:
        """The same data, all of it for training. It is for a fit that has nothing to choose."""
        return replace(self, train=Lazy(lambda: chain(self.train, self.validation)), validation=())

    def kept(self) -> TrainingData:
        """The same data, computed once. What is too much for memory goes to a temporary file."""
        return replace(self, train=Shelf(self.train), validation=Shelf(self.validation))
