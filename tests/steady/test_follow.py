"""The head that follows its wearer, on simulated features with known classes."""

from functools import cache

import numpy as np
import pytest

import emgp
from emgp import Status, ops
from emgp.ops.program import instruction_sets
from emgp_plugins.smoothers import WarmUp
from emgp_plugins.steady.confidence import Calibrated
from emgp_plugins.steady.follow import Follow
from emgp_plugins.steady.states import PhaseScores, StateFilter
from support import assert_same_in_onnx

RATE, WIDTH, CLASSES = 50, 21, 6
SPEC = emgp.Spec.signal(RATE, WIDTH)
TASK = emgp.Classes(tuple(range(CLASSES)), ("rest", *"abcde"))
LOUDER = np.ones(WIDTH)
PATTERNS = np.random.default_rng(0).normal(0, 0.9, (CLASSES + 2, WIDTH))
MEANS = PATTERNS + 0.6 * LOUDER
MEANS[0] = 0
STRANGE = CLASSES  # a movement that training lacks
EVERY_CLASS = [0, 1, 2, 3, 4, 5, 2, 0, 4, 1, 5, 3]
GAP = np.full((2 * RATE, WIDTH), np.nan, np.float32)


def held(classes, means=MEANS, seconds=2, seed=1):
    """Frames and their classes. Each hold is a little unlike the last of its class."""
    rng, length = np.random.default_rng(seed), int(seconds * RATE)
    places = means[classes] + rng.normal(0, 0.15, (len(classes), WIDTH))
    frames = places.repeat(length, axis=0) + rng.standard_normal((length * len(classes), WIDTH))
    return np.float32(frames), np.int16(classes).repeat(length)


def fitted(frames, truth, **parts):
    pipeline = emgp.Pipeline(
        head=Follow(CLASSES, lambda: LOUDER, **parts),
        decision=Calibrated(StateFilter()),
        warm_up=WarmUp(),
    ).bind(SPEC)
    pipeline.fit(emgp.TrainingData([emgp.Example(frames, SPEC, truth, RATE)], [], TASK))
    return pipeline


@cache
def trained(**parts):
    return fitted(*held(EVERY_CLASS * 2, seconds=3, seed=0), **parts)


def start(pipeline=None, frozen=False, instruction_set=None):
    pipeline = pipeline or trained()
    machine = ops.status(pipeline.lower(), pipeline.output).start(WIDTH, instruction_set)
    machine.frozen = frozen
    return machine


def labels_of(machine, frames):
    rows = machine.push(frames)
    return np.where(rows[:, -1] == Status.OK, rows[:, :-1].argmax(axis=1), -1)


def accuracy(machine, frames, truth):
    """Of the frames from 0.4 s into a hold of 2 s."""
    return (labels_of(machine, frames) == truth)[np.arange(len(truth)) % 100 >= 20].mean()


def rotated(share):
    """Each gesture has gone this share of the way to where the next one was."""
    means = MEANS.copy()
    means[1:CLASSES] += share * (np.roll(MEANS[1:CLASSES], -1, axis=0) - MEANS[1:CLASSES])
    return means


def led_astray(machine):
    for day, share in enumerate(np.linspace(0.1, 0.8, 24)):
        machine.push(GAP)
        score = accuracy(machine, *held(EVERY_CLASS * 2, rotated(share), seed=day))
    return score


def test_with_its_parts_off_it_is_the_linear_discriminant():
    frames, truth = held(EVERY_CLASS)
    data = emgp.TrainingData([emgp.Example(frames, SPEC, truth, RATE)], [], TASK)
    head = Follow(CLASSES, lambda: LOUDER, effort=False, follow=False, wary=False).bind(SPEC)
    linear = PhaseScores(CLASSES, shrinkage=0.05 + 5 / WIDTH).bind(SPEC)
    head.fit(data), linear.fit(data)
    difference = head.run(frames) - linear.run(frames)
    np.testing.assert_allclose(difference - difference[:, :1], 0, atol=1e-3)


def test_a_strong_gesture_is_not_taken_for_another():
    means = MEANS.copy()
    means[2] = MEANS[1] + LOUDER + 0.7 * PATTERNS[2]  # much like a strong class 1
    training, strong = held(EVERY_CLASS * 2, means, 3), held([1] * 4, means + LOUDER)
    parts = {"follow": False, "wary": False}
    assert accuracy(start(fitted(*training, effort=False, **parts)), *strong) < 0.5
    assert accuracy(start(fitted(*training, **parts)), *strong) > 0.95


def test_drift_that_breaks_the_frozen_model_is_followed():
    assert led_astray(start(frozen=True)) < 0.3
    assert led_astray(start()) > 0.95


