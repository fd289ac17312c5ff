"""Reading large tables, starting up, live latency and memory, and growth with the input."""

import io
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from uuid import uuid4

import numpy as np
import pandas as pd
import pytest

import emgp
from emgp.live import Arrival, JsonLines, LiveSession, plan_cues, record
from emgp.live.lsl import open_outlet
from emgp_plugins.sinks.lsl import LslSink
from emgp_plugins.sources.lsl import LslSource
from private_lsl import private_lsl  # noqa: F401
from support import TINY, Played, cli, noise, tiny_recording, tiny_run


def write_table(path, seconds, rate=3000, width=8):
    """Time, channels and a label that changes every second."""
    text = io.StringIO()
    np.savetxt(text, 50 * noise(rate, width, seed=sum(path.name.encode())), "%.3f", ",")
    rows = [f".{n * 10**6 // rate:06},{row}," for n, row in enumerate(text.getvalue().split())]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        file.write(f"time,{','.join(f'emg{c}' for c in range(width))},label\n")
        for second in range(seconds):
            label = ("rest", "fist", "open")[second % 3]
            file.write(str(second) + f"{label}\n{second}".join(rows) + f"{label}\n")
    return path


def test_a_table_of_one_gigabyte(race, tmp_path):
    path = write_table(tmp_path / "large.csv", 3800, 2000, 16)
    assert path.stat().st_size > 1e9
    try:
        race(lambda: emgp.read(path), lambda: pd.read_csv(path), target=2, rounds=2)
    finally:
        path.unlink()


def python(*arguments):
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def test_predict_on_a_short_table_beside_import_torch(race, tmp_path):
    tiny_run().model.save(tmp_path / "model")
    predict = ["-m", "emgp_cli", "predict", tmp_path / "model", write_table(tmp_path / "a.csv", 1)]
    race(python(*predict), python("-c", "import torch"), target=3, rounds=6)


def live_session(model, out):
    name = uuid4().hex
    outlet = open_outlet(name, "EMG", 8, model.rate)
    source = LslSource(name)
    sinks = [JsonLines(out, model), LslSink(model, f"{name}-out")]
    return outlet, source.arrivals(give_up=10), LiveSession(model, source, sinks)


@pytest.mark.usefixtures("private_lsl")
@pytest.mark.parametrize("recipe", ["cema", "log-lda"])
def test_latency(goal, recipe, record_property):
    """One update's samples at a time. `cema` also at its finest: an output for each 4 ms."""
    model = (tiny_run() if recipe == "cema" else emgp.run(recipe, dataset=TINY)).model
    interval = float(1 / model.output.rate)
    size, samples = round(interval * model.rate), tiny_recording().samples
    with Path(os.devnull).open("w") as out:
        outlet, arrivals, session = live_session(model, out)
        from_sending = []
        for update in range(1, 1001):
            start = update * size % (len(samples) - size)
            sent, left = time.monotonic(), size
            outlet.push_chunk(samples[start : start + size], update * interval)
            while left:
                session.feed(arrival := next(arrivals))
                left -= len(arrival.samples)
            from_sending.append(time.monotonic() - sent)
            time.sleep(0.002)
    figures = {
        "interval_ms": 1000 * interval,
        "from_arrival_ms": 1000 * np.quantile(session.latencies, [0.5, 0.99]),
        "from_sending_ms": 1000 * np.quantile(from_sending, [0.5, 0.99]),
    }
    print(recipe, figures)
    record_property("latency", str(figures))
    goal("the 99th percentile in ms", figures["from_arrival_ms"][1], at_most=1000 * interval / 20)


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


@pytest.mark.usefixtures("private_lsl")
def test_memory_is_flat_over_an_hour_of_signal():
    second, resident = tiny_recording().samples[:3000], []
    with Path(os.devnull).open("w") as out:
        outlet, arrivals, session = live_session(tiny_run().model, out)
        for elapsed in range(1, 3601):
            outlet.push_chunk(second, float(elapsed))
            left = len(second)
            while left:
                session.feed(arrival := next(arrivals))
                left -= len(arrival.samples)
            resident.append(resident_megabytes())
    print(f"resident after 5 and 60 minutes: {resident[300]:.1f} and {resident[-1]:.1f} MB")
    assert session.lost == 0
    assert resident[-1] - resident[300] < 2


def commands(folder, seconds):
    files = [write_table(folder / f"data/take{n}.csv", seconds) for n in (1, 2)]
    header, samples = emgp.read(files[0])[:0], noise(3000 * seconds)
    model, fresh = folder / "run", (folder / str(n) for n in range(99))

    def command(*arguments):
        def run():
            done = cli(*arguments)
            assert done.returncode == 0, done.stderr

        return run

    def arrivals():
        return (Arrival(part, 0, 0) for part in np.split(samples, 100 * seconds))

    def stream():
        loaded = emgp.load(model)
        LiveSession(loaded, Played(header, arrivals()), [JsonLines(io.StringIO(), loaded)]).run()

    cues = plan_cues(["fist"], 1, seconds, 0)
    return {
        "run": command(
            "run", "--plugin", "log-lda", "--data", folder / "data", "--out", model, "--force"
        ),
        "info": command("info", files[0], "--plot", folder / "a.png", "--force"),
        "predict": command("predict", model, files[0]),
        "adapt": command("adapt", model, files[0], "--out", folder / "adapted", "--force"),
        "record": lambda: list(record(header, arrivals(), cues, next(fresh))),
        "stream": stream,
    }


def test_ten_times_the_input_takes_at_most_ten_times_as_long(tmp_path):
    def cpu_seconds(work):
        start = time.process_time()
        work()
        return time.process_time() - start

    small, large = commands(tmp_path / "small", 12), commands(tmp_path / "large", 120)
    for name in small:
        times = [min(cpu_seconds(size[name]) for _ in range(2)) for size in (small, large)]
        print(f"{name}: {times[0]:.2f} s, then {times[1]:.2f} s")
        assert times[1] < 12 * times[0], name  # ten, and the noise of measuring


def test_help_beside_import_torch(race):
    race(python("-m", "emgp_cli", "--help"), python("-c", "import torch"), target=3, rounds=4)
