"""`steady` on continuous targets, with a simulated wearer."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.kernel_ridge import KernelRidge as ExactKernelRidge
from sklearn.metrics import r2_score
from sklearn.metrics.pairwise import rbf_kernel

import emgp
from efforts import bursts, waves, worn
from emgp.export.chips import CORTEX_M55
from emgp_plugins.steady.targets import kernel, rows
from forearm import broken
from references.steady_values import SteadyValues
from support import assert_same_everywhere, cli


def signed(seconds, rate, seed=0):
    return bursts(seconds, rate, 2, signed=True, seed=seed)


def posed(seconds, rate, seed=0):
    """A recording whose targets rest at another value after each burst, as a glove's do."""
    values = bursts(seconds, rate, seed=seed)
    turns = np.arange(len(values)) // (5 * rate)
    poses = np.random.default_rng(seed).uniform(-0.3, 0.3, turns[-1] + 1)[turns, None]
    return replace(worn(values, rate, seed=seed), targets=np.float32(values + poses))


@cache
def fitted(shape=signed, rate=1000, **wearing):
    taught = posed(60, rate) if shape is posed else worn(shape(60, rate), rate, **wearing)
    return emgp.fit("steady", [taught])


def later(shape=signed, rate=1000, seconds=60, **wearing):
    return worn(shape(seconds, rate, seed=1), rate, seed=1, **wearing)


def r2(prediction, recording, after=0):
    counted = prediction.valid & (prediction.times > after)
    truth = recording.targets[(prediction.times[counted] * recording.rate).astype(int)]
    return r2_score(truth, prediction.values[counted])


def at_rest(prediction, after=0):
    times = prediction.times
    return prediction.values[(times % 5 > 0.8) & (times % 5 < 2) & (times > after)]


@pytest.mark.parametrize(
    ("shape", "rate", "wearing"),
    [
        (bursts, 200, {}),
        (bursts, 1000, {"channels": 1}),
        (signed, 2048, {"channels": 32}),
        (signed, 50, {"envelopes": True}),
    ],
)
def test_it_follows_the_targets_and_is_exactly_still_at_rest(shape, rate, wearing):
    recording = later(shape, rate, **wearing)
    prediction = fitted(shape, rate, **wearing).predict(recording)
    assert r2(prediction, recording) > 0.94
    assert (at_rest(prediction) == 0).all()
    assert set(prediction.status) == {"warming_up", "ok"}


def test_targets_that_never_rest_are_never_held():
    recording = later(waves)
    prediction = fitted(waves).predict(recording)
    assert r2(prediction, recording) > 0.9
    assert np.diff(prediction.values[prediction.valid], axis=0).any(axis=1).mean() > 0.99


def test_with_no_one_resting_value_the_output_stops_where_it_is():
    resting = at_rest(fitted(posed).predict(posed(60, 1000, seed=1))).reshape(12, -1)
    assert (np.diff(resting) == 0).mean() > 0.99
    assert len(set(resting[:, -1])) > 1


@pytest.mark.parametrize("direction", [[1, 0], [-1, 0], [0, 1], [0, -1]])
def test_more_effort_than_in_training_never_gives_much_less(direction):
    def output(effort):
        samples = worn(np.full((2000, 2), direction) * effort, 1000).samples
        return np.median(fitted().stream().push(samples).values[50:] @ direction)

    outputs = np.array([output(effort) for effort in (0.3, 0.5, 0.8, 1.2, 2, 3)])
    assert (outputs > np.maximum.accumulate(outputs) - 0.05).all()
    assert outputs[-1] > outputs[0] + 0.15


@pytest.mark.parametrize(("shape", "rate"), [(signed, 1000), (bursts, 200), (posed, 1000)])
def test_the_same_steps_in_scipy_and_scikit_learn_give_the_same_values(shape, rate):
    taught = posed(30, rate) if shape is posed else worn(shape(30, rate), rate)
    model = emgp.fit("steady", [taught], options={"mains": False})
    samples, reference = 1.1 * taught.samples[: 10 * rate], SteadyValues(model)
    expected = np.vstack([reference(block) for block in np.split(samples, 500)])
    np.testing.assert_allclose(model.predict(samples).values[5:], expected[5:], atol=2e-3)


def test_with_a_centre_at_each_row_it_is_scikit_learns_kernel_ridge(monkeypatch):
    monkeypatch.setattr(kernel, "_PENALTIES", np.array([0.01]))
    x, new = np.random.default_rng(0).standard_normal((2, kernel.CENTRES, 6))
    y = np.sin(x[:, :2]) + x[:, 2:4] ** 2
    ours = kernel.KernelRidge.of(x, y).lower().start(6).push(np.float32(new))

    def gram(a):
        a, b = ((points - x.mean(axis=0)) / x.var(axis=0).sum() ** 0.5 for points in (a, x))
        return rbf_kernel(a, b, 1.25) + a @ b.T / 4 + 1e5  # the constant is a free bias

    exact = ExactKernelRidge(alpha=0.01 * len(x), kernel="precomputed").fit(gram(x), y)
    np.testing.assert_allclose(ours, exact.predict(gram(new)), atol=2e-3)


