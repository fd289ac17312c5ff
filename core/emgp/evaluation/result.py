"""What a run found, and the folder that it is saved as."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from emgp.base.errors import EmgpError
from emgp.base.files import as_path, check_replaceable, claimed, exists, replacing
from emgp.data.dataset import natural
from emgp.data.status import Status
from emgp.evaluation.folds import Fold
from emgp.evaluation.kept import Arrays
from emgp.evaluation.overview import factor_values, fold_labels
from emgp.evaluation.scored import headlines
from emgp.evaluation.summary import Summary
from emgp.models.model import Model
from emgp.models.run_folder import (
    INDEX,
    MODEL,
    PREDICTIONS,
    REPORT,
    adapted_files,
    files_of,
    fold_folders,
    is_personal,
    read_document,
)

FORMAT = 1
_MUCH_WITHHELD = 0.2


@dataclass(frozen=True, repr=False)
class FoldResult:
    """`scores` holds `metrics`, and whatever else is averaged over folds."""

    split: Mapping[str, Any]
    scores: Mapping[str, Any]
    journal: Sequence[Mapping[str, Any]]
    model: Model
    adapted: Mapping[str, Model]
    predictions: Arrays
    excerpt: Arrays

    def __repr__(self) -> str:
        return f"<FoldResult: {self.name}, {self.model.recipe}>"

    @property
    def name(self) -> str:
        """The protocol's name for the fold, and its folder's."""
        return str(self.split["name"])

    @property
    def is_tested(self) -> bool:
        """Whether any data could be kept back to score the model. If not, its scores are None."""
        return bool(self.split["test"])

    @property
    def metrics(self) -> dict[str, Any]:
        """The model's scores, by name."""
        return dict(self.scores["metrics"])

    def save(self, folder: Path) -> None:
        """Writes the models and the predictions into a new folder."""
        folder.mkdir(parents=True)
        self.model.save(folder / MODEL)
        for name, model in zip(adapted_files(self.adapted), self.adapted.values(), strict=True):
            model.save(folder / name)
        np.savez(folder / PREDICTIONS, allow_pickle=False, **self.predictions)


@dataclass(frozen=True, repr=False)
class Result:
    """What `emgp.run` returns. In a notebook, it shows its report.

    Attributes:
        about: What was run, under the keys that `results.json` has for it.
        folds: Each fold's split, scores, model and predictions, in the protocol's order.
        final: The model of all the data, if one was asked for.
    """

    about: Mapping[str, Any]
    folds: Sequence[FoldResult]
    final: Model | None = None

    def __repr__(self) -> str:
        folds = f"{len(self.folds)} fold{'s' * (len(self.folds) > 1)}"
        return f"<Result: {self.about['recipe']} on {self.about['dataset']}, {folds}>"

    @property
    def model(self) -> Model:
        """The final model, or else the first fold's. Of personal models, none is everyone's."""
        if self.is_personal:
            raise EmgpError(
                "This run has a model for each person. Take one from `result.models`, "
                f"which has {', '.join(self.models)}."
            )
        return self.final or self.folds[0].model

    @property
    def models(self) -> dict[str, Model]:
        """Each fold's model, by the fold's name."""
        return {fold.name: fold.model for fold in self.folds}

    @property
    def is_personal(self) -> bool:
        """Whether each of several people got a model of their own, and no final one was fitted."""
        splits = [fold.split for fold in self.folds]
        return is_personal({"folds": splits, "final": self.final is not None})

    @property
    def is_tested(self) -> bool:
        """Whether any fold has scores. None has if each gesture was recorded only once."""
        return any(fold.is_tested for fold in self.folds)

    def tested(self) -> Result:
        """The result of only those folds that have scores. Raises `EmgpError` if none has."""
        if not self.is_tested:
            raise EmgpError("This run has no scores. Record several repetitions of each gesture.")
        return replace(self, folds=[fold for fold in self.folds if fold.is_tested])

    @property
    def notes(self) -> list[str]:
        """What a reader of the scores should know, about the data and about the models."""
        models = [*self.models.values(), *filter(None, [self.final])]
        of_models = [note for model in models for note in model.notes]
        return list(dict.fromkeys([*self.about["notes"], *of_models, *_why_withheld(self.folds)]))

    @property
    def metrics(self) -> dict[str, Any]:
        """The mean over folds."""
        return dict(mean([fold.metrics for fold in self.folds]))

    @cached_property
    def by(self) -> dict[str, dict[str, dict[str, float]]]:
        """For each factor that varies in the test data, each value's scores, as a mean over folds.

        `result.by["day"]["3"]["accuracy"]` is one. Values are text, in natural order.
        """
        each = [fold.split["by"] for fold in self.folds if fold.is_tested]
        return {
            factor: {value: scores[value] for value in sorted(scores, key=natural)}
            for factor, scores in (mean(each) or {}).items()
            if len(scores) > 1 and all(factor in own for own in each)
        }

    @property
    def fold_labels(self) -> list[str]:
        """What each fold tests, as in `subject 3; day 2`."""
        sides = [fold.split["factors"] for fold in self.folds]
        return fold_labels([own["test"] or own["train"] for own in sides])

    def _repr_html_(self) -> str:
        """The report, for a notebook. A frame keeps its styles from the page around it."""
        from emgp.evaluation.page import render

        page = escape(render(self))
        return f'<iframe srcdoc="{page}" sandbox style="width:100%;height:600px;border:0"></iframe>'

    def summary(self) -> Summary:
        """The scores as a table of text."""
        folds = self.tested().folds if self.is_tested else self.folds
        return Summary.of([fold.scores for fold in folds], headlines(folds[0].model.task))

    def document(self) -> dict[str, Any]:
        """The contents of `results.json`."""
        model = self.final or self.folds[0].model
        return {
            "format": FORMAT,
            **self.about,
            **mean([fold.scores for fold in self.folds]),
            "by": self.by,
            "model": {
                "file": None if self.is_personal else MODEL,
                "parameters": model.parameters,
                "native": model.program is not None,
                "output_rate_hz": float(model.output.rate),
                "filter_delay_ms": 1000 * model.output.delay,
                "names": model.task.names,
                "labels": model.labels,
                "notes": model.notes,
            },
            "folds": [{**fold.split, **fold.scores, "epochs": fold.journal} for fold in self.folds],
        }

    def json(self) -> str:
        """The text of `results.json`."""
        return json.dumps(self.document(), indent=1, default=_plain)

    def save(self, folder: str | PathLike[str], *, force: bool = False) -> None:
        """Writes the results, which replace earlier ones only with `force`. Other files stay."""
        path = as_path(folder, "The folder to save in")
        with claimed(path):
            check_free(path, force)
            self.write(path)

    def write(self, folder: Path) -> None:
        """Saves into a folder that is claimed and checked."""
        from emgp.evaluation.page import render

        with replacing(folder, files_of(read_document(folder)), INDEX) as draft:
            (draft / INDEX).write_text(self.json(), encoding="utf-8")
            (draft / REPORT).write_text(render(self), encoding="utf-8")
            if not self.is_personal:
                self.model.save(draft / MODEL)
            places = fold_folders(fold.name for fold in self.folds)
            for fold, place in zip(self.folds, places, strict=True):
                fold.save(draft / place)


