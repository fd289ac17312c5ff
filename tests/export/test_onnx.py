"""A graph gives the outputs of the model that was scored."""

import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import numpy as np
import onnx
import pytest

import emgp
from emgp import ops
from emgp.stages import Lowered
from emgp.tokens import Halves
from emgp_plugins.onnx import target
from emgp_plugins.onnx.file import run_onnx, write_onnx
from exported import small
from forearm import broken, hum, samples_of, takes
from support import TINY, assert_same_in_onnx, cli, noise, tiny_recording


def verified(model, folder, samples):
    return target.Onnx().verify(emgp.Export(model, folder, None, 1), samples)


@pytest.mark.parametrize(
    "recipe",
    [
        "cema:max_epochs=1",
        "cema:max_epochs=1:memory=continuous:rate_hz=800",
        "ct:max_epochs=1",
        "cema:max_epochs=1:temporal=gru",
        "cema:max_epochs=1:temporal=lstm:memory=continuous",
        "lda",
        "log-lda",
        "montage:max_epochs=1:width=16:layers=1",
    ],
)
def test_onnx_gives_the_models_probabilities_and_recovers_from_a_gap(recipe, tmp_path):
    model, samples = emgp.run(recipe, dataset=TINY).model, tiny_recording().samples.copy()
    samples[700:705, 1] = np.nan
    model.export("onnx", tmp_path)
    onnx.checker.check_model(path := tmp_path / "model.onnx")
    assert str(Path(emgp.__file__).parent).encode() not in path.read_bytes()
    outputs = run_onnx(path, samples)
    assert len(outputs) > 20
    expected = model.predict(samples).values
    np.testing.assert_allclose(outputs, expected[: len(outputs)], atol=2e-3)

    samples[3010:3590] = samples[3620:3660] = np.nan
    assert verified(model, tmp_path, samples)["difference"] < 2e-3
    assert verified(model, tmp_path, np.vstack([1000 * samples[:30], samples]))["outputs"] > 5


@pytest.mark.parametrize("decoder", ["spatial-tcn", "transformer"])
def test_onnx_decodes_pose_from_tokens(decoder, tmp_path):
    def with_pose(trial):
        pose = np.eye(7, 3, dtype=np.float32)[trial.labels]
        return replace(trial, labels=None, targets=pose, target_names=tuple("xyz"))

    class Poses(emgp.Dataset):
        sessions = emgp.create("datasets", TINY).sessions

        def load(self, *session):
            return [with_pose(trial) for trial in emgp.create("datasets", TINY).load(*session)]

    options = {"codes": 16, "decoder": f"{decoder}:max_epochs=1:millions=0.01"}
    model, samples = (
        emgp.run("spar", dataset=Poses(), options=options).model,
        tiny_recording().samples,
    )
    assert model.export("onnx", tmp_path, verify=samples)["outputs"] > 100
    outputs = run_onnx(tmp_path / "model.onnx", Halves.of(model).wearable.run(samples))
    np.testing.assert_allclose(outputs, model.predict(samples).values[: len(outputs)], atol=1e-4)


def test_steady_withholds_and_learns_what_the_host_does(tmp_path, capfd):
    trained = [replace(t, labels=np.where(t.labels > 5, -1, t.labels)) for t in takes()]
    samples = np.roll(samples_of(takes()[:3]), 3, axis=1)
    samples[3007:3333] = samples[6050:6090, 2] = samples[20_000:22_000] = np.nan
    samples = broken(samples, "lifted", [4], during=slice(26_000, None))
    model = emgp.fit("steady", trained)
    host, frozen = model.predict(samples), model.stream(frozen=True).push(samples)
    assert {"unknown", "placing", "warming_up", "missing"} <= set(host.status)
    assert (host.labels != frozen.labels).mean() > 0.3

    model.save(tmp_path / "model.safetensors")
    np.save(tmp_path / "x.npy", samples)
    arguments = "--target", "onnx", "--out", tmp_path / "out", "--verify", tmp_path / "x.npy"
    assert "Verified" in cli("export", tmp_path / "model.safetensors", *arguments).stdout
    outputs = run_onnx(tmp_path / "out/model.onnx", samples)
    np.testing.assert_allclose(outputs, host.values[: len(outputs)], atol=5e-3)
    assert "onnxruntime" not in capfd.readouterr().err


def lowered(op, width=4):
    spec = emgp.Spec.signal(200, width)
    return Lowered(op, spec, spec)


