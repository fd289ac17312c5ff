"""A picture of a recording: its channels, their faults, its labels and its gaps."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from emgp.base.errors import unknown
from emgp.data.recording import Recording

_FORMATS = (".png", ".svg", ".pdf")
_COLUMNS = 1200
_NAMED_CHANNELS = 64
_NAMED_LABELS = 20


def save_plot(recording: Recording, quality: Sequence[Mapping[str, Any]], path: Path) -> None:
    """Draws to a PNG, SVG or PDF file. `quality` has each channel's `name` and `problems`."""
    if path.suffix.lower() not in _FORMATS:
        raise unknown("picture format", path.suffix, _FORMATS)
    figure = Figure((12, min(2 + 0.4 * recording.width, 14)), layout="constrained")
    axes = figure.subplots()
    # Each column of the picture spans the extremes of its samples, so no peak is lost.
    starts = np.arange(0, len(recording), -(-len(recording) // _COLUMNS))
    columns = np.split(recording.samples, starts[1:])
    low, high = (np.array([f.reduce(c) for c in columns], float) for f in (np.fmin, np.fmax))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # channels of NaN
        centre = np.nanmedian((low + high) / 2, axis=0)
        spacing = float(np.nanquantile(np.nanmax(high, axis=0) - np.nanmin(low, axis=0), 0.75))
    spacing = spacing if spacing > 0 else 1.0
    for row, channel in enumerate(quality):
        edges = (row - (edge[:, row] - centre[row]) / spacing for edge in (low, high))
        colour = "#b2182b" if channel["problems"] else "#222222"
        axes.fill_between(starts / recording.rate, *edges, color=colour, linewidth=0.5)
    rows = range(0, recording.width, -(-recording.width // _NAMED_CHANNELS))
    names = [", ".join([quality[row]["name"][-32:], *quality[row]["problems"]]) for row in rows]
    axes.set_yticks(rows, names, fontsize=8, parse_math=False)
    axes.vlines(np.array(recording.gaps) / recording.rate, -1, recording.width, "#b2182b", "dashed")
    axes.set(xlim=(0, recording.duration), ylim=(recording.width, -1), xlabel="seconds of signal")
    title = (
        f"{Path(recording.source).name}: rows are {spacing:.3g} {recording.unit or 'units'} apart"
    )
    axes.set_title(title, loc="left", parse_math=False)

    spans: dict[str, list[list[tuple[float, int]]]] = {}
    for label, start, stop in recording.trials():
        if label is not None:
            left, right, bottom = start / recording.rate, stop / recording.rate, recording.width
            box = [(left, -1), (right, -1), (right, bottom), (left, bottom)]
            spans.setdefault(recording.label_name(label), []).append(box)
    shown = list(spans)[:_NAMED_LABELS]
    shades = [
        PolyCollection(spans[name], facecolor=f"C{n}", alpha=0.2, zorder=0)
        for n, name in enumerate(shown)
    ]
    for shade in shades:
        axes.add_collection(shade)
    if shades:
        for text in figure.legend(shades, shown, loc="outside right upper").get_texts():
            text.set_parse_math(False)
    figure.savefig(path, metadata={"Creator": "Drawn by emgp"})
