"""Whole Fitts tests with the simulated wearer: what is stored, and what an interruption does."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest

import emgp
from emgp import EmgpError
from emgp.fitts import FittsTest, Plan
from emgp.live import Arrival, Follow, Player
from support import cli, refusal
from worn import AXES, answer, controller, gesture_model, takes, wearer

PLAN = Plan(targets=3, rings=[(0.8, 0.25)], timeout=6, ready=0.3)


def feed_until(sitting, source, reached):
    for _, arrival in zip(range(5000), source.arrivals(), strict=False):
        if reached(sitting.feed(arrival)):
            return arrival
    raise AssertionError(sitting.scene)


def under_way(scene):
    return scene.done == 1 and scene.state == "moving" and scene.cursor not in scene.ring


def assert_replays(folder):
    test = FittsTest.open(folder)
    for attempt, cursor in zip(test.attempts, test.replay(), strict=True):
        np.testing.assert_array_equal(cursor, attempt.cursor)


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    crossed = gesture_model().with_axes(x=AXES["y"], y=AXES["x"])
    crossed = replace(crossed, axes=controller().axes)  # it moves otherwise than the wearer is told
    models = {"steady": controller("steady"), "=<b>lda": controller(), "crossed": crossed}
    test = FittsTest.create(tmp_path_factory.mktemp("test"), models, PLAN, participant=2)
    test.sit(wearer()).run()
    return test


def test_the_loop_closes_and_tells_a_good_controller_from_a_bad_one(compared):
    scores = compared.scores()
    assert [one.completion_rate for one in scores.values()] == [1, 1, 0]
    assert 0.5 < scores["steady"].throughput < 2
    assert [goal.model for goal in compared.goals[::3]] == ["=<b>lda", "crossed", "steady"]


def test_the_files_give_the_throughput_by_an_independent_calculation(compared):
    page = compared.report().read_text(encoding="utf-8")
    throughputs = []
    for path in sorted(compared.folder.glob("trials/*.npz"))[6:]:
        with np.load(path) as stored:
            times, cursor, about = stored["times"], stored["cursor"], stored["about"].item()
        outside = np.hypot(*(cursor - compared.goals[json.loads(about)["trial"]].target).T) > 0.125
        entry = times[np.flatnonzero(outside)[-1] + 1]
        assert times[-1] - entry == pytest.approx(0.5, abs=times[1])
        throughputs.append(np.log2(0.8 / 0.25 + 1) / entry)
    results = json.loads((compared.folder / "results.json").read_text())
    assert results["scores"]["steady"]["throughput"] == pytest.approx(np.mean(throughputs))
    assert results == FittsTest.open(compared.folder).results() | {"plan": results["plan"]}

    with (compared.folder / "trials.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [float(row["throughput"]) for row in rows[6:]] == pytest.approx(throughputs)
    assert (rows[0]["model"], rows[0]["simulated"], results["simulated"]) == (
        "'=<b>lda",
        "True",
        True,
    )
    assert "The wearer is simulated" in page
    assert "<b>" not in page


def test_the_cursor_is_the_integral_of_what_predict_gives(compared):
    with np.load(compared.folder / "trials/0001.npz") as stored:
        samples, cursor, about = stored["samples"], stored["cursor"], stored["about"].item()
    prediction = controller().predict(samples)
    steps = np.nan_to_num(prediction.values[json.loads(about)["lead"] :][: len(cursor) - 1])
    moved = 0.6 * np.diff(prediction.times)[0] * steps.cumsum(axis=0, dtype=float)
    np.testing.assert_allclose(cursor[1:] - cursor[0], moved, atol=1e-9)


@pytest.mark.parametrize("mishap", ["pause", "silence", "gap", "late", "close", "crash"])
def test_an_interruption_loses_no_trial_and_is_no_failure(tmp_path, mishap):
    source = wearer()
    test = FittsTest.create(tmp_path, {"m": controller("steady")}, PLAN)
    sitting = test.sit(source)
    last = feed_until(sitting, source, under_way)
    if mishap == "pause":
        sitting.pause()
        assert {sitting.feed(last).state for _ in range(200)} == {"paused"}
        sitting.resume()
    elif mishap == "silence":
        assert sitting.feed(Arrival(last.samples[:0], 0, last.at + 1)).state == "no signal"
    elif mishap == "gap":
        sitting.feed(replace(last, gap=True, lost=500))
    elif mishap == "late":
        backlog = Arrival(np.tile(last.samples, (20, 1)), last.at - 1, last.at)
        assert sitting.feed(backlog).state == "no signal"
    else:
        if mishap == "close":
            sitting.close()
        test = FittsTest.open(tmp_path)
        sitting = test.sit(source)
    assert (test.done, sitting.scene.cursor) == (1, test.goals[1].start)
    sitting.run()
    scores = FittsTest.open(tmp_path).scores()["m"]
    assert (scores.trials, scores.completion_rate) == (3, 1)
    assert scores.interruptions == (mishap != "crash")
    assert_replays(tmp_path)


def test_invalid_outputs_stop_the_cursor_and_not_the_clock(tmp_path):
    source = wearer()
    test = FittsTest.create(tmp_path, {"m": controller()}, PLAN)
    sitting = test.sit(source)
    last = feed_until(sitting, source, under_way)
    scene = sitting.feed(replace(last, samples=np.full((500, 8), np.nan, np.float32)))
    assert (scene.state, scene.status) == ("moving", "missing")
    sitting.run()
    attempt = test.attempts[1]
    invalid = attempt.statuses != "ok"
    assert invalid.sum() * attempt.times[1] > 0.9
    assert not np.diff(attempt.cursor, axis=0)[invalid].any()
    assert test.scores()["m"].withheld > 0.05
    assert_replays(tmp_path)


def test_a_band_that_comes_off_interrupts_the_trial(tmp_path):
    source = wearer()
    test = FittsTest.create(tmp_path, {"m": controller("steady")}, PLAN)
    sitting = test.sit(source)
    last = feed_until(sitting, source, under_way)
    for _ in range(1000):
        scene = sitting.feed(replace(last, samples=0 * last.samples))
    assert (scene.state, scene.status) == ("no signal", "band_off")
    sitting.run()
    assert [one.outcome for one in test.attempts] == ["selected", "interrupted", *["selected"] * 2]
    assert_replays(tmp_path)


def test_a_simulated_signal_that_is_always_lost_ends_in_an_error(tmp_path):
    flat = wearer(recordings=[replace(take, samples=0 * take.samples) for take in takes()])
    test = FittsTest.create(tmp_path, {"m": controller("steady")}, replace(PLAN, timeout=0.6))
    with pytest.raises(EmgpError, match="Trial 1 never finishes"):
        test.sit(flat).run()


def test_no_trial_starts_on_a_source_that_never_speaks(tmp_path):
    source = wearer()
    sitting = FittsTest.create(tmp_path, {"m": controller()}, PLAN).sit(source)
    assert sitting.feed(Arrival(source.header.samples, 0, 0)).state == "no signal"


def test_a_regression_model_moves_both_axes_at_once(tmp_path):
    source, rng, recordings = wearer(reaction_ms=0), np.random.default_rng(0), []
    for x, y in [(0, 0)] * 6 + rng.uniform(-1.2, 1.2, (40, 2)).tolist():
        samples = answer(source, Follow({"y": y, "x": x}), 0.7)[100:]
        targets = np.tile([y, 0.0, x], (len(samples), 1))
        recordings.append(
            emgp.Recording(samples, 500, "µV", targets=targets, target_names=("y", "z", "x"))
        )
    test = FittsTest.create(tmp_path, {"m": emgp.fit("steady", recordings)}, PLAN)
    test.sit(wearer()).run()
    assert test.scores()["m"].completion_rate == 1
    assert test.scores()["m"].path_efficiency > 0.88  # one axis at a time gives 0.82 at most


def test_mistakes_are_refused_and_leave_everything_as_it_was(tmp_path, compared):
    with pytest.raises(EmgpError, match="strength=true"):
        FittsTest.create(tmp_path, {"m": emgp.fit("lda", takes())})
    with pytest.raises(EmgpError, match="has 4 channels"):
        FittsTest.create(tmp_path, {"m": controller()}, source=wearer(channels=4))
    with pytest.raises(EmgpError, match="gesture for the simulated wearer 'open'"):
        FittsTest.create(tmp_path, {"m": controller()}, source=wearer(recordings=takes()[:4]))
    assert not list(tmp_path.iterdir())
    with pytest.raises(EmgpError, match="not empty"):
        FittsTest.create(compared.folder, {"m": controller()})
    with pytest.raises(EmgpError, match="began with the simulated wearer"):
        compared.sit(Player(takes()))


def test_a_second_program_cannot_write_over_a_trial(tmp_path):
    first = FittsTest.create(tmp_path, {"m": controller()}, PLAN)
    second = FittsTest.open(tmp_path)
    first.sit(wearer()).run()
    with pytest.raises(EmgpError, match="Another program"):
        second.sit(wearer(seed=1)).run()
    assert FittsTest.open(tmp_path).scores() == first.scores()


def test_the_commands(tmp_path):
    model, out = tmp_path / "mine.safetensors", tmp_path / "test"
    gesture_model().save(model)
    simulate = ["fitts", "simulate", model, "--out", out, "--source", "wearer:rate=500"]
    simulate += ["--set", "targets=3", "--ring", "0.8:0.25"]
    assert "--axis x=LEFT:RIGHT" in refusal(*simulate)
    assert "emgp studio" in refusal(*simulate, "--source", "lsl")
    done = cli(*simulate, "--axis", "x=flexion:extension", "--axis", "y=close:open", "--json")
    results = json.loads(done.stdout)
    assert (results["simulated"], results["scores"]["mine"]["completion_rate"]) == (True, 1)

    (out / "trials/0003.npz").unlink()
    resumed = cli("fitts", "resume", out, "--source", "wearer:rate=500")
    assert "simulated" in resumed.stdout
    assert "3 of 3 trials" in resumed.stderr

    assert "in all 3 attempts" in cli("fitts", "report", out, "--replay").stderr
    index = out / "fitts.json"
    index.write_text(index.read_text().replace('"speed": 0.6', '"speed": 0.5'))
    assert "does not give the path" in refusal("fitts", "report", out, "--replay")
    (out / "trials/0002.npz").write_bytes(b"PK\3\4")
    assert "0002.npz is damaged" in refusal("fitts", "report", out)
    (out / "trials/0002.npz").unlink()
    assert "skip a number" in refusal("fitts", "report", out)
    assert "holds no Fitts test" in refusal("fitts", "report", tmp_path)
