"""Real LSL streams."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import emgp
from emgp.live import LiveSession, plan_cues, record
from emgp.live.lsl import library, open_outlet
from emgp_plugins.sinks.lsl import LslSink
from emgp_plugins.sources.lsl import LslSource
from support import cli, noise, refusal, tiny_recording, tiny_run

pytestmark = pytest.mark.usefixtures("private_lsl")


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
    outlet, publisher = open_outlet("device", "EMG", 8, 3000), LslSink(model, "out")
    source = LslSource("device")
    listener = library().StreamInlet(library().resolve_byprop("name", "out", timeout=20)[0])
    listener.open_stream(20)
    session = LiveSession(model, source, [publisher], stale=1, give_up=20)
    outlet.push_chunk(samples)
    session.run(lambda: session.latest and session.latest.status == "no signal" and session.stop())
    expected = [*map(str, model.predict(samples).labels), ""]
    assert [listener.pull_sample(20)[0][0] for _ in expected] == expected


def test_a_stream_that_goes_as_it_is_found_is_one_line(monkeypatch):
    outlets, connect = [open_outlet("brief", "EMG", 2, 200)], library().StreamInlet

    def too_late(*arguments, **options):
        outlets.clear()
        return connect(*arguments, **options)

    monkeypatch.setattr(library(), "StreamInlet", too_late)
    assert "takes no connection" in refusal("record", "--source", "brief")


def test_no_stream_or_two_is_one_line():
    assert "No LSL stream of type EMG" in refusal("record", "--wait", 0.1, "--give-up", 1)
    outlets = [open_outlet(name, "EMG", 2, 200) for name in ("left", "right")]
    assert "Several LSL streams match (left, right)" in refusal("record")
    del outlets


@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_stopping_the_recorder_loses_less_than_a_second(launch, tmp_path, stop):
    samples, stop = noise(590, 2) * 1e-5, signal.Signals[stop]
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
    assert recorder.wait(30) == (0 if stop == signal.SIGINT else -stop), recorder.stderr.read()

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
    screen, terminal = os.openpty()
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


def push_in_bursts(outlet, samples, rate, seconds):
    """Packets of 10, stamped as LSL does by default, with no waiting for the time to pass."""
    size = round(seconds * rate)
    jitter = np.random.default_rng(0).uniform(0, 0.001, len(samples))
    for start in range(0, len(samples), 10):
        burst = start // size
        outlet.push_chunk(samples[start : start + 10], 5000 + burst * seconds + jitter[burst])


@pytest.mark.parametrize("seconds", [0.1, 0.15])
def test_bursts_are_recorded_as_they_were_sent(tmp_path, seconds):
    outlet, samples = open_outlet(f"bursts{seconds}", "EMG", 2, 200), noise(3000, 2)
    source = LslSource(f"bursts{seconds}")
    push_in_bursts(outlet, samples, 200, seconds)
    list(record(source.header, source.arrivals(20), plan_cues(["fist"], 1, 15, 0), tmp_path))
    recording = emgp.read(tmp_path / "R_1.csv")
    assert (recording.rate, recording.gaps) == (200, ())
    np.testing.assert_array_equal(recording.samples, samples)


def test_bursts_give_every_decision():
    model, samples = tiny_run().model, tiny_recording().samples[:9000]
    outlet, source = open_outlet("bursty", "EMG", 8, 3000), LslSource("bursty")
    updates = []
    session = LiveSession(model, source, [updates.append], stale=60, give_up=1)
    push_in_bursts(outlet, samples, 3000, 0.15)
    session.run()
    rows = [row for update in updates[:-1] for row in update.rows]
    np.testing.assert_allclose(rows, model.predict(samples).rows, atol=1e-6)


def test_a_wrong_rate_is_refused_until_the_right_one_is_given(launch, tmp_path):
    samples, done = noise(1000, 2), []
    for options in ((), ("--rate", 250)):
        name = f"fast{len(options)}"
        outlet = open_outlet(name, "EMG", 2, 200)
        cues = ("--gestures", "fist", "--repetitions", 1, "--hold", 4, "--rest", 0)
        recorder = launch("record", "--source", name, "--out", tmp_path, *cues, *options)
        assert outlet.wait_for_consumers(60)
        for number, sample in enumerate(samples):
            outlet.push_sample(sample, 5000 + number / 250)
            time.sleep(0.0005)
        done.append((recorder.communicate(timeout=30)[1], recorder.returncode))
    assert "show 250 Hz, not 200 Hz" in done[0][0]
    assert [bool(code) for _, code in done] == [True, False]
    (path,) = tmp_path.rglob("*.csv")
    assert emgp.read(path).rate == 250
    np.testing.assert_array_equal(emgp.read(path).samples, samples)


def outlet_in(name, units):
    info = library().StreamInfo(name, "EMG", len(units), 200, "float32", name)
    info.set_channel_units(units)
    return library().StreamOutlet(info)


@pytest.mark.parametrize(
    ("units", "unit", "values"),
    [
        ([0, 0], "V", [1, 1]),
        ([-6, "microvolts"], "uV", [1, 1]),
        (["mV", -6, 0], "mV", [1, 1e-3, 1e3]),
    ],
)
def test_powers_of_ten_are_units_and_mixed_ones_are_converted(units, unit, values):
    outlet, source = outlet_in(f"in {unit}", units), LslSource(f"in {unit}")
    outlet.push_sample([1] * len(units))
    arrival = until(source.arrivals(20), lambda arrival: len(arrival.samples))
    assert source.header.unit == unit
    np.testing.assert_allclose(arrival.samples, [values], rtol=1e-6)


def test_mixed_units_with_an_unknown_one_are_refused():
    outlet = outlet_in("odd", ["mV", "uV", "counts"])
    assert "several units, some unknown" in refusal("record", "--source", "odd", "--give-up", 0.1)
    del outlet


def test_a_stream_of_another_type_is_offered_by_name():
    outlet = open_outlet("obci eeg1", "EEG", 8, 250)
    assert "--source 'obci eeg1' (type EEG)" in refusal("record", "--wait", 1, "--give-up", 1)
    assert LslSource("obci eeg1").header.width == 8
    del outlet


@pytest.mark.parametrize("session", [(), ("--session", "morning")])
def test_two_recorders_at_once_lose_no_take(launch, tmp_path, session):
    names = [f"{side}{len(session)}" for side in ("one", "two")]
    cues = ("--gestures", "fist", "--repetitions", 1, "--hold", 1, "--rest", 0, "--wait", 60)
    outlets = [open_outlet(name, "EMG", 2, 200) for name in names]
    recorders = [launch("record", "--source", n, "--out", tmp_path, *cues, *session) for n in names]
    said = [recorder.stderr.readline() for recorder in recorders]
    started = [number for number, line in enumerate(said) if line.startswith("Recording")]
    assert len(started) == (1 if session else 2)
    assert sum("Choose another --session" in line for line in said) == bool(session)
    for number in started:
        outlets[number].push_chunk(np.full((200, 2), number, np.float32))
        assert recorders[number].wait(30) == 0
    files = [path for path in tmp_path.rglob("*") if path.is_file() and path.name != ".cues.json"]
    assert sorted(emgp.read(path).samples.mean() for path in files) == started


@pytest.mark.parametrize(
    ("module", "remedy"),
    [
        ("raise RuntimeError('LSL binary library file was not found.')", "conda-forge liblsl"),
        ("raise AttributeError('undefined symbol: lsl_create_outlet_ex')", "liblsl 1.16 or later"),
        ("__version__ = '1.16.2'", "pip install --upgrade pylsl"),
    ],
)
def test_a_missing_or_old_library_is_one_line(launch, tmp_path, module, remedy):
    (tmp_path / "pylsl.py").write_text(module)
    recorder = launch("record", cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(tmp_path)})
    (line,) = recorder.communicate(timeout=60)[1].splitlines()
    assert remedy in line


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_a_liblsl_that_takes_no_settings_as_text_still_gets_ours():
    done = python(
        "import pylsl; del pylsl.set_config_content\n"
        "from emgp.live.lsl import open_outlet; open_outlet('old', 'EMG', 2, 200)",
        LSLAPICFG="",
    )
    assert (done.returncode, done.stderr) == (0, "")  # liblsl's own settings log at length


def test_a_client_that_asks_by_multicast_as_liblsl_1_16_does_finds_both_outlets(tmp_path):
    if not shutil.which("ip"):
        pytest.skip("needs ip to give the namespace a route")
    subprocess.run(["ip", "route", "add", "224.0.0.0/4", "dev", "lo"], check=True)
    session = Path(os.environ["LSLAPICFG"]).read_text().splitlines()[-1]
    settings = tmp_path / "client.cfg"
    # Later versions also ask each of this machine's ports, so this one is given the wrong ones.
    settings.write_text(
        "[ports]\nBasePort = 17572\n[multicast]\nAddressesOverride = {224.0.0.183}\n"
        f"[lab]\n{session}\n"
    )
    publisher = LslSink(tiny_run().model, "both")
    code = "import pylsl; print(*(stream.name() for stream in pylsl.resolve_streams(2)))"
    assert {"both", "both-values"} <= set(python(code, LSLAPICFG=str(settings)).stdout.split())
    del publisher


def test_with_no_settings_a_stream_is_taken_with_no_port_open_to_the_network(launch, tmp_path):
    tiny_run().model.save(tmp_path / "model")
    np.save(tmp_path / "a.npy", tiny_recording().samples)
    unset = {"env": os.environ | {"LSLAPICFG": ""}}
    stream = launch("stream", tmp_path / "model", "--wait", 60, **unset)
    replay = launch("replay", tmp_path / "a.npy", "--rate", 3000, "--loop", **unset)
    addresses, os_view = set(), psutil.Process(stream.pid)
    while not select.select([stream.stdout], [], [], 0.02)[0]:
        addresses |= {port.laddr.ip for port in os_view.net_connections() if port.laddr}
    assert "label" in json.loads(stream.stdout.readline())
    addresses |= {port.laddr.ip for port in os_view.net_connections() if port.laddr}
    assert addresses == {"127.0.0.1"}
    replay.kill()
    assert "every network interface" in replay.stderr.read()
