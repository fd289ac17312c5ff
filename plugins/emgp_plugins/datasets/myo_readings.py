"""The Myo readings of Aljaž Frančič's repository."""

import re
from functools import cached_property
from pathlib import Path

import numpy as np

from emgp import EmgpError, FileDataset, Montage, Recording
from emgp.dataset import Session, natural
from emgp_plugins.datasets.tables import read_numbers

_FILE = re.compile(r"(\d+)-(\d+)/[0-7]\.txt")
_CLASSES = ("rest", "flexion", "extension", "radial", "ulnar", "pronation", "supination", "fist")
_RATE, _REPETITION_S, _REPETITIONS = 200, 10, 6


class MyoReadings(FileDataset):
    """A file alternates rest and one gesture every 5 s, and each 10 s is a repetition. Labels
    follow the cue. Only the right hands are used."""

    protocol = "cross-subject"
    urls = (
        "https://github.com/aljazfrancic/myo-readings-dataset/archive/"
        "2630b1dd8b83b2fa386f06d536f64254ad541ac5.zip",
    )

    @cached_property
    def _files(self) -> dict[Session, list[Path]]:
        files: dict[Session, list[Path]] = {}
        for path in self.find("*-*/?.txt"):
            match = _FILE.fullmatch(f"{path.parent.name}/{path.name}")
            if match and "left" not in path.absolute().parents[1].name:
                files.setdefault((match[1], match[2]), []).append(path)
        if not files:
            raise EmgpError(f"There are no right-hand readings in {self.root}. Check --data.")
        return files

    def sessions(self) -> list[Session]:
        return sorted(self._files, key=natural)

    def load(self, subject: str, session: str) -> list[Recording]:
        return self.read_all(self._files[subject, session], subject, session)

    @classmethod
    def read(cls, path: Path) -> Recording | None:
        if not _FILE.fullmatch(f"{path.absolute().parent.name}/{path.name}"):
            return None
        table = read_numbers(path, 9)
        valid = np.isin(table[:, 8], range(len(_CLASSES)))
        repetition = np.arange(len(table)) // (_RATE * _REPETITION_S)
        return Recording(
            table[:, :8],
            _RATE,
            montage=Montage.ring(8),
            labels=np.where(valid, table[:, 8], 0).astype(np.int8),
            label_names=dict(enumerate(_CLASSES)),
            valid=valid,
            repetition=repetition.clip(max=_REPETITIONS - 1).astype(np.int8),
        )
