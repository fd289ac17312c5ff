"""The kind of signal that a model was fitted on, and how other input is held to it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from math import isclose
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emgp.base.errors import EmgpError
from emgp.base.numbers import listed
from emgp.data.recording import Recording
from emgp.data.spec import Spec

VOLTS = {"V": 1.0, "mV": 1e-3, "µV": 1e-6, "μV": 1e-6, "uV": 1e-6, "nV": 1e-9}
_RATE_TOLERANCE = 0.01  # clocks drift, and rates get rounded


def same_rate(one: float, other: float) -> bool:
    """Whether two rates, in Hz, differ by no more than clocks do."""
    return isclose(one, other, rel_tol=_RATE_TOLERANCE)


@dataclass(frozen=True)
class Signal:
    """The kind of signal that a model takes. None is unknown.

    Attributes:
        spec: Its rate, its number of channels and its montage.
        unit: Of the samples, as in `"uV"`.
        channels: A name for each.
        levels: The mean step between samples in training, where it was quiet and loud, in `unit`.
    """

    spec: Spec
    unit: str | None = None
    channels: tuple[str, ...] | None = None
    levels: tuple[float, float] | None = None

    @classmethod
    def of(cls, recording: Recording) -> Signal:
        """That of a recording, with its levels unknown."""
        spec = Spec.signal(recording.rate, recording.width, recording.montage)
        return cls(spec, recording.unit, recording.channels)

    def channel_name(self, index: int) -> str:
        """The name of the channel in this column, or its number from 1."""
        return self.channels[index] if self.channels else str(index + 1)

    def conform(self, recording: Recording, owner: str = "the model") -> NDArray[Any]:
        """A recording's samples `(time, channels)` in our channel order and unit.

        Where the conversion is not certain, the error calls this signal that of `owner`.
        """
        what, rate = recording.source or "The recording", float(self.spec.rate)
        if not same_rate(recording.rate, rate):
            raise EmgpError(f"{what} is at {recording.rate:g} Hz, but {owner} at {rate:g} Hz.")

        samples, ours, theirs = recording.samples, self.channels, recording.channels
        if ours and theirs and ours != theirs:
            wanted, given = ([name.casefold() for name in names] for names in (ours, theirs))
            if all(given.count(name) == 1 == wanted.count(name) for name in wanted):
                samples = samples[:, [given.index(name) for name in wanted]]
            elif not _go_by_place(wanted, given):
                raise EmgpError(
                    f"{what} has {len(theirs)} channels ({listed(theirs)}), but {owner} has "
                    f"{len(ours)} ({listed(ours)}). Name them alike, or say which is which, as in "
                    f"--channels '{ours[0]}=COLUMN,...'."
                )
        if samples.shape[1] != self.spec.width:
            turned = len(samples) == self.spec.width
            raise EmgpError(
                f"{what} has {samples.shape[1]} channels, but {owner} has {self.spec.width}."
                + " Transpose it: a row is one sample of every channel." * turned
            )

        if not self.unit or not recording.unit or self.unit == recording.unit:
            return samples
        if self.unit not in VOLTS or recording.unit not in VOLTS:
            raise EmgpError(f"{what} is in {recording.unit}, but {owner} in {self.unit}.")
        return np.asarray(samples * (VOLTS[recording.unit] / VOLTS[self.unit]))


def _go_by_place(ours: list[str], theirs: list[str]) -> bool:
    """Whether both only count the channels, or one is the bare count that stands for no names."""
    counts = [names for names in (ours, theirs) if _count(names)]
    is_bare = any(names[0].isdecimal() for names in counts)
    return len(counts) == 2 or (is_bare and set(ours).isdisjoint(theirs))


def _count(names: list[str]) -> bool:
    """Whether the last numbers in the names go up from 0 or from 1."""
    numbers = [[int(digits) for digits in re.findall(r"\d+", name)][-1:] for name in names]
    return any(numbers == [[first + n] for n in range(len(names))] for first in (0, 1))
