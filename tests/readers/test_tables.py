"""Text tables, as people and programs save them."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import emgp
from emgp.live.clock import LossCounter
from emgp.reading import read_text, split_table
from emgp_plugins.readers.table import body
from emgp_plugins.readers.table.dialect import Dialect
from emgp_plugins.readers.table.head import find_head

SAMPLES = (np.random.default_rng(0).normal(size=(60, 3)) * 80).round(2)
LABELS = ["rest"] * 20 + ["öffnen"] * 20 + ["fist"] * 20
HEADER = "time (s),Flexor (µV),Extensor (µV),Biceps (µV),label"
ROWS = [f"{n / 200:.3f},{a},{b},{c},{LABELS[n]}" for n, (a, b, c) in enumerate(SAMPLES)]
CLEAN = "\n".join([HEADER, *ROWS, ""])
BARE = "".join(f"{a},{b},{c}\n" for a, b, c in SAMPLES)

FORMS = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "padded": lambda text: text.replace(",", " , "),
    "decimal comma": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal comma": lambda text: re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', text),
    "all quoted": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no final line end": str.rstrip,
    "capitals": lambda text: text.replace(HEADER, HEADER.replace("µ", "u").upper()),
    "empty rows": lambda text: text.replace("\n", "\n\n", 5) + ",,,,\n,,,,\n",
    "bare separators inside": lambda text: text.replace(ROWS[30], ",,,,\n" + ROWS[30]),
    "title": lambda text: "Grip study 2, day 1\n\n" + text,
    "padded title": lambda text: "Grip study,,,,\nSubject,7,,,\n,,,,\n" + text,
    "comments": lambda text: "# exported 2024-01-01\n# notch frequency: 50 Hz\n" + text,
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "units row": lambda text: text.replace(
        HEADER, "time,Flexor,Extensor,Biceps,label\ns,uV,uV,uV,"
    ),
    "remarks": lambda text: text.replace("\n", ",ok\n").replace("label,ok", "label,Remarks"),
    "label in another case": lambda text: text.replace("fist", "Fist ", 1),
}


@pytest.fixture(params=["careful", "arrow"])
def parser(request, monkeypatch):
    """Run a test through each parser, the second in many small blocks."""
    if request.param == "careful":
        monkeypatch.setattr(body, "_parse_quickly", lambda *_: None)
    else:
        monkeypatch.setattr(body, "BLOCK_CHARACTERS", 600)


@pytest.fixture
def read(tmp_path):
    def read(text, rate=None, encoding="utf-8", **options):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return emgp.read(tmp_path / "table.csv", rate, **options)

    return read


def assert_clean(recording):
    np.testing.assert_array_equal(recording.samples, SAMPLES.astype(np.float32))
    assert (recording.rate, recording.unit, recording.gaps) == (200, "uV", ())
    assert [name.lower() for name in recording.channels] == ["flexor", "extensor", "biceps"]
    assert recording.labels.tolist() == LABELS


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_table(read, parser, form):
    assert_clean(read(FORMS[form](CLEAN)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_every_encoding_reads_as_the_clean_table(read, encoding):
    assert_clean(read(CLEAN, encoding=encoding))


@pytest.mark.parametrize("separator", [",", ";", "\t", "   "])
@pytest.mark.parametrize("top", ["", "My recording\n\n", "# a{0}b{0}c\n", "0{0}1{0}2\n"])
def test_a_table_of_numbers_alone(read, parser, separator, top):
    recording = read(top.format(separator) + BARE.replace(",", separator), 200)
    np.testing.assert_array_equal(recording.samples, SAMPLES.astype(np.float32))
    assert recording.unit is None


def test_a_data_frame_with_its_index_and_dates(read, parser):
    frame = pd.DataFrame(SAMPLES).assign(
        timestamp=pd.date_range("2024-05-01", periods=60, freq="5ms")
    )
    recording = read(frame.to_csv())
    np.testing.assert_array_equal(recording.samples, SAMPLES.astype(np.float32))
    assert recording.rate == 200


STAMPS = {
    "dates": lambda time: time.isoformat(timespec="milliseconds"),
    "dates as pandas writes them": lambda time: str(time.tz_localize("Europe/Paris")),
    "dates in UTC": lambda time: f"{time:%Y-%m-%dT%H:%M:%S.%f}Z",
    "a clock": lambda time: f"{time:%H:%M:%S.%f}",
    "a clock with short hours": lambda time: f"{time.hour}:{time:%M:%S.%f}",
    "a clock with a decimal comma": lambda time: f"{time:%H:%M:%S,%f}",
    "a stopwatch": lambda time: f"{time:%M:%S.%f}",
    "a stamp missing": lambda time: "" if time.microsecond == 50_000 else str(time),
}


@pytest.mark.parametrize("form", STAMPS)
def test_written_times_give_the_rate_and_the_gaps(read, parser, form):
    steps = pd.to_timedelta(np.arange(60) * 5 + (np.arange(60) >= 41) * 500, "ms")
    stamps = map(STAMPS[form], pd.Timestamp("2024-05-01 09:07:59.9") + steps)
    recording = read(pd.DataFrame(SAMPLES, pd.Index(stamps, name="time"), [*"abc"]).to_csv())
    np.testing.assert_array_equal(recording.samples, SAMPLES.astype(np.float32))
    assert (recording.rate, recording.gaps) == (200, (41,))


def test_a_row_of_totals_under_written_times_is_refused(read, parser):
    stamps = pd.date_range("2024-05-01", periods=60, freq="5ms", name="time")
    with pytest.raises(emgp.EmgpError, match="line 62 has 'Total'"):
        read(pd.DataFrame(SAMPLES, stamps, [*"abc"]).to_csv() + "Total,1,2,3\n")


def test_utf_8_with_many_accents_is_not_taken_for_windows_1252(read):
    stamps = pd.date_range("2024-05-13 10:00", periods=60, freq="5ms", name="time")
    for label in ("Fuë Fötö-Fuçrövé", "éééé", "öffnen", "握る"):
        frame = pd.DataFrame(SAMPLES, stamps, [*"abc"]).assign(label=label)
        assert read(frame.to_csv()).labels[0] == label


def test_another_encoding_can_be_stated(tmp_path):
    (tmp_path / "a.csv").write_bytes(CLEAN.replace("öffnen", "кулак").encode("cp1251"))
    assert emgp.read(tmp_path / "a.csv", encoding="cp1251").labels[20] == "кулак"


def test_a_space_after_the_comma_of_two_columns(read):
    recording = read("micros, emg\n" + "".join(f"{n * 5000}, {n % 7}\n" for n in range(60)))
    assert (recording.channels, recording.rate) == (("emg",), 200)


@pytest.mark.parametrize("date", ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y"])
def test_a_pause_shows_in_times_with_a_local_date(read, parser, date):
    ms = 5 * np.arange(60) + 2000 * (np.arange(60) >= 40)
    stamps = pd.Timestamp("2024-05-01 23:59:59.9") + pd.to_timedelta(ms, unit="ms")
    written = stamps.strftime(f"{date} %H:%M:%S.%f").rename("time")
    recording = read(pd.DataFrame(SAMPLES, written, [*"abc"]).to_csv())
    assert recording.rate == pytest.approx(200)
    assert [len(part.samples) for part in recording.segments()] == [40, 20]


@pytest.mark.parametrize("start", ["11:59:59.9", "12:59:59.9", "23:59:59.9"])
@pytest.mark.parametrize("form", ["%d %b %Y %H:%M:%S.%f", "%x %I:%M:%S.%f %p", "%H:%M:%S:%f CET"])
def test_a_pause_shows_in_any_written_clock(read, parser, form, start):
    ms = 5 * np.arange(60) + 2000 * (np.arange(60) >= 40)
    stamps = pd.Timestamp(f"2024-05-01 {start}") + pd.to_timedelta(ms, unit="ms")
    recording = read(pd.DataFrame(SAMPLES, stamps.strftime(form).rename("time"), [*"abc"]).to_csv())
    assert (recording.rate, recording.gaps) == (pytest.approx(200), (40,))


def test_a_pause_shows_in_whole_seconds(read, parser):
    seconds = np.arange(6000) // 500 + 20 * (np.arange(6000) >= 3200)
    stamps = pd.Index([f"09:07:{second:02}" for second in seconds], name="time")
    table = pd.DataFrame(np.tile(SAMPLES, (100, 1)), stamps, [*"abc"])
    assert read(table.to_csv(), 500).gaps == (3200,)


def test_times_that_cannot_be_read_are_asked_about(read, parser):
    stamps = pd.Index([f"09h07m00s{n:03}" for n in range(60)], name="time")
    text = pd.DataFrame(SAMPLES, stamps, [*"abc"]).to_csv()
    with pytest.raises(emgp.EmgpError, match="'09h07m00s000' cannot be read"):
        read(text, 500)
    assert read(text, 500, time="none").channels == ("a", "b", "c")


@pytest.mark.parametrize(
    ("title", "rate"),
    [("Sampling rate: 2 kHz", 2000), ("# fs = 1259.26", 1259.26), ("Sample Rate (Hz),500", 500)],
)
def test_a_rate_in_the_title(read, title, rate):
    assert read(f"{title}\na,b,c\n{BARE}").rate == rate


@pytest.mark.parametrize("top", ["", "Sampling rate: 1,000 Hz\n", "Notch frequency: 50\n"])
def test_a_missing_rate_is_asked_for(read, top):
    with pytest.raises(emgp.EmgpError, match=r"no sampling rate.*--rate"):
        read(top + BARE)


def test_a_contradicted_rate_is_refused_and_a_default_gives_way(read):
    with pytest.raises(emgp.EmgpError, match="200 Hz, not 1000 Hz"):
        read(CLEAN, 1000)
    assert read(CLEAN, default_rate=1000).rate == 200


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace(ROWS[50], "0.250,1,#DIV/0!,3,fist"), "line 52, column 3: '#DIV/0!'"),
        (CLEAN.replace(ROWS[50], "0.250,1,2,fist"), "line 52 has 4 fields"),
        (CLEAN.replace(ROWS[50], ROWS[50] + ROWS[51]), "line 52 has 9 fields"),
        (CLEAN + CLEAN, "line 62"),
        (CLEAN.replace(".", ","), "header names 5 columns"),
        ("a;b\n" + "1,204;17\n-3;2,500\n" * 9, "thousands separator"),
        ("".join(f"{a}\n" for a in SAMPLES[:, 0]).replace(".", ","), "decimal comma"),
        ("adc,pose\n#DIV/0!,good\n" + "3,good\n" * 9, "line 2, column 1"),
        (HEADER, "no rows of numbers"),
        ("", "empty"),
        (("1," * 9000 + "1\n") * 3, "over the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named(read, parser, text, cause):
    with pytest.raises(emgp.EmgpError, match=cause):
        read(text, 200)


def test_missing_cells_are_missing_samples_and_labels(read, parser):
    recording = read(CLEAN.replace(ROWS[0], ",5,n/a,inf,").replace(ROWS[45], "0.225,NaN,1,2,fist"))
    assert np.argwhere(np.isnan(recording.samples)).tolist() == [[0, 1], [0, 2], [45, 0]]
    assert np.flatnonzero(~recording.valid).tolist() == [0]
    assert recording.gaps == ()


def test_a_last_line_cut_short_is_left_out(read, parser):
    assert len(read(CLEAN + "0.300,1.5,2")) == 60


CELLS = st.sampled_from(
    ["1.5", "-2", "+3e-2", " 4 ", "", " ", "NaN", " n/a", "inf", "1e999", '"5.25"', ' "6"', "fist",
     "-Inf", " -inf", '"a,b"', '"', "# 7", "1,5", "0.1234567890123456789"]
)  # fmt: skip


@settings(max_examples=300, suppress_health_check=list(HealthCheck))
@given(
    rows=st.lists(st.lists(CELLS, min_size=4, max_size=4), min_size=1, max_size=2),
    separator=st.sampled_from(",;\t "),
    end=st.sampled_from(["", "\n", "\n\n"]),
)
def test_both_parsers_agree(tmp_path, rows, separator, end):
    (path := tmp_path / "a.csv").write_text(separator.join("1234") + "\n")
    head = replace(find_head(read_text(path)), dialect=Dialect(separator), width=4)
    block, wanted = "\n".join(map(separator.join, rows)) + end, body.Wanted([1], [2], [3])
    if quick := body._parse_quickly(block, head, wanted):
        careful = body._parse_carefully(block, 0, head, wanted)
        for ours, theirs in [
            (quick.samples, careful.samples),
            (quick.columns[2], careful.columns[2]),
        ]:
            np.testing.assert_array_equal(
                *(np.where(np.isinf(x), np.nan, x) for x in (ours, theirs))
            )
        assert quick.columns[3].tolist() == careful.columns[3].tolist()
        assert quick.blank.tolist() == careful.blank.tolist()


def timed(times, name="time (s)"):
    rows = (f"{time},{n % 7},{n % 5},{n // 100}\n" for n, time in enumerate(times))
    return f"{name},a,b,label\n" + "".join(rows)


def test_jumps_in_time_split_the_recording_and_labels_stay(read):
    times = np.arange(400) / 1000
    times[100:] += 5
    times[250:] -= 9
    times[300:] += 0.101
    recording = read(timed(times.round(6)))
    assert (recording.rate, recording.gaps) == (1000, (100, 250, 300))
    assert [len(part) for part in recording.segments()] == [100, 150, 50, 100]
    assert recording.labels.tolist() == [n // 100 for n in range(400)]


@pytest.mark.parametrize(("rate", "digits"), [(200, 3), (1000, 3), (2048, 6)])
@pytest.mark.parametrize(("share", "packet"), [(0.05, 1), (0.2, 1), (0.1, 4)])
def test_frequent_losses_do_not_lower_the_rate(read, rate, digits, share, packet):
    arrived = np.r_[True, np.random.default_rng(0).random(999) > share, True].repeat(packet)
    recording = read(timed((np.flatnonzero(arrived) / rate).round(digits)))
    assert (recording.rate, recording.gaps) == (rate, ())
    np.testing.assert_array_equal(np.isfinite(recording.samples[:, 0]), arrived)
    assert len(read(timed(np.flatnonzero(arrived), "time"), rate)) == len(arrived)


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("Aika", np.arange(900) / 250),
        ("id", np.arange(900) % 256),
        ("time", [f"10:00:{n // 200:02}" for n in range(900)]),
    ],
)
def test_a_column_that_says_too_little_of_time_is_no_channel_and_no_clock(read, name, column):
    recording = read(timed(column, name), 200)
    assert (recording.channels, recording.rate, recording.gaps) == (("a", "b"), 200, ())


def test_a_rising_envelope_is_no_clock(read):
    envelope = np.sin(2 * np.pi * 2 * np.arange(400) / 2000)
    table = "Biceps,Triceps\n" + "".join(f"{value},{-value}\n" for value in envelope)
    assert read(table, 2000).channels == ("Biceps", "Triceps")


def test_a_few_lost_rows_are_missing_samples_as_in_a_live_stream(read):
    times = np.arange(4000) / 1000 + 5 * (np.arange(4000) >= 3000)
    kept = np.delete(np.arange(4000), [150, 151, 610, *range(1010, 1030)])
    header, *rows = timed(times.round(6)).splitlines(keepends=True)
    whole, lossy = read(header + "".join(rows)), read(header + "".join(rows[n] for n in kept))
    expected = np.full_like(whole.samples, np.nan)
    expected[kept] = whole.samples[kept]
    np.testing.assert_array_equal(lossy.samples, expected)
    np.testing.assert_array_equal(lossy.labels, whole.labels)
    assert (lossy.rate, lossy.gaps) == (1000, (3000,))
    live = LossCounter(1000).split(whole.samples[kept], times[kept], 0)
    np.testing.assert_array_equal(np.concatenate([part.samples for part in live]), expected)


@pytest.mark.parametrize(
    ("times", "name", "rate"),
    [
        *(((np.arange(4000) / rate).round(3), "time", rate) for rate in (2048, 1020, 985, 256)),
        ([f"00:{n / 200:06.3f}" for n in range(4000)], "time", 200),
        (np.arange(4000) * 5, "time_ms", 200),
        (np.arange(4000) * 5, "t_ms", 200),
        (np.arange(4000) / 200, "elapsed", 200),
        (np.random.default_rng(0).normal(1.12, 0.02, 4000).cumsum().astype(int), "millis", 893),
        (1_700_000_000_000 + np.arange(4000) // 8 * 40, "timestamp", 200),
    ],
)
def test_rounding_and_bursts_are_no_gaps(read, times, name, rate):
    recording = read(timed(times, name))
    assert (recording.rate, recording.gaps) == (pytest.approx(rate, rel=1e-3), ())


def test_a_clock_that_drifts_overrules_the_header(read):
    assert read("rate: 200\n" + timed(np.arange(400) / 186)).rate == 186


def test_times_without_a_unit_are_not_guessed(read):
    with pytest.raises(emgp.EmgpError, match="times have no unit"):
        read(timed(np.arange(400), "time"))


def test_only_emg_is_picked_and_brought_to_one_unit(read):
    text = "index,EMG 1 (mV),acc_x,EMG 2 (uV),Force (N)\n" + "".join(
        f"{n},1.5,3,500,9\n" for n in range(9)
    )
    recording = read(text, 200)
    assert (recording.channels, recording.unit) == (("EMG 1", "EMG 2"), "mV")
    assert recording.samples[0].tolist() == [1.5, 0.5]
    assert read(text, 200, channels="force,2-3").channels == ("Force", "EMG 1", "acc_x")
    with pytest.raises(emgp.EmgpError, match="Did you mean 'acc_x'"):
        read(text, 200, channels="acc_y")


def test_a_range_of_channels_never_takes_the_time_or_the_labels(read):
    for channels in ("1-3", "2-5"):
        with pytest.raises(emgp.EmgpError, match=r"column (1 holds the time|5 holds the labels)"):
            read(CLEAN, channels=channels)
    numbered = CLEAN.replace(HEADER, "time (s),1,2,3,label")
    np.testing.assert_array_equal(
        read(numbered, channels="1-2").samples, np.float32(SAMPLES[:, :2])
    )


@pytest.mark.parametrize(
    ("header", "stamp"), [("", "12:00:00.{:03} -> "), ("millis,a,b,c\n", "1{:03},")]
)
def test_an_arduinos_log(read, parser, header, stamp):
    rows = (stamp.format(5 * n) + row for n, row in enumerate(BARE.splitlines(keepends=True)))
    recording = read(header + "".join(rows))
    np.testing.assert_array_equal(recording.samples, SAMPLES.astype(np.float32))
    assert recording.rate == 200


@pytest.mark.parametrize("header", ["", "a,b,pose\n", "a,b,gesture_id\n"])
def test_a_label_column_is_never_a_channel(read, header):
    recording = read(
        header + "".join(f"{n * n % 7},{-(n % 5)},{3 * (n // 100)}\n" for n in range(300)), 200
    )
    assert (recording.width, set(recording.labels)) == (2, {0, 3, 6})


def test_trigno_discover(read, parser):
    top = (
        "Application:, Trigno Discover (2.1)\nCollection Length (seconds):, 0.02\n"
        "Biceps (11), , , , Triceps (12), \nsensor mode: 65, , , , sensor mode: 40, \n"
        "EMG 1 Time Series (s), EMG 1 (mV), ACC X Time Series (s), ACC X (G), "
        "EMG 1 Time Series (s), EMG 1 (mV)\n"
        ", 1000 Hz, , 100 Hz, , 1000 Hz\n, 0.001 s, , 0.01 s, , 0.001 s\n"
    )
    rows = (
        f"{n / 1000}, {n % 3}, {f'{n / 100}, 1' if n < 2 else ', '}, {n / 1000}, -2\n"
        for n in range(20)
    )
    recording = read(top + "".join(rows))
    assert recording.channels == ("Biceps (11): EMG 1", "Triceps (12): EMG 1")
    assert (recording.rate, recording.unit, len(recording)) == (1000, "mV", 20)


def test_the_openbci_index_shows_lost_samples(read, parser):
    lost = [300, 511, 512, *range(600, 640)]
    rows = (f"{n % 256}, {n % 7}.5, 12:00:53.329\n" for n in range(700) if n not in lost)
    top = "%OpenBCI Raw EEG Data\n%Number of channels = 1\n%Sample Rate = 250.0 Hz\n"
    recording = read(top + "".join(rows))
    assert np.flatnonzero(np.isnan(recording.samples)).tolist() == lost[:3]
    assert recording.gaps == (600,)


WORDS = st.sampled_from(
    ["", "time", "t (ms)", "label", "EMG (uV)", "Marker", "rate: 0", "fs", "1e999", "-", "2 kHz",
     "5", '"', "#", "Devices", "%OpenBCI", "# OpenSignals", "sensor mode: 1", "Noraxon",
     "emgp recording 1"]
)  # fmt: skip
LINES = st.lists(WORDS | st.text(st.characters(codec="utf-8"), max_size=8), max_size=5).map(
    ",".join
)


@settings(max_examples=150, suppress_health_check=list(HealthCheck))
@given(top=st.lists(LINES, max_size=4))
def test_no_header_crashes_the_reader_or_alters_a_number(read, parser, top):
    try:
        recording = read("\n".join([*top, BARE]), default_rate=200)
    except emgp.EmgpError as error:
        if error.__cause__:  # a crash, not a refusal
            raise
        return
    for channel in recording.samples[-60:].T:
        ratios = SAMPLES / channel[:, None]
        assert np.isclose(ratios, ratios[-1], rtol=1e-5).all(axis=0).any()


@given(st.lists(st.floats() | st.decimals(-1e9, 1e9, places=6) | st.integers(), min_size=1))
def test_numbers_are_rounded_as_python_rounds_them(numbers):
    cells = list(map(str, numbers))
    for separator, decimal in (",.", ";,"):
        text = "\n".join(f"x{separator}{cell.replace('.', decimal)}" for cell in cells)
        values, _ = split_table(text, 2, [1, 1], separator=separator, decimal=decimal)
        np.testing.assert_array_equal(values.T, [list(map(float, cells))] * 2)


@pytest.mark.parametrize("wrong", [{"width": 0}, {"separator": "\n"}, {"decimal": "\n"}])
def test_the_splitter_refuses_what_would_never_end_a_row(wrong):
    with pytest.raises(ValueError, match="line feed"):
        split_table("1", numbers=[], **{"width": 2} | wrong)
