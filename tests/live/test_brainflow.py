"""BrainFlow's own synthetic and playback boards."""

from contextlib import closing

import numpy as np
import pytest

import emgp
from devices import Listener, decoder, performance
from emgp import live
from emgp_plugins.sources import brainflow
from support import refusal

shim = pytest.importorskip("brainflow.board_shim")


def test_the_synthetic_board_gives_predicts_decisions_before_and_after_it_dies(
    tmp_path, monkeypatch
):
    start, logs = shim.BoardShim.start_stream, []

    def start_and_log(board, size):
        """BrainFlow writes down what the board makes, with no part of ours in between."""
        logs.append(tmp_path / f"{len(logs)}.tsv")
        start(board, size, f"file://{logs[-1]}:w")

    monkeypatch.setattr(shim.BoardShim, "start_stream", start_and_log)
    monkeypatch.setattr(brainflow, "_RECONNECT_SECONDS", 1.0)
    model = decoder(rate=250)
    with closing(live.open_source("brainflow:board=synthetic:channels=9-16")) as source:
        assert (source.header.rate, source.header.unit) == (250, "uV")
        assert live.is_simulated(source)
        listener = Listener(model, source)
        listener.run(until=lambda: listener.count >= 150)
        source._board.stop_stream()
        listener.run(until=lambda: len(logs) == 2)
        before = listener.count
        listener.run(until=lambda: listener.count >= before + 150)
    first, second = (np.loadtxt(log)[:, 9:17] for log in logs)
    heard = np.concatenate([arrival.samples for arrival in listener.arrivals])
    np.testing.assert_allclose(heard, np.r_[first, second][: len(heard)], rtol=1e-6, atol=1e-6)
    listener.assert_predicted(heard, gaps=(len(first),))


def played(path, board, samples, counts, stamps):
    """A file as BrainFlow saves it, as a source."""
    brainflow._library()
    layout = shim.BoardShim.get_board_descr(board)
    table = np.zeros((len(samples), layout["num_rows"]))
    table[:, layout["emg_channels"]] = samples
    table[:, layout["package_num_channel"]] = counts
    table[:, layout["timestamp_channel"]] = 1.7e9 + stamps
    np.savetxt(path, table, "%.6f", "\t")
    options = {"file": path, "master_board": board}
    return closing(live.open_source("brainflow:board=playback-file", options))


def test_playback_gives_predicts_decisions_through_bursts_a_stall_and_losses(tmp_path):
    samples, made = performance(2100), np.arange(2100)
    stamps = np.ceil(made / 120) * 0.12  # a radio's bursts, stamped as they reach the computer
    stamps[240:720] = stamps[719]  # a stall, and its backlog
    # The first loss spans the counter's second wrap, by which its range has been seen.
    kept = np.setdiff1d(made, [511, 512, 513, 900, *range(1201, 1561)])
    board = shim.BoardIds.CYTON_WIFI_BOARD.value
    with played(tmp_path / "a.tsv", board, samples[kept], kept % 256, stamps[kept]) as source:
        listener = Listener(decoder(), source)
        listener.run()
    samples[[511, 512, 513, 900]] = np.nan
    listener.assert_predicted(np.delete(samples, range(1201, 1561), axis=0), gaps=(1201,))


@pytest.mark.parametrize(
    ("board", "counts"),
    [
        ("CYTON_DAISY_BOARD", np.arange(230, 330, 2) % 256),
        ("GANGLION_BOARD", np.r_[np.arange(180, 201).repeat(2), 0, np.arange(101, 110).repeat(2)]),
        ("GANGLION_BOARD", np.zeros(40)),
    ],
)
def test_each_boards_way_of_counting_loses_nothing(tmp_path, board, counts):
    brainflow._library()
    board = shim.BoardIds[board].value
    layout = shim.BoardShim.get_board_descr(board)
    samples = performance(99, len(layout["emg_channels"]))[: len(counts)]
    stamps = np.arange(len(counts)) / layout["sampling_rate"]
    with played(tmp_path / "a.tsv", board, samples, counts, stamps) as source:
        heard = np.concatenate([arrival.samples for arrival in source.arrivals(30)])
    np.testing.assert_array_equal(heard, samples)


@pytest.mark.parametrize("board", ["SYNTHETIC_BOARD", "Synthetic", "-1"])
def test_a_board_is_chosen_by_name_or_id(board):
    assert "4 channels" in emgp.check_plugin(f"brainflow:board={board}:channels=1-4")[0]


def test_a_closed_source_leaves_its_successor_alone():
    first = live.open_source("brainflow:board=synthetic")
    first.close()
    with closing(live.open_source("brainflow:board=synthetic")) as second:
        del first
        assert any(len(arrival.samples) for arrival in second.arrivals(30))


def test_every_board_is_offered():
    offered = live.source_options("brainflow")["properties"]["board"]["examples"]
    assert len(offered) == len(shim.BoardIds) - 1
    assert {"cyton-daisy", "ganglion-native", "gforce-pro", "playback-file"} <= set(offered)


def test_what_is_wrong_is_one_line(tmp_path):
    def said(options):
        return refusal("record", "--out", tmp_path, "--source", f"brainflow:{options}")

    (tmp_path / "a.tsv").write_text("1\t2\n")
    assert "Did you mean 'cyton'" in said("board=cython")
    assert "serial_port" in said(f"board=cyton:serial_port={tmp_path / 'none'}")
    assert "needs master_board" in said("board=playback")
    assert "24 columns" in said(f"board=playback:master_board=cyton:file={tmp_path / 'a.tsv'}")
