"""What a run found, and the folder that it is saved as."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from emgp.evaluation.kept import Arrays
from emgp.evaluation.protocols import Fold
from emgp.evaluation.summary import Summary
from emgp.files import refuse_file_in_the_way, refuse_to_overwrite, staged
from emgp.model import Model

FORMAT = 1
_OUTPUTS = ("folds", "model.safetensors", "report.html", "results.json")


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

    @property
    def name(self) -> str:
        return str(self.split["name"])

    @property
    def metrics(self) -> dict[str, Any]:
        return dict(self.scores["metrics"])

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        self.model.save(folder / "model.safetensors")
        for index, (name, model) in enumerate(self.adapted.items()):
            model.save(folder / f"adapted-{index + 1}-{_file_name(name)}.safetensors")
        np.savez(folder / "predictions.npz", allow_pickle=False, **self.predictions)


@dataclass(frozen=True, repr=False)
class Result:
    """`about` says what was run; `model` is the first fold's, or the final one."""

    about: Mapping[str, Any]
    folds: Sequence[FoldResult]
    model: Model

    def __repr__(self) -> str:
        return f"<Result: {self.model.recipe} on {self.about['dataset']}, {len(self.folds)} folds>"

    @property
    def metrics(self) -> dict[str, Any]:
        """The mean over folds."""
        return dict(mean([fold.metrics for fold in self.folds]))

    def summary(self) -> Summary:
        return Summary.of([fold.scores for fold in self.folds])

    def document(self) -> dict[str, Any]:
        """The contents of `results.json`."""
        model = self.model
        return {
            "format": FORMAT,
            **self.about,
            **mean([fold.scores for fold in self.folds]),
            "model": {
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
        return json.dumps(self.document(), indent=1, default=_plain)

    def save(self, folder: str | PathLike[str], *, force: bool = False) -> None:
        """Writes the results, which replace earlier ones only with `force`. Other files stay."""
        from emgp.report import render

        check_free(folder := Path(folder), force)
        with staged(folder / "results.json", force=force) as results:
            draft = results.parent
            results.write_text(self.json(), encoding="utf-8")
            (draft / "report.html").write_text(render(self), encoding="utf-8")
            self.model.save(draft / "model.safetensors")
            for index, fold in enumerate(self.folds):
                place = draft / "folds" / _file_name(fold.name)
                fold.save(Path(f"{place}-{index + 1}") if place.exists() else place)
            (folder / "results.json").unlink(missing_ok=True)  # it marks a complete set
            for name in _OUTPUTS[:-1]:
                with staged(folder / name, force=force) as place:
                    (draft / name).rename(place)


def check_free(folder: Path, force: bool) -> None:
    refuse_file_in_the_way(folder)
    for name in reversed(_OUTPUTS):
        refuse_to_overwrite(folder / name, force)


def mean(values: Sequence[Any]) -> Any:
    """Of numbers, tables of numbers or mappings of either, over those that are defined."""
    if not (values := [value for value in values if value is not None]):
        return None
    if isinstance(values[0], Mapping):
        keys = {key: None for value in values for key in value}
        return {key: mean([value.get(key) for value in values]) for key in keys}
    return np.mean(values, axis=0).tolist()


def describe_split(fold: Fold) -> dict[str, Any]:
    """The subjects on each side, and the sessions that are tested."""
    sides = {"test": fold.test, "validation": fold.validation, "train": fold.train}
    subjects = {side: list(dict.fromkeys(s.subject for s in of)) for side, of in sides.items()}
    sessions = list(dict.fromkeys(selection.session for selection in fold.test))
    return {"name": fold.name, **subjects, "test_sessions": sessions}


def _file_name(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name)[:100] or "_"


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
