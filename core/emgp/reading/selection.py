"""Which of a file's columns are the channels, the time, the labels, the targets and the factors."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from emgp.base.errors import EmgpError
from emgp.reading.channels import Channel, Likeness, find_columns
from emgp.reading.description import NONE, Description
from emgp.reading.findings import LeftOut
from emgp.reading.units import is_not_voltage


@dataclass(frozen=True)
class Selection:
    """All the columns of a file, and the indices of those to read.

    Attributes:
        channels: Every column.
        indices: Those of the EMG, in order.
        rivals: Those left out that may be EMG too.
        time: That of the time stamps.
        labels: That of the labels, or several if they are one-hot.
        targets: Those of the values to regress.
        factors: That of each factor, by the factor's name.
        renamed: The name that the user gives a channel, by its index.
    """

    channels: Sequence[Channel]
    indices: Sequence[int]
    rivals: Sequence[int] = ()
    time: int | None = None
    labels: Sequence[int] = ()
    targets: Sequence[int] = ()
    factors: Mapping[str, int] = field(default_factory=dict)
    renamed: Mapping[int, str] = field(default_factory=dict)

    @property
    def chosen(self) -> list[Channel]:
        """The EMG channels."""
        return [self.channels[index] for index in self.indices]

    @property
    def beside(self) -> list[int]:
        """The other columns to read, which a reader gives as `Contents.columns`."""
        time = [] if self.time is None else [self.time]
        return list(dict.fromkeys([*time, *self.labels, *self.targets, *self.factors.values()]))

    @property
    def names(self) -> tuple[str, ...] | None:
        """The chosen channels' names, each different, or None if they have none."""
        given = [self.renamed.get(index, self.channels[index].name) for index in self.indices]
        seen: Counter[str] = Counter()
        names = []
        for number, name in enumerate(given, 1):
            name = name or str(number)
            seen[name] += 1
            names.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
        return tuple(names) if any(given) else None

    def title(self, index: int) -> str:
        """What a message calls the column at `index`."""
        return self.channels[index].name or f"column {index + 1}"

    def entry(self, index: int) -> str:
        """What a description calls the column at `index`: its name, if no other has it."""
        name = self.channels[index].name
        is_unique = self._uses[name.casefold()] == 1
        return name if name and is_unique and "," not in name else str(index + 1)

    @cached_property
    def _uses(self) -> Counter[str]:
        return Counter(channel.name.casefold() for channel in self.channels)

    def left_out(self) -> tuple[LeftOut, ...]:
        """Each column that is no channel, with the reason."""
        taken = set(self.indices)
        return tuple(
            LeftOut(self.title(index), self.why(index), channel.rate, channel.unit or None)
            for index, channel in enumerate(self.channels)
            if index not in taken and (channel.name or channel.role != Channel.EMPTY)
        )

    def why(self, index: int) -> str:
        """Why the column at `index` is no channel."""
        channel, first = self.channels[index], self.channels[self.indices[0]]
        if channel.role or channel.doubt:
            return channel.role or channel.doubt
        if is_not_voltage(channel.unit):
            return f"in {channel.unit}"
        if channel.likeness <= Likeness.BIOPOTENTIAL:
            return "not EMG"
        if channel.rate != first.rate:
            return f"at {channel.rate:.7g} Hz" if channel.rate else "at another rate"
        if channel.clock != first.clock:
            rate = f", also at {channel.rate:.7g} Hz" if channel.rate else ""
            return f"on another clock: {channel.clock}{rate}"
        return "not named EMG" if index in self.rivals else "not among the stated channels"


