"""`emgp stream` on a file: what it decides, saves and sends."""

import json
import signal
import socket
import struct
import time
from contextlib import closing

import numpy as np
import psutil
import pytest

import brief
import emgp
from devices import decoder, performance
from emgp import live
from emgp.base import split_options
from support import cli, refusal

SAMPLES = performance(3000)


@pytest.fixture
def stream(tmp_path, monkeypatch):
    """stream(model, *options) runs the command on a file with an awkward name."""
    monkeypatch.chdir(tmp_path)

    def run(model, *options, samples=SAMPLES, command=cli):
        model.save("model", force=True)
        np.save("a, b:c.npy", samples)
        return command("stream", "model", "--source", "file:path=a, b:c.npy:speed=inf", *options)

    return run


@pytest.fixture
def receiver():
    with socket.socket(type=socket.SOCK_DGRAM) as listening:
        listening.bind(("127.0.0.1", 0))
        listening.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
        listening.settimeout(0.2)
        yield listening


def received(receiver):
    datagrams = []
    try:
        while True:
            datagrams.append(receiver.recv(65536))
    except TimeoutError:
        return datagrams


def to(sink, receiver):
    return "--to", f"{sink}:port={receiver.getsockname()[1]}"


def lines(text):
    return [line for line in map(json.loads, text.splitlines()) if line["status"] != "no signal"]


def test_a_value_may_be_a_windows_path_or_a_mac_address():
    choice = r"file:path=C:\takes\a,b=c.csv:mac=AA:BB:0C:host=::1:speed=2"
    options = {"path": r"C:\takes\a,b=c.csv", "mac": "AA:BB:0C", "host": "::1", "speed": "2"}
    assert split_options(choice) == ("file", options)


def test_a_file_gives_predicts_lines_and_so_does_the_signal_that_was_saved(stream):
    done = stream(decoder(), "--save-signal", "raw.csv")
    for file in ("a, b:c.npy", "raw.csv"):
        assert lines(done.stdout) == lines(cli("predict", "model", file, "--json").stdout)
    assert len(lines(done.stdout)) > 50
    np.testing.assert_array_equal(emgp.read("raw.csv").samples, SAMPLES)
    assert "raw.csv exists" in stream(decoder(), "--save-signal", "raw.csv", command=refusal)


def test_a_files_gap_starts_the_model_afresh(stream):
    decoder().save("model")
    np.savez("a.npz", emg=SAMPLES, time=np.arange(3000) / 1000 + 2 * (np.arange(3000) >= 1200))
    done = cli("stream", "model", "--source", "file:path=a.npz:speed=inf")
    offline = decoder().predict(emgp.read("a.npz"))
    assert not offline.valid.all()
    assert [line["label"] for line in lines(done.stdout)] == offline.labels[offline.valid].tolist()


def test_files_play_in_order_and_in_a_loop_no_faster_than_asked(tmp_path):
    for name, part in zip(("R_10", "R_9"), (SAMPLES[100:300], SAMPLES[:100]), strict=True):
        np.save(tmp_path / f"{name}.npy", part)
    options = {"path": tmp_path / "*.npy", "rate": 1000, "speed": 5, "loop": True}
    source, began = live.open_source("file", options), time.monotonic()
    heard = [next(source.arrivals()).samples for _ in range(12)]
    assert time.monotonic() - began >= 600 / 1000 / 5
    np.testing.assert_array_equal(np.concatenate(heard), np.tile(SAMPLES[:300], (2, 1)))


def test_closing_a_player_ends_the_arrivals_that_are_being_taken():
    player = live.Player([emgp.Recording(SAMPLES, 1000)], speed=np.inf, loop=True)
    arrivals = player.arrivals()
    next(arrivals)
    player.close()
    assert next(arrivals, None) is None


def test_a_second_sitting_starts_from_what_the_first_learned(stream, tmp_path):
    model, later = decoder("steady"), 1.5 * np.tile(SAMPLES, (4, 1))
    expected = model.stream()
    for _ in range(2):
        done = stream(model, "--learned", "me.learned", samples=later)
        outputs = expected.push(later)
        expected.restart()
        assert (tmp_path / "me.learned").read_bytes() == expected.learned()
    assert lines(done.stdout)[-1]["probabilities"] == pytest.approx(outputs.probabilities[-1])
    assert expected.learned() != model.stream().learned()
    assert "Name a new file" in stream(model, "--learned", "model", command=refusal)
    assert emgp.load("model").recipe == "steady"


def test_a_calibration_can_be_saved_and_used_again(stream):
    options = ("--calibrate", 3, "--save-adapted", "adapted", "--save-signal", "raw.csv")
    decoder().save("model")
    np.save("a.npy", 2 * np.tile(SAMPLES, (2, 1)))
    done = cli("stream", "model", "--source", "file:path=a.npy:speed=100", *options)
    np.save("rest.npy", emgp.read("raw.csv").samples[3000:])
    assert lines(done.stdout) == lines(cli("predict", "adapted", "rest.npy", "--json").stdout) != []


