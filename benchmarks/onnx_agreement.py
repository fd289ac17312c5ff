"""How closely ONNX graphs follow their models on real recordings, for docs/results/onnx.md.

The first session of each set's first two people trains. Their later ones are joined and played for
up to ten minutes: as recorded, and with the band turned and then an electrode going flat.
"""

import logging
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import emgp
from electrodes import people
from emgp_plugins.onnx.file import run_onnx

SETS = "3dc", "myo-armband", "myo-readings", "ninapro-db1"


def mistreated(samples):
    turned = np.roll(samples, 3, axis=1)
    turned[len(turned) * 3 // 4 :, 1] = 0
    return turned


def compared(model, samples, folder):
    """The outputs, how many have other labels or values, and the graph's share of real time."""
    start = time.process_time()
    graph = run_onnx(Path(folder, "model.onnx"), samples)
    load = (time.process_time() - start) * model.rate / len(samples)
    host = model.stream().push(samples).values[: len(graph)]
    graph = graph[: len(host)]
    labels = model.task.decode(graph) != model.task.decode(host)
    values = ~np.isclose(graph, host, rtol=0, atol=0.005, equal_nan=True).all(axis=1)
    return len(host), labels.sum(), values.sum(), load


def row(recipe, name):
    runs = []
    for _, (first, *later) in islice(people(name), 2):
        model = emgp.fit(recipe, [replace(take, targets=None, target_names=()) for take in first])
        samples = np.concatenate([take.samples for session in later for take in session])
        samples = np.float32(samples[: int(600 * model.rate)])
        with TemporaryDirectory() as folder:
            model.export("onnx", folder)
            runs += [compared(model, played, folder) for played in (samples, mistreated(samples))]
    *counts, load = np.array(runs).T
    cells = [f"{count.sum():,.0f}" for count in counts]
    print(f"| `{recipe}` | `{name}` | {' | '.join(cells)} | {load.mean():.1%} |", flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for recipe in ("steady", "lda"):
        for name in SETS:
            row(recipe, name)
