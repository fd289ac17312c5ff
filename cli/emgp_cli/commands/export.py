from enum import StrEnum
from json import dumps
from pathlib import Path
from typing import Annotated

from typer import Option

import emgp
from emgp_cli.inputs import Channels, Rate
from emgp_cli.terminal import Force, Json, progress_bar


class Target(StrEnum):
    CORTEX_M55 = "cortex-m55"
    C = "c"
    ONNX = "onnx"


def command(
    model: Path,
    target: Annotated[Target, Option(help="A Cortex-M55, any C++ compiler, or ONNX.")],
    out: Annotated[Path, Option(help="The folder to write.")],
    verify: Annotated[
        Path | None, Option(help="Build, run this recording, and compare with the host.")
    ] = None,
    rate: Rate = None,
    channels: Channels = None,
    step_ms: Annotated[float | None, Option(help="The most signal that one step takes.")] = None,
    clock_mhz: Annotated[float, Option(min=1, help="For the estimate of the load.")] = 400,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a model as firmware, as a C library or as an ONNX graph."""
    loaded = emgp.load(model)
    recording = verify and emgp.read(verify, rate, channels=channels, default_rate=loaded.rate)
    with progress_bar("export") as progress:
        figures = loaded.export(
            target.value,
            out,
            verify=recording,
            step_ms=step_ms,
            clock_mhz=clock_mhz,
            force=force,
        )
        progress(1, 1)
    print(dumps(figures, indent=1) if json else "\n".join(_lines(figures)))


def _lines(figures: dict[str, float]) -> list[str]:
    """Each line whose figures were measured."""
    kib = {f"{name}_kib": value / 1024 for name, value in figures.items()}
    lines = (
        "Block: {block_frames} frames in, {block_outputs} out, {state_values:,} values of state",
        "Flash: {program_bytes_kib:.1f} KiB of weights, plus the code",
        "RAM: {state_bytes_kib:.1f} KiB of state, plus the stack",
        "As built: {flash_bytes_kib:.1f} KiB of flash, {ram_bytes_kib:.1f} KiB of RAM in all",
        "Verified: {outputs:,.0f} outputs equal the host's (largest difference {difference:.2g})",
        "Instructions per {update_ms:g} ms update: {instructions:,.0f} on average, "
        "{most_instructions:,.0f} at most, {instructions_per_channel:,.0f} per channel",
        "Estimated load at {clock_mhz:g} MHz: {estimated_load:.2%} "
        "(emulated, at {cycles_per_instruction:g} cycles an instruction)",
    )
    known = figures | kib
    return [
        line.format(**known) for line in lines if line[line.index("{") + 1 :].split(":")[0] in known
    ]
