"""What reading a folder's files has found, for people and for a description."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from emgp.base.numbers import listed
from emgp.reading.findings import Reading


@dataclass
class Account:
    """Gathers the findings of files. Adding a file again changes nothing.

    Attributes:
        agreed: The keys of a description on which all the files so far agree.
        by_path: Whether labels came from paths (True), from files (False), or both.
    """

    agreed: dict[str, Any] | None = None
    by_path: set[bool] = field(default_factory=set)
    _formats: dict[str, None] = field(default_factory=dict)
    _rates: dict[str, set[float]] = field(default_factory=lambda: defaultdict(set))
    _columns: dict[tuple[str, str], None] = field(default_factory=dict)
    _targets: str = ""

    def add(self, reading: Reading, by_path: bool) -> None:
        """Notes a file's reading, and whether its label came from its path."""
        recording, found = reading.recording, reading.found.stated()
        earlier = found if self.agreed is None else self.agreed
        self.agreed = {key: value for key, value in earlier.items() if found.get(key) == value}
        if by_path or recording.labels is not None:
            self.by_path.add(by_path)
        self._formats[reading.format] = None
        self._rates[reading.rate_origin].add(recording.rate)
        others = (one for one in reading.left_out if one.name not in recording.target_names)
        self._columns.update(dict.fromkeys((one.name, one.why) for one in others))
        unit = f" (in {recording.target_unit or 'an unknown unit'})"
        self._targets = listed(recording.target_names) + unit * bool(recording.target_names)

    def lines(self) -> dict[str, str]:
        """A line of text under each title."""
        places = ["the paths" if by_path else "the files" for by_path in sorted(self.by_path)]
        rates = [f"{_span(rates)} Hz, {origin}" for origin, rates in self._rates.items()]
        return {
            "Format": listed(self._formats),
            "Rate": "; ".join(rates),
            "Labels": "from " + " and ".join(places) if places else "",
            "Targets": self._targets,
            "Columns left out": by_reason(self._columns, 12),
        }


def by_reason(left_out: Iterable[tuple[str, str]], most: int) -> str:
    """One line of names and why each is left out, with the first `most` for each reason."""
    names: dict[str, list[str]] = defaultdict(list)
    for name, why in left_out:
        names[why].append(name)
    return "; ".join(f"{listed(own, most)} ({why})" for why, own in names.items())


def _span(rates: set[float]) -> str:
    low, high = f"{min(rates):.6g}", f"{max(rates):.6g}"
    return low if low == high else f"{low} to {high}"
