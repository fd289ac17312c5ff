from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Option

import emgp
from emgp.base.files import numbered_folder
from emgp.base.numbers import format_number
from emgp.base.options import parse_options, split_options
from emgp_cli import inputs
from emgp_cli.inputs import Device, names_of
from emgp_cli.panel import printable
from emgp_cli.terminal import Force, Json, print_table, progress_bar, say

_CONDITION = "FACTOR=VALUES"
_MOST_VALUES = 16  # of a factor in the terminal; the report has any number


def command(
    plugin: Annotated[
        str | None,
        Option(
            help="The recipe; see `emgp plugins`. Default: steady, or events for brief cues.",
            autocompletion=names_of("recipes"),
        ),
    ] = None,
    dataset: Annotated[
        str | None,
        Option(
            help="See `emgp datasets`. Default: simulated.", autocompletion=names_of("datasets")
        ),
    ] = None,
    data: Annotated[Path | None, Option(help="The folder that holds the recordings.")] = None,
    pattern: inputs.Patterns = None,
    exclude: inputs.Exclude = None,
    rate: inputs.Rate = None,
    montage: inputs.Montage = None,
    channels: inputs.Channels = None,
    label_column: inputs.LabelColumn = None,
    targets: inputs.Targets = None,
    rest: inputs.Rest = None,
    read: inputs.Stated = None,
    protocol: Annotated[
        str | None,
        Option(
            help="cross-subject, cross-session, within-session, leave-one-out:by=FACTOR "
            "or k-fold:k=5.",
            autocompletion=names_of("protocols"),
        ),
    ] = None,
    train: Annotated[
        list[str] | None, Option(metavar=_CONDITION, help="What to train on, as in day=2-8,10.")
    ] = None,
    test: Annotated[
        list[str] | None, Option(metavar=_CONDITION, help="What to test on. Default: the rest.")
    ] = None,
    only: inputs.Only = None,
    adapter: Annotated[
        str | None,
        Option(help="Calibrate on each test session's start.", autocompletion=names_of("adapters")),
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="An option of the recipe.")
    ] = None,
    seed: int = 0,
    jobs: Annotated[int | None, Option(help="Fits at once. Default: one for each core.")] = None,
    device: Device = None,
    out: Annotated[Path | None, Option(help="Default: a new folder in runs/.")] = None,
    force: Force = False,
    final: Annotated[bool, Option("--final", help="Refit the saved model on all data.")] = False,
    json: Json = False,
) -> None:
    """Train and score a decoder, and save the model and a report."""
    description = inputs.stated_of_folder(
        read,
        pattern=pattern,
        exclude=exclude,
        rate=rate,
        montage=montage,
        channels=channels,
        label_column=label_column,
        targets=targets,
        rest=rest,
    )
    plugin = plugin or _recipe_for(data)
    new = numbered_folder(Path("runs", split_options(plugin)[0]))
    with nullcontext(out) if out else new as out, progress_bar(plugin) as progress:
        result = emgp.run(
            plugin,
            dataset=dataset,
            data=data,
            protocol=protocol,
            train=train,
            test=test,
            only=only,
            adapter=adapter,
            options=parse_options(settings or ()),
            seed=seed,
            jobs=jobs,
            device=device,
            final=final,
            out=out,
            force=force,
            progress=progress,
            **description,
        )
    about = result.about
    for note in result.notes:
        say(note, "yellow")
    if json:
        print(result.json())
    elif result.is_tested:
        summary, kind = result.summary(), " (simulated data)" if about["simulated"] else ""
        folds = f"{len(result.folds)} fold{'s' * (len(result.folds) > 1)}"
        print(f"{plugin} on {about['data']['name']}{kind}, {about['protocol']}, {folds}")
        rows = [[name, *cells] for name, cells in summary.headlines.items()]
        print_table(["mean ± SD", *summary.columns], [*rows, *summary.figures.items()])
        _print_by_factor(result, list(summary.headlines)[:3])
    models = "each person's model in folds/" if result.is_personal else "the model"
    say(f"Wrote {out / 'report.html'}, with {models} and results.json beside it.")


def _recipe_for(data: Path | None) -> str:
    """`emgp record` notes in each session's folder how its gestures were cued."""
    kinds = {takes.kind for takes in emgp.live.Takes.under(data)} if data else set()
    return "events" if kinds == {"brief"} else "steady"


def _print_by_factor(result: "emgp.Result", scores: list[str]) -> None:
    for factor, values in result.by.items():
        if len(values) <= _MOST_VALUES:
            rows = [
                [printable(value), *(format_number(own.get(score)) for score in scores)]
                for value, own in values.items()
            ]
            print()
            print_table([factor, *scores], rows)
