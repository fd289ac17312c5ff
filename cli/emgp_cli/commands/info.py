import json as jsonlib
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from emgp.base.errors import EmgpError
from emgp.base.files import check_output, output_file
from emgp.base.numbers import listed
from emgp_cli.folder import show_folder
from emgp_cli.inputs import (
    Channels,
    Exclude,
    LabelColumn,
    Montage,
    Patterns,
    Rate,
    Rest,
    Stated,
    Targets,
    stated,
    stated_of_folder,
)
from emgp_cli.panel import printable
from emgp_cli.stored import stored_facts
from emgp_cli.terminal import Force, Json, print_table, say

_PLOT_MARK = rb"Drawn by emgp"


def command(
    file: Annotated[Path, Argument(help="A recording, a folder of them, a model or a token file.")],
    rate: Rate = None,
    channels: Channels = None,
    label_column: LabelColumn = None,
    targets: Targets = None,
    read: Stated = None,
    pattern: Patterns = None,
    exclude: Exclude = None,
    montage: Montage = None,
    rest: Rest = None,
    plot: Annotated[
        Path | None, Option(help="Draw the signal in this PNG, SVG or PDF file.")
    ] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Show what a file or a folder holds, how it is read, and the quality of its signal."""
    from emgp.reading.info import describe

    stored = stored_facts(file)
    if stored is not None:
        if plot:
            raise EmgpError(f"{file} is no recording, so it has no signal to draw. Drop --plot.")
        _show(
            stored, {key.replace("_", " "): _as_text(value) for key, value in stored.items()}, json
        )
        return
    options: dict[str, Any] = {
        "rate": rate,
        "channels": channels,
        "label_column": label_column,
        "targets": targets,
    }
    options |= {"pattern": pattern, "exclude": exclude, "montage": montage, "rest": rest}
    if file.is_dir():
        if plot:
            raise EmgpError(f"{file} is a folder. Name one of its files, or drop --plot.")
        show_folder(file, stated_of_folder(read, **options), json)
        return
    if pattern or exclude or rest:
        raise EmgpError(
            "--pattern, --exclude and --rest describe a folder. Name one, or drop them."
        )
    if plot:
        check_output(plot, force, _PLOT_MARK, [file])
    recording, facts = describe(file, stated(read, **options))
    if plot:
        from emgp.report.signal import save_plot

        with output_file(plot, force, _PLOT_MARK) as draft:
            save_plot(recording, facts["quality"], draft)
        say(f"Wrote {plot}.")
    _show(facts, _summary(facts), json)
    if json:
        return
    print()
    rows = (
        [
            printable(c["name"]),
            f"{c['rms']:.4g}",
            f"{c['floor']:.4g}",
            *(f"{c[k]:.1%}" for k in ("missing", "clipped", "mains")),
            ", ".join(c["problems"]),
        ]
        for c in facts["quality"]
    )
    print_table(["channel", "RMS", "floor", "missing", "clipped", "mains", "problems"], rows)


def _show(facts: dict[str, Any], summary: dict[str, str], json: bool) -> None:
    if json:
        print(jsonlib.dumps(facts, indent=2, default=str))
        return
    for title, text in summary.items():
        if text:
            print(f"{title:<12} {printable(text)}")


def _summary(facts: dict[str, Any]) -> dict[str, str]:
    from emgp.reading import RateOrigin

    by_reason: dict[str, list[str]] = {}
    for column in facts["left_out"]:
        by_reason.setdefault(column["why"], []).append(column["name"])
    targets, held = listed(facts["targets"]), facts["held"]
    return {
        "format": facts["format"],
        "description": facts["description"],
        "signal": f"{len(facts['channels'])} channels, {facts['samples']} samples at "
        f"{facts['rate']:.7g} Hz, {facts['duration']:.3f} s",
        "rate": RateOrigin[facts["rate_origin"].upper()]
        + (f"; each value is held for about {held} rows" if held > 1 else ""),
        "unit": facts["unit"] or "unknown",
        "montage": listed(facts["montage"]),
        "labels": listed(
            [f"{name} ({seconds:.1f} s)" for name, seconds in facts["labels"].items()]
        ),
        "targets": targets and f"{targets}, in {facts['target_unit'] or 'an unknown unit'}",
        "factors": "; ".join(f"{name}: {_as_text(own)}" for name, own in facts["factors"].items()),
        "annotations": str(facts["annotations"] or ""),
        "gaps": listed([f"at {seconds:.3f} s" for seconds in facts["gaps"]]) or "none",
        "mains": f"{facts['mains_hz']} Hz" if facts["mains_hz"] else "none seen",
        "left out": "; ".join(f"{listed(names)} ({why})" for why, names in by_reason.items()),
    }


def _as_text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}={entry}" for key, entry in value.items())
    if isinstance(value, list):
        return listed(value)
    return (
        "unknown" if value is None else f"{value:.7g}" if isinstance(value, float) else str(value)
    )
