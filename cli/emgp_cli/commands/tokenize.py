from pathlib import Path
from typing import Annotated

from typer import Option

import emgp
from emgp.files import refuse_to_overwrite
from emgp_cli.inputs import Rate
from emgp_cli.terminal import Force, say


def command(
    model: Path,
    file: Path,
    out: Annotated[Path, Option(help="The token file to write.")],
    plain: Annotated[bool, Option("--plain", help="Pack the bits with no entropy code.")] = False,
    rate: Rate = None,
    force: Force = False,
) -> None:
    """Turn a recording into the packets that a wearable would send."""
    from emgp.reading import read_blocks

    refuse_to_overwrite(out, force)
    loaded = emgp.load(model)
    blocks = read_blocks(file, rate, default_rate=loaded.rate)
    emgp.tokens.tokenize(loaded, blocks, out, coding="plain" if plain else "entropy", force=force)
    say(f"Wrote {out.stat().st_size:,} bytes to {out}.")
