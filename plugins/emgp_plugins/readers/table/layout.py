"""What a table's header says about its columns."""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise

from emgp import EmgpError
from emgp.reading import LABEL_NAMES, RATE_NAME, Channel, split_unit

from .dialect import MISSING, SPACES, is_figure, is_number
from .head import COMMENT, Head

TIME = re.compile(
    r"(.*[\W_])?(time([\W_]?stamps?|[\W_]series)?|zeit|temps|tiempo)([\W_].*)?"
    r"|(t|elapsed)([_ ]([mμun]?s|sec(ond)?s?))?|ts|sec(ond)?s?|millis|micros"
)
SECONDS = {"s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0, "ms": 1e-3, "msec": 1e-3,
           "milliseconds": 1e-3, "millis": 1e-3, "us": 1e-6, "μs": 1e-6, "micros": 1e-6,
           "ns": 1e-9}  # fmt: skip

_FIGURE = r"(\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)"
_HERTZ = re.compile(rf"{_FIGURE} ?(k)?(?:hz|sps)?", re.I)
_UNIT = re.compile(
    rf"[\[(]?({_FIGURE} ?(k?hz|s)|[mμun]?v(olts?)?|[mμun]?s(ec)?|g|n|n\.mm|mm|deg|%|-)[\])]?", re.I
)
_RATE_KEY = rf"(?:{RATE_NAME.pattern})(?: ?[\[(]hz[\])])?"


@dataclass(frozen=True)
class Layout:
    columns: list[Channel]
    """One for each column. A column without a header has an empty name."""
    rate: float | None = None
    label: int | None = None
    labels_hold: bool = False
    """Whether a label lasts through the empty cells below it."""
    markers: int | None = None
    clocks: list[int] = field(default_factory=list)
    """Columns of time stamps. Each times the channels on its right."""
    counter: int | None = None
    """A column that counts samples, and wraps to zero."""


def plain_layout(head: Head) -> Layout:
    names, below = _header(head)
    unit = stated(head, r"units?", r"([mμun]?v)")
    columns = []
    for number, text in enumerate(names):
        name, own_unit = split_unit(text)
        column = Channel(name, own_unit or unit)
        for cell in (row[number] for row in below):
            if cell.lower().endswith("hz"):
                column = replace(column, rate=hertz(cell))
            elif cell.strip("-") and not cell[0].isdigit():
                column = replace(column, unit=cell.strip("[]()"))
        columns.append(column)
    cells = head.columns
    keys = [column.name.casefold() for column in columns]
    clocks = [
        c
        for c, key in enumerate(keys)
        if TIME.fullmatch(key) or (key, columns[c].unit) in (("x", "s"), ("x", "S"))
    ]
    # With a name, it may be an envelope that climbs for a while, or count something else than time.
    if _ticks(cells[0], 1.003 if keys[0] else 1.5) and not all(map(_ticks, cells)):
        clocks = clocks if clocks or keys[0] else [0]
        columns[0] = replace(columns[0], emg=False)
    words = [c for c, column in enumerate(cells) if _holds_words(column)]
    stems = [re.sub(r"[ _]?(id|name|number|no)$", "", key) for key in keys]
    label = next((stems.index(name) for name in LABEL_NAMES if name in stems), None)
    if not any(keys):
        clocks += [c for c in words if ":" in cells[c][0]]
        label = next((c for c in words if c not in clocks), None)
    used = [c for c in range(head.width) if keys[c] or any(cells[c])]
    # Without a header, an empty column between others is a channel that starts with a dropout.
    unused = set(range(head.width)) - set(used if any(keys) else range(used[0], used[-1] + 1))
    for c in {*words, *clocks, *unused}:
        if c in clocks or "emg" not in keys[c]:
            columns[c] = replace(columns[c], emg=False)
    markers = next(
        (c for c, key in enumerate(keys) if re.fullmatch(r"(marker|event)s?( channel)?", key)), None
    )
    rate = hertz(stated(head, _RATE_KEY, f"({_HERTZ.pattern})") or "")
    return Layout(columns, rate, label, markers=markers, clocks=clocks)


def hertz(text: str) -> float | None:
    """The rate in a text like `2 kHz`. None for `1,000`, which reads in two ways."""
    match = _HERTZ.fullmatch(text)
    if not match or (not match[2] and re.fullmatch(r"\d[.,]\d{3}", match[1])):
        return None
    return float(match[1].replace(",", ".")) * (1000 if match[2] else 1)