def check_free(folder: Path, force: bool, folds: Sequence[Fold] = ()) -> None:
    """Refuses a folder in which the results of these folds would replace what they may not."""
    earlier = read_document(folder)
    places = fold_folders(fold.name for fold in folds)
    names = [f"{place}/{name}" for place in places for name in (MODEL, PREDICTIONS)]
    check_replaceable(folder, [INDEX, REPORT, MODEL, *names], files_of(earlier))
    if earlier and not force:
        raise exists(folder / INDEX)


def mean(values: Sequence[Any]) -> Any:
    """Of numbers, tables of numbers or mappings of either, over those that are defined."""
    values = [value for value in values if value is not None]
    if not values:
        return None
    if isinstance(values[0], Mapping):
        keys = {key: None for value in values for key in value}
        return {key: mean([value.get(key) for value in values]) for key in keys}
    return np.mean(values, axis=0).tolist()


def describe_split(fold: Fold) -> dict[str, Any]:
    """The subjects on each side, and the sessions that are tested."""
    sides = {"test": fold.test, "validation": fold.validation, "train": fold.train}
    subjects = {side: list(dict.fromkeys(s.subject for s in of)) for side, of in sides.items()}
    sessions = list(dict.fromkeys(portion.session for portion in fold.test))
    factors = {
        "train": factor_values(fold.train + fold.validation),
        "test": factor_values(fold.test),
    }
    return {"name": fold.name, **subjects, "test_sessions": sessions, "factors": factors}


def _why_withheld(folds: Sequence[FoldResult]) -> Iterator[str]:
    """The cause and any remedy, if enough outputs were withheld to explain a poor score."""
    counts = np.zeros(len(Status))
    for fold in folds:
        if "status" in fold.predictions:
            counts += np.bincount(fold.predictions["status"], minlength=len(Status))
    total, counts[Status.OK] = counts.sum(), 0
    if counts.sum() > _MUCH_WITHHELD * total:
        commonest = Status(int(counts.argmax()))
        yield (
            f"The model withheld {counts.sum() / total:.0%} of its outputs in the test, most often "
            f"with the status '{commonest.name.lower()}'."
        )
        if commonest in (Status.UNKNOWN, Status.PLACING):
            yield "If the electrodes sat otherwise than in training, an --adapter may undo that."


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
