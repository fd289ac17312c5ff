"""What the exports of particular programs add to a plain table."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate

from emgp import EmgpError
from emgp.reading import Channel, Text

from .head import Head
from .layout import Layout, hertz, plain_layout, stated

_VICON_DEVICES = re.compile(r'"?devices[\s",;]*$', re.I)
_VICON_OTHER = re.compile(r'^"?(trajectories|joints|model outputs|segments|events)\b', re.I | re.M)
_DELSYS_CHANNEL = re.compile(
    r"Label: (.{1,200}?) Sampling frequency: (\S+) .{0,200}?Unit: (\S+)", re.I
)


def emg_section(text: Text) -> tuple[Text, re.Pattern[str] | None]:
    """Vicon puts several tables in one file: keep `Devices`, and say what ends it."""
    lines = text.lines if "devices" in "".join(text.lines).lower() else []
    start = next((n for n, line in enumerate(lines) if _VICON_DEVICES.match(line)), None)
    if start is None:
        return text, None
    end = next((n for n in range(start, len(lines)) if _VICON_OTHER.match(lines[n])), None)
    return replace(text, lines=[""] * start + lines[start:end]), _VICON_OTHER


def find_layout(head: Head) -> tuple[str, Layout]:
    """The name of the program that wrote a table, and its layout."""
    for name, (signature, layout) in _VENDORS.items():
        if re.search(signature, head.title, re.I | re.M):
            try:
                return name, layout(head)
            except EmgpError:
                raise
            except (ValueError, LookupError, StopIteration):
                raise EmgpError(
                    f"its title marks it as {name}, but the header is incomplete; export it again"
                ) from None
    return "table", plain_layout(head)


def _spread(row: list[str]) -> list[str]:
    """Give every column the group name that stands above the first of its group."""
    return list(accumulate(row, lambda group, cell: cell or group, initial=""))[1:]


def _emgworks(head: Head) -> Layout:
    layout = plain_layout(head)
    described = {name.casefold(): rest for name, *rest in _DELSYS_CHANNEL.findall(head.title)}
    columns = list(layout.columns)
    for c, column in enumerate(columns):
        if column.name.casefold() in described:
            rate, unit = described[column.name.casefold()]
            columns[c] = replace(column, rate=hertz(rate), unit=unit)
    return replace(layout, columns=columns, rate=None)


def _trigno_discover(head: Head) -> Layout:
    layout = plain_layout(head)
    modes = next(n for n, row in enumerate(head.above) if "sensor mode" in "".join(row).lower())
    sensors = _spread(head.padded(head.above[modes - 1]))
    columns = [
        replace(column, name=f"{sensor}: {column.name}")
        for sensor, column in zip(sensors, layout.columns, strict=True)
    ]
    return replace(layout, columns=columns)


def _noraxon(head: Head) -> Layout:
    return replace(plain_layout(head), labels_hold=True)


def _vicon(head: Head) -> Layout:
    layout = plain_layout(head)
    rate, devices = (next(filter(None, head.above[1])), _spread(head.padded(head.above[2])))
    columns = [replace(c, kind=d) for c, d in zip(layout.columns, devices, strict=True)]
    return replace(layout, columns=columns, rate=hertz(rate))


def _openbci(head: Head) -> Layout:
    """Its time stamps are the computer's, and come in bursts: the sample index shows losses."""
    layout = plain_layout(head)
    count = int(stated(head, "number of channels", r"(\d+)") or 0)
    columns = [
        Channel(column.name or f"EXG Channel {c - 1}", "uV", emg=True)
        if 1 <= c <= count
        else replace(column, emg=False)
        for c, column in enumerate(layout.columns)
    ]
    if not count:
        raise LookupError("number of channels")
    return Layout(columns, layout.rate, markers=layout.markers, counter=0)


def _opensignals(head: Head) -> Layout:
    """The header is JSON, with an entry for each device. Samples are counts, with no unit."""
    description = head.title[head.title.index("{") : head.title.rindex("}") + 1]
    devices = sorted(json.loads(description).values(), key=lambda device: device["position"])
    columns = []
    for device in devices:
        sensors = dict(zip(device["label"], device["sensor"], strict=False))
        columns += [
            Channel(name, kind=sensors[name]) if name in sensors else Channel(name, emg=False)
            for name in device["column"]
        ]
    return Layout(columns[: head.width], devices[0]["sampling rate"], counter=0)


def _recorded(head: Head) -> Layout:
    """From `emgp record`: time, the channels, label. An apostrophe keeps a name as text."""
    layout = plain_layout(head)
    columns = [replace(c, name=c.name.removeprefix("'"), emg=True) for c in layout.columns]
    last = max(c for c, column in enumerate(columns) if column.name)
    return Layout(columns[: last + 1], layout.rate, label=last, clocks=[0])


_VENDORS: dict[str, tuple[str, Callable[[Head], Layout]]] = {
    "Delsys EMGworks": (r"^\W{0,2}Label: .{0,200} Sampling frequency: ", _emgworks),
    "Delsys Trigno Discover": (r"sensor mode: ", _trigno_discover),
    "emgp recording": (r"^\W*emgp recording 1\b", _recorded),
    "Noraxon": (r"Noraxon|begin_time", _noraxon),
    "Vicon": (f"^{_VICON_DEVICES.pattern}", _vicon),
    "OpenBCI": (r"%OpenBCI", _openbci),
    "OpenSignals": (r"# OpenSignals", _opensignals),
}
