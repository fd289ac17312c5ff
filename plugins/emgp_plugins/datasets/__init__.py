"""Simulated data, users' own folders, and the public sets."""

from emgp import Deferred, hookimpl

_DATASETS = {
    "simulated": ("simulated:Simulated", "Simulated: 8 channels, 7 classes"),
    "simulated-grid": ("simulated_grid:SimulatedGrid", "Simulated: 320 channels, 16 landmarks"),
    "folder": ("folder:Folder", "Any folder of recordings"),
    "3dc": ("three_dc:ThreeDc", "3DC armband: 10 channels, 11 classes"),
    "ciil": ("ciil:Ciil", "Myo armband, rotated: 5 classes"),
    "emg2pose": ("emg2pose:Emg2pose", "16 channels, 20 joint angles"),
    "flexemg": ("flexemg:Flexemg", "A 16 x 4 grid: 5 classes"),
    "longterm-myo": ("longterm_myo:LongtermMyo", "Myo, many days: 22 classes"),
    "meclab": ("meclab:Meclab", "The CEMA paper's: 8 channels, 7 classes"),
    "myo-readings": ("myo_readings:MyoReadings", "Myo armband: 8 classes"),
    "ninapro-db1": ("ninapro_db1:NinaproDb1", "10 envelopes and a glove"),
    "ninapro-db6": ("ninapro_db6:NinaproDb6", "Two rings, five days: 8 classes"),
    "otb": ("otb:Otb", "A 13 x 5 grid and force: one recording"),
}


@hookimpl
def emgp_datasets() -> dict[str, Deferred]:
    return {name: Deferred(f"{__name__}.{at}", about) for name, (at, about) in _DATASETS.items()}
