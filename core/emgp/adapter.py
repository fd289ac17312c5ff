"""Fitting a model to a new session."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from emgp.model import Model
from emgp.spec import Chunk


@dataclass(frozen=True)
class Calibration:
    """One stream `(time, channels)` as the model takes it, with no names or trial boundaries.

    `truth` is each sample's class index or -1, and is None for an adapter that is not `labelled`.
    """

    samples: Chunk
    truth: NDArray[Any] | None = None


class Adapter(ABC):
    """Makes a new model from a model and a calibration, and leaves the old one as it is."""

    labelled: bool = False
    repetitions: int = 1
    """How many of a session's first repetitions it calibrates on."""

    @abstractmethod
    def adapt(self, model: Model, calibration: Calibration) -> Model:
        """Changes `model.pipeline()`, and returns `model.changed(pipeline, what_it_found)`."""


def calibrate(
    adapter: Adapter, model: Model, samples: Chunk, truth: NDArray[Any] | None = None
) -> Model:
    """The one way to an adapter: labels reach only those that declare that they need them."""
    return adapter.adapt(model, Calibration(samples, truth if adapter.labelled else None))
