"""The papers' studies on generated folders in the layouts of MECLab, NinaPro DB6 and emg2pose.

    python benchmarks/study_scale.py whole     # every grid and analysis, on short files
    python benchmarks/study_scale.py real      # each kind of fit, on files of the real length
    python benchmarks/study_scale.py growth    # memory against the number of sessions
    python benchmarks/study_scale.py rates     # the full networks' CPU time for an hour of signal

Each line gives the CPU time and the peak resident memory of the parent and of a worker. The
signal is noise whose strength follows the truth, so the scores mean nothing.
docs/results/studies.md has the figures.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import h5py
import numpy as np
import psutil
from scipy.io import savemat

import emgp
from emgp.data.catalogue import open_dataset

DATASETS = {"cema": "meclab", "cross-session": "ninapro-db6", "tokenization": "emg2pose"}
POSE_ROW = [("time", "f8"), ("joint_angles", "f4", 20), ("emg", "f4", 16)]


def gestures(labels, channels, rng):
    """Noise with a pattern of strengths for each label."""
    patterns = np.random.default_rng(0).lognormal(0, 0.5, (12, channels)).astype(np.float32)
    return rng.standard_normal((len(labels), channels), np.float32) * patterns[labels]


def write_meclab(root, people, sessions, files, length=1.0):
    """The real set has 30 people, 4 sessions and 6 files: 28 motions of 3 s, between rests."""
    rng = np.random.default_rng(0)
    for person, session, take in np.ndindex(people, sessions, files):
        order = np.concatenate([rng.permutation(7) + 1 for _ in range(4)])
        order = order[: max(round(28 * length), 7)]
        held, rest = round(84 * 3000 * length / len(order)), round(5.15 * 3000 * length)
        labels = np.pad(order.repeat(held), rest, constant_values=7)
        starts = [1, *(1 + rest + held * np.arange(len(order))), len(labels)]
        folder = root / f"subject{person + 1}" / f"session{session + 1}"
        folder.mkdir(parents=True, exist_ok=True)
        samples = gestures(labels, 8, rng).astype(float)
        savemat(folder / f"t{take + 1}d.mat", {"data": samples})
        savemat(folder / f"t{take + 1}i.mat", {"motion": [-1, *order, -1], "data_indx": starts})


def write_db6(root, people, names, length=1.0):
    """The real set has 10 people and 10 files: 7 grasps of 4 s, 12 times, with as much rest."""
    rng, held = np.random.default_rng(0), round(4 * 2000 * length)
    trials = np.column_stack([np.repeat([1, 3, 4, 6, 9, 10, 11], 12), np.zeros(84, int)])
    labels = trials.ravel().repeat(held).astype(np.int8)
    repetitions = np.tile(np.arange(1, 13, dtype=np.int8), 7).repeat(2 * held)
    for person in range(1, people + 1):
        for name in names:
            emg = 1e-5 * gestures(labels, 16, rng)
            emg[:, 8:10] = 0
            folder = root / f"DB6_s{person}_{'a' if name < 'D4' else 'b'}"
            folder.mkdir(parents=True, exist_ok=True)
            columns = {"restimulus": labels[:, None], "rerepetition": repetitions[:, None]}
            savemat(folder / f"S{person}_{name}.mat", {"emg": emg, **columns})


def write_emg2pose(root, splits, sessions, files, length=1.0):
    """The real set has 193 people and 25,253 files of about a minute. `splits` is by person."""
    rng, count = np.random.default_rng(0), round(56 * 2000 * length)
    mixing = rng.normal(size=(20, 16)) / 6
    lines = ["session,user,stage,side,filename,split,generalization"]
    root.mkdir(parents=True, exist_ok=True)
    for person, session, take in np.ndindex(len(splits), sessions, files):
        rows = np.zeros(count, POSE_ROW)
        rows["time"] = np.arange(count) / 2000
        angles = np.sin(rows["time"][:, None] * rng.uniform(1, 4, 20) + rng.uniform(0, 6, 20))
        rows["emg"] = np.exp(angles @ mixing) * rng.standard_normal((count, 16), np.float32)
        rows["joint_angles"] = angles
        rows["joint_angles"][count // 2 :][: count // 20] = 0  # the tracking failed
        name, side = f"u{person}-s{session}-{take}", ("left", "right")[take % 2]
        with h5py.File(root / f"{name}.hdf5", "w") as file:
            file["emg2pose/timeseries"] = rows
        lines.append(f"s{session},u{person},stage{take},{side},{name},{splits[person]},user")
    (root / "metadata.csv").write_text("\n".join(lines))


def only(*grids):
    return [part for grid in grids for part in ("--only", grid)]


def setting(settings):
    """The command's arguments for a dictionary of keys."""
    arguments = []
    for key, value in settings.items():
        if isinstance(value, dict):
            arguments += setting({f"{key}.{inner}": own for inner, own in value.items()})
        else:
            arguments += ["--set", f"{key}={json.dumps(value)}"]
    return arguments


