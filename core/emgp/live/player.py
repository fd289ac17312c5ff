"""Playing recordings as a device would."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np
from numpy.typing import NDArray

from emgp.base.errors import EmgpError
from emgp.data.recording import Recording
from emgp.data.signal import Signal
from emgp.live.arrival import Arrival
from emgp.live.lsl import library, linger, open_outlet

log = logging.getLogger("emgp")

_PACKET_SECONDS = 0.01
_MOST_SAMPLES = 4096
_GAP_SECONDS = 2.0
_LINGER_SECONDS = 1.0


class Player:
    """A `Source` that plays recordings end to end, in the first one's channels and unit.

    It plays only while its `arrivals` are taken. They are never late and lose nothing, so a model
    gives on them just what it gives offline.

    Args:
        recordings: At one rate, and with the same channels.
        name: What messages call it.
        speed: Times real time. With `inf` it does not wait at all.
        loop: Whether it starts again at the end.
    """

    def __init__(
        self,
        recordings: Sequence[Recording],
        name: str = "recording",
        speed: float = 1.0,
        loop: bool = False,
    ) -> None:
        if not speed > 0:
            raise EmgpError(f"The speed must be above 0, not {speed:g}.")
        if not any(map(len, recordings)):
            raise EmgpError(f"'{name}' has no samples to play.")
        first, signal = recordings[0], Signal.of(recordings[0])
        alike = [
            replace(
                recording,
                samples=signal.conform(recording, "the first"),
                channels=first.channels,
                montage=signal.spec.montage,
            )
            for recording in recordings
        ]
        nothing = np.empty((0, first.width), np.float32)
        self.name, self._pace = name, first.rate * speed
        self.simulated = any(recording.simulated for recording in recordings)
        self.header = Recording(
            nothing, first.rate, first.unit, first.channels, source=first.source
        )
        size = round(min(max(self._pace * _PACKET_SECONDS, 1), _MOST_SAMPLES))
        self._packets = _packets(cycle(alike) if loop else iter(alike), size)
        self._closed = False

    def __repr__(self) -> str:
        return f"<Player: '{self.name}', {self.header.width} channels at {self.header.rate:g} Hz>"

    def arrivals(self, give_up: float | None = None) -> Iterator[Arrival]:
        """The samples, each when it is due, to the end. There is no silence to `give_up` on."""
        due = time.monotonic()
        for samples, gap in self._packets:
            if self._closed:
                return
            due += len(samples) / self._pace
            time.sleep(max(0.0, due - time.monotonic()))
            now = time.monotonic()
            yield Arrival(samples, now, now, gap=gap)

    def close(self) -> None:
        """Ends the signal."""
        self._closed = True


def _packets(
    recordings: Iterator[Recording], size: int
) -> Iterator[tuple[NDArray[np.float32], bool]]:
    """Up to `size` samples at a time, and whether a gap comes before them."""
    for recording in recordings:
        for number, segment in enumerate(recording.segments()):
            for start in range(0, len(segment), size):
                samples = np.asarray(segment.samples[start : start + size], np.float32)
                yield samples, number > 0 and start == 0


def replay(
    recordings: Sequence[Recording],
    name: str = "emgp-replay",
    speed: float = 1.0,
    loop: bool = False,
) -> None:
    """Serve recordings end to end as the LSL stream `name`, from the moment a listener connects.

    They go at `speed` times real time, in the first one's channels and unit, and with `loop` for
    ever. Time stamps follow their clock whatever the speed, and jump at each of their gaps.
    """
    if not speed >= 1:
        raise EmgpError(f"The speed must be 1 or more, not {speed:g}.")
    player = Player(recordings, name, speed, loop)
    header, seconds = player.header, sum(recording.duration for recording in recordings)
    log.info("Serving %.1f s as '%s', from the moment that a listener connects.", seconds, name)
    channels = header.channels or header.width
    outlet = open_outlet(name, "EMG", channels, header.rate, unit=header.unit)
    while not outlet.wait_for_consumers(0.1):
        pass
    clock, sent = library().local_clock(), 0
    for arrival in player.arrivals():
        clock += _GAP_SECONDS * arrival.gap
        sent += len(arrival.samples)
        outlet.push_chunk(arrival.samples, clock + sent / header.rate)
    linger(outlet, seconds=_LINGER_SECONDS)
