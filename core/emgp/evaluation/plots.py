"""The plots of a run, as matplotlib figures."""

from __future__ import annotations

import re
from collections.abc import Sequence
from math import ceil
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from numpy.typing import NDArray

from emgp.base.errors import EmgpError, unknown
from emgp.data.classes import classes_of
from emgp.data.recording import Recording
from emgp.data.signal import Signal
from emgp.evaluation.clips import Clip, splice
from emgp.evaluation.kept import excerpt
from emgp.evaluation.scored import Scored, headlines, metric_plots
from emgp.models.prediction import Prediction
from emgp.report.style import STYLE, WIDTH
from emgp.report.timeline import draw_timeline

if TYPE_CHECKING:
    from emgp.evaluation.result import FoldResult, Result

_INK = "#2b5c8a"
_MOST_ROWS, _MOST_TICKS = 40, 12


def standard(result: Result) -> dict[str, Figure]:
    """Those that apply to this run, by title."""
    figures = {"Scores by fold": scores(result)}
    for factor in result.by:
        if factor != "subject" and _headlines(result):
            figures[f"Scores along {factor}"] = along(result, factor)
    if result.about["adapter"]:
        figures["Before and after adaptation"] = adaptation(result)
    figures |= metric_plots(result)
    figures[f"The start of a test stream ({result.fold_labels[0]})"] = timeline(result)
    if result.folds[0].journal:
        figures["Learning curves"] = learning(result)
    return figures


def _headlines(result: Result) -> dict[str, str]:
    """Those that are defined in this run, and which way is better."""
    every, metrics = headlines(result.folds[0].model.task), result.metrics
    return {name: way for name, way in every.items() if metrics.get(name) is not None}


