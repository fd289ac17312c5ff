"""Gestures as chains of states: what each state looks like, and which can follow which.

With K classes, state `phase * K + k` is a phase of class k: its onset, its settling or its hold.
Rest has two states. Its first is the still arm, and its last the release, in which a gesture dies
away. Any between them are copies of the first.
"""

from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np

from emgp import EmgpError, Example, NativeStage, Op, Spec, TrainingData, ops
from emgp.data import classes_of
from emgp.models import Array, ClassStatistics
from emgp_plugins.steady.cues import RELEASE_MS, Cues

PHASES_MS = (300, 700)
"""How long the onset and the settling last. The hold has no end."""

_DRIFT_MS = 1000
_ROUNDS = 2  # of finding the movements by the classes, and the classes by the movements
# Jumps a second: from rest to a gesture, from a gesture to rest or to an onset, and to anywhere.
_START_HZ, _STOP_HZ, _STRAY_HZ = 2, 0.05, 5e-7


class PhaseScores(NativeStage):
    """Features `(width,)` to each state's log-likelihood: a discriminant with one covariance.

    That covariance is the one of single frames plus `drift` times the one of 1 s means. Filtering
    averages the first away but not the second, so directions that wander slowly count for less.
    With `releases`, a gesture ends with its movement and not with its cue, and rest has a release.
    """

    fitted: ClassVar[tuple[str, ...]] = ("weight", "bias")

    def __init__(
        self,
        classes: int,
        phases_ms: Sequence[float] = PHASES_MS,
        drift: float = 2,
        shrinkage: float = 0.05,
        releases: bool = True,
    ) -> None:
        self.classes, self.phases_ms, self.releases = classes, phases_ms, releases
        self.drift, self.shrinkage = drift, shrinkage

    def build(self, spec: Spec) -> Spec:
        states = self.classes * (len(self.phases_ms) + 1)
        self.weight = np.zeros((states, spec.width), np.float32)
        self.bias = np.zeros(states, np.float32)
        return spec.shaped(states)

    def fit(self, data: TrainingData) -> None:
        self._fit_states(data)

    def _fit_states(self, data: TrainingData) -> tuple[ClassStatistics, Array]:
        """Returns the states as the discriminant takes them, and the covariance of 1 s means."""
        width, count = self.input.width, len(self.bias)
        cues = Cues(self.input, self.classes, _rest(data), self.phases_ms, self.releases)
        by_class = None
        for _ in range(_ROUNDS):
            examples = (cues.in_classes(example, by_class) for example in data.train)
            plain = ClassStatistics.of(examples, self.classes, width, settling_ms=0)
            if np.count_nonzero(plain.counts) < 2:
                raise EmgpError("Training needs valid signal of two classes. Check the electrodes.")
            by_class = plain.discriminant(ridge=self.shrinkage)

        def in_states() -> Iterator[Example]:
            return (cues.in_states(example, by_class) for example in data.train)

        states = ClassStatistics.of(in_states(), count, width, settling_ms=0)
        means, counts = states.means.copy(), states.counts.copy()
        for state in np.flatnonzero(counts[self.classes :] == 0) + self.classes:
            means[state], counts[state] = means[state - self.classes], counts[state - self.classes]
        slow = self._slow_covariance(in_states(), means)
        states = ClassStatistics(means, (states.covariance + self.drift * slow) / 2, counts)
        self.weight, self.bias = map(ops.floats, states.discriminant(ridge=self.shrinkage))
        return states, slow

    def lower(self) -> Op:
        return ops.dense(self.weight.T, self.bias)

    def parameter_count(self) -> int:
        return self.weight.size + self.bias.size

    def _slow_covariance(self, examples: Iterator[Example], means: Array) -> Array:
        length, width = self.input.frames(_DRIFT_MS), self.input.width
        total, count = np.zeros((width, width)), 0
        for example in examples:
            rows = np.flatnonzero(example.truth >= 0)
            rows = rows[: len(rows) // length * length]
            residuals = example.frames[rows] - ops.floats(means)[example.truth[rows]]
            slow = residuals.reshape(-1, length, width).mean(axis=1)
            total, count = total + slow.T @ slow, count + len(slow)
        return total / max(count, 1)


class StateFilter(NativeStage):
    """Each state's log-likelihood to each class's probability, given every frame so far.

    Neighbouring frames say much the same, so `evidence_ms` of them count as one observation. No
    transition is learned: the order and the rhythm of the training cues leave no trace. Unless it
    is `sticky`, every frame is judged alone. With `releases`, rest's last state is in use too.
    """

    fitted = ("rest",)

    def __init__(
        self,
        phases_ms: Sequence[float] = PHASES_MS,
        evidence_ms: float = 80,
        sticky: bool = True,
        releases: bool = True,
    ) -> None:
        self.releases = releases
        self.phases_ms, self.evidence_ms, self.sticky = phases_ms, evidence_ms, sticky
        self.rest = np.array(0)

    def build(self, spec: Spec) -> Spec:
        return spec.shaped(spec.width // (len(self.phases_ms) + 1))

    def fit(self, data: TrainingData) -> None:
        self.rest = np.array(_rest(data))

    def transitions(self) -> Array:
        """The chance of going from each row's state to each column's in one frame."""
        states, classes = self.input.width, self.output.width
        gesture = np.arange(states) % classes != self.rest
        onsets = np.flatnonzero(gesture[:classes])
        rates = np.full((states, states), _STRAY_HZ / states)
        rates[:, onsets] += np.where(gesture, _STOP_HZ, _START_HZ)[:, None] / len(onsets)
        resting = np.unique([self.rest, self.rest + (states - classes) * self.releases])
        rates[np.ix_(gesture, resting)] += _STOP_HZ / len(resting)
        rates[resting[:-1], resting[1:]] += 1000 / RELEASE_MS
        rates[resting[1:], resting[:-1]] += 1000 / RELEASE_MS
        for phase, milliseconds in enumerate(self.phases_ms):
            rates[onsets + phase * classes, onsets + (phase + 1) * classes] += 1000 / milliseconds
        chances = np.eye(states) + rates / float(self.input.rate)
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def lower(self) -> Op:
        states, classes = self.input.width, self.output.width
        weight = 1000 / float(self.input.rate) / self.evidence_ms
        return ops.chain(
            ops.affine(np.full(states, weight), 0),
            ops.softmax(),
            ops.state_filter(self.transitions()) if self.sticky else ops.chain(),
            ops.dense(np.tile(np.eye(classes), (states // classes, 1)), np.zeros(classes)),
        )


def _rest(data: TrainingData) -> int:
    return classes_of(data.task).rest or 0
