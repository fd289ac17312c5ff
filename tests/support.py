"""What several test modules share."""

import io
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

import emgp
from emgp import ops
from emgp.evaluation.clips import trial_names, with_trials
from emgp.ops.program import instruction_sets

SHARED = Path(__file__).parents[2] / "shared"
TINY = "simulated:subjects=1:days=2:repetitions=3:trial_ms=600"


@cache
def tiny_run(plugin="cema"):
    """A recipe, as in `cema:memory=continuous`, trained briefly on a little simulated data."""
    return emgp.run(plugin, dataset=TINY, options={"max_epochs": 3})


@cache
def tiny_recording():
    return emgp.create("datasets", TINY).load("1", "2")[0]


def noise(length, width=8, seed=0):
    return np.random.default_rng(seed).standard_normal((length, width)).astype(np.float32)


def cli(*arguments):
    """Runs the command in this process, and returns its exit code, output and messages."""
    from emgp_cli.main import main

    out, err, code = io.StringIO(), io.StringIO(), 0
    argv = patch.object(sys, "argv", ["emgp", *map(str, arguments)])
    with argv, redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as exit:
            code = exit.code
    return subprocess.CompletedProcess(arguments, code, out.getvalue(), err.getvalue())


def refusal(*arguments):
    """The one line with which the command refuses."""
    done = cli(*arguments)
    assert done.returncode != 0
    assert done.stdout == ""
    assert "Traceback" not in done.stderr
    return done.stderr.strip().splitlines()[-1]


def imported_by(code, *arguments):
    """The modules that a new interpreter has imported after running `code`."""
    script = f"import atexit, sys\natexit.register(lambda: print(*sys.modules))\n{code}"
    command = [sys.executable, "-c", script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def assert_same_everywhere(op, frames, baseline_tolerance=1e-3):
    """The same bits for every chunking and vector width; nearly so without fused multiply-add."""
    frames = frames.reshape(len(frames), -1)
    expected = op.start(frames.shape[1]).push(frames)
    for name in instruction_sets():
        machine = op.start(frames.shape[1], name)
        whole = machine.push(frames)
        machine.forget()
        edges = np.cumsum(np.resize([1, 7, 64, 0, 333], len(frames)))
        parts = np.split(frames, edges[edges < len(frames)])
        np.testing.assert_array_equal(np.concatenate([machine.push(part) for part in parts]), whole)
        if name != "baseline":
            np.testing.assert_array_equal(whole, expected)
        else:  # a value on an edge may tip a discrete output
            allowed = baseline_tolerance * np.nanmax(abs(expected))
            assert np.isclose(whole, expected, 0, allowed, equal_nan=True).mean() > 0.98


class Played:
    """A live source that gives these arrivals."""

    name = "played"

    def __init__(self, header, arrivals):
        self.header, self.arrivals = header, lambda give_up: iter(arrivals)


def assert_same_in_onnx(stage, streams, block_ms, tolerance=1e-3):
    """The stage's graph withholds what the runtime does, and gives the rest, for each stream."""
    from emgp_plugins.onnx.file import run_onnx, write_onnx

    program = ops.status(stage.lower(), stage.output)
    with TemporaryDirectory() as folder:
        path = Path(folder, "stage.onnx")
        write_onnx(stage, path, block_ms)
        for number, frames in enumerate(map(np.float32, streams)):
            found = run_onnx(path, frames)
            expected = program.start(stage.input.width).push(frames)[: len(found), :-1]
            allowed = tolerance * np.nanmax(abs(expected), initial=0)
            np.testing.assert_allclose(found, expected, atol=allowed, err_msg=f"stream {number}")


def repetitions(clips):
    return sorted({int(number) for clip in clips for _, (_, number) in trial_names(clip)})


def by_repetition(clips, chosen):
    """The parts that belong to the chosen repetitions, and the others."""
    trials = {names for clip in clips for _, names in trial_names(clip)}
    wanted = {(label, number) for label, number in trials if int(number) in chosen}
    return with_trials(clips, wanted), with_trials(clips, trials - wanted)
