"""The command line that repeats a run."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Mapping
from typing import Any

_REPEATED = ("pattern", "exclude")
_OPTIONS = (*_REPEATED, "rate", "montage", "channels", "label_column", "rest", "targets")


def as_typed(description: Mapping[str, Any]) -> dict[str, str | list[str]]:
    """Each value as the text of its option, or as several where the option is given again."""
    typed: dict[str, str | list[str]] = {}
    for key, value in sorted(description.items()):
        if isinstance(value, Mapping):
            texts = [f"{name}={entry}" for name, entry in value.items()]
        elif isinstance(value, Iterable) and not isinstance(value, str):
            texts = list(map(str, value))
        else:
            texts = [str(value)]
        typed[key] = texts if key in _REPEATED and len(texts) != 1 else ",".join(texts)
    return typed


def command_of(
    about: Mapping[str, Any], plugin: str, options: Mapping[str, Any], data: object, unscored: bool
) -> str:
    """For a POSIX shell, from a result's `about`, and the recipe and folder as they were given.

    Only a run that names no protocol leaves classes `unscored`, so its command names none.
    """
    words = ["emgp", "run", "--plugin", plugin]
    if about["dataset"] != "folder":
        words += ["--dataset", about["dataset"]]
    if data:
        words += ["--data", str(data)]
    for key, value in about["dataset_options"].items():
        if key not in _OPTIONS:
            words += ["--read", f"{key}={value}"]
            continue
        for text in [value] if isinstance(value, str) else value:
            words += [f"--{key.replace('_', '-')}", text]
    if not (about["train"] or about["test"] or unscored):
        words += ["--protocol", about["protocol"]]
    for side in ("train", "test", "only"):
        for condition in about[side]:
            words += [f"--{side}", condition]
    settings = dict(options)
    if about["adapter"]:
        words += ["--adapter", about["adapter"]]
        if about["calibration"] != "first":
            settings["calibration"] = about["calibration"]
    for key, value in settings.items():
        words += ["--set", f"{key}={value}"]
    for key, default in ("seed", 0), ("device", "cpu"):
        if about[key] != default:
            words += [f"--{key}", str(about[key])]
    return shlex.join(words + ["--final"] * about["final"])