def briefly(*recipes, steps=4):
    """The recipes, with so many steps for a learned tokenizer."""
    return [f"{name}:steps={steps}" if name.startswith("vq") else name for name in recipes]


def whole(study, data):
    """Every grid point, with one seed and one epoch, on few and short files."""
    if study == "cema":
        write_meclab(data, 2, 1, 2, length=0.1)
        yield "every grid", setting({"options.max_epochs": 1, "grids.anchors.seeds": [0]})
    elif study == "cross-session":
        write_db6(data, 1, ["D1_T1", "D4_T1"], length=0.08)
        changes = {
            f"grids.{grid}.options.max_epochs": 1 for grid in ("encoder", "adapters", "budgets")
        }
        yield "every grid", setting(changes)
    else:
        write_emg2pose(data, ["train", "val", "test"], 2, 1, length=0.15)
        decoders = ["spatial-tcn", "tcn:millions=7.5", "transformer:millions=7.5"]
        rivals = "vq:tokenizer=pca", "vq:tokenizer=fsq"
        rivals += "spar:tokenizer=engineered", "spar:tokenizer=log-rms"
        both = briefly("spar", "vq")
        changes = {
            "options.decoder": "spatial-tcn:max_epochs=1",
            "grids.decoders.options.decoder": ["linear", *(f"{d}:max_epochs=1" for d in decoders)],
            "grids.waveform.options.max_epochs": 1,
            "grids.rivals.recipe": [*both, *briefly(*rivals)],
            "grids.histories.probes": "histories:method=pca",
            "grids.unseen.protocol": ["within-session:sessions=1", "cross-session"],
            **{f"grids.{grid}.recipe": both for grid in ("decoders", "robustness", "transfer")},
        }
        yield "every grid", setting(changes)


def real(study, data):
    """Each kind of fit and of measurement once, on files of the real length."""
    if study == "cema":
        write_meclab(data, 3, 1, 2)
        one = {"options.max_epochs": 1, "options.context_ms": 300, "grids.anchors.seeds": [0]}
        for grid, recipe in ("anchors", "cema"), ("smoothing", "ct"):
            yield recipe, only(grid) + setting(one | {f"grids.{grid}.recipe": recipe})
    elif study == "cross-session":
        write_db6(data, 1, ["D1_T1", "D4_T1"])
        yield "lda, steady", only("lda", "steady")
        one = {"options.max_epochs": 1, "calibration": "first", "adapter": "feature-align"}
        one = {f"grids.adapters.{key}": value for key, value in one.items()}
        yield "encoder, feature-align", only("adapters") + setting(one)
        write_db6(data, 1, [f"D{day}_T{take}" for day in range(1, 6) for take in (1, 2)])
        one = {"recipe": "lda", "calibration": "transductive", "adapter": "feature-align"}
        yield (
            "all ten files, lda, feature-align",
            only("adapters") + setting({"grids.adapters": one}),
        )
    else:
        write_emg2pose(data, ["train", "val", "test"], 1, 2)
        one = {"options.decoder": "spatial-tcn:max_epochs=1", "grids.robustness.recipe": "spar"}
        yield (
            "spar, probes",
            only("robustness", "retrieval")
            + setting(one | {"grids.retrieval.options.codes": 1024}),
        )
        one = {"recipe": briefly("vq"), "options.decoder": "transformer:millions=7.5:max_epochs=1"}
        yield (
            "vq, transformer",
            only("decoders") + setting({f"grids.decoders.{k}": one[k] for k in one}),
        )


def growth(study, data):
    """One kind of fit with 1, 2 and 4 times the sessions, of the real length."""
    if study == "cema":
        write_meclab(data, 2, 16, 1)
        one = {"recipe": "cnn", "options.max_epochs": 1, "options.context_ms": 100}
        arguments = only("no-history") + setting({f"grids.no-history.{k}": one[k] for k in one})
        for sessions in 4, 8, 16:
            yield f"{2 * sessions} sessions", arguments + setting({"sessions": sessions})
    elif study == "cross-session":
        write_db6(data, 4, ["D1_T1", "D4_T1"])
        arguments = only("lda") + setting({"grids.lda.protocol": "cross-session"})
        for people in 1, 2, 4:
            yield f"{2 * people} sessions", arguments + setting({"subjects": people})
    else:
        write_emg2pose(data, ["train", "test"], 16, 1)
        one = {"options.decoder": "tcn:millions=0.02:max_epochs=1", "unit": ""}
        arguments = only("codebook") + setting(one | {"grids.codebook.options.codes": 16})
        for sessions in 4, 8, 16:
            yield f"{2 * sessions} sessions", arguments + setting({"sessions": sessions})


