from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import emgp
from emgp.authoring.checks import noise_data
from emgp.data.catalogue import open_dataset
from emgp.evaluation.clips import Clip, shuffled, splice
from emgp.evaluation.scored import measure
from support import TINY, imported_by, tiny_recording

SPEC = emgp.Spec.signal(1000, 4)
GAINS = np.float32([[4, 1, 1, 2], [1, 4, 2, 1], [0.3, 0.3, 0.3, 0.3], [1, 1, 4, 4]])
TASK = emgp.Classes((0, 1, 2, 3), ("a", "b", "c", "d"))


def cued(classes, milliseconds=1500, seed=0):
    truth = np.repeat(np.int16(classes), milliseconds)
    samples = np.random.default_rng(seed).standard_normal((len(truth), 4), np.float32)
    return emgp.Example(samples * GAINS[truth], SPEC, truth, 1000)


def fit(train, validation=(), name="steady", seed=0):
    data = emgp.TrainingData([train], validation, TASK, seed)
    return emgp.create("recipes", name).fit(SPEC, data)


def scores(pipeline, example):
    prediction = emgp.Prediction(pipeline.compiled().run(example.frames), TASK, pipeline.output)
    return measure([emgp.Scored(example, prediction)])


@cache
def cycled():
    return fit(cued([0, 1, 2, 3] * 3))


def test_another_order_and_rhythm_are_followed_as_fast():
    same = scores(cycled(), cued([0, 1, 2, 3] * 3, seed=1))
    other = scores(cycled(), cued([3, 2, 1, 0, 2, 0, 3, 1], [700, 9000, 900, 4000] * 2, seed=1))
    assert other["lasting_label_ms"] <= same["lasting_label_ms"] + 20 <= 160
    assert other["accuracy"] > 0.95


def test_an_unnamed_rest_is_the_quietest_class_and_the_user_is_told(caplog):
    assert fit(cued([0, 1, 2, 3]))["head"].rest == 2
    assert "the quietest, 'c', is taken for it" in caplog.text


@pytest.mark.parametrize(
    ("order", "rest"), [([0, 1, 0, 2, 0, 3], 0), ([0, 1, 2], 2), ([0, 2, 0], 2)]
)
def test_an_unnamed_rest_is_first_of_all_the_class_between_the_others(order, rest):
    assert fit(cued(order))["head"].rest == rest


def test_long_rest_starts_no_gesture():
    labels = cycled().compiled().run(cued([2], 120_000, seed=1).frames).argmax(axis=1)
    assert (labels[5:] == 2).all()


@pytest.mark.parametrize(("rest_ms", "late_ms"), [(500, 450), (700, 450), (1000, 700)])
def test_a_gesture_that_outlasts_its_cue_is_not_learned_as_rest(rest_ms, late_ms):
    train = cued([2, 0, 2, 1, 2, 3] * 2, [rest_ms, 1500] * 6)
    train = replace(train, truth=np.roll(train.truth, -late_ms))
    assert scores(fit(train), cued([2, 0, 2, 1, 2, 3], 2000, seed=1))["accuracy"] > 0.9


def test_a_gesture_that_is_briefer_than_its_cue_is_not_named_at_rest():
    train = cued([2, 0, 2, 2, 1, 2, 2, 3, 2] * 3, [2000, 500, 2500] * 9)
    train = replace(train, truth=cued([2, 0, 2, 1, 2, 3] * 3, [2000, 3000] * 9).truth)
    test = cued([0, 2, 1, 2, 3, 2], [500, 5000] * 3, seed=1)
    assert scores(fit(train), test)["accuracy"] > 0.9


@pytest.mark.parametrize("unit", [1e-6, 1e4])
def test_the_unit_does_not_matter(unit):
    train, test = cued([0, 1, 2, 3] * 3), cued([3, 1, 2, 0], seed=1).frames
    scaled = fit(replace(train, frames=train.frames * np.float32(unit)))
    np.testing.assert_allclose(scaled.run(test * np.float32(unit)), cycled().run(test), atol=0.01)


def test_the_seed_does_not_matter():
    again = fit(cued([0, 1, 2, 3] * 3), seed=1)
    np.testing.assert_array_equal(again.lower().words, cycled().lower().words)


