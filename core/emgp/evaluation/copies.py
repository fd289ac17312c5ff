"""Recognising a recording after it was filtered, scaled, rounded, trimmed, resampled or reordered.

The fine ripple of a signal's spectrum is chance, and no two takes share it. A filter or a gain
changes all moments alike, so it cancels between one frame's ripple and the next one's. Frames must
lie alike in both copies, so they are laid round landmarks: both ends, and the moments at which the
signal is livelier than just before and after. The ripple's signs make words of 32 bits, and only
landmarks that share a word are compared. So the work grows with the data, and not with its square.

Frames last the same time at every rate from 200 Hz, so a resampled copy has the same frequencies.
A recording that is shorter than two frames has frames of half its length.
The sum of the channels has landmarks of its own, which find a copy with its channels in any order.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

Fingerprint = NDArray[np.uint32]
"""A row for each landmark: the ticks of signal before it, those after it, and 32 words."""

_TICK_S = 0.005  # or one sample, if that is longer
_FRAME = 64  # ticks
_BLUR = 4  # ticks: the deviation of the bell that smooths the liveliness
_CLOSEST, _FARTHEST = 12, 200  # ticks on each side that a landmark tops; more in a long recording
_CHANNELS = 8
_BANDS, _RIPPLES = 8, 16  # a byte holds 8 frequencies, of one channel in one pair of frames
_WORDS = _BANDS * _RIPPLES // 4
_BEYOND_CHANCE = 7.0  # standard deviations
_AT_ONCE = 1024  # landmarks


def fingerprint(samples: NDArray[Any], rate: float) -> Fingerprint:
    """What identifies samples `(time, channels)` at `rate` Hz, and any few seconds of them."""
    tick, width = max(_TICK_S * rate, 1), samples.shape[1]
    some = samples[:, :: max(width // _CHANNELS, 1)][:, :_CHANNELS]
    views = [some, _sum_of_channels(samples)] if width > 1 else [some]
    return np.vstack([_rows(view, tick) for view in views])


def copies_among(
    wanted: Sequence[Fingerprint], others: Sequence[Fingerprint] | None = None
) -> NDArray[np.intp]:
    """Pairs `(count, 2)` of indices: a `wanted` recording, and a copy of it among the `others`.

    With no `others`, the copy is an earlier one of the `wanted`. Of several copies, only the first
    is sure to be given. Two recordings are copies if they share over half of the shorter one.
    """
    rows, owners = _joined(wanted)
    other_rows, other_owners = (rows, owners) if others is None else _joined(others)
    pairs = _sharing_a_word(rows, other_rows)
    if others is None:
        pairs = pairs[owners[pairs[:, 0]] != owners[pairs[:, 1]]]
    parts = np.split(pairs, range(_AT_ONCE, len(pairs), _AT_ONCE))
    found = np.concatenate([p[_are_copies(rows[p[:, 0]], other_rows[p[:, 1]])] for p in parts])
    return np.unique(np.column_stack([owners[found[:, 0]], other_owners[found[:, 1]]]), axis=0)


def families(pairs: NDArray[np.intp], count: int) -> list[int]:
    """A number for each of `count` recordings, which all that the `pairs` of copies link share."""
    links = scipy.sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), (count, count))
    return list(scipy.sparse.csgraph.connected_components(links, directed=False)[1].tolist())


@np.errstate(over="ignore", invalid="ignore")
def _sum_of_channels(samples: NDArray[Any]) -> NDArray[Any]:
    """`(time, 1)`, the same in any order of the channels. A missing sample adds nothing."""
    total = np.einsum("tc->t", samples, dtype=np.result_type(samples, np.float32))
    broken = np.isnan(total)
    total[broken] = np.nansum(samples[broken], axis=1)
    return np.asarray(total[:, None])


def _rows(samples: NDArray[Any], tick: float) -> Fingerprint:
    """Those of up to eight channels `(time, channels)`, of which a tick is `tick` samples."""
    signal = np.array(samples.T, np.float32, order="C")
    signal[~np.isfinite(signal)] = 0
    ticks = int(len(samples) / tick)
    if ticks < 2 * _FRAME:
        half = len(samples) // 2
        words = _words(signal, np.array([half]), max(half, 1))
        return np.column_stack([[ticks // 2], [ticks - ticks // 2], words]).astype(np.uint32)
    starts = (np.arange(ticks) * tick).round().astype(np.intp)
    marks = np.union1d(_landmarks(signal, starts), [_FRAME, ticks - _FRAME])
    parts = np.split(starts[marks], range(_AT_ONCE, len(marks), _AT_ONCE))
    words = np.concatenate([_words(signal, part, round(_FRAME * tick)) for part in parts])
    return np.column_stack([marks, ticks - marks, words]).astype(np.uint32)


@np.errstate(over="ignore", invalid="ignore")
def _landmarks(signal: NDArray[np.float32], starts: NDArray[np.intp]) -> NDArray[np.intp]:
    """Of the ticks that begin at `starts`, those at which the steps of a signal `(channels, time)`
    are largest, whatever each channel's gain. A long recording has some of those of its parts."""
    squares = np.square(np.diff(signal, prepend=signal[:, :1]))
    energy = np.add.reduceat(squares, starts, axis=1) / np.diff(starts, append=signal.shape[1])
    energy = scipy.ndimage.gaussian_filter1d(energy, _BLUR, truncate=3)
    liveliness = np.log(energy + 1e-30).sum(axis=0)
    reach = np.clip(len(liveliness) // 16, _CLOSEST, _FARTHEST)
    is_top = liveliness == scipy.ndimage.maximum_filter1d(liveliness, 2 * reach + 1)
    rises = np.diff(liveliness, prepend=np.inf) > 0  # a flat stretch is no landmark
    return np.flatnonzero((is_top & rises)[_FRAME:-_FRAME]) + _FRAME


@np.errstate(over="ignore", invalid="ignore")
def _words(signal: NDArray[np.float32], marks: NDArray[np.intp], frame: int) -> Fingerprint:
    """`(marks, 32)`, from half-overlapping frames round each sample of `marks`.

    Few channels get more frames. A byte is 0 where there is no signal.
    """
    channels, length = signal.shape
    pairs = _RIPPLES // channels
    starts = marks[:, None] - frame + frame // 2 * np.arange(pairs + 1)
    windows = np.lib.stride_tricks.sliding_window_view(signal, frame, axis=1)
    frames = windows[:, starts.clip(max=length - frame)]
    frames -= frames.mean(axis=3, keepdims=True)
    frames *= np.hanning(frame).astype(np.float32) * (starts <= length - frame)[..., None]
    levels = abs(scipy.fft.rfft(frames)[..., : 8 * _BANDS + 1])
    now, then = levels[:, :, :-1], levels[:, :, 1:]
    signs = np.packbits(now[..., 1:] * then[..., :-1] > now[..., :-1] * then[..., 1:], axis=3)
    bands = signs.shape[3]
    ripples = signs.transpose(1, 3, 0, 2).reshape(len(marks), bands, channels * pairs)
    padded = np.zeros((len(marks), _BANDS, _RIPPLES), np.uint8)
    padded[:, :bands, : channels * pairs] = ripples
    return padded.view(np.uint32).reshape(len(marks), _WORDS)


def _joined(prints: Sequence[Fingerprint]) -> tuple[Fingerprint, NDArray[np.intp]]:
    """All landmarks, and the index of each one's recording."""
    rows = np.concatenate([np.zeros((0, 2 + _WORDS), np.uint32), *prints])
    return rows, np.repeat(np.arange(len(prints)), [len(one) for one in prints])


def _sharing_a_word(rows: Fingerprint, others: Fingerprint) -> NDArray[np.intp]:
    """Pairs `(count, 2)` of a row, and the first of the `others` that has one of its words."""
    pairs = []
    for own, theirs in zip(rows.T[2:], others.T[2:], strict=True):
        words, firsts = np.unique(theirs, return_index=True)
        shared = np.flatnonzero((own != 0) & np.isin(own, words))
        pairs.append(shared * len(others) + firsts[words.searchsorted(own[shared])])
    return np.column_stack(np.divmod(np.unique(np.concatenate(pairs)), max(len(others), 1)))


def _are_copies(rows: Fingerprint, others: Fingerprint) -> NDArray[np.bool_]:
    """Whether each pair of landmarks is one moment, of recordings that mostly overlap."""
    overlap = np.minimum(rows[:, :2], others[:, :2]).sum(axis=1)
    shorter = np.minimum(rows[:, :2].sum(axis=1), others[:, :2].sum(axis=1))
    agreement = (_standardised(rows) * _standardised(others)).sum(axis=(1, 2))
    return np.asarray((agreement > _BEYOND_CHANCE) & (2 * overlap > shorter))


def _standardised(rows: Fingerprint) -> NDArray[np.float32]:
    """Signs `(rows, frequencies, ripples)`, scaled so that two rows' product has a deviation of
    about 1 by chance, however alike the channels are."""
    packed = rows[:, 2:].copy().view(np.uint8).reshape(-1, _BANDS, _RIPPLES)
    signs = (np.unpackbits(packed, axis=1) * np.float32(2) - 1) * (packed != 0).repeat(8, axis=1)
    frequencies = signs.any(axis=2).sum(axis=1).clip(min=1)
    variance = np.linalg.norm(signs.mT @ signs, axis=(1, 2)) / np.sqrt(frequencies)
    return np.asarray(signs / np.sqrt(variance.clip(min=1))[:, None, None], np.float32)
