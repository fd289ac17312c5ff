"""Decisions for a program or device that acts on each one."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from emgp.data.events import Events
from emgp.live.publish import decisions, status_reader
from emgp.live.update import Update
from emgp.models.model import Model


class Messages:
    """Turns the updates of a `model` into messages that are safe to act on as they are.

    A message has the keys of a JSON line, but for `faults`. One for an output that is not valid
    reads as "stop": its label is None, its numbers are 0, and its status is never `ok`. A model of
    events gives a message for each event, and one "stop" when its outputs cease to be valid.
    """

    def __init__(self, model: Model) -> None:
        self._model, self._was_valid = model, False
        self._only_events = isinstance(model.task, Events)
        self._status = status_reader(model.output)

    def __call__(self, update: Update) -> Iterator[dict[str, Any]]:
        """The messages of an `update`, in order."""
        for time, (index, row) in zip(update.times, decisions(self._model, update), strict=True):
            valid = bool(np.isfinite(row[0]))
            stopped, self._was_valid = self._was_valid and not valid, valid
            if not self._only_events or index > 0 or stopped:
                yield {"time": round(time, 6), **self._fields(update, index, row, valid)}

    def _fields(self, update: Update, index: int, row: list[float], valid: bool) -> dict[str, Any]:
        task = self._model.task
        numbers = [float(f"{n:.7g}") if valid and np.isfinite(n) else 0.0 for n in row]
        fields: dict[str, Any] = {"status": None}
        if task.labels:
            fields["label"] = task.labels[index] if index >= 0 else None
        fields[task.quantity] = numbers[: task.size]
        for column, extra in enumerate(self._model.output.extras, task.size):
            fields[extra.name] = extra.word(row[column]) if extra.words else numbers[column]
        status = self._status(update, row)
        fields["status"] = "no decision" if status == "ok" and not valid else status
        return fields
