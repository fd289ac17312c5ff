"""Signal quality: what is wrong with each channel of a recording."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emgp.faults import saturated
from emgp.recording import Recording

_BLOCK_SECONDS = 0.1
_BLOCK_VALUES = 1 << 20
_SPECTRA = 30
_FLAT = 1e-3
"""Of the median channel's level."""
_CLIPPED = 1e-3
"""Of the samples."""
_NOISY = 4.0
"""Times the median channel's noise floor."""
_MAINS = 0.25
"""Of the power above 10 Hz."""


@dataclass(frozen=True)
class ChannelQuality:
    name: str
    rms: float
    """About the mean of each 100 ms, so that offset and drift do not count."""
    floor: float
    """The RMS of the quietest tenth of the recording."""
    missing: float
    clipped: float
    mains: float
    """The share of power at the mains frequency. The two above are shares of the samples."""
    problems: tuple[str, ...]


@dataclass(frozen=True)
class Quality:
    channels: list[ChannelQuality]
    mains_hz: int | None
    """50 or 60, if any channel shows it."""


def assess(recording: Recording) -> Quality:
    samples = recording.samples
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # channels of NaN
        levels = _block_levels(samples, max(8, round(recording.rate * _BLOCK_SECONDS)))
        rms = np.nan_to_num(np.sqrt(np.nanmean(levels**2, axis=0)))
        floor = np.nan_to_num(np.nanquantile(levels, 0.1, axis=0))
    missing, clipped = np.isnan(samples).mean(axis=0), _clipped(samples)
    mains_hz, mains = _mains(samples, recording.rate)
    flat = rms <= _FLAT * np.median(rms)
    usual_floor = np.median(floor[~flat]) if (~flat).sum() > 2 else 0
    faults = {
        "flat": flat,
        "clipped": ~flat & ((clipped > _CLIPPED) | saturated(samples[:: len(samples) // 2048 + 1])),
        "noisy": (floor > _NOISY * usual_floor) & (usual_floor > 0),
        "mains": ~flat & (mains > _MAINS),
        "missing": missing > 0,
    }
    channels = [
        ChannelQuality(
            recording.channel_name(c),
            rms[c],
            floor[c],
            missing[c],
            clipped[c],
            mains[c],
            tuple(f for f in faults if faults[f][c]),
        )
        for c in range(recording.width)
    ]
    return Quality(channels, mains_hz if faults["mains"].any() else None)


def _block_levels(samples: NDArray[Any], size: int) -> NDArray[np.float64]:
    size = min(size, len(samples))
    blocks = samples[: len(samples) // size * size].reshape(-1, size, samples.shape[1])
    parts = np.array_split(blocks, min(len(blocks), 1 + blocks.size // _BLOCK_VALUES))
    return np.concatenate([np.nanstd(part.astype(np.float64), axis=1) for part in parts])


def _clipped(samples: NDArray[Any]) -> NDArray[np.float64]:
    """The share of samples that pile up at an extreme: more are at it than close to it."""
    low, high = np.fmin.reduce(samples).astype(float), np.fmax.reduce(samples).astype(float)
    margin = (high - low) / 20
    piled = np.zeros(samples.shape[1])
    for rail, near in ((low, samples < low + margin), (high, samples > high - margin)):
        at_rail = (samples == rail).sum(axis=0)
        beside = near.sum(axis=0) - at_rail  # none if the converter's steps are coarse
        piled += np.where((at_rail > np.maximum(beside, 3)) & (beside > 0), at_rail, 0)
    return piled / len(samples)


def _mains(samples: NDArray[Any], rate: float) -> tuple[int, NDArray[np.float64]]:
    """The likelier mains frequency, and each channel's share of power there."""
    size = round(rate)
    if rate < 130 or len(samples) < size:
        return 0, np.zeros(samples.shape[1])
    power = np.zeros((size // 2 + 1, samples.shape[1]))
    for start in np.linspace(
        0, len(samples) - size, min(_SPECTRA, len(samples) // size), dtype=int
    ):
        second = samples[start : start + size].astype(np.float64)
        second = np.nan_to_num(second - second.mean(axis=0))
        power += np.abs(np.fft.rfft(second * np.hanning(size)[:, None], axis=0)) ** 2
    total = np.maximum(power[10:].sum(axis=0), np.finfo(float).tiny)
    shares = {hertz: power[hertz - 2 : hertz + 3].sum(axis=0) / total for hertz in (50, 60)}
    return max(shares.items(), key=lambda item: item[1].sum())
