"""The folder that a run is saved as, as far as its `results.json` tells."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from emgp.base.errors import EmgpError
from emgp.base.files import is_reserved

INDEX, REPORT, MODEL = "results.json", "report.html", "model.safetensors"
PREDICTIONS = "predictions.npz"
_LISTED = 8

Document = Mapping[str, Any]
"""The contents of `results.json`."""


def read_document(folder: Path) -> Document | None:
    """The folder's `results.json`, or None if emgp wrote none there."""
    try:
        document: Document = json.loads((folder / INDEX).read_bytes())
        return document if "emgp" in document["versions"] else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def files_of(document: Document | None) -> set[str]:
    """The path from its folder of each file that was saved with the results of a run or study."""
    if document is None:
        return set()
    files = {INDEX, REPORT}
    if "tables" in document:
        stored = ("all.scores", *document["tables"])
        return files | {f"tables/{name}.csv" for name in stored}
    if document["model"].get("file", MODEL):
        files.add(MODEL)
    folds = document["folds"]
    for fold, place in zip(folds, fold_folders(fold["name"] for fold in folds), strict=True):
        sessions = (f"{row['subject']}-{row['session']}" for row in fold.get("adaptations", ()))
        files |= {f"{place}/{name}" for name in (MODEL, PREDICTIONS, *adapted_files(sessions))}
    return files


def written_by_runs(root: Path, paths: Iterable[Path]) -> set[Path]:
    """The absolute paths of what runs wrote around `root`, or among the `paths` under it."""
    inside = (path.absolute().parent for path in paths if path.name == INDEX)
    folders = {*root.absolute().parents, *inside}
    return {folder / name for folder in folders for name in files_of(read_document(folder))}


def fold_folders(names: Iterable[str]) -> list[str]:
    """A folder of its own for each fold, whatever their names."""
    places: dict[Path, None] = {}  # on Windows, paths that differ only in case are equal
    for number, name in enumerate(names, 1):
        place = f"folds/{_file_name(name)}"
        while Path(place) in places or is_reserved(Path(place).name):
            place += f"-{number}"
        places[Path(place)] = None
    return [place.as_posix() for place in places]


def adapted_files(sessions: Iterable[str]) -> list[str]:
    """The names of a fold's adapted models."""
    return [f"adapted-{n}-{_file_name(name)}.safetensors" for n, name in enumerate(sessions, 1)]


def is_personal(document: Document) -> bool:
    """Whether each of several people got a model of their own, and none is everyone's."""
    folds = document.get("folds", ())
    people = {subject for fold in folds for subject in fold["train"]}
    each_their_own = all(
        len(fold["train"]) == 1 and fold["test"] in ([], fold["train"]) for fold in folds
    )
    return len(people) > 1 and each_their_own and not document["final"]


def model_file(path: Path) -> Path:
    """The file that a user means by `path`: itself, or the one model in a folder."""
    if not path.is_dir():
        return path
    document = read_document(path)
    if document is None or not is_personal(document):
        return path / MODEL
    folds, choices = document["folds"], dict[str, Path]()
    for fold, place in zip(folds, fold_folders(fold["name"] for fold in folds), strict=True):
        choices.setdefault(fold["train"][0], path / place)
    listed = [f"{place} (subject {subject})" for subject, place in choices.items()]
    if len(listed) > _LISTED:
        listed[_LISTED:] = [f"or another of the {len(choices)} in {path / 'folds'}"]
    raise EmgpError(f"{path} holds a model for each person. Name one: {', '.join(listed)}.")


def _file_name(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name)[:100] or "_"
