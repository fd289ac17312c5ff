"""A stranger's torch module gets all that a built-in recipe has."""

import json
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import emgp
from emgp.nn import WindowRecipe
from emgp.nn.recorder import record
from emgp.nn.window_network import WindowNetwork
from support import TINY, cli, noise, tiny_recording
from torch_zoo import ZOO, convolutional


@cache
def recordings():
    return emgp.create("datasets", TINY).load("1", "1")


@cache
def fitted(make=convolutional, window_ms=200, step_ms=50):
    recipe = WindowRecipe(make, window_ms, step_ms, batch_size=16)
    return emgp.fit(recipe, recordings(), {"max_epochs": 1})


def spliced():
    return np.concatenate([recording.samples for recording in recordings()])


class Function(nn.Module):
    def __init__(self, function, outputs):
        super().__init__()
        self.function, self.out = function, nn.LazyLinear(outputs)

    def forward(self, x):
        return self.out(self.function(x))


@pytest.mark.parametrize("make", ZOO)
def test_a_record_gives_the_modules_outputs_and_gradients(make):
    module, x = make(8, 3).eval(), torch.randn(7, 8, 200)
    module(x).square().sum().backward()
    replay = record(module, 8, 200)
    replay(x).square().sum().backward()
    torch.testing.assert_close(replay(x), module(x))
    ours, theirs = (sorted(float(p.grad.norm()) for p in m.parameters()) for m in (replay, module))
    assert ours == pytest.approx(theirs, rel=1e-3, abs=1e-4)


@given(st.integers(1, 30), st.integers(1, 30), st.lists(st.integers(0, 90), max_size=5))
def test_outputs_are_those_of_whole_windows_in_any_chunks(length, hop, cuts):
    samples = noise(90, 2)
    samples[40, 1] = np.nan
    stage = WindowNetwork(length, hop, nn.Flatten()).bind(emgp.Spec.signal(1000, 2))
    expected = np.array([samples[e - length : e].T.ravel() for e in range(length, 91, hop)])
    expected[np.isnan(expected).any(axis=1)] = np.nan
    state, parts = stage.start(), []
    for chunk in np.split(samples, sorted(cuts)):
        part, state = stage.step(chunk, state)
        parts.append(part)
    np.testing.assert_array_equal(np.concatenate(parts), expected)
    assert stage.output.times(1)[0] == pytest.approx((length - 1) / 1000)


@pytest.mark.parametrize("make", ZOO)
def test_any_module_trains_streams_and_saves(make, tmp_path):
    model, samples = fitted(make), tiny_recording().samples
    model.save(tmp_path / "model.safetensors")
    stream = emgp.load(tmp_path / "model.safetensors").stream()
    live = np.concatenate([stream.push(part).values for part in np.array_split(samples, 40)])
    assert np.isfinite(live).all()
    np.testing.assert_allclose(live, model.predict(samples).values, atol=1e-5)


def test_a_process_that_never_saw_the_module_runs_the_model(tmp_path):
    model = emgp.fit(WindowRecipe(lambda c, n: convolutional(c, n), max_epochs=1), recordings())
    model.save(tmp_path / "model.safetensors")
    np.save(tmp_path / "samples.npy", tiny_recording().samples)
    command = [sys.executable, "-c", "from emgp_cli.main import main; main()", "predict"]
    arguments = ["model.safetensors", "samples.npy", "--rate", "3000", "--out", "out.csv"]
    subprocess.run([*command, *arguments], cwd=tmp_path, check=True)
    rows = np.genfromtxt(tmp_path / "out.csv", delimiter=",", skip_header=1)
    expected = model.predict(tiny_recording()).probabilities
    np.testing.assert_allclose(rows[:, 2 : 2 + model.task.size], expected, atol=1e-3)


@pytest.mark.parametrize("operator", ["aten.from_file.default", "aten.save.default", "aten.x.y"])
def test_a_stored_network_may_only_compute(operator):
    steps, *rest = json.loads(fitted().weights["network.record"].tobytes())
    steps[0][0] = operator
    text = np.frombuffer(json.dumps([steps, *rest]).encode(), np.uint8)
    with pytest.raises(emgp.EmgpError, match=f"uses {operator}"):
        replace(fitted(), weights={**fitted().weights, "network.record": text}).pipeline()
    with pytest.raises(emgp.EmgpError, match="make"):
        replace(fitted(), options={"make": "os.getcwd"}).pipeline()


def loudness(seed, **truth):
    """Simulated noise whose first channel's strength changes every half second."""
    level = np.random.default_rng(seed).integers(0, 3, 40).repeat(500)
    samples = noise(len(level), 2, seed) * np.column_stack([2.0**level, np.ones(len(level))])
    return emgp.Recording(samples * 1e-5, 1000, **{key: of(level) for key, of in truth.items()})


