"""The rows of a table, block by block.

`_parse_carefully` defines what a table means, and names the line of any fault. Once there is
much to read, regular blocks go through pandas, which is many times faster but takes longer to
import than a short table takes to read.
"""

import io
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emgp import EmgpError

from .dialect import MISSING, SPACES
from .head import COMMENT, Head

log = logging.getLogger("emgp")

BLOCK_CHARACTERS = 1 << 23
PANDAS_FROM = 1 << 21
"""Characters, over all files: by then the careful parser has cost as much as the import."""

_characters_read = 0


@dataclass(frozen=True)
class Wanted:
    """Column numbers, by how each is parsed."""

    signals: Sequence[int]
    numbers: Sequence[int] = ()
    texts: Sequence[int] = ()


@dataclass(frozen=True)
class Body:
    samples: NDArray[np.float32]
    columns: dict[int, NDArray[np.generic]]
    """The wanted numbers (float64) and texts (objects)."""
    blank: NDArray[np.bool_]
    """Rows of bare separators."""


def read_rows(head: Head, wanted: Wanted, until: re.Pattern[str] | None) -> Iterator[Body]:
    """The rows below the head, up to a line that matches `until`."""
    global _characters_read
    for number, block in enumerate(_blocks(head, until)):
        _characters_read += len(block)
        part = _parse_quickly(block, head, wanted) if _characters_read > PANDAS_FROM else None
        yield part or _parse_carefully(block, number, head, wanted)


def joined(parts: Iterator[Body]) -> Body:
    """The arrays grow in place, so a large table is never in memory twice."""
    first = next(parts)
    columns = {c: column.copy() for c, column in first.columns.items()}
    whole = Body(first.samples.copy(), columns, first.blank.copy())
    for part in parts:
        pairs = [(whole.samples, part.samples), (whole.blank, part.blank)]
        for array, more in (*pairs, *((columns[c], part.columns[c]) for c in columns)):
            length = len(array)
            array.resize((length + len(more), *more.shape[1:]), refcheck=False)
            array[length:] = more
    return whole


def _blocks(head: Head, until: re.Pattern[str] | None) -> Iterator[str]:
    with head.text.path.open(encoding=head.text.encoding) as file:
        for _ in range(head.start):
            file.readline()
        while block := file.read(BLOCK_CHARACTERS):
            block += file.readline(BLOCK_CHARACTERS)
            if until and (end := until.search(block)):
                yield block[: end.start()]
                return
            yield block


def _parse_quickly(block: str, head: Head, wanted: Wanted) -> Body | None:
    """Parse a block with pandas, or give None if anything in it is irregular."""
    import pandas as pd

    separator = head.dialect.separator
    numeric: list[Any] = [*wanted.signals, *wanted.numbers]
    quoted = '"' in block
    parse: Callable[..., Any] = partial(
        pd.read_csv,
        sep=r"\s+" if separator == SPACES else separator,
        decimal=head.dialect.decimal,
        header=None,
        skipinitialspace=quoted,
        dtype=dict.fromkeys(numeric, np.dtype(float))
        | dict.fromkeys(wanted.texts, pd.CategoricalDtype()),
        keep_default_na=False,
    )
    # Looking out for missing cells and for spaces each cost a quarter more time.
    attempts: list[dict[str, Any]] = [
        {"na_filter": False},
        {"na_values": dict.fromkeys(numeric, MISSING), "skipinitialspace": True},
    ]
    for options in attempts[2 * separator in block[:10_000] :]:
        with suppress(ValueError):
            frame = parse(io.BytesIO(block.encode()), **options)
            break
    else:
        return None
    if frame.shape[1] != head.width or not block.endswith("\n"):
        return None
    if quoted and block.count("\n") != len(frame):
        return None
    # pandas pads a short row, and keeps a row of bare separators: both end in an empty cell.
    final = frame[head.width - 1]
    open_ended = (final.isna() | (final == "")).to_numpy()
    samples = frame[list(wanted.signals)].to_numpy(np.float32)
    if open_ended.any() and (
        block.count(separator) != len(frame) * (head.width - 1)
        or np.isnan(samples[open_ended]).all(axis=1).any()
    ):
        return None
    columns: dict[int, NDArray[np.generic]] = {
        c: frame[c].to_numpy(copy=True) for c in wanted.numbers
    }
    for column in wanted.texts:
        cells = frame[column].cat
        texts = np.array([*(str(text).strip() for text in cells.categories), ""], object)
        columns[column] = texts[cells.codes.to_numpy()]
    return Body(samples, columns, np.zeros(len(frame), bool))


def _parse_carefully(block: str, block_number: int, head: Head, wanted: Wanted) -> Body:
    def line_number(at: int) -> int:
        earlier = islice(_blocks(head, None), block_number)
        return head.start + sum(text.count("\n") for text in earlier) + at + 1

    numeric = [*wanted.signals, *wanted.numbers]
    needed = max([*numeric, *wanted.texts]) + 1
    lines = block.split("\n")
    values, texts, blank = [], [], []
    for at, line in enumerate(lines):
        if not line.strip(" \x1a") or COMMENT.match(line):
            continue
        row = head.dialect.cells(line)
        if not any(row):
            row = [""] * head.width
        elif len(row) < head.width and at == len(lines) - 1:
            log.warning(f"{head.text.path.name}: the last line is cut short, and was left out.")
            break
        elif len(row) < needed or any(row[head.width :]):
            raise EmgpError(
                f"line {line_number(at)} has {len(row)} fields where other rows have "
                f"{head.width}; mend or delete it"
            )
        try:
            values.append(head.dialect.numbers(row, numeric))
        except EmgpError as fault:
            raise EmgpError(f"line {line_number(at)}, {fault}; mend or delete it") from None
        texts.append([row[column] for column in wanted.texts])
        blank.append(not any(row))
    table = np.array(values, np.float64).reshape(len(values), len(numeric))
    words = np.array(texts, object).reshape(len(texts), len(wanted.texts))
    count = len(wanted.signals)
    columns = dict(zip(wanted.numbers, table[:, count:].T, strict=True))
    columns |= dict(zip(wanted.texts, words.T, strict=True))
    with np.errstate(over="ignore"):
        return Body(table[:, :count].astype(np.float32), columns, np.array(blank, bool))
