"""An arm that answers with a person's recordings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from emgp import EmgpError, Recording
from emgp.base import unknown
from emgp.data import Chunk, Signal, log_power, movement
from emgp.quality import are_envelopes
from emgp_plugins.wearer.arm import Efforts

_LEVEL_SECONDS = 0.5  # over which a take's effort is judged; what changes faster is kept as it is
_SHORTEST_SECONDS = 0.25  # of a take, and of what is left of it where playing starts
_NEAR = 0.25  # in log effort: how much further than the nearest a stretch may be, and still serve
_BEGUN = 0.3  # of the usual effort, below which a take may not hold its gesture yet
_FLICK_SECONDS, _MARGIN_SECONDS = 1.5, 0.15


class RecordedArm:
    """Plays the stretch of a gesture's `recordings` whose effort is nearest to the one wanted.

    A gain makes up the difference. Gestures that are made at once are added, and recorded rest
    fills in under them. An effort of 1 is the gesture's median amplitude above rest.
    """

    def __init__(self, recordings: Sequence[Recording], seed: int) -> None:
        takes = _takes(recordings)
        rest = next((name for name in takes if name.lower() == "rest"), None)
        if rest is None:
            raise EmgpError(
                "The simulated wearer needs recordings labelled with gestures, one of them named "
                f"rest. These have: {', '.join(takes) or 'no labels'}."
            )
        first, self._rng = recordings[0], np.random.default_rng(seed)
        nothing = np.empty((0, first.width), np.float32)
        self.header = Recording(nothing, first.rate, first.unit, first.channels)
        self._offset = np.concatenate(takes[rest]).mean(axis=0)
        envelopes = are_envelopes((recording.samples for recording in recordings), first.rate)
        # A raw take has an offset of its own, which would be a step wherever two are joined.
        takes = {
            name: [take - (self._offset if envelopes else _mean(take, first.rate)) for take in own]
            for name, own in takes.items()
        }
        floor = float(np.median(np.concatenate([_power(take, first.rate) for take in takes[rest]])))
        self._rest = _Tape(takes.pop(rest), first.rate, 0, self._rng)
        self._tapes = {
            name: _Tape(own, first.rate, floor, self._rng) for name, own in takes.items()
        }

    def check(self, gesture: str) -> None:
        if gesture not in self._tapes:
            raise unknown("gesture for the simulated wearer", gesture, self._tapes)

    def hold(self, efforts: Efforts, count: int) -> Chunk:
        samples, floor = np.zeros((count, self.header.width), np.float32), 0.0
        for gesture, effort in efforts.items():
            played, its_effort = self._tapes[gesture].play(effort, count)
            samples += effort / its_effort * played
            floor += (effort / its_effort) ** 2
        if floor < 1:  # each take brings its share of the noise of rest
            samples += (1 - floor) ** 0.5 * self._rest.play(1, count)[0]
        return np.asarray(samples + self._offset)

    def flick(self, gesture: str) -> Chunk:
        """The movement in one of the gesture's takes, as it was recorded."""
        takes, rate = self._tapes[gesture].takes, self.header.rate
        take, margin = takes[self._rng.integers(len(takes))], round(_MARGIN_SECONDS * rate)
        start, stop = movement(log_power(take, rate))
        stop = min(stop or len(take), start + round(_FLICK_SECONDS * rate))
        return np.asarray(take[max(start - margin, 0) : stop + margin] + self._offset)


class _Tape:
    """One gesture's takes end to end, and the place that is playing."""

    def __init__(
        self, takes: list[Chunk], rate: float, floor: float, rng: np.random.Generator
    ) -> None:
        self.takes, self._samples, self._rng = takes, np.concatenate(takes), rng
        power = np.concatenate([_power(take, rate) for take in takes])
        above = np.sqrt(np.maximum(power - floor, 0.01 * power) + np.finfo(np.float32).tiny)
        self._levels = np.log(above / np.median(above))
        self._left = np.concatenate([np.arange(len(take), 0, -1) for take in takes])
        roomy = self._left >= int(_SHORTEST_SECONDS * rate)
        begun = self._levels >= min(np.log(_BEGUN), self._levels[roomy].max())
        starts = np.flatnonzero(roomy & begun)
        self._starts = starts[self._levels[starts].argsort(kind="stable")]
        self._sorted = self._levels[self._starts]
        self._at = self._room = 0

    def play(self, effort: float, count: int) -> tuple[Chunk, float]:
        """The next `count` samples at about this `effort`, and the effort that they really show."""
        wanted = np.log(effort)
        above = int(self._sorted.searchsorted(wanted))
        level = min(self._sorted[max(above - 1, 0) : above + 1], key=lambda its: abs(its - wanted))
        if self._room < count or abs(self._levels[self._at] - level) > _NEAR:
            near = self._sorted.searchsorted([level - _NEAR / 2, level + _NEAR / 2])
            self._at = int(self._starts[self._rng.integers(*near)])
            self._room = int(self._left[self._at])
        at = self._at
        self._at, self._room = at + count, self._room - count
        return self._samples[at : at + count], float(np.exp(self._levels[at]))


def _takes(recordings: Sequence[Recording]) -> dict[str, list[Chunk]]:
    """Each gesture's unbroken stretches, in the first recording's channels and unit."""
    takes: dict[str, list[Chunk]] = {}
    for segment in (segment for recording in recordings for segment in recording.segments()):
        samples = Signal.of(recordings[0]).conform(segment, "the first")
        for label, start, stop in segment.trials():
            take = samples[start:stop].astype(np.float32)
            take = take[np.isfinite(take).all(axis=1)]
            if label is not None and len(take) >= max(_SHORTEST_SECONDS * segment.rate, 1):
                takes.setdefault(segment.label_name(label), []).append(take)
    return takes


def _power(take: Chunk, rate: float) -> NDArray[np.float64]:
    """The mean square over the channels, around each sample."""
    return _mean(np.square(take).mean(axis=1, dtype=float), rate).clip(min=0)


def _mean(values: NDArray[Any], rate: float) -> NDArray[Any]:
    """Of `values` `(time, ...)`, around each sample."""
    return uniform_filter1d(values, max(round(_LEVEL_SECONDS * rate), 1), axis=0)
