"""A stretch of signal and what is known about it."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emgp.base.errors import EmgpError, check_type
from emgp.data.montage import Montage

Label = int | float | str
"""A class as the user's data names it."""

MAX_CHANNELS = 4096
MAX_RATE = 200_000.0

BUILT_IN_FACTORS = ("subject", "session", "label", "repetition")
_PER_SAMPLE = ("samples", "labels", "targets", "valid", "repetition")


class Annotation(NamedTuple):
    """A note on the samples `start:stop`."""

    start: int
    stop: int
    text: str


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """A stretch of signal, and what is known about it.

    Attributes:
        samples: `(time, channels)`, of any real dtype, with NaN where one is missing.
        rate: Samples a second, in Hz.
        unit: Of the samples, as in `"uV"`. None is unknown, and stays so.
        channels: A name for each, or None.
        montage: Where the electrodes are.
        labels: `(time,)`, the user's own label of each sample: numbers or words. None or NaN is
            no label.
        label_names: What to show for each label. The one named `rest` is rest.
        targets: `(time, targets)`, the values to regress.
        target_names: A name for each target.
        target_unit: Of the targets.
        valid: `(time,)`, false where the label or the targets are unknown.
        subject: Who was recorded.
        session: Which wearing of the electrodes this is.
        repetition: One number, or one for each sample.
        source: The file that it came from.
        gaps: The samples before which time jumps.
        annotations: Notes on spans of samples.
        factors: Any other conditions by name, as in `{"day": 2, "posture": "raised"}`. Splits
            can go by them, and scores come by them.
        simulated: Whether no person made it, as with the simulated wearer. Reports then say so.

    >>> recording = Recording(np.zeros((3000, 8)), rate=1000, labels=np.full(3000, "rest"))
    >>> recording[:500]
    <Recording: 8 channels, 0.500 s at 1000 Hz>
    """

    samples: NDArray[Any]
    rate: float
    unit: str | None = None
    channels: tuple[str, ...] | None = None
    montage: Montage = field(default_factory=Montage)
    labels: NDArray[Any] | None = None
    label_names: Mapping[Label, str] = field(default_factory=dict)
    targets: NDArray[np.floating] | None = None
    target_names: tuple[str, ...] = ()
    target_unit: str | None = None
    valid: NDArray[np.bool_] | None = None
    subject: str = ""
    session: str = ""
    repetition: int | NDArray[np.integer] = 0
    source: str = ""
    gaps: tuple[int, ...] = ()
    annotations: tuple[Annotation, ...] = ()
    factors: Mapping[str, Label] = field(default_factory=dict)
    simulated: bool = False

    def __post_init__(self) -> None:
        check_samples(self.samples)
        length, width = self.samples.shape
        if not 0 < width <= MAX_CHANNELS:
            raise EmgpError(
                f"A recording has 1 to {MAX_CHANNELS} channels, not {width}. "
                "Samples are shaped (time, channels)."
            )
        check_rate(self.rate)
        self._take_truth()
        check_type(self.montage, Montage, "montage is an emgp.Montage, such as Montage.ring(8)")
        check_type(self.label_names, Mapping, "label_names is a dictionary")
        if self.channels is not None and len(self.channels) != width:
            raise EmgpError(f"There are {len(self.channels)} names for {width} channels.")
        taken = self.factors.keys() & BUILT_IN_FACTORS
        if taken:
            raise EmgpError(
                f"'{min(taken)}' is no factor of your own. Set the recording's field for it."
            )
        highest = max(self.montage.channels, default=0)
        if highest >= width:
            raise EmgpError(f"The montage needs {highest + 1} channels; the recording has {width}.")
        for name, values in self.per_sample().items():
            if len(values) != length:
                raise EmgpError(f"'{name}' has {len(values)} rows for {length} samples.")

    def _take_truth(self) -> None:
        """Makes arrays of lists and columns, repeats a lone label, and names unnamed targets."""
        if self.labels is not None:
            labels = np.asarray(self.labels)
            if labels.shape[1:] not in ((), (1,)):
                raise EmgpError(f"Labels are one for each sample, not shaped {labels.shape}.")
            labels = labels.reshape(-1) if labels.ndim else np.full(len(self), labels)
            object.__setattr__(self, "labels", labels)
            if labels.dtype == object and len(labels) == len(self):
                self._take_objects(labels)
        if self.targets is not None:
            targets = np.atleast_1d(self.targets)
            targets = targets[:, None] if targets.ndim == 1 else targets
            count = targets.shape[1]
            names = tuple(self.target_names) or tuple(f"target{n + 1}" for n in range(count))
            if len(names) != count:
                raise EmgpError(f"There are {len(names)} names for {count} targets.")
            object.__setattr__(self, "targets", targets)
            object.__setattr__(self, "target_names", names)

    def _take_objects(self, labels: NDArray[Any]) -> None:
        """Makes words or numbers of a data frame's column, in which None or NaN is no label."""
        known = np.array([isinstance(one, str | Real) and one == one for one in labels], bool)
        filled = np.where(known, labels, labels[known][0] if known.any() else 0)
        object.__setattr__(self, "labels", np.array(filled.tolist()))
        if not known.all():
            object.__setattr__(self, "valid", known if self.valid is None else known & self.valid)

    def per_sample(self) -> dict[str, Any]:
        """The fields that have a row for each sample."""
        fields = {name: getattr(self, name) for name in _PER_SAMPLE}
        given = {name: own for name, own in fields.items() if not isinstance(own, int | None)}
        return {name: values for name, values in given.items() if np.ndim(values)}

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, span: slice) -> Recording:
        """The samples in `span` with their labels, as a view."""
        if not isinstance(span, slice):
            raise EmgpError("A Recording is no array, and takes only slices. Use its .samples.")
        first, last, step = span.indices(len(self))
        if step != 1:
            raise EmgpError("A slice of a recording takes no step, since its rate would be wrong.")
        inside = self.gaps[bisect_right(self.gaps, first) : bisect_left(self.gaps, last)]
        notes = (
            Annotation(max(start, first) - first, min(stop, last) - first, text)
            for start, stop, text in self.annotations
            if start < last and max(stop, start + 1) > first
        )
        parts = {name: rows[span] for name, rows in self.per_sample().items()}
        gaps = tuple(gap - first for gap in inside)
        return unchecked_copy(self, gaps=gaps, annotations=tuple(notes), **parts)

    def segments(self) -> list[Recording]:
        """The unbroken parts between the gaps."""
        if not self.gaps:
            return [self]
        return [self[start:stop] for start, stop in pairwise((0, *self.gaps, len(self)))]

    def trials(self) -> list[tuple[Label | None, int, int]]:
        """The label, start and stop of each stretch of one label. None is no label."""
        labels = self.labels
        if labels is None or not len(self):
            return []
        valid = np.ones(len(self), bool) if self.valid is None else self.valid
        valid = valid & ~np.isnan(labels) if labels.dtype.kind == "f" else valid
        changes = ((labels[1:] != labels[:-1]) & valid[1:]) | (valid[1:] != valid[:-1])
        starts = np.flatnonzero(np.r_[True, changes])
        names = [
            a if b else None for a, b in zip(labels[starts].tolist(), valid[starts], strict=True)
        ]
        return list(zip(names, starts.tolist(), [*starts[1:].tolist(), len(self)], strict=True))

    def __repr__(self) -> str:
        return f"<Recording: {self.width} channels, {self.duration:.3f} s at {self.rate:g} Hz>"

    @property
    def width(self) -> int:
        """The number of channels."""
        return int(self.samples.shape[1])

    @property
    def duration(self) -> float:
        """In seconds, without the gaps."""
        return len(self) / self.rate

    def channel_name(self, index: int) -> str:
        """The name of the channel in this column, or its number from 1."""
        return self.channels[index] if self.channels else str(index + 1)

    def label_name(self, label: Label) -> str:
        """What to show for a `label`: its name, or else the label itself."""
        return self.label_names.get(label, str(label))


def check_rate(rate: float) -> None:
    if isinstance(rate, str | None):
        raise EmgpError(f"The rate is a number of hertz, not {rate!r}.")
    if not 0 < rate <= MAX_RATE:
        raise EmgpError(f"The rate must be above 0 and at most {MAX_RATE:g} Hz, not {rate:g}.")


def check_samples(samples: NDArray[Any]) -> None:
    """Refuses all but an array of real numbers shaped `(time, channels)`."""
    check_type(samples, np.ndarray, "Samples must be a NumPy array", "Use np.asarray.")
    if samples.ndim != 2 or samples.dtype.kind not in "fiu":
        raise EmgpError(
            "Samples must be real numbers shaped (time, channels), "
            f"not {samples.dtype} shaped {samples.shape}."
        )


def unchecked_copy(recording: Recording, **changes: Any) -> Recording:
    """A copy of `recording` with `changes` to its fields. Unlike `replace`, it checks nothing."""
    copy = object.__new__(type(recording))
    vars(copy).update(vars(recording), **changes)
    return copy
