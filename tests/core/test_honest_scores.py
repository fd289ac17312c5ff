"""A score that would mislead is refused, or comes with the reason."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal

import emgp
from emgp import nn
from emgp.base.plugins import Entry, registry
from emgp.evaluation.copies import copies_among, fingerprint
from emgp.evaluation.corpus import Corpus
from emgp.evaluation.folds import Portion
from support import TINY, cli, noise


@dataclass
class Sessions(emgp.Dataset):
    recordings: dict

    def sessions(self):
        return [("1", name) for name in self.recordings]

    def load(self, subject, session):
        return self.recordings[session]


def takes(repetitions, seed=0):
    return [
        emgp.Recording(
            noise(1500, seed=[seed, repetition, gain]) * 20 * gain,
            1000,
            labels=np.full(1500, label),
            repetition=repetition,
            source=f"{seed}-{label}-{repetition}",
        )
        for repetition in range(repetitions)
        for label, gain in (("rest", 1), ("fist", 4))
    ]


class Gru(nn.Layer):
    def __init__(self, both: bool = False) -> None:
        super().__init__()
        self.both = both

    def build(self, spec):
        width = spec.width // (1 + self.both)
        self.gru = torch.nn.GRU(spec.width, width, batch_first=True, bidirectional=self.both)
        return spec

    def forward(self, x, state=None):
        return self.gru(x, state)


class Centred(emgp.Stage):
    """Divides by the chunk's largest value, so it knows the whole of a recording."""

    def step(self, chunk, state):
        return chunk / abs(chunk).max(initial=1), None


@pytest.fixture
def provide(monkeypatch):
    def add(kind, name, factory, provider="stranger"):
        others = [e for e in registry().entries if (e.kind, e.name) != (kind, name)]
        monkeypatch.setattr(registry(), "entries", [*others, Entry(kind, name, provider, factory)])

    return add


def test_a_stage_that_looks_ahead_gets_no_score_and_its_causal_twin_does(provide):
    provide("temporal_modules", "gru", Gru)
    provide("preprocessors", "centred", Centred)
    given = {"dataset": TINY, "jobs": 1}
    assert emgp.run("cema:max_epochs=1", options={"temporal": "gru"}, **given).metrics["accuracy"]
    with pytest.raises(emgp.EmgpError, match=r"\(Gru\).* temporal=gru.* gets no score"):
        emgp.run("cema:max_epochs=1", options={"temporal": "gru:both=1"}, **given)
    with pytest.raises(emgp.EmgpError, match=r"stage 'preprocess0' \(Centred\)"):
        emgp.run("lda", options={"preprocess": "centred"}, **given)


class CentredMedian(emgp.Stage):
    """Changes nothing where the decisions are steady, as they are on training data."""

    def step(self, chunk, state):
        return ndimage.median_filter(chunk, (3, 1)), None


class CentredLater(emgp.Stage):
    """Centres each chunk, but only after it has warmed up for ten seconds."""

    def step(self, chunk, state):
        counts = (state or 0) + np.arange(len(chunk))
        mean = chunk.sum(axis=0) / max(len(chunk), 1)
        return chunk - (counts[:, None] > 10_000) * mean, (state or 0) + len(chunk)


@pytest.mark.parametrize(
    ("kind", "option", "stage"),
    [("smoothers", "smoother", CentredMedian), ("preprocessors", "preprocess", CentredLater)],
)
def test_a_look_ahead_that_seldom_shows_gets_no_score(provide, kind, option, stage):
    provide(kind, "mine", stage)
    with pytest.raises(emgp.EmgpError, match=f"{stage.__name__}.* gets no score"):
        emgp.run("lda", dataset=takes(8), options={option: "mine"})


def test_a_built_in_metric_is_never_missing_or_replaced(provide):
    provide("metrics", "zealous", lambda: lambda streams: {"accuracy": 2.0, "zeal": 1.0})
    metrics = emgp.run("lda", dataset=TINY, jobs=1).metrics
    assert (metrics["accuracy"] <= 1, metrics["zeal"]) == (True, 1)
    provide("metrics", "samples", lambda: lambda streams: 1 / 0, "emgp_plugins.metrics")
    with pytest.raises(emgp.EmgpError, match="samples failed"):
        emgp.run("lda", dataset=TINY, jobs=1)


