"""Branches and loops, which torch's tracer cannot follow.

Each body runs once, and leaves marks in the trace that subgraphs.py turns into ONNX's `If` and
`Loop`. So only the exported graph gives the right values; in torch they merely have the right
shapes and types.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import torch
from torch import Tensor

_serial = count()


def choose(condition: Tensor, chosen: Sequence[Tensor], others: Sequence[Tensor]) -> list[Tensor]:
    """`chosen` if the condition holds. Else `others`, and what only `chosen` need is skipped."""
    return _mark("Choose", [condition, *chosen, *others], like=others)


def repeat(
    times: Tensor | int, turn: Callable[..., Sequence[Tensor]], *values: Tensor
) -> list[Tensor]:
    """The `values` after `values = turn(index, *values)` for each index below `times`."""
    times = times if isinstance(times, Tensor) else torch.tensor(times)
    index, *entered = _mark("Enter", [times, *values], like=[torch.tensor(0), *values])
    turned = turn(index, *entered)
    places = [place for place, value in enumerate(turned) if value is not entered[place]]
    pairs = [value for place in places for value in (entered[place], turned[place])]
    left = dict(zip(places, _mark("Leave", [index, *pairs], like=pairs[::2]), strict=True))
    return [left.get(place, value) for place, value in enumerate(values)]


def _mark(name: str, inputs: Sequence[Tensor], like: Sequence[Tensor]) -> list[Tensor]:
    return list(_Mark.apply(name, len(inputs), *inputs, *like))  # type: ignore[no-untyped-call]


class _Mark(torch.autograd.Function):
    """A node that reads its first so many tensors, and gives some like the others."""

    @staticmethod
    def forward(context: Any, name: str, reads: int, *tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(tensor.clone() for tensor in tensors[reads:])

    @staticmethod
    def symbolic(graph: Any, name: str, reads: int, *values: Any) -> list[Any]:
        like = values[reads:]
        # The serial number keeps the exporter from merging two marks that read the same.
        made = graph.op(f"emgp::{name}", *values[:reads], serial_i=next(_serial), outputs=len(like))
        outputs = made if len(like) > 1 else [made]
        return [output.setType(model.type()) for output, model in zip(outputs, like, strict=True)]
