"""The features of whole recordings, as a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emgp.base.errors import EmgpError
from emgp.data.recording import Recording
from emgp.data.signal import Signal
from emgp.features.combined import Features, window_features
from emgp.stages.training_data import Example, TrainingData


def extract(
    recordings: Recording | Sequence[Recording] | ArrayLike,
    features: Features = "hudgins",
    window_ms: float = 200,
    step_ms: float = 50,
    *,
    rate: float | None = None,
    frame: bool = False,
    training: Recording | Sequence[Recording] | ArrayLike | None = None,
) -> Any:
    """A row of `features` for each window of `window_ms`, every `step_ms`. Nothing is filtered.

    It takes a recording, a list of them, or samples `(time, channels)` with their `rate` in hertz.
    `features` are names, as in `hudgins,ar`, or functions; see `Feature`. The array is
    `(windows, channels * features)`, channel by channel, and NaN where a window lacks a sample or
    spans a gap. With `frame` it is a pandas data frame with columns such as `ch1_mav`. Its index
    has the number of the `recording`, the `time` of the window's last sample in seconds and, if
    the recordings have labels, that sample's `label`.

    The Willison amplitude `wamp`, which is part of `ls4`, takes its threshold from the `training`
    recordings. Give the same ones in each call whose features are to be compared.

    >>> samples = np.random.default_rng(0).normal(size=(1000, 2))
    >>> extract(samples, "hudgins,ar", rate=1000).shape
    (17, 18)
    >>> def peak(windows, rate):
    ...     return abs(windows).max(axis=1)
    >>> list(extract(samples, ["rms", peak], rate=1000, frame=True).columns)
    ['ch1_rms', 'ch1_peak', 'ch2_rms', 'ch2_peak']
    """
    listed = _as_recordings(recordings, rate)
    first = listed[0]
    signal = Signal.of(first)
    spec = signal.spec
    stage = window_features(features, window_ms, step_ms).bind(spec)
    if training is not None:
        examples = [
            Example(signal.conform(each, "the first"), spec, np.empty(0), first.rate)
            for each in _as_recordings(training, first.rate)
        ]
        stage.fit(TrainingData(examples, (), None))  # type: ignore[arg-type]  # it needs no truth
    elif any(name.startswith("wamp") for name in stage.names):
        raise EmgpError(
            "The feature wamp, of ls4, takes its threshold from training recordings. Give them as "
            "training=, the same in every call."
        )
    run, length, hop = stage.compiled().reusable(), spec.frames(window_ms), spec.frames(step_ms)
    tables, ends = [], []
    for recording in listed:
        samples = np.asarray(recording.samples, np.float32)
        tables.append(run(samples).reshape(-1, stage.output.width))
        ends.append(np.arange(length - 1, len(recording), hop))
        gaps_before = np.searchsorted(recording.gaps, [ends[-1] - length + 1, ends[-1]], "right")
        tables[-1][gaps_before[0] != gaps_before[1]] = np.nan
    table = np.concatenate(tables)
    if not len(table):
        raise EmgpError(f"No recording is as long as a window of {window_ms:g} ms.")
    return _data_frame(table, stage.names, listed, ends) if frame else table


def _as_recordings(given: Any, rate: float | None) -> list[Recording]:
    listed = list(given) if isinstance(given, list | tuple) else [given]
    if not listed or not all(isinstance(each, Recording) for each in listed):
        if rate is None:
            raise EmgpError("Features need a Recording, or samples with their rate=, in hertz.")
        names = tuple(map(str, getattr(given, "columns", ())))
        return [Recording(np.asarray(given), rate, channels=names or None)]
    if len({(each.rate, each.samples.shape[1], each.channels, each.unit) for each in listed}) > 1:
        raise EmgpError("The recordings differ in rate, channels or unit. Take one at a time.")
    if rate not in (None, listed[0].rate):
        raise EmgpError(f"The recording is at {listed[0].rate:g} Hz, not {rate:g}. Drop rate=.")
    return listed


def _data_frame(
    table: NDArray[Any], names: Sequence[str], recordings: list[Recording], ends: list[NDArray[Any]]
) -> Any:
    import pandas as pd

    first = recordings[0]
    channels = first.channels or [f"ch{n + 1}" for n in range(first.samples.shape[1])]
    index = {
        "recording": np.repeat(np.arange(len(ends)), [len(each) for each in ends]),
        "time": np.concatenate(ends) / first.rate,
    }
    labels = [r.labels[at] for r, at in zip(recordings, ends, strict=True) if r.labels is not None]
    if len(labels) == len(recordings):
        index["label"] = np.concatenate(labels)
    columns = [f"{channel}_{name}" for channel in channels for name in names]
    return pd.DataFrame(table, pd.MultiIndex.from_frame(pd.DataFrame(index)), columns)
