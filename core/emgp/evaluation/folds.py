"""From a protocol's splits of the table of factors to the samples on each side."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from emgp.base.errors import EmgpError
from emgp.base.plugins import create
from emgp.data.factors import Table
from emgp.data.recording import BUILT_IN_FACTORS

Cut = Literal["early", "late"]
"""`late` is the last quarter of the repetitions, or of the time if there is one repetition."""


@dataclass(frozen=True)
class Split:
    """The rows of a `Table` on each side of one fold.

    With no `validation`, the last quarter of `train` validates. If `test` is the very rows of
    `train`, their last quarter is tested and the rest trains. No other row may be on two sides.
    """

    name: str
    train: Table
    test: Table
    validation: Table | None = None


Protocol = Callable[[Table], Iterable[Split]]
"""Splits a table. It knows names only, and comes before any window."""


@dataclass(frozen=True)
class Portion:
    """Part of what one session recorded under one combination of its own `factors`.

    It is the `kept` pairs of label and repetition, or all of them, after some `cuts`.
    """

    subject: str
    session: str
    cuts: tuple[Cut, ...] = ()
    factors: tuple[tuple[str, str], ...] = ()
    kept: tuple[tuple[str, str], ...] | None = None

    @property
    def sitting(self) -> str:
        """The session, with its factors if it has any."""
        return " ".join([self.session, *(f"{name}={value}" for name, value in self.factors)])

    def constants(self) -> dict[str, str]:
        """The value of each factor that has only one here."""
        values = {"subject": self.subject, "session": self.session, **dict(self.factors)}
        repetitions = {repetition for _, repetition in self.kept or ()}
        return values | ({"repetition": repetitions.pop()} if len(repetitions) == 1 else {})


@dataclass(frozen=True)
class Fold:
    """The portions that one model learns from, chooses on, and is scored on.

    `unscored` names the classes that are left out of the test for want of a second repetition.
    """

    name: str
    train: tuple[Portion, ...]
    validation: tuple[Portion, ...]
    test: tuple[Portion, ...]
    unscored: tuple[str, ...] = ()

    @classmethod
    def of(cls, split: Split) -> Fold:
        """Refuses a split that has an empty side, or a row on two."""
        train, test = _portions(split.train), _portions(split.test)
        if not train:
            raise EmgpError(f"The fold {split.name} has nothing to train on.")
        divided = set(train) == set(test)
        sides = [split.train, *filter(None, [split.validation, None if divided else split.test])]
        refuse_shared_rows(split.name, sides)
        if divided:
            train, test = _cut(train, "early"), _cut(train, "late")
        if split.validation:
            return cls(split.name, train, _portions(split.validation), test)
        return cls(split.name, _cut(train, "early"), _cut(train, "late"), test)

    @property
    def unit(self) -> str:
        """What counts as one observation in statistics: a person with a model, or else the fold."""
        subject = self.test[0].subject
        return subject if {portion.subject for portion in self.train} == {subject} else self.name


def split(protocol: str, table: Table) -> list[Fold]:
    """The folds of the protocol that is named, as in `leave-one-out:by=day`."""
    return folds_of(create("protocols", protocol)(table))


def folds_of(splits: Iterable[Split]) -> list[Fold]:
    """Each split's fold."""
    folds = [Fold.of(one) for one in splits]
    if not folds or not all(fold.test for fold in folds):
        raise EmgpError("The split leaves nothing to test on.")
    return folds


def everything(table: Table) -> Fold:
    """The fold of a final model: every row, with each session's end deciding when to stop."""
    return Fold.of(Split("final", table, Table([])))


def sharing_a_fit(folds: Sequence[Fold]) -> list[list[Fold]]:
    """Groups of the folds that differ only in what they test."""
    groups: dict[object, list[Fold]] = {}
    for fold in folds:
        groups.setdefault((fold.train, fold.validation), []).append(fold)
    return list(groups.values())


def _portions(table: Table) -> tuple[Portion, ...]:
    kept: dict[Portion, list[tuple[str, str]]] = {}
    for row in table:
        own = tuple(item for item in row.items() if item[0] not in BUILT_IN_FACTORS and item[1])
        sitting = Portion(row["subject"], row["session"], factors=own)
        kept.setdefault(sitting, []).append((row["label"], row["repetition"]))
    return tuple(replace(sitting, kept=tuple(sorted(pairs))) for sitting, pairs in kept.items())


def _cut(portions: Iterable[Portion], cut: Cut) -> tuple[Portion, ...]:
    return tuple(replace(portion, cuts=(*portion.cuts, cut)) for portion in portions)


def refuse_shared_rows(name: str, sides: Sequence[Table]) -> None:
    """No row may be on two of the sides of the split that is named."""
    for index, side in enumerate(sides):
        for other in sides[:index]:
            on_both = side - (side - other)
            if on_both:
                row = on_both.rows[0]
                shared = ", ".join(f"{factor}={value}" for factor, value in row.items() if value)
                raise EmgpError(
                    f"The split {name} has recordings on two sides, such as {shared}. "
                    "Narrow one side."
                )
