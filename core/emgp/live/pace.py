"""When a device's samples are due, by their count against this computer's clock.

Time stamps cannot say it, since a computer stamps a backlog as new. The time of arrival, less the
seconds of signal so far, is the delay. A stall raises it, and it falls as the backlog comes. A loss
or a slow clock raises it for good. So only a delay that holds steady becomes the usual one.
"""

from math import inf

from emgp.live.clock import DRIFT, JITTER_SECONDS

_SPAN_SECONDS = 0.2  # the least delay in each such span is free of most jitter


class Pace:
    """The usual delay of a signal that may begin at `start`. All times are in seconds."""

    def __init__(self, start: float) -> None:
        self._usual = self._span_began = start
        self._least, self._least_before = start, inf
        self._lossless = start  # what the usual delay would be if nothing had been lost

    def due(self, position: float) -> float:
        """When the sample at this `position` in the signal would usually arrive."""
        return self._usual + position

    def hear(self, position: float, at: float) -> None:
        """The signal had come as far as `position` by the time `at`."""
        if at - self._span_began > _SPAN_SECONDS:
            drift = DRIFT * _SPAN_SECONDS
            if abs(self._least - self._least_before) < 2 * drift:
                self._usual = self._least
            self._lossless += drift
            self._span_began, self._least_before, self._least = at, self._least, inf
        self._least = min(self._least, at - position)
        self._lossless = min(self._lossless, self._least)
        if self._least < self._usual - JITTER_SECONDS:  # it was a backlog after all
            self._usual = self._lossless