@pytest.mark.parametrize(
    ("name", "learned"), [("steady", True), ("steady:use_validation=0", False)]
)
def test_a_class_is_predicted_only_if_it_was_learned(name, learned):
    pipeline = fit(cued([0, 1, 2] * 2), [cued([3, 2])], name)
    assert (3 in pipeline.run(cued([3, 0, 3], seed=1).frames).argmax(axis=1)) == learned


def test_gaps_unlabelled_stretches_and_a_flat_channel_in_training():
    train, test = cued([0, 1, 2, 3] * 3), cued([3, 1, 2, 0], seed=1)
    train.frames[:, 3] = test.frames[:, 3] = 7
    train.frames[2000:2600], train.truth[7000:8000] = np.nan, -1
    assert scores(fit(train), test)["accuracy"] > 0.9


def test_a_saved_model_runs_natively(tmp_path):
    model, path = emgp.run("steady", dataset=TINY).model, tmp_path / "model.safetensors"
    model.save(path)
    expected = model.predict(tiny_recording()).probabilities
    np.testing.assert_array_equal(emgp.load(path).predict(tiny_recording()).probabilities, expected)
    np.testing.assert_array_equal(model.pipeline().run(tiny_recording().samples), expected)
    code = "import emgp, numpy\nemgp.load(sys.argv[1]).stream().push(numpy.ones((900, 8)))"
    assert not {"torch", "scipy", "emgp_plugins"} & imported_by(code, path)


@cache
def on_3dc(folder):
    return emgp.run("steady", dataset="3dc", data=folder, protocol="cross-session", jobs=1)


def test_3dc(real):
    result = on_3dc(real("3dc"))
    assert result.metrics["accuracy"] >= 0.913
    assert result.metrics["false_transitions_per_s"] <= 0.5
    assert result.metrics["lasting_label_ms"] <= 300
    assert result.folds[0].model.parameters <= 20_000


def test_3dc_in_another_order_and_rhythm(real):
    fold, rng = on_3dc(real("3dc")).folds[0], np.random.default_rng(0)
    dataset = open_dataset("3dc", real("3dc"))
    trials = dataset.load(*dataset.sessions()[1])
    cut = [
        Clip(trials[index], 0, min(len(trials[index]), rng.integers(1500, 5000)))
        for index in rng.permutation(len(trials))
    ]
    stream = splice(cut, fold.model.signal, fold.model.task)
    other = measure([emgp.Scored.of(fold.model, stream)])
    assert other["lasting_label_ms"] <= fold.scores["metrics"]["lasting_label_ms"] + 40


def test_longterm_myo_with_shift_align(real):
    name = "longterm-myo"
    result = emgp.run(
        "steady",
        dataset=name,
        data=real(name),
        protocol="cross-session",
        adapter="shift-align",
        jobs=1,
    )
    assert result.metrics["window_accuracy"] >= 0.80


@pytest.mark.parametrize("use_validation", [True, False])
def test_the_adapters_statistics_count_each_frame_once(use_validation):
    spec = emgp.Spec.signal(1000, 8)
    data, plain = noise_data(spec, 4), emgp.Slot().bind(spec)
    plain.remember("input", data)
    recipe = emgp.create("recipes", "steady", options={"use_validation": use_validation})
    counts = recipe.fit(spec, data)["input"].statistics.counts
    np.testing.assert_allclose(counts, plain.statistics.counts)


@pytest.mark.parametrize("name", ["3dc", "longterm-myo"])
def test_probabilities_are_calibrated(real, name):
    dataset, chances, right = open_dataset(name, real(name)), [], []
    first, *later = [each for each in dataset.sessions() if each[0] == dataset.sessions()[0][0]]
    model = emgp.fit("steady", dataset.load(*first))
    stream = model.stream()
    for session in later:
        clips = shuffled([Clip.whole(trial) for trial in dataset.load(*session)], *session)
        example = splice(clips, model.signal, model.task)
        stream.restart()
        outputs = stream.push(example.frames)
        chances += outputs.probabilities.max(axis=1)[outputs.valid].tolist()
        right += (outputs.indices == example.truth_at(outputs.times))[outputs.valid].tolist()
    bins = (np.array(chances) * 15).astype(int)
    assert abs(np.bincount(bins, np.subtract(chances, right))).sum() / len(bins) < 0.07
