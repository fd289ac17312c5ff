"""Live decisions as indices and as lines of JSON."""

import json
from collections.abc import Callable, Iterator
from typing import TextIO

from emgp.data.spec import Chunk, Spec
from emgp.data.task import Task
from emgp.live.update import Update
from emgp.models.model import Model


def decisions(model: Model, update: Update) -> Iterator[tuple[int, list[float]]]:
    """For each output of an `update`, its index in `model.labels` or -1, and all of its columns.

    They are plain lists because, for one at a time, those are quicker than NumPy.
    """
    return zip(_indices(model.task, update.rows), update.rows.tolist(), strict=True)


def _indices(task: Task, rows: Chunk) -> list[int]:
    if not task.labels:
        return [-1] * len(rows)
    size = task.size
    indices: list[int] = task.decode(rows if rows.shape[1] == size else rows[:, :size]).tolist()
    return indices


def status_reader(output: Spec) -> Callable[[Update, list[float]], str]:
    """What gives the status of an update's row, for a model with this `output`.

    It is the signal's own or, while that is `ok`, the word in the model's column `status`.
    """
    column = output.column("status")
    if column is None:
        return lambda update, row: update.status
    word = output.extras[column - output.width].word

    def status(update: Update, row: list[float]) -> str:
        if update.status != "ok":
            return update.status
        return word(row[column]) or "ok"

    return status


class JsonLines:
    """Writes a line to `file` for each output of `model`. What is not valid is null."""

    def __init__(self, file: TextIO, model: Model) -> None:
        task, output = model.task, model.output
        self._file, self._task, self._size = file, task, task.size
        quantity = f"{json.dumps(task.quantity)}: "
        heads = [f'"label": {json.dumps(label)}, {quantity}' for label in (*task.labels, None)]
        self._heads = heads if task.labels else [quantity]
        self._outputs = f"[{', '.join(['%.7g'] * task.size)}]"
        self._extras = [
            (column, extra, json.dumps(extra.name))
            for column, extra in enumerate(output.extras, task.size)
            if extra.name != "status"
        ]
        self._status = status_reader(output)

    def __repr__(self) -> str:
        return f"<JsonLines: {self._task.quantity} of {', '.join(self._task.names)}>"

    def __call__(self, update: Update) -> None:
        indices = _indices(self._task, update.rows)
        for at, row in enumerate(update.rows.tolist()):
            fields = _json(self._outputs % tuple(row[: self._size])) if row[0] == row[0] else "null"
            for column, extra, key in self._extras:
                number = row[column]
                text = json.dumps(extra.word(number)) if extra.words else _json(f"{number:.7g}")
                fields += f", {key}: {text}"
            if update.faults:
                fields += f', "faults": {json.dumps(update.faults)}'
            self._file.write(
                f'{{"time": {update.times[at]:.6f}, "status": "{self._status(update, row)}", '
                f"{self._heads[indices[at]]}{fields}}}\n"
            )
        self._file.flush()


def _json(numbers: str) -> str:
    if "n" not in numbers:
        return numbers
    return numbers.replace("nan", "null").replace("inf", "1e999")
