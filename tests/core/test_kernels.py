import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, special

import emgp
from emgp import ops
from emgp.ops.program import Machine, Op, instruction_sets
from references.boundaries import match_boundaries
from support import assert_same_everywhere, noise

pytestmark = pytest.mark.native


@given(st.integers(0, 3000), st.integers(1, 70), st.floats(0, 1))
def test_ema_is_a_first_order_filter(length, width, alpha):
    x = noise(length, width)
    expected = signal.lfilter([alpha], [1, alpha - 1], x, axis=0) if length else x
    np.testing.assert_allclose(emgp.kernels.ema(x, alpha), expected, atol=1e-5)


@given(st.integers(1, 40), st.floats(0.01, 1), st.sampled_from([1, 0.03, 1e-8]))
def test_recentre_takes_off_the_whole_steps_nearest_to_the_mean(width, alpha, step):
    centres, steps = np.linspace(-1, 1, width), step * np.linspace(1, 2, width)
    x = np.float32(noise(300, width) + np.linspace(-20, 20, width))
    x[100:130, 0], x[200, -1] = np.nan, np.inf
    op = ops.recentre(alpha, centres, steps)
    found = op.start(width).push(x)
    np.testing.assert_array_equal(np.isfinite(found), np.isfinite(x))
    for channel, valid in enumerate(np.isfinite(x).T):
        own, size = x[valid, channel].astype(float), steps[channel]
        mean = signal.lfilter([alpha], [1, alpha - 1], own - centres[channel])
        taken = own - found[valid, channel]
        assert abs(taken - mean).max() < size / 2 + 1e-4
        np.testing.assert_allclose(taken, size * np.round(taken / size), atol=1e-5)
    assert_same_everywhere(op, np.where(np.isinf(x), np.nan, x))


def test_recentre_recovers_from_the_largest_floats():
    x = np.float32([[3e38], [-3e38], [1.5e38], [-1.5e38], *[[5]] * 100])
    assert ops.recentre(0.9, [0], [1]).start(1).push(x)[-1] == 0


def test_recentre_rounds_as_numpy_does():
    x = np.float32([[0.5, 1.5, 2.5, 0.49999997, 2**22 + 0.5, 2**23 - 0.5, 2**23 + 1, 3e9]])
    x = np.hstack([x, -x])
    for name in instruction_sets():
        machine = ops.recentre(1, np.zeros(16), np.ones(16)).start(16, name)
        np.testing.assert_array_equal(machine.push(x), x - np.round(x))


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "f2", "f8", ">f4"])
def test_any_dtype_and_strides_give_what_a_float_copy_does(dtype):
    x = np.random.default_rng(0).integers(0, 128, (12, 3001)).astype(dtype)
    for view in (x, x.T, x.T[::-1, ::2], np.broadcast_to(x[0, :5], (9, 5))):
        copy = np.ascontiguousarray(view, np.float32)
        np.testing.assert_array_equal(emgp.kernels.ema(view, 0.1), emgp.kernels.ema(copy, 0.1))


@pytest.mark.parametrize(
    ("x", "alpha"),
    [
        (np.ones(4), 0.1),
        (np.ones((4, 2), complex), 0.1),
        (np.ones((4, 2)), 1.5),
        (np.ones((4, 0)), 1),
    ],
)
def test_ema_refuses(x, alpha):
    with pytest.raises(emgp.EmgpError):
        emgp.kernels.ema(x, alpha)


def test_log_and_softmax_match_scipy_over_their_whole_range():
    x = np.logspace(-36, 38, 9999, dtype=np.float32)[:, None]
    logs = ops.apply("log").start(1).push(x)
    np.testing.assert_allclose(logs, np.log(x.astype(float)), rtol=3e-7)
    scores = 30 * noise(500, 21)
    probabilities = ops.softmax().start(21).push(scores)
    expected = special.softmax(scores.astype(float), axis=1)
    np.testing.assert_allclose(probabilities, expected, rtol=1e-5, atol=1e-30)


positions = st.lists(st.integers(0, 60), max_size=40).map(lambda x: np.array(sorted(x), int))


@given(positions, positions, st.integers(0, 70))
def test_matching_follows_the_papers_rule(reference, predicted, tolerance):
    pairs = emgp.kernels.match_boundaries(reference, predicted, tolerance)
    np.testing.assert_array_equal(pairs, match_boundaries(reference, predicted, tolerance))


def test_matching_on_dense_lists_with_many_ties():
    rng = np.random.default_rng(0)
    for _ in range(300):
        lists = [np.sort(rng.integers(0, 200, rng.integers(100))) for _ in range(2)]
        tolerance = rng.integers(50)
        expected = match_boundaries(*lists, tolerance)
        np.testing.assert_array_equal(emgp.kernels.match_boundaries(*lists, tolerance), expected)


def test_ties_go_to_the_earlier_boundary():
    assert emgp.kernels.match_boundaries([10, 20], [15], 5).tolist() == [[0, 0]]
    assert emgp.kernels.match_boundaries([15], [10, 20], 5).tolist() == [[0, 0]]
    assert emgp.kernels.match_boundaries([10, 20], [16, 26], 6).tolist() == [[1, 0]]
    with pytest.raises(ValueError, match="sorted"):
        emgp.kernels.match_boundaries([2, 1], [1], 5)


def program():
    memory = ops.parallel([ops.chain(), ops.ema(np.full(3, 0.1))])
    network = ops.chain(ops.conv(np.ones((4, 2, 3)), np.ones(3), stride=2), memory)
    return ops.chain(
        ops.guard(2, [9, 9]),
        ops.biquads(signal.butter(3, 0.2, output="sos")),
        ops.resample(3, 2, np.ones((3, 4))),
        ops.decimate(2),
        ops.affine([1, 2], 0),
        ops.buffered(network, 4, 3),
        ops.norm(np.ones(6), np.ones(6), 1e-5),
        ops.apply("relu"),
        ops.softmax(),
    )


def test_a_program_survives_its_encoding():
    np.testing.assert_array_equal(Op.decode(program().words).words, program().words)


def test_a_damaged_program_is_refused_or_runs_safely():
    rng, words, outcomes = np.random.default_rng(0), program().words, set()
    for _ in range(3000):
        damaged = words.copy()[: None if rng.random() < 0.9 else rng.integers(1, len(words))]
        for place in rng.choice(np.flatnonzero(damaged), rng.integers(1, 3)):
            damaged[place] = rng.choice([0, 1, 2, 3, 7, 40, 1 << 20, 1 << 30, 1 << 31, 2**32 - 1])
        try:
            machine = Machine(damaged, 2, 16, rng.choice(instruction_sets()))
        except ValueError:
            outcomes.add("refused")
        else:
            assert machine.push(noise(50, 2)).shape[1] == machine.width
            outcomes.add("ran")
    assert outcomes == {"refused", "ran"}
