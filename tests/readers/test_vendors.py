"""Programs' exports and the further formats, on files written to each one's documented layout."""

import struct

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import soundfile
from scipy.io import savemat, wavfile

import emgp
from emgp.reading import Description, read_as, read_blocks
from emgp_plugins.readers import excel, matrix
from emgp_plugins.readers.table import body
from support import SHARED, noise

EMG = (noise(400, 2) * 40).round()
WORDS = np.repeat(["rest", "fist"], 200)


@pytest.fixture
def read(tmp_path):
    def read(top, rows, separator=",", **options):
        lines = (separator.join(map(str, row)) for row in rows)
        (tmp_path / "a.txt").write_text(top + "\n".join(lines) + "\n")
        return emgp.read(tmp_path / "a.txt", **options)

    return read


def assert_emg(recording, rate, unit=None, channels=None):
    np.testing.assert_array_equal(recording.samples, EMG)
    assert (recording.rate, recording.unit) == (rate, unit)
    assert channels is None or recording.channels == channels


def assert_in_blocks(path, monkeypatch):
    monkeypatch.setattr(matrix, "BLOCK_VALUES", 200)
    blocks = [block.samples for block in read_blocks(path)]
    assert len(blocks) > 2
    np.testing.assert_array_equal(np.concatenate(blocks), EMG)


LABCHART = "Interval=\t0.001 s\nChannelTitle=\tFlexor\tExtensor\nRange=\t2.000 mV\t2.000 mV\n"


@pytest.mark.parametrize("characters", [900, 1 << 22])
def test_labchart_text_with_comments_and_blocks(read, monkeypatch, characters):
    monkeypatch.setattr(body, "BLOCK_CHARACTERS", characters)
    rows = [[n % 300 / 1000, *EMG[n]] for n in range(400)]
    rows[100].append("#* rest ")
    rows[350].append("#1 tight fist")
    recording = read(LABCHART, [*rows[:300], [LABCHART.strip()], *rows[300:]], "\t")
    assert_emg(recording, 1000, "mV", ("Flexor", "Extensor"))
    assert recording.trials() == [(None, 0, 100), ("rest", 100, 350), ("tight fist", 350, 400)]
    assert recording.gaps == (300,)
    with pytest.raises(emgp.EmgpError, match="blocks differ in their Range"):
        read(LABCHART, [*rows[:300], [LABCHART.replace("mV", "V")], *rows[300:]], "\t")


def test_labchart_matlab_with_comments_and_blocks(tmp_path):
    both = np.ones((3, 2))
    variables = {
        "data": np.r_[EMG[:300].T.ravel(), EMG[300:].T.ravel()],
        "datastart": [[1, 601], [-1, -1], [301, 701]],
        "dataend": [[300, 700], [-1, -1], [600, 800]],
        "samplerate": 1000 * both,
        "tickrate": [[2000], [2000]],
        "titles": ["Flexor  ", "Off     ", "Extensor"],
        "unittext": ["V"],
        "unittextmap": both,
        "com": [[-1, 1, 200, 1, 1], [-1, 2, 100, 1, 2]],
        "comtext": ["rest", "fist"],
    }
    savemat(tmp_path / "a.mat", variables)
    recording = emgp.read(tmp_path / "a.mat")
    assert_emg(recording, 1000, "V", ("Flexor", "Extensor"))
    assert recording.trials()[1:] == [("rest", 100, 350), ("fist", 350, 400)]
    assert recording.gaps == (300,)


def test_biopac_text(read):
    top = "a.acq\n0.5 msec/sample\n3 channels\nFlexor\nmV\nExtensor\nmV\nGrip\nkg\n"
    top += "min\tCH1\tCH2\tCH3\t\n\t400\t400\t400\t\n"
    rows = [[n / 120_000, *EMG[n], 1.5, ""] for n in range(400)]
    assert_emg(read(top, rows, "\t"), 2000, "mV", ("Flexor", "Extensor"))
    with pytest.raises(emgp.EmgpError, match="differ in rate"):
        read(top.replace("400\t\n", "100\t\n"), rows, "\t")