@pytest.fixture
def four_takes(tmp_path):
    for number, name in enumerate(("rest", "open", "close", "pinch")):
        np.save(tmp_path / f"{name}.npy", noise(4000, seed=number))
    return "--plugin", "lda", "--data", tmp_path, "--rate", 1000, "--out", tmp_path / "out"


def test_one_take_of_each_gesture_gives_a_model_of_all_of_it_and_no_score(four_takes, tmp_path):
    done = cli("run", *four_takes)
    for text in (done.stdout + done.stderr, (tmp_path / "out" / "report.html").read_text()):
        assert "has no score" in text
        assert "mean ± SD" not in text
    document = json.loads((tmp_path / "out" / "results.json").read_text())
    assert set(document["metrics"].values()) == {None}
    assert "--protocol" not in document["command"]
    assert emgp.load(tmp_path / "out").labels == ("close", "open", "pinch", "rest")

    result = emgp.run("lda", dataset=takes(1))
    np.testing.assert_equal(result.model.weights, emgp.fit("lda", takes(1)).weights)
    with pytest.raises(emgp.EmgpError, match="no scores"):
        emgp.plots.confusion(result)
    with pytest.raises(emgp.EmgpError, match="no second repetition"):
        emgp.run("lda", dataset=takes(1), adapter="shift-align")


def test_a_copy_is_no_second_repetition():
    copies = [replace(take, repetition=1) for take in takes(1)]
    assert not emgp.run("lda", dataset=takes(1) + copies).is_tested


def test_only_a_gesture_with_one_take_goes_unscored():
    rest, fists = takes(1)[0], takes(4)[1::2]
    pinch = replace(takes(1, seed=1)[1], labels=np.full(1500, "pinch"))
    result = emgp.run("lda", dataset=[rest, *fists, pinch])
    assert result.model.labels == ("fist", "pinch", "rest")
    assert np.sum(result.metrics["confusion"], axis=1).astype(bool).tolist() == [True, False, True]
    assert "learns pinch from one repetition" in result.notes[0]
    assert not any("tail" in note for note in result.notes)


def test_a_person_with_one_take_gets_a_model_beside_those_who_get_scores(tmp_path):
    people = {"ann": takes(1), "bob": takes(4, seed=1), "cat": takes(4, seed=2)}
    recordings = [replace(r, subject=who) for who in people for r in people[who]]
    result = emgp.run("lda", dataset=recordings, jobs=1, out=tmp_path)
    assert (result.is_personal, list(result.models)) == (True, ["ann-1", "bob-1", "cat-1"])
    scores = {who: own["accuracy"] for who, own in result.by["subject"].items()}
    assert list(scores) == ["bob", "cat"]
    assert result.metrics["accuracy"] == pytest.approx(np.mean(list(scores.values())))


def test_a_person_whom_the_default_split_cannot_use_is_named():
    worn = [("ann", "1"), ("ann", "2"), ("bob", "1")]
    recordings = [
        replace(take, subject=who, session=session)
        for seed, (who, session) in enumerate(worn)
        for take in takes(2, seed)
    ]
    result = emgp.run("lda", dataset=recordings)
    assert list(result.models) == ["ann"]
    assert "Subject bob lacks one side" in result.notes[0]


def test_a_run_says_why_much_was_withheld():
    alike = [replace(take, samples=noise(1500, seed=n)) for n, take in enumerate(takes(4))]
    wary, plain = (emgp.run("lda", dataset=alike, options={"reject": r}) for r in (1, 0))
    assert "most often with the status 'unsure'" in wary.notes[-1]
    assert not any("withheld" in note for note in plain.notes)
    turned = emgp.run("steady", dataset="simulated:subjects=1")
    assert "'unknown'" in turned.notes[-2]
    assert "--adapter" in turned.notes[-1]


