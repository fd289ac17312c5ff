"""Any folder of recordings."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import Any, ClassVar, Self

import numpy as np

from emgp.base.errors import EmgpError, unknown
from emgp.data.dataset import Dataset, Session, session_order
from emgp.data.recording import Label, Recording, unchecked_copy
from emgp.data.repetitions import number_repetitions
from emgp.folders import checks
from emgp.folders.account import Account, by_reason
from emgp.folders.layouts import refuse_crossed
from emgp.folders.listing import (
    UNMATCHED,
    Listing,
    files_in,
    format_of,
    refuse_inner_descriptions,
    with_usual_layout,
)
from emgp.folders.pieces import pieces
from emgp.folders.spellings import Spellings
from emgp.reading.description import Description
from emgp.reading.files import read_as
from emgp.reading.findings import RateOrigin, Reading
from emgp.reading.folder_description import FolderDescription, absolute, relative
from emgp.reading.labels import as_numbers
from emgp.reading.pattern import FALLBACK_LABEL, literal

_FILES_FOR_A_RATE = 9


class Folder(Dataset):
    """The recordings in a folder, or in one file, read as a description says.

    Args:
        root: The folder or file.
        description: What is stated about it. With no pattern, the usual layouts give some.
        model_rate: In Hz, that of the model which will take the recordings. They then need no
            labels, and no rate of their own.
    """

    takes_all: ClassVar[bool] = True
    """Whether a recording that matches no pattern is refused, unless it is excluded."""

    def __init__(
        self, root: Path, description: FolderDescription, model_rate: float | None = None
    ) -> None:
        files = files_in(root, description)
        self._is_usual = not description.pattern
        if self._is_usual:
            description = with_usual_layout(root, files, description)
        self.root, self.description, self.protocol = root, description, description.protocol
        self._listing = Listing.of(root, files, description)
        self._start = root.parent if root.is_file() else root
        self._model_rate = model_rate
        self._wanted = ["subject", "session", "repetition"]
        self._account = Account()
        self._spellings = Spellings()
        self._last: tuple[tuple[Path, Description], Reading] | None = None

    @classmethod
    def open(cls, root: Path, options: Mapping[str, Any], model_rate: float | None = None) -> Self:
        """The folder as the `emgp.toml` in or above it says, and before that the `options`."""
        start = absolute(root.parent if root.is_file() else root)
        return cls(root, FolderDescription.above(root).stating(options, start), model_rate)

    def __repr__(self) -> str:
        return f"<Folder: {len(self._listing.recordings):,} files in {self.root}>"

    def look_for(self, factors: Iterable[str]) -> None:
        self._wanted += factors

    def sessions(self) -> list[Session]:
        return sorted(self._files, key=session_order)

    def load(self, subject: str, session: str) -> list[Recording]:
        key = str(subject), str(session)
        if key not in self._files:
            raise unknown("subject and session", " ".join(key), map(" ".join, self._files))
        paths = self._files[key]
        parts = (piece for path in paths for piece in self._pieces(path))
        recordings = [piece for piece in parts if (piece.subject, piece.session) == key]
        self._last = self._last if self._has_session_columns else None
        for recording in recordings:
            checks.refuse_unlike(recording, recordings[0])
        checks.refuse_hidden_labels(recordings)
        in_paths = all("repetition" in self._listing.recordings[path] for path in paths)
        if not in_paths and not all(np.ndim(recording.repetition) for recording in recordings):
            recordings = number_repetitions(recordings)
        return [segment for recording in recordings for segment in recording.segments()]

    def reading(self) -> dict[str, str]:
        left_out = ((self._source(path), why) for path, why in self._listing.left_out.items())
        usual = " (a usual layout; --pattern states another)" * self._is_usual
        return {
            "Description": self._source(self.description.source) if self.description.source else "",
            "Pattern": " or ".join(self.found().pattern) + usual,
            "Files left out": by_reason(left_out, 3),
            **self._account.lines(),
        }

    def read_file(self, path: Path, stated: Description) -> Reading:
        """One of the folder's files, before its path has any say."""
        return read_as(path, stated, self._model_rate)

    def found(self) -> FolderDescription:
        """A description that reads the folder the same, and states what its files so far showed."""
        by_path = {False} if self.description.files.targets else self._account.by_path
        label = "{label}" if by_path == {True} else "*" if by_path == {False} else "{label?}"
        patterns = (text.replace("{label?}", label) for text in self.description.pattern)
        return replace(
            self.description,
            pattern=tuple(dict.fromkeys(patterns)) if self._is_usual else self.description.pattern,
            files=self.description.files.stating(**self._account.agreed or {}),
        )

    @cached_property
    def _files(self) -> dict[Session, list[Path]]:
        """Each session's files. They are read for it only if their columns say whose they are."""
        if self.takes_all:
            refuse_inner_descriptions(self._listing)
            self._refuse_dropped()
        files: dict[Session, list[Path]] = {}
        for path in self._listing.recordings:
            if self._has_session_columns:
                sessions = [(piece.subject, piece.session) for piece in self._pieces(path)]
            else:
                in_path = self._in_path(path)
                sessions = [(in_path["subject"], in_path["session"])]
            for session in dict.fromkeys(sessions):
                files.setdefault(session, []).append(path)
        return files

    @property
    def _has_session_columns(self) -> bool:
        return bool(self._stated.factors.keys() & {"subject", "session"})

    @cached_property
    def _stated(self) -> Description:
        """How each file is read. A column with the name of a wanted factor is that factor."""
        stated = self.description.files
        given = {name for pattern in self.description.patterns for name in pattern.fields}
        wanted = [name for name in self._wanted if name not in {*given, *stated.factors, "label"}]
        if not wanted:
            return stated
        first = self._read(next(iter(self._listing.recordings)), stated)
        unread = [column.name for column in first.left_out]
        names = unread if stated.channels else [*unread, *(first.recording.channels or ())]
        taken = {column.casefold() for column in stated.factors.values()}
        columns = {name.casefold(): name for name in names if name.casefold() not in taken}
        found = {name: columns[name.casefold()] for name in wanted if name.casefold() in columns}
        return stated.stating(factors={**stated.factors, **found})

    def _read(self, path: Path, stated: Description) -> Reading:
        """The last reading is kept, since one file may hold many sessions."""
        if self._last is None or self._last[0] != (path, stated):
            self._last = (path, stated), self.read_file(path, stated)
        return self._last[1]

    def _in_path(self, path: Path) -> dict[str, str]:
        values = {"subject": self.only_subject, "session": "1", **self._listing.recordings[path]}
        for name in values.keys() - {"label", FALLBACK_LABEL, "repetition"}:
            values[name] = self._spellings.of(name, values[name])
        return values

    @cached_property
    def only_subject(self) -> str:
        """Whose the recordings are where nothing says."""
        return self.root.resolve().stem

    def _source(self, path: Path) -> str:
        return relative(path, self._start)

    def _pieces(self, path: Path) -> list[Recording]:
        reading, in_path = self._read(path, self._stated), self._in_path(path)
        recording = unchecked_copy(reading.recording, source=self._source(path))
        if self._stated.transposed is None:
            checks.refuse_turned(recording)
        origin = reading.rate_origin
        if origin is RateOrigin.ESTIMATED and origin.allows(recording.rate, self._common_rate):
            recording = replace(recording, rate=self._common_rate)
        label = self._label_in(in_path, recording)
        if label is not None:
            recording = self.description.labelled(recording, label)
        self._account.add(reading, by_path=label is not None)
        if recording.labels is not None:
            labels = self._spellings.of_all("label", recording.labels)
            recording = unchecked_copy(recording, labels=labels)
        columns = {name: self._spellings.of_all(name, own) for name, own in reading.factors.items()}
        return list(pieces(self.description.named(recording), in_path, columns))

    @cached_property
    def _common_rate(self) -> float:
        """The device's rate, where a computer's stamps give each file a slightly different one."""
        paths = list(self._listing.recordings)
        spread = paths[:: -(-len(paths) // _FILES_FOR_A_RATE)]
        readings = (self.read_file(path, self._stated) for path in spread)
        rates = [(reading.recording.rate, reading.rate_origin) for reading in readings]
        certain = [rate for rate, origin in rates if origin is not RateOrigin.ESTIMATED]
        return certain[0] if certain else float(f"{median(rate for rate, _ in rates):.3g}")

    def _label_in(self, in_path: Mapping[str, str], recording: Recording) -> Label | None:
        """The label that a path gives its recording. One with no truth at all is refused."""
        text = self.description.label_in(in_path, recording)
        if text and ("label" in in_path or len(self._path_labels) > 1 or self._model_rate):
            return self._path_labels[text]
        if recording.labels is None and recording.targets is None and not self._model_rate:
            raise EmgpError(
                f"{self.root / recording.source if self.root.is_dir() else self.root} has no "
                "labels. Name their column with --label-column, or those to regress with "
                "--targets, or say where the path has them, as in --pattern "
                "'{subject}/{session}/{label}_{repetition}.csv'."
            )
        return None

    @cached_property
    def _path_labels(self) -> dict[str, Label]:
        """Each label in a path: numbers if all are, and else words."""
        paths = self._listing.recordings.values()
        texts = sorted({own.get("label") or own.get(FALLBACK_LABEL, "") for own in paths} - {""})
        refuse_crossed({own[FALLBACK_LABEL] for own in paths if FALLBACK_LABEL in own})
        return dict(zip(texts, as_numbers(texts).tolist(), strict=True))

    def _refuse_dropped(self) -> None:
        """A file that reads as the recordings do is left out only if the user says so."""
        taken = self._listing.recordings
        stems, suffixes = {path.with_suffix("") for path in taken}, {path.suffix for path in taken}
        suspects = [
            path
            for path, why in self._listing.left_out.items()
            if why == UNMATCHED and path.with_suffix("") not in stems
            if path.suffix in suffixes or format_of(path)
        ]
        if self._is_usual or not suspects:
            return
        first = self._read(next(iter(taken)), self._stated).recording
        for path in suspects:
            try:
                other = self.read_file(path, self._stated).recording
            except EmgpError:
                continue
            if (other.width, other.channels) == (first.width, first.channels):
                shape = re.sub(r"[0-9]+", "*", literal(self._source(path)))
                raise EmgpError(
                    f"The pattern drops recordings, such as {self._source(path)}. Add a --pattern "
                    f"for them, or leave them out, as in --exclude '{shape}'."
                )
