"""Follows a band that is put on at another angle, with no labels and no calibration."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace

import numpy as np

from emgp import Classes, Example, NativeStage, Op, Spec, TrainingData, ops
from emgp.models import ClassStatistics, activity, settled_targets
from emgp_plugins.adaptation.placement import Placement, extent, turning_axis
from emgp_plugins.adaptation.search import FEWEST_CHANNELS, GESTURES_FOR_A_MOVE, Search

_MOST_CHANNELS = 64
_REMEMBERED = 12  # different holds
# A pattern that lasts is a hold. It is judged again and again, and is long enough for a move.
_HOLD_MS, _AGAIN_MS, _LONG_MS, _MEAN_MS = 400, 300, 1000, 2000
_GAP_MS = 1000  # without signal, after which the band may have been put on again
_UNSTEADY = 5.0  # times a frame's usual square distance from its hold, which ends the hold
_LAG = 3  # frames this far apart share no samples
_FLAT = 1e-6  # the variance of a log amplitude
_RESTING = 0.4  # of the way from the level of rest to that of the quietest gesture
_AS_TRAINED, _BY_EYE = 0.7, 0.3  # how often a band is put back, and to within how many electrodes
_MIRRORED = 0.2  # how much less often it is worn the other way up


@dataclass(frozen=True)
class Beliefs:
    """The model of what a hold says about the placement, in the order that the runtime reads."""

    alike: float = 0.25
    """Two holds are one if they differ by less than this share of their shape."""
    fading: float = 0.9
    """With each new hold, an older one counts this much in the mean of the other holds."""
    margin: float = 0.8
    """A class explains a hold if it is this much nearer than the mean of the other holds."""
    sharpness: float = 6
    """The power of that ratio of square distances that is the ratio of likelihoods."""
    floor: float = 0.02
    """No class is taken to be nearer than this share, which bounds what one hold can say."""
    stray: float = 0.05
    """How often a wearer who tries gestures under a new placement holds something else."""
    put_on: float = 0.3
    """The chance of another placement after a gap."""
    slip: float = 1e-3
    """The same between two holds."""
    doubt: float = 0.1
    """The signal is withheld while the present placement is less likely than this."""
    sure: float = 0.9
    """A quite different one is taken if it is more likely than this."""
    odds: float = 10
    """A near one is taken if it is this many times as likely as the present one."""
    near: float = 0.5
    """Placements this many electrodes apart decode much alike, and share their chances."""


BELIEFS = Beliefs()


class Tracking(NativeStage):
    """Turns the channels `(time, channels)` of a ring or grid back to where training had them.

    It searches in the background, to a quarter of an electrode, and moves once three different
    gestures fit another placement. While the present one is in doubt it gives NaN, with the status
    `PLACING`. The placement and the last twelve different holds are learned state. A channel that
    is NaN is left out of the search. docs/adaptation.md has the method.

    It passes the signal on as it is where there is nothing to follow: with no ring or grid that is
    6 electrodes long, over 64 channels, fewer than two gestures, or a channel that was flat
    throughout training.

    Attributes:
        home: The placement that a stream starts from, as an index of `search.placements`.
    """

    fitted = ("means", "whitening", "limits", "home")

    def build(self, spec: Spec) -> Spec:
        self.means = self.whitening = self.limits = np.zeros(0)
        self.home = np.array(0)
        return spec

    def fit(self, data: TrainingData) -> None:
        montage = self.input.montage
        can_move = extent(montage)[turning_axis(montage)] >= FEWEST_CHANNELS
        if not can_move or self.input.width > _MOST_CHANNELS or not isinstance(data.task, Classes):
            return
        stage = activity(self.input)
        examples = data.through(stage).pooled().kept().train
        source = ClassStatistics.of(examples, data.task.size, stage.output.width)
        levels = source.means[:, ::4].mean(axis=1)
        gestures = source.counts > 0
        rest = levels.argmin() if data.task.rest is None else data.task.rest
        gestures[rest] = False
        has_flat_channel = source.covariance.diagonal().min() < _FLAT
        if gestures.sum() < 2 or has_flat_channel:
            return
        search = replace(Search.of(montage, source), means=source.means[gestures])
        resting = levels[rest] + _RESTING * (levels[gestures].min() - levels[rest])
        self.means, self.whitening = search.means, search.whitening
        self.limits = np.array([_UNSTEADY * _noise(search, examples), resting - search.centre[0]])

    @property
    def search(self) -> Search | None:
        """None if there is nothing to follow."""
        return Search(self.input.montage, self.means, self.whitening) if self.means.size else None

    def start_from(self, placement: Placement) -> None:
        """Makes `placement`, one of `search.placements`, the one that a new stream starts from."""
        assert self.search is not None
        self.home = np.array(self.search.placements.index(placement))

    def lower(self) -> Op:
        search = self.search
        if search is None:
            return ops.chain()
        patterns, channels = activity(self.input), self.input.width
        durations = _HOLD_MS, _AGAIN_MS, _LONG_MS, _MEAN_MS, _GAP_MS
        to_gains = [
            Placement(fraction=-part).between(search.montage, channels).T - np.eye(channels)
            for part in search.fractions
        ]
        unsteady, resting = self.limits
        return ops.track(
            self.input,
            patterns.lower(),
            search.native,
            self._belief(search),
            window=patterns.length,
            hop=patterns.hop,
            counts=tuple(map(patterns.output.frames, durations)),
            unsteady=unsteady,
            resting=resting,
            to_gains=to_gains,
        )

    def _belief(self, search: Search) -> ops.PlacementBelief:
        axis = turning_axis(search.montage)
        turn = extent(search.montage)[axis]
        angles = np.array([p.move(search.montage)[axis] % turn for p in search.placements])
        mirrored = np.array([placement.mirrored for placement in search.placements])
        same_side = mirrored == mirrored[self.home]
        apart = (angles - angles[self.home] + turn / 2) % turn - turn / 2
        put_back = same_side * np.exp(-np.square(apart / _BY_EYE) / 2)
        anywhere = np.where(same_side, 1, _MIRRORED)
        prior = (
            _AS_TRAINED * put_back / put_back.sum() + (1 - _AS_TRAINED) * anywhere / anywhere.sum()
        )
        # Of the two ways to half an electrode, the one that reorders less decodes better.
        fractions = np.array([placement.fraction for placement in search.placements])
        prior *= np.where((abs(fractions) == 0.5) & (fractions * apart < 0), 0.9, 1)
        needed = min(GESTURES_FOR_A_MOVE, len(self.means))
        settings, angles = [*astuple(BELIEFS), turn], angles + 3 * turn * mirrored
        return ops.PlacementBelief(_REMEMBERED, needed, int(self.home), settings, prior, angles)


def _noise(search: Search, examples: Iterable[Example]) -> float:
    """The usual square distance of a frame from the hold that it is part of."""
    squares = []
    for example in examples:
        frames = search.whitened(example.frames.reshape(-1, example.spec.width).astype(float))
        classes = settled_targets(example)
        held = (classes[_LAG:] >= 0) & (classes[_LAG:] == classes[:-_LAG])
        squares.append(np.square(frames[_LAG:] - frames[:-_LAG]).sum(axis=1)[held] / 2)
    found = np.concatenate(squares)
    return float(np.median(found)) if len(found) else 1.0
