"""The wearable-sensor long-term sEMG dataset (Biomedical Signal Processing and Control, 2020)."""

import re
from functools import cached_property
from pathlib import Path

from emgp import FileDataset, Recording
from emgp.dataset import Session
from emgp_plugins.datasets.tables import read_ring_trial

_FILE = re.compile(r"D(\d+)M(\d+)T(\d+)\.csv")


class LongtermMyo(FileDataset):
    """A session is a day, on which the band was worn anew. A file is one trial of one motion."""

    protocol = "cross-session"
    urls = (
        "https://github.com/Suguru55/Wearable_Sensor_Long-term_sEMG_Dataset/archive/"
        "005b70cb0fd54f186e4fa17bcf66dcaf32937aa5.zip",
    )

    @cached_property
    def _files(self) -> dict[Session, list[Path]]:
        files: dict[Session, list[Path]] = {}
        for path in self.find("D*M*T*.csv"):
            if match := _FILE.fullmatch(path.name):
                subject = path.absolute().parents[1].name.removeprefix("sub")
                files.setdefault((subject, match[1]), []).append(path)
        return files

    def sessions(self) -> list[Session]:
        return list(self._files)

    def load(self, subject: str, session: str) -> list[Recording]:
        return self.read_all(self._files[subject, session], subject, session)

    @classmethod
    def read(cls, path: Path) -> Recording | None:
        if not (match := _FILE.fullmatch(path.name)):
            return None
        return read_ring_trial(path, 8, 200, int(match[2]), {1: "rest"}, repetition=int(match[3]))