def test_a_sudden_change_is_taken_in_once_several_gestures_show_it():
    means = MEANS.copy()
    means[1:CLASSES] += 0.4 * LOUDER + np.random.default_rng(2).normal(0, 1.4, (CLASSES - 1, WIDTH))
    for frozen, share in ((True, 0), (False, 1)):
        machine = start(frozen=frozen)
        machine.push(held(EVERY_CLASS * 2, means)[0])
        score = accuracy(machine, *held([1, 2, 3, 4, 5], means, seed=2))
        assert score == pytest.approx(share, abs=0.15)


def test_normal_use_brings_it_back():
    machine = start()
    led_astray(machine)
    assert accuracy(machine, *held(EVERY_CLASS[:4])) < 0.9
    machine.push(held(EVERY_CLASS, seed=2)[0])
    assert accuracy(machine, *held(EVERY_CLASS, seed=3)) > 0.97


@pytest.mark.parametrize("seed", range(12))
def test_no_input_leaves_it_broken(seed):
    rng, machine = np.random.default_rng(seed), start()
    for _ in range(30):
        means = MEANS * rng.uniform(0, 3) + rng.normal(0, 10 ** rng.uniform(-1, 1), MEANS.shape)
        frames = held(rng.integers(0, CLASSES, 8), means, rng.uniform(0.2, 3))[0]
        frames[rng.integers(len(frames))] = rng.choice([np.nan, np.inf, 1e30, -1e5])
        machine.push(frames)
    machine.push(held(EVERY_CLASS, seed=2)[0])
    assert accuracy(machine, *held(EVERY_CLASS, seed=3)) > 0.97


def test_a_habit_and_a_long_day_do_no_harm():
    machine, test = start(), held(EVERY_CLASS, seed=2)
    fresh = accuracy(start(), *test)
    for part in (held([0, 3] * 150)[0], np.tile(held(EVERY_CLASS)[0], (150, 1))):
        machine.push(part)
        assert accuracy(machine, *test) >= fresh - 0.01


def test_an_untrained_movement_is_withheld_and_teaches_nothing():
    machine, frames = start(), held([STRANGE, STRANGE + 1] * 10, MEANS + 0.6 * LOUDER)[0]
    assert (machine.push(frames)[:, -1] == Status.UNKNOWN).mean() > 0.9
    test = np.vstack([GAP, held(EVERY_CLASS)[0]])
    np.testing.assert_allclose(machine.push(test), start().push(test), atol=0.02)
    assert (start(trained(wary=False)).push(frames)[10:, -1] == Status.OK).all()


def test_everyday_movement_in_training_is_known_as_rest():
    means = MEANS.copy()
    means[STRANGE] = MEANS[1] + 0.35 * PATTERNS[STRANGE]  # too like a gesture to be withheld
    chore = held([STRANGE] * 4, means)[0]
    assert (labels_of(start(), chore) == 1).mean() > 0.5
    frames, truth = held([*EVERY_CLASS * 2, *[STRANGE] * 10], means, 3, seed=0)
    taught = fitted(frames, truth % STRANGE)
    assert (labels_of(start(taught), chore) > 0).mean() < 0.05
    assert accuracy(start(taught), *held(EVERY_CLASS)) > 0.95
    assert "everyday movement" in taught.notes()[0]
    assert not trained().notes()


def test_it_warms_up_after_each_start():
    frames = held([1])[0][:8]
    statuses = start().push(np.vstack([frames, GAP[:2], frames]))[:, -1].tolist()
    starting = [Status.WARMING_UP] * 5 + [Status.OK] * 3
    assert statuses == [*starting, Status.MISSING, Status.MISSING, *starting]


def test_calibration_keeps_the_label_and_doubts_the_wrong_ones():
    close = MEANS[1] + 0.3 * PATTERNS
    close[0] = 0
    pipeline = fitted(*held(EVERY_CLASS * 2, close, 3, seed=0), wary=False)
    frames, truth = held(EVERY_CLASS * 10, close, seconds=1)
    scores = pipeline["head"].run(frames)
    chances = pipeline["decision"].run(scores)
    labels = pipeline["decision"].decoder.run(scores).argmax(axis=1)
    np.testing.assert_array_equal(chances.argmax(axis=1), labels)
    np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-5)
    sure = chances.max(axis=1)
    assert sure[labels == truth].mean() > sure[labels != truth].mean() + 0.2


def test_any_chunks_and_any_vector_width_give_the_same_bits():
    parts = held(EVERY_CLASS, rotated(0.3))[0], GAP, held([STRANGE, *EVERY_CLASS])[0]
    frames, whole = np.vstack(parts), start()
    expected = whole.push(frames)
    cuts = np.sort(np.random.default_rng(0).integers(0, len(frames), 300))
    for name in [name for name in instruction_sets() if name != "baseline"] or [None]:
        machine = start(instruction_set=name)
        rows = np.vstack([machine.push(chunk) for chunk in np.split(frames, cuts)])
        np.testing.assert_array_equal(rows, expected)
        assert machine.learned() == whole.learned()


def test_a_frozen_stream_learns_nothing():
    machine = start(frozen=True)
    led_astray(machine)
    assert machine.learned() == start().learned()


