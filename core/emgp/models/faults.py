"""Telling the user about faulty channels, in the same words for a file and for live signal."""

import logging
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emgp.base.errors import EmgpError
from emgp.data.signal import Signal
from emgp.data.status import Condition, Status
from emgp.models.prediction import Prediction
from emgp.models.stream import Stream
from emgp.quality.saturation import probes, saturated
from emgp.quality.scale import warn_of_scale

log = logging.getLogger("emgp")

Channels = NDArray[np.bool_]


class Fault(Enum):
    """What can be wrong with a channel. Each value ends a sentence that begins "Channel 3"."""

    SATURATED = "is saturated. Lower the amplifier's gain."
    BRIDGED = "has missing values. Bridged {bridged} missing samples."
    MASKED = "is flat or missing at times, and is masked there."
    DEAD = "is flat or missing, and this model cannot do without it. Check the electrode."
    FAINT = "is nearly flat at times, and is left out there. Check its cable."
    LIFTED = "has lifted at times, and is left out there. Press the electrode to the skin."
    RAILED = "is saturated at times, and is left out there. Check its contact and its gain."
    NOISY = "is noisy at times, and is left out there. Check the electrode and its cable."


_FAULTS = {
    Condition.FLAT: Fault.MASKED,
    Condition.FAINT: Fault.FAINT,
    Condition.LIFTED: Fault.LIFTED,
    Condition.RAILED: Fault.RAILED,
    Condition.NOISY: Fault.NOISY,
}
_FOR_WANT_OF_CHANNELS = (Status.MISSING, Status.ELECTRODE, Status.BAND_OFF)


class FaultWatch:
    """Gathers the faults of the `signal` that goes through `stream`, and names each once."""

    def __init__(self, stream: Stream, signal: Signal) -> None:
        self._stream, self._signal = stream, signal
        self._saturated = np.zeros(signal.spec.width, bool)
        self._named: Channels | bool = False  # `(faults, channels)`
        self._warned_of_scale = False

    def inspect(self, samples: NDArray[Any]) -> Channels:
        """Looks at more samples `(time, channels)`, once the stream has taken them.

        Returns the channels that are saturated, and that the model has not left out.
        """
        self._warned_of_scale = self._warned_of_scale or warn_of_scale(samples, self._signal)
        channels = saturated(samples)
        if channels.any():
            channels &= np.equal(self._stream.conditions, Condition.GOOD)
        self._saturated = self._saturated | channels
        return channels

    def found(self) -> dict[Fault, Channels]:
        """The channels that have had each fault so far."""
        latest = np.array(self._stream.latest_faults, int)
        found = {fault: latest == int(condition) for condition, fault in _FAULTS.items()}
        found[Fault.MASKED] |= (self._stream.masked > 0) & (latest == int(Condition.GOOD))
        return {Fault.SATURATED: self._saturated, Fault.BRIDGED: self._stream.bridged > 0, **found}

    def warn(self) -> None:
        """Logs the faults that have been found since the last call."""
        found = self.found()
        new = np.array(list(found.values())) > self._named
        if new.any():
            self._named = self._named | new
            for fault, channels in zip(found, new, strict=True):
                if channels.any():
                    log.warning(self._describe(fault, channels))

    def judge(self, samples: NDArray[Any], prediction: Prediction) -> None:
        """Refuses a whole recording whose faults spoil its `prediction`, and warns of the rest."""
        statuses = _statuses(prediction)
        stopped = statuses[-1] in _FOR_WANT_OF_CHANNELS
        railed, masked = saturated(samples), self._stream.masked > 0
        if not stopped:
            railed &= self._stream.left_out == 0
        if railed.any():
            raise EmgpError(self._describe(Fault.SATURATED, railed))
        if masked.any() and stopped:
            some = probes(samples)
            varies = (some != some[0]).any(axis=0) & np.isfinite(some).any(axis=0)
            if (masked & ~varies).any():
                raise EmgpError(self._describe(Fault.DEAD, masked & ~varies))
        scaled = np.count_nonzero(statuses == Status.SCALE)
        if not warn_of_scale(samples, self._signal) and scaled > 1:
            log.warning(
                "The signal is not on the scale of training in %d of %d outputs, which give no "
                "answer. Check its unit and gain.",
                *(scaled, len(prediction)),
            )
        self.warn()
        off = np.count_nonzero(statuses == Status.BAND_OFF)
        lost = np.isin(statuses, _FOR_WANT_OF_CHANNELS).sum()
        if off:
            log.warning("The band seems to be off in %d of %d outputs.", off, len(prediction))
        elif lost and (masked.any() or self._stream.left_out.any()):
            log.warning("%d of %d outputs are masked.", lost, len(prediction))

    def _describe(self, fault: Fault, channels: Channels) -> str:
        names = ", ".join(map(self._signal.channel_name, np.flatnonzero(channels).tolist()))
        return f"Channel {names} {fault.value.format(bridged=self._stream.bridged[channels].sum())}"


def _statuses(prediction: Prediction) -> NDArray[Any]:
    """Each output's `Status`. A model stored by the first release tells only what is missing."""
    column = prediction.spec.column("status")
    if column is None:
        return np.where(prediction.valid, Status.OK, Status.MISSING)
    return prediction.rows[:, column]
