"""Files whose columns are those of one matrix, whole or a block of rows at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from emgp.reading import Channel, Contents, Request, Selection

from .roles import FIRST_ROWS, MORE_ROWS, with_roles

BLOCK_VALUES = 1 << 20


def plain_columns(matrix: NDArray[Any], columns: Sequence[Channel]) -> list[Channel]:
    """The `columns` of a `matrix`, shaped `(time, columns)`, with any that is time marked so."""
    if not len(matrix):
        return list(columns)
    cells = matrix[:FIRST_ROWS, : len(columns)].T.astype(str).tolist()
    return with_roles(columns, cells, lambda c: matrix[:MORE_ROWS, c].astype(str).tolist())


def cut(format: str, matrix: NDArray[Any], selection: Selection, **stated: Any) -> Contents:
    """The selected columns of a `matrix`, shaped `(time, columns)`, with what else is `stated`."""
    width = matrix.shape[1]
    is_whole = list(selection.indices) == list(range(width))
    samples = matrix if is_whole else matrix.take(selection.indices, axis=1)
    columns = {index: matrix[:, index] for index in selection.beside if index < width}
    return Contents(format, samples, selection, columns=columns, **stated)


def rows_in_block(width: int) -> int:
    """How many rows of `width` columns are read at a time."""
    return max(2, BLOCK_VALUES // width)


def in_blocks(
    request: Request, shape: tuple[int, int], read: Callable[[int, int], Contents]
) -> Contents:
    """The contents of a file of this `shape`, whose rows `start:stop` are `read(start, stop)`."""
    length, width = shape
    if not request.in_blocks:
        return read(0, length)
    rows = rows_in_block(width)
    following = (read(start - 1, min(start + rows, length)) for start in range(rows, length, rows))
    return replace(read(0, min(rows, length)), following=following)
