"""Samples as they arrive from a source, and whether they are late."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from emgp.data.recording import Recording

STALE_SECONDS = 0.25


@dataclass(slots=True)
class Arrival:
    """Samples that follow one another, or none where the source was silent for a moment."""

    samples: NDArray[np.float32]
    """Shaped `(time, channels)`, in the unit of the source's header."""
    due: float
    """When the first of them would have arrived with the usual delay, by `time.monotonic`."""
    at: float
    """When they arrived, by the same clock."""
    lost: int = 0
    """Samples that were lost just before. Unless there is a `gap`, rows of NaN stand for them."""
    gap: bool = False
    """Whether these start afresh: after a long loss, a restart, or a clock that ran backwards."""

    def cut(self, count: int) -> tuple["Arrival", "Arrival | None"]:
        """The first `count` samples, and the rest if there are more."""
        if len(self.samples) <= count:
            return self, None
        rest = Arrival(self.samples[count:], self.at, self.at)
        return replace(self, samples=self.samples[:count]), rest

    def count_late(self, stale: float, rate: float) -> int:
        """How many of the first samples, at `rate` Hz, came over `stale` seconds after time."""
        return int(min(max(self.at - self.due - stale, 0) * rate, len(self.samples)))


class Source(Protocol):
    """Where live samples come from. `open_source` makes one of a plugin's, and connects it."""

    name: str
    """What messages call it."""
    header: Recording
    """A recording without samples: the rate, unit and channels."""

    def arrivals(self, give_up: float | None = None) -> Iterator[Arrival]:
        """Everything that arrives, until there has been silence for `give_up` seconds.

        During a silence it gives empty arrivals, many a second, so that decisions are withdrawn.
        It ends sooner if the signal does. A second call carries on where the first was left.
        """

    def close(self) -> None:
        """Lets the device go. Call it once no thread waits in `arrivals`; twice does no harm."""
