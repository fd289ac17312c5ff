"""Text tables: plain ones, and the exports of Delsys, Noraxon, Vicon, OpenBCI and OpenSignals."""

import logging
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emgp.reading import Channel, Contents, Request, find_column, read_text

from .body import Body, Wanted, joined, overlapping, read_rows
from .dialect import is_number
from .head import Head, find_head
from .layout import SECONDS, Layout
from .stepped import find_stepped, split_off
from .vendors import emg_section, find_layout

log = logging.getLogger("emgp")


def read(path: Path, request: Request) -> Contents:
    text, until = emg_section(read_text(path))
    head = find_head(text)
    vendor, layout = find_layout(head)
    if request.label_column:
        names = [column.name for column in layout.columns]
        layout = replace(layout, label=find_column(request.label_column, names, "label column"))
    selection = request.pick(_channels(head, layout), head.rows)
    clock = _clock_of(selection.indices[0], layout)
    times = [] if clock is None else [head.padded(row)[clock] for row in head.sample]
    counted = clock if any(map(is_number, times)) else None
    wanted = Wanted(
        selection.indices,
        [c for c in (layout.counter, counted) if c is not None],
        [c for c in (layout.label, layout.markers) if c is not None],
        [] if clock is None or clock == counted else [clock],
    )

    def contents_of(body: Body) -> Contents:
        contents = Contents(vendor, body.samples, selection, layout.rate)
        if clock is not None:
            contents = _with_times(contents, body.columns[clock], layout.columns[clock], times[0])
        if layout.counter is not None:
            contents = replace(contents, losses=_skips(body.columns[layout.counter]))
        if layout.markers is not None:
            contents = replace(contents, markers=_markers(body.columns[layout.markers]))
        if layout.label is not None:
            labels = body.columns[layout.label]
            contents = replace(contents, labels=_held(labels) if layout.labels_hold else labels)
        return contents

    rows = read_rows(head, wanted, until)
    parts = rows if request.in_blocks else [joined(rows)]
    blocks = overlapping(_without_padding(part, counted, path) for part in parts)
    first = contents_of(next(blocks))
    stepped = [] if request.channels else find_stepped(first)
    if stepped:
        numbers = ", ".join(str(selection.indices[at] + 1) for at in stepped)
        log.warning(
            "%s: column %s steps like labels, and is no channel unless --channels lists it.",
            path,
            numbers,
        )
    following = (split_off(contents_of(block), stepped) for block in blocks)
    return replace(split_off(first, stepped), following=following)


def _clock_of(column: int, layout: Layout) -> int | None:
    on_left = [clock for clock in layout.clocks if clock < column]
    return on_left[-1] if on_left else next(iter(layout.clocks), None)


def _channels(head: Head, layout: Layout) -> list[Channel]:
    """The columns as channels. Where they have clocks of their own, those give their rates."""
    roles = {layout.label: "the labels", layout.markers: "markers", layout.counter: "a counter"}
    roles |= dict.fromkeys(layout.clocks, "the time")
    channels = [
        replace(column, name="", emg=False, role=roles[c]) if c in roles else column
        for c, column in enumerate(layout.columns)
    ]
    clocks = {
        c: _clock_of(c, layout) for c, channel in enumerate(channels) if channel.emg is not False
    }
    if len(set(clocks.values())) > 1:
        for c, clock in clocks.items():
            if channels[c].rate is None and clock is not None:
                times = [head.dialect.numbers(head.padded(row), [clock])[0] for row in head.sample]
                channels[c] = replace(channels[c], clock=f"{median(np.diff(times)):.3g}")
    return channels


def _without_padding(body: Body, clock: int | None, path: Path) -> Body:
    """Drop the rows that hold no sample. With no clock to tell, one inside may be a dropout."""
    empty = body.blank
    if clock is not None:
        empty = np.isnan(body.columns[clock])
        empty[empty] = np.isnan(body.samples[empty]).all(axis=1)
    elif not body.columns and not empty.all():
        full = np.flatnonzero(~empty)
        empty = np.ones_like(empty)
        empty[full[0] : full[-1] + 1] = False
        if inside := (~empty).sum() - len(full):
            log.warning(
                f"{path.name}: {inside} rows of bare separators were read as missing samples."
            )
    return body[~empty] if empty.any() else body


def _with_times(contents: Contents, column: NDArray[Any], header: Channel, first: str) -> Contents:
    if column.dtype.kind == "f":
        unit = header.unit or header.name.replace("_", " ").rpartition(" ")[2]
        return replace(contents, times=column, tick=SECONDS.get(unit.casefold()))
    if np.isnat(column).all():
        log.warning("Times like %r are not ISO 8601, so gaps in them go unnoticed.", first)
        return contents
    return replace(contents, times=(column - np.fmin.reduce(column)) / np.timedelta64(1, "s"))


def _skips(counter: NDArray[Any]) -> dict[int, int]:
    """Where a wrapping sample counter does not take its usual step, and by how many samples."""
    steps = np.diff(counter)
    if not len(steps) or not (usual := np.nanmedian(steps)):
        return {}
    turn = np.nanmax(counter) - np.nanmin(counter) + usual
    lost = np.nan_to_num(steps % turn / usual).round().astype(int) - 1
    return {at + 1: int(lost[at]) for at in np.flatnonzero(lost).tolist()}


def _markers(column: NDArray[np.generic]) -> dict[int, str]:
    marked = np.flatnonzero((column != "") & (column != "0") & (column != "0.0"))
    fresh = (marked == 0) | (column[marked] != column[marked - 1])
    return {int(at): str(column[at]) for at in marked[fresh]}


def _held(labels: NDArray[np.generic]) -> NDArray[np.generic]:
    return labels[np.maximum.accumulate(np.where(labels != "", np.arange(len(labels)), 0))]
