"""`emgp.toml`: all that a user can state about a folder of recordings."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from emgp.base.errors import EmgpError, unknown
from emgp.data.recording import Label, Recording, unchecked_copy
from emgp.reading.description import Description
from emgp.reading.labels import as_label, named_labels
from emgp.reading.pattern import FALLBACK_LABEL, Pattern, literal
from emgp.reading.text import read_text

FILE_NAME = "emgp.toml"

_OWN_KEYS = ("pattern", "exclude", "rest", "protocol")
_SHAPE = re.compile(r"ring|\d+x\d+", re.I)


@dataclass(frozen=True)
class FolderDescription:
    """Which files of a folder are recordings, what their paths say, and how each is read.

    Attributes:
        home: The absolute folder that patterns start from.
        source: The `emgp.toml` that it comes from, if any.
        pattern: Patterns of the recordings' paths. The first that matches a file counts.
        exclude: Patterns of files and folders to leave out. One with no slash holds at any depth.
        rest: The label that means rest.
        protocol: How to split when a run does not say.
        files: How each file is read.
    """

    home: Path
    source: Path | None = None
    pattern: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    rest: str | None = None
    protocol: str | None = None
    files: Description = field(default_factory=Description)

    @classmethod
    def above(cls, path: Path) -> Self:
        """That of the nearest `emgp.toml` in or above `path`, or else one that states nothing."""
        path = absolute(path)
        start = path if path.is_dir() else path.parent
        for folder in (start, *start.parents):
            if (folder / FILE_NAME).is_file():
                return cls.load(folder / FILE_NAME)
        return cls(start)

    @classmethod
    def load(cls, source: Path) -> Self:
        """That of the TOML file at the absolute path `source`. An error names the file."""
        try:
            values = tomllib.loads("\n".join(read_text(source, source.stat().st_size + 1).lines))
            if "montage" in values:
                values["montage"] = _located(values["montage"], source.parent)
            return cls(source.parent, source).stating(values)
        except (EmgpError, OSError, ValueError) as error:
            raise EmgpError(f"Cannot read {source}: {str(error).rstrip('.')}.") from None

    def stating(self, values: Mapping[str, Any], folder: Path | None = None) -> Self:
        """A copy in which `values` replace its own, except that `exclude` adds to its own.

        Their patterns start from `folder`, which is the home or lies under it.
        """
        for key in values:
            if key not in (*_OWN_KEYS, *Description.keys()):
                raise unknown("key of a description", key, (*_OWN_KEYS, *Description.keys()))
        start = "" if folder in (None, self.home) else f"{literal(self.name_of(folder or ''))}/"
        pattern = [start + text for text in _patterns("pattern", values)]
        exclude = [start * ("/" in text) + text for text in _patterns("exclude", values)]
        return replace(
            self,
            pattern=tuple(pattern) or self.pattern,
            exclude=tuple(dict.fromkeys([*self.exclude, *exclude])),
            rest=_word("rest", values) or self.rest,
            protocol=_word("protocol", values) or self.protocol,
            files=self.files.stating(**{k: v for k, v in values.items() if k not in _OWN_KEYS}),
        )

    def stated(self) -> dict[str, Any]:
        """What is stated, by key, in values that JSON and TOML can hold."""
        own = {key: getattr(self, key) for key in _OWN_KEYS if getattr(self, key)}
        return own | self.files.stated()

    def toml(self) -> str:
        """The text of an `emgp.toml` that states the same, if it is saved in the home."""
        values = self.stated()
        if not _SHAPE.fullmatch(values.get("montage", "ring")):
            values["montage"] = self.name_of(values["montage"])
        return "".join(f"{key} = {_toml(value)}\n" for key, value in values.items())

    def name_of(self, path: str | Path) -> str:
        """The path of a file from the home, as patterns see it."""
        return relative(path, self.home)

    def values_in(self, name: str) -> dict[str, str] | None:
        """The fields of the first pattern that matches the path `name`, or None if none does."""
        matches = (pattern.match(name) for pattern in self.patterns)
        return next((values for values in matches if values is not None), None)

    def excludes(self, name: str) -> bool:
        """Whether the path `name`, or a folder that it lies in, is to be left out."""
        return any(pattern.match(name) is not None for pattern in self._excluded)

    def label_in(self, values: Mapping[str, str], recording: Recording) -> str | None:
        """The label among a path's `values` that counts for its recording, if one does."""
        has_truth = recording.labels is not None or recording.targets is not None
        return values.get("label") or (None if has_truth else values.get(FALLBACK_LABEL))

    def labelled(self, recording: Recording, label: Label) -> Recording:
        """The recording with `label` throughout, which is unknown if it is among `no_label`."""
        means_none = any(as_label(text) == label for text in self.files.no_label)
        valid = np.zeros(len(recording), bool) if means_none else None
        return unchecked_copy(recording, labels=np.full(len(recording), label), valid=valid)

    def named(self, recording: Recording) -> Recording:
        """The recording with its labels' names. Labels that share one become the first of them."""
        labels = recording.labels
        stated = {**self.files.label_names, **({self.rest: "rest"} if self.rest else {})}
        if labels is None or not stated:
            return recording
        names = named_labels(stated, labels)
        firsts: dict[str, Label] = {}
        for label, name in names.items():
            first = firsts.setdefault(name, label)
            if first != label and np.any(labels == label):
                labels = np.where(labels == label, first, labels)
        names = {**recording.label_names, **names}
        return unchecked_copy(recording, labels=labels, label_names=names)

    def completed(self, path: Path, recording: Recording) -> Recording:
        """The recording of a single file, with the label that its path gives, and the names."""
        label = self.label_in(self.values_in(self.name_of(path)) or {}, recording)
        if label:
            recording = self.labelled(recording, as_label(label))
        return self.named(recording)

    @cached_property
    def patterns(self) -> list[Pattern]:
        """Each of `pattern`, ready to match."""
        return list(map(Pattern, self.pattern))

    @cached_property
    def _excluded(self) -> list[Pattern]:
        texts = [text.replace("\\", "/").rstrip("/") for text in self.exclude]
        anchored = [text if "/" in text else f"**/{text}" for text in texts]
        return [Pattern(text + inside) for text in anchored for inside in ("", "/**/*")]


