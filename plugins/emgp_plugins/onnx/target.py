"""Which part of a model becomes the graph, and how close it must come to the host."""

from typing import Any

import numpy as np

from emgp import EmgpError, Export, ExportTarget, Model, Pipeline, Prediction
from emgp.data import Chunk
from emgp.models import with_strength
from emgp.tokens import Halves
from emgp_plugins.onnx.file import run_onnx, write_onnx

_FILE = "model.onnx"
_BLOCK_MS = 100
# ONNX runtimes add up in an order of their own. That moves each value a little, and now and then
# tips a decision that was about to change anyway.
_TOLERANCE = 5e-3  # of the largest output
_MOST_TIPPED = 1e-3  # of the outputs


class Onnx(ExportTarget):
    """The whole model or, if it sends tokens, the receiver's half."""

    def write(self, export: Export) -> dict[str, Any]:
        model, whole = export.model, _exported_part(export.model)
        if with_strength(whole) is not whole:
            raise EmgpError("The stage 'strength' has no ONNX form. Try --target c.")
        path, block_ms = export.folder / _FILE, export.step_ms or _BLOCK_MS
        return write_onnx(whole, path, block_ms, names=model.task.names, labels=model.labels)

    def verify(self, export: Export, samples: Chunk) -> dict[str, Any]:
        model, frames = export.model, samples
        if model.sends_tokens:
            frames = Halves.of(model).wearable.compiled().run(samples)
        return _compare(run_onnx(export.folder / _FILE, frames), model.stream().push(samples))


def _exported_part(model: Model) -> Pipeline:
    return Halves.of(model).receiver if model.sends_tokens else model.pipeline()


def _compare(graph: Chunk, host: Prediction) -> dict[str, Any]:
    """Refuses a `graph`'s outputs unless they are the host's, and withheld where those are."""
    count = min(len(graph), len(host))
    graph, expected, times = graph[:count], host.values[:count], host.times[:count]
    given, due = np.isfinite(graph).all(axis=1), host.valid[:count]
    errors = abs(graph - expected).max(axis=1)
    faults = {
        "gives outputs that the host withholds": given & ~due,
        "withholds outputs that the host gives": due & ~given,
        "gives other values than the host": errors > _TOLERANCE * abs(expected[due]).max(initial=0),
    }
    tipped = np.any(list(faults.values()), axis=0)
    if tipped.sum() > _MOST_TIPPED * count:
        fault, where = max(faults.items(), key=lambda item: item[1].sum())
        raise EmgpError(
            f"The graph {fault}: {where.sum()} of {count}, the first at {times[where][0]:.2f} s."
        )
    close = given & ~tipped
    if not close.any():
        raise EmgpError("The graph gives no output for this recording. Verify on another.")
    figures = {"outputs": int(close.sum()), "difference": float(errors[close].max())}
    return figures | ({"tipped": int(tipped.sum())} if tipped.any() else {})
