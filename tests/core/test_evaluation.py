"""Splits, and that nothing of the test data reaches a fit."""

import json
from dataclasses import replace
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emgp
from emgp.base.plugins import registry
from emgp.evaluation.caveats import caveats
from emgp.evaluation.clips import Clip, early_and_late, first_repetitions
from emgp.evaluation.corpus import Corpus
from emgp.evaluation.folds import Portion, split
from support import noise

QUICK = {"options": {"max_epochs": 2}, "jobs": 1}


class Made(emgp.Dataset):
    """Noise in which the label decides the loud channel; `edit` may change any recording."""

    def __init__(self, labels=(2, 5, 9), subjects=1, repetitions=4, edit=lambda r: r):
        self.labels, self.subjects, self.repetitions, self.edit = (
            labels,
            subjects,
            repetitions,
            edit,
        )

    def sessions(self):
        return [(str(subject), day) for subject in range(self.subjects) for day in "ab"]

    def load(self, subject, session):
        return [
            self.edit(self.trial(subject, session, repetition, index))
            for repetition in range(self.repetitions)
            for index in range(len(self.labels))
        ]

    def trial(self, subject, session, repetition, index):
        samples = noise(1000, 4, [int(subject), ord(session), repetition, index])
        samples[:, index] *= 10
        labels, source = np.full(1000, self.labels[index]), f"{subject}{session}{repetition}{index}"
        return emgp.Recording(
            samples, 1000, labels=labels, session=session, repetition=repetition, source=source
        )


def samples_of(corpus, portions, without=()):
    clips = [clip for portion in portions for clip in corpus.clips(portion, without)]
    return {(c.recording.source, i) for c in clips for i in range(c.start, c.stop)}


def test_subjects_1_to_30_give_the_papers_folds():
    row = {"session": "1", "label": "rest", "repetition": "1"}
    folds = split(
        "cross-subject", emgp.Table([row | {"subject": str(n)} for n in range(30, 0, -1)])
    )
    assert [{int(s.subject) for s in fold.test} for fold in folds] == [
        {1, 4, 6, 11, 18, 19},
        {8, 15, 21, 26, 27, 30},
        {3, 5, 7, 20, 22, 24},
        {10, 12, 16, 17, 23, 29},
        {2, 9, 13, 14, 25, 28},
    ]
    for fold, following in zip(folds, [*folds[1:], folds[0]], strict=True):
        assert (len(fold.train), len(fold.validation)) == (20, 4)
        assert set(fold.validation) < set(following.test)


@given(
    st.sampled_from(
        [
            "cross-subject",
            "cross-session",
            "within-session",
            "leave-one-out",
            "leave-one-out:by=session",
        ]
    ),
    st.integers(2, 7),
    st.integers(1, 6),
)
def test_no_sample_is_on_two_sides(protocol, subjects, repetitions):
    corpus = Corpus(Made((0, 1), subjects, repetitions))
    fold = split(protocol, corpus.table)[-1]
    sides = [samples_of(corpus, side) for side in (fold.train, fold.validation, fold.test)]
    assert all(sides)
    assert len(set.union(*sides)) == sum(map(len, sides))


def test_a_copy_of_a_test_recording_is_not_trained_on():
    def copy(recording):
        is_copy = recording.source == "0a00"
        return (
            replace(recording, samples=Made().trial("0", "b", 0, 0).samples)
            if is_copy
            else recording
        )

    corpus = Corpus(Made(edit=copy))
    (fold,) = split("cross-session", corpus.table)
    (stream,) = corpus.training_data(fold, 0).train
    assert len(stream.pieces) == 8
    assert "0a00" not in {piece.source for piece in stream.pieces}
    assert "share recordings" in caveats(corpus, [])[0]
    assert "session a of subject 0 and session b of subject 0" in caveats(corpus, [])[0]


def test_the_model_does_not_depend_on_the_test_data():
    def spoil(recording):
        changed = replace(recording, samples=recording.samples[::-1] * 50)
        return changed if recording.session == "b" else recording

    first, second = (emgp.run("cema", dataset=d, **QUICK) for d in (Made(), Made(edit=spoil)))
    np.testing.assert_array_equal(first.model.program.words, second.model.program.words)
    assert first.about["data_digest"] != second.about["data_digest"]


def test_a_seed_repeats_and_leaves_the_test_stream_alone():
    a, b, c = (emgp.run("cema", dataset=Made(), seed=seed, **QUICK) for seed in (1, 1, 2))
    assert a.json() == b.json()
    assert not np.array_equal(a.model.program.words, c.model.program.words)
    order = a.folds[0].predictions["piece_source"].tolist()
    assert order == c.folds[0].predictions["piece_source"].tolist() != sorted(order)


