"""The plots of a run, as matplotlib figures."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from emgp.evaluation.summary import HEADLINES
from emgp.task import Classes

if TYPE_CHECKING:
    from emgp.evaluation.result import Result

WIDTH = 9.0
_INK = "#2b5c8a"


def standard(result: Result) -> dict[str, Figure]:
    """Those that apply to this run, by title."""
    figures = {"Scores by fold": scores(result)}
    if result.about["adapter"]:
        figures["Before and after adaptation"] = adaptation(result)
    if "confusion" in result.metrics:
        figures["Confusion"] = confusion(result)
    figures[f"The start of a test stream ({result.folds[0].name})"] = timeline(result)
    if result.folds[0].journal:
        figures["Learning curves"] = learning(result)
    return figures


def _headlines(result: Result) -> list[str]:
    return [
        name for name in HEADLINES if result.metrics.get(name) is not None and name != "coverage"
    ]


def scores(result: Result) -> Figure:
    """A dot for each fold, and a line at their mean."""
    names, folds = _headlines(result), [fold.name for fold in result.folds]
    figure = Figure((WIDTH, 0.9 + 0.2 * min(len(folds), 40)))
    panels = figure.subplots(1, max(len(names), 1), sharey=True, squeeze=False)[0]
    for axes, name in zip(panels, names, strict=False):
        values = np.array([fold.metrics.get(name) for fold in result.folds], float)
        axes.axvline(result.metrics[name], color="0.7")
        axes.plot(values, range(len(folds)), "o", color=_INK, markersize=4)
        axes.set_title(name, fontsize=9)
    panels[0].set_ylim(len(folds) - 0.5, -0.5)
    if len(folds) <= 40:
        panels[0].set_yticks(range(len(folds)), folds)
    return figure


def adaptation(result: Result) -> Figure:
    """Each subject's mean over their test sessions, without the adapter and with it."""
    sessions = [row for fold in result.folds for row in fold.split["adaptations"]]
    subjects = list(dict.fromkeys(row["subject"] for row in sessions))
    names = _headlines(result)[:3]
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


def confusion(result: Result) -> Figure:
    """The share of each true class that went to each predicted one, over all folds."""
    counts, names = np.array(result.metrics["confusion"]), result.model.task.names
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


def timeline(result: Result) -> Figure:
    """Signal, truth and prediction over the same seconds."""
    excerpt, model = result.folds[0].excerpt, result.model
    seconds = len(excerpt["samples"]) / model.rate
    figure = Figure((WIDTH, 4.5))
    heights = [4, 1] if isinstance(model.task, Classes) else [1, 1]
    signal, outputs = figure.subplots(2, sharex=True, height_ratios=heights)
    draw_signal(signal, excerpt["samples"], model.rate)
    outputs.set(xlabel="time (s)", xlim=(0, seconds))
    if isinstance(model.task, Classes):
        palette = colormaps["tab10" if model.task.size <= 10 else "tab20"]
        colours = palette(np.arange(model.task.size) % palette.N)
        bands = np.vstack([colours, [1, 1, 1, 1]])[[excerpt["truth"], excerpt["predicted"]], :]
        step = bands.shape[1] // 8000 + 1
        outputs.imshow(
            bands[:, ::step], aspect="auto", extent=(0, seconds, 2, 0), interpolation="nearest"
        )
        outputs.axhline(1, color="white", linewidth=3)
        outputs.set_yticks([0.5, 1.5], ["truth", "predicted"])
        keys = [Patch(color=colour) for colour in colours[: palette.N]]
        figure.legend(keys, model.task.names[: palette.N], loc="outside lower center", ncols=7)
    else:
        times = np.arange(len(excerpt["truth"])) / model.rate
        liveliest = np.argsort(-np.nan_to_num(np.nanstd(excerpt["truth"], axis=0)))[:3]
        for colour, column in enumerate(liveliest):
            name = model.task.names[column]
            outputs.plot(times, excerpt["truth"][:, column], f"C{colour}", label=f"{name}, true")
            outputs.plot(
                times, excerpt["predicted"][:, column], f"C{colour}", lw=0.6, label="predicted"
            )
        outputs.set_ylabel(model.task.unit or "")
        figure.legend(loc="outside lower center", ncols=6)
    return figure


def draw_signal(axes: Axes, samples: NDArray[Any], rate: float) -> None:
    """Each channel's envelope, one above the other and each on its own scale."""
    step = len(samples) // 1500 + 1
    bins = samples[: len(samples) // step * step].reshape(-1, step, samples.shape[1])
    bins = np.nan_to_num(bins - np.median(np.nan_to_num(samples[::step]), axis=0))
    bins = bins / (2 * np.quantile(abs(bins), 0.999, axis=(0, 1))).clip(min=1e-30)
    times = np.arange(len(bins)) * step / rate
    for row, (low, high) in enumerate(zip(bins.min(axis=1).T, bins.max(axis=1).T, strict=True)):
        axes.fill_between(times, low.clip(-1) - row, high.clip(max=1) - row, color="0.3", lw=0.4)
    axes.set(yticks=[], ylabel="channels")


def learning(result: Result) -> Figure:
    """A line for each fold, and a row for each phase of training."""
    phases = list(dict.fromkeys(row["phase"] for row in result.folds[0].journal))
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