def select(channels: Sequence[Channel], stated: Description) -> Selection:
    """The stated columns. By default, the channels are the most EMG that shares a clock."""
    channels = list(channels)
    time = _assign(channels, stated.time, Channel.TIME, "time column")
    try:
        labels = _assign(channels, stated.label_column, Channel.LABELS, "label column")
    except EmgpError:  # the reader may know it as something else than a column
        labels = []
    targets = find_columns(stated.targets, channels, "target")
    targets = targets or [c for c, channel in enumerate(channels) if channel.role == Channel.TARGET]
    factors = {
        name: find_columns([column], channels, "factor column")[0]
        for name, column in stated.factors.items()
    }
    roles = dict.fromkeys(targets, Channel.TARGET)
    roles |= {c: f"the {name}" for name, c in factors.items()}
    for index, role in roles.items():
        channels[index] = replace(channels[index], role=role)
    if not stated.wants_labels:
        labels = []
    elif not stated.label_column:
        labels = [index for index in labels if index not in roles]

    rivals: list[int] = []
    renamed: dict[int, str] = {}
    if stated.channels:
        indices, renamed = _stated_channels(channels, stated.channels)
    else:
        indices, rivals = _likeliest_channels(channels)
    on_the_left = [index for index in time if index < indices[0]]
    clock = on_the_left[-1] if on_the_left else next(iter(time), None)
    selection = Selection(channels, indices, rivals, clock, labels, targets, factors, renamed)
    _refuse_other_clocks(selection, [*indices, *targets])
    _refuse_other_clocks(
        selection, [indices[0], *(c for c in selection.beside if channels[c].rate)]
    )
    return selection


def _assign(channels: list[Channel], stated: str | None, role: str, what: str) -> list[int]:
    """The columns that have a role. Stated ones take it from those that the reader gave it."""
    holders = [index for index, channel in enumerate(channels) if channel.role == role]
    if stated is None:
        return holders
    for index in holders:
        channels[index] = replace(channels[index], role="", emg=False)
    if stated == NONE:
        return []
    is_a_name = any(channel.name == stated for channel in channels)
    holders = find_columns([stated] if is_a_name else stated.split(","), channels, what)
    for index in holders:
        channels[index] = replace(channels[index], role=role)
    return holders


def _stated_channels(
    channels: Sequence[Channel], entries: Sequence[str]
) -> tuple[list[int], dict[int, str]]:
    """Their indices, and the name of each that is given as `NAME=COLUMN`."""
    indices: list[int] = []
    renamed: dict[int, str] = {}
    for entry in entries:
        is_a_name = any(channel.name == entry for channel in channels)
        name, _, column = ("", "", entry) if is_a_name else map(str.strip, entry.rpartition("="))
        found = find_columns([column], channels, "channel")
        indices += found
        if name:
            renamed |= dict.fromkeys(found, name)
    for index in indices:
        if channels[index].role:
            raise EmgpError(
                f"column {index + 1} holds {channels[index].role}, and is no channel; the numbers "
                "in --channels count all of the file's columns"
            )
    if len(set(indices)) < len(indices):
        raise EmgpError("a channel is listed twice; list each once")
    return indices, renamed


def _likeliest_channels(channels: Sequence[Channel]) -> tuple[list[int], list[int]]:
    """The channels, and their rivals."""
    likeness = [channel.likeness for channel in channels]
    best = max(likeness, default=Likeness.OTHER)
    if best == Likeness.OTHER:
        held = ", ".join(channel.name for channel in channels[:12] if channel.name) or "none"
        raise EmgpError(f"it has no EMG channel (found: {held}); name the channels with --channels")
    likeliest = [index for index, own in enumerate(likeness) if own == best]
    likeliest = [index for index in likeliest if not channels[index].doubt] or likeliest
    counts = Counter(_timing(channels[index]) for index in likeliest)
    timing = max(counts, key=lambda timing: (counts[timing], timing[0]))
    indices = [index for index in likeliest if _timing(channels[index]) == timing]
    possible = {index for index, own in enumerate(likeness) if own >= min(best, Likeness.UNSAID)}
    return indices, sorted(possible - set(indices))


def _refuse_other_clocks(selection: Selection, indices: Sequence[int]) -> None:
    first = selection.channels[indices[0]]
    for index in indices:
        other = selection.channels[index]
        if _timing(other) == _timing(first):
            continue
        pair = f"{selection.title(indices[0])} and {selection.title(index)}"
        if other.rate != first.rate:
            raise EmgpError(f"{pair} differ in rate; choose columns of one rate")
        rate = f", both at {first.rate:g} Hz" if first.rate else ""
        raise EmgpError(
            f"{pair} are on two clocks ({first.clock} and {other.clock}){rate}; choose one"
        )


def _timing(channel: Channel) -> tuple[float, str]:
    return channel.rate or 0.0, channel.clock