@pytest.mark.parametrize(
    "stage",
    [
        emgp.create("preprocessors", "mains").bind(emgp.Spec.signal(200, 4)),
        emgp.create("preprocessors", "rolling").bind(emgp.Spec.signal(200, 4)),
        lowered(ops.chain(ops.apply("square"), ops.apply("log"), ops.apply("sigmoid"))),
        lowered(ops.chain(ops.apply("exp"), ops.apply("log"))),
    ],
    ids=["mains", "rolling", "log", "exp"],
)
def test_a_sample_that_overflows_does_what_it_does_on_the_host(stage, tmp_path):
    samples = np.float32(noise(600, 4) + 3 * hum(600, 200, 50, 4))
    samples[210, 1] = 1e30
    write_onnx(stage, tmp_path / "model.onnx", 100)
    found = run_onnx(tmp_path / "model.onnx", samples)
    np.testing.assert_allclose(found, stage.run(samples), rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize("most", [0, 3])
def test_fill_follows_losses_that_change_within_a_block(most):
    rng, frames = np.random.default_rng(0), noise(200, 6)
    frames[(rng.random((50, 6)) < 0.3).repeat(4, axis=0)] = np.nan
    precision = np.linalg.inv(np.cov(rng.standard_normal((6, 20))))
    assert_same_in_onnx(lowered(ops.fill(most, precision), 6), [frames], block_ms=125)


def test_a_wrong_scale_between_two_windows_withholds_the_next(tmp_path):
    model, samples = small("lda:window_ms=100:step_ms=500"), samples_of(takes()[:1])[:4000]
    samples[:1200] *= 100
    assert model.predict(samples).status[3:5].tolist() == ["scale", "ok"]
    assert model.export("onnx", tmp_path, verify=samples)["outputs"] == 4


@pytest.mark.parametrize("part", ["electrodes", "wearer"])
def test_the_named_constants_are_those_of_the_runtime(part):
    runtime, compared = Path(__file__).parents[2] / "cpp", 0
    for info in iter_modules(import_module(f"emgp_plugins.onnx.{part}").__path__):
        module = import_module(f"emgp_plugins.onnx.{part}.{info.name}")
        names = re.findall(r"\w+\.[ch]pp", module.__doc__)
        source = "".join(path.read_text() for name in names for path in runtime.rglob(name))
        for name, number in re.findall(r"\bk([A-Z]\w*) =\s+(-?[\d.e-]+)f?[,;]", source):
            own = getattr(module, re.sub("([A-Z])", r"_\1", name).upper(), None)
            assert own in (None, float(number)), f"{info.name}: k{name}"
            compared += own is not None
    assert compared > 15


class Primed(emgp.nn.Layer):
    def build(self, spec):
        return spec

    def context(self):
        return 1

    def forward(self, x, state=None):
        frames = self.preceded(x, state, fill=1)
        return frames[:, :-1], frames[:, -1:]


def test_a_layer_whose_state_does_not_start_as_zeros_is_refused(tmp_path):
    with pytest.raises(emgp.EmgpError, match="does not start as zeros"):
        write_onnx(Primed().bind(emgp.Spec.signal(100, 2)), tmp_path / "model.onnx", 100)


@pytest.fixture(scope="module")
def rejecting(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("graph"), small("lda:reject=0.99:contact=false")
    model.export("onnx", folder)
    samples = samples_of(takes()[:1])
    samples[1000:1200] = np.nan
    return model, folder, samples


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("a gap filled", "gives outputs that the host withholds"),
        ("a rejection ignored", "gives outputs that the host withholds"),
        ("no recovery", "withholds outputs that the host gives"),
        ("one output lost", "withholds outputs that the host gives"),
        ("one output off", "gives other values"),
    ],
)
def test_verifying_catches_a_planted_fault(rejecting, fault, message, monkeypatch):
    model, folder, samples = rejecting
    assert verified(model, folder, samples)["difference"] < 1e-3
    host, outputs = model.predict(samples), run_onnx(folder / "model.onnx", samples)
    status, times = host.status[: len(outputs)], host.times[: len(outputs)]
    last = np.flatnonzero(status == "ok")[-1]
    rows, value = {
        "a gap filled": (status == "missing", 0.1),
        "a rejection ignored": (status == "unsure", 0.1),
        "no recovery": (times > 1, np.nan),
        "one output lost": (last, np.nan),
        "one output off": (last, outputs[last] + 0.01),
    }[fault]
    outputs[rows] = value
    monkeypatch.setattr(target, "run_onnx", lambda *_: outputs)
    with pytest.raises(emgp.EmgpError, match=message):
        verified(model, folder, samples)


def test_verifying_counts_the_rare_decision_that_rounding_tips(rejecting, monkeypatch):
    model, folder, samples = rejecting
    samples = np.tile(samples, (10, 1))
    outputs = model.predict(samples).values.copy()
    monkeypatch.setattr(target, "run_onnx", lambda *_: outputs)
    first, second = np.flatnonzero(np.isfinite(outputs[:, 0]))[:2]
    outputs[first] = np.nan
    assert verified(model, folder, samples)["tipped"] == 1
    outputs[second] = np.nan
    with pytest.raises(emgp.EmgpError, match="withholds outputs"):
        verified(model, folder, samples)
