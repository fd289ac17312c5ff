"""File formats."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from emgp import Deferred, hookimpl

if TYPE_CHECKING:
    from emgp.reading import DatasetFiles, Reader


def _format(module: str, summary: str, *patterns: str) -> Callable[[], Reader]:
    """A factory whose reader imports its library only when there is a file to read."""

    def reader() -> Reader:
        from emgp.reading import Reader

        return Reader(patterns, Deferred(f"{__name__}.{module}:read", summary), "emgp[formats]")

    reader.__doc__ = summary
    return reader


def _dataset_files() -> DatasetFiles:
    """Single files of the public datasets"""
    from emgp.reading import DatasetFiles

    return DatasetFiles(
        {
            "3dc": "3dc_emg_gesture_*.txt",
            "ciil": "subject*/*/r_*_c_?.csv",
            "flexemg": "*-session*/*.mat",
            "longterm-myo": "d*m*t*.csv",
            "meclab": "*d.mat",
            "myo-readings": "*-*/?.txt",
            "ninapro-db6": "s*_d?_t?.mat",
            "ninapro-db1": "s*_a1_e?.mat",
            "emg2pose": "*.hdf5",
            "otb": "otb_testfile.mat",
        }
    )


@hookimpl
def emgp_readers() -> dict[str, Callable[[], Reader | DatasetFiles]]:
    return {
        "datasets": _dataset_files,
        "table": _format(
            "table", "CSV, TSV and text, plain or a vendor's", "*.csv", "*.tsv", "*.txt", "*"
        ),
        "edf": _format("edf", "EDF and BDF", "*.edf", "*.bdf"),
        "emg-bids": _format("bids", "EMG-BIDS", "sub-*_emg.edf", "sub-*_emg.bdf"),
        "xdf": _format("xdf", "XDF, from LabRecorder", "*.xdf", "*.xdfz"),
        "wfdb": _format("wfdb", "PhysioNet records", "*.hea", "*.dat"),
        "c3d": _format("c3d", "Analog channels of C3D", "*.c3d"),
        "matlab": _format("matlab", "MATLAB, OT Bioelettronica and NinaPro", "*.mat"),
        "numpy": _format("numpy", "NumPy arrays", "*.npy", "*.npz"),
        "hdf5": _format("hdf5", "HDF5", "*.h5", "*.hdf5", "*.hdf"),
    }
