"""What a run read and how it split that, in a few lines for people."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from emgp.base.numbers import listed
from emgp.data.dataset import natural
from emgp.evaluation.folds import Fold, Portion

_SHOWN_FOLDS = 3


def data_facts(data: Mapping[str, Any]) -> dict[str, str]:
    """A line under each of a few titles, of what `Corpus.describe` gives."""
    unit = f" in {data['unit']}" if data["unit"] else ""
    classes = [f"{name} ({seconds:,.1f} s)" for name, seconds in data["seconds"].items()]
    facts = {
        "Recordings": f"{data['recordings']:,} at {data['rate_hz']:g} Hz{unit}",
        "Channels": listed(data["channels"], 32),
        "Classes": listed(classes, 32),
        **{f"Factor {name}": listed(values) for name, values in data["factors"].items()},
        **data["reading"],
    }
    return {title: text for title, text in facts.items() if text}


def split_lines(protocol: str, folds: Sequence[Fold]) -> list[str]:
    """The protocol, and the two sides of its first folds."""
    lines = [f"Split: {protocol}, in {len(folds)} fold{'s' * (len(folds) > 1)}"]
    for fold in folds[:_SHOWN_FOLDS]:
        train, test = factor_values(fold.train + fold.validation), factor_values(fold.test)
        lines.append(f"  Fold '{fold.name}' {sides_text(train, test)}")
    if len(folds) > _SHOWN_FOLDS:
        lines.append(f"  And {len(folds) - _SHOWN_FOLDS} more.")
    return lines


def factor_values(portions: Sequence[Portion]) -> dict[str, list[str]]:
    """Those that each factor takes on one side of a fold, before any cut."""
    values: dict[str, set[str]] = defaultdict(set)
    for portion in portions:
        for factor, value in portion.constants().items():
            values[factor].add(value)
        values["repetition"].update(repetition for _, repetition in portion.kept or ())
    last = sorted(values, key=lambda factor: factor == "repetition")
    return {factor: sorted(values[factor], key=natural) for factor in last}


def fold_labels(tests: Sequence[Mapping[str, Sequence[str]]]) -> list[str]:
    """For each fold's test `factor_values`, the person and the factors that tell it from others."""
    telling = [name for name in tests[0] if len({tuple(t.get(name, ())) for t in tests}) > 1]
    labels = [f"subject {listed(test['subject'], 4)}" for test in tests]
    for name in telling:
        longer = [
            f"{a}; {name} {listed(t.get(name, ()), 4)}" for a, t in zip(labels, tests, strict=True)
        ]
        if len(set(longer)) > len(set(labels)):
            labels = longer
    return labels


def sides_text(train: Mapping[str, Sequence[str]], test: Mapping[str, Sequence[str]]) -> str:
    """What tells a fold's test from its training, given each side's `factor_values`."""
    if not test:
        return "trains on all of its data, and is not tested."
    differing = [name for name in test if set(test[name]) - set(train.get(name, ()))]
    if not differing:
        if set() < set(test.get("repetition", ())) < set(train.get("repetition", ())):
            return "is tested on other repetitions of each class than it trains on."
        return "is tested on the last quarter of its data, and trains on the rest."
    if "subject" in differing:
        differing = ["subject"]
    elif len(differing) > 1 and "repetition" in differing:  # it differs only by the way
        differing.remove("repetition")
    trained, tested = (
        "; ".join(f"{name} {listed(side.get(name, ['none']))}" for name in differing)
        for side in (train, test)
    )
    return f"trains on {trained}, and is tested on {tested}."