def test_biopac_matlab(tmp_path):
    variables = {"data": np.c_[EMG, np.zeros(400)], "isi": 0.5, "isi_units": "ms"}
    described = {"labels": ["EMG a", "EMG b", "Gate "], "units": ["mV   ", "mV   ", "Volts"]}
    savemat(tmp_path / "a.mat", variables | described)
    assert_emg(emgp.read(tmp_path / "a.mat"), 2000, "mV", ("EMG a", "EMG b"))


def acq_file():
    """The headers, samples and marks of a file of AcqKnowledge 3.5 for Windows."""
    graph = struct.pack("<hllhhhd", 0, 35, 2048, 2, 0, 0, 0.5).ljust(2048, b"\0")
    channels = (
        struct.pack("<lh40s4shdd20sldd", 252, n, name, b"", 0, 0, 1, b"mV", 400, 0.5, 0)
        for n, name in enumerate([b"Flexor", b"Extensor"])
    )
    headers = graph + b"".join(channel.ljust(252, b"\0") for channel in channels)
    headers += struct.pack("<hh", 4, 0) + struct.pack("<hh", 2, 2) * 2
    marks = [(0, b"Segment 1"), (100, b"fist"), (300, b"Segment 2")]
    items = b"".join(struct.pack("<lhhh", at, 0, 0, len(t) + 1) + t + b"\0" for at, t in marks)
    samples = (2 * EMG).astype("<i2").tobytes()
    return headers + samples + struct.pack("<ll", len(items), len(marks)) + items


def test_biopac_acq(tmp_path):
    (tmp_path / "a.acq").write_bytes(acq_file())
    recording = emgp.read(tmp_path / "a.acq")
    assert_emg(recording, 2000, "mV", ("Flexor", "Extensor"))
    assert (recording.trials()[1], recording.gaps) == (("fist", 100, 400), (300,))
    (tmp_path / "a.acq").write_bytes(acq_file()[:-500])
    with pytest.raises(emgp.EmgpError, match=r"cut short|check that it is whole"):
        emgp.read(tmp_path / "a.acq")


@pytest.mark.parametrize("separator", ["\t", ","])
def test_a_brainflow_dump(read, separator):
    def dump(width):
        others = [0.98] * (width - 5)
        return [
            [(n + 200) % 256, *EMG[n], *others, f"{1.7e9 + n / 500:.6f}", 0] for n in range(400)
        ]

    assert_emg(read("", dump(5), separator), 500)
    assert read("", dump(24), separator).width == 8
    with pytest.raises(emgp.EmgpError, match="--channels"):
        read("", dump(25), separator)
    assert_emg(read("", dump(25), separator, channels="2-3"), 500)


def test_a_title_that_names_the_columns(read):
    top = "".join(
        f"Channel {n}: '{name}', 400 values, engineering units: {unit}, no filters.\n"
        for n, name, unit in [(1, "Front", "mV"), (2, "Back", "mV"), (5, "Knee", "deg")]
    )
    rows = np.c_[EMG, noise(400, 1)].tolist()
    assert_emg(read(top, rows, "\t", rate=1000), 1000, "mV", ("Front", "Back"))
    assert read(top, rows, "\t", rate=1000, targets="Knee").target_unit == "deg"


@pytest.mark.parametrize(
    "header",
    [
        "EMG 1, EMG 1, Analog 1\n1000 Hz, 1000 Hz, 2000 Hz\n",
        "EMG 1 (1000Hz), EMG 1 (1000Hz), A (2000Hz)\n",
    ],
)
def test_trigno_columns_are_packed_at_their_own_rates(read, header):
    top = "Application:, Trigno Discover\nA, B, C\nsensor mode: 5, sensor mode: 5, sensor mode: 4\n"
    rows = [[*(EMG[n] if n < 400 else ["", ""]), n % 3] for n in range(800)]
    assert_emg(read(top + header, rows, ", "), 1000, None, ("A: EMG 1", "B: EMG 1"))


