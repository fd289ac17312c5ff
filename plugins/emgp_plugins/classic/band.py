"""A band-pass that leaves the low frequencies alone where it can."""

from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from emgp import Op, Spec, TrainingData, ops
from emgp_plugins.preprocessors.filters import Bandpass
from emgp_plugins.preprocessors.sound import grains

_LOW_HZ = 20
_OFFSET_MS = 100
_BLOCK = 64  # samples, among which the converter's step is looked for
_FINEST = 1e-6  # of the root mean square: the step of a signal that shows none


class BandpassIfNeeded(Bandpass):
    """A low-pass at `high_hz`, and a band-pass only if offset and drift swamp the training signal.

    Hudgins' counts have no threshold. In a converter's own counts, weak signal often repeats a
    value or touches zero, so they fall with the effort; a high-pass takes that away. Without one,
    an offset that training did not have is taken off in whole steps of the converter.
    """

    fitted = ("needed", "offsets", "steps")

    def __init__(self, high_hz: float) -> None:
        super().__init__(_LOW_HZ, high_hz)
        self.needed = np.array(True)

    def build(self, spec: Spec) -> Spec:
        self.offsets, self.steps = np.zeros(spec.width), np.ones(spec.width)
        return super().build(spec)

    def fit(self, data: TrainingData) -> None:
        high_pass, width = Bandpass(_LOW_HZ, inf).bind(self.input).reusable(), self.input.width
        power = fast = 0.0
        sums, counts, steps = np.zeros(width), np.zeros(width), np.full(width, inf)
        for example in data.train:
            frames = example.frames
            power += _energy(frames)
            fast += _energy(high_pass(frames))
            sums += np.nansum(frames, axis=0, dtype=float)
            counts += np.isfinite(frames).sum(axis=0)
            if len(frames) >= _BLOCK:
                blocks = frames[: len(frames) // _BLOCK * _BLOCK].reshape(-1, _BLOCK, width)
                steps = np.minimum(steps, grains(blocks))
        self.needed = np.array(fast < power / 2)
        finest = _FINEST * np.sqrt(power / max(counts.sum(), 1))
        self.offsets = sums / counts.clip(min=1)
        self.steps = np.where(steps < inf, steps, 0).clip(min=finest or 1)

    def lower(self) -> Op:
        if self.needed:
            return super().lower()
        centred = ops.recentre(1 / self.input.frames(_OFFSET_MS), self.offsets, self.steps)
        if self.high_pass_only:
            return centred
        low_pass = signal.butter(self.order, self.high_hz, fs=float(self.input.rate), output="sos")
        return ops.chain(centred, ops.biquads(low_pass))

    def notes(self) -> list[str]:
        if not self.needed:
            return []
        note = f"The signal is mostly offset or drift, so what is under {_LOW_HZ} Hz is removed."
        return [note, *super().notes()]


def _energy(frames: NDArray[Any]) -> float:
    return float(np.nansum(np.square(frames, dtype=float)))
