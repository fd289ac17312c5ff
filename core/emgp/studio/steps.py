"""The six steps of the studio, each of which is a call to the library."""

import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from functools import partial
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import Any

from emgp import live
from emgp.base.errors import EmgpError, unknown
from emgp.base.files import as_path, files_in, numbered_folder
from emgp.base.options import configure
from emgp.base.plugins import registry
from emgp.data.classes import Classes
from emgp.data.cues import REST
from emgp.data.signal import Signal
from emgp.fitts import FittsTest, Plan
from emgp.live.cues import axes_of
from emgp.live.takes import round_file
from emgp.models.model import Model, load
from emgp.reading import read
from emgp.studio import contents, forms, training
from emgp.studio.activities import Activity, Cueing, Pointing, Trying, View
from emgp.studio.connection import Connection
from emgp.studio.workspace import EXPORTS, RECORDINGS, RUNS, TESTS, Workspace

COMMANDS = (
    *("connect", "disconnect", "contact", "record", "record_again", "pause", "resume", "redo"),
    *("stop", "train", "review", "try_model", "ask", "start_test", "resume_test", "report"),
    "export",
)
"""The methods of a `Studio` that a page may call."""

_PATIENCE_SECONDS = 3.0  # with a page that has stopped asking for frames


class Studio:
    """All that the page can do, in one `folder`. Sessions, models and tests go by their path in it.

    Any thread may call any method. Close it when you are done.

    Attributes:
        connection: That to the source, if there is one.
        version: Rises whenever `state` would give something else.
        wake: Is called, in any thread, when there is something new to show.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.workspace = Workspace(as_path(folder, "The studio's folder"))
        self.connection: Connection | None = None
        self.version = 0
        self.wake: Callable[[], object] = lambda: None
        self.job: View | None = None
        """The `name` of the slow step that is under way, and the share of it that is `done`."""
        self._one_job, self._one_report = Lock(), Lock()
        self._watched_until, self._given = 0.0, ""

    def __repr__(self) -> str:
        return f"<Studio: {self.workspace.root}>"

    def call(self, command: str, arguments: Mapping[str, Any]) -> Any:
        """Calls one of the `COMMANDS`, with each argument checked against its type."""
        if command not in COMMANDS:
            raise unknown("command", command, COMMANDS)
        return configure(command, getattr(self, command), options=arguments)

    def state(self) -> View:
        """All that changes seldom: what there is to choose from, and the source."""
        targets = (entry for entry in registry().entries if entry.kind == "export_targets")
        return contents.contents(self.workspace) | {
            "folder": str(self.workspace.root),
            "sources": {name: _source(name, summary) for name, summary in live.sources().items()},
            "plan": asdict(Plan()),
            "given": self._given,
            "source": self.connection and self.connection.describe(),
            "targets": {entry.name: entry.summary for entry in targets},
        }

    def refresh(self) -> None:
        """Has the page ask for the `state` again."""
        self.version += 1
        self.wake()

    def watch(self, watching: bool = True) -> None:
        """Says that a page shows what goes on. Without that for 3 s, the activity pauses."""
        self._watched_until = time.monotonic() + _PATIENCE_SECONDS if watching else 0.0

    def close(self) -> None:
        """Ends the activity, with all that is finished saved, and lets the device go."""
        earlier, self.connection = self.connection, None
        if earlier:
            earlier.close()

    # 1. The source

    def connect_to(self, choice: str) -> None:
        """Connects to a source as `--source` names it. A page may then do so again."""
        self._given = choice
        self.connect()

    def connect(self, source: str = "", options: dict[str, Any] | None = None) -> None:
        """Connects to a `source` with the `options` of its form, or to that of `connect_to`."""
        checked = forms.confined(source, options or {}, self.workspace) if source else {}
        with self._working("connect"):
            self.close()
            self.connection = Connection(
                live.open_source(source or self._given, checked),
                is_watched=lambda: time.monotonic() < self._watched_until,
                moved=lambda: self.wake(),
                changed=self.refresh,
            )

    def disconnect(self) -> None:
        """Lets the device go."""
        with self._working("connect"):
            self.close()

    def contact(self) -> list[tuple[str, ...]] | None:
        """Each channel's problems in the last 2 s, or None if they are not known."""
        return self.connection.scope.problems() if self.connection else None

    # 2. Recording

    def record(
        self,
        gestures: list[str],
        cues: live.CueKind = "held",
        repetitions: int = 3,
        hold: float = 3.0,
        rest: float = 2.0,
        shuffle: bool = True,
        subject: str = "me",
    ) -> None:
        """Starts on the next free session of a `subject`, as `emgp record` does."""
        seed = random.getrandbits(32) if shuffle else None
        plan = live.plan_cues(gestures, repetitions, hold, rest, kind=cues, seed=seed)
        folders = live.session_folders(self.workspace.place(RECORDINGS), subject)

        def make() -> Activity:
            with ExitStack() as claim:
                folder = claim.enter_context(live.first_free(map(self.workspace.place, folders)))
                activity = self._cueing(plan, folder)
                activity.afterwards.push(claim.pop_all())
                return activity

        self._connected.begin(make)

    def record_again(self, session: str, gestures: list[str]) -> None:
        """Adds rounds of some gestures to a session. Once all are done, they replace the old."""
        takes, source = live.Takes.open(self.workspace.existing(session)), self._connected.source
        earlier = takes.rounds
        if takes.kind == "moving" or REST in gestures or not earlier:
            raise EmgpError("Only held and brief gestures can be replaced. Record a new session.")
        if takes.simulated != live.is_simulated(source):
            raise EmgpError("Simulated and real takes do not mix. Record a new session.")
        recorded = read(round_file(takes.folder, earlier[0]))
        Signal.of(recorded).conform(source.header, "the session")  # refuses other channels
        timing = min(takes.repetitions, len(earlier)), takes.hold, takes.rest
        order = {"seed": random.getrandbits(32), "first": earlier[-1] + 1}
        plan = live.plan_cues(gestures, *timing, kind=takes.kind, **order)

        def make() -> Activity:
            activity = self._cueing(plan, takes.folder)
            withdraw = partial(takes.withdraw, gestures, earlier)
            activity.afterwards.callback(lambda: activity.finished and withdraw())
            return activity

        self._connected.begin(make)

    def pause(self) -> None:
        """Stops the cues or the cursor. The take or trial that is under way will come again."""
        if self.connection:
            with self.connection.activity() as activity:
                activity.pause()

    def resume(self) -> None:
        """Goes on after a `pause`."""
        with self._connected.activity() as activity:
            activity.resume()

    def redo(self) -> None:
        """Drops the last take that has begun, and cues it again."""
        with self._connected.activity() as activity:
            if isinstance(activity, Cueing):
                activity.recorder.redo()

    def stop(self) -> None:
        """Ends the activity, and keeps all that is finished."""
        if self.connection:
            self.connection.begin()

    # 3. Training

    def train(self, session: str, ring: bool = False) -> str:
        """Trains and scores a model of a session, as `emgp run` does. Returns the model's name."""
        takes = live.Takes.open(self.workspace.existing(session))
        stem = self.workspace.place(RUNS) / f"{takes.folder.parent.name}-{takes.kind}"
        with self._working("train") as progress, numbered_folder(stem) as out:
            training.train(takes, out, ring, progress)
            contents.note_origin(self.workspace, out, takes)
        return self.workspace.name_of(out)

    def review(self, model: str) -> View:
        """How a model did on held-out takes, and which gestures are worth recording again."""
        return contents.review_of(self.workspace.existing(model))

    # 4. Trying

    def try_model(self, model: str) -> None:
        """Decodes the signal, as `emgp stream` does."""
        loaded, connection = self._load(model), self._connected
        connection.begin(partial(Trying, model, loaded, connection.source))

    def ask(self, model: str, gesture: str | None = None) -> None:
        """Has a simulated wearer make a `gesture` in the way that the `model` knows it, or rest."""
        takes = contents.origin_of(self.workspace.existing(model))
        shown: live.Shown = live.Hold(gesture) if gesture else None
        if gesture and takes and takes.kind == "brief":
            shown = live.Brief(gesture, time.monotonic_ns())
        with self._connected.activity() as activity:
            if isinstance(activity, Trying):
                activity.ask(shown)

    # 5. The Fitts test

    def start_test(
        self,
        models: list[str],
        steering: list[str] | None = None,
        plan: dict[str, Any] | None = None,
        participant: int = 1,
    ) -> None:
        """Starts a Fitts test of some `models`, with the fields of a `plan` that differ.

        A gesture model steers with the four gestures of `steering`: left, right, down and up.
        """
        rules, connection = configure("test", Plan, options=plan or {}), self._connected
        steered = {Path(name).name: self._load(name, steering) for name in models}
        with numbered_folder(self.workspace.place(TESTS) / "test") as folder:
            self._sit(
                FittsTest.create(folder, steered, rules, participant, source=connection.source)
            )

    def resume_test(self, test: str) -> None:
        """Goes on with the trials that are left of a test."""
        self._sit(FittsTest.open(self.workspace.existing(test)))

    def report(self, test: str) -> str:
        """Writes the report of a test's finished trials. Returns the name of its page."""
        with self._one_report:
            return self.workspace.name_of(FittsTest.open(self.workspace.existing(test)).report())

    # 6. Export

    def export(
        self, model: str, target: str, steering: list[str] | None = None, verify: bool = False
    ) -> View:
        """Exports a model as `emgp export` does. Returns its `folder`, `files` and `figures`.

        With `steering` a gesture model gives axes, as in a test. With `verify` the export is built
        and run on the first round of the takes that it was trained on.
        """
        if target not in registry().names("export_targets"):
            raise unknown("export target", target, registry().names("export_targets"))
        loaded, takes = self._load(model, steering), contents.origin_of(self.workspace.place(model))
        if verify and not takes:
            raise EmgpError("The takes of this model are not known. Use `emgp export --verify`.")
        first = (
            read(self.workspace.existing(round_file(takes.folder, 1))) if takes and verify else None
        )
        stem = self.workspace.place(EXPORTS) / f"{Path(model).name}-{target}"
        with self._working("export"), numbered_folder(stem) as out:
            figures = loaded.export(target, out, verify=first)
        files = sorted(name for name in files_in(out) if not name.startswith("."))
        return {"folder": str(out), "files": files, "figures": figures}

    @property
    def _connected(self) -> Connection:
        if not self.connection:
            raise EmgpError("There is no signal. Connect a source in the first step.")
        return self.connection

    def _cueing(self, plan: Sequence[live.Cue], folder: Path) -> Activity:
        source = self._connected.source
        recorder = live.Recorder(source.header, plan, folder, source)
        return Cueing(self.workspace.name_of(folder), recorder)

    def _load(self, name: str, steering: Sequence[str] | None = None) -> Model:
        model = load(self.workspace.existing(name))
        if steering and isinstance(model.task, Classes):
            return model.with_axes(**axes_of(steering))
        return model

    def _sit(self, test: FittsTest) -> None:
        connection = self._connected
        connection.begin(
            partial(Pointing, self.workspace.name_of(test.folder), test, connection.source)
        )

    @contextmanager
    def _working(self, name: str) -> Iterator[Callable[[int, int], None]]:
        def progress(done: int, total: int) -> None:
            self.job = {"name": name, "done": done / total}
            self.wake()

        if not self._one_job.acquire(blocking=False):
            raise EmgpError("Another step is still at work. Try again when it is done.")
        try:
            progress(0, 1)
            yield progress
        finally:
            self.job = None
            self._one_job.release()
            self.refresh()


def _source(name: str, summary: str) -> View:
    try:
        return {"summary": summary, "fields": forms.fields_of(name)}
    except Exception as error:  # a plugin's own code has run, and the other sources still serve
        problem = str(error) if isinstance(error, EmgpError) else f"It has failed: {error!r}."
        return {"summary": summary, "fields": [], "problem": problem}
