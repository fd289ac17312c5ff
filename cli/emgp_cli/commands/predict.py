import sys
from pathlib import Path
from typing import Annotated, TextIO

from typer import Option

import emgp
from emgp.files import check_output, staged
from emgp_cli.inputs import Channels, Rate, Reject
from emgp_cli.terminal import Force


def command(
    model: Path,
    file: Path,
    out: Annotated[Path | None, Option(help="The file to write. Default: standard output.")] = None,
    rate: Rate = None,
    channels: Channels = None,
    reject: Reject = None,
    force: Force = False,
    as_json: Annotated[
        bool, Option("--json", help="Write JSON lines, as `emgp stream` does, in place of CSV.")
    ] = False,
) -> None:
    """Decode a recording, with a row for each output."""
    if out:
        check_output(out, force, model, file)
    loaded = emgp.load(model).rejecting(reject)
    prediction = loaded.predict(emgp.read(file, rate, channels=channels, default_rate=loaded.rate))

    def write_json(lines: TextIO) -> None:
        from emgp.live import JsonLines, Update

        JsonLines(lines, loaded)(
            Update(prediction.values.tolist(), prediction.times.tolist(), "ok")
        )

    write = write_json if as_json else prediction.write_csv
    if out is None:
        write(sys.stdout)
        return
    with staged(out, force=force) as draft, draft.open("w", encoding="utf-8", newline="") as table:
        write(table)
