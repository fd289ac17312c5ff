"""What a source's time stamps say of its losses and its rate.

A stamp is the sample's place on the beat, plus a delay that is never negative. A device's own
clock has no delay, so each skipped beat is a lost sample. A computer that stamps packets as it
forwards them adds a delay that rises and falls back, however large its bursts. Only a loss raises
the delay for good, and only a wrong rate tilts its floor.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from emgp.base.errors import EmgpError
from emgp.data.signal import same_rate
from emgp.live.arrival import Arrival
from emgp.reading.clock import Times
from emgp.reading.losses import is_short

JITTER_SECONDS = 0.08  # a delay that raises no doubt
_PATIENCE_SECONDS = 0.25  # for a longer delay to fall back
_CATCH_UP_SECONDS = 0.02  # a fall that earns as much patience again
DRIFT = 0.02  # how fast the floor may rise, with a clock that is a little slow
_EVEN = 0.03  # of a period: how far a device's stamps may be from its beat
_ROUNDING_SECONDS = 2e-6
_MEMORY_SECONDS = 2.0  # on the beat for so long, stamps are a device's own again
_RESET_SECONDS = 1.0  # no packet is dated back further
_FEWEST_STAMPS = 100
_BLOCK_SECONDS = 0.5
_FEWEST_BLOCKS, _MOST_BLOCKS = 5, 60


class WrongRateError(EmgpError):
    """A source's time stamps show another rate than it is taken to have."""


@dataclass(slots=True)
class _Doubt:
    """A long delay, which may yet fall back. All times are in seconds."""

    stamp: float
    """When it began or last fell far, on the source's clock; `at` is the same on ours."""
    at: float
    marked: float
    """The delay then."""
    least: float
    most: float
    in_one_burst: bool = True


def after_loss(lost: int, samples: NDArray[np.float32], rate: float, at: float) -> Arrival:
    """The arrival of `samples` that follow `lost` ones: a few stand as NaN, and more are a gap."""
    gap = not is_short(lost, rate)
    if lost and not gap:
        samples = np.concatenate([np.full((lost, samples.shape[1]), np.nan, np.float32), samples])
    return Arrival(samples, at, at, max(lost, 0), gap)


class LossCounter:
    """Turns stamped samples into arrivals. Those in doubt wait until their delay is explained.

    `rate` is in Hz. `misstated` says that the source states another, by which LSL spaces the
    stamps within a packet.
    """

    def __init__(self, rate: float, *, misstated: bool = False) -> None:
        self._rate, self._period, self._misstated = rate, 1 / rate, misstated
        self._last: float | None = None
        self._jittered = -np.inf  # the last stamp that was off the beat
        self._wobble = 0.0  # the largest error of a step that was on it
        self._delay = 0.0
        self._drift = 0.0  # of the delay, what a slow clock may explain
        self._burst = 0.0  # the last long delay that fell back
        self._doubt: _Doubt | None = None
        self._waiting: list[NDArray[np.float32]] = []
        self._lost = 0  # just before the waiting samples; negative if the clock was reset

    @property
    def on_the_beat(self) -> bool:
        """Whether the latest stamps are those of a device's own clock."""
        return self._last is None or self._last - self._jittered > _MEMORY_SECONDS

    @property
    def held(self) -> int:
        """How many samples wait."""
        return sum(map(len, self._waiting))

    def split(self, samples: NDArray[np.float32], stamps: Times, at: float) -> Iterator[Arrival]:
        """The arrivals that are certain, given more samples (time, channels), or none.

        `stamps` are the source's, and `at` is the time here; both are in seconds.
        """
        times = stamps.tolist()
        if times and self._last is None:
            self._last = times[0] - self._period
            self._jittered = times[0] if self._misstated else -np.inf
        steps = [later - earlier for earlier, later in pairwise([self._last or 0.0, *times])]
        for step, stamp in zip(steps, times, strict=True):
            if not self._keeps_the_beat(step):
                self._jittered = stamp
        start = 0
        for index, (step, stamp) in enumerate(zip(steps, times, strict=True)):
            excess = step - self._period
            paused = excess > _EVEN * self._period
            reset = self._delay + excess < -_RESET_SECONDS
            settled = self._doubt and paused and stamp - self._doubt.stamp > _PATIENCE_SECONDS
            skipped = paused and not self._doubt and self.on_the_beat
            doubted = not self._doubt and self._delay + excess > JITTER_SECONDS
            if self._doubt and paused:
                self._doubt.in_one_burst = False
            if reset or settled or skipped or doubted:
                self._waiting.append(samples[start:index])
                start = index
                yield from self.flush(at)
            if reset:
                self._lost, self._delay, self._jittered = -1, 0.0, -np.inf
            elif skipped:
                self._lost = round(excess * self._rate)
            else:
                self._follow(excess, stamp, at)
            self._last = stamp
        if times:
            self._waiting.append(samples[start:])
        if not self._doubt or at - self._doubt.at > _PATIENCE_SECONDS:
            yield from self.flush(at)

    def flush(self, at: float) -> Iterator[Arrival]:
        """The samples that wait. A delay that has not fallen back by now was a loss, unless the
        source fell silent in a burst like its last."""
        if self._doubt:
            delay = self._doubt.least
            cut_short = self._doubt.in_one_burst and delay < self._burst + JITTER_SECONDS
            self._lost = 0 if cut_short else round(delay * self._rate)
            self._delay, self._drift = self._delay - delay, 0.0
        parts, lost = [part for part in self._waiting if len(part)], self._lost
        self._waiting, self._lost, self._doubt = [], 0, None
        if not parts:
            return
        samples = parts[0] if len(parts) == 1 else np.concatenate(parts)
        yield after_loss(lost, samples, self._rate, at)

    def _keeps_the_beat(self, step: float) -> bool:
        beats = round(step * self._rate)
        error = abs(step - beats * self._period)
        if beats < 1 or error > _EVEN * self._period:
            return False
        if beats == 1:
            self._wobble = max(self._wobble, error)
        return error <= _ROUNDING_SECONDS + beats * self._wobble

    def _follow(self, excess: float, stamp: float, at: float) -> None:
        delay, doubt = self._delay + excess, self._doubt
        self._delay, self._drift = delay, self._drift + DRIFT * self._period
        if delay <= JITTER_SECONDS:
            self._burst = doubt.most if doubt else self._burst
            self._delay, self._drift, self._doubt = max(0.0, delay - self._drift), 0.0, None
        elif doubt is None:
            self._doubt = _Doubt(stamp, at, delay, delay, delay)
        else:
            doubt.least, doubt.most = min(doubt.least, delay), max(doubt.most, delay)
            if delay < doubt.marked - _CATCH_UP_SECONDS:
                doubt.stamp, doubt.at, doubt.marked = stamp, at, delay


