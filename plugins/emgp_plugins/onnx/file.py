"""Writing `model.onnx`, and running it as a user would."""

from __future__ import annotations

import json
import warnings
from importlib.util import find_spec
from io import BytesIO
from math import ceil
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from emgp import EmgpError, Stage
from emgp.base import missing_extra
from emgp.data import Chunk
from emgp_plugins.onnx.graph import Graph


def write_onnx(pipeline: Stage, path: Path, block_ms: float, **meanings: Any) -> dict[str, float]:
    """Returns the graph's sizes. Its metadata `emgp` has the outputs' times and `meanings`."""
    if not all(map(find_spec, ("onnx", "onnxruntime"))):
        raise missing_extra("ONNX", "onnx")
    import onnx

    from emgp_plugins.onnx.subgraphs import nest

    graph, traced = Graph(pipeline, block_ms).eval(), BytesIO()
    block = torch.rand(graph.block, pipeline.input.width, generator=torch.Generator())
    quiet = patch("torch._C._jit_onnx_log")  # which prints the whole graph at a failure
    with warnings.catch_warnings(action="ignore"), quiet, _PlainAxes():
        outputs, state = graph(block, None)
        for _ in range(ceil(pipeline.window() * pipeline.input.rate / graph.block)):
            _, state = graph(block, state.detach())  # so that the trace sees whole windows
        try:
            torch.onnx.export(
                graph,
                (block, state.detach()),
                traced,  # type: ignore[arg-type]
                input_names=["frames", "state"],
                output_names=["outputs", "next_state"],
                opset_version=17,
                dynamo=False,  # tracing suits fixed shapes, and takes seconds instead of minutes
            )
        except RuntimeError as error:
            layers = ", ".join(type(layer).__name__ for layer in graph.layers)
            cause = str(error).partition("\n")[0]
            raise EmgpError(f"torch cannot export the layers {layers}: {cause}") from error
    about = json.dumps(
        {
            "rate_hz": float(pipeline.input.rate),
            "output_rate_hz": float(pipeline.output.rate),
            "first_output_s": float(pipeline.output.start),
            "leading_outputs": graph.leading,
            **meanings,
        }
    )
    proto = onnx.load_from_string(traced.getvalue())
    nest(proto)
    proto.metadata_props.add(key="emgp", value=about)
    onnx.save(proto, path)
    return {"block_frames": graph.block, "block_outputs": len(outputs), "state_values": len(state)}


class _PlainAxes(TorchFunctionMode):
    """Rewrites the two ways of moving axes that the exporter gets wrong."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func == torch.Tensor.mT.__get__:  # type: ignore[attr-defined]
            return args[0].transpose(-1, -2)
        if func is torch.Tensor.movedim and not kwargs:
            args = args[0], *(np.mod(axes, args[0].ndim).tolist() for axes in args[1:])
        return func(*args, **kwargs or {})


def run_onnx(path: Path, frames: Chunk) -> Chunk:
    """The outputs of every whole block."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a block is too small to share out
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    about = json.loads(session.get_modelmeta().custom_metadata_map["emgp"])
    (length, width), state_shape = (port.shape for port in session.get_inputs())
    if len(frames) < length:
        raise EmgpError(f"The recording has {len(frames)} frames, and a block has {length}.")
    state, parts = np.zeros(state_shape, np.float32), []
    for block in frames[: len(frames) // length * length].reshape(-1, length, width):
        outputs, state = session.run(None, {"frames": block, "state": state})
        parts.append(outputs)
    return np.concatenate(parts)[int(about["leading_outputs"]) :]
