from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import null_space

from emgp import Status, ops
from emgp_plugins.preprocessors.completion import CompletedLogCovariance
from emgp_plugins.preprocessors.covariance import LogCovariance
from emgp_plugins.preprocessors.filters import Bandpass
from forearm import fitted, samples_of, swings, takes
from support import assert_same_everywhere, assert_same_in_onnx, noise

pytestmark = pytest.mark.native


@given(st.integers(2, 40), st.integers(0, 5), st.integers(0, 1000))
def test_fill_gives_the_conditional_mean_of_a_gaussian(width, most, seed):
    rng, most = np.random.default_rng(seed), min(most, width - 1)
    covariance = np.cov(rng.standard_normal((width, 3 * width)))
    frames = noise(30, width, seed)
    frames[rng.random(frames.shape) < 3 / width] = np.nan
    op = ops.fill(most, np.linalg.inv(covariance))
    for frame, filled in zip(frames, op.start(width).push(frames), strict=True):
        lost = np.isnan(frame)
        expected = np.full(width, np.nan)
        if lost.sum() <= most:
            weights = np.linalg.solve(covariance[~lost][:, ~lost], frame[~lost])
            expected = covariance[:, ~lost] @ weights
        np.testing.assert_allclose(filled, expected, atol=1e-4)
    assert_same_everywhere(op, np.vstack([frames, noise(1, width)]))


def filtered(samples, rate):
    return fitted(Bandpass(10, 450), samples, rate).run(np.float32(samples))


@cache
def features(rate=1000, kind=CompletedLogCovariance, **options):
    return fitted(kind(**options), filtered(samples_of(takes(rate)[:3]), rate), rate)


def take(rate=1000):
    return filtered(takes(rate)[3].samples, rate)


def without(samples, channels):
    samples = samples.copy()
    samples[:, channels] = np.nan
    return samples


def packed(matrix):
    rows, columns = np.triu_indices(len(matrix))
    return matrix[rows, columns] * np.where(rows == columns, 1, 2**0.5)


@pytest.mark.parametrize("rate", [200, 1000])
def test_sound_signal_gives_the_plain_features(rate):
    plain = features(rate, LogCovariance).run(take(rate))
    np.testing.assert_array_equal(features(rate).run(take(rate))[5:], plain[5:])


@given(
    st.sampled_from([200, 1000]), st.sets(st.integers(0, 7), min_size=1, max_size=3), st.booleans()
)
@settings(max_examples=10)
def test_what_is_lost_is_the_conditional_mean_of_the_factor_model(rate, channels, whiten):
    stage, samples = features(rate, whiten=whiten), without(take(rate)[: 2 * rate], list(channels))
    bands, spoiled = list(stage.stages.values()), []
    for index, band in enumerate(bands):
        signal = band[:"covariance"].run(samples).astype(float)
        for direction in null_space(signal, rcond=1e-4).T:
            for axis in np.eye(8):
                parts = np.zeros((len(bands), 36))
                parts[index] = packed(np.outer(direction, axis) + np.outer(axis, direction))
                spoiled.append(parts.ravel())
    known = null_space(np.array(spoiled), rcond=1e-6)
    covariance = stage.factors.T @ stage.factors + np.eye(stage.output.width)
    seen = (np.hstack([band.run(samples) for band in bands]) - stage.mean) @ known
    expected = stage.mean + seen @ np.linalg.solve(
        known.T @ covariance @ known, known.T @ covariance
    )
    np.testing.assert_allclose(stage.run(samples)[5:], expected[5:], atol=0.02)


def test_the_estimate_is_far_nearer_the_truth_than_a_channel_of_zeros():
    truth, zeroed = features().run(take()), np.nan_to_num(without(take(), [3]))
    estimated, plain = (
        features().run(without(take(), [3])),
        features(1000, LogCovariance).run(zeroed),
    )
    assert np.square(estimated - truth).mean() < np.square(plain - truth).mean() / 5


def test_too_many_lost_channels_give_no_features():
    assert np.isnan(features().run(without(take(), [0, 2, 4, 6]))).all()


def test_a_swamped_band_is_estimated_from_the_others():
    clean = take()
    moved = clean + filtered(3 * clean.std() * swings(clean.shape, 1000), 1000)
    truth, low = features().run(clean), np.s_[10:, :36]
    errors = [
        np.nanmean(np.square(stage.run(moved) - truth)[low])
        for stage in (features(), features(1000, LogCovariance))
    ]
    assert errors[0] < errors[1] / 5


@pytest.mark.parametrize(("rate", "size"), [(200, 10), (1000, 100)])
def test_with_every_band_swamped_the_status_is_artefact(rate, size):
    samples, stage = take(rate), features(rate)
    samples[2 * rate : 5 * rate] += size * samples.std() * swings((3 * rate, 8), rate)
    status = ops.status(stage.lower(), stage.output).start(8).push(samples)[:, -1]
    assert set(status[115:250]) == {Status.ARTEFACT}
    assert set(status[:100]) == set(status[350:]) == {Status.OK}


@pytest.mark.parametrize("components", [4, 16])
def test_the_same_bits_in_any_chunks(components):
    samples = take()
    samples[1003:4001, 2] = samples[3010:6005, 3] = samples[7000:7100] = np.nan
    samples[5000:8000] += 3 * np.nanstd(samples) * swings((3000, 8), 1000)
    stage = features(components=components)
    assert np.isfinite(stage.run(samples)[:240]).all()
    assert_same_everywhere(stage.lower(), samples, baseline_tolerance=1e-2)


def test_its_onnx_graph_does_without_the_same_channels():
    samples = take().copy()
    samples[1010:2500, 2] = samples[2033:2700, 6:] = samples[2900:3100, :5] = np.nan
    samples[4000:6000, :2] += 40 * samples.std() * swings((2000, 2), 1000)
    samples[7000:8000] += 40 * samples.std() * swings((1000, 8), 1000)
    assert_same_in_onnx(features(), [samples], block_ms=200)