def rates(study, data):
    """Prints what an epoch and a test cost at the networks' full size, from one short recording."""
    from emgp.nn.training import Trainer

    if study == "cema":
        write_meclab(data, 1, 1, 1)
        recipes = [f"{name}:context_ms=500:max_epochs=1" for name in ("cnn", "ct", "cema")]
    elif study == "cross-session":
        write_db6(data, 1, ["D1_T1"], length=0.04)
        recipes = ["montage:max_epochs=1"]
    else:
        write_emg2pose(data, ["train"], 1, 1, length=1.15)  # an epoch is ten batches, its least
        large = "tcn:millions=7.5", "transformer:millions=7.5"
        recipes = [f"spar:codes=16,{name}:max_epochs=1" for name in ("spatial-tcn", *large)]
    dataset, epoch, spent = open_dataset(DATASETS[study], data), Trainer.epoch, []
    (recording,) = dataset.load(*dataset.sessions()[0])
    hours = len(recording) / recording.rate / 3600

    def timed(trainer, tape):
        start = time.process_time()
        loss = epoch(trainer, tape)
        spent.append(time.process_time() - start)
        return loss

    for recipe in recipes:
        name, _, decoder = recipe.partition(",")
        with patch.object(Trainer, "epoch", timed):
            model = emgp.fit(name, dataset, {"decoder": decoder} if decoder else {})
        stream, start = model.stream(), time.process_time()
        stream.push(recording.samples)
        test, training = (time.process_time() - start) / hours, spent[-1] / (0.75 * hours)
        print(f"{recipe}: CPU-s for an hour, {training:.1f} in an epoch, {test:.1f} in a test")


def with_small_limits(folder):
    """An environment whose processes keep a sixteenth of what they usually do in memory."""
    (folder / "sitecustomize.py").write_text(
        "import emgp.base.scratch, emgp.evaluation.recent, emgp.stages.training_data\n"
        "emgp.base.scratch.IN_MEMORY_BYTES //= 16\n"
        "emgp.evaluation.recent.KEPT_BYTES //= 16\n"
        "emgp.stages.training_data.KEPT_BYTES //= 16\n"
    )
    return {**os.environ, "PYTHONPATH": str(folder)}


def watched(command, environment):
    """Runs a command, and gives a line of figures. Memory is read every 20 ms."""
    parent = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    peaks, seconds, family, turn = {parent.pid: 0}, {}, [parent], 0
    while parent.poll() is None:
        with suppress(psutil.Error):
            if turn % 25 == 0:
                family = [parent, *parent.children(recursive=True)]
            for process in family:
                peaks[process.pid] = max(peaks.get(process.pid, 0), process.memory_info().rss)
                seconds[process.pid] = sum(process.cpu_times()[:2])
        turn += 1
        with suppress(psutil.TimeoutExpired):
            parent.wait(0.02)
    own, worker = peaks.pop(parent.pid) >> 20, max(peaks.values(), default=0) >> 20
    return f"{sum(seconds.values()):.0f} CPU-s, parent {own} MiB, worker {worker} MiB"


def main():
    sizes = {size.__name__: size for size in (whole, real, growth)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("size", choices=[*sizes, "rates"])
    parser.add_argument("--study", choices=DATASETS, action="append")
    parser.add_argument("--out", type=Path, help="Where to keep the reports.")
    parser.add_argument("--jobs", default="1", help="Workers, of which the largest is given.")
    asked = parser.parse_args()
    for study in asked.study or DATASETS:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            if asked.size == "rates":
                rates(study, folder)
                continue
            environment = with_small_limits(folder) if asked.size == "growth" else None
            for number, (title, arguments) in enumerate(sizes[asked.size](study, folder / "data")):
                out = (asked.out or folder) / f"{asked.size}-{study}-{number}"
                command = [Path(sys.executable).with_name("emgp"), "study", study]
                command += ["--dataset", DATASETS[study], "--data", folder / "data", "--out", out]
                figures = watched(
                    [*command, "--jobs", asked.jobs, "--force", *arguments], environment
                )
                found = json.loads((out / "results.json").read_text(encoding="utf-8"))
                outcome = f"{found['fits']} fits, {len(found['failures'])} failures"
                print(f"{study}, {title}: {outcome}, {figures}", flush=True)


if __name__ == "__main__":
    main()
