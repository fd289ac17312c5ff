from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emgp
from emgp import Grid, Montage
from emgp_plugins.adaptation.placement import Placement
from emgp_plugins.adaptation.segments import steady_segments
from support import assert_same_everywhere

STILL = "simulated:subjects=1:shift=0:drift=0:repetitions=5"


@cache
def trained(plugin="log-lda"):
    return emgp.run(plugin, dataset=STILL).model


@cache
def session():
    return emgp.create("datasets", STILL).load("1", "2")


def worn(order, gains=1):
    return [replace(r, samples=(r.samples * gains)[:, order]) for r in session()]


def accuracy(model, recordings):
    right = []
    for recording in recordings:
        found = model.predict(recording)
        right += list(found.labels == recording.labels[(found.times * recording.rate).astype(int)])
    return np.mean(right)


def held(recording, *labels):
    return np.concatenate([recording.samples[recording.labels == label] for label in labels])


@pytest.mark.parametrize("plugin", ["log-lda", "lda", "steady:track=0", "cema:max_epochs=12"])
def test_it_undoes_a_rotation_for_any_recipe(plugin, tmp_path):
    model, (first, *later) = trained(plugin), worn(np.roll(range(8), 3))
    adapted = emgp.adapt(model, first)
    assert "rotated by 3 electrodes" in adapted.notes[-1]
    assert accuracy(model, later) < 0.4
    assert accuracy(adapted, later) > accuracy(model, session()[1:]) - 0.04
    adapted.save(tmp_path / "new")
    loaded = emgp.load(tmp_path / "new")
    assert "reorder" in {op.name for op in loaded.program.walk()}
    for same in (loaded, loaded.changed(loaded.pipeline())):
        np.testing.assert_array_equal(same.predict(first).values, adapted.predict(first).values)


@pytest.mark.parametrize("adapter", ["shift-align", "shift-align-cued"])
def test_it_undoes_a_mirror_with_new_gains(adapter):
    first, *later = worn(np.roll(range(8), 2)[::-1], np.geomspace(0.6, 1.8, 8))
    adapted = emgp.adapt(trained(), first, adapter)
    assert "mirrored" in adapted.notes[-1]
    assert accuracy(adapted, later) > accuracy(trained(), session()[1:]) - 0.04


def test_it_reads_a_fraction_of_an_electrode():
    simulated = emgp.create("datasets", "simulated:subjects=1:shift=2:drift=0")
    turn = 2 * np.random.default_rng([0, 1, 2]).uniform(-1, 1)  # the simulator's first draw
    model = emgp.run("log-lda", dataset=simulated).model
    note = emgp.adapt(model, simulated.load("1", "2")[0]).notes[-1]
    assert float(note.split("rotated by ")[1].split()[0]) == pytest.approx(abs(turn), abs=0.25)


@pytest.mark.parametrize(
    ("calibration", "why"),
    [
        (lambda r: r.samples, "left as trained"),
        (lambda r: held(r, 0, 0, 0, 0), "mostly rest"),
        (lambda r: held(r, *[0] * 30, 1, 2, 3, 4, 5, 6), "mostly rest"),
        (lambda r: held(r, 2, 2, 2), "too few gestures"),
        (lambda r: held(r, *[3] * 9, 0, 1, 2), "far less than others"),
        (lambda r: held(r, 0, 1, 2, 3, 4, 5), "seems to lack"),
        (lambda r: r.samples[:1200], "no steady stretch"),
    ],
)
def test_without_evidence_it_changes_nothing_and_says_why(calibration, why):
    adapted = emgp.adapt(trained(), calibration(session()[0]))
    assert why in adapted.notes[-1]
    np.testing.assert_array_equal(adapted.program.words, trained().program.words)


def test_a_lopsided_calibration_corrects_only_the_order():
    first = worn(np.roll(range(8), 2))[0]
    adapted = emgp.adapt(trained(), held(first, 0, 1, 2, 3, 4))
    assert "Only their order was corrected: the calibration shows some" in adapted.notes[-1]
    expected = trained().predict(session()[0]).values
    np.testing.assert_allclose(adapted.predict(first).values, expected, atol=1e-4)


def test_adapting_again_starts_from_the_trained_model():
    monday, tuesday = worn(np.roll(range(8), 2))[0], worn(np.roll(range(8), -1))[0]
    once = emgp.adapt(trained(), monday)
    for calibration in (tuesday, session()[0]):
        expected = emgp.adapt(trained(), calibration).program.words
        np.testing.assert_array_equal(emgp.adapt(once, calibration).program.words, expected)
    weak = emgp.adapt(once, held(monday, 0, 0))
    np.testing.assert_array_equal(weak.program.words, once.program.words)


