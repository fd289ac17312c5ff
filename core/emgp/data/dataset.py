"""A collection of labelled recordings."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from emgp.base.errors import EmgpError, unknown
from emgp.base.numbers import listed
from emgp.data.recording import Recording

Session = tuple[str, str]
"""A subject and one of their sessions."""


class Dataset(ABC):
    """Two methods: which sessions there are, and the recordings of one."""

    simulated: ClassVar[bool] = False
    spliced: bool = True
    """Whether a session's recordings are joined into one stream, or each is a stream of its own."""
    protocol: str | None = None
    """The one to use when none is asked for."""

    @abstractmethod
    def sessions(self) -> Sequence[Session]:
        """Each subject's sessions in the order that they were recorded."""

    @abstractmethod
    def load(self, subject: str, session: str) -> Sequence[Recording]:
        """The recordings of one session. It may be called several times, and gives the same."""

    def look_for(self, factors: Iterable[str]) -> None:  # noqa: B027 (most know their factors)
        """Hears, before anything is read, the names of the factors that a run asks about."""

    def reading(self) -> dict[str, str]:
        """How the files were read, once all were: a line of text under each of a few titles."""
        return {}


class FileDataset(Dataset):
    """A dataset in a folder, which is given by `--data` or was fetched from `urls`.

    A subclass says which session a file belongs to, and how to read it.
    """

    urls: ClassVar[tuple[str, ...]] = ()
    """The publisher's zip archives."""
    pattern: ClassVar[str] = "*"
    """Of the files to look at, at any depth."""

    def __init__(self, root: str | Path) -> None:
        self.root = Path(root).expanduser()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} in {self.root}>"

    def session_of(self, path: Path) -> Session | None:
        """None leaves the file out."""
        return None

    @classmethod
    def read(cls, path: Path) -> Recording | None:
        """One file, also for `emgp.read`, if its name shows that it is one of this dataset's."""
        return None

    def paths(self) -> list[Path]:
        """The files to look at, in the order that they were recorded."""
        return self.find(self.pattern)

    @cached_property
    def files(self) -> dict[Session, list[Path]]:
        """Each session's files, in the order that they were recorded."""
        files: dict[Session, list[Path]] = {}
        for path in self.paths():
            session = self.session_of(path)
            if session:
                files.setdefault(session, []).append(path)
        if not files:
            raise EmgpError(
                f"No file in {self.root} belongs to this dataset. Check --data, and its options."
            )
        return files

    def sessions(self) -> Sequence[Session]:
        return sorted(self.files, key=session_order)

    def load(self, subject: str, session: str) -> Sequence[Recording]:
        subject, session = str(subject), str(session)
        if (subject, session) not in self.files:
            raise unknown("subject and session", f"{subject} {session}", map(" ".join, self.files))
        recordings = {path: self.read(path) for path in self.files[subject, session]}
        return [
            replace(recording, subject=subject, session=session, source=self.name_of(path))
            for path, recording in recordings.items()
            if recording
        ]

    def reading(self) -> dict[str, str]:
        taken = {path for paths in self.files.values() for path in paths}
        others = listed((self.name_of(path) for path in self.paths() if path not in taken), 6)
        return {"Files left out": others and f"{others} (not of this dataset, or not chosen)"}

    def name_of(self, path: Path) -> str:
        """A file's path from the root, as results show it."""
        return path.name if path == self.root else path.relative_to(self.root).as_posix()

    def find(self, pattern: str) -> list[Path]:
        """The files at any depth that match, in natural order; at least one."""
        paths = sorted(filter(Path.is_file, self.root.rglob(pattern)), key=natural)
        if not paths:
            raise EmgpError(f"There is nothing like {pattern} in {self.root}. Check --data.")
        return paths


def session_order(session: Session) -> tuple[object, ...]:
    """A sort key that is natural, but puts `train`, `pre` or `baseline` first."""
    subject, name = session
    return (
        natural(subject),
        not re.match(r"train|pre(?![a-z])|baseline", name.lower()),
        natural(name),
    )


def natural(name: object) -> list[int | str]:
    """A sort key under which 2 comes before 10."""
    text = name.as_posix() if isinstance(name, Path) else str(name)  # one order on every system
    parts = re.split(r"([0-9]+)", text)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def data_home() -> Path:
    """Where `emgp datasets fetch` puts datasets, each in a folder of its name."""
    return Path(os.getenv("EMGP_DATA") or Path.home() / ".cache" / "emgp-data")