def test_a_favourite_gesture_that_has_drifted_is_named_again_and_again():
    means = MEANS.copy()
    means[1] += np.random.default_rng(0).normal(0, 0.75, WIDTH)
    frames, truth = held([0, 1] * 20, means, seconds=4)
    assert (labels_of(start(), frames) == truth)[-2000:].mean() > 0.9
    grip = held([1], means, seconds=60)[0]
    assert (labels_of(start(), grip) == 1)[-2000:].all()


def test_a_long_grip_is_kept_and_a_chore_that_wanders_about_it_is_not():
    means = MEANS.copy()
    means[1] *= 3
    pipeline = fitted(*held(EVERY_CLASS * 2, means, 3, seed=0))
    rng = np.random.default_rng(0)
    grip = held([1], means + rng.normal(0, 1.1, WIDTH), seconds=60)[0]
    assert (labels_of(start(pipeline), grip) == 1)[-2000:].mean() > 0.9
    chore = grip + np.float32(rng.normal(0, 1.4, (120, WIDTH)).repeat(RATE // 2, axis=0))
    assert (labels_of(start(pipeline), chore) == 1)[-2000:].mean() < 0.1


def test_classes_that_overlap_are_not_moved_where_nothing_drifts():
    def session(seed):
        """Faint gestures whose holds vary as much as they differ, and a rest that is as lively."""
        rng, classes = np.random.default_rng(seed), np.repeat([1, 2, 3, 4, 5], 16) * ([0, 1] * 40)
        frames, truth = held(classes, 0.4 * MEANS, seed=seed)
        wander = rng.normal(0, 0.5, (len(classes), 3)) @ PATTERNS[1:4]
        return frames + np.float32(wander).repeat(2 * RATE, axis=0), truth

    pipeline = fitted(*session(0), wary=False)
    gains = [
        accuracy(start(pipeline), *test) - accuracy(start(pipeline, frozen=True), *test)
        for test in map(session, range(1, 5))
    ]
    assert np.mean(gains) > -0.01


def test_a_chore_that_flickers_among_gestures_teaches_nothing():
    machine = start()
    machine.push(held([1, 2, 3] * 40, rotated(0.3), seconds=0.8)[0])
    test = np.vstack([GAP, held(EVERY_CLASS[:2])[0]])
    after, fresh = start(frozen=True), start(frozen=True)
    after.restore(machine.learned())
    np.testing.assert_allclose(after.push(test), fresh.push(test), atol=1e-4)


def changed(seed):
    """The gestures' places once the band sits quite differently."""
    means = MEANS.copy()
    means[1:] += 0.4 * LOUDER + np.random.default_rng(seed).normal(0, 1.4, (len(means) - 1, WIDTH))
    return means


@pytest.mark.parametrize("seed", [2, 4])
def test_three_gestures_are_enough_once_the_band_is_put_on_again(seed):
    machine, three = start(), [1, 0, 2, 0, 3, 0]
    machine.push(np.vstack([held(EVERY_CLASS * 5)[0], GAP, held(three, changed(seed))[0]]))
    assert accuracy(machine, *held(three, changed(seed), seed=2)) > 0.9


def test_two_untrained_gestures_are_not_enough():
    machine = start()
    machine.push(np.vstack([held(EVERY_CLASS * 5)[0], GAP]))
    frames, truth = held([6, 0, 7, 0] * 10, changed(4))
    assert (labels_of(machine, frames)[truth > 0] > 0).mean() < 0.15


@pytest.mark.parametrize("louder", [1, 2])
def test_a_loud_rest_is_named_as_no_gesture(louder):
    frames = held([0], MEANS + louder * LOUDER, seconds=3)[0]
    assert (labels_of(start(), frames) > 0).mean() < 0.1


def test_its_onnx_graph_learns_and_doubts_alike():
    rng, three = np.random.default_rng(0), [1, 0, 2, 0, 3, 0]
    grip = held([1], 2 * MEANS + rng.normal(0, 0.5, WIDTH), seconds=12)[0]
    chore = grip + rng.normal(0, 1.2, (24, WIDTH)).repeat(RATE // 2, axis=0)
    day = [
        held(EVERY_CLASS, rotated(0.25) + 0.3 * LOUDER, seconds=1.3)[0],
        *(GAP, held(three * 2, changed(2), seconds=1.3)[0]),
        *(GAP[:7], held(EVERY_CLASS, seconds=1.3)[0]),
        held([STRANGE, 0, 4], MEANS + 0.6 * LOUDER)[0],
        held(EVERY_CLASS, changed(4), seconds=1.3)[0],
        *(grip, held([0], seconds=4)[0], chore),
        held([1, 2, 3] * 3, rotated(0.3), seconds=0.5)[0],
        held(EVERY_CLASS[:6], rotated(0.2), seconds=4)[0],
    ]
    assert_same_in_onnx(trained()["head"], [np.vstack(day)], block_ms=1000, tolerance=1e-4)
