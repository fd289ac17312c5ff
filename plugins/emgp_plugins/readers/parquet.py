"""Parquet, through Arrow."""

from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import parquet

from emgp import EmgpError
from emgp.reading import RATE_NAME, Channel, Contents, Request, split_unit

from . import matrix
from .roles import FIRST_ROWS, label_candidates, with_roles
from .screening import screened


def read(path: Path, request: Request) -> Contents:
    """The contents of the file at `path`. Its columns are known as a text table's are."""
    file = parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 16)
    length, names = file.metadata.num_rows, file.schema_arrow.names
    if not length:
        raise EmgpError("it holds no samples; record or export it again")
    start = next(file.iter_batches(FIRST_ROWS))
    cells = [list(map(str, _values(column))) for column in start.columns]
    columns = with_roles(list(map(_channel, file.schema_arrow)), cells, cells.__getitem__)
    selection = request.pick(columns, length)
    candidates = label_candidates(selection, cells, request)
    beside = [*selection.beside, *candidates]
    rows = matrix.rows_in_block(len(names))
    batches = file.iter_batches(rows, columns=[names[c] for c in (*selection.indices, *beside)])

    def contents_of(parts: Any, length: int) -> Contents:
        samples, at = np.empty((length, len(selection.indices)), np.float32), 0
        columns: dict[int, list[NDArray[Any]]] = {index: [] for index in beside}
        for part in parts:
            values = [_values(part[names[index]]) for index in selection.indices]
            samples[at : at + len(part)] = np.array(values, np.float32).T
            at += len(part)
            for index in beside:
                columns[index].append(_values(part[names[index]]))
        joined = {index: np.concatenate(values) for index, values in columns.items()}
        return Contents("Parquet", samples, selection, _rate(file), columns=joined)

    if not request.in_blocks:
        return screened(contents_of(batches, length), request, candidates)
    first = next(batches)
    following = (
        contents_of([before[-1:], batch], 1 + len(batch))
        for before, batch in pairwise(chain([first], batches))
    )
    return screened(replace(contents_of([first], len(first)), following=following), request)


def _channel(field: Any) -> Channel:
    """A data frame's unnamed index has no name here either."""
    name, unit = split_unit("" if field.name.startswith("__index_level") else field.name)
    if pa.types.is_nested(field.type):
        return Channel(name, role="lists, not one number in each row")
    return Channel(name, unit, role=Channel.TIME if pa.types.is_temporal(field.type) else "")


def _values(column: Any) -> NDArray[Any]:
    """Numbers with NaN, times with NaT, or texts with `""`, where a value is null."""
    if pa.types.is_time(column.type):
        column = column.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns"))
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        column = column.cast(kind).fill_null("")
    return np.asarray(column.to_numpy(zero_copy_only=False))


def _rate(file: Any) -> float | None:
    """The rate among the file's metadata."""
    metadata = file.schema_arrow.metadata or {}
    stated = (value for key, value in metadata.items() if RATE_NAME.fullmatch(key.decode()))
    return next(map(float, stated), None)
