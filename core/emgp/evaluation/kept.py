"""What a run keeps of its test streams."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emgp.evaluation.scored import Scored

Arrays = Mapping[str, NDArray[Any]]


def prediction_table(streams: Sequence[Scored]) -> Arrays:
    """The contents of `predictions.npz`; see docs/formats.md."""
    tables = []
    for index, scored in enumerate(streams):
        prediction, pieces = scored.prediction, scored.example.pieces
        table = {
            "stream": np.full(len(prediction), index, np.int32),
            "times": prediction.times,
            "valid": prediction.valid,
            "piece_stream": np.full(len(pieces), index),
            "piece_source": np.array([piece.source for piece in pieces]),
            "piece_span": np.array([(piece.start, piece.stop) for piece in pieces]),
            "truth": scored.example.truth_at(prediction.times),
        }
        status = prediction.spec.column("status")
        if status is not None:
            table["status"] = prediction.rows[:, status].astype(np.uint8)
        tables.append(table | scored.task.table(prediction.outputs))
    return {key: np.concatenate([table[key] for table in tables]) for key in tables[0]}


def excerpt(scored: Scored, seconds: float = 40) -> Arrays:
    """The start of a stream, for the report's timeline."""
    span, frames = slice(round(seconds * scored.rate)), scored.example.frames
    return {
        "samples": frames[span, :: frames.shape[1] // 17 + 1].copy(),
        "truth": scored.truth[span].copy(),
        "predicted": scored.predicted[span].copy(),
    }
