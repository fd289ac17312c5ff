"""EMG from any board that BrainFlow drives."""

import re
import time
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from emgp import EmgpError, Recording
from emgp.base import needing_extra, unknown
from emgp.live import DeviceSource, Packet
from emgp.reading import Channel, Request, is_short, lost_by_counter, lost_in
from emgp_plugins.sources.options import POLL_SECONDS, Channels, TrueRate, offering, serial_ports

_LOOK_SECONDS = 0.002  # BrainFlow has no call that waits for samples
_RECONNECT_SECONDS = 3.0
_BUFFER_SECONDS = 60
_COUNTS_KEPT, _FEWEST_STEPS = 1024, 8
_IN_COUNTS = ("gforce-pro", "gforce-dual")  # the others give microvolts

Text = Annotated[str, Field(description="If the board needs it.")]
Number = Annotated[int, Field(ge=0, le=65535, description="If the board needs it.")]


@cache
def _library() -> Any:
    with needing_extra("BrainFlow", "brainflow"):
        from brainflow import board_shim
    # It looks for its native library beside a module, which Python 3.11 allows only of a package.
    board_shim.files = lambda _: files("brainflow")
    board_shim.BoardShim.disable_board_logger()
    return board_shim


def _boards() -> dict[str, int]:
    return {
        _plain(board.name): board.value for board in _library().BoardIds if board.name != "NO_BOARD"
    }


def _plain(name: str) -> str:
    """`CYTON_DAISY_BOARD` as `cyton-daisy`."""
    return re.sub(r"[ _]", "-", name.lower()).replace("-board", "")


