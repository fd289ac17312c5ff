from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emgp
from emgp.features import WindowFeatures, extract, window_features
from references import features as reference
from support import TINY, assert_same_everywhere, noise

pytestmark = pytest.mark.native
SETS = ["hudgins", "logs", "ls4", "tdpsd", "ar"]


def bound(name, window, step, channels):
    stage = WindowFeatures(name, window, step).bind(emgp.Spec.signal(1000, channels))
    stage.thresholds[:] = 0.7
    return stage


@pytest.mark.parametrize("name", SETS)
@given(st.integers(40, 90), st.integers(1, 120), st.integers(2, 19))
def test_features_follow_their_definitions(name, window, step, channels):
    samples = noise(400, channels, seed=window)
    found = bound(name, window, step, channels).run(samples)
    assert len(found) == (400 - window) // step + 1
    start, x = (len(found) - 1) * step, samples.astype(float)
    for c in (0, channels - 1):
        inside = x[start : start + window]
        expected = getattr(reference, name)(
            x[start - 4 : start, c], inside[:, c], neighbour=inside[:, c - 1], threshold=0.7
        )
        np.testing.assert_allclose(found[-1, c], expected, rtol=2e-3, atol=2e-4)


@pytest.mark.parametrize("name", SETS)
def test_every_chip_and_chunking_agree_and_a_gap_leaves_with_its_window(name):
    stage, samples = bound(name, 60, 25, 19), noise(1200, 19)
    clean = stage.run(samples)
    samples[500, 3] = np.nan
    assert_same_everywhere(stage.lower(), samples)
    found = stage.run(samples)
    spoilt = np.isnan(found).any(axis=2)
    assert np.flatnonzero(spoilt[:, 3]).tolist() == [18, 19, 20]
    assert np.isnan(found[spoilt]).all()
    np.testing.assert_array_equal(found[~spoilt], clean[~spoilt])
    assert set(np.nonzero(spoilt)[1]) == ({3, 4} if name == "logs" else {3})


@pytest.mark.parametrize("name", SETS)
def test_a_huge_burst_leaves_no_rounding_behind_and_silence_is_finite(name):
    stage, quiet = bound(name, 100, 10, 4), 1e-5 * noise(2000, 4)
    loud = quiet.copy()
    loud[300:400] *= 1e9
    np.testing.assert_array_equal(stage.run(loud)[60:], stage.run(quiet)[60:])
    assert np.isfinite(stage.run(0 * quiet)).all()


def test_neighbours_come_from_the_montage():
    order = np.array([3, 0, 4, 1, 2])
    ring = emgp.Montage((emgp.Grid.of(np.argsort(order), wraps=True),))
    wired = WindowFeatures("logs", 50, 50).bind(emgp.Spec.signal(1000, 5, ring))
    samples = noise(100, 5)
    expected = bound("logs", 50, 50, 5).run(samples)[:, order]
    np.testing.assert_array_equal(wired.run(samples[:, order]), expected)


def test_a_window_of_too_few_samples_is_refused():
    with pytest.raises(emgp.EmgpError, match="holds 4 samples at 200 Hz"):
        WindowFeatures("ar", 20, 20).bind(emgp.Spec.signal(200, 8))


def spread(windows, rate):
    return {
        "range": np.ptp(windows, axis=1),
        "seconds": 0 * windows[:, 0] + windows.shape[1] / rate,
    }


@pytest.mark.parametrize(("window", "step"), [(200, 50), (30, 70)])
def test_native_features_and_functions_combine_channel_by_channel(window, step):
    samples = noise(1000, 3)
    table = extract(samples, ["rms,ar", spread, "mav"], window, step, rate=1000, frame=True)
    names = ["rms", "ar1", "ar2", "ar3", "ar4", "range", "seconds", "mav"]
    assert list(table) == [f"ch{channel}_{name}" for channel in (1, 2, 3) for name in names]
    windows = np.stack([samples[end - window : end, 1] for end in range(window, 1001, step)])
    np.testing.assert_allclose(table.ch2_rms, np.sqrt(np.mean(windows**2, axis=1)), rtol=1e-5)
    np.testing.assert_allclose(table.ch2_mav, abs(windows).mean(axis=1), rtol=1e-5)
    np.testing.assert_allclose(table.ch2_range, np.ptp(windows, axis=1))
    np.testing.assert_allclose(table.ch2_seconds, window / 1000)
    np.testing.assert_array_equal(
        table.filter(like="_ar"), extract(samples, "ar", window, step, rate=1000)
    )


def test_a_frame_is_indexed_by_recording_time_and_label_and_shows_what_is_missing():
    samples = noise(400, 2)
    samples[10, 1] = np.nan
    first = emgp.Recording(samples, 1000, channels=("a", "b"), labels=np.arange(400) // 250)
    second = replace(first, samples=noise(400, 2), gaps=(200,))
    table = extract([first, first[:50], second], ["wl", spread], 200, 100, frame=True)
    assert list(table.index) == [
        (r, t, int(t > 0.25)) for r in (0, 2) for t in (0.199, 0.299, 0.399)
    ]
    assert list(table.a_wl.isna()) == [False, False, False, False, True, False]
    assert list(table.b_seconds.isna()) == [True, False, False, False, True, False]


def test_combined_native_features_stay_native_in_lda(tmp_path):
    result = emgp.run("lda", dataset=TINY, options={"features": "ls4,ar,zc"}, out=tmp_path)
    model = emgp.load(tmp_path)
    assert model.pipeline()["windows"].output.shape == (8, 9)
    np.testing.assert_array_equal(
        model.changed(model.pipeline()).program.words, model.program.words
    )
    assert result.metrics["accuracy"] > 0.3
    emgp.check_stage(lambda: window_features(["logs", spread], 100, 30))


def test_the_willison_amplitude_of_separate_calls_has_one_threshold():
    training, louder = noise(2000, 2), 3 * noise(2000, 2, seed=1)
    with pytest.raises(emgp.EmgpError, match="training="):
        extract(louder, "ls4", rate=1000)
    threshold = np.median(abs(np.diff(training, axis=0)), axis=0)
    expected = (abs(np.diff(louder[-201:], axis=0)) > threshold).mean(axis=0)
    found = extract(louder, "ls4", rate=1000, training=training)[-1, 3::4]
    np.testing.assert_allclose(found, expected, atol=1e-6)