@given(st.lists(st.integers(0, 50_000), min_size=1, max_size=6))
def test_training_rows_are_evenly_spread_and_bounded(lengths):
    numbers = np.arange(sum(lengths))
    kept = rows.evenly(np.split(numbers, np.cumsum(lengths)[:-1]))
    step = int(kept[1]) if len(kept) > 1 else 1
    np.testing.assert_array_equal(kept, numbers[::step])
    assert min(len(numbers), 1 << 14) <= len(kept) <= 1 << 15


@pytest.mark.parametrize("fault", ["flat", "lifted", "noisy"])
def test_it_does_without_a_faulty_electrode(fault):
    recording, stream = later(), fitted().stream()
    prediction = stream.push(broken(recording.samples, fault, [2], during=slice(9000, None)))
    assert np.flatnonzero(stream.left_out).tolist() == [2]
    assert prediction.valid.mean() > 0.97
    assert r2(prediction, recording, after=10) > 0.9
    assert (at_rest(prediction) == 0).mean() > 0.99


def test_a_gap_is_withheld_with_its_reason():
    samples = later(seconds=10).samples.copy()
    samples[3000:4000] = np.nan
    prediction = fitted().stream().push(samples)
    assert set(prediction.status[155:200]) == {"missing"}
    assert np.isnan(prediction.values[155:200]).all()
    assert set(prediction.status[220:]) == {"ok"}


def test_rest_stays_still_while_the_noise_rises_and_that_can_be_saved():
    model, values = fitted(bursts), bursts(120, 1000, seed=1)
    samples = worn(values, 1000, floor=np.linspace(0.05, 0.09, len(values))).samples
    stream, restored = model.stream(), model.stream()
    assert (at_rest(stream.push(samples), after=90) == 0).mean() > 0.95
    assert (at_rest(model.stream(frozen=True).push(samples), after=90) == 0).mean() < 0.5
    restored.restore(stream.learned())
    assert (at_rest(restored.push(samples[-10_000:])) == 0).mean() > 0.95


def test_a_long_weak_effort_is_not_taken_for_drift():
    values = fitted(bursts).predict(worn(np.full((120_000, 1), 0.15), 1000)).values
    assert values[-1000:].mean() == pytest.approx(values[100:1100].mean(), abs=0.01)
    assert values[-1000:].mean() > 0.1


def test_a_turned_band_is_followed():
    recording = later()
    turned = np.roll(recording.samples, 3, axis=1)
    assert r2(fitted().predict(turned), recording, after=25) > 0.9
    assert r2(fitted().stream(frozen=True).push(turned), recording, after=25) < 0.5


def test_units_and_a_target_that_never_changes_do_not_matter():
    taught, recording = worn(signed(60, 1000), 1000), later(seconds=20)
    targets = np.column_stack([taught.targets * [1000, 0.01] + [500, 0], np.full(60_000, 7)])
    other = emgp.Recording(taught.samples * 1e-4, 1000, montage=taught.montage, targets=targets)
    values = emgp.fit("steady", [other]).predict(recording.samples * 1e-4).values[5:]
    expected = fitted().predict(recording).values[5:]
    np.testing.assert_allclose((values[:, :2] - [500, 0]) / [1000, 0.01], expected, atol=0.03)
    assert (values[:, 2] == 7).all()


def test_training_with_no_valid_signal_at_the_known_targets_is_refused():
    taught = worn(bursts(20, 1000), 1000)
    taught.samples[10_000:] = taught.targets[:9900] = np.nan
    with pytest.raises(emgp.EmgpError, match=r"needs 0\.5 s of valid signal"):
        emgp.fit("steady", [taught])


@pytest.mark.native
@pytest.mark.parametrize("shape", [signed, posed])
def test_any_chunks_and_vector_width_give_the_same_bits(shape):
    samples = broken(later(seconds=10).samples, "flat", [1], during=slice(6000, None))
    samples[3000:3300] = np.nan
    assert_same_everywhere(fitted(shape).program, samples)


def test_a_saved_model_is_rebuilt_and_predicts_from_the_command(tmp_path):
    fitted().save(tmp_path / "model")
    loaded, samples = emgp.load(tmp_path / "model"), later(seconds=5).samples
    expected = fitted().predict(samples).rows
    np.testing.assert_array_equal(loaded.changed(loaded.pipeline()).predict(samples).rows, expected)
    np.save(tmp_path / "x.npy", samples)
    header, *lines = cli("predict", tmp_path / "model", tmp_path / "x.npy").stdout.split()
    assert header.split(",") == ["time", *loaded.task.names, "status"]
    assert lines[50].split(",")[1:] == ["0", "0", "ok"]


@pytest.mark.skipif(bool(CORTEX_M55.missing()), reason="no emulator")
def test_a_cortex_m55_gives_the_hosts_bits(tmp_path):
    samples = broken(later(seconds=6).samples, "flat", [1], during=slice(4000, None))
    figures = fitted().export("cortex-m55", tmp_path, verify=samples)
    assert (figures["difference"], figures["outputs"] > 250) == (0, True)


@pytest.mark.parametrize("shape", [bursts, posed])
def test_onnx_is_close_to_the_host(tmp_path, shape):
    noisier = later(bursts, seconds=12, floor=0.08).samples
    samples = broken(noisier, "flat", [1], during=slice(9000, None))
    assert fitted(shape).export("onnx", tmp_path, verify=samples)["outputs"] > 500
