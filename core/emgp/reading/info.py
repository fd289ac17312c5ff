"""The facts that `emgp info` shows."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from emgp.data.montage import Grid
from emgp.data.recording import Recording
from emgp.quality import assess
from emgp.reading.channels import Channel
from emgp.reading.files import read_any, request_for
from emgp.reading.folder_description import FolderDescription


def describe(path: Path, stated: dict[str, Any]) -> tuple[Recording, dict[str, Any]]:
    """A file's recording, and facts about it that JSON can hold. Times are in seconds of signal.

    `stated` holds keys of a description, which come before those of an `emgp.toml`.
    """
    reading = read_any(path, request_for(path, stated))
    recording = reading.recording
    quality = assess(recording)
    description = FolderDescription.above(path).source
    return recording, {
        "format": reading.format,
        "description": description and str(description),
        "samples": len(recording),
        "rate": recording.rate,
        "rate_origin": reading.rate_origin.name.lower(),
        "duration": recording.duration,
        "unit": recording.unit,
        "channels": [channel.name for channel in quality.channels],
        "other_channels": [
            {"name": column.name, "rate": column.rate, "unit": column.unit}
            for column in reading.left_out
            if column.why not in (Channel.TIME, Channel.LABELS)
        ],
        "left_out": [column._asdict() for column in reading.left_out],
        "montage": list(map(_shape, recording.montage.grids)),
        "positions": recording.montage.positions,
        "labels": _label_seconds(recording),
        "targets": list(recording.target_names),
        "target_unit": recording.target_unit,
        "factors": {name: np.unique(rows).tolist() for name, rows in reading.factors.items()},
        "held": _held(recording),
        "annotations": len(recording.annotations),
        "gaps": [gap / recording.rate for gap in recording.gaps],
        "mains_hz": quality.mains_hz,
        "quality": list(map(asdict, quality.channels)),
    }


def _shape(grid: Grid) -> str:
    rows, columns = grid.array.shape
    return f"ring of {columns}" if grid.wraps and rows == 1 else f"{rows}x{columns} grid"


def _label_seconds(recording: Recording) -> dict[str, float]:
    counts: Counter[str] = Counter()
    for label, start, stop in recording.trials():
        if label is not None:
            counts[recording.label_name(label)] += stop - start
    return {label: count / recording.rate for label, count in counts.items()}


def _held(recording: Recording) -> int:
    """For how many rows a value usually stands, as when a slower device is polled."""
    samples = recording.samples[:100_000]
    samples = samples[~np.isnan(samples).all(axis=1)]
    changes = np.flatnonzero((samples[1:] != samples[:-1]).any(axis=1))
    return int(np.median(np.diff(changes))) if len(changes) > 1 else 1
