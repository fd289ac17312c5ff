"""The stage that finds gestures in a stream of features."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np
from scipy.cluster.vq import kmeans

from emgp import EmgpError, Example, NativeStage, Op, Spec, TrainingData, ops
from emgp.models import Array
from emgp_plugins.events.phases import Phases, moving_frames, takes_in

_PATTERNS = 32
_PATTERN_FRAMES = 20_000
_LONGEST_S = 10
# Neighbouring frames share samples and errors, so each counts for less than it claims.
_SHAPE_WEIGHT, _LEVEL_WEIGHT = 0.2, 0.7
_LEAST_SPREAD = 0.05  # of a level, in nepers
_CELLS = 2  # of a chain, for each frame that its gesture usually takes
_PACES = (-1.6, -0.7, -1, -2, -3)
_START, _CHANGE = -5, -3
_BEFORE_MS, _AFTER_MS, _PATIENCE_MS = 320, 120, 240
_CLEAR, _TRUST, _MEMORY = 0.5, 3, 30
_SOME_LEAD = 50.0


class Spotter(NativeStage):
    """Features `(time, features)` to scores `(time, 1 + gestures)`, of which the first is rest.

    A gesture is quiet, its phases in order and at about their usual pace, and quiet again. It is
    found when that explains the signal better than the background does. docs/events.md has more.

    Args:
        gestures: How many there are, besides rest.
        louder: Gives the change of the features when the signal grows by a factor of e.
        caution: The share of a gesture's usual evidence from which it is an event.
        follow: Whether clear gestures teach a stream how the wearer's signal has drifted.
    """

    fitted = (
        *("embedding", "origin"),
        *("means", "levels", "spreads"),
        *("gestures", "durations", "centres", "leads"),
    )

    def __init__(
        self, gestures: int, louder: Callable[[], Array], caution: float = 0.2, follow: bool = True
    ) -> None:
        self.size, self.louder, self.caution, self.follow = gestures, louder, caution, follow

    def build(self, spec: Spec) -> Spec:
        size = self.size
        self.embedding, self.origin = np.zeros((spec.width, 2)), np.zeros(spec.width)
        self.means = np.zeros((size + 2, 1))
        self.levels, self.spreads = np.zeros(size + 2), np.ones(size + 2)
        self.gestures, self.durations = np.arange(size), np.ones(size)
        self.centres, self.leads = np.zeros((size, 2)), np.full(size, _SOME_LEAD)
        return spec.shaped(1 + size)

    def fit(self, data: TrainingData) -> None:
        louder = self.louder()
        to_level = louder / (louder @ louder)
        takes = takes_in(data.train, to_level)
        for gesture, name in enumerate(data.task.names[1:]):
            lengths = [len(take.moving) for take in takes if take.gesture == gesture]
            if not lengths:
                raise EmgpError(
                    f"No take of '{name}' in the training data has a valid signal that rises and "
                    "falls. Record it again, with some rest before and after."
                )
            if np.median(lengths) > self.input.frames(1000 * _LONGEST_S):
                raise EmgpError(
                    f"The takes of '{name}' move for over {_LONGEST_S} s, which is no brief "
                    "gesture. Give each repetition its own take or cue, or use steady."
                )
        phases = Phases.learn(takes, self.size)
        self.embedding = np.column_stack([to_level, phases.projection])
        self.origin = phases.means.mean(axis=0)
        self.gestures, self.durations = phases.gestures, phases.durations
        self._fit_sounds(phases, data.train)
        self._fit_leads(data.train)

    def _fit_sounds(self, phases: Phases, examples: Iterable[Example]) -> None:
        frames, phase = moving_frames(phases.takes, phases.gestures)
        moving, means = self._embedded(frames), self._embedded(phases.means)
        around = self._embedded(np.concatenate([take.around for take in phases.takes]))
        around = around if len(around) else moving
        rest = np.concatenate([self._embedded(e.frames[e.targets == 0]) for e in examples])
        # Apart, or hours of other people's rest would crowd out the wearer's own.
        background = np.vstack([_patterns(around[:, 1:]), _patterns(rest[:, 1:])])
        count = len(phases.gestures)
        self.means = np.vstack([means[:, 1:], background])

        # The background may have any level from quiet to that of the gestures.
        quiet, loud = around[:, 0], moving[:, 0]
        anywhere = np.sqrt((quiet.var() + loud.var()) / 2 + (loud.mean() - quiet.mean()) ** 2 / 4)
        within = np.full(count, (loud - means[phase, 0]).std())
        self.levels = np.r_[means[:count, 0], quiet.mean(), (quiet.mean() + loud.mean()) / 2]
        self.spreads = np.r_[within, quiet.std(), anywhere].clip(min=_LEAST_SPREAD)
        own = phases.gestures[phase]
        self.centres = np.array([moving[own == g].mean(axis=0) for g in range(self.size)])

    def _fit_leads(self, examples: Iterable[Example]) -> None:
        """Plays the takes, and keeps the median lead with which each gesture is found in them."""
        self.leads = np.full(self.size, _SOME_LEAD)
        program = self._program(caution=1, clear=np.inf)
        found: list[list[float]] = [[] for _ in range(self.size)]
        for example in examples:
            scores = program.start(self.input.width).push(example.frames)[:, 1:]
            truth = example.targets
            for t, gesture in np.argwhere(scores > 0):
                if gesture + 1 in truth[max(t - self.input.frames(300), 0) : t + 1]:
                    found[gesture].append(scores[t, gesture] / (1 - scores[t, gesture]))
        self.leads *= [np.median(own or [1]) for own in found]

    def _embedded(self, frames: Array) -> Array:
        return (frames - self.origin) @ self.embedding

    def lower(self) -> Op:
        return self._program(self.caution, _CLEAR if self.follow else np.inf)

    def _program(self, caution: float, clear: float) -> Op:
        frames = self.input.frames
        spot = ops.spot(
            self._sounds(),
            [self._chain(gesture) for gesture in range(self.size)],
            frames=(frames(_BEFORE_MS), frames(_AFTER_MS), frames(_PATIENCE_MS)),
            paces=_PACES,
            start=_START,
            change=_CHANGE,
            leads=self.leads,
            centres=self.centres,
            caution=caution,
            learning=(min(clear, 1e30), _TRUST, _MEMORY),
        )
        return ops.chain(ops.dense(self.embedding, -self.origin @ self.embedding), spot)

    def _sounds(self) -> ops.Sounds:
        weights = np.vstack([np.zeros(len(self.means)), self.means.T])
        bias = -np.square(self.means).sum(axis=1) / 2
        precision = self.spreads**-2
        constant = -precision * self.levels**2 / 2 - np.log(self.spreads)
        levels = np.array([-precision / 2, precision * self.levels, constant])
        return ops.Sounds(
            len(self.gestures),
            _SHAPE_WEIGHT * weights,
            _SHAPE_WEIGHT * bias,
            _LEVEL_WEIGHT * levels,
        )

    def _chain(self, gesture: int) -> Array:
        """The phase of each of a gesture's cells."""
        own = np.flatnonzero(self.gestures == gesture)
        ends = np.cumsum(self.durations[own])
        length = max(int(_CELLS * ends[-1]), 2)
        return np.asarray(own[ends.searchsorted((np.arange(length) + 0.5) / length * ends[-1])])

    def parameter_count(self) -> int:
        return sum(array.size for array in self.weights().values())


def _patterns(frames: Array) -> Array:
    """The centres of k-means on some valid frames, started from frames at even steps."""
    frames = frames[np.isfinite(frames).all(axis=1)]
    if not len(frames):
        return frames
    frames = frames[:: len(frames) // _PATTERN_FRAMES + 1]
    starts = np.unique(np.linspace(0, len(frames) - 1, _PATTERNS).astype(int))
    return np.asarray(kmeans(frames, frames[starts], thresh=1e-3)[0])
