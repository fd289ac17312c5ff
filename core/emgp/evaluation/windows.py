"""Recognising recordings that are really overlapping windows, cut from longer ones.

Neighbours would share samples across a split. Spliced into a stream, they would also repeat their
samples and change gesture at every window, so no split of them gives the score of live use.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from emgp.base.errors import EmgpError
from emgp.data.recording import Recording

_WEIGHTS = np.arange(3, 35, 2, dtype=np.uint64) ** 13  # any unlike odd numbers, one for each row


def refuse_windows(recordings: Sequence[Recording]) -> None:
    """Refuses `recordings` among which one goes on from a second, and that from a third."""
    earlier = dict(_continuations(recordings))
    for later, middle in earlier.items():
        if middle in earlier:
            names = (recordings[n].source or f"recording {n + 1}" for n in (middle, later))
            raise EmgpError(
                f"The recordings are overlapping windows, such as {' and '.join(names)}, which "
                "would leak into their own test. Give the uncut recordings, or score the windows "
                "with emgp.sklearn.WindowClassifier."
            )


def _continuations(recordings: Sequence[Recording]) -> Iterator[tuple[int, int]]:
    """Pairs of indices: a recording, and another whose later half or more it begins with."""
    heads = {}
    for index, recording in enumerate(recordings):
        head = recording.samples[: len(_WEIGHTS)]
        if len(head) == len(_WEIGHTS) and (head != head[0]).any():
            heads[int(_words(head)[0])] = index
    if not heads:
        return
    known = np.sort(np.array(list(heads), np.uint64))
    for index, recording in enumerate(recordings):
        samples = recording.samples
        words = _words(samples[: (len(samples) + 1) // 2 + len(_WEIGHTS)])
        for start in np.flatnonzero(known.take(known.searchsorted(words), mode="clip") == words):
            later, shared = heads[int(words[start])], samples[start:]
            others = recordings[later].samples
            goes_on = later != index and start > 0 and len(others) > len(shared)
            if goes_on and np.array_equal(others[: len(shared)], shared, equal_nan=True):
                yield later, index
                break


def _words(samples: NDArray[np.generic]) -> NDArray[np.uint64]:
    """A number for the rows from each sample on. Equal rows give equal numbers."""
    rows = np.einsum("tc->t", samples.astype(np.float32).view(np.uint32), dtype=np.uint64)
    return np.convolve(rows, _WEIGHTS, "valid")
