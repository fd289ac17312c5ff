"""Scores that matter when the decisions move a device."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from emgp import Classes, Metric, Scored
from emgp.data import classes_of
from emgp.evaluation import Headlines
from emgp_plugins.metrics.settled import SETTLE_S


class ControlScores(Metric):
    """`accepted_accuracy` is the accuracy where there is a decision; read it beside `coverage`.

    A false activation is a stretch of gesture decisions during rest that only a decision for rest
    ends, so withholding outputs never adds one. The first half second of each rest, in which the
    last gesture dies away, does not count.
    """

    tasks = (Classes,)
    headlines: ClassVar[Headlines] = {
        "accepted_accuracy": "higher",
        "false_activations_per_hour": "lower",
    }

    def __call__(self, streams: Sequence[Scored]) -> dict[str, Any]:
        task = classes_of(streams[0].task)
        right = accepted = activations = 0
        rest_seconds = 0.0
        for stream in streams:
            decided = stream.predicted >= 0
            accepted += int((decided & stream.known).sum())
            right += int((decided & (stream.predicted == stream.truth)).sum())
            if task.rest is None:
                continue
            edges = np.flatnonzero(np.diff(stream.truth == task.rest, prepend=False, append=False))
            for start, stop in edges.reshape(-1, 2):
                held = stream.predicted[start + round(SETTLE_S * stream.rate) : stop]
                active = held[held >= 0] != task.rest
                activations += int((np.diff(active, prepend=False) & active).sum())
                rest_seconds += len(held) / stream.rate
        rest_hours = rest_seconds / 3600
        return {
            "accepted_accuracy": right / accepted if accepted else None,
            "false_activations_per_hour": activations / rest_hours if rest_hours else None,
        }
