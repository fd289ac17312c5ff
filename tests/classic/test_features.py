import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emgp
from emgp.features import WindowFeatures
from references import features as reference
from support import assert_same_everywhere, noise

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
