import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import emgp
from emgp.files import refuse_to_overwrite
from emgp_cli.inputs import Rate
from emgp_cli.terminal import Force, Json


def command(
    model: Path,
    files: Annotated[list[Path], Argument(help="One repetition of every gesture, in any order.")],
    out: Annotated[Path, Option(help="The new model file.")],
    adapter: Annotated[str, Option(help="See: emgp plugins list")] = "shift-align",
    rate: Rate = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Fit a model to a new session, and write it as a new model."""
    old = emgp.load(model)
    if out.exists() and out.samefile(model / "model.safetensors" if model.is_dir() else model):
        raise emgp.EmgpError(f"{out} is the model to adapt, which is kept. Choose another --out.")
    refuse_to_overwrite(out, force)
    new = emgp.adapt(old, [emgp.read(file, rate, default_rate=old.rate) for file in files], adapter)
    new.save(out, force=force)
    found = new.notes[len(old.notes) :]
    print(json.dumps({"model": str(out), "found": found}) if as_json else "\n".join(found))
