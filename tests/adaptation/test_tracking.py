"""Tracking on a simulated ring, whose channels are noise under a known profile round the arm."""

from copy import deepcopy
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import emgp
from emgp import Montage, Spec, Status, ops
from emgp.models import ClassStatistics, activity
from emgp_plugins.adaptation.placement import Placement
from emgp_plugins.adaptation.search import Search
from emgp_plugins.adaptation.tracking import Tracking
from support import assert_same_everywhere, assert_same_in_onnx

RATE, HOLD = 200, 400
# Each gesture's muscles: where they lie as a share of a turn, and how strong they are.
MUSCLES = [(), ((0.1, 9),), ((0.45, 7), (0.2, 4)), ((0.7, 9), (0.3, 5)), ((0.85, 5), (0.55, 8))]
ROUND = [0, 1, 2, 3, 4]


def profile(gesture, channels=8, angle=0.0):
    sites = (np.arange(channels) - angle) / channels
    bumps = (
        gain * np.exp(2 * np.cos(2 * np.pi * (sites - at)) - 2) for at, gain in MUSCLES[gesture]
    )
    return 0.5 + sum(bumps, np.zeros(channels))


def worn(gestures, channels=8, angle=0.0, seed=1):
    sizes = np.repeat([profile(gesture, channels, angle) for gesture in gestures], HOLD, axis=0)
    return (sizes * np.random.default_rng(seed).standard_normal(sizes.shape)).astype(np.float32)


def training(channels=8, montage=None, gestures=ROUND):
    spec = Spec.signal(RATE, channels, montage or Montage.ring(channels))
    shown = list(gestures) * 3
    example = emgp.Example(worn(shown, channels, seed=0), spec, np.repeat(shown, HOLD), RATE)
    task = emgp.Classes(tuple(ROUND), ("rest", "a", "b", "c", "d"))
    return spec, emgp.TrainingData([example], [], task)


@cache
def fitted(channels=8):
    spec, data = training(channels)
    stage = Tracking().bind(spec)
    stage.fit(data)
    return stage


def locked(turn=3):
    machine = fitted().start()
    machine.push(np.roll(worn(ROUND), turn, axis=1))
    return machine


def undoes(machine, turn):
    """Whether a gesture under a band that is turned so comes out as in training."""
    samples = worn([2], seed=5)
    return np.array_equal(machine.push(np.roll(samples, turn, axis=1)), samples)


@settings(max_examples=25)
@given(st.sampled_from([7, 8, 10, 18]), st.integers(0, 17), st.booleans(), st.permutations(ROUND))
def test_any_turn_is_undone_after_one_round_of_gestures(channels, turn, mirrored, order):
    samples = worn(order + ROUND, channels)
    turned = np.roll(samples[:, :: -1 if mirrored else 1], turn, axis=1)
    later = slice(len(order) * HOLD, None)
    np.testing.assert_array_equal(fitted(channels).run(turned)[later], samples[later])


@pytest.mark.parametrize("tall", [True, False])
def test_a_strip_that_is_wound_round_the_arm_is_followed_along_its_length(tall):
    def on_strip(gestures, turn, seed):
        lines = [np.roll(worn(gestures, 12, seed=seed + line), turn, axis=1) for line in range(3)]
        return np.stack(lines, axis=2 if tall else 1).reshape(-1, 36)

    montage = Montage.grid(12, 3) if tall else Montage.grid(3, 12)
    spec, data = training(36, montage)
    data.train[0].frames[:] = on_strip(ROUND * 3, 0, seed=0)
    stage = Tracking().bind(spec)
    stage.fit(data)
    passed, expected = stage.run(on_strip(ROUND * 2, 4, seed=5)), on_strip(ROUND * 2, 0, seed=5)
    np.testing.assert_array_equal(passed[5 * HOLD :], expected[5 * HOLD :])


