"""What no folder of recordings looks like."""

from collections.abc import Sequence

import numpy as np

from emgp.base.errors import EmgpError
from emgp.data.recording import Recording


def refuse_turned(recording: Recording) -> None:
    """More channels than samples is a table whose rows are the channels."""
    if recording.width > len(recording):
        raise EmgpError(
            f"{recording.source} would have {recording.width:,} channels of {len(recording):,} "
            "samples. If each row is a channel, give --read transposed=true. If it is a false "
            "start, leave it out with --exclude."
        )


def refuse_unlike(recording: Recording, first: Recording) -> None:
    """All of a session's files have as many channels."""
    if recording.width != first.width:
        raise EmgpError(
            f"{recording.source} has {recording.width} channels, but {first.source} has "
            f"{first.width}. Say which they are with --channels, or leave one out with --exclude."
        )


def refuse_hidden_labels(recordings: Sequence[Recording]) -> None:
    """A column that is constant in each file and differs between them gives the answer away."""
    starts = recordings[0].samples[:100]
    if (np.fmin.reduce(starts) < np.fmax.reduce(starts)).all():  # as nearly always, so it is quick
        return
    lows = np.array([np.fmin.reduce(recording.samples) for recording in recordings])
    highs = np.array([np.fmax.reduce(recording.samples) for recording in recordings])
    telling = (lows == highs).all(axis=0) & (lows != lows[0]).any(axis=0)
    if telling.any():
        raise EmgpError(
            f"Column {recordings[0].channel_name(int(telling.argmax()))} is constant in each file, "
            "so it is no signal. Name it with --label-column, or leave it out with --channels."
        )
