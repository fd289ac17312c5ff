"""Exports that are not one regular table, and how each is seen as one."""

import re
from dataclasses import replace

from emgp import EmgpError
from emgp.reading import Text, seconds_in

from ..cells import as_float, is_number
from .head import Frame

BIOPAC = "a Biopac text export"
LABCHART = "a LabChart text export"
VICON_DEVICES = re.compile(r'"?devices[\s",;]*$', re.I)

_VICON_OTHER = re.compile(r'^"?(trajectories|joints|model outputs|segments|events)\b', re.I | re.M)
_LABCHART_KEY = re.compile(r'^"?([A-Za-z]+)="?[\t,;]?(.*)$', re.M)
_BIOPAC_INTERVAL = re.compile(r'"?([\d.,]+) (m?sec)/sample')
_TITLE_LINES = 20


def frame_of(text: Text) -> Frame:
    """The frame of a file, which for most is all of it, unchanged."""
    return _labchart(text) or _biopac(text) or _openbci(text) or _vicon(text) or Frame(text)


def _vicon(text: Text) -> Frame | None:
    """It puts several tables in one file, of which `Devices` has the EMG."""
    lines = text.lines if "devices" in "".join(text.lines).lower() else []
    start = next((n for n, line in enumerate(lines) if VICON_DEVICES.match(line)), None)
    if start is None:
        return None
    end = next((n for n in range(start, len(lines)) if _VICON_OTHER.match(lines[n])), None)
    return Frame(replace(text, lines=[""] * start + lines[start:end]), _VICON_OTHER)


def _openbci(text: Text) -> Frame | None:
    """Its older files have motion values on only some rows. They are cut off."""
    if not text.lines or not text.lines[0].startswith("%OpenBCI"):
        return None
    commas = [line.count(",") for line in text.lines[:-1] if line[:1].isdigit()]
    fewest = min((count for count in set(commas) if commas.count(count) > 1), default=0)
    if not fewest or fewest == max(commas):
        return None
    surplus = re.compile(rf"^(\d(?:[^,\n]*,){{{fewest}}}[^,\n]*),.*", re.M)

    def tidy(block: str) -> str:
        return surplus.sub(r"\1", block)

    return Frame(replace(text, lines=list(map(tidy, text.lines))), tidy=tidy)


def _labchart(text: Text) -> Frame | None:
    """Each block of samples has a title of `Key=` lines, and a row may end in a comment."""
    keyed = {n: _LABCHART_KEY.match(line) for n, line in enumerate(text.lines[:_TITLE_LINES])}
    title = {match[1]: match[2] for match in reversed(keyed.values()) if match}
    if not {"Interval", "ChannelTitle"} <= title.keys():
        return None
    top = next(n for n, line in enumerate(text.lines) if line[:1] in tuple("-0123456789"))
    separator = next((mark for mark in "\t;" if mark in text.lines[top]), ",")

    def cells(value: str) -> list[str]:
        return [cell.strip('" ') for cell in value.rstrip(separator).split(separator)]

    def units(ranges: str) -> list[str]:
        return [cell.partition(" ")[2] for cell in cells(ranges)]

    names = cells(title["ChannelTitle"])
    header = list(map(_with_unit, names, units(title.get("Range", "")) + [""] * len(names)))
    leading = len(cells(text.lines[top].partition("#")[0].rstrip())) - len(names)
    header = ["Time (s)", "Date"][:leading] + header + ["Label"]

    def dropped(line: re.Match[str]) -> str:
        key, value = line.groups()
        part = {"Interval": cells, "ChannelTitle": cells, "Range": units}.get(key)
        if part and part(value) != part(title.get(key, "")):
            raise EmgpError(f"its blocks differ in their {key}; export them one at a time")
        return ""

    def row(line: str) -> str:
        values, _, comment = line.partition("#")
        label = re.sub(r"^(\*|\d+) ", "", comment.rpartition("#")[2]).strip(f'" {separator}')
        values = values.rstrip(f'" {separator}')
        return f"{values}{separator}{label.replace(separator, ' ')}" if values else ""

    def tidy(block: str) -> str:
        block = _LABCHART_KEY.sub(dropped, block) if "=" in block else block
        return "\n".join(map(row, block.split("\n")))

    interval, unit = cells(title["Interval"])[0].split()
    rate = 1 / (as_float(interval) * (seconds_in(unit) or 1))
    rows = tidy("\n".join(text.lines[top:])).split("\n")
    return Frame(_titled(text, LABCHART, rate, separator.join(header), top, rows), tidy=tidy)


def _biopac(text: Text) -> Frame | None:
    """The interval, the number of channels, two lines for each, a header, and a row of counts."""
    matches = enumerate(map(_BIOPAC_INTERVAL.match, text.lines[:_TITLE_LINES]))
    at, interval = next(((n, match) for n, match in matches if match), (0, None))
    counted = interval and re.match(r'"?(\d+) channels?', text.lines[at + 1])
    if not interval or not counted:
        return None
    top = at + 2 + 2 * int(counted[1])
    described = [line.strip('\t ,;"') for line in text.lines[at + 2 : top]]
    separator = next((mark for mark in "\t;," if mark in text.lines[top]), "\t")
    old, counts = (line.replace('"', "").split(separator) for line in text.lines[top : top + 2])
    counts = [cell.removesuffix(" samples") for cell in counts if cell.strip()]
    if not all(map(is_number, counts)) or len(set(counts)) > 1:
        raise EmgpError("its channels differ in rate or length; read the .acq file instead")
    time = {"sec": "Time (s)", "milliSec": "Time (ms)", "microSec": "Time (us)"}.get(old[0], "Row")
    names = [name.replace(separator, " ") for name in described[::2]]
    header = [time] * (not old[0].startswith("CH")) + names
    units = [""] * (len(header) - len(names)) + described[1::2]
    header = list(map(_with_unit, header, units))
    rate = 1 / (as_float(interval[1]) * (seconds_in(interval[2]) or 1))
    rows = text.lines[top + 2 :]
    return Frame(_titled(text, BIOPAC, rate, separator.join(header), top + 2, rows))


def _with_unit(name: str, unit: str) -> str:
    return f"{name} [{unit}]" if unit else name


def _titled(text: Text, title: str, rate: float, header: str, top: int, rows: list[str]) -> Text:
    """A text whose `top` lines are a plain title and header, above its `rows`."""
    lines = [f"Sample rate: {rate:.4f} Hz ({title})", header]
    return replace(text, lines=[""] * (top - len(lines)) + lines + rows)
