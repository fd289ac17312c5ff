"""A head that follows its wearer, and knows a movement that it was never taught."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg import eigh

from emgp import Op, Spec, TrainingData, ops
from emgp.data import classes_of
from emgp.models import Array, ClassStatistics
from emgp_plugins.steady.everyday import split_off_everyday
from emgp_plugins.steady.moves import covariance_of_moves, holds_of, purity
from emgp_plugins.steady.states import PHASES_MS, PhaseScores

_WIDEST = 48  # dimensions that it works in
_MOST_CLASSES = 64  # that it follows; the cost of a hold grows as their square
_KEPT_HOLDS = 6  # of each class
_FEW_FEATURES = 5  # adds this over their number to the shrinkage: each one of few drifts further
_EFFORT_SD, _STRONGEST = 0.3, 3  # natural logarithms of a gain
_WEAKEST = 0.5  # of the way down to rest
_FAR = 100  # where a class that training never showed is put


class Follow(PhaseScores):
    """`PhaseScores` for a whole day's use: features `(width,)` to each state's log-likelihood.

    Its three parts share one model of where the gestures lie; docs/wearing.md has the method. An
    adapter that rewrites `weight` and `bias` gets the plain linear head with those.

    Args:
        louder: Gives the change `(width,)` of the features when the signal grows by a factor of e.
        effort: Whether a gesture may be weaker or stronger than in training.
        follow: Whether it learns, with no labels, how the gestures drift.
        wary: Whether it withholds a movement that is none of them.
    """

    fitted = (
        *PhaseScores.fitted,
        *("trained", "basis", "origin", "means", "shown", "gain", "rest", "purity"),
        *("moves", "mixing"),
    )

    def __init__(
        self,
        classes: int,
        louder: Callable[[], Array],
        phases_ms: Sequence[float] = PHASES_MS,
        drift: float = 2,
        shrinkage: float = 0.05,
        releases: bool = True,
        *,
        effort: bool = True,
        follow: bool = True,
        wary: bool = True,
    ) -> None:
        super().__init__(classes, phases_ms, drift, shrinkage, releases)
        self.louder, self.effort, self.follow, self.wary = louder, effort, follow, wary

    def build(self, spec: Spec) -> Spec:
        output, size = super().build(spec), min(spec.width, _WIDEST)
        self.trained, self.rest = self.bias, np.array(0)
        self.basis, self.origin = np.zeros((spec.width, size)), np.zeros(spec.width)
        self.means, self.gain = np.zeros((output.width, size)), np.zeros(size)
        self.shown, self.purity = np.ones(self.classes, bool), np.array(0.0)
        self.realign(None)
        return output

    def fit(self, data: TrainingData) -> None:
        louder, width = self.louder(), self.input.width
        self.rest = np.array(classes_of(data.task).rest or 0)
        everyday = np.empty((0, width))
        if self.wary:
            data, everyday = split_off_everyday(data, int(self.rest), louder)
        states, slow = self._fit_states(data)
        self.trained, self.shown = self.bias, states.counts[: self.classes] > 0

        variance = max(states.covariance.diagonal().mean(), 1e-6)
        ridge = (self.shrinkage + _FEW_FEATURES / width) * variance
        self.origin = states.means.mean(axis=0)
        means = np.vstack([states.means, everyday]) - self.origin
        # The space holds what parts the states, and then what wanders most within one.
        spanned = np.vstack([means, louder])
        wanted = 100 * spanned.T @ spanned + slow + 0.1 * states.covariance
        self.basis = eigh(wanted, states.covariance + ridge * np.eye(width))[1][:, -_WIDEST:]
        self.means, self.gain = means @ self.basis, louder @ self.basis

        if self._follows:
            self._fit_purity(data)

    def realign(self, change: tuple[ClassStatistics, ClassStatistics] | None) -> None:
        """Follows a calibration's change from the training statistics of its input to new ones,
        or with None returns to training."""
        size = self.basis.shape[1]
        self.moves, self.mixing = np.zeros((self.classes, size)), np.eye(size)
        if change:
            source, target = change
            self.moves = (target.means - source.means) @ self.basis
            added = self.basis.T @ (target.covariance - source.covariance) @ self.basis
            variances, axes = np.linalg.eigh(np.eye(size) + added)
            self.mixing = axes / np.sqrt(variances.clip(min=0.7))

    def lower(self) -> Op:
        if not np.array_equal(self.bias, self.trained):
            return super().lower()
        gestures, basis = self._gestures(), self.basis @ self.mixing
        if self.input.width > _WIDEST:  # it is then the largest part of a chip's flash
            basis = ops.halves(basis).astype(np.float64)
        kept = _KEPT_HOLDS if self._follows else 0
        stiffness = self._stiffness(gestures.centres) if kept else np.empty(0)
        return ops.chain(
            ops.dense(basis, -self.origin @ basis),
            ops.follow(self.output, gestures, self.wary, kept, stiffness),
        )

    def parameter_count(self) -> int:
        return self.basis.size + self.means.size

    def notes(self) -> list[str]:
        everyday = len(self.means) - self.output.width
        notes = [f"Training's rest holds {everyday} kinds of everyday movement."] * (everyday > 0)
        if not self.shown.all():
            lacking = ", ".join(str(index + 1) for index in np.flatnonzero(~self.shown))
            notes.append(f"Class number {lacking} has no valid training signal: it is never named.")
        if self.follow and not self._follows:
            notes.append(f"With over {_MOST_CLASSES} classes, the model does not follow drift.")
        return notes

    @property
    def _follows(self) -> bool:
        return self.follow and self.classes <= _MOST_CLASSES

    def _fit_purity(self, data: TrainingData) -> None:
        holds, classes = holds_of(data.train)
        if len(holds):
            places = (holds - self.origin) @ self.basis
            self.purity = np.array(purity(places, classes, self._gestures().centres))

    def _gestures(self) -> ops.Gestures:
        phases, rest = len(self.phases_ms) + 1, int(self.rest)
        means, gain = self.means.copy(), self.gain @ self.mixing
        by_phase = means[: self.output.width].reshape(phases, self.classes, -1)
        by_phase += self.moves
        by_phase[:, ~self.shown] = _FAR
        means = means @ self.mixing
        centres = means[: self.output.width].reshape(by_phase.shape)[-2:].mean(axis=0)

        states = np.arange(len(means))
        varies = (states % self.classes != rest) & (states < self.output.width) & self.effort
        unit = np.sqrt(gain @ gain + _EFFORT_SD**-2)
        above_rest = ((means - means[rest]) @ gain / max(gain @ gain, 1e-9)).clip(min=0)
        weakest, strongest = -_WEAKEST * above_rest * unit * varies, _STRONGEST * unit * varies
        return ops.Gestures(means, centres, phases, rest, gain / unit, weakest, strongest)

    def _stiffness(self, centres: Array) -> Array:
        gestures = self.shown & (np.arange(self.classes) != self.rest)
        covariance = covariance_of_moves(centres, gestures, float(self.purity))
        return np.asarray(np.linalg.inv(covariance), float)
