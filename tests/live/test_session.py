"""Losses, stalls and backlogs, played to a live session on a made-up clock."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest

import emgp
from emgp.data.signal import Signal
from emgp.live import Arrival, JsonLines, LiveSession
from support import Played, noise, tiny_recording, tiny_run

SILENCE = np.empty((0, 8), np.float32)
HEADER = emgp.Recording(SILENCE, 3000)


def packets(samples, size=300, delay=lambda n: 0.0):
    for start in range(0, len(samples), size):
        due = (start + size) / 3000
        yield Arrival(samples[start : start + size], due, due + delay(start // size))


def decode(arrivals, model=None, header=HEADER):
    model, out = model or tiny_run().model, io.StringIO()
    LiveSession(model, Played(header, arrivals), [JsonLines(out, model)]).run()
    *lines, last = map(json.loads, out.getvalue().splitlines())
    assert last["status"] == "no signal"
    return lines


def assert_predicted(lines, prediction):
    assert [line["label"] for line in lines] == prediction.labels.tolist()
    probabilities = [line["probabilities"] for line in lines]
    np.testing.assert_allclose(probabilities, prediction.probabilities, atol=1e-6)


def test_other_units_and_channel_order_give_the_offline_result():
    names, samples = tuple("abcdefgh"), tiny_recording().samples[:3000]
    model = tiny_run().model
    model = replace(model, signal=Signal(model.signal.spec, "mV", names))
    other = emgp.Recording(samples[:, ::-1] * 1000, 3000, "uV", names[::-1])
    lines = decode(packets(other.samples, 7), model, other[:0])
    assert_predicted(lines, model.predict(other))
    assert [line["time"] for line in lines] == pytest.approx(model.predict(other).times)


def test_rejection_and_strength_are_published():
    model, samples = tiny_run("cema:strength=true").model, tiny_recording().samples[:3000]
    model = model.rejecting(float(np.median(model.predict(samples).probabilities.max(axis=1))))
    lines, offline = decode(packets(samples), model), model.predict(samples)
    assert [line["label"] for line in lines] == offline.labels.tolist()
    strengths = np.array([line["strength"] for line in lines], float)
    np.testing.assert_allclose(strengths, offline.strength, atol=1e-5)
    assert 0 < np.isnan(strengths).sum() < len(lines)


def test_a_source_that_does_not_fit_is_refused_with_both_values():
    with pytest.raises(emgp.EmgpError, match="200 Hz, but the model at 3000"):
        decode([], header=emgp.Recording(SILENCE, 200))


def test_a_stall_withdraws_the_gesture_once_and_the_backlog_gives_none():
    arrivals = list(
        packets(tiny_recording().samples[:6000], delay=lambda n: (5 <= n < 15) * (15 - n) / 10)
    )
    arrivals[5:5] = [Arrival(SILENCE, 0, at) for at in (0.6, 0.9, 1.2)]
    lines = decode(arrivals)
    statuses = [line["status"] for line in lines]
    assert statuses[124:127] == ["ok", "no signal", "late"]
    assert (statuses.count("no signal"), statuses.count("late")) == (1, 188)  # 0.75 s
    assert all(line["label"] is None for line in lines if line["status"] != "ok")
    whole = tiny_run().model.predict(tiny_recording().samples[:6000])
    assert [line["label"] for line in lines[-175:]] == whole.labels[-175:].tolist()


def test_after_a_gap_nothing_of_the_old_signal_remains():
    samples = tiny_recording().samples[:3000]
    lines = decode([*packets(noise(900) * 50), Arrival(samples, 9.0, 9.0, 2100, gap=True)])
    assert lines[75]["status"] == "no signal"
    assert lines[76]["time"] == 1.0
    assert_predicted(lines[76:], tiny_run().model.predict(samples))


def test_a_saturated_channel_is_named_and_gives_no_gesture(caplog):
    samples = noise(3000)
    samples[:, 2] = np.sign(samples[:, 2]) * 9
    last = decode(packets(samples))[-1]
    assert (last["status"], last["label"]) == ("saturated", None)
    assert caplog.text.count("Channel 3 is saturated") == 1


def test_a_source_that_fails_leaves_no_decision_standing():
    def failing():
        yield from packets(noise(900))
        raise OSError("unplugged")

    updates = []
    with pytest.raises(OSError, match="unplugged"):
        LiveSession(tiny_run().model, Played(HEADER, failing()), [updates.append]).run()
    assert [update.status for update in updates] == ["ok"] * 3 + ["no signal"]


def test_a_calibration_takes_the_first_signal_and_its_model_decodes_the_rest():
    class Strict(emgp.Adapter):
        def adapt(self, model, calibration):
            return model.rejecting(1.0).noting(f"Saw {len(calibration.samples)}.")

    samples, updates = tiny_recording().samples[:6000], []
    session = LiveSession(tiny_run().model, Played(HEADER, packets(samples)), [updates.append])
    assert session.calibrate(Strict(), 1.5)[0] == "Saw 4500."
    session.run()
    rows = [row for update in updates[:-1] for row in update.rows]
    np.testing.assert_array_equal(rows, session.model.predict(samples[4500:]).rows)
    assert np.isnan(rows).any()
