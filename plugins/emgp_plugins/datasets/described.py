"""Folders that a description reads: a user's own, and the public sets that need no code."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from emgp import Montage, Recording
from emgp.folders import Folder, FolderDescription, Pattern, unchecked_copy
from emgp.reading import Description, RateOrigin, Reading, read_as
from emgp_plugins.datasets.tables import read_numbers

DESCRIPTIONS = Path(__file__).absolute().parent / "descriptions"


def own_folder(root: str | Path, **options: Any) -> Folder:
    """The folder `root`, read as its `emgp.toml` says. The `options` are keys of that file."""
    return Folder.open(Path(root).expanduser(), options)


class PublicSet:
    """Opens a public set by its description.

    Args:
        name: That of its file among the descriptions.
        repository: The publisher's, on GitHub.
        commit: The one to fetch.
        ring: How many channels, if its files are bare rows of a ring's samples. Looking for a
            header and a clock in each of thousands of such files would take five times as long.
    """

    def __init__(self, name: str, repository: str, commit: str, ring: int | None = None) -> None:
        self.name, self.ring = name, ring
        self._montage = Montage.ring(ring) if ring else Montage()
        self.urls = (f"https://github.com/{repository}/archive/{commit}.zip",)

    def __call__(self, root: str | Path) -> Folder:
        """The whole set or any part of it, at any depth below the folder `root`."""
        return _Published(Path(root).expanduser(), self)

    def description(self) -> FolderDescription:
        """It would also serve as the `emgp.toml` of the set's folder."""
        return FolderDescription.load(DESCRIPTIONS / f"{self.name}.toml")

    def read(self, path: Path) -> Recording | None:
        """One trial for `emgp.read`, if its name gives its label and its repetition."""
        description = self.description()
        values = Pattern(description.pattern[0].rpartition("/")[2]).match(path.name) or {}
        if not {"label", "repetition"} <= values.keys():
            return None
        recording = self.read_file(path, description.files).recording
        recording = description.named(description.labelled(recording, int(values["label"])))
        return _compact(replace(recording, repetition=int(values["repetition"])))

    def read_file(self, path: Path, stated: Description) -> Reading:
        """One of its files, as `stated`."""
        if not self.ring or not stated.rate:
            return read_as(path, stated)
        samples = read_numbers(path, self.ring)
        recording = Recording(samples, stated.rate, montage=self._montage)
        return Reading(recording, self.name, RateOrigin.DATASET)


class _Published(Folder):
    takes_all = False
    only_subject = "1"

    def __init__(self, root: Path, public: PublicSet) -> None:
        # Patterns see the whole path, since `root` may be one subject's folder.
        anchor = Path(root.absolute().anchor)
        super().__init__(root, replace(public.description(), home=anchor, source=None))
        self._public = public

    def read_file(self, path: Path, stated: Description) -> Reading:
        return self._public.read_file(path, stated)

    def load(self, subject: str, session: str) -> list[Recording]:
        return list(map(_compact, super().load(subject, session)))


def _compact(recording: Recording) -> Recording:
    """With whole numbers in the types that stored fits' digests of the data are made of."""
    labels = recording.labels
    if labels is not None and labels.dtype.kind == "i":
        labels = labels.astype(np.int8)
    return unchecked_copy(recording, labels=labels, rate=round(recording.rate))


THREE_DC = PublicSet(
    "3dc", "LibEMG/3DCDataset", "1af9058237a5d79a883feb2ce61f4d59090288ac", ring=10
)
CIIL_MINIMAL = PublicSet(
    "ciil-minimal", "LibEMG/CIILData", "b7230dd253b3cd2c2603f5fdeb0c3711551ba19f", ring=8
)
EVERYDAY = PublicSet("everyday", "eeddy/DiscreteMCI", "de74fff0cfb5b9b5ed9b3a0933eaf27ce2afa80b")
GRIP_FORCE = PublicSet(
    "grip-force", "brunoodutra/My_Thesis", "5c1083b2b0562f8471640ee10c8a207c9bf2803a"
)
INTENSITY = PublicSet(
    "intensity", "LibEMG/ContractionIntensity", "18139b3a7705f2ac523b6a7435830ab470435292", ring=8
)
LONGTERM_MYO = PublicSet(
    "longterm-myo",
    "Suguru55/Wearable_Sensor_Long-term_sEMG_Dataset",
    "005b70cb0fd54f186e4fa17bcf66dcaf32937aa5",
    ring=8,
)
MULTIDAY = PublicSet("multiday", "LibEMG/MultiDay", "2b11c859ca2dc3c7b52188c54bc0f5edeb12245a")
MYO_ARMBAND = PublicSet(
    "myo-armband", "UlysseCoteAllard/MyoArmbandDataset", "4de3efef85356fbf565d96a150f386d99165cfee"
)
MYO_LEAP = PublicSet("myo-leap", "PerlinWarp/NeuroLeap", "93dc1de3a91281986a4a75bbcfdc267e4008202d")
MYO_LEAP_THUMB = PublicSet(
    "myo-leap-thumb", "PerlinWarp/NeuroLeap", "93dc1de3a91281986a4a75bbcfdc267e4008202d"
)
MYODISCO = PublicSet(
    "myodisco", "LibEMG/MyoDisCo", "db43facfa8b9116f7aa370b1f31ead4d43ceb2a4", ring=8
)
UNIBO = PublicSet(
    "unibo", "pulp-bio/unibo-inail-semg-dataset", "5a9d62e738f165ee0766ef61e2dc35b7d61518bf"
)
