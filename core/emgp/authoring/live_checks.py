"""The checks of sources and sinks. They open the plugin, so they need its device."""

import time
from contextlib import closing
from inspect import Parameter, signature

import numpy as np

from emgp.authoring.checks import require
from emgp.base.options import split_options
from emgp.base.plugins import create, registry
from emgp.data.recording import Recording
from emgp.live.arrival import Arrival
from emgp.live.update import Update
from emgp.models.model import Model
from emgp.stages.causality import ConformanceError

_LISTEN_SECONDS = 0.5


def missing_options(kind: str, choice: str) -> list[str]:
    """The options that a source or sink cannot be opened without, and that `choice` lacks."""
    name, given = split_options(choice)
    options = list(signature(registry().find(kind, name).factory()).parameters.values())
    return [
        option.name
        for option in options[kind == "sinks" :]
        if option.default is Parameter.empty
        and option.kind is not Parameter.VAR_KEYWORD
        and option.name not in given
    ]


def check_source(choice: str) -> str:
    """Listens to a source for a moment, and says what it has passed."""
    with closing(create("sources", choice)) as source:
        header, count, began = source.header, 0, time.monotonic()
        require(
            isinstance(header, Recording) and not len(header) and isinstance(source.name, str),
            "It needs a name, and a header that is a Recording without samples.",
        )
        for arrival in source.arrivals(_LISTEN_SECONDS):
            require(isinstance(arrival, Arrival), f"It gives a {type(arrival).__name__}.")
            samples = arrival.samples
            require(
                samples.dtype == np.float32 and samples.shape[1:] == (header.width,),
                f"Its samples must be float32, shaped (time, {header.width}), not {samples.dtype} "
                f"{samples.shape}.",
            )
            require(began <= arrival.at <= time.monotonic(), "Its `at` is not time.monotonic().")
            count += len(samples)
            if count >= _LISTEN_SECONDS * header.rate / 2:
                break
        require(count, f"It gave no sample in {_LISTEN_SECONDS:g} s.")
    source.close()
    return f"gives {header.width} channels as its header says, and closes"


def check_sink(choice: str, model: Model, samples: np.ndarray) -> str:
    """Gives a sink a `model`'s outputs for some `samples`, then a stop, and says what it passed."""
    prediction = model.predict(samples)
    rows, times = prediction.rows[-3:], prediction.times[-3:].tolist()
    updates = Update(rows.copy(), times, "ok"), Update(rows[:1] * np.nan, times[-1:], "no signal")
    with closing(create("sinks", choice, model)) as sink:
        for update in updates:
            try:
                sink(update)
            except Exception as error:
                raise ConformanceError(
                    f"It fails on an update that is '{update.status}': {error!r}"
                ) from error
    require(
        np.array_equal(updates[0].rows, rows, equal_nan=True),
        "It changes the rows, which other sinks get too.",
    )
    return "takes valid and invalid outputs, leaves them alone, and closes"
