"""Where live decisions go."""

import json
from typing import Any, TextIO

from emgp.live.decoder import Update
from emgp.live.lsl import open_outlet
from emgp.model import Model
from emgp.task import Classes


class JsonLines:
    """A line for each output. What is not valid is null."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def __call__(self, update: Update) -> None:
        task, lines = update.prediction.task, []
        for time, row in zip(update.times, update.prediction.values.tolist(), strict=True):
            line: dict[str, Any] = {"time": round(time, 6), "status": update.status}
            values = [round(value, 6) if value - value == 0 else None for value in row]
            outputs = None if values[0] is None else values[: task.size]
            if isinstance(task, Classes):
                best = row.index(max(row[: task.size]))
                line |= {"label": outputs and task.labels[best], "probabilities": outputs}
                line |= {"strength": values[-1]} if len(values) > task.size else {}
            else:
                line["values"] = outputs
            lines.append(json.dumps(line))
        self._file.write("\n".join(lines) + "\n")
        self._file.flush()


class LslDecisions:
    """Labels on the stream `name`, empty for none, and the numbers on `name-values`."""

    def __init__(self, name: str, model: Model) -> None:
        task = model.task
        columns = [*task.names, *["strength"] * (model.output.width - task.size)]
        self._values = open_outlet(f"{name}-values", "Control", columns)
        self._texts = [*map(str, model.labels), ""]
        self._labels = (
            open_outlet(name, "Markers", ["label"], format="string") if model.labels else None
        )

    def __call__(self, update: Update) -> None:
        if self._labels is not None:
            for index in update.prediction.indices.tolist():
                self._labels.push_sample([self._texts[index]])
        self._values.push_chunk(update.prediction.values)
