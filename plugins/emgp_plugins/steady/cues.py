"""From labels that follow the cues to the states that the arm went through."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from emgp import Example, Spec, ops
from emgp.data import likeliest
from emgp.models import Array, settled_targets

RELEASE_MS = 1000
"""How long a gesture takes to die away."""

_MOST_RELEASE = 0.75  # of a rest, so that its end always stands for the still arm

Discriminant = tuple[Array, Array]
Labels = NDArray[np.intp]


@dataclass(frozen=True)
class Cues:
    """A wearer starts after the cue does, and may let go before or after it ends.

    Where each movement starts and ends is found by a discriminant `by_class`. With None it is taken
    to keep to its cue. The frames between the two ends teach nothing. Unless there are `releases`,
    only the start is looked for.
    """

    spec: Spec
    classes: int
    rest: int
    phases_ms: Sequence[float]
    releases: bool

    def in_states(self, example: Example, by_class: Discriminant | None) -> Example:
        """The example with a state for each frame, or -1."""
        return labelled(example, self._states(example, by_class, self._release))

    def in_classes(self, example: Example, by_class: Discriminant | None) -> Example:
        """The example with a class for each frame, in which rest is only the still arm."""
        states = self._states(example, by_class, -1)
        return labelled(example, np.where(states < 0, -1, states % self.classes))

    @property
    def _release(self) -> int:
        return self.rest + self.classes * len(self.phases_ms)

    def _states(self, example: Example, by_class: Discriminant | None, release: int) -> Labels:
        cued = settled_targets(example, 0)
        scores = None
        if by_class is not None:
            scores = example.frames @ ops.floats(by_class[0].T) + by_class[1]
        phases = np.cumsum([self.spec.frames(ms) for ms in self.phases_ms])
        states = cued.copy()
        for (start, stop), (_, after) in pairwise([*runs(cued), (0, len(cued))]):
            gesture, onset, end = cued[start], start, stop
            if gesture in (-1, self.rest):
                continue
            pause = after - stop if self.rest in cued[stop : stop + 1] else 0
            if scores is not None:
                onset += _lasts(likeliest(scores[start : (start + stop) // 2]) == self.rest)
                later = scores[onset : stop + int(_MOST_RELEASE * pause)]
                end = onset + _lasts(later[:, gesture] > later[:, self.rest])
            states[start:onset] = self.rest
            states[onset:stop] += self.classes * phases.searchsorted(range(stop - onset), "right")
            if self.releases:
                first, last = sorted((stop, end))
                longest = int(_MOST_RELEASE * (stop + pause - last))
                states[first:last] = -1
                states[last : last + min(self.spec.frames(RELEASE_MS), longest)] = release
        return states


def labelled(example: Example, labels: Labels) -> Example:
    """The example with `labels` `(frames,)` as its truth, which is then at the frames' rate."""
    spec = replace(example.spec, start=Fraction(0))
    return replace(example, spec=spec, truth=labels, rate=float(spec.rate), pieces=())


def runs(labels: Labels) -> list[tuple[int, int]]:
    """The `(start, stop)` of each stretch of one value in `labels` `(frames,)`."""
    return list(pairwise([*np.flatnonzero(np.diff(labels, prepend=-2)).tolist(), len(labels)]))


def _lasts(votes: NDArray[np.bool_]) -> int:
    """The length of the start in which true outnumbers false the most."""
    return int(np.append(0, np.where(votes, 1, -1).cumsum()).argmax())
