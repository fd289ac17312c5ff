"""A collection of labelled recordings."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from emgp.errors import EmgpError
from emgp.recording import Recording

Session = tuple[str, str]
"""A subject and one of their sessions."""


class Dataset(ABC):
    """Two methods: which sessions there are, and the recordings of one."""

    simulated: ClassVar[bool] = False
    spliced: ClassVar[bool] = True
    """Whether a session's recordings are joined into one stream, or each is a stream of its own."""
    protocol: ClassVar[str | None] = None
    """The one to use when none is asked for."""

    @abstractmethod
    def sessions(self) -> Sequence[Session]:
        """Each subject's sessions in the order that they were recorded."""

    @abstractmethod
    def load(self, subject: str, session: str) -> Sequence[Recording]: ...


class FileDataset(Dataset):
    """A dataset in a folder, which is given by `--data` or was fetched from `urls`."""

    urls: ClassVar[tuple[str, ...]] = ()
    """The publisher's zip archives."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @classmethod
    def read(cls, path: Path) -> Recording | None:
        """One file for `emgp.read`, if its name shows that it is one of this dataset's."""
        return None

    def read_all(self, paths: Iterable[Path], subject: str, session: str) -> list[Recording]:
        """The recordings in those of the files that `read` knows, marked with their origin."""
        found = ((self.read(path), path.relative_to(self.root).as_posix()) for path in paths)
        return [replace(r, subject=subject, session=session, source=at) for r, at in found if r]

    def find(self, pattern: str) -> list[Path]:
        """The paths at any depth that match, in natural order; at least one."""
        if not (paths := sorted(self.root.rglob(pattern), key=natural)):
            raise EmgpError(f"There is nothing like {pattern} in {self.root}. Check --data.")
        return paths


def natural(name: object) -> list[int | str]:
    """A sort key under which 2 comes before 10."""
    parts = re.split(r"([0-9]+)", str(name))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def data_home() -> Path:
    """Where `emgp datasets fetch` puts datasets, each in a folder of its name."""
    return Path(os.getenv("EMGP_DATA") or Path.home() / ".cache" / "emgp-data")
