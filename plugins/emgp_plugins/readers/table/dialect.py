"""How a table is written: its separator and its decimal mark."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from math import nan

from emgp import EmgpError

from ..cells import MISSING, is_number

SPACES = " "

_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_INTEGER = re.compile(r"-?\d+")
_ARDUINO_STAMP = re.compile(r"(\d\d:\d\d:\d\d\.\d{3}) -> ")  # as its serial monitor starts a line
_FROM_DECIMAL_COMMA = str.maketrans(",.", ".,")


@dataclass(frozen=True)
class Dialect:
    separator: str
    decimal: str = "."

    def cells(self, line: str) -> list[str]:
        """A row is one line, so a stray quote cannot swallow the rows below it."""
        stamp = _ARDUINO_STAMP.match(line)
        if stamp:
            line = stamp[1] + self.separator + line[stamp.end() :]
        if self.separator == SPACES:
            line = " ".join(line.split())
        if '"' in line and len(line) < csv.field_size_limit():
            row = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        else:
            row = line.split(self.separator)
        return list(map(str.strip, row))

    def numbers(self, row: Sequence[str], columns: Iterable[int]) -> list[float]:
        """The values in these columns, with NaN for a cell that is marked missing."""
        values = []
        for column in columns:
            cell = row[column]
            plain = cell if self.decimal == "." else cell.translate(_FROM_DECIMAL_COMMA)
            try:
                values.append(float(plain.replace("\u2212", "-")))
            except ValueError:
                if cell not in MISSING:
                    raise EmgpError(
                        f"column {column + 1}: {cell[:40]!r} is not a plain number with the "
                        f"decimal mark {self.decimal!r}"
                    ) from None
                values.append(nan)
        return values


def find_separator(lines: Sequence[str]) -> str:
    """The separator that turns most of these lines' text into numbers."""
    lines = lines[len(lines) // 2 :]
    text = "".join(lines)

    def coverage(separator: str) -> int:
        if separator not in text + SPACES and " -> " not in text:  # as after an Arduino stamp
            return 0
        rows = map(Dialect(separator).cells, lines)
        numbers = (cell for row in rows if len(row) > 1 for cell in row if is_number(cell))
        return sum(len(number.rstrip(",")) for number in numbers)

    return max((",", ";", "|", "\t" if coverage("\t") else SPACES), key=coverage)


def find_decimal(separator: str, rows: Iterable[Sequence[str]]) -> str:
    """The decimal mark of these rows, unless it could as well group thousands."""
    cells = list(chain.from_iterable(rows))
    if separator != ";" and "," not in "".join(cells):
        return "."
    numbers = list(filter(is_number, cells))
    commas = [cell for cell in numbers if "," in cell]
    points = [cell for cell in numbers if "." in cell]
    marked = commas or (points if separator == ";" else [])
    whole = any(_INTEGER.fullmatch(cell) for cell in numbers)
    if marked and whole and all(_GROUPED.fullmatch(cell) for cell in marked):
        raise EmgpError(
            f"the mark in {marked[0]!r} could be a decimal mark or a thousands separator; "
            "save the table without thousands separators"
        )
    return "," if len(commas) > len(points) else "."
