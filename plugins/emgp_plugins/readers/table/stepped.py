"""Columns of labels that no header names so."""

import re
from dataclasses import replace

import numpy as np

from emgp.reading import Contents

_ELECTRODE = re.compile(r"emg|exg|^(ch|electrode)|\d$", re.I)
_LABEL_RUN = 50
"""A column of integers that changes this rarely, in rows, holds labels."""


def find_stepped(contents: Contents) -> list[int]:
    """The chosen columns that behave as labels do and no EMG does: integers that seldom change.

    One that may be a dead electrode stays: it is named as a channel, or is nameless among others.
    """
    samples, names = contents.samples, [channel.name for channel in contents.selection.chosen]
    lively = np.count_nonzero(np.diff(samples[:1000], axis=0), axis=0) > len(samples[:1000]) / 5
    found = []
    for at in np.flatnonzero(~lively).tolist() if lively.any() else ():
        column, name = samples[:, at], names[at]
        electrode = _ELECTRODE.search(name) if name else 0 < at < len(names) - 1
        seldom = 0 < np.count_nonzero(np.diff(column)) <= len(column) / _LABEL_RUN
        found += [at] if seldom and not electrode and np.array_equal(column, column.round()) else []
    return found


def split_off(contents: Contents, stepped: list[int]) -> Contents:
    """The last such column gives the labels, unless another is named so."""
    if not stepped:
        return contents
    samples, indices = contents.samples, np.delete(contents.selection.indices, stepped).tolist()
    return replace(
        contents,
        samples=np.delete(samples, stepped, axis=1),
        selection=replace(contents.selection, indices=indices),
        labels=samples[:, stepped[-1]] if contents.labels is None else contents.labels,
    )
