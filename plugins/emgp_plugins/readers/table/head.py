"""The top of a table: title lines, header rows, and where the numbers start."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice

from emgp import EmgpError
from emgp.reading import Text

from ..cells import MISSING, is_figure, is_number
from ..roles import FIRST_ROWS, MORE_ROWS
from .dialect import SPACES, Dialect, find_decimal, find_separator

MAX_COLUMNS = 8192
MAX_TITLE_LINES = 5000
COMMENT = re.compile(r'[\s"]*(#(?![A-Z/0]+[!?]|N/A)|%|//|```)')
"""Starts a comment line. A spreadsheet's error value, such as #DIV/0!, does not."""


@dataclass(frozen=True)
class Frame:
    """A file, as the one regular table that it holds."""

    text: Text
    """Its first lines, changed where they would mislead. Each keeps its number."""
    until: re.Pattern[str] | None = None
    """Matches the line that ends the table."""
    tidy: Callable[[str], str] = str
    """Makes a block of rows regular, line for line."""


@dataclass(frozen=True)
class Head:
    text: Text
    dialect: Dialect
    start: int
    """The number of lines above the first row of numbers."""
    above: list[list[str]]
    """The cells of the lines above it that are not empty."""
    sample: list[list[str]]
    """The first rows of numbers."""
    width: int

    @property
    def title(self) -> str:
        return "\n".join(self.text.lines[: self.start])

    @cached_property
    def rows(self) -> int:
        """About how many the file has."""
        lines = self.text.lines
        return self.text.path.stat().st_size * len(lines) // (sum(map(len, lines)) + len(lines))

    @cached_property
    def columns(self) -> list[tuple[str, ...]]:
        return list(zip(*map(self.padded, self.sample), strict=True))

    def more_of(self, column: int) -> list[str]:
        """More of one column's cells than the sample has."""
        lines = self.text.lines[self.start : self.start + MORE_ROWS]
        return [self.padded(self.dialect.cells(line))[column] for line in lines]

    def padded(self, row: list[str]) -> list[str]:
        return (row + [""] * self.width)[: self.width]


def find_head(text: Text) -> Head:
    """Learn the table's shape from its last lines here, then look for the first such row."""
    filled = ((n, line) for n, line in enumerate(text.lines) if _has_content(line))
    content = list(islice(filled, 2 * FIRST_ROWS))
    last = list(islice(filter(_has_content, reversed(text.lines)), FIRST_ROWS))[::-1]
    dialect = Dialect(find_separator(last))
    last_rows = list(map(dialect.cells, last))
    numeric = _numeric_columns(last_rows)

    @cache
    def is_data(at: int) -> bool:
        row = dialect.cells(content[at][1])
        cells = [row[column] for column in numeric if column < len(row)]
        numbers = sum(map(is_figure, cells))
        words = sum(cell not in MISSING for cell in cells) - numbers
        return (numbers > words and 2 * len(cells) > len(numeric)) or (
            not words and len(cells) == len(numeric) > 0 and any(cells)
        )

    def starts_data(at: int) -> bool:
        return is_data(at) and (
            at + 1 == len(content) or is_data(at + 1) or (at + 3 < len(content) and is_data(at + 3))
        )

    if not any(map(starts_data, range(len(content))[:FIRST_ROWS])):  # a long title is rare
        content += islice(filled, MAX_TITLE_LINES - len(content))
    first = next(filter(starts_data, range(len(content))), None)
    following = range(len(content))[first:][:FIRST_ROWS]
    if first is None or 3 * sum(map(is_data, following)) < 2 * len(following):
        raise EmgpError("it holds no rows of numbers; give a table with one row per sample")
    if first > 1 and _is_spoilt(
        *(dialect.cells(line) for _, line in content[first - 2 : first + 1])
    ):
        first -= 1
    sample = [dialect.cells(line) for _, line in content[first : first + FIRST_ROWS]]
    if len(sample) > 1 and _numbers_the_columns(sample[0], sample[1]):
        first, sample = first + 1, sample[1:]
    start = content[first][0]
    above = [dialect.cells(_tidy(line, dialect)) for line in text.lines[:start]]
    above = [row for row in above if any(row)]
    width = Counter(map(len, sample)).most_common(1)[0][0]
    if width > MAX_COLUMNS:
        raise EmgpError(
            f"it has {width:,} columns, over the limit of {MAX_COLUMNS:,}; "
            "if each row is a channel, give --read transposed=true"
        )
    decimal = find_decimal(dialect.separator, [*sample, *last_rows])
    return Head(text, Dialect(dialect.separator, decimal), start, above, sample, width)


def _has_content(line: str) -> bool:
    return bool(line.strip(' \t,;|"')) and not COMMENT.match(line)


def _tidy(line: str, dialect: Dialect) -> str:
    if dialect.separator == SPACES:  # a unit belongs to the name before it
        line = re.sub(r"(?<=\w) (?=[\[(])", "", line)
    return re.sub(r'^("?)[#% ]+', r"\1", unicodedata.normalize("NFKC", line))


def _numeric_columns(rows: list[list[str]]) -> list[int]:
    """The columns that hold numbers about as often as any does."""
    counts = Counter(c for row in rows for c, cell in enumerate(row) if is_figure(cell))
    most = max(counts.values(), default=0)
    return [column for column, count in counts.items() if 2 * count > most]


def _is_spoilt(above: list[str], row: list[str], below: list[str]) -> bool:
    """Whether a row below a header is one of data: all but one cell are like those below."""
    if not len(above) == len(row) == len(below) or not all(above) or any(map(is_number, above)):
        return False

    def form(cell: str) -> str:
        return "0" if is_number(cell) else re.sub(r"\d", "0", cell)

    unlike = sum(form(cell) != form(other) for cell, other in zip(row, below, strict=True))
    return unlike == 1 < sum(map(bool, below)) and not _numbers_the_columns(row, below)


def _numbers_the_columns(row: list[str], below: list[str]) -> bool:
    """Whether a row is a header like `time,1,2,3` or `,0,1,2`, as data frames write."""
    numbers = [cell for cell in row if is_number(cell)]
    counts_up = any(numbers == [str(n + base) for n in range(len(numbers))] for base in (0, 1))
    named = any(is_number(b) and not is_number(a) for a, b in zip(row, below, strict=False))
    fractions = any("." in cell for cell in below)
    return bool(numbers) and counts_up and (named or fractions or len(numbers) > 3)
