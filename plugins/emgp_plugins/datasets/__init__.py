"""Simulated data, users' own folders, and the public sets."""

from emgp import Deferred, hookimpl

_DATASETS = {
    "simulated": ("simulated:Simulated", "Simulated: 8 channels, 7 classes"),
    "simulated-grid": ("simulated_grid:SimulatedGrid", "Simulated: 320 channels, 16 landmarks"),
    "folder": ("described:own_folder", "Any folder of recordings"),
    "3dc": ("described:THREE_DC", "3DC armband: 10 channels, 11 classes"),
    "ciil-minimal": ("described:CIIL_MINIMAL", "Myo, one second of training: 5 classes"),
    "everyday": ("described:EVERYDAY", "Myo, daily activities with no gesture"),
    "grip-force": ("described:GRIP_FORCE", "Myo and the force of a grip"),
    "intensity": ("described:INTENSITY", "Ring of 8, at several efforts: 7 classes"),
    "longterm-myo": ("described:LONGTERM_MYO", "Myo, many days: 22 classes"),
    "multiday": ("described:MULTIDAY", "4 channels, 121 sessions: 11 classes"),
    "myo-armband": ("described:MYO_ARMBAND", "Myo, three sessions: 7 classes"),
    "myo-leap": ("described:MYO_LEAP", "Myo envelopes and 22 hand landmarks"),
    "myo-leap-thumb": ("described:MYO_LEAP_THUMB", "Myo and 6 hand landmarks"),
    "myodisco": ("described:MYODISCO", "Myo, brief gestures: 10 classes"),
    "unibo": ("described:UNIBO", "4 envelopes, days and postures: 6 classes"),
    "ciil": ("ciil:Ciil", "Myo armband, rotated: 5 classes"),
    "emg2pose": ("emg2pose:Emg2pose", "16 channels, 20 joint angles"),
    "flexemg": ("flexemg:Flexemg", "A 16 x 4 grid: 5 classes"),
    "meclab": ("meclab:Meclab", "The CEMA paper's: 8 channels, 7 classes"),
    "myo-readings": ("myo_readings:MyoReadings", "Myo armband: 8 classes"),
    "ninapro-db1": ("ninapro_db1:NinaproDb1", "10 envelopes and a glove"),
    "ninapro-db6": ("ninapro_db6:NinaproDb6", "Two rings, five days: 8 classes"),
    "otb": ("otb:Otb", "A 13 x 5 grid and force: one recording"),
}


@hookimpl
def emgp_datasets() -> dict[str, Deferred]:
    return Deferred.table(__name__, _DATASETS)
