import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emgp
from emgp.authoring.checks import CLASSES
from references.steady import trailing
from support import TINY

SPEC = emgp.Spec.signal(1000, 3)
PAPER = ["median", "majority", "ema"]


def smoother(choice, classes=3):
    return emgp.create("smoothers", choice).bind(SPEC.shaped(classes))


@st.composite
def probabilities(draw):
    """Drawn from a few frames, so that values repeat."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    frames = rng.dirichlet(np.ones(draw(st.integers(2, 21))), draw(st.integers(1, 30)))
    return rng.choice(frames, draw(st.integers(1, 80))).astype(np.float32)


@pytest.mark.native
@given(probabilities(), st.integers(1, 40))
def test_median_is_numpys(frames, window):
    smoothed = smoother(f"median:window_ms={window}", frames.shape[1]).run(frames)
    expected = trailing(frames, window, lambda recent: np.median(recent, axis=0))
    np.testing.assert_allclose(smoothed, expected, atol=1e-6)


@pytest.mark.native
@given(probabilities(), st.integers(1, 40))
def test_majority_gives_each_labels_share(frames, window):
    classes = frames.shape[1]
    smoothed = smoother(f"majority:window_ms={window}", classes).run(frames)
    expected = trailing(frames.argmax(axis=1), window, lambda v: np.bincount(v, minlength=classes))
    np.testing.assert_allclose(smoothed, expected, atol=1e-6)


@pytest.mark.native
@given(probabilities(), st.sampled_from([0.2, 0.5, 0.8]))
def test_ema_is_pandas(frames, alpha):
    smoothed = smoother(f"ema:alpha={alpha}", frames.shape[1]).run(frames)
    np.testing.assert_allclose(smoothed, pd.DataFrame(frames).ewm(alpha=alpha).mean(), atol=1e-5)


@pytest.mark.native
def test_hysteresis_yields_only_to_its_odds():
    first = np.array([0.6, 0.3, 0.21, 0.19, 0.7, np.nan, 0.7], np.float32)
    smoothed = smoother("hysteresis:odds=4", 2).run(np.column_stack([first, 1 - first]))
    assert np.delete(smoothed, 5, axis=0).argmax(axis=1).tolist() == [0, 0, 0, 1, 1, 0]
    np.testing.assert_allclose(smoothed[1], np.array([1.2, 0.7]) / 1.9, rtol=1e-6)


@pytest.mark.native
@pytest.mark.parametrize("name", ["median", "majority", "hysteresis"])
def test_nothing_is_remembered_across_a_gap(name):
    frames = np.random.default_rng(0).dirichlet(np.ones(3), 90).astype(np.float32)
    frames[40:43] = np.nan
    smoothed = smoother(name).run(frames)
    assert np.isnan(smoothed[40:43]).all()
    np.testing.assert_array_equal(smoothed[43:], smoother(name).run(frames[43:]))


def stream(errors_ms):
    """Three classes of 2 s each, with a burst of wrong labels every 400 ms."""
    truth = np.repeat(np.arange(3, dtype=np.int16), 2000)
    labels = np.where((np.arange(6000) + 200) % 400 < errors_ms, (truth + 1) % 3, truth)
    return emgp.Example((0.1 + 0.7 * np.eye(3, dtype=np.float32))[labels], SPEC, truth, 1000)


@pytest.mark.parametrize(
    ("name", "errors_ms", "chosen"),
    [
        ("median", 0, 20),
        ("median", 15, 50),
        ("majority", 40, 100),
        ("majority", 70, 200),
        ("ema", 0, 0.8),
        ("ema", 2, 0.2),
    ],
)
def test_the_setting_is_the_best_on_validation_alone(name, errors_ms, chosen):
    stage = smoother(name)
    stage.fit(emgp.TrainingData([stream(70 - errors_ms)], [stream(errors_ms)], CLASSES))
    assert stage.setting == chosen
    assert f"{chosen:g}" in stage.notes()[0]


@pytest.mark.parametrize("name", PAPER)
def test_a_tie_goes_to_the_mildest(name):
    stage, always = smoother(name), stream(0)
    constant = emgp.Example(always.frames[:2000], SPEC, always.truth[:2000], 1000)
    stage.fit(emgp.TrainingData([], [constant], CLASSES))
    assert stage.setting == (0.8 if name == "ema" else 20)


def test_without_validation_a_setting_is_asked_for():
    data = emgp.TrainingData([stream(0)], [], CLASSES)
    with pytest.raises(emgp.EmgpError, match="window_ms=100"):
        smoother("median").fit(data)
    smoother("median:window_ms=70").fit(data)


def test_a_smoother_calms_a_recipe():
    plain, smoothed = (
        emgp.run(
            "steady:sticky=0:odds=1:releases=0", dataset=TINY, options={"smoother": name}
        ).metrics
        for name in ("", "majority:window_ms=200")
    )
    assert smoothed["label_changes_per_s"] < plain["label_changes_per_s"] / 2
