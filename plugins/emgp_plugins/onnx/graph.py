"""A pipeline as one torch module of fixed shapes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile
from math import lcm

import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_unflatten

from emgp import Buffered, EmgpError, NativeStage, Pipeline, Spec, Stage
from emgp.nn import Layer
from emgp_plugins.onnx import operations
from emgp_plugins.onnx.memory import Memory

BlockFunction = Callable[[Tensor, Memory], Tensor]

_LONGEST_BLOCK = 4096


class Graph(torch.nn.Module):
    """`(frames, state)` to `(outputs, next_state)`, on blocks of about `block_ms`.

    The first `leading` outputs of a stream come from before the pipeline's first, and are NaN.
    """

    def __init__(self, pipeline: Stage, block_ms: float) -> None:
        super().__init__()
        leaves = dict(_leaves(pipeline))
        rate, output = pipeline.input.rate, pipeline.output
        periods = [rate / stage.output.rate for stage in leaves.values()]
        periods += [
            rate / s.input.rate * s.block for s in leaves.values() if isinstance(s, Buffered)
        ]
        unit = lcm(*(period.numerator for period in periods))
        self.block = unit * max(round(pipeline.input.frames(block_ms) / unit), 1)
        if self.block > _LONGEST_BLOCK:
            raise EmgpError(
                f"At {float(rate):g} Hz an ONNX block would hold {self.block} samples, and the "
                f"limit is {_LONGEST_BLOCK}. Use a shorter --step-ms, or --target c."
            )
        self.leading = int((output.start - pipeline.input.start) * output.rate)
        inner = (s.stage if isinstance(s, Buffered) else s for s in leaves.values())
        self.layers = torch.nn.ModuleList(stage for stage in inner if isinstance(stage, Layer))
        self.steps = [
            _step(name, stage, int(self.block * stage.input.rate / rate))
            for name, stage in leaves.items()
        ]
        # The host's program ends where a stage first has to run in Python.
        native = list(takewhile(lambda stage: stage.lower(), leaves.values()))
        if native:
            self.steps.insert(len(native), partial(_end_program, native[-1].output))

    def forward(self, x: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        memory = Memory(state)
        for step in self.steps:
            x = step(x, memory)
        return x, memory.next_state()


def _leaves(stage: Stage, path: str = "") -> Iterator[tuple[str, Stage]]:
    if isinstance(stage, Pipeline) and not isinstance(stage, NativeStage):
        for name, part in stage.stages.items():
            yield from _leaves(part, f"{path}.{name}".lstrip("."))
    else:
        yield path, stage


def _end_program(output: Spec, x: Tensor, memory: Memory) -> Tensor:
    for step in memory.last_steps:
        x = step(x, output)
    return x


def _step(name: str, stage: Stage, frames: int) -> BlockFunction:
    inner = stage.stage if isinstance(stage, Buffered) else stage
    op = inner.lower()
    native = partial(operations.run, op) if op and operations.supports(op) else None
    # Only the operations pass over a gap as the host does, which a memory with no bound would show.
    if isinstance(inner, Layer) and not (native and inner.context() is None):
        if isinstance(stage, Buffered):
            return partial(_buffered, stage, lambda x, memory: _apply(inner, x, None, memory)[0])
        return _carried(name, inner, frames)
    if native:
        return partial(_buffered, stage, native) if isinstance(stage, Buffered) else native
    remedy = " Try --target c." if op else ""
    raise EmgpError(f"The stage '{name}' ({type(stage).__name__}) has no ONNX form.{remedy}")


def _apply(layer: Layer, x: Tensor, state: object, memory: Memory) -> tuple[Tensor, object]:
    frames = x if layer.masks else x.nan_to_num(0, 0, 0)
    y, state = layer(frames.view(1, len(x), *layer.input.shape), state)
    y = y[0].flatten(1)
    return y if layer.masks else _masked_after_gap(layer, x, y, memory), state


def _carried(name: str, layer: Layer, frames: int) -> BlockFunction:
    """A layer with its own state, which starts as zeros unless it says otherwise."""
    with torch.no_grad():
        block = torch.randn(1, frames, *layer.input.shape, generator=torch.Generator())
        expected, state = layer(block, None)
        parts, structure = tree_flatten(state)
        own = layer(block[:, :0], None)[1] if layer.masks else None
        firsts = [own] if isinstance(own, Tensor) else [p if p is None else 0 * p for p in parts]
        found, _ = layer(block, tree_unflatten(firsts, structure))
    found = found[:, -expected.shape[1] :]  # with no state, a layer may give only whole windows
    if not torch.allclose(found, expected, rtol=1e-3, atol=1e-4, equal_nan=True):
        raise EmgpError(f"The stage '{name}' has no ONNX form: its state does not start as zeros.")

    def step(x: Tensor, memory: Memory) -> Tensor:
        recalled = [(None, None) if first is None else memory.recall(first) for first in firsts]
        state = tree_unflatten([value for value, _ in recalled], structure)
        y, state = _apply(layer, x, state, memory)
        for (_, keep), value in zip(recalled, tree_flatten(state)[0], strict=True):
            if keep:
                keep(value)
        return y

    return step


def _masked_after_gap(layer: Layer, x: Tensor, y: Tensor, memory: Memory) -> Tensor:
    """`y` without the outputs that reach back to an invalid frame, or whose window is not full."""
    wait = int((layer.output.start - layer.input.start) * layer.input.rate)
    reach = max(layer.context() or 0, layer.stride - 1)
    # A layer of whole windows waits for its first. Any other is padded on the left.
    before = torch.ones(wait + 1) if wait else torch.zeros(reach + 1)
    invalid = (~x.isfinite().all(dim=1)).float()
    so_far = memory.preceded(invalid, before).cumsum(0)
    spoilt = so_far[len(before) :] > so_far[: len(x)]
    return torch.where(spoilt[wait % layer.stride :: layer.stride, None], torch.nan, y)


def _buffered(stage: Buffered, inner: BlockFunction, x: Tensor, memory: Memory) -> Tensor:
    length, outputs = stage.block * stage.blocks, []
    frames = memory.preceded(x, x.new_zeros(length - stage.block, x.shape[1]))
    missing, keep = memory.recall(torch.tensor(float(length - stage.block)))
    for start in range(0, len(x), stage.block):
        # Until the buffer is full, it starts with the stream and its end is unused.
        rows = (torch.arange(length) + missing.long()).clamp(max=length - 1)
        y = inner(frames[start + rows], Memory())
        current = torch.arange(length - stage.block, length, stage.stride) - missing.long()
        outputs.append(y[current // stage.stride])
        missing = (missing - stage.block).clamp(min=0)
    keep(missing)
    return torch.cat(outputs)