def test_a_dropout_in_the_calibration_is_passed_over():
    first = worn(np.roll(range(8), 3))[0]
    first.samples[9000:10_000, 2] = np.nan
    assert "rotated by 3" in emgp.adapt(trained(), first).notes[-1]


def test_a_model_that_tracks_starts_from_the_placement_and_goes_on_tracking():
    model, (first, *later) = trained("steady"), worn(np.roll(range(8), 3))
    adapted = emgp.adapt(model, first)
    assert "rotated by 3 electrodes" in adapted.notes[-1]
    for take, usual in zip(later, session()[1:], strict=True):
        expected = model.stream(frozen=True).push(usual.samples).labels
        assert (adapted.stream(frozen=True).push(take.samples).labels == expected).mean() > 0.85
    stream, turned_back = adapted.stream(), session()
    stream.push(np.concatenate([take.samples for take in turned_back[:-1]]))
    expected = model.predict(turned_back[-1]).labels
    stream.restart()
    assert (stream.push(turned_back[-1].samples).labels == expected).mean() > 0.8


def test_a_faulty_electrode_leaves_only_the_order_to_correct():
    first = worn(np.roll(range(8), 3))[0]
    first.samples[:, 5] = 0
    note = emgp.adapt(trained("steady"), first).notes[-1]
    assert "3 electrodes. Only their placement was corrected: an electrode is faulty" in note


def test_few_electrodes_need_labels():
    def four(takes, gains=1):
        return [
            replace(r, samples=r.samples[:, ::2] * gains, montage=Montage(), channels=None)
            for r in takes
        ]

    model = emgp.fit("log-lda", four(session()[1:]))
    first = four(session()[:1], np.array([2, 0.5, 1, 3], np.float32))
    assert "so few electrodes" in emgp.adapt(model, first).notes[-1]
    assert "Realigned" in emgp.adapt(model, first, "shift-align-cued").notes[-1]


def test_a_task_that_it_cannot_adapt_is_refused_before_any_fit():
    targets = [replace(r, labels=None, targets=r.labels[:, None] * 1.0) for r in session()]
    with pytest.raises(emgp.EmgpError, match="adapter needs classes"):
        emgp.run("cema", dataset=targets, adapter="shift-align")


def test_people_who_wear_the_ring_differently_share_one_model():
    base = emgp.create("datasets", "simulated:subjects=5:days=1:repetitions=2")

    class Turned(type(base)):
        def load(self, subject, session):
            order = np.roll(range(8), 3 * int(subject))[:: -1 if subject == "2" else 1]
            return [replace(r, samples=r.samples[:, order]) for r in base.load(subject, session)]

    turned = Turned(subjects=5, days=1)
    plain, oriented = (
        emgp.run("log-lda", dataset=turned, adapter="shift-align", options={"orient": on}, jobs=1)
        for on in (False, True)
    )
    assert oriented.metrics["window_accuracy"] > max(0.75, plain.metrics["window_accuracy"] + 0.1)


MONTAGES = [
    Montage.ring(8),
    Montage.grid(6, 3),
    Montage((Grid.of(range(8), wraps=True), Grid.of(range(8, 14), wraps=True))),
    Montage((Grid.of([[-1, 0, 1], [2, 3, 4], [5, -1, 6]]),)),
]
MOVES = st.integers(-5, 5)


@given(st.sampled_from(MONTAGES), MOVES, MOVES, st.booleans(), st.floats(-0.5, 0.5))
def test_a_placement_loses_no_channel_and_keeps_a_level_pattern(montage, along, across, flip, part):
    placement, channels = Placement(along, across, flip, part), len(montage.channels) + 1
    order = placement.order(montage, channels)
    assert sorted(order) == list(range(channels))
    assert order[-1] == channels - 1
    np.testing.assert_allclose(placement.between(montage, channels).sum(axis=1), 1)


@given(st.lists(st.integers(8, 60), min_size=1, max_size=6))
def test_segments_end_where_the_pattern_changes(lengths):
    rng = np.random.default_rng(sum(lengths))
    frames = np.repeat(rng.normal(0, 5, (len(lengths), 16)), lengths, axis=0)
    found = steady_segments(frames + rng.normal(size=frames.shape))
    assert [span.stop for span in found] == np.cumsum(lengths).tolist()


@pytest.mark.native
def test_reordering():
    frames, order = np.random.default_rng(0).random((300, 19), np.float32), np.roll(range(19), 5)
    np.testing.assert_array_equal(emgp.ops.reorder(order).start(19).push(frames), frames[:, order])
    assert_same_everywhere(emgp.ops.reorder(order), frames)
    with pytest.raises(emgp.EmgpError):
        emgp.ops.reorder(order + 1).start(19)
