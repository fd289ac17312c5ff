"""A serial source, with a pseudo-terminal in the place of an Arduino."""

import os
import time
from contextlib import closing
from threading import Event, Thread

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emgp
from devices import Listener, decoder, performance
from emgp import live
from emgp_plugins.sources.lines import Lines
from support import cli, refusal

serial = pytest.importorskip("serial")
tty = pytest.importorskip("tty")

STYLES = {
    "commas": lambda row: ",".join(f"{n:g}" for n in row) + "\r\n",
    "spaces": lambda row: "".join(f"{n:8.2f} " for n in row) + "\n",
    "tabs": lambda row: "\t".join(f"{n:.3e}" for n in row) + "\r",
    "semicolons": lambda row: "".join(f"{n:+g}; " for n in row) + "\r\n",
    "plotter": lambda row: ",".join(f"A{c}:{n:g}" for c, n in enumerate(row)) + "\r\n",
    "worded": lambda row: " ".join(f"Sensor {c} = {n:g}" for c, n in enumerate(row)) + "\n",
}
CHATTER = b"\xff\x00\xfe\r\nMyoWare demo v1.2\r\nRate: 1000\r\n3\r\n2\r\n1\r\n*** go ***\r\n"


def printed(samples, style="commas"):
    return "".join(map(STYLES[style], samples)).encode()


@given(
    style=st.sampled_from(list(STYLES)),
    width=st.integers(2, 5),
    missed=st.integers(0, 12),
    size=st.integers(1, 200),
    chatter=st.sampled_from([b"", CHATTER]),
)
def test_any_style_cut_anywhere_gives_the_samples(style, width, missed, size, chatter):
    samples, lines = performance(30, width), Lines()
    half = printed(samples[:1] + 7, style)[missed:] or b"\n"
    data = half + chatter + printed(samples, style)
    rows = [row for at in range(0, len(data), size) for row in lines.feed(data[at : at + size])]
    np.testing.assert_array_equal(rows, samples)


def test_a_damaged_line_is_a_lost_sample_and_a_remark_is_none():
    lines = Lines()
    assert len(lines.feed(b"\n" + b"1,2\n" * 10)) == 10
    later = b"3,45,6\n7\n8,\xfe\nBattery low\nBattery:87\n\novf,nan\n"
    *damaged, unknown = lines.feed(later)
    assert damaged == [None] * 3
    assert np.isnan(unknown).all()
    with pytest.raises(emgp.EmgpError, match="'1,2,3', but had 2 numbers"):
        lines.feed(b"1,2,3\n" * 10)


class Arduino:
    """A port that can be plugged in and out, and that prints only once it has been opened."""

    def __init__(self, port, monkeypatch):
        self.port, self._opened = port, Event()
        read = serial.Serial.read

        def noting_a_quiet_read(handle, size):
            data = read(handle, size)
            if size and not data:
                self._opened.set()
            return data

        monkeypatch.setattr(serial.Serial, "read", noting_a_quiet_read)
        self.plug()

    def plug(self):
        self._opened.clear()
        self._device, self._host = os.openpty()
        tty.setraw(self._host)
        self.port.symlink_to(os.ttyname(self._host))

    def unplug(self):
        self.port.unlink()
        os.close(self._device)
        os.close(self._host)

    def print(self, data):
        assert self._opened.wait(30)
        with open(self._device, "wb", closefd=False) as wire:
            wire.write(data)

    def meanwhile(self, program):
        Thread(target=program, daemon=True).start()


@pytest.fixture
def arduino(tmp_path, monkeypatch):
    device = Arduino(tmp_path / "tty:0", monkeypatch)
    yield device
    device.unplug()


def test_the_decisions_are_those_of_predict_through_a_stall_a_burst_and_a_replug(arduino):
    samples, model, heard = performance(2400), decoder(), Event()

    def program():
        arduino.print(CHATTER)
        for packet in np.split(samples[:300], 30):
            arduino.print(printed(packet))
            time.sleep(0.01)
        time.sleep(0.4)
        arduino.print(printed(samples[300:1000]) + b"12,3\r\n" + printed(samples[1001:1500]))
        arduino.print(b"17,-4")
        heard.wait(30)
        arduino.unplug()
        time.sleep(0.2)
        arduino.plug()
        arduino.print(b"1,2\r\n" + CHATTER + printed(samples[1500:]))

    def all_came():
        if listener.count >= 1500:
            heard.set()
        return listener.count >= len(samples)

    arduino.meanwhile(program)
    with closing(live.open_source(f"serial:port={arduino.port}:rate=1000:wait=30")) as source:
        listener = Listener(model, source)
        listener.run(until=all_came)
    samples[1000] = np.nan
    listener.assert_predicted(samples, gaps=(1500,))


def test_record_keeps_the_plotters_names_and_leaves_out_its_clock(arduino, tmp_path):
    samples = performance(300, 2)
    text = "".join(f"time:{n},flexor:{a},extensor:{b}\n" for n, (a, b) in enumerate(samples))
    arduino.meanwhile(lambda: arduino.print(text.encode()))
    cues = ("--gestures", "fist", "--repetitions", 1, "--hold", 0.3, "--rest", 0)
    source = f"serial:port={arduino.port}:unit=mV"
    assert not cli(
        "record", "--source", source, "--rate", 1000, "--out", tmp_path, *cues
    ).returncode
    recording = emgp.read(tmp_path / "me/session-1/R_1.csv")
    assert (recording.channels, recording.unit) == (("flexor", "extensor"), "mV")
    np.testing.assert_array_equal(recording.samples, samples)


@pytest.mark.parametrize(
    "clock",
    [lambda n: n % 100, lambda n: 5000 + n // 2, lambda n: 1000 * n + 4 * (n % 3)],
    ids=["counter", "millis", "micros"],
)
def test_a_clock_with_no_label_is_not_taken_for_a_channel(arduino, clock):
    rows = np.column_stack([clock(np.arange(300)), performance(300, 2)])
    arduino.meanwhile(lambda: arduino.print(printed(rows)))
    with pytest.raises(emgp.EmgpError, match=r"Number 1 of each line.*channels=2,3"):
        live.open_source(f"serial:port={arduino.port}:rate=1000").close()


def test_a_slower_sketch_than_stated_is_refused_with_its_rate(arduino, tmp_path):
    refused = Event()

    def program():
        arduino.print(b"")
        began, sent = time.monotonic(), 0
        while not refused.wait(0.01):
            due = int((time.monotonic() - began) * 400)
            arduino.print(b"1,2\n" * (due - sent))
            sent = due

    arduino.meanwhile(program)
    said = refusal("record", "--source", f"serial:port={arduino.port}:rate=500", "--out", tmp_path)
    refused.set()
    assert float(said.split("--rate ")[1].split(";")[0]) == pytest.approx(400, rel=0.03)
    assert not list(tmp_path.rglob("*.csv"))


def test_a_wrong_baud_or_port_is_one_line(arduino, tmp_path):
    arduino.meanwhile(lambda: arduino.print(b"\x98\xe6\x80" * 99))
    said = refusal("record", "--source", f"serial:port={arduino.port}:rate=500:wait=0.5")
    assert "baud=115200" in said
    missing = f"serial:port={tmp_path / 'none'}"
    assert "Cannot open the port" in refusal("record", "--source", f"{missing}:rate=9:wait=0.3")
    assert "'rate'" in refusal("record", "--source", missing)
