"""Scores as a wearer feels them: a device that does nothing is at rest."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from emgp import Classes, Metric, Scored
from emgp.data import classes_of

SETTLE_S = 0.5
"""How long into a trial the one before it may still show."""


class SettledScores(Metric):
    """`right_outputs` is the share of the time with the right label, and `wrong_gestures` that with
    a gesture that was not made. No decision counts as rest, and a trial counts from 0.5 s in."""

    tasks = (Classes,)

    def __call__(self, streams: Sequence[Scored]) -> dict[str, Any]:
        return settled_scores(streams)


def settled_scores(streams: Sequence[Scored], *, meant: bool = True) -> dict[str, Any]:
    """The scores of `SettledScores`. Unless the movements were `meant`, any gesture is wrong."""
    named = classes_of(streams[0].task).rest
    rest = -1 if named is None else named
    counted = right = wrong = 0
    for stream in streams:
        settled = stream.known.copy()
        for start, _ in stream.example.trials:
            settled[start : start + round(SETTLE_S * stream.rate)] = False
        said = np.where(stream.predicted < 0, rest, stream.predicted)[settled]
        truth = stream.truth[settled] if meant else rest
        counted += len(said)
        right += int((said == truth).sum())
        wrong += int(((said != truth) & (said != rest)).sum())
    if not counted:
        return {"right_outputs": None, "wrong_gestures": None}
    return {"right_outputs": right / counted, "wrong_gestures": wrong / counted}
