"""Real LSL streams."""

import json
import os
import pty
import signal
import time

import numpy as np
import pytest

import emgp
from emgp.live import Decoder, LslDecisions, LslSource
from emgp.live.lsl import library, open_outlet
from support import cli, noise, refusal, tiny_recording, tiny_run


def until(arrivals, condition):
    return next(arrival for arrival in arrivals if condition(arrival))


def test_a_source_that_restarts_is_found_again_unless_it_changed():
    outlet = open_outlet("band", "EMG", ["a", "b", "accel x"], 200, unit="microvolts")
    source = LslSource("band")
    assert (source.header.channels, source.header.unit) == (("a", "b"), "uV")
    arrivals = source.arrivals(give_up=20)
    del outlet
    outlet = open_outlet("band", "EMG", ["a", "b", "accel x"], 200, unit="microvolts")
    until(arrivals, lambda _: outlet.have_consumers())
    outlet.push_chunk(noise(1, 3))
    arrival = until(arrivals, lambda arrival: len(arrival.samples))
    assert arrival.gap
    np.testing.assert_array_equal(arrival.samples, noise(1, 3)[:, :2])
    outlet = None
    outlet = open_outlet("band", "EMG", 4, 500)
    with pytest.raises(emgp.EmgpError, match=r"came back as 4 channels.*500 Hz.*2 channels"):
        list(arrivals)


def test_a_source_that_hangs_gives_way_to_its_successor():
    hung, source = open_outlet("hangs", "EMG", 2, 200), LslSource("hangs")
    successor, arrivals = open_outlet("hangs", "EMG", 2, 200), source.arrivals(give_up=20)
    until(arrivals, lambda _: successor.have_consumers())
    successor.push_chunk(noise(1, 2))
    assert until(arrivals, lambda arrival: len(arrival.samples)).gap
    del hung


def test_decisions_are_published_and_withdrawn_when_the_source_stalls():
    model, samples = tiny_run().model, tiny_recording().samples[:900]
    outlet, publisher = open_outlet("device", "EMG", 8, 3000), LslDecisions("out", model)
    source = LslSource("device")
    listener = library().StreamInlet(library().resolve_byprop("name", "out", timeout=20)[0])
    listener.open_stream(20)
    decoder = Decoder(model, source.header, [publisher], stale=1)
    outlet.push_chunk(samples)
    for arrival in source.arrivals(give_up=20):
        decoder.feed(arrival)
        if decoder.latest and decoder.latest.status == "no signal":
            break
    expected = [*map(str, model.predict(samples).labels), ""]
    assert [listener.pull_sample(20)[0][0] for _ in expected] == expected


def test_no_stream_or_two_is_one_line():
    assert "No LSL stream of type EMG" in refusal("record", "--wait", 0.1)
    outlets = [open_outlet(name, "EMG", 2, 200) for name in ("left", "right")]
    assert "Several LSL streams match (left, right)" in refusal("record")
    del outlets


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopping_the_recorder_loses_less_than_a_second(launch, tmp_path, stop):
    samples = noise(590, 2) * 1e-5
    outlet = open_outlet(f"arm{stop}", "EMG", ["=1+1", "flexor"], 200, unit="V")
    cues = ("--gestures", "fist", "--hold", 5, "--rest", 1)
    recorder = launch("record", "--source", f"arm{stop}", "--out", tmp_path, *cues)
    assert outlet.wait_for_consumers(60)
    outlet.push_chunk(samples)
    path, deadline = tmp_path / "me/session-1/R_1.csv", time.monotonic() + 30
    while not (path.exists() and path.read_text().count("\n") > 400):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    recorder.send_signal(stop)
    assert recorder.wait(30) == (0 if stop == signal.SIGINT else -stop)

    recording = emgp.read(path)
    assert len(recording) > 390
    np.testing.assert_array_equal(recording.samples, samples[: len(recording)])
    assert (recording.rate, recording.unit, recording.channels) == (200, "V", ("=1+1", "flexor"))
    assert recording.trials() == [("rest", 0, 200), ("fist", 200, len(recording))]
    assert ",'=1+1" in path.read_text()
    assert "holds recordings" in refusal("record", "--out", tmp_path, "--session", "session-1")


def test_a_replayed_gap_restarts_the_decoder_and_counts_as_dropped(launch, tmp_path):
    model, samples = tiny_run().model, tiny_recording().samples[:2400]
    model.save(tmp_path / "model")
    np.savez(
        tmp_path / "a.npz", emg=samples, time=np.arange(2400) / 3000 + 2 * (np.arange(2400) >= 1200)
    )
    launch("replay", tmp_path / "a.npz", "--name", "gapped", "--speed", 4)
    patient = ("--wait", 60, "--give-up", 1.5, "--stale-ms", 9000)
    done = cli("stream", tmp_path / "model", "--source", "gapped", *patient)
    lines = [line for line in map(json.loads, done.stdout.splitlines()) if line["status"] == "ok"]
    offline = model.predict(emgp.read(tmp_path / "a.npz"))
    np.testing.assert_allclose([line["probabilities"] for line in lines], offline.values, atol=1e-6)
    assert "6000 samples dropped" in done.stderr


def test_a_terminal_shows_levels_probabilities_and_latency(launch, tmp_path):
    tiny_run().model.save(tmp_path / "model")
    np.save(tmp_path / "a.npy", tiny_recording().samples)
    launch("replay", tmp_path / "a.npy", "--rate", 3000, "--name", "shown", "--loop")
    screen, terminal = pty.openpty()
    arguments = ("stream", tmp_path / "model", "--source", "shown", "--wait", 60)
    stream = launch(*arguments, stdout=terminal, stderr=terminal)
    os.close(terminal)
    shown = b""
    while not all(part.encode() in shown for part in ("signal", "▇", "Latency", "flexion", "█·")):
        shown += os.read(screen, 4096)
        assert len(shown) < 100_000
    stream.send_signal(signal.SIGINT)
    assert stream.wait(30) == 0
    os.close(screen)
