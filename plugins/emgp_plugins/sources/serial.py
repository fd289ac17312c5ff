"""EMG from a serial port that prints a line of numbers for each sample."""

import time
from collections import deque
from contextlib import suppress
from queue import Empty, Full, Queue
from threading import Event, Thread
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from emgp import EmgpError, Recording
from emgp.base import needing_extra
from emgp.live import DeviceSource, Packet
from emgp.reading import Channel, Request
from emgp_plugins.readers.shapes import counting
from emgp_plugins.sources.lines import Lines
from emgp_plugins.sources.options import POLL_SECONDS, Channels, Hertz, Wait, offering, serial_ports

_MOST_READS = 60_000  # that may wait to be taken: a minute's, at USB's thousand a second
_LOOK_SECONDS = 0.25  # at the first lines, for a counter or a clock
_STRAIGHT = 0.02  # of its whole rise: how far a clock may be from a straight line


class SerialSource(DeviceSource):
    """The lines that come from a serial `port`.

    A line has no time, so no pause is taken for a loss: each line is the next sample.
    """

    def __init__(
        self,
        port: Annotated[str, offering("As in COM3 or /dev/ttyACM0.", serial_ports)],
        rate: Annotated[Hertz, Field(description="The lines that it prints each second.")],
        baud: Annotated[int, Field(gt=0, description="As in Serial.begin(115200).")] = 115200,
        unit: Annotated[
            Literal["V", "mV", "uV"] | None, Field(description="Default: counts, of no known size.")
        ] = None,
        channels: Channels = None,
        wait: Wait = 10.0,
    ) -> None:
        self._lines, self._lost = Lines(), 0
        self._reader = _Reader(port, baud)
        try:
            self._early: deque[tuple[float, list[Any] | None]] = deque()
            self._early.append(self._first_samples(port, baud, wait))
            described = [Channel(label, unit) for label in self._lines.labels]
            try:
                selection = Request(channels or ()).pick(described)
            except EmgpError as error:
                raise EmgpError(f"The port {port}: {error}.") from None
            self._columns = list(selection.indices)
            if channels is None:
                self._refuse_clocks(port)
        except BaseException:
            self.close()
            raise
        nothing = np.empty((0, len(self._columns)), np.float32)
        header = Recording(nothing, rate, unit, selection.names, source=f"The port {port}")
        super().__init__(port, header)

    def pull(self, silence: float) -> Packet | None:
        stamp, rows = self._early.popleft() if self._early else self._next_rows()
        if rows is None:
            self._lost = 0
            return Packet(self.header.samples, np.empty(0), {}, restarted=True)
        samples: list[list[float]] = []
        losses = {}
        for row in rows:
            if row is None:
                self._lost += 1
                continue
            if self._lost:
                losses[len(samples)], self._lost = self._lost, 0
            samples.append(row)
        if not samples:
            return None
        chosen = np.array(samples, np.float32)[:, self._columns]
        return Packet(chosen, np.full(len(samples), stamp), losses)

    def close(self) -> None:
        self._reader.stop()

    def _next_rows(self) -> tuple[float, list[Any] | None]:
        """The next lines and when they came: none after a short wait, and None for a restart."""
        deadline = time.monotonic() + POLL_SECONDS
        with suppress(Empty):
            while time.monotonic() < deadline:
                stamp, data = self._reader.reads.get(timeout=POLL_SECONDS)
                if data is None:
                    self._lines.restart()
                    return stamp, None
                rows = self._lines.feed(data)
                if rows:
                    return stamp, rows
        return 0.0, []

    def _refuse_clocks(self, port: str) -> None:
        """A model would learn the order of the cues from a counter or a clock beside the EMG."""
        deadline = time.monotonic() + _LOOK_SECONDS
        while time.monotonic() < deadline:
            self._early.append(self._next_rows())
        samples = np.array([row for _, rows in self._early for row in rows or () if row])
        off_line = abs(samples - np.linspace(samples[0], samples[-1], len(samples))).max(axis=0)
        climbs = counting(samples) | (off_line < _STRAIGHT * (samples[-1] - samples[0]))
        clocks = [column + 1 for column in self._columns if climbs[column]]
        others = [str(column + 1) for column in self._columns if not climbs[column]]
        if clocks and others:
            raise EmgpError(
                f"Number {clocks[0]} of each line from {port} climbs like a counter or a clock. "
                f"Say which numbers are EMG, as in channels={','.join(others)}."
            )

    def _first_samples(self, port: str, baud: int, wait: float) -> tuple[float, list[Any]]:
        deadline = time.monotonic() + wait
        while time.monotonic() < deadline:
            stamp, rows = self._next_rows()
            if rows:
                return stamp, rows
        if self._reader.failure:
            ports = ", ".join(serial_ports()) or "none"
            raise EmgpError(
                f"Cannot open the port {port}: {self._reader.failure}. Close any serial monitor "
                f"that has it. This machine's ports: {ports}."
            )
        came = (
            f"The last text was {self._lines.last[-40:]!r}" if self._lines.last else "Nothing came"
        )
        raise EmgpError(
            f"The port {port} printed no steady lines of numbers in {wait:g} s. {came}. Check that "
            f"baud={baud} is the device's, and that each line holds one number for each channel."
        )


class _Reader:
    """Empties a port in a thread, since the system's buffer holds only a fraction of a second.

    `reads` holds the time and the bytes of each read, and None for the bytes where some were lost
    or the port was opened again. `failure` is why the port is not open, if it is not.
    """

    def __init__(self, port: str, baud: int) -> None:
        with needing_extra("A serial port", "serial"):
            import serial
        self.reads: Queue[tuple[float, bytes | None]] = Queue(_MOST_READS)
        self.failure: Exception | None = None
        self._port = serial.Serial(baudrate=baud, timeout=POLL_SECONDS, exclusive=True)
        self._port.port = port
        self._stopping, self._broken = Event(), False
        self._thread = Thread(target=self._run, name=f"serial {port}", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                with self._port:
                    self.failure = None
                    self._read()
            except Exception as error:  # pyserial lets those of each system's own calls through
                self.failure, self._broken = error, True
                self._stopping.wait(2 * POLL_SECONDS)

    def _read(self) -> None:
        # A port that is quiet at first is between two lines.
        self._put(self._port.read(1) or b"\n")
        while not self._stopping.is_set():
            data = self._port.read(1)
            if data:
                self._put(data + self._port.read(self._port.in_waiting))

    def _put(self, data: bytes) -> None:
        broken, self._broken = self._broken, True
        with suppress(Full):
            if broken:
                self.reads.put_nowait((time.monotonic(), None))
            self.reads.put_nowait((time.monotonic(), data))
            self._broken = False
