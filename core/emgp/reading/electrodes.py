"""Montages from an option or from a table of electrode positions."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from emgp.base.errors import EmgpError
from emgp.data.montage import Grid, Montage
from emgp.data.recording import Recording
from emgp.reading.text import read_records


def montage_for(option: str, recording: Recording) -> Montage:
    """The montage of a `recording`, by an `option`: `ring`, `ROWSxCOLUMNS` or a table's path."""
    width = recording.width
    if option.lower() == "ring":
        return Montage.ring(width)
    shape = re.fullmatch(r"(\d+)x(\d+)", option.lower())
    if shape:
        rows, columns = int(shape[1]), int(shape[2])
        if rows * columns != width:
            raise EmgpError(
                f"A {option} grid has {rows * columns} electrodes, but there are {width} channels."
            )
        return Montage.grid(rows, columns)
    if not Path(option).is_file():
        raise EmgpError(
            f"The montage '{option}' is not ring, a grid such as 8x8, or an electrode table."
        )
    table = read_records(Path(option), "x", "y")
    by_name = {row.get("name", "").casefold(): row for row in table}
    names = [name.casefold() for name in recording.channels or ()]
    if names and all(name in by_name for name in names):
        table = [by_name[name] for name in names]
    elif len(table) != width or any(name in by_name for name in names):
        raise EmgpError(
            f"{option} lists {len(table)} electrodes, which do not match the {width} channels. "
            "Give a row for each channel, by name or in order."
        )
    return montage_of(table)


def montage_of(electrodes: Sequence[Mapping[str, str]]) -> Montage:
    """The montage of `electrodes`: for each channel, texts for `x` and `y`, and maybe `z` and
    `group`. A group that forms a lattice is a grid, and one that forms a loop is a ring."""
    positions = np.array([[_coordinate(row, axis) for axis in "xyz"] for row in electrodes])
    groups = np.array([row.get("group", "").casefold() for row in electrodes])
    members = [np.flatnonzero(groups == group) for group in dict.fromkeys(groups)]
    grids = (_lattice(positions[m], m) or _loop(positions[m], m) for m in members)
    return Montage(tuple(filter(None, grids)), tuple(map(tuple, positions.tolist())))


def _coordinate(row: Mapping[str, str], axis: str) -> float:
    if axis == "z" and row.get(axis, "") in ("", "n/a"):
        return 0.0
    with suppress(ValueError):
        value = float(row[axis].replace(",", "."))
        if np.isfinite(value):
            return value
    name = row.get("name", "")
    raise EmgpError(f"The {axis} of the electrode {name!r} is {row[axis]!r}. Give a number.")


def _lattice(positions: NDArray[np.float64], channels: NDArray[np.intp]) -> Grid | None:
    axes = [np.unique(axis.round(6), return_inverse=True) for axis in positions.T]
    if sum(len(values) > 1 for values, _ in axes) not in (1, 2):
        return None
    axes = sorted(axes, key=lambda axis: len(axis[0]) > 1)[1:]
    sites = np.full([len(values) for values, _ in axes], -1)
    sites[axes[0][1], axes[1][1]] = channels
    even = all(len(v) < 3 or np.ptp(np.diff(v)) < 0.1 * np.diff(v).mean() for v, _ in axes)
    is_full = (sites >= 0).sum() == len(channels) >= 0.75 * sites.size
    return Grid.of(sites) if even and is_full else None


def _loop(positions: NDArray[np.float64], channels: NDArray[np.intp]) -> Grid | None:
    """A ring, if the electrodes surround their centre with no wide opening."""
    if len(channels) < 4:
        return None
    centred = positions - positions.mean(axis=0)
    across, along = np.linalg.svd(centred, full_matrices=False)[2][:2] @ centred.T
    angles, radii = np.arctan2(along, across), np.hypot(along, across)
    order = np.argsort(angles)
    widest = np.diff(angles[order], append=angles[order[0]] + 2 * np.pi).max()
    if radii.min() <= 0.4 * radii.max() or widest > 2 * np.pi * max(0.2, 1.25 / len(channels)):
        return None
    order = np.roll(order, -int(order.argmin()))
    return Grid.of(channels[order if order[1] < order[-1] else np.roll(order[::-1], 1)], wraps=True)