def absolute(path: str | Path) -> Path:
    """With no `..` in it, and with links as they stand, since patterns go by their names."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def relative(path: str | Path, start: Path) -> str:
    """The way from the folder `start` to `path`, with slashes."""
    whole, top = os.fspath(path), os.fspath(start).rstrip(os.sep) + os.sep
    is_under = whole.startswith(top) and ".." not in whole  # then `relpath`, which is slow, agrees
    way = whole.removeprefix(top) if is_under else os.path.relpath(path, start)
    return way.replace(os.sep, "/")


def _patterns(key: str, values: Mapping[str, Any]) -> list[str]:
    value = values.get(key) or ()
    texts = [value] if isinstance(value, str) else value
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise EmgpError(f"'{key}' cannot be {value!r}. Give a pattern, or a list of them.")
    return [Pattern(text).text.removeprefix("./") for text in texts]


def _word(key: str, values: Mapping[str, Any]) -> str | None:
    value = values.get(key)
    if isinstance(value, bool | list | tuple | dict):
        raise EmgpError(f"'{key}' cannot be {value!r}. Give one word or number.")
    return None if value is None else str(value).strip()


def _located(montage: object, folder: Path) -> object:
    """A table of electrodes is looked for from the folder of the description that names it."""
    is_path = isinstance(montage, str) and montage and not _SHAPE.fullmatch(montage.strip())
    return str(folder / str(montage)) if is_path else montage


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + " }"
    if isinstance(value, tuple) and len(value) == 1:
        return _toml(value[0])
    if isinstance(value, tuple) and sum(map(len, value)) > 60:
        return "[\n" + "".join(f"  {_toml(entry)},\n" for entry in value) + "]"
    return json.dumps(value, ensure_ascii=False)
