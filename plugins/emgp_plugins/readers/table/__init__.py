"""Text tables: plain ones, and the exports of the programs in `vendors`."""

import csv
import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emgp import EmgpError
from emgp.reading import Channel, Contents, Request, Selection, lost_by_counter, read_text

from ..cells import MISSING, is_number
from ..roles import label_candidates
from ..screening import screened
from .body import Body, Wanted, joined, overlapping, read_rows
from .dialect import Dialect, find_separator
from .frames import frame_of
from .head import COMMENT, Head, find_head
from .layout import Layout
from .vendors import find_layout

log = logging.getLogger("emgp")

MAX_TRANSPOSED_BYTES = 256 << 20


def read(path: Path, request: Request) -> Contents:
    """The contents of the table at `path`."""
    if request.transposed:
        return read_cells(_rows_of_transposed(path, request), path.name, request)
    frame = frame_of(read_text(path, encoding=request.encoding))
    head = find_head(frame.text)
    vendor, layout = find_layout(head)
    selection = request.pick(_channels(head, layout), head.rows)
    candidates = label_candidates(selection, head.columns, request)
    wanted = _wanted(head, layout, selection, candidates)

    def contents_of(body: Body) -> Contents:
        columns = dict(body.columns)
        for index in selection.labels if layout.labels_hold else ():
            columns[index] = _held(columns[index])
        losses = _losses([columns[index] for index in layout.counters])
        markers = _markers(columns[layout.markers]) if layout.markers in columns else {}
        return Contents(
            vendor,
            body.samples,
            selection,
            layout.rate,
            losses=losses,
            markers=markers,
            columns=columns,
            simulated=layout.simulated,
        )

    rows = read_rows(head, wanted, frame)
    parts = (joined(iter([part])) for part in rows) if request.in_blocks else [joined(rows)]
    clock = next((c for c in (selection.time, *layout.counters) if c in wanted.numbers), None)
    blocks = overlapping(_without_padding(part, clock, layout, path) for part in parts)
    first = contents_of(next(blocks))
    length, width = first.samples.shape
    if 0 < max(length, head.rows) < width and request.transposed is None and not selection.names:
        raise EmgpError(
            f"it has {width} columns of numbers in {length} rows; give --read transposed=true if "
            "each row is a channel, and else false"
        )
    for index in wanted.stamps:
        example = next((cell for cell in head.columns[index] if cell not in MISSING), None)
        if example and np.isnat(first.columns[index]).all():
            raise EmgpError(
                f"times like {example!r} cannot be read, so a pause would go unnoticed; write them "
                "as in 09:07:00.125, or if there is no pause give --read time=none"
            )
    return screened(replace(first, following=map(contents_of, blocks)), request, candidates)


def read_cells(rows: Iterable[Sequence[Any]], name: str, request: Request) -> Contents:
    """The contents of `rows` of cells, as if they were a text table with this `name`."""
    with TemporaryDirectory() as folder:
        path = Path(folder, name)
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter="\t", lineterminator="\n").writerows(rows)
        return read(path, replace(request, transposed=False, in_blocks=False, encoding="utf-8"))


def _rows_of_transposed(path: Path, request: Request) -> Iterable[Sequence[str]]:
    """The samples of a table that has a line for each channel."""
    if path.stat().st_size > MAX_TRANSPOSED_BYTES:
        raise EmgpError(
            f"it is over the limit of {MAX_TRANSPOSED_BYTES >> 20} MiB for a transposed table; "
            "save one row per sample"
        )
    lines = read_text(path, path.stat().st_size + 1, request.encoding).lines
    lines = [line for line in lines if line.strip() and not COMMENT.match(line)]
    dialect = Dialect(find_separator([line[:1000] for line in lines[-40:]]))
    columns = [dialect.cells(line) for line in lines]
    if len(set(map(len, columns))) > 1:
        raise EmgpError("its lines differ in length; give each channel one line, and no title")
    return zip(*columns, strict=True)


def _channels(head: Head, layout: Layout) -> list[Channel]:
    """The columns as channels. Where they have clocks of their own, those give their rates."""
    channels = list(layout.columns)
    for index in layout.counters:
        channels[index] = replace(channels[index], role="a counter")
    clocks = [index for index, channel in enumerate(channels) if channel.role == Channel.TIME]
    if len(clocks) < 2:
        return channels
    own = {
        index: max((clock for clock in clocks if clock < index), default=clocks[0])
        for index, channel in enumerate(channels)
        if channel.emg is not False and not channel.role
    }
    if len(set(own.values())) > 1:
        for index, clock in own.items():
            if channels[index].rate is None:
                times = [head.dialect.numbers(head.padded(row), [clock])[0] for row in head.sample]
                step = f"steps of {median(np.diff(times)):.3g}"
                channels[index] = replace(channels[index], clock=step)
    return channels


def _wanted(head: Head, layout: Layout, selection: Selection, candidates: list[int]) -> Wanted:
    numbers, stamps = [*layout.counters, *selection.targets], []
    if selection.time is not None and any(map(is_number, head.columns[selection.time])):
        numbers.append(selection.time)
    elif selection.time is not None:
        stamps.append(selection.time)
    markers = [] if layout.markers is None else [layout.markers]
    texts = {*selection.beside, *candidates, *markers} - {*numbers, *stamps, *selection.indices}
    return Wanted(selection.indices, list(dict.fromkeys(numbers)), sorted(texts), stamps)


def _without_padding(body: Body, clock: int | None, layout: Layout, path: Path) -> Body:
    """Drop the rows that hold no sample. With no clock to tell, one inside may be a dropout."""
    empty = body.blank
    if clock is not None:
        empty = np.isnan(body.columns[clock])
        empty[empty] = np.isnan(body.samples[empty]).all(axis=1)
    elif layout.packed:
        filled = np.flatnonzero(~np.isnan(body.samples).all(axis=1))
        return body[: filled.max(initial=-1) + 1]
    elif not body.columns and not empty.all():
        full = np.flatnonzero(~empty)
        empty = np.ones_like(empty)
        empty[full[0] : full[-1] + 1] = False
        inside = (~empty).sum() - len(full)
        if inside:
            log.warning(
                f"{path.name}: {inside} rows of bare separators were read as missing samples."
            )
    return body[~empty] if empty.any() else body


def _losses(counters: list[NDArray[Any]]) -> dict[int, int]:
    if len(counters) == 2:
        frames, within = counters
        return lost_by_counter(frames * (np.nanmax(within, initial=0) + 1) + within)
    return lost_by_counter(counters[0]) if counters else {}


def _markers(column: NDArray[Any]) -> dict[int, str]:
    starts = np.flatnonzero(np.r_[True, column[1:] != column[:-1]][: len(column)])
    texts = zip(starts.tolist(), map(str, column[starts]), strict=True)
    return {at: text for at, text in texts if text.strip("0.,")}


def _held(labels: NDArray[Any]) -> NDArray[Any]:
    return labels[np.maximum.accumulate(np.where(labels != "", np.arange(len(labels)), 0))]