def test_udp_sends_each_line_and_then_a_stop(stream, receiver):
    done = stream(decoder(), *to("udp", receiver), "--json")
    *sent, last = map(json.loads, received(receiver))
    assert sent == lines(done.stdout)
    assert last == {"time": 3, "status": "no signal", "label": None, "probabilities": [0, 0, 0]}


def osc(datagram):
    """An address and its arguments, by the OSC 1.0 specification."""

    def text(data):
        end = data.index(b"\0")
        return data[:end].decode(), data[end // 4 * 4 + 4 :]

    address, rest = text(datagram)
    tags, rest = text(rest)
    if tags == ",s":
        return address, text(rest)[0]
    return address, struct.unpack(f">{tags[1:]}", rest)


def test_osc_sends_axes_and_zeros_where_there_is_no_output(stream, receiver):
    pytest.importorskip("pythonosc")
    model, samples = decoder(strength=True).with_axes(x=("open", "close")), SAMPLES.copy()
    samples[2300:2500] = np.nan
    stream(model, *to("osc", receiver), samples=samples)
    sent = [osc(datagram) for datagram in received(receiver)]
    *values, last = [arguments for address, arguments in sent if address == "/emgp/values"]
    *statuses, end = [arguments for address, arguments in sent if address == "/emgp/status"]
    offline = model.predict(samples)
    np.testing.assert_allclose(values, np.nan_to_num(offline.values), atol=1e-6)
    assert np.min(values) < -0.5 < 0.5 < np.max(values)
    assert {value for value, why in zip(values, statuses, strict=True) if why != "ok"} == {(0,)}
    assert statuses == offline.status.tolist()
    assert (last, end) == ((0,), "no signal")


def test_a_model_of_events_sends_only_those_and_one_stop(stream, receiver):
    names = ["snap", "tap", "swipe"]
    stream(brief.model(), *to("udp", receiver), samples=brief.session(names)[0])
    assert [json.loads(datagram)["label"] for datagram in received(receiver)] == [*names, None]


def test_a_receiver_that_starts_late_gets_the_next_message():
    stop = live.Update(np.full((1, len(decoder().columns)), np.nan, np.float32), [0], "late")
    with socket.socket(type=socket.SOCK_DGRAM) as gone:
        gone.bind(("127.0.0.1", 0))
        address = gone.getsockname()
    with closing(live.open_sink(f"udp:port={address[1]}", decoder())) as sink:
        sink(stop)
        with socket.socket(type=socket.SOCK_DGRAM) as late:
            late.bind(address)
            late.settimeout(0.2)
            sink(stop)
            assert len(received(late)) == 1


def test_a_sink_that_breaks_does_not_keep_the_stop_from_the_others():
    def broken(update):
        raise BrokenPipeError

    updates, player = [], live.Player([emgp.Recording(SAMPLES, 1000)], speed=np.inf)
    with pytest.raises(BrokenPipeError):
        live.LiveSession(decoder(), player, [broken, updates.append]).run()
    assert [update.status for update in updates] == ["ok", "no signal"]


@pytest.mark.parametrize("ending", ["SIGTERM", "SIGHUP"])
def test_no_port_is_open_to_the_network_and_a_signal_says_stop(launch, tmp_path, receiver, ending):
    decoder().save(tmp_path / "model")
    np.save(tmp_path / "a.npy", SAMPLES)
    source = f"file:path={tmp_path / 'a.npy'}:loop=true"
    process = launch("stream", tmp_path / "model", "--source", source, *to("udp", receiver))
    receiver.settimeout(60)
    receiver.recv(65536)
    assert {port.laddr.ip for port in psutil.Process(process.pid).net_connections()} == {
        "127.0.0.1"
    }
    process.send_signal(signal.Signals[ending])
    assert process.wait(30) == 0
    receiver.settimeout(0.2)
    assert json.loads(received(receiver)[-1])["status"] == "no signal"


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (("--source", "serail:port=COM3"), "Did you mean 'serial'"),
        (("--source", "file:path=a.npy:sped=2"), "Did you mean 'speed'"),
        (("--source", "file"), "'path'"),
        (("--to", "upd:port=5005"), "Available: json, lsl, osc, udp"),
        (("--to", "udp:port=70000"), "65535"),
        (("--to", "json:path=model"), "model exists"),
        (("--save-signal", "raw.npy"), "raw.csv"),
    ],
)
def test_a_mistake_is_one_line(stream, options, remedy):
    assert remedy in stream(decoder(), *options, command=refusal)
