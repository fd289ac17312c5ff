from json import dumps
from pathlib import Path
from string import Formatter
from typing import Annotated, Any

from typer import Option

import emgp
from emgp.base.options import split_options
from emgp_cli.inputs import Axis, Channels, Rate, Stated, axes_in, names_of, stated
from emgp_cli.terminal import Force, Json, progress_bar, say

_LINES = (
    "Block: {block_frames} frames in, {block_outputs} out, {state_values:,} values of state",
    "Flash: {program_bytes:.1f} KiB of weights, plus the code",
    "RAM: {state_bytes:.1f} KiB of state, plus the stack",
    "Built for {core} by {compiler}",
    "Module: {wasm_bytes:.1f} KiB",
    "As built: {flash_bytes:.1f} KiB of flash, {ram_bytes:.1f} KiB of RAM in all",
    "Verified: {outputs:,.0f} outputs equal the host's (largest difference {difference:.2g})",
    "{tipped:,} more differ, where rounding tipped a close decision",
    "Instructions: {instructions:,.0f} for 100 ms, on average",
    "In an update of {update_ms:g} ms: {most_instructions:,.0f} at most, "
    "{instructions_per_channel:,.0f} per channel on average",
    "Estimated load at {clock_mhz:g} MHz: {estimated_load:.2%} "
    "(emulated, at {cycles_per_instruction:g} cycles an instruction)",
)


def command(
    model: Path,
    target: Annotated[
        str,
        Option(
            help="cortex-m4, cortex-m33, cortex-m55, arduino, wasm, c, onnx, or another of "
            "`emgp plugins`. For two models in one image, name each: cortex-m4:name=left.",
            autocompletion=names_of("export_targets"),
        ),
    ],
    out: Annotated[
        Path | None, Option(help="The folder to write; by default, the target's name.")
    ] = None,
    verify: Annotated[
        Path | None, Option(help="Build, run this recording, and compare with the host.")
    ] = None,
    rate: Rate = None,
    channels: Channels = None,
    read: Stated = None,
    axis: Axis = None,
    step_ms: Annotated[float | None, Option(help="The most signal that one step takes.")] = None,
    clock_mhz: Annotated[
        float | None,
        Option(min=1, help="For the estimate of the load; by default, the chip's usual."),
    ] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a model as firmware, as a C library, as WebAssembly or as an ONNX graph."""
    loaded = emgp.load(model).with_axes(**axes_in(axis))
    folder = out or Path(split_options(target)[0])
    recording = None
    if verify:
        description = stated(read, rate=rate, channels=channels)
        recording = emgp.read(verify, default_rate=loaded.rate, labels=False, **description)
    with progress_bar("export") as progress:
        figures = loaded.export(
            target, folder, verify=recording, step_ms=step_ms, clock_mhz=clock_mhz, force=force
        )
        progress(1, 1)
    print(dumps(figures, indent=1) if json else "\n".join(_lines(figures)))
    say(f"Wrote the folder {folder}.")


def _lines(figures: dict[str, Any]) -> list[str]:
    """Each sentence whose figures were all measured, and then the other figures."""
    in_kib = {name: value / 1024 for name, value in figures.items() if name.endswith("_bytes")}
    lines: list[str] = []
    said: set[str] = set()
    for line in _LINES:
        names = {name for _, name, _, _ in Formatter().parse(line) if name}
        if names <= figures.keys():
            lines.append(line.format(**figures | in_kib))
            said |= names
    return lines + [f"{name}: {value}" for name, value in figures.items() if name not in said]
