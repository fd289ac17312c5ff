"""All of a graph's state as one flat tensor, which is zeros at the start."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

from emgp import Spec
from emgp_plugins.onnx import control

Keep = Callable[[Tensor], None]
Update = Callable[[Tensor, Tensor], Tensor]


class Memory:
    """With no tensor, every part is in its first state and nothing is carried over."""

    def __init__(self, state: Tensor | None = None) -> None:
        self._state, self._used = state, 1
        # The first value tells the next block that the stream has started. It reads `state`,
        # which the exporter would otherwise drop from a graph that remembers nothing.
        self._kept = [torch.ones(1) if state is None else state[:1].clamp(min=1)]
        self._variables: list[tuple[object, str, Keep]] = []
        self._started = torch.tensor(False) if state is None else state[0] > 0
        # What operations ask of the program's outputs, which are frames of some `Spec`.
        self.last_steps: list[Callable[[Tensor, Spec], Tensor]] = []

    def recall(self, first: Tensor) -> tuple[Tensor, Keep]:
        """What was kept at this point of the last block, or `first`; and how to keep the next."""
        place, start = len(self._kept), self._used
        self._kept.append(first.flatten())
        self._used += int(first.numel())

        def keep(value: Tensor) -> None:
            self._kept[place] = value.flatten().float()

        if self._state is None:
            return first, keep
        stored = self._state[start : self._used].view(first.shape)
        return torch.where(self._started, stored, first.float()).to(first.dtype), keep

    def preceded(self, x: Tensor, first: Tensor) -> Tensor:
        """`x` after the frames that came before it, which at the start are `first`."""
        before, keep = self.recall(first)
        joined = torch.cat([before, x])
        keep(joined[len(x) :])
        return joined

    def carry(self, part: object) -> None:
        """Makes variables of the tensors that `part` has under public names.

        Each keeps what is last assigned to it for the next block, and obeys `when` and `repeat`.
        """
        for name, first in list(vars(part).items()):
            if isinstance(first, Tensor) and not name.startswith("_"):
                value, keep = self.recall(first)
                setattr(part, name, value)
                self._variables.append((part, name, keep))

    @contextmanager
    def when(self, condition: Tensor) -> Iterator[None]:
        """What is assigned to variables inside holds only if the condition does."""
        before = self._values()
        yield
        after = self._values()
        places = [place for place, value in enumerate(after) if value is not before[place]]
        chosen = control.choose(condition, [after[p] for p in places], [before[p] for p in places])
        for place, value in zip(places, chosen, strict=True):
            after[place] = value
        self._assign(after)

    def repeat(
        self, times: Tensor | int, turn: Callable[..., Sequence[Tensor] | None], *values: Tensor
    ) -> list[Tensor]:
        """As `control.repeat`, for a `turn` that assigns to variables, and needs no `values`."""

        def with_variables(index: Tensor, *carried: Tensor) -> list[Tensor]:
            self._assign(carried[len(values) :])
            return [*(turn(index, *carried[: len(values)]) or ()), *self._values()]

        carried = control.repeat(times, with_variables, *values, *self._values())
        self._assign(carried[len(values) :])
        return carried[: len(values)]

    def each_frame(self, x: Tensor, width: int, step: Callable[[Tensor], Tensor]) -> Tensor:
        """The `width` values that `step` gives for each frame of `x` in turn."""
        return self._scan(lambda _, frame: step(frame), x, torch.zeros(width))

    def recur(self, update: Update, x: Tensor, first: Tensor) -> Tensor:
        """`update(last output, frame)` for each frame of `x`. A stream starts from `first`."""
        last, keep = self.recall(first)
        outputs = self._scan(update, x, last)
        keep(outputs[-1])
        return outputs

    def periodically(
        self, first: int, hop: int, update: Callable[[Tensor], None], output: Callable[[], Tensor]
    ) -> Tensor:
        """The `output` for a block, each frame as things stood when it came.

        They change by an `update` after the stream's `first` frames and after each `hop` more,
        wherever that falls in a block. It is told how many of the block's frames have come.
        """
        result = output()
        length, rows = len(result), torch.arange(len(result))[:, None]
        due, keep = self.recall(torch.tensor(first))
        updates = (length + hop - due).clamp(min=0) // hop
        keep(due + updates * hop - length)

        def turn(index: Tensor, result: Tensor) -> list[Tensor]:
            end = (due + index * hop).clamp(max=length)  # the trace runs even if none is due
            update(end)
            return [torch.where(rows < end, result, output())]

        return self.repeat(updates, turn, result)[0]

    def next_state(self) -> Tensor:
        """All that was kept, for the next block."""
        for part, name, keep in self._variables:
            keep(getattr(part, name))
        return torch.cat(self._kept)

    def _scan(self, update: Update, x: Tensor, before: Tensor) -> Tensor:
        rows = torch.arange(len(x))[:, None]

        def turn(index: Tensor, last: Tensor, result: Tensor) -> list[Tensor]:
            row = update(last, x[index])
            return [row, torch.where(rows == index, row, result)]

        return self.repeat(len(x), turn, before, torch.zeros(len(x), len(before)))[1]

    def _values(self) -> list[Tensor]:
        return [getattr(part, name) for part, name, _ in self._variables]

    def _assign(self, values: Sequence[Tensor]) -> None:
        for (part, name, _), value in zip(self._variables, values, strict=True):
            setattr(part, name, value)