def test_vicons_lost_frames(read):
    top = "Devices\n1000\n,,EMG\nFrame,Sub Frame,VL,RF\n,,V,V\n"
    frames = np.r_[1:11, 12:22, 60:80]
    recording = read(top, [[frames[n // 10], n % 10, *EMG[n]] for n in range(400)])
    assert np.flatnonzero(np.isnan(recording.samples[:, 0])).tolist() == [*range(100, 110)]
    assert recording.gaps == (210,)


def test_openbci_with_a_repeated_index_no_count_and_ragged_rows(read):
    samples = np.tile(EMG, 2)
    indices = np.r_[0:75, 125:250].repeat(2) % 100
    rows = [[indices[n], *samples[n], *[0.1, 0.9, 0.4] * (n % 10 == 8)] for n in range(400)]
    recording = read("%OpenBCI Raw EEG Data\n%Sample Rate = 200 Hz\n", rows)
    np.testing.assert_array_equal(recording.samples, samples)
    assert recording.gaps == (150,)


def test_opensignals_hdf5(tmp_path, monkeypatch):
    def write(counter):
        with h5py.File(tmp_path / "a.h5", "w") as file:
            file.create_group("00:07").attrs["sampling rate"] = 1000
            file["00:07/raw/nSeq"] = counter[:, None].astype("u2")
            for number, sensor, column in [(2, "EMG", 0), (10, "EMG", 1), (3, "ACC", 0)]:
                dataset = file.create_dataset(f"00:07/raw/channel_{number}", data=EMG[:, [column]])
                dataset.attrs.update(label=f"CH{number}", sensor=sensor)
        return tmp_path / "a.h5"

    assert_emg(emgp.read(write(np.arange(400) % 16)), 1000, None, ("CH2", "CH10"))
    assert_in_blocks(tmp_path / "a.h5", monkeypatch)
    assert emgp.read(write(np.r_[0:100, 900:1200])).gaps == (100,)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_wav_keeps_its_counts(tmp_path, monkeypatch, subtype):
    path = tmp_path / "a.wav"
    if subtype == "PCM_24":
        soundfile.write(path, EMG.astype(np.int32) << 8, 10_000, subtype)
    else:
        wavfile.write(path, 10_000, EMG.astype(np.int16 if subtype == "PCM_16" else np.float32))
    assert_emg(emgp.read(path), 10_000)
    assert_in_blocks(path, monkeypatch)


TIMES = {
    "dates": pd.date_range("2024-05-01", periods=400, freq="2ms", tz="Europe/Paris"),
    "spans": pd.to_timedelta(np.arange(400) * 2, "ms"),
    "seconds": np.arange(400) / 500,
}


@pytest.mark.parametrize("times", TIMES)
@pytest.mark.parametrize("kind", [str, "category"])
def test_parquet(tmp_path, monkeypatch, times, kind):
    frame = pd.DataFrame(EMG.astype(np.int16), TIMES[times], ["Flexor (uV)", "Extensor (uV)"])
    frame["pose"] = pd.Series(WORDS, frame.index, kind)
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=130)
    recording = emgp.read(tmp_path / "a.parquet")
    assert_emg(recording, 500, "uV", ("Flexor", "Extensor"))
    assert recording.labels.tolist() == WORDS.tolist()
    assert_in_blocks(tmp_path / "a.parquet", monkeypatch)


def test_a_workbook(tmp_path, monkeypatch):
    path, book = tmp_path / "a.xlsx", openpyxl.Workbook()
    book.active.append(["Notes on take", 2])
    sheet = book.create_sheet("Take")
    for row in (["Grip study"], [], ["time (s)", "Flexor (µV)", "Extensor (µV)", "label"]):
        sheet.append(row)
    for n in range(400):
        sheet.append([n / 500, *EMG[n].tolist(), str(WORDS[n])])
    book.save(path)
    reading = read_as(path, Description())
    assert_emg(reading.recording, 500, "uV", ("Flexor", "Extensor"))
    assert reading.left_out[-1][:2] == ("Sheet", "another sheet")
    book.copy_worksheet(sheet)["B90"] = "#DIV/0!"
    book.save(path)
    with pytest.raises(emgp.EmgpError, match="each of the sheets Take, Take Copy"):
        emgp.read(path)
    with pytest.raises(emgp.EmgpError, match="line 90, column 2: '#DIV/0!'"):
        emgp.read(path, variable="Take Copy")
    monkeypatch.setattr(excel, "MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(emgp.EmgpError, match="over the limit"):
        emgp.read(path, variable="Take")


@pytest.mark.parametrize("name", ["a.wav", "a.parquet", "a.dat"])
def test_too_much_is_refused_in_the_further_formats(tmp_path, monkeypatch, name):
    wavfile.write(tmp_path / "a.wav", 1000, EMG)
    pd.DataFrame(EMG, columns=["a", "b"]).to_parquet(tmp_path / "a.parquet")
    EMG.tofile(tmp_path / "a.dat")
    monkeypatch.setattr("emgp.reading.contents.MAX_VALUES", 799)
    raw = {"binary": "f4", "channel_count": 2} if name == "a.dat" else {}
    with pytest.raises(emgp.EmgpError, match="800 values, over the limit"):
        emgp.read(tmp_path / name, 1000, **raw)


def write_xdf(path, *streams):
    """Each stream is a name, a type, a nominal rate, stamps, and a row of values for each."""

    def chunk(tag, content):
        return struct.pack("<BIH", 4, len(content) + 2, tag) + content

    data = b"XDF:" + chunk(1, b"<info><version>1.0</version></info>")
    for number, (name, kind, rate, stamps, rows) in enumerate(streams, 1):
        is_text = isinstance(rows[0], str)
        info = (
            f"<info><name>{name}</name><type>{kind}</type><nominal_srate>{rate}</nominal_srate>"
            f"<channel_count>{1 if is_text else len(rows[0])}</channel_count><desc/>"
            f"<channel_format>{'string' if is_text else 'float32'}</channel_format></info>"
        )
        values = (bytes([1, len(row)]) + row.encode() if is_text else row.tobytes() for row in rows)
        samples = (struct.pack("<Bd", 8, t) + v for t, v in zip(stamps, values, strict=True))
        data += chunk(2, struct.pack("<I", number) + info.encode())
        data += chunk(3, struct.pack("<IBI", number, 4, len(rows)) + b"".join(samples))
    path.write_bytes(data)
    return path


BAND = ("band", "EMG", 200, 50 + np.arange(400) / 200, EMG)
CUES = ("cues", "Markers", 0, [50, 51], ["rest", "fist"])


def test_xdf_with_no_nominal_rate(tmp_path):
    recording = emgp.read(write_xdf(tmp_path / "a.xdf", ("band", "EMG", 0, *BAND[3:]), CUES))
    assert_emg(recording, 200)
    assert recording.labels.tolist() == WORDS.tolist()


def test_one_of_several_marker_streams_is_asked_for(tmp_path):
    path = write_xdf(tmp_path / "a.xdf", BAND, CUES, ("keys", "Markers", 0, [51.2], ["SPACE"]))
    with pytest.raises(emgp.EmgpError, match="marker streams cues, keys"):
        emgp.read(path)
    assert emgp.read(path, label_column="cues").labels.tolist() == WORDS.tolist()
    assert emgp.read(path, labels=False).labels is None


@pytest.mark.parametrize(("stamps", "side"), [([10, 11], "39 s before"), ([60, 61], "s after")])
def test_markers_on_another_clock_give_no_labels(tmp_path, caplog, stamps, side):
    path = write_xdf(tmp_path / "a.xdf", BAND, (*CUES[:3], stamps, CUES[4]))
    assert emgp.read(path).labels is None
    assert f"{side} the signal" in caplog.text


def test_two_streams_of_one_name(tmp_path, caplog):
    path = write_xdf(tmp_path / "a.xdf", (*BAND[:4], -EMG), BAND)
    assert emgp.read(path).width == 2
    assert "the stream band #2" in caplog.text
    assert_emg(emgp.read(path, variable="band #2"), 200)
    with pytest.raises(emgp.EmgpError, match=r"two clocks.*both at 200 Hz"):
        emgp.read(path, channels="1-4")


def test_a_real_opensignals_file():
    path = SHARED / "samples/cases/opensignals.h5"
    if not path.exists():
        pytest.skip("the sample is absent")
    recording = emgp.read(path)
    assert (recording.samples.shape, recording.rate) == ((28519, 1), 1000)
    assert recording.samples[:2, 0].tolist() == [32718, 32784]
