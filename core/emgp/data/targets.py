"""The task of following continuous values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from emgp.base.errors import EmgpError
from emgp.data.recording import Recording
from emgp.data.task import Task, Truth, is_known

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Targets(Task):
    """Values to regress, such as forces or angles: one for each of the `names`, all in `unit`.

    `mean` is their mean in training, which is the constant predictor.
    """

    names: tuple[str, ...]
    unit: str | None = None
    mean: tuple[float, ...] = ()

    kind = "targets"
    description = "continuous targets"
    baseline = "constant"

    @classmethod
    def holds(cls, recording: Recording) -> bool:
        return recording.targets is not None

    @classmethod
    def survey(cls, recording: Recording) -> tuple[Self, str]:
        return cls(recording.target_names, recording.target_unit), recording.source

    @classmethod
    def found(cls, surveys: Sequence[tuple[Self, str]]) -> Self:
        """One model gives one list of targets, in one unit."""
        first, its_source = surveys[0]
        for other, source in surveys:
            if other.names and other._text.casefold() != first._text.casefold():
                raise EmgpError(
                    f"{source} has the targets {other._text}, but {its_source} has {first._text}. "
                    "Give them in one order and in one unit; --targets takes their names."
                )
        return first

    @property
    def _text(self) -> str:
        return ", ".join(self.names) + (f" in {self.unit}" if self.unit else "")

    def truth(self, recording: Recording) -> NDArray[np.float32]:
        """Each sample's targets, or NaN where any of them is unknown."""
        if recording.targets is None:
            return np.full((len(recording), self.size), np.nan, np.float32)
        known = np.isfinite(recording.targets).all(axis=1, keepdims=True)
        if recording.valid is not None:
            known &= recording.valid[:, None]
        return np.where(known, recording.targets, np.nan).astype(np.float32, copy=False)

    def fitted(self, truths: Iterable[Truth]) -> Self:
        total, count = np.zeros(self.size), 0
        for truth in truths:
            total += np.nansum(truth, axis=0, dtype=float)
            count += int(is_known(truth).sum())
        return replace(self, mean=tuple((total / count).tolist()))

    @property
    def has_status(self) -> bool:
        return True

    @property
    def undecided(self) -> Truth:
        """The training mean."""
        return np.array(self.mean, np.float32)

    def draw(self, axes: Axes, truth: Truth, predicted: Truth, seconds: float) -> list[Artist]:
        axes.set_ylabel(self.unit or "")
        return super().draw(axes, truth, predicted, seconds)
