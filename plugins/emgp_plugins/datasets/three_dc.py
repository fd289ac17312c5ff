"""The 3DC dataset (Côté-Allard et al. 2019)."""

import re
from functools import cached_property
from pathlib import Path

from emgp import FileDataset, Recording
from emgp.dataset import Session, natural
from emgp_plugins.datasets.tables import read_ring_trial

_FILE = re.compile(r"3dc_EMG_gesture_(\d+)_(\d+)\.txt")
_CLASSES = "rest radial flexion ulnar extension supination pronation power open chuck pinch"


class ThreeDc(FileDataset):
    """A file is one trial. The blocks `train` and `test`, five minutes apart, are the sessions."""

    urls = (
        "https://github.com/LibEMG/3DCDataset/archive/1af9058237a5d79a883feb2ce61f4d59090288ac.zip",
    )

    @cached_property
    def _files(self) -> dict[Session, list[Path]]:
        files: dict[Session, list[Path]] = {}
        for path in self.find("EMG/3dc_EMG_gesture_*.txt"):
            block = path.absolute().parents[1]
            subject = block.parent.name.removeprefix("Participant")
            files.setdefault((subject, block.name), []).append(path)
        return files

    def sessions(self) -> list[Session]:
        return sorted(self._files, key=lambda found: (natural(found[0]), found[1] != "train"))

    def load(self, subject: str, session: str) -> list[Recording]:
        return self.read_all(self._files[subject, session], subject, session)

    @classmethod
    def read(cls, path: Path) -> Recording | None:
        if not (match := _FILE.fullmatch(path.name)):
            return None
        return read_ring_trial(
            path,
            10,
            1000,
            int(match[2]),
            dict(enumerate(_CLASSES.split())),
            repetition=int(match[1]),
        )
