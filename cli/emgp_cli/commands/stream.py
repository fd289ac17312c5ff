import signal
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated

from typer import Option

import emgp
from emgp import live
from emgp_cli.inputs import (
    Axis,
    Channels,
    GiveUp,
    Reject,
    SourceName,
    SourceRate,
    Wait,
    axes_in,
    names_of,
    source_from,
)
from emgp_cli.panel import Panel, bar, spark
from emgp_cli.terminal import say


def command(
    model: Path,
    source: SourceName = None,
    to: Annotated[
        list[str] | None,
        Option(
            metavar="NAME:KEY=VALUE",
            help="Where decisions go, as in udp:port=5005, osc:port=9000, lsl or json:path=FILE.",
            autocompletion=names_of("sinks"),
        ),
    ] = None,
    channels: Channels = None,
    rate: SourceRate = None,
    json: Annotated[
        bool, Option("--json", help="Print a JSON line for each decision, even on a terminal.")
    ] = False,
    publish: Annotated[str | None, Option(help="Short for --to lsl:name=NAME.")] = None,
    save_signal: Annotated[
        Path | None, Option(help="Save the samples as they come, in this new .csv file.")
    ] = None,
    learned: Annotated[
        Path | None,
        Option(
            help="Start from what this file holds, if it exists, and save what is learned in it."
        ),
    ] = None,
    calibrate: Annotated[
        float | None, Option(help="First adapt the model, on this many seconds.")
    ] = None,
    adapter: Annotated[str, Option(help="For --calibrate.")] = "shift-align",
    save_adapted: Annotated[
        Path | None, Option(help="Save the model that --calibrate gives, in this new file.")
    ] = None,
    reject: Reject = None,
    axis: Axis = None,
    stale_ms: Annotated[float, Option(help="No decision outlives its samples by more.")] = 250,
    wait: Wait = None,
    give_up: GiveUp = None,
) -> None:
    """Decode a live signal, until it ends or Ctrl-C."""
    loaded = emgp.load(model).rejecting(reject).with_axes(**axes_in(axis))
    method = None if calibrate is None else emgp.create("adapters", adapter)
    _check_files(method is not None, learned, save_adapted)
    choices = list(to or ())
    if publish:
        choices.append(f"lsl:name={publish}")
    if "json" not in choices and (json or not (choices or sys.stdout.isatty())):
        choices.append("json")
    with ExitStack() as stack:
        _end_as_on_ctrl_c(stack)
        sinks: list[live.Sink] = [
            stack.enter_context(closing(live.open_sink(choice, loaded))) for choice in choices
        ]
        last_event = _LastEvent(loaded) if isinstance(loaded.task, emgp.Events) else None
        if last_event:
            sinks.append(last_event)
        incoming = source_from(source, channels, rate, wait, loaded.rate)
        stack.callback(incoming.close)
        tap = (
            stack.enter_context(live.saving_signal(incoming, save_signal)) if save_signal else None
        )
        session = live.LiveSession(
            loaded, incoming, sinks, stale=stale_ms / 1000, give_up=give_up, tap=tap
        )
        if method and calibrate is not None:
            _calibrate(session, method, calibrate, save_adapted)
        if learned:
            stack.enter_context(live.keeping_learned(session.stream, learned))
        panel = Panel(not ("json" in choices and sys.stdout.isatty()))
        stack.callback(panel.clear)
        view = _View(session, last_event)
        say(f"Decoding '{incoming.name}'. Ctrl-C stops.")
        with suppress(KeyboardInterrupt):
            session.run(lambda: panel.show(view.lines))
    say(view.health())


def _end_as_on_ctrl_c(stack: ExitStack) -> None:
    """So that a termination or a closed terminal also sends a stop, and saves what was learned."""
    names = "SIGTERM", "SIGHUP", "SIGBREAK"
    for ending in (known for known in signal.Signals if known.name in names):
        if signal.getsignal(ending) == signal.SIG_DFL:  # which under nohup it is not
            signal.signal(ending, signal.default_int_handler)
            stack.callback(signal.signal, ending, signal.SIG_DFL)


def _check_files(calibrates: bool, learned: Path | None, adapted: Path | None) -> None:
    """Refuses, before the wearer makes a gesture, what could not be saved afterwards."""
    if adapted and not calibrates:
        raise emgp.EmgpError("--save-adapted needs --calibrate.")
    for path in (learned, adapted):
        if calibrates and path and path.exists():
            raise emgp.EmgpError(f"{path} exists, and --calibrate starts afresh. Name a new file.")


def _calibrate(
    session: "live.LiveSession", adapter: "emgp.Adapter", seconds: float, out: Path | None
) -> None:
    say(f"Calibrating for {seconds:g} s: make each gesture once, for about as long as the others.")
    for note in session.calibrate(adapter, seconds):
        say(note)
    if out:
        session.model.save(out)


class _LastEvent:
    """Keeps an event on the screen. It lasts one output, which a redraw would seldom meet."""

    def __init__(self, model: "emgp.Model") -> None:
        self._model, self.text = model, "no event yet"

    def __call__(self, update: "live.Update") -> None:
        for time, (index, _) in zip(update.times, live.decisions(self._model, update), strict=True):
            if index > 0:
                self.text = f"{self._model.task.names[index].upper()} at {time:.2f} s"


class _View:
    def __init__(self, session: "live.LiveSession", last_event: _LastEvent | None = None) -> None:
        self._session, self._last_event, self._loudest = session, last_event, 0.0

    def health(self) -> str:
        times = sorted(self._session.latencies) or [0.0]
        median, worst = (1000 * times[int(len(times) * share)] for share in (0.5, 0.99))
        return (
            f"Latency {median:.2f} ms (99 %: {worst:.2f} ms); {self._session.lost} samples dropped."
        )

    def lines(self) -> list[str]:
        rms, latest = self._session.rms.tolist(), self._session.latest
        self._loudest = max(self._loudest, *rms)
        lines = [f"signal  {spark(rms, self._loudest)}", self.health(), ""]
        if latest and latest.faults:
            lines[-1] = ", ".join(f"channel {name} is {why}" for name, why in latest.faults.items())
        if latest is None or latest.status != "ok":
            return [*lines, latest.status if latest else "waiting for signal"]
        model = self._session.model
        *_, (index, row) = live.decisions(model, latest)
        if self._last_event:
            lines.append(self._last_event.text)
        elif model.labels:
            lines.append(model.task.names[index].upper() if index >= 0 else "no decision")
        width = max(map(len, model.columns))
        columns = [*map(emgp.Column, model.task.names), *model.output.extras]
        for column, value in zip(columns, row, strict=True):
            if column.words:
                shown = column.word(value) or ""
            else:
                shown = f"{bar(value)} {value:.2f}" if model.labels else f"{value:8.3f}"
            lines.append(f"{column.name:<{width}} {shown}")
        return lines
