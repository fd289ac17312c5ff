"""The paper's adapters, and the command."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch

import emgp
from emgp.base.plugins import registry
from emgp.models.adapter import calibrate
from emgp_plugins.adaptation.parts import run_until, valid_rows
from support import TINY, cli, noise, refusal, tiny_recording

SMALL_MONTAGE = "montage:width=16:layers=1:max_epochs=2:rate_hz=500:high_hz=200"
DRIFTED = "simulated:subjects=1:shift=0:drift=0.8:seed=1"


@cache
def model(plugin):
    return emgp.run(plugin, dataset=TINY).model


def embedded(fitted, recording):
    stages = fitted.pipeline()[:"head"]
    frames = stages.compiled().run(recording.samples).reshape(-1, stages.output.width)
    return frames[np.isfinite(frames).all(axis=1)]


@pytest.mark.parametrize("adapter", registry().names("adapters"))
@pytest.mark.parametrize("plugin", [SMALL_MONTAGE, "steady"])
def test_each_adapter_gives_a_new_model_and_leaves_the_old(plugin, adapter, tmp_path):
    old, recording = model(plugin), tiny_recording()
    before = {name: array.copy() for name, array in old.weights.items()}
    if adapter.startswith("adabn") and plugin == "steady":
        with pytest.raises(emgp.EmgpError, match="Use feature-align"):
            emgp.adapt(old, recording, adapter)
        return
    choice = adapter + ":confidence=0" * (adapter in ("pseudo-label", "strong"))
    new = emgp.adapt(old, recording, choice)
    assert len(new.notes) == len(old.notes) + 1
    assert all(np.array_equal(old.weights[name], before[name]) for name in before)
    new.save(tmp_path / "new")
    found = emgp.load(tmp_path / "new").predict(recording).values
    np.testing.assert_array_equal(found, new.predict(recording).values)
    assert set(new.predict(recording).status[2:]) - {"warming_up", "unknown"} == {"ok"}
    if not adapter.startswith("shift-align"):
        assert np.nanmax(abs(found - old.predict(recording).values)) > 1e-6


@pytest.mark.parametrize("adapter", ["pseudo-label", "strong"])
def test_self_training_is_left_out_if_no_guess_lasts(adapter):
    old, recording = model("log-lda"), tiny_recording()
    new = emgp.adapt(old, recording[: round(0.4 * old.rate)], f"{adapter}:confidence=0")
    assert "never sure for long enough" in new.notes[-1]
    np.testing.assert_equal(new.pipeline()["head"].weights(), old.pipeline()["head"].weights())


@pytest.mark.parametrize("adapter", ["few-shot", "tent", "strong", "pseudo-label"])
def test_steady_still_learns_and_withholds_unknown_movement_once_trained_further(adapter):
    stages = emgp.adapt(model("steady"), tiny_recording(), adapter).pipeline()
    head, trained = stages["head"], stages["embedding"].statistics
    assert head.start().learns
    strange = trained.mean + 10 * trained.deviation * noise(1, head.input.width)
    assert np.isnan(head.run(strange.repeat(100, axis=0).astype("f"))).mean() > 0.5


def test_an_adapter_does_not_undo_a_turn_that_tracking_finds():
    data = emgp.create("datasets", "simulated:subjects=1:shift=0:drift=0")
    old = emgp.fit("steady", data.load("1", "1"))
    samples = data.load("1", "2")[0].samples
    seen, usual = (
        valid_rows(run_until(old, old.pipeline(), "embedding", np.roll(samples, by, 1)))
        for by in (3, 0)
    )
    assert len(seen) > 0.9 * len(usual)
    np.testing.assert_allclose(seen.mean(axis=0), usual.mean(axis=0), atol=0.02)


def test_labels_reach_only_an_adapter_that_declares_its_need():
    class Spy(emgp.Adapter):
        def adapt(self, model, calibration):
            self.truth = calibration.truth
            return model

    spy, recording = Spy(), tiny_recording()
    emgp.adapt(model("lda"), recording, spy)
    assert spy.truth is None
    calibrate(spy, model("lda"), recording.samples, recording.labels)
    assert spy.truth is None
    spy.labelled = True
    emgp.adapt(model("lda"), recording, spy)
    np.testing.assert_array_equal(spy.truth, recording.labels)


def test_feature_alignment_restores_the_training_moments():
    old, louder = model("lda"), replace(tiny_recording(), samples=3 * tiny_recording().samples)
    rows = embedded(emgp.adapt(old, louder, "feature-align"), louder)
    source = old.pipeline()["embedding"].statistics
    np.testing.assert_allclose(rows.mean(axis=0), source.mean, rtol=1e-3)
    np.testing.assert_allclose(rows.std(axis=0), source.deviation, rtol=1e-3)


def changed_weights(adapter):
    old = model(SMALL_MONTAGE)
    new = emgp.adapt(old, tiny_recording(), adapter).weights
    return {name for name in new if not np.array_equal(new[name], old.weights[name])}


def test_adabn_changes_only_statistics_and_tent_only_normalisations():
    last = {
        f"encoder.norm.{name}" for name in ("running_mean", "running_var", "num_batches_tracked")
    }
    assert changed_weights("adabn-embedding") == last
    full = changed_weights("adabn-full")
    assert len(full) == 12
    assert all("running" in name or "tracked" in name for name in full)
    trained = changed_weights("tent") - full
    assert "encoder.attention.0.norm1.weight" in trained
    assert all(model(SMALL_MONTAGE).weights[name].ndim == 1 for name in trained)
    assert not any("linear" in name or "attn" in name for name in trained)


def test_tent_prefers_sure_predictions_that_keep_every_class_in_use():
    sure, unsure = 50 * torch.eye(4)[None], torch.zeros(1, 4, 4)
    collapsed = sure[:, [0, 0, 0, 0]]
    tent, plain = (emgp.create("adapters", name) for name in ("tent", "tent:diversity=0"))
    losses = [float(tent.loss(scores, None)) for scores in (sure, collapsed, unsure)]
    assert losses == pytest.approx([-np.log(4), 0, 0], abs=1e-6)
    assert float(plain.loss(collapsed, None)) == pytest.approx(float(plain.loss(sure, None)))


@pytest.mark.parametrize(
    "adapter", ["feature-align", "strong", "few-shot", "few-shot:repetitions=3"]
)
def test_new_gains_are_made_up_for(adapter):
    document = emgp.run("log-lda", dataset=DRIFTED, adapter=adapter).document()
    after, before = (1 - document[side]["window_accuracy"] for side in ("metrics", "unadapted"))
    assert after < before / 2


@pytest.fixture
def files(tmp_path):
    data = "simulated:subjects=1:shift=0:drift=0"
    emgp.run("log-lda", dataset=data).model.save(tmp_path / "old")
    samples = np.roll(emgp.create("datasets", data).load("1", "2")[0].samples, 2, axis=1)
    parts = [tmp_path / f"part{index}.npy" for index in range(2)]
    for path, part in zip(parts, np.array_split(samples, 2), strict=True):
        np.save(path, part)
    return tmp_path / "old", *parts


def test_the_command_writes_a_new_model_and_says_what_it_found(files, tmp_path):
    old, new = files[0].read_bytes(), tmp_path / "new"
    done = cli("adapt", *files, "--out", new, "--json")
    assert "rotated by 2 electrodes" in json.loads(done.stdout)["found"][0]
    assert "rotated" in emgp.load(new).notes[-1]
    assert "--force" in refusal("adapt", *files, "--out", new)
    assert "is kept" in refusal("adapt", *files, "--out", files[0], "--force")
    assert files[0].read_bytes() == old


def test_the_command_refuses_what_it_cannot_use(files, tmp_path):
    old, samples, out = files[0], np.load(files[1]), ("--out", tmp_path / "new")
    assert "shift-align" in refusal("adapt", *files, *out, "--adapter", "shift-aling")
    assert "have none" in refusal("adapt", *files, *out, "--adapter", "few-shot")
    for bad, cause in (
        (samples[:, :6], "6 channels"),
        (samples[:90], "the model needs"),
        (samples * (np.arange(8) != 4), "Channel 5 is flat"),
    ):
        np.save(tmp_path / "bad.npy", bad)
        assert cause in refusal("adapt", old, tmp_path / "bad.npy", *out)
    assert not out[1].exists()


def test_the_report_shows_each_subject_before_and_after(tmp_path):
    emgp.run("log-lda", dataset=DRIFTED, adapter="shift-align", out=tmp_path / "run")
    page = (tmp_path / "run" / "report.html").read_text()
    row = json.loads((tmp_path / "run" / "results.json").read_text())["folds"][0]["adaptations"][0]
    assert "Before and after adaptation" in page
    assert row["found"][0] in page
    for side in ("unadapted", "metrics"):
        assert f"<td>{row[side]['window_accuracy']:.3f}</td>" in page
