import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import emgp
from emgp.files import check_output, staged
from emgp_cli.inputs import Channels, Rate, Reject
from emgp_cli.terminal import Force


def command(
    model: Path,
    file: Path,
    out: Annotated[Path | None, Option(help="A CSV file. Default: standard output.")] = None,
    rate: Rate = None,
    channels: Channels = None,
    reject: Reject = None,
    force: Force = False,
) -> None:
    """Decode a recording, with a row for each output."""
    if out:
        check_output(out, force, model, file)
    loaded = emgp.load(model).rejecting(reject)
    prediction = loaded.predict(emgp.read(file, rate, channels=channels, default_rate=loaded.rate))
    if out is None:
        prediction.write_csv(sys.stdout)
        return
    with staged(out, force=force) as draft, draft.open("w", encoding="utf-8", newline="") as table:
        prediction.write_csv(table)
