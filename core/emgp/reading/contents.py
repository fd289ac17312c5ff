"""What passes between `emgp.read` and a reader."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emgp.base.errors import EmgpError
from emgp.data.montage import Montage
from emgp.data.recording import MAX_CHANNELS, Recording
from emgp.reading.channels import Channel, find_columns
from emgp.reading.description import Description
from emgp.reading.findings import LeftOut
from emgp.reading.selection import Selection, select

MAX_FILE_BYTES = 32 << 30
MAX_VALUES = 1 << 31

LABEL_NAMES = (
    "label",
    "labels",
    "restimulus",
    "gesture",
    "class",
    "stimulus",
    "target",
    "activity",
    "motion",
    "movement",
)
"""Columns and variables that hold labels, the most telling first."""
RATE_NAME = re.compile(
    r"(?:emg[ _]?)?(?:sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?)"
    r"|frequency|rate|fs|srate|sfreq|fsamp)",
    re.I,
)
"""Matches the name of a variable or header field that holds the rate."""


class Event(NamedTuple):
    """An annotation: its `onset` and `duration` in seconds, and its `text`."""

    onset: float
    duration: float
    text: str


@dataclass(frozen=True, repr=False)
class Request(Description):
    """A `Description`, as a reader gets it.

    Attributes:
        in_blocks: Whether the reader may give just the first samples, and the rest as `following`.
        default_rate: The rate, in Hz, of the model that will take the file and check its channels.
        labels: False if the labels are of no use, so that nothing need be asked about them.
    """

    in_blocks: bool = False
    default_rate: float | None = None
    labels: bool = True

    @property
    def wants_labels(self) -> bool:
        """Whether labels are read."""
        return self.labels and super().wants_labels

    def pick(self, channels: Sequence[Channel], length: int = 0) -> Selection:
        """Which of a file's `channels` to read, and which other columns.

        Given the `length` in samples, it refuses too much data before it is loaded.
        """
        selection = select(channels, self if self.labels else self._as_far_as(channels))
        check_size((length, len(selection.indices)))
        check_size((length * len(selection.beside), 1))
        return selection

    def _as_far_as(self, channels: Sequence[Channel]) -> "Request":
        """Without the targets and factors that a file lacks, which decoding it does not need."""

        def is_there(entry: str) -> bool:
            try:
                return bool(find_columns([entry], channels, "column"))
            except EmgpError:
                return False

        factors = {name: entry for name, entry in self.factors.items() if is_there(entry)}
        return replace(self, targets=list(filter(is_there, self.targets)), factors=factors)


@dataclass(frozen=True)
class Contents:
    """What a reader found. `emgp.read` settles the rate, unit, gaps and labels from it.

    Attributes:
        format: The name of the format, for the user.
        samples: Those of the selected channels, shaped `(time, channels)`.
        selection: What `Request.pick` gave.
        rate: The rate that the file states, in Hz, where the channels have none of their own.
        times: A stamp for each sample, where they are not among the columns.
        tick: The seconds in one unit of `times`, or None where the file does not say.
        gaps: The samples known to follow a break, besides those that `times` shows.
        losses: How many samples a counter shows to be lost before some.
        labels: One for each sample, where they are not among the columns. NaN or `""` is none.
        events: On the clock of `times`, or else in seconds from the first sample.
        markers: Texts by sample. They are kept as annotations, and never taken for labels.
        repetition: One number, or one for each sample.
        montage: Where the electrodes lie.
        following: Later blocks. Each starts with the last sample of the one before, so that a gap
            between them shows.
        columns: The values, shaped `(time,)`, of each column in `selection.beside`, by its index.
        left_out: What else the file holds that is not among the selection's columns.
        simulated: Whether the file says that no person made it.
    """

    format: str
    samples: NDArray[Any]
    selection: Selection
    rate: float | None = None
    times: NDArray[np.float64] | None = None
    tick: float | None = 1.0
    gaps: Sequence[int] = ()
    losses: Mapping[int, int] = field(default_factory=dict)
    labels: NDArray[Any] | None = None
    events: Sequence[Event] = ()
    markers: Mapping[int, str] = field(default_factory=dict)
    repetition: int | NDArray[np.integer] = 0
    montage: Montage = field(default_factory=Montage)
    following: Iterable["Contents"] = ()
    columns: Mapping[int, NDArray[Any]] = field(default_factory=dict)
    left_out: Sequence[LeftOut] = ()
    simulated: bool = False

    def column(self, index: int) -> NDArray[Any]:
        """The values of the column at `index`, which is one of `selection.beside`."""
        if index not in self.columns:
            raise EmgpError(
                f"the reader of {self.format} gives only channels, and not "
                f"{self.selection.title(index)} as {self.selection.why(index)}"
            )
        return self.columns[index]


@dataclass(frozen=True)
class Reader:
    """A file format. Of those that match a path, the one with the longest pattern reads it.

    Attributes:
        patterns: In lower case, for `Path.match`.
        read: Gives a file's contents.
        requires: What to install if its library is missing.
    """

    patterns: tuple[str, ...]
    read: Callable[[Path, Request], Contents]
    requires: str | None = None


@dataclass(frozen=True)
class DatasetFiles:
    """Single files that datasets read. It is given where a `Reader` is, so that a dataset's module
    is imported, and its `read` asked, only for a file that may be its own.

    Attributes:
        patterns: For each dataset's name, a pattern of its files, in lower case.
        fits: For a dataset whose `read` takes any table of the right width, whether a recording
            has the kind of values that its files hold.
    """

    patterns: Mapping[str, str]
    fits: Mapping[str, Callable[[Recording], bool]] = field(default_factory=dict)


def check_size(shape: Sequence[int]) -> None:
    """Refuse samples of a `shape`, `(time, channels)`, that is beyond the limits."""
    if shape[1] > MAX_CHANNELS:
        raise EmgpError(
            f"it has {shape[1]:,} channels, over the limit of {MAX_CHANNELS:,}; "
            "choose some with --channels"
        )
    if prod(shape) > MAX_VALUES:
        raise EmgpError(
            f"it holds {prod(shape):,} values, over the limit of {MAX_VALUES:,}; "
            "split it, or choose fewer --channels"
        )
