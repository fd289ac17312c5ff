"""NumPy's .npy and .npz files. Pickled objects are never loaded."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from emgp import EmgpError
from emgp.reading import Contents, Request, check_size

from .variables import read_variables

_BLOCK_VALUES = 1 << 20


def read(path: Path, request: Request) -> Contents:
    try:
        if zipfile.is_zipfile(path):
            with np.load(path, allow_pickle=False) as archive:
                check_size((sum(entry.file_size for entry in archive.zip.infolist()) // 8, 1))
                variables = dict(archive)
        else:
            variables = {"samples": np.load(path, mmap_mode="r", allow_pickle=False)}
    except ValueError as error:
        if "pickle" in str(error) or "Python objects" in str(error):
            raise EmgpError(
                "it holds pickled objects, which are never loaded; save plain arrays"
            ) from None
        raise
    contents = read_variables("NumPy", variables, request)
    if not request.in_blocks or zipfile.is_zipfile(path):
        return contents
    length, width = contents.samples.shape
    rows = max(1, _BLOCK_VALUES // width)

    def block(start: int) -> Contents:
        """Mapped anew, so that the pages already read are given back."""
        whole = read(path, replace(request, in_blocks=False))
        return replace(whole, samples=whole.samples[max(start - 1, 0) : start + rows])

    return replace(block(0), following=map(block, range(rows, length, rows)))
