"""The program that a model lowers to: a tree of operations, and its encoding for the runtime."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emgp import _native
from emgp.base.errors import EmgpError

Machine = _native.Stream
"""A running program: `push` takes `(time, width)` and returns the frames that this completes."""

instruction_sets = _native.instruction_sets

_INTEGER, _FLOATS, _INTEGERS, _OP = 1, 2, 3, 4
_NAME_WORDS = 4
_ALIGNMENT = 16


@dataclass(frozen=True, eq=False, repr=False)
class Op:
    """The operation in `cpp/ops/<name>.cpp`, with the arguments in the order that it reads them.

    It gives a frame for each `stride` that it takes, starting with the first, and a frame depends
    on `context` earlier ones. None promises neither. The functions of `emgp.ops` make them.

    >>> from emgp import ops
    >>> envelope = ops.chain(ops.apply("abs"), ops.ema([0.5]))
    >>> envelope
    chain(map, ema)
    >>> envelope.start(width=1).push(np.array([[-4], [4]])).tolist()
    [[2.0], [3.0]]
    """

    name: str
    arguments: tuple[int | float | NDArray[Any] | Op, ...] = ()
    context: int | None = None
    stride: int = 1

    def __repr__(self) -> str:
        inside = ", ".join(map(repr, self.children))
        return f"{self.name}({inside})" if inside else self.name

    @property
    def children(self) -> list[Op]:
        """The arguments that are operations."""
        return [argument for argument in self.arguments if isinstance(argument, Op)]

    def mapped(self, change: Callable[[Op], Op]) -> Op:
        """This operation with `change` applied to each of its children."""
        arguments = (change(each) if isinstance(each, Op) else each for each in self.arguments)
        return replace(self, arguments=tuple(arguments))

    def walk(self) -> Iterator[Op]:
        """This operation and all inside it, each before its children."""
        yield self
        for child in self.children:
            yield from child.walk()

    def start(self, width: int, instruction_set: str | None = None) -> Machine:
        """A machine for frames of `width` values, on the best instruction set unless told."""
        frames = min(max(8192 // max(width, 1), 64), 1024)  # a step stays in the processor's cache
        try:
            return Machine(self.words, width, frames, instruction_set or os.getenv("EMGP_ISA"))
        except ValueError as error:
            raise EmgpError(f"Cannot run the program: {error}") from None

    @cached_property
    def words(self) -> NDArray[np.uint32]:
        """The encoding that docs/formats.md describes."""
        encoded = bytearray()
        _encode(self, encoded)
        return np.frombuffer(encoded + bytes(4 * _ALIGNMENT), np.uint32)

    @classmethod
    def decode(cls, words: NDArray[np.uint32]) -> Op:
        """The operation that these `words` encode. They do not hold `context` and `stride`."""
        op, _ = _decode(words, 0)
        if not isinstance(op, Op):
            raise ValueError("a program starts with an operation")
        return op


def _pair(tag: int, value: int) -> bytes:
    return np.array([tag, value], np.int32).tobytes()


def _encode(argument: int | float | NDArray[Any] | Op, encoded: bytearray) -> None:
    if isinstance(argument, Op):
        head = len(encoded)
        encoded += bytes(8) + argument.name.encode().ljust(4 * _NAME_WORDS, b"\0")
        body = len(encoded)
        for inner in argument.arguments:
            _encode(inner, encoded)
        encoded[head : head + 8] = _pair(_OP, (len(encoded) - body) // 4)
    elif isinstance(argument, int | np.integer):
        encoded += _pair(_INTEGER, int(argument))
    else:
        values = np.asarray(argument)
        real = values.dtype.kind == "f"
        encoded += _pair(_FLOATS if real else _INTEGERS, values.size)
        encoded += bytes(-len(encoded) % (4 * _ALIGNMENT))
        encoded += values.astype(np.float32 if real else np.int32).tobytes()


def _decode(words: NDArray[np.uint32], at: int) -> tuple[int | NDArray[Any] | Op, int]:
    tag, value = words[at : at + 2].tolist()
    at += 2
    if tag == _INTEGER:
        return int(words.view(np.int32)[at - 1]), at
    if tag in (_FLOATS, _INTEGERS):
        at += -at % _ALIGNMENT
        return words[at : at + value].view(np.float32 if tag == _FLOATS else np.int32), at + value
    if tag != _OP:
        raise ValueError("an argument is of no known kind")
    name = words[at : at + _NAME_WORDS].tobytes().rstrip(b"\0").decode()
    at += _NAME_WORDS
    end, arguments = at + value, []
    while at < end:
        argument, at = _decode(words, at)
        arguments.append(argument)
    return Op(name, tuple(arguments)), at
