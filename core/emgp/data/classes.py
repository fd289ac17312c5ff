"""The task of choosing one of several classes at every moment."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from emgp._native import decide
from emgp.base.errors import EmgpError
from emgp.data.recording import Label, Recording
from emgp.data.spec import Chunk
from emgp.data.task import Task, Truth

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from torch import Tensor

    from emgp.nn import Batch

MAX_CLASSES = 1000


def likeliest(scores: NDArray[Any]) -> NDArray[np.intp]:
    """The column of the first largest value in each row of `(time, classes)`, or -1 for a row of
    NaN. It is the code that decides on the device, and compares in float32.

    >>> likeliest(np.array([[0.2, 0.8], [0.5, 0.5], [np.nan, np.nan]])).tolist()
    [1, 0, -1]
    """
    return decide(scores, -1)


def sorted_labels(labels: Collection[Label]) -> tuple[Label, ...]:
    """Refuses labels of which some are words and some numbers."""
    if len({isinstance(label, str) for label in labels}) > 1:
        raise EmgpError(f"The labels mix words and numbers: {list(labels)[:8]}.")
    return tuple(sorted(labels))


@dataclass(frozen=True)
class Classes(Task):
    """Held gestures: the outputs are a probability for each class.

    `labels` are the user's own, in sorted order, and `names` has a name to show for each.

    >>> Classes((0, 7), ("rest", "fist")).headings
    ('p_rest', 'p_fist')
    """

    labels: tuple[Label, ...] = field()
    names: tuple[str, ...]

    kind = "classes"
    description = "classes"
    quantity = "probabilities"
    activation = "softmax"
    height = 0.25

    @classmethod
    def holds(cls, recording: Recording) -> bool:
        return recording.labels is not None

    @classmethod
    def survey(cls, recording: Recording) -> dict[Label, str]:
        """The name of each label that the recording shows."""
        shown = {label for label, _, _ in recording.trials()}
        return {label: recording.label_name(label) for label in shown if label is not None}

    @classmethod
    def found(cls, surveys: Sequence[dict[Label, str]]) -> Self:
        names = {label: name for survey in surveys for label, name in survey.items()}
        if not 2 <= len(names) <= MAX_CLASSES:
            raise EmgpError(
                f"Training needs 2 to {MAX_CLASSES} classes; the data has {len(names)}."
            )
        labels = sorted_labels(names)
        return cls(labels, tuple(names[label] for label in labels))

    @property
    def rest(self) -> int | None:
        """The index of the class named rest, if there is one."""
        return next((i for i, name in enumerate(self.names) if name.lower() == "rest"), None)

    @property
    def headings(self) -> tuple[str, ...]:
        return tuple(f"p_{name}" for name in self.names)

    @property
    def undecided(self) -> Truth:
        """No class, which is always wrong."""
        return np.array(-1, np.int16)

    def truth(self, recording: Recording) -> NDArray[np.int16]:
        """Each sample's class index, or -1 where it has none."""
        if recording.labels is None:
            return np.full(len(recording), -1, np.int16)
        index = np.searchsorted(self.array, recording.labels).clip(max=self.size - 1)
        known = self.array[index] == recording.labels
        if recording.valid is not None:
            known &= recording.valid
        return np.where(known, index, -1).astype(np.int16)

    def decode(self, outputs: Chunk) -> Truth:
        return decide(outputs, -1)

    @staticmethod
    def loss(scores: Tensor, batch: Batch) -> Tensor:
        """The mean cross-entropy of `(batch, outputs, classes)` scores, where a class is known."""
        known = batch.known
        # Classes first: torch vectorises a softmax over a short axis only if that is not the last.
        logs = scores.mT.log_softmax(dim=1).gather(1, batch.targets.mT.long().clamp(min=0))
        return -(logs * known.mT).sum() / known.sum().clamp(min=1)

    @classmethod
    def score(cls, scores: Tensor, batch: Batch) -> Tensor:
        """The accuracy of `(batch, outputs, classes)` scores, where a class is known."""
        right = scores.argmax(dim=-1, keepdim=True) == batch.targets
        return right.sum() / batch.known.sum().clamp(min=1)

    def draw(self, axes: Axes, truth: Truth, predicted: Truth, seconds: float) -> list[Artist]:
        """Two bands, with a colour for each class and white for none."""
        from matplotlib import colormaps
        from matplotlib.patches import Patch

        palette = colormaps["tab10" if self.size <= 10 else "tab20"]
        colours = palette(np.arange(self.size) % palette.N)
        bands = np.vstack([colours, [1, 1, 1, 1]])[np.stack([truth, predicted])]
        axes.imshow(bands, aspect="auto", extent=(0, seconds, 2, 0), interpolation="nearest")
        axes.axhline(1, color="white", linewidth=3)
        axes.set_yticks([0.5, 1.5], ["truth", "predicted"])
        shown = zip(colours, self.names[: palette.N], strict=False)
        return [Patch(color=colour, label=name) for colour, name in shown]


def classes_of(task: Task, user: str = "") -> Classes:
    """The task, if it is classes. Otherwise the error says that `user` (the recipe) needs them."""
    if not isinstance(task, Classes):
        remedy = "" if user else " Choose another with --plugin: steady regresses."
        raise EmgpError(
            f"{user or 'This recipe'} needs classes, but the data has {task.description}.{remedy}"
        )
    return task
