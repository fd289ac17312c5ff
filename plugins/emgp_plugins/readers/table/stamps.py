"""Times that are written as ISO 8601 dates, or as a clock shows them. Any other text gives NaT.

A date in another form may have its day or its month first, so only the clock after it is read.
"""

import re
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from emgp.reading import TextColumn

from ..cells import MISSING

Stamps = NDArray[np.datetime64]

_CLOCK = re.compile(r"\d+:")
_CLOCK_IN_TEXT = (
    r"(?i)(?:^|[\s_T])(?P<hours>\d+):(?P<minutes>\d\d?)(?::(?P<seconds>\d\d?))?"
    r"(?:[.:](?P<fraction>\d+))? ?(?:(?P<half>[ap])\.?m)?[a-z. ]*$"
)
_MINUTES_AND_SECONDS = re.compile(r"\d+:[\d.]+")
_ZONED = re.compile(r":.*[Z+-]")


def parse_stamps(texts: list[str]) -> Stamps:
    import pandas as pd

    column = pd.Series(texts, dtype=str).str.strip().str.replace(",", ".")
    first = next(filter(None, column), "")
    if pd.notna(pd.to_datetime(first, format="ISO8601", errors="coerce")):
        dates = pd.to_datetime(column, format="ISO8601", utc=True, errors="coerce")
        return dates.to_numpy("datetime64[ns]")
    clock = column.str.extract(_CLOCK_IN_TEXT)
    half = clock["half"].str.lower()
    hours = clock["hours"].astype(float)
    hours = hours.where(half.isna(), hours % 12 + 12 * (half == "p"))
    seconds = 60 * hours + clock["minutes"].astype(float)
    if not _MINUTES_AND_SECONDS.fullmatch(first):
        seconds = 60 * seconds + clock["seconds"].astype(float).fillna(0)
    seconds += ("0." + clock["fraction"].fillna("")).astype(float)
    return pd.to_timedelta(seconds, "s").to_numpy("timedelta64[ns]").view("datetime64[ns]")


def stray_row(texts: list[str], stamps: Stamps) -> int | None:
    """The first with other text among the times, such as a row of totals."""
    unread = np.flatnonzero(np.isnat(stamps)).tolist()
    strays = (row for row in unread if texts[row].strip() not in (*MISSING, "NaT"))
    return next(strays, None) if len(unread) < len(stamps) else None


def parse_stamps_quickly(column: TextColumn) -> Stamps | None:
    """The same as `parse_stamps`, by Arrow where all cells are regular. None if a row strays."""
    import pyarrow as pa
    from pyarrow import compute

    cells = pa.StringArray.from_buffers(
        len(column.rows), *map(pa.py_buffer, (column.edges, column.text))
    )
    first = cells[0].as_py()
    dates = (
        compute.binary_replace_slice(cells, 0, 0, "1970-01-01 ") if _CLOCK.match(first) else cells
    )
    with suppress(pa.ArrowInvalid):
        stamps = dates.cast(pa.timestamp("ns", "UTC" if _ZONED.search(first) else None))
        return np.from_dlpack(stamps.view(pa.int64())).view("datetime64[ns]")
    texts = cells.to_pylist()
    stamps = parse_stamps(texts)
    return stamps if stray_row(texts, stamps) is None else None
