"""What time stamps show: their unit, the rate and the gaps."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.float64]

_JITTER_SECONDS = 0.1
_RESET_SECONDS = 1.0  # no packet is dated back further
_EVEN = 0.03  # of a period: how far a device's stamps may be from its beat
_MOST_LOSSES = 0.3  # of the steps
_PROBES = 100_000
_TICKS = (1.0, 1e-3, 1e-6, 1e-9)
_TURNS = (2.0**8, 2.0**16, 2.0**24, 2.0**31, 2.0**32, 86_400.0)  # of counters, and of a day
_FAR = 50  # periods


class Measured(NamedTuple):
    """What stamps show: the `rate` in Hz, the samples that follow `gaps`, and whether the stamps
    are `even`, as a device's are, or jitter, as a computer's do."""

    rate: float | None
    gaps: list[int]
    even: bool = False


def mended(times: Times) -> Times:
    """Stamps whose clock no longer wraps, with each missing or lone stray one put in line."""
    known = np.isfinite(times)
    known[1:-1] &= (times[1:-1] != 0) | (times[:-2] <= 0) | (times[2:] <= times[:-2])  # a lone zero
    step = usual_step(times if known.all() else times[known])
    steps = np.diff(times)
    far = np.flatnonzero((steps > _FAR * step) | (steps < -_FAR * step))
    if step > 0 and len(far):
        times = times + _turns(times, far, step)
        known[_strays(times, far, step)] = False
    if known.all():
        return times
    rows, stamped = np.arange(len(times)), np.flatnonzero(known)
    beyond = rows - rows.clip(stamped[0], stamped[-1])
    return np.asarray(np.interp(rows, stamped, times[known]) + beyond * step)


def _turns(times: Times, far: NDArray[np.intp], step: float) -> Times:
    """What a clock has lost by wrapping at some of its `far` steps, at each stamp."""
    lost = np.zeros(len(times))
    for turn in _TURNS:
        across = times[far + 1] - times[far] + turn
        lost[far[(across >= 0) & (across < _FAR * step)] + 1] = turn
    return lost.cumsum()


def _strays(times: Times, far: NDArray[np.intp], step: float) -> NDArray[np.intp]:
    """The stamps between two `far` steps whose neighbours agree, and a first one of zero."""
    lone = far[:-1][np.diff(far) == 1] + 1
    strays = lone[np.abs(times[lone + 1] - times[lone - 1] - 2 * step) < _FAR * step]
    return np.append(strays, 0) if far[0] == 0 and times[0] == 0 else strays


def jumps(steps: Times, period: float, *, rounded: bool = False) -> NDArray[np.bool_]:
    """Which steps between time stamps are gaps.

    A device's clock steps by whole periods, so one lost sample shows. Stamps that are rounded, or
    taken by a computer as packets arrive, show only a gap that is well beyond their jitter.
    """
    odd: NDArray[np.bool_] = (steps <= period / 2) | (steps >= 1.5 * period)
    if not odd.any():
        return odd
    periods = steps / period
    near = np.abs(steps - period) < _JITTER_SECONDS
    uneven = (np.abs(periods - periods.round()) > _EVEN) | (periods.round() == 0)
    on_the_beat = not rounded and 4 * (uneven & near).sum() <= (odd & near).sum()
    if on_the_beat and odd.mean() < _MOST_LOSSES:
        return odd
    burst = np.quantile(steps, 0.995, method="lower") if odd.mean() > 0.4 else 0
    beyond: NDArray[np.bool_] = np.abs(steps - period) > max(_JITTER_SECONDS, 3 * burst, period / 2)
    return beyond


def usual_step(times: Times) -> float:
    """The sampling period, roughly. Spans of many samples even out rounding and bursts."""
    span = min(120, max(1, len(times) // 8))
    every = len(times) // _PROBES + 1
    step = float(np.median(times[span::every] - times[:-span:every])) / span
    return _device_period(np.diff(times[:_PROBES]), step) if step > 0 else step


def _device_period(steps: Times, usual: float) -> float:
    """The step that most stamps take. Frequent losses make the `usual` one longer than that."""
    step = float(np.median(steps))
    single = np.abs(steps - step) <= _EVEN * step
    beats = step > usual / 2 and single.mean() > 1 - _MOST_LOSSES and not _are_rounded(steps)
    return float(steps[single].mean()) if beats else usual


def _are_rounded(steps: Times) -> bool:
    """At 950 Hz, stamps in milliseconds skip one now and then; but in a rhythm, unlike losses."""
    step = float(np.median(steps))
    if not _is_power_of_ten(step):
        return False
    spacing = np.diff(np.flatnonzero(np.abs(steps - 2 * step) <= _EVEN * step))
    return len(spacing) > 8 and bool(spacing.std() < 0.6 * spacing.mean())


def find_tick(times: Times, expected_rate: float | None) -> float | None:
    """The unit of time stamps that state none, where only one makes sense."""
    step = usual_step(times)
    if step <= 0:
        return None
    if expected_rate:
        for tick in _TICKS:
            if 0.5 < step * tick * expected_rate < 2:
                return tick
    for tick in _TICKS:
        if 5e8 < times[0] * tick < 5e9:  # a date since 1970
            return tick
    return 1.0 if step < 0.05 else None


def measure(times: Times) -> Measured:
    """The rate that stamps in seconds show, and where they jump or run backwards."""
    period, steps = usual_step(times), np.diff(times)
    if period <= 0 or np.mean(steps[:_PROBES] == 0) > 0.99:  # such as whole seconds
        return Measured(None, _skipped_seconds(steps))
    if _come_in_bursts(steps):
        regular = ~_lasting_jumps(times)
    else:
        regular = ~jumps(steps, period, rounded=_are_rounded(steps[:_PROBES]))
    gaps = (np.flatnonzero(~regular) + 1).tolist()
    elapsed = sum(_fitted_span(segment) for segment in np.split(times, gaps) if len(segment) > 1)
    if elapsed <= 0:
        return Measured(None, gaps)
    rate = int(regular.sum()) / elapsed
    # Give the roundest rate that the precision of the stamps allows.
    spread = float(np.ptp(steps[regular] if gaps else steps))
    doubt = rate * (spread * (len(gaps) + 1) ** 0.5 / elapsed + 1e-9)
    rounded = (round(rate, digits) for digits in range(7))
    rate = next((r for r in rounded if r and abs(r - rate) <= doubt), rate)
    return Measured(rate, gaps, _are_even(steps[:_PROBES][regular[:_PROBES]], period))


def _skipped_seconds(steps: Times) -> list[int]:
    """The samples at which a clock that shows only whole seconds, or minutes, skips or falls."""
    ticks = steps[steps != 0]
    if not len(ticks) or (ticks % 1).any():
        return []
    return (np.flatnonzero((steps < 0) | (steps >= 2 * np.median(np.abs(ticks)))) + 1).tolist()


def _are_even(steps: Times, period: float) -> bool:
    """Whether steps are all alike, or take just two values that differ by their last digit."""
    spread = float(np.ptp(steps))
    if spread <= _EVEN * period:
        return True
    shares = (steps - steps.min()) / spread
    return _is_power_of_ten(spread) and bool((np.abs(shares - shares.round()) < _EVEN).all())


def _is_power_of_ten(value: float) -> bool:
    return value > 0 and bool(abs(np.log10(value) - round(np.log10(value))) <= 0.01)


def _come_in_bursts(steps: Times) -> bool:
    """Packets that are forwarded together, and each dated back from then, overlap in time.

    Unlike trials that each start at zero, they make up for it between the bursts.
    """
    short = steps[np.abs(steps) < _RESET_SECONDS]
    overlaps = np.count_nonzero(short < 0)
    return bool(overlaps > 8 and short.mean() > np.median(short) / 2 > 0)


def _lasting_jumps(times: Times) -> NDArray[np.bool_]:
    """Which steps reset the clock, or delay the stamps for good. A burst's delay falls back."""
    steps = np.diff(times)
    resets = steps <= -_RESET_SECONDS
    delays = times - np.median(steps) * np.arange(len(times))
    parts = np.split(delays, np.flatnonzero(resets) + 1)
    floor = np.concatenate([np.minimum.accumulate(part[::-1])[::-1] for part in parts])
    jumped: NDArray[np.bool_] = resets | (np.diff(floor) > _JITTER_SECONDS)
    return jumped


def _fitted_span(times: Times) -> float:
    """The time from the first sample to the last, along the least-squares line."""
    count = len(times)
    centred = np.arange((1 - count) / 2, count / 2)
    return 12 * float(centred @ (times - times[0])) / (count * (count + 1))