@pytest.mark.parametrize("labels", [(2, 5, 9), ("=fist", "<b>open</b>", "$rest^$")])
def test_the_users_own_labels_come_back(labels, tmp_path):
    data = Made(labels)
    result = emgp.run("cema", dataset=data, options={"max_epochs": 15}, out=tmp_path, final=True)
    assert result.metrics["accuracy"] > 0.9
    model = emgp.load(tmp_path)
    assert [model.predict(trial).labels[-1] for trial in data.load("0", "b")[:3]] == list(labels)
    assert "<b>" not in (tmp_path / "report.html").read_text()
    assert not np.array_equal(model.program.words, result.folds[0].model.program.words)


class Spy(emgp.Adapter):
    seen = None

    def adapt(self, model, calibration):
        Spy.seen = calibration
        return model.changed(model.pipeline(), ["nothing moved"])


def test_an_adapter_gets_the_first_repetition_without_labels(monkeypatch, tmp_path):
    entry = replace(registry().entries[0], kind="adapters", name="spy", declared=Spy)
    monkeypatch.setattr(registry(), "entries", [*registry().entries, entry])
    emgp.run("cnn", dataset=Made(), adapter="spy", out=tmp_path, **QUICK)
    results = json.loads((tmp_path / "results.json").read_text())
    assert Spy.seen.truth is None
    first = np.concatenate([trial.samples for trial in Made().load("0", "b")[:3]])
    np.testing.assert_array_equal(np.sort(Spy.seen.samples, axis=0), np.sort(first, axis=0))
    assert np.sum(results["metrics"]["confusion"]) == 9000
    assert results["unadapted"] == results["metrics"]
    assert results["folds"][0]["adaptations"][0]["found"] == ["nothing moved"]


def test_recordings_at_two_rates_are_refused():
    with pytest.raises(emgp.EmgpError, match=r"500 Hz.*1000 Hz"):
        Corpus(Made(edit=lambda r: replace(r, rate=500) if r.session == "b" else r))


def test_a_single_repetition_is_cut_in_time_within_each_trial():
    clips = Corpus(Made(repetitions=1)).clips(Portion("0", "a", ("late",)))
    assert [(clip.start, clip.stop) for clip in clips] == [(750, 1000)] * 3


@pytest.mark.parametrize(("budget", "reads"), [(1 << 20, 2), (1000, 5)])
def test_a_fit_keeps_a_whole_pass_if_it_is_small_enough(monkeypatch, budget, reads):
    monkeypatch.setattr(emgp.stages.training_data, "KEPT_BYTES", budget)
    spec, passes = emgp.Spec.signal(1000, 8), []
    examples = [emgp.Example(noise(500, seed=n), spec, np.zeros(500), 1000) for n in range(3)]
    stages = [emgp.create("preprocessors", name).bind(spec) for name in ("bandpass", "notch")]
    source = emgp.stages.training_data.Lazy(lambda: passes.append(1) or examples)
    filtered = emgp.TrainingData(source, [], None).through(stages[0])
    next(iter(filtered.train))  # a pass that stops early is not the whole data
    for data, depth in [(filtered, 1), (filtered.through(stages[1]), 2)] * 2:
        for found, example in zip(data.train, examples, strict=True):
            expected = reduce(emgp.Example.through, stages[:depth], example)
            np.testing.assert_array_equal(found.frames, expected.frames)
            with pytest.raises(ValueError, match="read-only"):
                found.frames[:] = 0
    assert len(passes) == reads


@given(st.lists(st.sets(st.integers(1, 30), min_size=1, max_size=9), min_size=2, max_size=4))
def test_every_class_is_held_out_however_its_takes_are_numbered(takes):
    clips = [
        Clip.whole(emgp.Recording(noise(40), 200, labels=np.full(40, label), repetition=number))
        for label, numbers in enumerate(takes)
        for number in numbers
    ]

    def samples(half, label):
        own = (clip for clip in half if clip.recording.labels[0] == label)
        return sorted((c.recording.repetition, n) for c in own for n in range(c.start, c.stop))

    for label, numbers in enumerate(takes):
        early, late = (samples(half, label) for half in early_and_late(clips))
        assert early + late == samples(clips, label)
        assert len(late) == {1: 10, 6: 80, 7: 80, 8: 80, 9: 80}.get(len(numbers), 40)
        assert samples(first_repetitions(clips, 1)[0], label) == (early + late)[:40]


def test_a_plot_that_the_run_has_nothing_for_says_so():
    result = emgp.run("log-lda", dataset=Made(), jobs=1)
    for plot, cause in (emgp.plots.learning, "no epochs"), (emgp.plots.adaptation, "no adapter"):
        with pytest.raises(emgp.EmgpError, match=cause):
            plot(result)