class BrainFlowSource(DeviceSource):
    """A board's EMG channels or, if it names none, its other biopotential ones.

    The options from `serial_port` to `master_board` are BrainFlow's connection parameters.
    """

    def __init__(
        self,
        board: Annotated[str | int, offering("Its name or id, as in cyton or synthetic.", _boards)],
        serial_port: Annotated[str, offering("If the board needs it.", serial_ports)] = "",
        mac_address: Text = "",
        serial_number: Text = "",
        ip_address: Text = "",
        ip_port: Number = 0,
        ip_protocol: Number = 0,
        other_info: Text = "",
        timeout: Number = 0,
        file: Annotated[Path | None, Field(description="What playback-file plays.")] = None,
        master_board: Annotated[
            str | int | None, offering("The board behind playback-file or streaming.", _boards)
        ] = None,
        config: Annotated[str, Field(description="A command to send to the board first.")] = "",
        channels: Channels = None,
        rate: TrueRate = None,
    ) -> None:
        shim, self.name = _library(), _board_name(board)
        if self.name in ("playback-file", "streaming") and master_board is None:
            raise EmgpError(f"{self.name} needs master_board, the board that made the signal.")
        maker = self.name if master_board is None else _board_name(master_board)
        parameters = shim.BrainFlowInputParams()
        vars(parameters).update(
            serial_port=serial_port,
            mac_address=mac_address,
            serial_number=serial_number,
            ip_address=ip_address,
            ip_port=ip_port,
            ip_protocol=ip_protocol,
            other_info=other_info,
            timeout=timeout,
            file=str(file or ""),
        )
        if master_board is not None:
            parameters.master_board = _boards()[maker]
        self._layout = shim.BoardShim.get_board_descr(_boards()[maker])
        self._rows = _chosen_rows(maker, self._layout, channels)
        header = Recording(
            np.empty((0, len(self._rows)), np.float32),
            rate or self._layout["sampling_rate"],
            None if maker in _IN_COUNTS else "uV",
            source=f"The board {self.name}",
        )
        super().__init__(self.name, header)
        plays = self.name == "playback-file"
        self._left = _samples_in(file, maker, self._layout) if plays else np.inf
        self._commands = ["old_timestamps"] * plays + [config] * bool(config)
        self.simulated = maker == "synthetic"
        self._parameters = parameters
        self._board: Any = None
        try:
            self._connect()
        except shim.BrainFlowError as error:
            raise EmgpError(
                f"BrainFlow cannot start the board {self.name} ({error}). Check that it is on and "
                "free, and has the options that BrainFlow lists for it, such as serial_port."
            ) from None

    def pull(self, silence: float) -> Packet | None:
        deadline = time.monotonic() + POLL_SECONDS
        while not (self._board and self._board.get_board_data_count()):
            if time.monotonic() > deadline:
                return self._reconnect(silence)
            time.sleep(_LOOK_SECONDS)
        table = self._board.get_board_data()
        self._left -= table.shape[1]
        self.ended = self._left <= 0
        stamps = table[self._layout["timestamp_channel"]]
        losses = self._losses(table[self._layout["package_num_channel"]], stamps)
        return Packet(table[self._rows].T.astype(np.float32, order="C"), stamps, losses)

    def close(self) -> None:
        # Let go of at once: when it is collected, it ends any session with its parameters.
        board, self._board = self._board, None
        if board:
            with suppress(_library().BrainFlowError):
                board.release_session()

    def _connect(self) -> None:
        self._counts, self._stamp = np.empty(0), 0.0
        self._board = _library().BoardShim(_boards()[self.name], self._parameters)
        try:
            self._board.prepare_session()
            for command in self._commands:
                self._board.config_board(command)
            self._board.start_stream(round(_BUFFER_SECONDS * self.header.rate))
        except BaseException:
            self.close()
            raise
        finally:
            self._tried = time.monotonic()

    def _reconnect(self, silence: float) -> Packet | None:
        """BrainFlow never says that a board has gone, so a long silence is taken for that."""
        waited = min(silence, time.monotonic() - self._tried)
        if waited < _RECONNECT_SECONDS or np.isfinite(self._left):
            return None
        self.close()
        with suppress(_library().BrainFlowError):
            self._connect()
        return Packet(self.header.samples, np.empty(0), restarted=True)

    def _losses(
        self, counts: NDArray[np.float64], stamps: NDArray[np.float64]
    ) -> dict[int, int] | None:
        """What the board's packet counter shows to be lost, or None if it does not count."""
        known, rate = len(self._counts), self.header.rate
        counts = np.r_[self._counts, counts]
        steps = np.diff(stamps, prepend=self._stamp or stamps[0])
        self._counts, self._stamp = counts[-_COUNTS_KEPT:], stamps[-1]
        if np.count_nonzero(np.diff(counts)) < _FEWEST_STEPS:
            return None
        losses = {}
        for index, counted in lost_by_counter(counts).items():
            if index < known:
                continue
            timed = max(0, lost_in(steps[index - known], rate))
            if not is_short(timed, rate):  # the counter may have gone round meanwhile
                losses[index - known] = timed
            elif is_short(counted, rate):  # a longer leap that took no time is the board's habit
                losses[index - known] = counted
        return losses


def _board_name(given: str | int) -> str:
    wanted = {"playback": "playback-file"}.get(str(given), _plain(str(given)))
    for name, number in _boards().items():
        if wanted in (name, str(number)):
            return name
    raise unknown("board", given, _boards())


def _chosen_rows(board: str, layout: dict[str, Any], channels: str | None) -> list[int]:
    others = {row for kind in ("eeg", "ecg", "eog") for row in layout.get(f"{kind}_channels", ())}
    rows = layout.get("emg_channels") or sorted(others)
    if not rows:
        raise EmgpError(f"The board {board} has no channel that could carry EMG.")
    try:
        selection = Request(channels or ()).pick([Channel(emg=True)] * len(rows))
    except EmgpError as error:
        raise EmgpError(f"The board {board}: {error}.") from None
    return [rows[index] for index in selection.indices]


def _samples_in(file: Path | None, board: str, layout: dict[str, Any]) -> int:
    """The lines that BrainFlow will play. It passes over the others, and never says it is done."""
    if file is None:
        raise EmgpError("playback-file needs file, the recording to play.")
    columns: int = layout["num_rows"]
    with file.open("rb") as lines:
        count = sum(len(re.split(rb"[\t,]", line.strip(b"\t,\r\n"))) == columns for line in lines)
    if not count:
        raise EmgpError(
            f"{file} lacks the {columns} columns of the board {board}. Check master_board."
        )
    return count
