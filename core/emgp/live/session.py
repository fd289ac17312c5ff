"""A model on live signal: what `predict` gives, and no gesture while the signal is in doubt."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emgp.base.errors import EmgpError
from emgp.data.recording import Recording
from emgp.data.spec import Chunk
from emgp.live.arrival import STALE_SECONDS, Arrival, Source
from emgp.live.shown import is_simulated
from emgp.live.update import LiveStatus, Sink, Update
from emgp.models.adapter import Adapter, calibrate
from emgp.models.faults import FaultWatch
from emgp.models.model import Model
from emgp.models.stream import Stream

_INSPECT_SECONDS = 0.25


class LiveSession:
    """Decodes a `source` with a `model`, and gives each update to every one of the `sinks`.

    `stale` is the age in seconds beyond which a decision is withdrawn, or is never made. The
    signal is taken to have ended after `give_up` seconds of silence; with None, it never is.
    `tap` is given each arrival, as the source gave it, once its decisions are out.
    A source that does not fit the model is refused at once. The session closes neither the source
    nor the sinks.
    """

    def __init__(
        self,
        model: Model,
        source: Source,
        sinks: Sequence[Sink] = (),
        *,
        stale: float = STALE_SECONDS,
        give_up: float | None = None,
        tap: Callable[[Arrival], object] | None = None,
    ) -> None:
        if not stale > 0:
            raise EmgpError(f"The stale time must be above 0, not {1000 * stale:g} ms.")
        self.source, self._sinks, self._stale = source, sinks, stale
        self._tap = tap or (lambda arrival: None)
        self._arrivals, self._rate = source.arrivals(give_up), source.header.rate
        # What happens to each channel alone gives the order and the scale, once for all chunks.
        identity = np.eye(source.header.width)
        mapping = model.signal.conform(self._as_recording(identity))
        self._columns, self._scale = mapping.argmax(axis=0), float(mapping.max())
        self._conforms = np.array_equal(mapping, identity)
        self._position = self._inspected = 0  # in samples, lost ones included
        self._heard, self._saturated, self._stopped = time.monotonic(), False, False
        self._recent: list[Chunk] = []
        self._use(model)
        self.latest: Update | None = None
        """The last update that the sinks were given."""
        self.lost = 0
        """How many samples the source has dropped."""
        self.rms = np.zeros(len(self._columns))
        """Of each of the model's channels over the last quarter of a second, in its unit."""
        self.latencies: deque[float] = deque(maxlen=1000)
        """Seconds from taking samples to having published their decisions."""

    def __repr__(self) -> str:
        return f"<LiveSession: {self.model.recipe} on '{self.source.name}'>"

    @property
    def stream(self) -> Stream:
        """The model's state, with what it has learned of the wearer."""
        return self._stream

    def calibrate(self, adapter: Adapter, seconds: float) -> tuple[str, ...]:
        """Adapts `model` to the next `seconds` of signal. Returns what the adapter found."""
        if adapter.labelled:
            raise EmgpError("This adapter needs labels. Use `emgp record`, then `emgp adapt`.")
        if not 0 < seconds <= 600:
            raise EmgpError(f"A calibration lasts up to 600 s, not {seconds:g}.")
        self.withdraw()
        samples, known = self.model.conform(self._take(seconds)), len(self.model.notes)
        simulated = is_simulated(self.source)
        self._use(calibrate(adapter, self.model, samples.astype(np.float32), simulated=simulated))
        return self.model.notes[known:]

    def run(self, watch: Callable[[], object] = lambda: None) -> None:
        """Decodes until the signal ends or `stop` is called, and calls `watch` after each arrival.

        However it ends, the last decision is withdrawn.
        """
        try:
            for arrival in self._arrivals:
                try:
                    self.feed(arrival)
                finally:
                    self._tap(arrival)
                watch()
                if self._stopped:
                    break
        finally:
            self._stopped = False
            self.withdraw()

    def stop(self) -> None:
        """Ends `run` after its next arrival. Any thread may call it."""
        self._stopped = True

    def feed(self, arrival: Arrival) -> None:
        """One turn of `run`: decodes an arrival, and publishes what it completes."""
        if not len(arrival.samples):
            if arrival.at - self._heard > self._stale:
                self.withdraw()
            return
        if arrival.gap:
            self.withdraw()
            self._position += arrival.lost
            self._restart()
        samples = arrival.samples
        if not self._conforms:
            samples = samples[:, self._columns] * self._scale
        late = arrival.count_late(self._stale, self._rate)
        if late:
            self._decode(samples[:late], arrival.at, late=True)
        self._decode(samples[late:], arrival.at, late=False)
        self._heard = arrival.at
        self._position += len(samples)
        self.lost += arrival.lost
        self._recent.append(samples)
        if self._position - self._inspected >= _INSPECT_SECONDS * self._rate:
            self._inspect()

    def withdraw(self) -> None:
        """Tells the sinks, once, that the last decision no longer holds."""
        if self.latest and self.latest.status != "no signal":
            nothing = np.full_like(self.latest.rows[:1], np.nan)
            self._publish(Update(nothing, [self._position / self._rate], "no signal"))

    def _use(self, model: Model) -> None:
        self.model, self._stream = model, model.stream()
        self._faults = FaultWatch(self._stream, model.signal)
        pace = model.rate / self._rate  # the source's clock may be a little off the model's
        self._first_stamp = pace * float(model.output.start)
        self._interval = pace / float(model.output.rate)
        self._restart()

    def _restart(self) -> None:
        self._stream.restart()
        self._left_out: dict[str, str] = {}
        self._origin, self._outputs = self._position / self._rate + self._first_stamp, 0

    def _decode(self, samples: Chunk, at: float, late: bool) -> None:
        rows = self._stream.push(samples).rows
        if len(rows):
            self._publish(self._update(rows, late))
            self.latencies.append(time.monotonic() - at)

    def _update(self, rows: Chunk, late: bool) -> Update:
        first, self._outputs = self._outputs, self._outputs + len(rows)
        times = [self._origin + k * self._interval for k in range(first, self._outputs)]
        if not (late or self._saturated):
            return Update(rows, times, "ok", self._left_out)
        status: LiveStatus = "late" if late else "saturated"
        return Update(np.full_like(rows, np.nan), times, status, self._left_out)

    def _publish(self, update: Update) -> None:
        """Every sink gets it even if one fails, so that a broken pipe keeps no device moving."""
        self.latest, failure = update, None
        for sink in self._sinks:
            try:
                sink(update)
            except Exception as error:
                failure = failure or error
        if failure:
            raise failure

    def _inspect(self) -> None:
        recent = np.concatenate(self._recent)
        self._recent, self._inspected = [], self._position
        self.rms = np.nan_to_num(recent.std(axis=0))
        self._saturated = bool(self._faults.inspect(recent).any())
        self._faults.warn()
        self._left_out = {
            self.model.signal.channel_name(index): condition.name.lower()
            for index, condition in enumerate(self._stream.conditions)
            if condition
        }

    def _take(self, seconds: float) -> Recording:
        parts, needed = [], round(seconds * self._rate)
        for arrival in self._arrivals:
            self._tap(arrival)
            parts.append(arrival.samples)
            needed -= len(arrival.samples)
            if needed <= 0:
                return self._as_recording(np.concatenate(parts))
        raise EmgpError(f"The stream ended {needed / self._rate:.1f} s before the calibration did.")

    def _as_recording(self, samples: NDArray[Any]) -> Recording:
        header = self.source.header
        return Recording(samples, header.rate, header.unit, header.channels, source=header.source)
