"""The electrode-shift set of the CIIL data (doi 10.1186/s12984-024-01355-4)."""

import re
from functools import cached_property
from pathlib import Path

from emgp import FileDataset, Recording
from emgp.dataset import Session, natural
from emgp_plugins.datasets.tables import read_ring_trial

_FILE = re.compile(r"subject(\d+)/(?:training|trial_([1-4]))/R_(\d+)_C_([0-4])\.csv")
_CLASSES = ("close", "open", "rest", "extension", "flexion")
_SESSIONS = ("training", "shifted")


class Ciil(FileDataset):
    """`training` is the first session. The band is then rotated, and trials 1 to 4, of two
    repetitions each, are the session `shifted`."""

    protocol = "cross-session"
    urls = (
        "https://github.com/LibEMG/CIILData/archive/b7230dd253b3cd2c2603f5fdeb0c3711551ba19f.zip",
    )

    @cached_property
    def _files(self) -> dict[Session, list[Path]]:
        paths = [path for path in self.find("R_*_C_*.csv") if _match(path)]
        # The publisher's other studies have the same layout.
        paths = [path for path in paths if "ElectrodeShift" in path.absolute().parts] or paths
        files: dict[Session, list[Path]] = {}
        for path, match in zip(paths, filter(None, map(_match, paths)), strict=True):
            files.setdefault((match[1], _SESSIONS[bool(match[2])]), []).append(path)
        return files

    def sessions(self) -> list[Session]:
        return sorted(self._files, key=lambda found: (natural(found[0]), _SESSIONS.index(found[1])))

    def load(self, subject: str, session: str) -> list[Recording]:
        return self.read_all(self._files[subject, session], subject, session)

    @classmethod
    def read(cls, path: Path) -> Recording | None:
        if not (match := _match(path)):
            return None
        return read_ring_trial(
            path,
            8,
            200,
            int(match[4]),
            dict(enumerate(_CLASSES)),
            repetition=2 * (int(match[2] or 1) - 1) + int(match[3]),
        )


def _match(path: Path) -> re.Match[str] | None:
    return _FILE.fullmatch("/".join(path.absolute().parts[-3:]))
