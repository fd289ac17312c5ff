"""A graph gives a frozen stream's outputs, and says how that differs from the scored model."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest

import emgp
from emgp.tokens import Halves
from emgp_plugins.onnx import target
from emgp_plugins.onnx.file import run_onnx
from exported import small
from forearm import broken, samples_of, takes
from support import TINY, cli, tiny_recording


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
    expected = model.stream(frozen=True).push(samples).values
    np.testing.assert_allclose(outputs, expected[: len(outputs)], atol=2e-3)

    samples[3010:3590] = np.nan
    outputs, host = run_onnx(path, samples), model.predict(samples)
    invalid = np.isnan(outputs[:, 0])
    assert invalid[~host.valid[: len(outputs)]].all()
    assert not invalid[-5:].any()
    if "continuous" in recipe or recipe in ("cema:max_epochs=1", "lda"):
        assert verified(model, tmp_path, samples)["difference"] < 2e-3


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


def test_steady_withholds_what_the_host_does_of_untrained_movement_and_after_gaps(tmp_path):
    trained = [replace(t, labels=np.where(t.labels > 4, -1, t.labels)) for t in takes()]
    samples = samples_of(takes(session="2")[:2])
    samples[3007:3333] = samples[6050:6090, 2] = samples[9000:11_000] = np.nan
    plain = emgp.fit("steady:track=0:contact=0:complete=0:follow=0", trained)
    host = plain.predict(samples)
    assert {"unknown", "warming_up", "missing"} <= set(host.status)
    figures = plain.export("onnx", tmp_path, verify=samples, step_ms=40)
    assert "left_out" not in figures
    outputs = run_onnx(tmp_path / "model.onnx", samples)
    np.testing.assert_allclose(outputs, host.values[: len(outputs)], atol=2e-3)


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


def test_the_user_is_told_how_far_the_graph_is_from_the_scored_model(tmp_path, caplog):
    model, sound = small("lda"), samples_of(takes()[:2])
    model.save(tmp_path / "model.safetensors")
    np.save(tmp_path / "x.npy", broken(sound, "lifted", [2], during=slice(len(sound) // 2, None)))
    arguments = "--target", "onnx", "--out", tmp_path / "out", "--verify", tmp_path / "x.npy"
    done = cli("export", tmp_path / "model.safetensors", *arguments)
    assert "Left out of the model: finding faulty electrodes" in done.stdout
    assert done.stdout.count("Verified") == done.stdout.count("agree with the whole model") == 1
    assert "--set contact=false" in done.stderr + caplog.text
    assert verified(model, tmp_path / "out", sound)["agreement"] == 1
    assert verified(model, tmp_path / "out", np.load(tmp_path / "x.npy"))["agreement"] < 0.9
