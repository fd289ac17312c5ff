"""All that a user can state about how one file is read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from emgp.base.errors import EmgpError, unknown
from emgp.data.recording import MAX_CHANNELS, check_rate
from emgp.reading.units import seconds_in, voltage_unit

NONE = "none"
"""States, in place of a column, that the file has no such column."""


@dataclass(frozen=True, repr=False)
class Description:
    """How a file is read. What is stated here is never guessed; the rest comes from the file.

    A column is given by its name, or by its number among all the columns, from 1. In a file of
    named arrays, a name may also be that of a variable. A list may be one text with commas, and
    may hold ranges, as in `"1-8,12"`. Each value is checked, and brought to the type shown below.

    Attributes:
        channels: The columns of EMG, in order. `NAME=COLUMN` gives one another name.
        label_column: The column, variable or marker stream of the labels, or `"none"`. Several
            columns, with commas between, are one-hot: the one that is not 0 names the class.
        rate: Samples a second, in Hz. It is refused if the file contradicts it.
        unit: That of the samples, such as `uV`. It is refused if the file contradicts it.
        time: The column of time stamps, or `"none"`.
        time_unit: `s`, `ms`, `us`, `ns`, or `samples` for a count.
        targets: The columns of continuous values to regress.
        target_unit: Their unit, such as `deg`.
        factors: The column of each factor, as in `{"repetition": "4"}`. A list of columns names
            each factor after its column.
        variable: The variable, sheet or stream that holds the signal.
        samples_per_row: How many samples each row holds: all the channels of one, then the next.
        transposed: Whether each row is a channel. If not stated, a table's rows are samples, and
            time is an array's longer axis.
        binary: The type of the samples of a file that holds nothing else, such as `int16`, or
            `>i2` for big-endian ones.
        channel_count: How many channels such a file interleaves.
        label_names: The name of each label, as in `{"0": "rest"}`.
        no_label: The labels that mean that a sample has none.
        hold_labels: Whether each label is a cue that lasts until the next, through any empty cells
            and `no_label`.
        montage: `ring`, a grid such as `8x8`, or the path of a table of electrodes.
        encoding: That of a text file, such as `cp1252`.

    Example:
        >>> Description(channels="2-9", rate=200, no_label=0)
        Description(channels=('2-9',), rate=200.0, no_label=('0',))
    """

    channels: Sequence[str] = ()
    label_column: str | None = None
    _: KW_ONLY
    rate: float | None = None
    unit: str | None = None
    time: str | None = None
    time_unit: str | None = None
    targets: Sequence[str] = ()
    target_unit: str | None = None
    factors: Mapping[str, str] = field(default_factory=dict, hash=False)
    variable: str | None = None
    samples_per_row: int | None = None
    transposed: bool | None = None
    binary: str | None = None
    channel_count: int | None = None
    label_names: Mapping[str, str] = field(default_factory=dict, hash=False)
    no_label: Sequence[str] = ()
    hold_labels: bool | None = None
    montage: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for key, (convert, expected) in _KINDS.items():
            value = getattr(self, key)
            try:
                object.__setattr__(self, key, convert(value))
            except EmgpError:
                raise
            except (ValueError, TypeError, LookupError):
                raise EmgpError(f"'{key}' cannot be {value!r}. Give {expected}.") from None
        if self.channel_count and not self.binary:
            raise EmgpError("'channel_count' is for raw samples. State 'binary' too, as in int16.")

    @property
    def wants_labels(self) -> bool:
        """Whether labels are read. Beside stated targets, only a stated column gives any."""
        return self.label_column != NONE if self.label_column else not self.targets

    @staticmethod
    def keys() -> tuple[str, ...]:
        """The names of all that can be stated."""
        return tuple(_KINDS)

    def stated(self) -> dict[str, Any]:
        """What is stated, by key, in values that JSON and TOML can hold."""
        values = vars(self)
        return {key: values[key] for key in _KINDS if values[key] or values[key] is False}

    def stating(self, **values: Any) -> Self:
        """A copy in which these values replace its own. None states nothing, and changes nothing.

        Raises:
            EmgpError: If a key is unknown, or a value is not of its kind.
        """
        for key in values:
            if key not in _KINDS:
                raise unknown("key of a description", key, self.keys())
        return replace(self, **{key: value for key, value in values.items() if value is not None})

    def __repr__(self) -> str:
        stated = ", ".join(f"{key}={value!r}" for key, value in self.stated().items())
        return f"{type(self).__name__}({stated})"


def _text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | Real):
        raise TypeError
    return str(value).strip()


def _texts(value: Any) -> tuple[str, ...]:
    if value is None or isinstance(value, str | Real):
        value = "" if value is None else _text(value)
        return tuple(entry.strip() for entry in value.split(",") if entry.strip())
    return tuple(map(_text, value))


def _pairs(value: Any) -> dict[str, str]:
    """From a mapping, or a list of `KEY=VALUE`. An entry with no value stands for itself."""
    if isinstance(value, Mapping):
        return {_text(key): _text(entry) for key, entry in value.items()}
    parts = (entry.partition("=") for entry in _texts(value))
    return {key.strip(): (entry or key).strip() for key, _, entry in parts}


def _label_names(value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping) and not all("=" in entry for entry in _texts(value)):
        raise TypeError
    if not all(_pairs(value).values()):
        raise ValueError
    return _pairs(value)


def _rate(value: Any) -> float:
    rate = float(_text(value))
    check_rate(rate)
    return rate


def _count(value: Any) -> int:
    count = int(_text(value))
    if not 0 < count <= MAX_CHANNELS:
        raise ValueError
    return count


def _flag(value: Any) -> bool:
    return {"true": True, "false": False}[str(value).lower()]


def _time_unit(value: Any) -> str:
    if value == "samples":
        return "samples"
    return {1.0: "s", 1e-3: "ms", 1e-6: "us", 1e-9: "ns"}[seconds_in(_text(value)) or 0]


def _binary(value: Any) -> str:
    if np.dtype(_text(value)).kind not in "iuf":
        raise TypeError
    return _text(value)


def _encoding(value: Any) -> str:
    "".encode(_text(value))
    return _text(value)


def _optional(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: None if value is None or value == "" else convert(value)


_COLUMNS = (_texts, "names, numbers or ranges, as in 1-8,12")
_COUNT = (_optional(_count), f"a whole number from 1 to {MAX_CHANNELS}")
_FLAG = (_optional(_flag), "true or false")
_TEXT = (_optional(_text), "a text")
_KINDS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "channels": _COLUMNS,
    "label_column": (lambda value: ",".join(_texts(value)) or None, "a name or a number"),
    "rate": (_optional(_rate), "a number, in Hz"),
    "unit": (_optional(lambda value: voltage_unit(_text(value)) or _text(value)), "a text"),
    "time": _TEXT,
    "time_unit": (_optional(_time_unit), "s, ms, us, ns or samples"),
    "targets": _COLUMNS,
    "target_unit": _TEXT,
    "factors": (_pairs, "columns, or the column of each factor, as in repetition=4"),
    "variable": _TEXT,
    "samples_per_row": _COUNT,
    "transposed": _FLAG,
    "binary": (_optional(_binary), "a type of number, such as int16, >i2 or float32"),
    "channel_count": _COUNT,
    "label_names": (_label_names, "each label with its name, as in 0=rest,1=fist"),
    "no_label": (_texts, "one label, or a list of them"),
    "hold_labels": _FLAG,
    "montage": _TEXT,
    "encoding": (_optional(_encoding), "an encoding, such as utf-8, utf-16 or cp1252"),
}
"""For each key, what brings a value to its type, and what a user is told to give."""
