"""Each cost in docs/results/devices.md is measured, and is its own budget.

The counts are deterministic. With EMGP_WRITE_FIGURES=1 the rows are written instead of checked.
"""

import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import emgp
from emgp.data.catalogue import open_dataset
from emgp.export.chips import CORTEX_M55
from exported import needs
from workloads import armband, grid

pytestmark = needs(CORTEX_M55, "clang-19")

PAGE = Path(__file__).parents[2] / "docs" / "results" / "devices.md"
TOLERANCE = 0.05
SMALL_CHIP = {"instructions": 1_000_000, "ram_bytes": 64 * 1024, "flash_bytes": 128 * 1024}
LIMITS = {
    ("`steady`", "M4F"): SMALL_CHIP,
    ("`steady`", "M55"): {"instructions": 300_000},
    ("Continuous `cema`", "M4F"): {"instructions": 500_000},
    # 14,500 to three figures, so that 320 fit. The count moves a little with the fitted codebook.
    ("SPAR as in the paper", "M55"): {"instructions_per_channel": 14_549},
}
"""The figures that no tolerance and no rewriting of the page may pass."""
CONTINUOUS = "cema:memory=continuous:max_epochs=2"


def turned_band(real):
    """`steady` on another day, while it finds that the band is three electrodes round."""
    model, _ = armband(real("3dc"), "steady")
    trials = open_dataset("3dc", real("3dc") / "Participant2").load("2", "test")[1:8]
    samples = np.roll(np.concatenate([trial.samples[1000:2600] for trial in trials]), 3, axis=1)
    outputs = model.predict(samples)
    assert "placing" in outputs.status
    assert outputs.labels[-1] == trials[-1].labels[0]
    return model, samples


def adapted(real):
    model, _ = armband(real("3dc"), "log-lda")
    trials = emgp.create("datasets", "3dc", real("3dc")).load("2", "test")[:11]
    turned = [replace(trial, samples=np.roll(trial.samples, 2, axis=1)) for trial in trials]
    model = emgp.adapt(model, turned, "shift-align")
    assert "reorder" in {op.name for op in model.program.walk()}
    return model, turned[1].samples


def vq(real):
    model, samples = grid(real("formats"), "vq:steps=10", channels=64)
    return model, samples[:2200]


WORK = {
    "`steady`": lambda real: armband(real("3dc"), "steady"),
    "`steady`, band turned": turned_band,
    "Continuous `cema`": lambda real: armband(real("3dc"), CONTINUOUS, 8, 3000),
    "Continuous `cema`, `contact=false`": lambda real: armband(
        real("3dc"), f"{CONTINUOUS}:contact=false", 8, 3000
    ),
    "`log-lda`, adapted": adapted,
    "SPAR as in the paper": lambda real: grid(real("formats"), "spar:codes=1024"),
    "SPAR at 1.5 bits": lambda real: grid(real("formats"), "spar"),
    "Lean SPAR": lambda real: grid(real("formats"), "spar:codes=1024:lean=true"),
    "Lean SPAR, `contact=false`": lambda real: grid(
        real("formats"), "spar:codes=1024:lean=true:contact=false"
    ),
    "Lean SPAR from 2,048 Hz": lambda real: grid(
        real("formats"), "spar:codes=1024:lean=true", 2048
    ),
    "`vq`, barely trained": vq,
}


def rows():
    """The cells of each line of the page's tables that starts with a piece of work."""
    lines = PAGE.read_text(encoding="utf-8").splitlines()
    tables = [line.strip("| ").split(" | ") for line in lines if line.startswith("| ")]
    return [cells for cells in tables if cells[0] in WORK]


def rounded(count):
    return f"{float(f'{count:.3g}'):,.0f}"


def measured(figures, tokens):
    """A row's cells from the compiler on. Tokens are counted for one channel and one update."""
    mean, most = figures["instructions"], figures["most_instructions"]
    if tokens:
        share = figures["instructions_per_channel"] / (mean * figures["update_ms"] / 100)
        mean, most = figures["instructions_per_channel"], most * share
    return [
        re.sub(r"\.\d+\.\d+", "", figures["compiler"]),
        rounded(mean),
        rounded(most),
        f"{100 * figures['estimated_load']:.3g} %",
        f"{figures['ram_bytes'] / 1024:,.1f} KiB",
        f"{figures['flash_bytes'] / 1024:,.0f} KiB",
    ]


def numbers(cells):
    return [float(cell.split()[0].replace(",", "")) for cell in cells]


@pytest.mark.parametrize("row", rows(), ids=lambda row: " ".join(row[:3]).replace("`", ""))
def test_the_figure_holds(row, real, tmp_path):
    work, core, compiler, *stated = row
    model, samples = WORK[work](real)
    target = f"cortex-{core.lower().removesuffix('f')}:optimize={compiler.rpartition('-')[2]}"
    figures = model.export(target, tmp_path, verify=samples)
    cells = measured(figures, model.sends_tokens)
    if cells[0] == compiler:
        for name, limit in LIMITS.get((work, core), {}).items():
            assert figures[name] <= limit, name
    if os.getenv("EMGP_WRITE_FIGURES"):
        text = PAGE.read_text(encoding="utf-8")
        text = text.replace(" | ".join(row), " | ".join([work, core, *cells]))
        PAGE.write_text(text, encoding="utf-8")
        return
    if cells[0] != compiler:
        pytest.skip(f"the figure is for {compiler}, and this is {cells[0]}")
    assert numbers(cells[1:]) == pytest.approx(numbers(stated), rel=TOLERANCE)


def test_the_page_has_every_piece_of_work():
    assert {row[0] for row in rows()} == WORK.keys()