@pytest.mark.parametrize("angle", [-0.5, 0.5, 1.25, -2.75])
def test_a_fraction_of_an_electrode_is_undone_by_gains(angle):
    samples = worn(ROUND * 3, angle=angle)
    expected = np.log([profile(gesture) for gesture in ROUND])

    def error(frames):
        settled = frames[-5 * HOLD :].reshape(5, HOLD, 8)[:, HOLD // 4 :]
        return np.square(np.log(settled.std(axis=1)) - expected).mean()

    reordered = np.roll(samples, -round(angle), axis=1)
    assert error(fitted().run(samples)) < error(reordered) / 2


def test_it_withholds_the_signal_until_three_gestures_agree():
    stage = fitted()
    machine = ops.status(stage.lower(), stage.output).start(8)
    status = machine.push(np.roll(worn([0, 1, 0, 2, 3, 0]), 2, axis=1))[:, -1].reshape(6, HOLD)
    ok, placing = Status.OK, Status.PLACING
    assert status[:, -1].tolist() == [ok, placing, placing, placing, ok, ok]


@given(st.lists(st.sampled_from([0, 1, 3]), min_size=30, max_size=30), st.integers(0, 7))
@settings(max_examples=10)
def test_a_habit_never_moves_it(habit, turn):
    samples = np.roll(worn(habit), turn, axis=1)
    passed = fitted().run(samples)
    assert (np.isnan(passed) | (passed == samples)).all()


@pytest.mark.parametrize("channel", range(8))
@pytest.mark.parametrize("gain", [np.nan, 0.02, 20])
def test_a_faulty_electrode_never_moves_it(channel, gain):
    samples = worn(ROUND * 3)
    samples[:, channel] *= gain
    np.testing.assert_array_equal(fitted().run(samples), samples)


@pytest.mark.parametrize("channel", [0, 3, 6])
def test_it_finds_a_turn_without_a_lost_electrode(channel):
    samples = worn(ROUND * 3)
    samples[:, channel] = np.nan
    passed = fitted().run(np.roll(samples, 2, axis=1))
    np.testing.assert_array_equal(passed[-HOLD:], samples[-HOLD:])


def test_the_placement_outlives_gaps_and_can_be_saved_and_cleared():
    machine = locked()
    machine.push(np.full((5 * RATE, 8), np.nan, np.float32))
    machine.reset()
    other = fitted().start()
    other.restore(machine.learned())
    assert undoes(machine, 3)
    assert undoes(other, 3)
    other.forget()
    assert undoes(other, 0)


def test_frozen_it_keeps_its_placement_and_learns_nothing():
    machine = locked()
    machine.frozen, before = True, machine.learned()
    assert np.isfinite(machine.push(worn(ROUND * 2))).all()
    assert machine.learned() == before
    assert undoes(machine, 3)


@given(st.integers(0, 2**32 - 1))
@settings(max_examples=10)
def test_normal_use_brings_it_back_from_any_input(seed):
    rng, machine = np.random.default_rng(seed), locked(seed % 8)
    sizes = np.repeat(10 ** rng.uniform(-40, 37, (30, 8)), HOLD, axis=0)
    sizes[:, rng.integers(8)] *= rng.choice([0, 1, np.nan])
    machine.push((sizes * rng.standard_normal(sizes.shape)).astype(np.float32))
    machine.push(worn(ROUND * 2))
    assert undoes(machine, 0)


@pytest.mark.parametrize(
    "case",
    [
        {"montage": Montage()},
        {"channels": 4},
        {"montage": Montage.grid(2, 4)},
        {"gestures": [0, 1]},
    ],
)
def test_with_nothing_to_follow_it_costs_nothing(case):
    spec, data = training(**case)
    stage = Tracking().bind(spec)
    stage.fit(data)
    assert stage.lower().words.tolist() == ops.chain().words.tolist()


def test_a_channel_that_training_never_saw_is_not_turned_onto_another():
    spec, data = training()
    data.train[0].frames[:, 2] = 0
    stage = Tracking().bind(spec)
    stage.fit(data)
    assert stage.search is None


def test_another_recipe_can_use_it(tmp_path):
    spec, data = training()
    recipe = emgp.create("recipes", "log-lda:preprocess=track")
    passed = recipe.fit(spec, data).run(np.roll(worn(ROUND * 2), 3, axis=1))
    times = np.linspace(0, len(passed), 10, endpoint=False) + len(passed) / 20
    assert passed[times.astype(int)].argmax(axis=1)[5:].tolist() == ROUND


@pytest.mark.native
@pytest.mark.parametrize("channels", [8, 18])
def test_the_same_bits_in_any_chunks_and_on_any_instruction_set(channels):
    samples = worn(ROUND * 3, channels, angle=2.5)
    samples[2500:4000, 1] = samples[4300:4600] = np.nan
    assert_same_everywhere(fitted(channels).lower(), samples)


@pytest.mark.native
@given(st.integers(-4, 3), st.booleans(), st.sets(st.integers(0, 31), max_size=16))
def test_the_search_gives_the_distances_of_a_gaussian_without_what_is_missing(turn, flip, missing):
    spec, data = training()
    features = activity(spec)
    source = ClassStatistics.of(data.through(features).train, 5, 32)
    search, samples = Search.of(spec.montage, source), worn([3])
    moved = np.roll(samples, turn, axis=1)[:, :: -1 if flip else 1]
    placement = Placement(along=turn, mirrored=flip)
    pattern = features.run(moved.copy())[-1].ravel().astype(float)
    pattern[search.view(placement)[list(missing)]] = np.nan

    kept = np.setdiff1d(range(32), list(missing))
    covariance = np.linalg.inv(search.whitening @ search.whitening)[np.ix_(kept, kept)]
    apart = (features.run(samples)[-1].ravel() - source.means)[:, kept]
    expected = (apart * np.linalg.solve(covariance, apart.T).T).sum(axis=1)
    found = search.distances(pattern[None])[0, :, search.placements.index(placement)]
    np.testing.assert_allclose(found, expected, rtol=2e-3, atol=2e-3)


def test_its_onnx_graph_moves_alike():
    stage = deepcopy(fitted())
    stage.start_from(Placement(-2, 0, False, 0.25))
    gap, lacking = np.full((2 * RATE, 8), np.nan), np.roll(worn(ROUND * 2), 3, axis=1)
    lacking[HOLD:, 6] = np.nan
    strange = np.repeat(np.random.default_rng(0).uniform(1, 9, (16, 8)), HOLD // 2, axis=0)
    day = [worn(ROUND * 2, angle=1.25), gap, lacking, strange * worn([0] * 8), worn(ROUND * 2)]
    habit = np.roll(worn([1, 0, 3, 1, 0, 3, 2, 4]), 2, axis=1)[:, ::-1]
    assert_same_in_onnx(stage, [np.vstack(day), habit], block_ms=375)