def test_it_learns_classes_and_targets_in_any_unit():
    inside = np.arange(397) % 10 < 7  # windows that hold one level
    ends = 199 + 50 * np.flatnonzero(inside)
    recipe = WindowRecipe(max_epochs=8)
    train, test = (loudness(seed, labels=lambda level: level) for seed in (0, 1))
    assert (
        np.mean(emgp.fit(recipe, [train]).predict(test).labels[inside] == test.labels[ends]) > 0.9
    )
    train, test = (loudness(seed, targets=lambda x: 5000 + 100.0 * x[:, None]) for seed in (0, 1))
    errors = emgp.fit(recipe, [train]).predict(test).values[inside] - test.targets[ends]
    assert errors.std() < 0.4 * test.targets.std()
    assert abs(errors.mean()) < 20


def test_a_module_that_make_reuses_carries_nothing_from_fit_to_fit():
    module = nn.Sequential(nn.Conv1d(8, 7, 3), nn.ReLU(), nn.AdaptiveMaxPool1d(1), nn.Flatten())
    first, second = (fitted(lambda *_: module).predict(tiny_recording()).values for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_it_gets_the_back_end_and_several_jobs():
    recipe = WindowRecipe(lambda c, n: convolutional(c, n), max_epochs=1, smoother="ema")
    dataset = TINY.replace("subjects=1", "subjects=2")
    one, two = (emgp.run(recipe, dataset=dataset, jobs=jobs) for jobs in (1, 2))
    assert one.metrics["accuracy"] == two.metrics["accuracy"]
    assert "smoother0" in one.folds[0].model.pipeline()
    assert np.isnan(fitted().rejecting(0.99).predict(tiny_recording()).probabilities).all()


@pytest.mark.parametrize("make", ZOO[:2])
@pytest.mark.parametrize("adapter", ["shift-align-cued", "feature-align", "tent", "few-shot"])
def test_a_loaded_model_adapts(make, adapter, tmp_path):
    fitted(make).save(tmp_path / "model.safetensors")
    model, samples = emgp.load(tmp_path / "model.safetensors"), np.roll(spliced(), 2, axis=1)
    labels = np.concatenate([recording.labels for recording in recordings()])
    adapted = emgp.adapt(model, emgp.Recording(samples, model.rate, labels=labels), adapter)
    before, after = (each.predict(samples).probabilities for each in (model, adapted))
    assert np.isfinite(after).all()
    assert abs(after - before).max() > 1e-4


def test_adabn_finds_the_modules_batch_normalisation():
    adapted = emgp.adapt(fitted(), emgp.Recording(3 * spliced(), fitted().rate), "adabn-full")
    before, after = (m.pipeline()["network"].module.norms["1"] for m in (fitted(), adapted))
    assert (after.running_var > 2 * before.running_var).all()


@pytest.mark.parametrize(
    ("make", "window_ms", "step_ms"),
    [*((make, 200, 50) for make in ZOO[:4]), (convolutional, 70, 40), (convolutional, 30, 100)],
)
def test_onnx_gives_the_hosts_outputs(make, window_ms, step_ms, tmp_path):
    pytest.importorskip("onnxruntime")
    fitted(make, window_ms, step_ms).save(tmp_path / "model.safetensors")
    samples = spliced()[:9000]
    samples[3020:3200] = samples[6200:6400] = np.nan
    np.save(tmp_path / "x.npy", samples)
    arguments = "--out", tmp_path / "onnx", "--verify", tmp_path / "x.npy", "--rate", 3000, "--json"
    done = cli("export", tmp_path / "model.safetensors", "--target", "onnx", *arguments)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["difference"] < 1e-4


def test_an_operation_that_onnx_lacks_is_named_and_nothing_is_printed(tmp_path, capfd):
    pytest.importorskip("onnxruntime")
    with pytest.raises(emgp.EmgpError, match="fft_rfft"):
        fitted(ZOO[-1]).export("onnx", tmp_path / "onnx")
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("make", "explanation"),
    [
        (nn.Linear(2, 2), "class or function"),
        (lambda: nn.Flatten(), r"make\(8, 7\) must give a torch module"),
        (lambda c, n: None, "must give a torch module"),
        (lambda c, n: nn.Linear(c, n), r"\(batch, channels, time\), here \(2, 8, 200\)"),
        (lambda c, n: nn.Conv1d(c, n, 5), r"not \(2, 7, 196\)"),
        (lambda c, n: nn.GRU(200, n), "not tuple"),
        (lambda c, n: Function(lambda x: (x - x.mean(0)).std(2), n), "from one window"),
        (lambda c, n: Function(lambda x: torch.from_numpy(x.numpy().std(2)), n), "NumPy"),
        (lambda c, n: Function(lambda x: torch.dropout(x, 0.5, True).std(2), n), "stays on"),
        (lambda c, n: Function(lambda x: x.std(2) if x.max() > 1 else x[..., 0], n), "torch.where"),
        (lambda c, n: Function(lambda x: torch.stack([w.std(1) for w in x]), n), "no loop"),
    ],
)
def test_a_module_that_cannot_serve_is_refused(make, explanation):
    with pytest.raises(emgp.EmgpError, match=explanation):
        emgp.fit(WindowRecipe(make), recordings())
