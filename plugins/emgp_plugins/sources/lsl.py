"""EMG from an LSL stream that may lose samples, stall or restart."""

import shlex
import time
from collections import deque
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from emgp import EmgpError, Recording
from emgp.live import DeviceSource, Packet
from emgp.live.lsl import Finder, library
from emgp.reading import Channel, Request, in_one_unit, lsl_unit
from emgp_plugins.sources.options import POLL_SECONDS, Channels, TrueRate, Wait

_SEARCH_SECONDS = 1.0
_TYPES = ("EMG", "EXG")
_MOST_SAMPLES = 1024


class LslSource(DeviceSource):
    """The LSL stream with this name or, without one, the only EMG stream."""

    def __init__(
        self,
        name: Annotated[
            str | None, Field(description="The stream's. Default: the only one of type EMG.")
        ] = None,
        channels: Channels = None,
        wait: Wait = 10.0,
        rate: TrueRate = None,
    ) -> None:
        self._request, self._rate = Request(channels or ()), rate
        found = _find(name, wait)
        self._finder: Finder | None = None
        self._used: deque[str] = deque(maxlen=16)
        try:
            self._inlet, self._columns, self._scales, header = self._open(found)
        except (library().util.LostError, library().util.TimeoutError):
            raise EmgpError(
                f"The stream '{found.name()}' was found, but takes no connection. Check that its "
                "program still runs, and that no firewall is in the way."
            ) from None
        super().__init__(found.name(), header, misstated=rate is not None)

    def pull(self, silence: float) -> Packet | None:
        restarted = (self._inlet is None or silence > _SEARCH_SECONDS) and self._reconnect()
        if self._inlet is None:
            return None
        try:
            samples, stamps = self._inlet.pull_chunk(POLL_SECONDS, _MOST_SAMPLES, min_samples=1)
        except library().util.LostError:
            self.close()
            self._used.pop()  # the same stream may only have dropped the connection
            return None
        if len(stamps):
            self._finder = None
        chosen = samples.take(self._columns, axis=1).astype(np.float32, copy=False)
        return Packet(chosen * self._scales, stamps, restarted=restarted)

    def close(self) -> None:
        self._inlet = self._finder = None

    def _reconnect(self) -> bool:
        """Moves to a new stream of the same name, if there is one yet."""
        self._finder = self._finder or Finder()
        streams = (s for s in self._finder.streams(POLL_SECONDS) if s.name() == self.name)
        found = next((s for s in streams if s.uid() not in self._used), None)
        if found is None:
            return False
        try:
            inlet, columns, scales, header = self._open(found)
        except (library().util.LostError, library().util.TimeoutError):
            return False
        if _describe(header) != _describe(self.header):
            raise EmgpError(
                f"The stream '{self.name}' came back as {_describe(header)}, but was "
                f"{_describe(self.header)}. Restore the device's settings and start again."
            )
        self._inlet, self._columns, self._scales = inlet, columns, scales
        return True

    def _open(self, found: Any) -> tuple[Any, list[int], NDArray[np.float32], Recording]:
        if not _is_signal(found):
            raise EmgpError(
                f"The stream '{found.name()}' has no regular samples. Choose another with --source."
            )
        inlet = library().StreamInlet(found, max_buflen=60, recover=False, as_numpy=True)
        info = inlet.info(5.0)
        count = info.channel_count()
        names, units, kinds = (
            [*(values or ()), *[None] * count]
            for values in (
                info.get_channel_labels(),
                info.get_channel_units(),
                info.get_channel_types(),
            )
        )
        channels = [
            Channel(names[c] or "", lsl_unit(units[c]), kind=kinds[c] or info.type())
            for c in range(count)
        ]
        try:
            selection = self._request.pick(channels)
            scales, unit = in_one_unit(np.ones((1, len(selection.indices))), selection.chosen)
        except EmgpError as error:
            raise EmgpError(f"The stream '{info.name()}': {error}.") from None
        header = Recording(
            np.empty((0, len(selection.indices)), np.float32),
            self._rate or info.nominal_srate(),
            unit,
            selection.names,
            source=f"The stream '{info.name()}'",
        )
        inlet.open_stream(5.0)
        self._used.append(found.uid())
        return inlet, list(selection.indices), scales, header


def _find(name: str | None, wait: float) -> Any:
    def matching(streams: list[Any]) -> list[Any]:
        return [s for s in streams if (s.name() == name if name else s.type().upper() in _TYPES)]

    finder, deadline = Finder(), time.monotonic() + wait
    while time.monotonic() < deadline:
        if matching(finder.streams(POLL_SECONDS)):
            break
    streams = finder.streams(6 * POLL_SECONDS)  # a second stream may be about to answer
    found = matching(streams)
    if len(found) == 1:
        return found[0]
    names = ", ".join(sorted(stream.name() for stream in found or streams)) or "none"
    if found:
        raise EmgpError(f"Several LSL streams match ({names}). Stop one, or choose with --source.")
    wanted = f"named '{name}'" if name else "of type EMG"
    signals = sorted((s.name(), s.type()) for s in streams if _is_signal(s))
    if signals:
        choices = " or ".join(
            f"--source {shlex.quote(other)} (type {kind or 'none'})" for other, kind in signals
        )
        raise EmgpError(
            f"No LSL stream {wanted} appeared in {wait:g} s. If another carries your EMG, as the "
            f"OpenBCI GUI's does under the type EEG, choose it with {choices}."
        )
    raise EmgpError(
        f"No LSL stream {wanted} appeared in {wait:g} s (other streams: {names}). "
        "Start the device's LSL program, or choose another source, as in --source file:path=FILE."
    )


def _is_signal(info: Any) -> bool:
    return bool(info.nominal_srate() > 0 and info.channel_format() != library().cf_string)


def _describe(header: Recording) -> str:
    names, unit = ", ".join(header.channels or ["unnamed"]), header.unit or "no unit"
    return f"{header.width} channels ({names}) at {header.rate:g} Hz in {unit}"
