"""What the columns of any table hold, by their names and their first cells."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from emgp.reading import LABEL_NAMES, Channel, Likeness, Request, Selection, seconds_in

from .cells import MISSING, as_float, is_figure, is_number

Cells = Sequence[str]
"""Some consecutive cells of one column."""

FIRST_ROWS, MORE_ROWS = 40, 2000

_TIME = re.compile(
    r"(.*[\W_])?(time([\W_]?stamps?|[\W_]series)?|zeit|temps|tiempo)([\W_].*)?"
    r"|(t|elapsed)([_ ]([mμun]?s|sec(ond)?s?))?|(milli)?sec(ond)?s?|millis|micros"
)
_WRITTEN_TIME = re.compile(r"(\d{4}-\d\d-\d\d[ T])?\d+:\d\d(:\d\d)?[.,]\d+.*|\d+:\d\d:\d\d")
_BARE_EMG = re.compile(r"[\W_]*(raw)?[\W_]*s?(emg|exg|myo\w*)[\W_]*(raw|ch\w*)?[\W_\d]*", re.I)


def with_roles(
    columns: Sequence[Channel], cells: Sequence[Cells], more_of: Callable[[int], Cells]
) -> list[Channel]:
    """The `columns`, with the time, the labels, text and empty ones marked as such.

    `cells` are each column's first few, and `more_of` gives up to `MORE_ROWS` of one column.
    """
    columns = list(columns)
    keys = [column.name.casefold() for column in columns]
    words = [c for c, own in enumerate(cells) if holds_words(own) and "emg" not in keys[c]]
    for c in words:
        columns[c] = replace(columns[c], emg=False, doubt="it holds text")
    climbing = [
        c for c in _climbing(columns, cells) if columns[c].name or _keeps_climbing(more_of(c))
    ]
    for c in climbing:
        columns[c] = replace(columns[c], emg=False, doubt="it climbs like a counter")
    clocks = _clocks(columns, cells, words) or [c for c in climbing if _is_a_clock(columns[c])]
    roles = dict.fromkeys(_unused(keys, cells), Channel.EMPTY) | dict.fromkeys(clocks, Channel.TIME)

    stems = [re.sub(r"[ _]?(id|name|number|no)$", "", key) for key in keys]
    labels = [stems.index(name) for name in LABEL_NAMES if name in stems]
    if not any(keys):
        labels = [c for c in words if c not in clocks]
        labels = labels if len(labels) == 1 else []
    roles |= dict.fromkeys(labels[:1], Channel.LABELS)
    for c, role in roles.items():
        columns[c] = replace(columns[c], role=role)
    return _by_their_neighbours(columns)


def label_candidates(selection: Selection, cells: Sequence[Cells], request: Request) -> list[int]:
    """The unread columns of words or whole numbers that may hold labels, under another name."""
    if selection.labels or request.channels or not request.wants_labels:
        return []

    def may_hold_labels(index: int) -> bool:
        column, own = selection.channels[index], cells[index]
        is_steady = sum(a != b for a, b in pairwise(own)) <= len(own) / 10
        is_flag = column.name.casefold().startswith(LABEL_NAMES)  # such as `class_2`
        is_unknown = Channel(column.name).likeness == Likeness.UNSAID
        if column.role or not is_steady or not (is_unknown or is_flag):
            return False
        is_whole = all(is_number(cell) and as_float(cell).is_integer() for cell in own)
        return holds_words(own) or (is_whole and (is_flag or index in selection.rivals))

    taken = set(selection.indices)
    return [c for c in range(len(selection.channels)) if c not in taken and may_hold_labels(c)]


def holds_words(cells: Cells) -> bool:
    """Whether a column is text. Numbers that are only badly written are not."""
    filled = [cell for cell in cells if cell not in MISSING]
    return 2 * sum(map(is_figure, filled)) < len(filled)


def _ticks(cells: Cells, evenly: bool) -> bool:
    """Whether a column climbs like a clock. One that does not climb `evenly` may be a signal."""
    if min(_steps(cells[:6]), default=0) < 0:  # as in nearly every signal, so look no further
        return False
    steps = _steps(cells)
    if not steps or steps[0] < 0:
        return False
    if as_float(cells[0]) > 1e9:  # since 1970
        return True
    # Many steps in a row that all rise are no signal's, however uneven they are.
    spread = 1.003 if evenly else 1.5 if len(steps) < 30 else 20
    return steps[0] > 0 and steps[-2] < spread * steps[0]


def counts_rows(cells: Cells) -> bool:
    """Whether a column climbs like an index."""
    return _ticks(cells, evenly=False)


def _steps(cells: Cells) -> list[float]:
    if len(cells) < 5 or not all(map(is_number, cells)):
        return []
    return sorted(b - a for a, b in pairwise(map(as_float, cells)))


def _climbing(columns: list[Channel], cells: Sequence[Cells]) -> list[int]:
    """The first column, nameless ones and those in seconds, if they climb. None if all do."""
    if all(_ticks(own, evenly=True) for own in cells):
        return []
    return [
        c
        for c, column in enumerate(columns)
        if c == 0 or not column.name or seconds_in(column.unit)
        if _ticks(cells[c], evenly=not seconds_in(column.unit) and (c > 0 or bool(column.name)))
    ]


def _keeps_climbing(cells: Cells) -> bool:
    """An envelope may start with a long rise. It then falls too, and a clock only when it wraps."""
    values = [as_float(cell) for cell in cells if is_number(cell)]
    falls = sum(b < a for a, b in pairwise(values))
    return falls <= len(values) / 20


def _is_a_clock(column: Channel) -> bool:
    """Whether a column that climbs is the time, and no count or distance."""
    last_word = re.split("[ _]", column.name.casefold())[-1]
    return last_word in ("", "clock", "stamp") or bool(seconds_in(column.unit or last_word))


def _clocks(columns: list[Channel], cells: Sequence[Cells], words: list[int]) -> list[int]:
    """The columns named as time. Failing those, one whose cells can only be times."""
    named = []
    for c, column in enumerate(columns):
        key = column.name.casefold()
        never_falls = min(_steps(cells[c]), default=0) >= 0 if key == "ts" else False  # or a muscle
        if _TIME.fullmatch(key) or never_falls or (key == "x" and column.unit in ("s", "S")):
            named.append(c)
    written = [c for c in words if _WRITTEN_TIME.fullmatch(cells[c][0])]
    nameless = [c for c, column in enumerate(columns) if not column.name]
    since_1970 = [c for c in nameless if _ticks(cells[c], True) and as_float(cells[c][0]) > 1e9]
    return named or written[:1] + since_1970


def _unused(keys: list[str], cells: Sequence[Cells]) -> set[int]:
    """Without a header, an empty column between others is a channel that starts with a dropout."""
    used = [c for c, key in enumerate(keys) if key or any(cells[c])]
    return set(range(len(keys))) - set(used if any(keys) else range(used[0], used[-1] + 1))


def _by_their_neighbours(columns: list[Channel]) -> list[Channel]:
    """A few names that happen to say EMG, such as `EMG calf`, do not shut out the other muscles."""
    unsaid = [c for c, column in enumerate(columns) if column.likeness == Likeness.UNSAID]
    said = [column for column in columns if column.likeness == Likeness.EMG]
    if 0 < len(said) <= len(unsaid) and not any(_BARE_EMG.fullmatch(one.name) for one in said):
        for c in unsaid:
            if columns[c].unit == said[0].unit:
                columns[c] = replace(columns[c], kind="EMG")
    return columns
