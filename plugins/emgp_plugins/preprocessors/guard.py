"""The first stage of every recipe."""

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from emgp import NativeStage, Op, Spec, TrainingData, ops

_NEVER = 1 << 30


class Guard(NativeStage):
    """Holds the last sample through a gap of up to `bridge_ms`, and masks a longer one.

    It also masks a channel that stays at one value for `flat_ms`, or for four times as long as it
    ever did in training: envelopes and unused inputs may well be flat.
    """

    fitted = ("limits",)

    def __init__(self, bridge_ms: NonNegativeFloat = 25, flat_ms: PositiveFloat = 250) -> None:
        self.bridge_ms, self.flat_ms = bridge_ms, flat_ms

    def build(self, spec: Spec) -> Spec:
        self.limits = np.full(spec.width, min(max(spec.frames(self.flat_ms), 32), _NEVER))
        return spec

    def fit(self, data: TrainingData) -> None:
        for example in data.train:
            changed = np.ascontiguousarray((example.frames[1:] != example.frames[:-1]).T)
            moves = np.count_nonzero(changed, axis=1)
            at_most = np.where(moves, 4 * (len(example.frames) - moves), _NEVER)
            for channel in np.flatnonzero(at_most > self.limits):
                changes = changed[channel]
                runs = np.diff(np.flatnonzero(changes), prepend=-1, append=len(changes))
                limit = min(4 * runs.max(), _NEVER) if len(runs) > 1 else _NEVER
                self.limits[channel] = max(self.limits[channel], limit)

    def lower(self) -> Op:
        return ops.guard(int(self.bridge_ms * self.input.rate / 1000), self.limits)

    def notes(self) -> list[str]:
        flat = ", ".join(str(channel + 1) for channel in np.flatnonzero(self.limits == _NEVER))
        return [f"Channel {flat} is flat throughout a training session."] if flat else []
