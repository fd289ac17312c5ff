"""What the studio's folder holds, as the page lists it."""

import json
import logging
from collections.abc import Callable
from dataclasses import asdict
from functools import lru_cache
from itertools import islice
from pathlib import Path
from statistics import fmean

from emgp.base.errors import EmgpError
from emgp.fitts import FittsTest
from emgp.folders.listing import format_of
from emgp.live import Takes
from emgp.models.model import load
from emgp.models.run_folder import MODEL, read_document
from emgp.studio.activities import View
from emgp.studio.training import review
from emgp.studio.workspace import PICTURE_SUFFIXES, PICTURES, RECORDINGS, RUNS, TESTS, Workspace

log = logging.getLogger("emgp")

_ORIGIN = ".takes.json"  # in a run's folder
_MOST_FILES = 200


def contents(workspace: Workspace) -> View:
    """The sessions, models and tests, oldest first; the pictures; and the files to play."""
    sessions = (path.parent for path in workspace.find(f"{RECORDINGS}/*/*/R_*.csv"))
    runs = (path.parent for path in workspace.find(f"{RUNS}/*/{MODEL}"))
    tests = (path.parent for path in workspace.find(f"{TESTS}/*/fitts.json"))
    pictures = workspace.find(f"{PICTURES}/*")
    files = (path for where in ("*", f"{RECORDINGS}/*/*/R_1.csv") for path in workspace.find(where))
    playable = (path for path in files if path.is_file() and format_of(path))
    return {
        "sessions": _entries(workspace, list(dict.fromkeys(sessions)), _session),
        "models": _entries(workspace, list(runs), _model),
        "tests": _entries(workspace, list(tests), _test),
        "pictures": {
            path.stem.lower(): workspace.name_of(path)
            for path in pictures
            if path.suffix.lower() in PICTURE_SUFFIXES
        },
        "files": list(map(workspace.name_of, islice(playable, _MOST_FILES))),
    }


def note_origin(workspace: Workspace, run: Path, takes: Takes) -> None:
    """Notes in the folder of a `run` which takes it was trained on."""
    origin = asdict(takes) | {"folder": workspace.name_of(takes.folder)}
    (run / _ORIGIN).write_text(json.dumps(origin), encoding="utf-8")


def origin_of(run: Path) -> Takes | None:
    """The takes that the studio trained a run on, if it did. Their `folder` is a name."""
    if not (run / _ORIGIN).exists():
        return None
    origin = json.loads((run / _ORIGIN).read_bytes())
    return Takes(**origin | {"folder": Path(origin["folder"])})


def review_of(run: Path) -> View:
    """The `Review` of a run, with its notes and command."""
    document, takes = read_document(run), origin_of(run)
    if not (document and takes):
        raise EmgpError("The studio did not train this model. Its scores are in its report.")
    found = review(run, document, takes)
    scores = [score for score in found.scores if score is not None]
    return asdict(found) | {
        "weak": found.weak,
        "mean": fmean(scores) if scores else None,
        "cues": takes.kind,
        "folds": len(document["folds"]),
        "notes": [*document["notes"], *document["model"]["notes"]],
        "command": document["command"],
    }


def _entries(
    workspace: Workspace, folders: list[Path], entry: Callable[[Path], View]
) -> list[View]:
    """One that is damaged is left out, so that the others can still be used."""
    entries = []
    for folder in folders:
        try:
            changes = tuple(
                path.stat().st_mtime_ns for path in workspace.existing(folder).iterdir()
            )
            known = {"name": workspace.name_of(folder), "changed": max(changes) / 1e9}
            entries.append(known | _kept(entry, folder, changes))
        except (OSError, LookupError, TypeError, ValueError) as error:
            log.warning("Leaving out %s: %s", folder, error)
    return entries


@lru_cache(maxsize=1024)
def _kept(entry: Callable[[Path], View], folder: Path, changes: tuple[int, ...]) -> View:
    """A folder is read again only if it has changed, since the page's frames wait for this."""
    return entry(folder)


def _session(folder: Path) -> View:
    takes = Takes.open(folder)
    return {
        "cues": takes.kind,
        "gestures": takes.gestures,
        "rounds": len(takes.rounds),
        "simulated": takes.simulated,
    }


def _model(folder: Path) -> View:
    model, document, takes = load(folder), read_document(folder), origin_of(folder)
    return {
        "recipe": model.recipe,
        "task": model.task.kind,
        "names": model.task.names,
        "gestures": takes.gestures if takes else (),
        "session": takes.folder.as_posix() if takes else None,
        "simulated": bool(document and document["simulated"]),
    }


def _test(folder: Path) -> View:
    test = FittsTest.open(folder)
    return {
        "done": test.done,
        "total": len(test.goals),
        "simulated": test.simulated,
        "scores": {name: asdict(scores) for name, scores in test.scores().items()},
    }