class RateCheck:
    """Refuses a source whose first half minute of stamps shows another rate than `rate`, in Hz."""

    def __init__(self, name: str, rate: float) -> None:
        self._name, self._rate = name, rate
        self._stamps: list[Times] = []
        self._count, self._due = 0, _FEWEST_BLOCKS

    def restart(self) -> None:
        """The source's clock starts afresh. A check that is over stays so."""
        if self._due <= _MOST_BLOCKS:
            self._stamps, self._count, self._due = [], 0, _FEWEST_BLOCKS

    def add(self, stamps: Times, on_the_beat: bool) -> None:
        """Take more stamps, in seconds. `on_the_beat` says that they are a device's own."""
        if self._due > _MOST_BLOCKS or not len(stamps):
            return
        self._stamps.append(stamps)
        self._count += len(stamps)
        blocks = max(stamps[-1] - self._stamps[0][0], self._count / self._rate) / _BLOCK_SECONDS
        if blocks < self._due:
            return
        self._due, times = int(blocks) + 1, np.concatenate(self._stamps)
        self._stamps = [times]
        if len(times) < _FEWEST_STAMPS:
            return
        period = np.median(np.diff(times)) if on_the_beat else _floor_period(times, 1 / self._rate)
        if period > 0 and not same_rate(1 / period, self._rate):
            raise WrongRateError(
                f"The time stamps of '{self._name}' show {1 / period:.4g} Hz, not {self._rate:g} "
                f"Hz. If that is the device's rate, give --rate {1 / period:.4g}; if not, samples "
                "are being lost."
            )


def _floor_period(times: Times, stated: float) -> float:
    """The period between the least delayed samples, if they leave the stated one steadily."""
    delays = times - stated * np.arange(len(times))
    blocks = (np.maximum.accumulate(times) - times[0]) // _BLOCK_SECONDS
    edges = [0, *(np.flatnonzero(np.diff(blocks)) + 1)]
    floor = np.array([start + delays[start:stop].argmin() for start, stop in pairwise(edges)], int)
    if len(floor) < _FEWEST_BLOCKS:
        return stated
    rises = np.diff(delays[floor])
    period = stated + float(np.median(rises / np.diff(floor)))
    way = np.sign(period - stated)
    steady = np.mean(way * rises > DRIFT * stated * np.diff(floor)) > 0.75
    return period if steady and way * rises.sum() > JITTER_SECONDS else stated