def stated(head: Head, key: str, value: str) -> str | None:
    """A value in the title block: in its key's cell, in the next cell, or in the cell below."""
    for row, below in pairwise([*head.above, []]):
        for c, cell in enumerate(row):
            if match := re.match(rf"(?:{key})(?:[\s:=]+(.*))?$", cell, re.I):
                if inline := match[match.re.groups]:
                    after = row[c + 1] if head.dialect.separator == "," and row[c + 1 :] else ""
                    places = [f"{inline},{after}" if after[:1].isdigit() else inline]
                else:
                    places = [" ".join(row[c + 1 : c + 4]).lstrip(":= "), *below[c : c + 1]]
                for place in places:
                    if found := re.match(rf"{value}(?![\w.,])", place, re.I):
                        return found[1].strip()
    return None


def _header(head: Head) -> tuple[list[str], list[list[str]]]:
    """The row of column names, and the rows of units or rates below it."""
    below: list[list[str]] = []
    for row in reversed(head.above):
        if len(row) == head.width - 1 > 1 and head.sample[0][-1]:
            row = ["", *row] if _ticks([cells[0] for cells in head.sample]) else row
        filled = [cell for cell in head.padded(row) if cell]
        units = sum(bool(_UNIT.fullmatch(cell)) for cell in filled)
        label_without_samples = len(filled) <= 1 and not row[0] and is_figure(head.sample[0][0])
        if 2 * units > len(filled) + (len(row) > head.width):
            below.append(head.padded(row))
        elif _is_header(row, head):
            return head.padded(row), below
        elif not label_without_samples:
            _refuse_misfit(row, head)
            break
    _refuse_split_decimals(head)
    return [""] * head.width, below


def _is_header(row: list[str], head: Head) -> bool:
    used = [c for c, cells in enumerate(head.columns) if any(cells)]
    names = head.padded(row)
    if (
        len(row) <= used[-1]
        or (head.dialect.separator == SPACES and len(row) != head.width)
        or (re.search(r"[:=]\s*[\d.]*( ?k?Hz)?$", names[0]) and len(used) < 3)
    ):
        return False
    return 2 * sum(bool(names[c]) for c in used) > len(used) - (not names[0]) and any(names)


def _refuse_misfit(row: list[str], head: Head) -> None:
    line = next(line for line in reversed(head.text.lines[: head.start]) if line.strip())
    if (
        len(row) > 1
        and all(row)
        and head.dialect.separator != SPACES
        and not (COMMENT.match(line) or any(map(is_number, row)) or re.search("[:=]", line))
    ):
        raise EmgpError(
            f"the header names {len(row)} columns but line {head.start + 1} has {head.width} "
            "fields; name every column, and keep the separator out of the numbers"
        )


def _refuse_split_decimals(head: Head) -> None:
    """One column with decimal commas looks like two columns of integers."""
    pairs = [row for row in head.sample if len(row) == 2]
    if (
        head.dialect.separator == ","
        and len(pairs) == len(head.sample) > 8
        and all(a.lstrip("-").isdigit() and b.isdigit() for a, b in pairs)
        and len({b for _, b in pairs}) > 4
        and any(a[0] == "-" or b != str(int(b)) for a, b in pairs)
    ):
        raise EmgpError(
            f"{','.join(pairs[0])!r} could be one number with a decimal comma, or two; "
            "save the table with decimal points, or name both columns in a header"
        )


def _holds_words(cells: tuple[str, ...]) -> bool:
    """Whether a column is text. Numbers that are only badly written are not."""
    filled = [cell for cell in cells if cell not in MISSING]
    return 2 * sum(map(is_figure, filled)) < len(filled)


def _ticks(cells: tuple[str, ...] | list[str], spread: float = 1.5) -> bool:
    """Whether a column climbs like a clock, by steps within `spread` times the shortest."""
    if len(cells) < 5 or not all(map(is_number, cells)):
        return False
    values = [float(cell.replace(",", ".").replace("\u2212", "-")) for cell in cells]
    steps = sorted(b - a for a, b in pairwise(values))
    even = steps[0] > 0 and steps[-2] < spread * steps[0]
    since_1970 = values[0] > 1e9 and steps[0] >= 0
    return even or since_1970
