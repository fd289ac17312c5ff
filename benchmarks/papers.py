"""Runs a paper's study on the closest real data that we hold, and draws its page's picture.

    python benchmarks/papers.py PAPER [RUN...] [--device cuda] [--jobs N] [--out studies]

Each run is one `emgp study` with the settings below, and resumes where it stopped. The
picture is drawn when no RUN is named.
"""

import argparse
from pathlib import Path

import emgp
from emgp.data.catalogue import data_home
from paper_pictures import DRAW

PICTURES = Path(__file__).parents[1] / "docs" / "pictures"
SEEDS = {"grids.anchors.seeds": [0, 1, 2]}
FIRST_DAYS = {"protocol": "", "train": "session=1-11"}
NETWORKS = ["decoders", "waveform"]
LEARNED = "vq:steps=4000"
VARIANTS = ["rivals", "codebook", "ablation", "electrodes", "robustness", "calibration", "transfer"]
LEVELLED = {
    "grids.decoders.recipe": ["spar", LEARNED],
    "grids.robustness.recipe": ["spar", LEARNED],
    "grids.transfer.recipe": ["spar", LEARNED],
    "grids.rivals.recipe": [f"{LEARNED}:tokenizer={name}" for name in ("vq", "pca", "fsq")]
    + [f"spar:tokenizer={name}" for name in ("engineered", "log-rms", "spar")],
    "grids.waveform.options": {"preprocess": "", "max_epochs": 150, "patience": 20},
}
ENVELOPES = {"recipe": "spar:tokenizer=log-rms", "grids.decoders.recipe": "spar:tokenizer=log-rms"}
FIRST_DAY = {"dataset": "longterm-myo", "sessions": 1, "protocol": "within-session"}
CYCLES = {
    "dataset": "simulated-grid:subjects=3:repetitions=4:cycle_ms=1000",
    "options.decoder": "linear",  # its probes use no decoder
    "grids.retrieval.options.codes": 1024,
}
OTB = {"dataset": "otb", "data": data_home() / "formats" / "otb"}

# For each run, the grids that it keeps (all, if none is named) and its changes to the study's file.
RUNS = {
    "cema": {
        "3dc": ([], {"protocol": "cross-session"} | SEEDS),
        "myo-readings": (["anchors"], {"sessions": 1, "options.context_ms": 300} | SEEDS),
    },
    "cross-session": {
        "longterm-myo": ([], {}),
        "multiday": (
            ["encoder", "lda", "steady", "adapters"],
            FIRST_DAYS
            | {f"grids.{grid}": FIRST_DAYS for grid in ("encoder", "lda", "steady")}
            | {"unit": "session", "grids.adapters.calibration": "transductive"},
        ),
    },
    "tokenization": {
        "otb": (NETWORKS, OTB | LEVELLED),
        "grip-force": (NETWORKS, {"unit": "session"} | LEVELLED),
        "myo-leap-thumb": (NETWORKS, {"data": data_home() / "myo-leap"} | LEVELLED),
        "longterm-myo": (NETWORKS, {"sessions": 2} | LEVELLED),
        "longterm-myo-variants": ([*VARIANTS, "retrieval"], FIRST_DAY | LEVELLED),
        "myo-leap": (["decoders", "retrieval"], ENVELOPES),
        "ninapro-db1": (["decoders", "retrieval"], ENVELOPES),
        "simulated-grid": (["retrieval", "histories"], CYCLES),
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paper", choices=RUNS)
    parser.add_argument("runs", nargs="*", metavar="RUN")
    parser.add_argument("--device")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--out", type=Path, default=Path("studies"))
    asked = parser.parse_args()
    for name in asked.runs or RUNS[asked.paper]:
        only, settings = RUNS[asked.paper][name]
        found = emgp.study.run(
            asked.paper,
            out=asked.out / asked.paper / name,
            settings={"dataset": name} | settings,
            only=only,
            device=asked.device,
            jobs=asked.jobs,
        )
        print(name, found.effort, *found.failures, sep="\n")
    if not asked.runs:
        picture = DRAW[asked.paper](asked.out / asked.paper)
        picture.savefig(PICTURES / f"paper-{asked.paper}.png", dpi=100)


if __name__ == "__main__":
    main()