@rc_context(STYLE)
def scores(result: Result) -> Figure:
    """A dot for each fold, and a line at their mean. An arrow says which way is better.

    Of many folds, each person's share a row.
    """
    result = result.tested()
    better, labels = _headlines(result), result.fold_labels
    if len(labels) > _MOST_ROWS:
        labels = [label.partition(";")[0] for label in labels]
    rows = {label: row for row, label in enumerate(dict.fromkeys(labels))}
    lines = max(ceil(len(better) / 3), 1)
    figure = Figure((WIDTH, lines * (0.7 + 0.16 * min(len(rows), _MOST_ROWS))))
    panels = figure.subplots(lines, 3, sharey=True).ravel()
    for unused in panels[len(better) :]:
        unused.set_axis_off()
    for axes, name in zip(panels, better, strict=False):
        values = np.array([fold.metrics.get(name) for fold in result.folds], float)
        axes.axvline(result.metrics[name], color="0.7")
        axes.plot(values, [rows[label] for label in labels], "o", color=_INK, ms=4, alpha=0.7)
        axes.set_title(f"{name} {'↑' if better[name] == 'higher' else '↓'}", fontsize=9)
        axes.locator_params(axis="x", nbins=4)
    named = list(rows)[:: len(rows) // (_MOST_ROWS + 1) + 1]
    panels[0].set_yticks([rows[label] for label in named], named)
    panels[0].set_ylim(len(rows) - 0.5, -0.5)
    return figure


@rc_context(STYLE)
def along(result: Result, factor: str, score: str | None = None) -> Figure:
    """A `score`, by default the first headline, against a factor such as the day.

    The mean over folds is dark, and each person with a model of their own is a pale line. Values
    that are numbers keep their distances.
    """
    if factor not in result.by:
        raise unknown("factor that varies in the test data", factor, result.by)
    result = result.tested()
    score = score or next(iter(_headlines(result)))
    values = list(result.by[factor])
    are_numbers = all(re.fullmatch(r"-?\d+(\.\d+)?", value) for value in values)
    places = [float(value) for value in values] if are_numbers else list(range(len(values)))
    people: dict[str, list[FoldResult]] = {}
    for fold in result.folds:
        people.setdefault(", ".join(fold.split["test"]), []).append(fold)

    def curve(folds: Sequence[FoldResult]) -> NDArray[np.float64]:
        found = (
            [f.split["by"][factor].get(value, {}).get(score) for f in folds] for value in values
        )
        known = ([number for number in own if number is not None] for own in found)
        return np.array([fmean(own) if own else np.nan for own in known])

    figure = Figure((WIDTH, 3))
    axes = figure.subplots()
    if len(people) > 1:
        for folds in people.values():
            axes.plot(places, curve(folds), ".-", color="0.8", lw=0.8, ms=3)
    axes.plot(places, curve(result.folds), "o-", color=_INK, ms=4)
    if len(values) <= _MOST_TICKS or not are_numbers:
        every = len(values) // (_MOST_TICKS + 1) + 1
        axes.set_xticks(places[::every], values[::every])
    axes.set(xlabel=factor, ylabel=score)
    return figure


@rc_context(STYLE)
def adaptation(result: Result) -> Figure:
    """Each subject's mean over their test sessions, without the adapter and with it."""
    if not result.about["adapter"]:
        raise EmgpError("This run had no adapter.")
    sessions = [row for fold in result.folds for row in fold.split["adaptations"]]
    subjects = list(dict.fromkeys(row["subject"] for row in sessions))
    names = list(_headlines(result))[:3]
    figure = Figure((WIDTH, 1.2 + 0.2 * len(subjects)))
    panels = figure.subplots(1, len(names), sharey=True, squeeze=False)[0]
    for axes, name in zip(panels, names, strict=True):
        before, after = (
            [
                np.mean([row[side].get(name, np.nan) for row in sessions if row["subject"] == who])
                for who in subjects
            ]
            for side in ("unadapted", "metrics")
        )
        axes.hlines(range(len(subjects)), before, after, color="0.75")
        axes.plot(before, range(len(subjects)), "o", color="0.6", label="before")
        axes.plot(after, range(len(subjects)), "o", color=_INK, markersize=4, label="after")
        axes.set_title(name, fontsize=9)
    panels[0].set_yticks(range(len(subjects)), subjects)
    panels[0].set(ylim=(len(subjects) - 0.5, -0.5), ylabel="subject")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


@rc_context(STYLE)
def confusion(result: Result) -> Figure:
    """The share of each true class that went to each predicted one, over all folds."""
    task = result.folds[0].model.task
    names = (task if task.labels else classes_of(task, "A confusion matrix")).names
    counts = np.array(result.tested().metrics["confusion"])
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1e-9)
    figure = Figure((WIDTH, min(2.2 + 0.3 * len(names), WIDTH)))
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set(xlabel="predicted", ylabel="true (%)")
    if len(names) <= 40:
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
        axes.set_yticks(range(len(names)), names)
        for row, column in np.argwhere(shares >= 0.005):
            share = shares[row, column]
            ink = "white" if share > 0.5 else "black"
            axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", color=ink)
    return figure


@rc_context(STYLE)
def timeline(result: Result) -> Figure:
    """The start of the first fold's test stream."""
    first = result.tested().folds[0]
    return draw_timeline(first.excerpt, first.model.task, first.model.rate, WIDTH)


@rc_context(STYLE)
def prediction(recording: Recording, prediction: Prediction) -> Figure:
    """A recording's signal, its labels or targets if it has them, and what a model made of it."""
    stream = splice([Clip.whole(recording)], Signal.of(recording), prediction.task)
    shown = excerpt(Scored(stream, prediction), recording.duration)
    return draw_timeline(shown, prediction.task, recording.rate, WIDTH)


@rc_context(STYLE)
def learning(result: Result) -> Figure:
    """A line for each fold, and a row for each phase of training."""
    phases = list(dict.fromkeys(row["phase"] for row in result.folds[0].journal))
    if not phases:
        raise EmgpError(f"{result.folds[0].model.recipe} has no epochs, and so no learning curves.")
    figure = Figure((WIDTH, 2.4 * len(phases)))
    keys = ("loss", "validation_loss", "validation_score")
    for phase, panels in zip(phases, figure.subplots(len(phases), 3, squeeze=False), strict=True):
        for key, axes in zip(keys, panels, strict=True):
            for fold in result.folds:
                rows = [row for row in fold.journal if row["phase"] == phase and key in row]
                axes.plot([r["epoch"] for r in rows], [r[key] for r in rows], ".-", lw=1, ms=2)
            axes.set(xlabel="epoch", ylabel=key.replace("_", " "))
        panels[0].set_title(phase, loc="left", fontsize=9)
    return figure
