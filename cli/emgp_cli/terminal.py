"""Results go to standard output; messages and progress go to standard error."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

from emgp.base.messages import listening

if TYPE_CHECKING:
    from rich.console import Console

Force = Annotated[bool, typer.Option("--force", help="Replace what is there.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]

_WHOLE_NAME = 28  # characters of a row's name that a narrow terminal does not fold


@cache
def console(*, stderr: bool = True) -> Console:
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(message: str, style: str | None = None) -> None:
    console().print(message, style=style, soft_wrap=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.table import Column, Table

    table = Table(*(Column(title, overflow="fold") for title in header), box=None, pad_edge=False)
    rows = list(rows)
    for row in rows:
        table.add_row(*row)
    longest_name = max((len(row[0]) for row in rows), default=0)
    table.columns[0].no_wrap = len(header[0]) <= longest_name <= _WHOLE_NAME
    console(stderr=False).print(table)


@contextmanager
def printing_messages() -> Iterator[None]:
    """Prints the library's messages, each once."""
    said: set[str] = set()

    def say_once(message: str, level: int) -> None:
        if message not in said:
            said.add(message)
            say(message, "yellow" if level > logging.INFO else None)

    logging.getLogger("emgp").setLevel(logging.INFO)
    with listening("emgp", say_once):
        yield


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """A bar to call with (done, total). The library's latest status stands beside it."""
    from rich import progress

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[status]}", markup=False),
    )

    with progress.Progress(*columns, console=console(), redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None, status="")
        try:
            with listening("emgp.status", lambda message, _: bar.update(task, status=message)):
                yield lambda done, total: bar.update(task, completed=done, total=total, status="")
        except BaseException:
            bar.update(task, visible=False)
            raise
