"""What the wearer can be busy with: recording, trying a model, or a Fitts test."""

from collections import deque
from contextlib import ExitStack
from typing import Any, ClassVar

import numpy as np

from emgp.data.cues import REST
from emgp.data.events import Events
from emgp.fitts import FittsTest
from emgp.live import Arrival, LiveSession, Recorder, Shown, Source, Update, decisions, show
from emgp.live.publish import status_reader
from emgp.models.model import Model

View = dict[str, Any]
"""What the page draws, as plain values."""

_EVENTS_SHOWN = 8
_LOST_SECONDS = 1.0


class Activity:
    """Takes a source's arrivals. This one does nothing with them.

    Attributes:
        name: That of its folder or model, as the page knows it.
        afterwards: What is to be done when it is closed.
    """

    kind: ClassVar[str] = "idle"
    shows_channels: ClassVar[bool] = True

    def __init__(self, name: str = "") -> None:
        self.name, self.afterwards = name, ExitStack()

    @property
    def finished(self) -> bool:
        """Whether it has come to its own end."""
        return False

    def feed(self, arrival: Arrival) -> None:
        """Takes the next arrival, even an empty one."""

    def pause(self) -> None:
        """Stops it, and keeps all that is finished."""

    def resume(self) -> None:
        """Goes on after a `pause`."""

    def view(self) -> View:
        """How it stands now."""
        return {}

    def close(self) -> None:
        """Pauses for good."""
        with self.afterwards:
            self.pause()


class Cueing(Activity):
    """A `recorder` that also pauses when the signal is lost, as the wearer will then let go."""

    kind = "record"

    def __init__(self, name: str, recorder: Recorder) -> None:
        super().__init__(name)
        self.recorder, self._heard = recorder, np.inf
        self.afterwards.callback(recorder.close)

    @property
    def finished(self) -> bool:
        return self.recorder.finished

    def feed(self, arrival: Arrival) -> None:
        if len(arrival.samples):
            self._heard = arrival.at
        elif arrival.at - self._heard > _LOST_SECONDS:
            self.pause()
        self.recorder.feed(arrival)

    def pause(self) -> None:
        self.recorder.pause()

    def resume(self) -> None:
        self.recorder.resume()

    def view(self) -> View:
        recorder, cue = self.recorder, self.recorder.cue
        return {
            "paused": recorder.paused,
            "cues": cue.kind,
            "label": cue.label,
            "following": recorder.following and recorder.following.label,
            "heading": dict((recorder.following or cue).direction),
            "left": recorder.seconds_left / cue.seconds,
            "target": cue.targets([cue.seconds - recorder.seconds_left])[0].tolist(),
            "controls": cue.controls,
            "done": recorder.done,
            "total": recorder.total,
            "redo": recorder.to_redo and recorder.to_redo.label,
        }


class Trying(Activity):
    """A `model` on the signal of a `source`, as `emgp stream` runs it."""

    kind = "try"

    def __init__(self, name: str, model: Model, source: Source) -> None:
        super().__init__(name)
        self._model, self._source = model, source
        self._session = LiveSession(model, source, [self._hear])
        self._events: deque[tuple[float, str]] = deque(maxlen=_EVENTS_SHOWN)
        self._decided, self._status = -1, status_reader(model.output)
        self._latest: View = {"status": "warming_up", "label": None, "values": None, "faults": {}}

    def ask(self, shown: Shown) -> None:
        """Shows a simulated wearer what to do."""
        show(self._source, shown)

    def feed(self, arrival: Arrival) -> None:
        self._session.feed(arrival)

    def pause(self) -> None:
        self.ask(None)

    def view(self) -> View:
        return self._latest | {"events": list(self._events)}

    def _hear(self, update: Update) -> None:
        task, strength = self._model.task, self._model.output.column("strength")
        for time, (index, row) in zip(update.times, decisions(self._model, update), strict=True):
            is_new = isinstance(task, Events) or index != self._decided
            if is_new and index >= 0 and task.names[index].lower() != REST:
                self._events.append((time, task.names[index]))
            self._decided = index if index >= 0 else self._decided
            self._latest = {
                "status": self._status(update, row),
                "label": task.names[index] if index >= 0 else None,
                "values": row[: task.size] if np.isfinite(row[: task.size]).all() else None,
                "strength": row[strength] if strength and np.isfinite(row[strength]) else None,
                "faults": dict(update.faults or {}),
            }


class Pointing(Activity):
    """The trials that are left of a Fitts `test`, on the signal of a `source`."""

    kind, shows_channels = "fitts", False

    def __init__(self, name: str, test: FittsTest, source: Source) -> None:
        super().__init__(name)
        self._test, self._sitting = test, test.sit(source)
        self.afterwards.callback(self._sitting.close)

    @property
    def finished(self) -> bool:
        return self._test.finished

    def feed(self, arrival: Arrival) -> None:
        self._sitting.feed(arrival)

    def pause(self) -> None:
        self._sitting.pause()

    def resume(self) -> None:
        self._sitting.resume()

    def view(self) -> View:
        scene = self._sitting.scene
        return vars(scene) | {"paused": scene.state == "paused"}
