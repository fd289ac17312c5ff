"""What every source that reads a device has in common: losses, the rate, silence and restarts."""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from emgp.data.recording import Recording
from emgp.live.arrival import Arrival
from emgp.live.clock import LossCounter, RateCheck, after_loss
from emgp.live.pace import Pace
from emgp.reading.clock import Times
from emgp.reading.losses import is_short


@dataclass(frozen=True, slots=True)
class Packet:
    """What a device has sent since it was last asked.

    Attributes:
        samples: Shaped `(time, channels)`, in the unit of the source's header.
        stamps: When each was made or received, `(time,)`, in seconds on any one clock.
        losses: How many samples were lost just before the sample at each index, if the device
            tells. With None, losses are read from the stamps.
        restarted: Whether the device was connected anew before these samples.
    """

    samples: NDArray[np.float32]
    stamps: Times
    losses: Mapping[int, int] | None = None
    restarted: bool = False


class DeviceSource(ABC):
    """A `Source` for which you write only `pull` and `close`.

    It counts losses, checks the rate against the time stamps, says when samples were due, and
    starts afresh after a restart.

    Args:
        name: What messages call it.
        header: A recording without samples: the rate, unit and channels.
        misstated: Whether the device spaces its stamps by another rate than the header's.
    """

    def __init__(self, name: str, header: Recording, *, misstated: bool = False) -> None:
        self.name, self.header, self._misstated = name, header, misstated
        self.ended = False
        """Set this in `pull` once no more will come."""
        self._counter = LossCounter(header.rate, misstated=misstated)
        self._check = RateCheck(name, header.rate)
        self._ready: deque[Arrival] = deque()
        self._heard, self._restarted = time.monotonic(), False
        self._pace, self._position = Pace(self._heard), 0

    def __repr__(self) -> str:
        shape = f"{self.header.width} channels at {self.header.rate:g} Hz"
        return f"<{type(self).__name__}: '{self.name}', {shape}>"

    @abstractmethod
    def pull(self, silence: float) -> Packet | None:
        """The next samples as soon as there are any, or None after about 50 ms.

        `silence` is the seconds since the last sample, by which to judge when to connect anew.
        """

    @abstractmethod
    def close(self) -> None:
        """Lets the device go."""

    def arrivals(self, give_up: float | None = None) -> Iterator[Arrival]:
        """Everything that arrives, until it ends or has been silent for `give_up` seconds."""
        began = time.monotonic()
        while True:
            now = time.monotonic()
            over = self.ended or (give_up is not None and now - max(began, self._heard) >= give_up)
            if over:
                self._queue(self._counter.flush(now))
            elif not self._ready:
                self._take(self.pull(now - self._heard))
            if self._ready:
                yield self._ready.popleft()
            elif over:
                return
            else:
                yield Arrival(self.header.samples, 0.0, time.monotonic())

    def _take(self, packet: Packet | None) -> None:
        now, rate = time.monotonic(), self.header.rate
        packet = packet or Packet(self.header.samples, np.empty(0))
        if packet.restarted or packet.losses is not None:
            self._queue(self._counter.flush(now))
            self._counter = LossCounter(rate, misstated=self._misstated)
        if packet.restarted:
            self._check.restart()
            self._restarted = True
        if packet.losses is None:
            arrivals = list(self._counter.split(packet.samples, packet.stamps, now))
            self._check.add(packet.stamps, self._counter.on_the_beat)
        else:
            arrivals = list(self._as_told(packet, packet.losses, now))
        if self._restarted and arrivals:
            lost = max(0, round((now - self._heard) * rate) - len(packet.stamps))
            arrivals[0], self._restarted = replace(arrivals[0], lost=lost, gap=True), False
        self._queue(arrivals, own_clock=packet.losses is None and self._counter.on_the_beat)
        if len(packet.stamps):
            self._heard = now
            self._pace.hear((self._position + self._counter.held) / rate, now)
        elif not self._position:
            self._pace = Pace(now)

    def _queue(self, arrivals: Iterable[Arrival], own_clock: bool = False) -> None:
        """Only a device's own clock is sure of a gap's length: part of it may yet come."""
        for arrival in arrivals:
            if arrival.gap and own_clock:
                self._position += arrival.lost
            arrival.due = self._pace.due(self._position / self.header.rate)
            self._position += len(arrival.samples)
            self._ready.append(arrival)

    def _as_told(self, packet: Packet, losses: Mapping[int, int], now: float) -> Iterator[Arrival]:
        rate = self.header.rate
        for start, stop in pairwise(sorted({0, *losses, len(packet.stamps)})):
            lost, stamps = losses.get(start, 0), packet.stamps[start:stop]
            if not is_short(lost, rate):
                self._check.restart()
            elif lost:
                self._check.add(np.full(lost, stamps[0]), on_the_beat=False)
            self._check.add(stamps, on_the_beat=False)
            yield after_loss(lost, packet.samples[start:stop], rate, now)
