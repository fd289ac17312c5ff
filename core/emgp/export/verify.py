"""Building an exported library, running a recording through it, and comparing with the host."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emgp.base.errors import EmgpError
from emgp.data.spec import Chunk
from emgp.export.chips import Chip, call, compiler_name, require
from emgp.export.library import Library
from emgp.export.project import write_board

log = logging.getLogger("emgp")
status = logging.getLogger("emgp.status")

CYCLES_PER_INSTRUCTION = 1.7
"""An estimate. A load, a store, a fused multiply-add or a vector instruction takes two or more."""


@dataclass(frozen=True)
class Verification:
    """What a run on a chip showed.

    Attributes:
        outputs: How many it gave, of which `different` lack the host's bits.
        compiler: That of the library, with its version and optimisation level.
        instructions: For each whole update of `update_ms`, from the first output on.
        flash: The library's bytes once linked, with what it takes from the C library.
        ram: Its bytes of state, and the most that the stack held. These three need a board.
    """

    outputs: int
    different: int
    largest_difference: float
    compiler: str
    update_ms: float
    instructions: NDArray[np.int64] = field(repr=False)
    flash: int | None = None
    ram: int | None = None

    def load(self, clock_mhz: float) -> float:
        """The estimated share of the core's time."""
        cycles = float(self.instructions.mean()) * CYCLES_PER_INSTRUCTION
        return cycles / (clock_mhz * 1000 * self.update_ms)


def verify(library: Library, folder: Path, samples: NDArray[Any], chip: Chip) -> Verification:
    """Runs `samples` `(time, channels)` through the `library` that was written into `folder`.

    An update is the time between packets, or 100 ms for a model that makes its own decisions.
    """
    require(chip.missing())
    firmware, frames, compiler = library.firmware, np.asarray(samples, np.float32), chip.compiler()
    spec = firmware.input
    update = spec.rate / firmware.output.rate if firmware.packets else spec.frames(100)
    edges = np.arange(0, len(frames) + float(update), float(update)).round().astype(np.int32)
    flash = ram = None
    with TemporaryDirectory() as scratch:
        work = Path(scratch)
        frames.tofile(work / "samples.f32")
        np.diff(edges.clip(max=len(frames))).tofile(work / "updates.i32")
        status.info("Building")
        command = [*compiler, "-ffunction-sections", "-fdata-sections"]
        objects = compile_all(command, folder, library.sources(), work)
        _link_harness(library, folder, objects, chip, work)
        status.info("Running %.1f s of signal", len(frames) / spec.rate)
        *ticks, stack = map(int, call([*chip.launcher, work / "verify"], work).split())
        device = np.fromfile(work / "outputs.f32", np.float32)
        if chip.board:
            code, data, zeros = _linked_size(library, objects, chip, work)
            flash, ram = code + data, data + zeros + stack

    host = firmware.program.start(spec.width).push(frames)
    gaps = differences(device, host)
    steady = (edges[:-1] >= float(firmware.output.start * spec.rate)) & (edges[1:] <= len(frames))
    # An emulated instruction takes 1 ns.
    counts = np.array(ticks, np.int64) * 10**9 // (chip.board.clock_hz if chip.board else 1)
    return Verification(
        len(host),
        int(gaps.any(axis=1).sum()),
        float(gaps.max(initial=0)),
        f"{compiler_name(compiler)} -{chip.level}",
        float(1000 * update / spec.rate),
        counts[steady],
        flash,
        ram,
    )


def differences(device: Chunk, host: Chunk) -> Chunk:
    """How far each value is from the host's `(time, columns)`; infinity where only one is NaN.

    It warns if the host has no valid output to compare.
    """
    if device.size != host.size:
        raise EmgpError(f"The device gave {device.size} values, but the host {host.size}.")
    if np.isnan(host[:, 0]).all():
        log.warning(
            "The model withholds every output of this recording, so the check says nothing of its "
            "weights or its cost. Verify on a recording that it decodes."
        )
    device = device.reshape(host.shape)
    same = (device == host) | (np.isnan(device) & np.isnan(host))
    gaps = np.subtract(device, host, out=np.zeros_like(host), where=~same)
    return np.where(np.isnan(gaps), np.inf, abs(gaps))


def compile_all(
    command: Sequence[str], folder: Path, sources: Sequence[str], work: Path
) -> list[Path]:
    """Compiles the `sources` of `folder` as C++, on every core, into objects in `work`.

    A compiler cache is used if CMake's variable `CMAKE_CXX_COMPILER_LAUNCHER` names one.
    """
    cache = filter(None, os.getenv("CMAKE_CXX_COMPILER_LAUNCHER", "").split(";"))
    start = [*cache, *command, "-x", "c++", "-c"]
    objects = [work / f"{number}.o" for number in range(len(sources))]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda file, to: call([*start, file, "-o", to], folder), sources, objects))
    return objects


def _link_harness(
    library: Library, folder: Path, objects: Sequence[Path], chip: Chip, work: Path
) -> None:
    library.copy("device/verify.c", work / "verify.c")
    options = ["-O2", f"-I{folder.absolute()}"]
    if chip.board:
        write_board(library, work, chip)
        options += ["-DON_BOARD", "-Iarm"]
    call(
        [*chip.gcc_command(), *options, "verify.c", *objects, *chip.start_up, "-o", "verify"], work
    )


def _linked_size(library: Library, objects: Sequence[Path], chip: Chip, work: Path) -> list[int]:
    """The bytes of code and constants, of data and of zeros in an image of the library alone."""
    kept = [f"-Wl,-u,{name}" for name in library.interface()]
    options = ["-nostartfiles", f"-Wl,--gc-sections,-e,{library.prefix}_init", *kept]
    call([*chip.gcc_command(), *options, *objects, "-lm", "-o", "alone"], work)
    table = call([f"{chip.triple}-size", "alone"], work)
    return [int(size) for size in table.splitlines()[1].split()[:3]]
