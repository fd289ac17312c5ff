"""A session's folder of cued takes, and what it says about itself."""

import json
import re
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from emgp.base.errors import EmgpError
from emgp.base.files import csv_line, numbered_folder, staged
from emgp.data.cues import REST
from emgp.live.cues import Cue, CueKind

_PLAN = ".cues.json"  # hidden, so that no run takes it for a recording
_REPLACED = ".replaced"


def round_file(folder: Path, repetition: int) -> Path:
    """Where a session in `folder` keeps one round of its gestures."""
    return folder / f"R_{repetition}.csv"


@dataclass(frozen=True)
class Takes:
    """The takes that a `Recorder` has left in `folder`.

    Attributes:
        kind: That of their cues.
        gestures: Those that were cued. A moving target's are left, right, and any down and up.
        repetitions: How many rounds were planned.
        hold: The seconds of each gesture.
        rest: The seconds of rest before each.
        simulated: Whether a simulated wearer made any of them.
    """

    folder: Path
    kind: CueKind = "held"
    gestures: tuple[str, ...] = ()
    repetitions: int = 5
    hold: float = 3.0
    rest: float = 3.0
    simulated: bool = False

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Those in a folder. Where it does not say how they were cued, they are held gestures."""
        from pydantic import TypeAdapter

        if not (folder / _PLAN).exists():
            return cls(folder)
        try:
            stated = json.loads((folder / _PLAN).read_bytes())
            return TypeAdapter(cls).validate_python({**stated, "folder": folder})
        except (ValueError, TypeError):
            raise EmgpError(f"{folder / _PLAN} is damaged. Delete it.") from None

    @classmethod
    def under(cls, root: Path) -> list[Self]:
        """Those that a `Recorder` has left in a session's folder, a subject's, or the one above."""
        plans = (plan for depth in range(3) for plan in root.glob("*/" * depth + _PLAN))
        return [cls.open(plan.parent) for plan in plans]

    @classmethod
    def of(cls, cues: Sequence[Cue], folder: Path, simulated: bool) -> Self:
        """What the folder will hold once these cues are added to it."""
        earlier, last = cls.open(folder), cues[-1]
        ends = [str(end) for axis in last.controls.values() for end in axis]
        cued = ends or sorted({cue.label for cue in cues} - {REST})
        gestures = tuple(dict.fromkeys([*earlier.gestures, *cued]))
        rest = cues[0].seconds if cues[0].label == REST else 0.0
        timing = len({cue.repetition for cue in cues}), last.seconds, rest
        return cls(folder, last.kind, gestures, *timing, simulated or earlier.simulated)

    def save(self) -> None:
        """Notes in the folder how its takes were cued."""
        stated = {name: value for name, value in vars(self).items() if name != "folder"}
        with staged(self.folder / _PLAN) as draft:
            draft.write_text(json.dumps(stated), encoding="utf-8")

    @property
    def rounds(self) -> list[int]:
        """The numbers of the rounds that have a file, in order."""
        found = (re.fullmatch(r"R_([0-9]+)\.csv", path.name) for path in self.folder.iterdir())
        return sorted(int(match[1]) for match in found if match)

    def withdraw(self, gestures: Collection[str], rounds: Collection[int]) -> None:
        """Takes the labels off these `gestures` in these `rounds`, so that nothing learns them.

        The files as they were go to a hidden folder, `.replaced-<n>`, which no run reads.
        """
        endings = [f"{csv_line('', gesture)}\n".encode() for gesture in gestures]
        label = re.compile(b"|".join(map(re.escape, endings)))
        with numbered_folder(self.folder / _REPLACED) as kept:
            for path in (round_file(self.folder, number) for number in rounds):
                shutil.copy2(path, kept)
                with staged(path) as draft, draft.open("wb") as new, path.open("rb") as old:
                    for line in old:
                        new.write(label.sub(b",\n", line) if line[:1].isdigit() else line)