def test_the_end_of_one_recording_of_targets_is_scored():
    force = 1.5 + np.sin(np.arange(20_000) / 400)[:, None]
    result = emgp.run(
        "steady", dataset=[emgp.Recording(noise(20_000) * force, 1000, targets=force)]
    )
    assert result.metrics["r2"] > 0.5
    assert result.about["notes"] == []


def test_a_result_says_when_it_tests_a_tail_on_request_or_spliced_transitions(four_takes, tmp_path):
    done = cli("run", *four_takes, "--protocol", "within-session")
    for text in (done.stderr, (tmp_path / "out" / "report.html").read_text()):
        assert "tail of trials" in text
        assert "changes gesture by a splice between files or takes, not" in text


def test_whole_repetitions_of_one_unbroken_recording_need_no_caveat():
    parts = takes(8)
    whole = emgp.Recording(
        np.concatenate([part.samples for part in parts]),
        1000,
        labels=np.concatenate([part.labels for part in parts]),
        repetition=np.repeat([part.repetition for part in parts], 1500),
    )
    assert emgp.run("lda", dataset=Sessions({"a": [whole]})).about["notes"] == []


BAND = signal.butter(4, [20, 350], "bandpass", fs=1000, output="sos")
CHANGES = {
    "filtered": lambda x: signal.sosfilt(BAND, x, axis=0),
    "filtered both ways": lambda x: signal.sosfiltfilt(BAND, x, axis=0),
    "notched": lambda x: signal.lfilter(*signal.iirnotch(50, 30, 1000), x, axis=0),
    "as counts": lambda x: np.round(x / 3 + 2048).astype(np.int16),
    "in volts": lambda x: x.astype(float) * 1e-6,
    "filtered, without its start": lambda x: signal.sosfilt(BAND, x, axis=0)[137:],
    "filtered, without its end": lambda x: signal.sosfilt(BAND, x, axis=0)[:-137],
    "scaled, without either end": lambda x: 3 * x[41:-37],
    "with its channels turned": lambda x: np.roll(x, 1, axis=1),
    "filtered, with its channels reversed": lambda x: signal.sosfilt(BAND, x, axis=0)[:, ::-1],
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_copy_of_a_test_take_is_not_trained_on(change):
    first, second = takes(5), takes(2, seed=1)
    copy = CHANGES[change](first[0].samples)
    second[0] = replace(first[0][: len(copy)], samples=copy)
    result = emgp.run("lda", dataset=Sessions({"a": first, "b": second}))
    without = emgp.run("lda", dataset=Sessions({"a": first[1:], "b": second}))
    assert "share recordings" in result.about["notes"][0]
    np.testing.assert_array_equal(result.model.program.words, without.model.program.words)


@given(
    st.integers(1, 40),
    st.sampled_from([50, 200, 1000, 2048]),
    st.floats(0, 1),
    st.just(3) | st.floats(0, 0.7),
)
def test_other_takes_are_no_copies_whatever_they_share(channels, rate, common, seconds):
    length = 1 + round(seconds * rate)
    hum = 30 * np.sin(2 * np.pi * 50 * np.arange(length)[:, None] / rate) + 500
    prints = []
    for seed in range(30):
        own, shared = np.hsplit(noise(length, channels + 1, seed), [channels])
        prints.append(fingerprint((1 - common) * own + common * shared + hum, rate))
    assert not len(copies_among(prints))


@given(st.sampled_from([200, 1000, 2048]), st.integers(1, 16), st.floats(0.1, 20))
def test_a_few_seconds_from_anywhere_in_a_take_are_a_copy(rate, channels, start):
    whole = noise(30 * rate, channels)
    part = signal.lfilter([1, -0.5], [1], whole, axis=0)[round(start * rate) :][: 8 * rate]
    prints = [fingerprint(x, rate) for x in (noise(30 * rate, channels, seed=9), whole, part)]
    assert copies_among(prints).tolist() == [[2, 1]]


@given(st.sampled_from([200, 512, 1000, 1926, 2048]), st.integers(1, 70))
def test_a_resampled_take_is_a_copy_in_any_order_of_its_channels(rate, channels):
    take = noise(8000, channels)
    take[:, 1:2] = np.nan
    copy = signal.resample_poly(take, rate, 2000)[:, ::-1]
    prints = [fingerprint(x, 2000) for x in (noise(8000, channels, seed=9), take)]
    assert copies_among([fingerprint(copy, rate)], prints).tolist() == [[0, 1]]


def windows(recordings, length, step):
    starts = range(0, 1500 - length + 1, step)
    return [take[start : start + length] for take in recordings for start in starts]


@pytest.mark.parametrize("change", ["in volts", "filtered", "with its channels turned"])
def test_a_changed_copy_of_a_short_take_is_not_trained_on(change):
    first, second = windows(takes(2), 300, 300), windows(takes(1, seed=1), 300, 300)
    second[0] = replace(first[0], samples=CHANGES[change](first[0].samples))
    corpus = Corpus(Sessions({"a": first, "b": second}))
    training, testing = (Portion(*session) for session in corpus.sessions)
    assert [clip.recording for clip in corpus.clips(training, [testing])] == first[1:]


@pytest.mark.parametrize(("length", "step"), [(50, 25), (201, 101), (200, 10), (1000, 250)])
def test_overlapping_windows_get_a_model_but_no_score(length, step):
    cut = windows(takes(2), length, step)
    mixed = [cut[n] for n in np.random.default_rng(0).permutation(len(cut))]
    with pytest.raises(emgp.EmgpError, match=r"overlapping windows, such as (0-\w+-\d) and \1,"):
        emgp.run("lda", dataset=mixed)
    assert emgp.fit("lda", cut).labels == ("fist", "rest")


def test_a_take_that_loops_is_no_window():
    looped = [replace(take, samples=np.tile(take.samples[:300], (5, 1))) for take in takes(4)]
    assert emgp.run("lda", dataset=looped).is_tested


def test_pieces_that_share_little_or_nothing_are_scored_with_a_caveat():
    pieces = windows(takes(4), 500, 400)
    flat = [replace(piece, samples=0 * piece.samples) for piece in pieces[:3]]
    assert "last only about 0.5 s" in str(emgp.run("lda", dataset=pieces + flat).notes)
    people = [replace(piece, subject=str(piece.repetition)) for piece in pieces]
    apart = emgp.run("lda", dataset=people, train="subject=0-2", test="subject=3")
    assert "last only" not in str(apart.notes)


def test_a_fit_with_no_test_learns_from_turned_copies():
    given = takes(4)
    turned = [replace(take, samples=np.roll(take.samples, 1, axis=1)) for take in given]
    plain, more = (emgp.fit("lda", data).program.words for data in (given, given + turned))
    assert not np.array_equal(plain, more)


def test_a_model_of_a_simulated_set_says_so():
    assert "simulated" in emgp.fit("lda", TINY).notes[-1]


def test_takes_that_only_share_their_margins_are_no_copies():
    whole = noise(20_000)
    prints = [fingerprint(whole[start:][:6000], 1000) for start in (0, 4000, 8000)]
    assert not len(copies_among(prints))


@pytest.mark.parametrize("tested", ["whole", "parts"])
def test_parts_of_one_take_are_copies_of_it_but_not_of_each_other(tested):
    def take(samples):
        return emgp.Recording(samples, 1000, labels=np.arange(len(samples)) // 1000 % 2)

    whole = noise(20_000, seed=7)
    sides = {"whole": [take(whole)], "parts": [take(whole[1003:8000]), take(whole[11_001:18_000])]}
    test = sides.pop(tested)
    corpus = Corpus(Sessions({"a": [take(noise(4000)), *sides.popitem()[1]], "b": test}))
    training, testing = (Portion(*session) for session in corpus.sessions)
    assert len(corpus.clips(training, [testing])) == 1
    assert len(corpus.clips(testing)) == len(test)
