"""Samples in another unit give no gesture, from the very first output."""

from functools import cache

import numpy as np
import pytest

import emgp
from emgp.data.catalogue import open_dataset
from emgp.export.chips import HOST
from exported import Device, needs, small
from forearm import samples_of, takes

RECIPES = ["steady", "cema:max_epochs=1", "lda"]
MISTAKES = [1e-6, 1e-3, 1e3, 1e6]  # among volts, millivolts and microvolts


@cache
def sessions(name, folder):
    dataset = open_dataset(name, folder)
    return [dataset.load(*session) for session in dataset.sessions()[:2]]


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize(("name", "part"), [("3dc", "Participant2"), ("myo-armband", "")])
def test_on_real_recordings(real, name, part, recipe):
    first, second = sessions(name, real(name) / part)
    model = emgp.fit(recipe, [trial[: int(2 * trial.rate)] for trial in first[:22]])
    starts = [trial.samples[: int(2 * trial.rate)].astype(np.float32) for trial in second[:11]]
    for samples in [np.concatenate(starts), *starts]:
        assert "scale" not in model.stream().push(samples).status
        for factor in MISTAKES:
            assert not model.stream().push(samples * factor).valid.any()
        for factor in (1 / 32, 32):
            outputs = model.stream().push(samples * factor)
            assert not outputs.valid[outputs.times > 0.5].any()


@pytest.mark.parametrize("recipe", RECIPES)
def test_an_offset_is_no_wrong_scale(recipe):
    samples = samples_of(takes()[:1])
    statuses = small(recipe).stream().push(samples + 100 * abs(samples).max()).status
    assert "scale" not in statuses


def test_predict_says_why_a_small_mistake_gives_no_label(caplog):
    counts = takes(200)
    outputs = emgp.fit("lda", counts[:3]).predict(5 * counts[3].samples)
    assert not outputs.valid[5:].any()
    assert "Check its unit and gain" in caplog.text


@needs(HOST)
def test_the_device_says_so_and_decodes_once_the_scale_is_right(tmp_path):
    device, samples = Device(small("cema:max_epochs=1"), tmp_path), samples_of(takes()[:2])
    scale = abs(samples).max() / 30_000
    counts = (samples / scale).astype(np.int16)
    for factor in [*MISTAKES, 1]:
        device.c.emgp_reset()
        statuses = set(device.push(counts, scale * factor)[:, -1])
        assert statuses == {emgp.Status.OK if factor == 1 else emgp.Status.SCALE}


@needs(HOST)
def test_verifying_on_samples_that_give_no_output_warns(tmp_path, caplog):
    small().export("c:optimize=O0", tmp_path, verify=1e6 * samples_of(takes()[:1]))
    assert "withholds every output" in caplog.text


def test_exporting_a_model_that_cannot_tell_warns(tmp_path, caplog):
    small("lda:contact=false").export("c", tmp_path)
    assert "wrong scale" in caplog.text
