"""Which part of a model becomes the graph, and how close it must come to the host."""

import logging
from math import ceil
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter1d

from emgp import EmgpError, Export, ExportTarget, Model, Pipeline, Prediction
from emgp.data import Chunk
from emgp.models import as_it_runs, frozen_run, with_strength
from emgp.tokens import Halves
from emgp_plugins.onnx.file import run_onnx, write_onnx
from emgp_plugins.onnx.unwatched import left_out, unwatched

log = logging.getLogger("emgp")

_FILE = "model.onnx"
_BLOCK_MS = 100
_TOLERANCE = 5e-3  # of the largest output: ONNX runtimes add up in an order of their own


class Onnx(ExportTarget):
    """The whole model or, if it sends tokens, the receiver's half."""

    def write(self, export: Export) -> dict[str, Any]:
        model, whole = export.model, _exported_part(export.model)
        if with_strength(whole) is not whole:
            raise EmgpError("The stage 'strength' has no ONNX form. Try --target c.")
        lacking, block_ms = left_out(whole), export.step_ms or _BLOCK_MS
        abilities = list(lacking.values())
        sizes = write_onnx(model, unwatched(whole), export.folder / _FILE, block_ms, abilities)
        if not lacking:
            return sizes
        _warn_of(lacking, model)
        return sizes | {"left_out": "; ".join(abilities)}

    def verify(self, export: Export, samples: Chunk) -> dict[str, Any]:
        model, whole, frames = export.model, _exported_part(export.model), samples
        if model.sends_tokens:
            frames = Halves.of(model).wearable.compiled().run(samples)
        graph = run_onnx(export.folder / _FILE, frames)
        plain = as_it_runs(unwatched(whole), with_status=True)
        host = Prediction(frozen_run(plain, frames), model.task, plain.output)
        figures = _compare(graph, host, 2 * (model.window + (export.step_ms or _BLOCK_MS) / 1000))
        if left_out(whole):
            figures["agreement"] = _agreement(graph, model.stream().push(samples))
        return figures


def _exported_part(model: Model) -> Pipeline:
    return Halves.of(model).receiver if model.sends_tokens else model.pipeline()


def _warn_of(lacking: dict[str, str], model: Model) -> None:
    told = f"The model's score is not this graph's, which leaves out {'; '.join(lacking.values())}."
    settings = " ".join(f"--set {option}=false" for option in lacking if model.options.get(option))
    if settings:
        told += f" To score what a graph does, train with {settings}."
    if model.program:
        told += " The targets c and wasm leave out nothing."
    log.warning("%s", told)


def _compare(graph: Chunk, host: Prediction, reach_s: float) -> dict[str, Any]:
    """Refuses a `graph`'s outputs unless they are the host's, and withheld where those are.

    A graph masks whole blocks, so within `reach_s` of a gap it may withhold more.
    """
    count = min(len(graph), len(host))
    graph, expected, times = graph[:count], host.values[:count], host.times[:count]
    given, due = np.isfinite(graph).all(axis=1), host.valid[:count]
    by_a_gap = maximum_filter1d(host.status == "missing", 2 * ceil(reach_s * host.spec.rate) + 1)[
        :count
    ]
    errors = abs(graph - expected).max(axis=1)
    faults = {
        "gives outputs that the host withholds": given & ~due,
        "withholds outputs that the host gives": due & ~given & ~by_a_gap,
        "gives other values than the host": errors > _allowed(expected),
    }
    for fault, where in faults.items():
        if where.any():
            raise EmgpError(
                f"The graph {fault}: {where.sum()} of {count}, the first at "
                f"{times[where][0]:.2f} s."
            )
    if not given.any():
        raise EmgpError("The graph gives no output for this recording. Verify on another.")
    return {"outputs": int(given.sum()), "difference": float(errors[given].max())}


def _agreement(graph: Chunk, scored: Prediction) -> float:
    """The share of outputs with the same class, or else the same values, or withheld by both."""
    count = min(len(graph), len(scored))
    graph, expected = graph[:count, : scored.task.size], scored.outputs[:count]
    if scored.task.labels:
        return float(np.mean(scored.task.decode(graph) == scored.task.decode(expected)))
    close = np.isclose(graph, expected, rtol=0, atol=_allowed(expected), equal_nan=True)
    return float(close.all(axis=1).mean())


def _allowed(expected: Chunk) -> float:
    return _TOLERANCE * float(abs(np.nan_to_num(expected)).max(initial=0))
