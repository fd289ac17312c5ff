"""Finding the reader for a file, and running it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache
from numbers import Real
from os import PathLike
from pathlib import Path, PurePath
from typing import Any, TypeVar

from emgp.base.errors import EmgpError, check_type
from emgp.base.files import as_path
from emgp.base.plugins import Entry, create, registry
from emgp.data.recording import Recording
from emgp.data.signal import same_rate
from emgp.reading.assemble import assemble
from emgp.reading.contents import MAX_FILE_BYTES, Contents, DatasetFiles, Reader, Request
from emgp.reading.description import Description
from emgp.reading.findings import RateOrigin, Reading
from emgp.reading.folder_description import FolderDescription

T = TypeVar("T")


def read(
    path: str | PathLike[str],
    rate: float | None = None,
    *,
    channels: Sequence[str] | str | None = None,
    label_column: str | None = None,
    default_rate: float | None = None,
    labels: bool = True,
    **stated: Any,
) -> Recording:
    """The EMG channels of any file that a reader or a dataset knows, in the file's unit.

    Args:
        path: The file. An `emgp.toml` in a folder above it states what is not given here.
        rate: In Hz, for a file that states none. It is refused if the file contradicts it.
        channels: Names, numbers from 1 or ranges, as in `"1-8,12"`. Default: the EMG.
        label_column: The name or number of the column of labels, or `"none"`.
        default_rate: The rate of the model that will take the file. A file that gives none, or
            only an estimate near it, is taken to be at that rate, with a warning.
        labels: False reads no labels, and so refuses no file for its labels.
        **stated: Any other key of a `Description`, such as `targets` or `time_unit`.

    Returns:
        A recording whose samples are float32, shaped `(time, channels)`.

    Raises:
        EmgpError: If the file is damaged or ambiguous. The message says what to state.

    Example:
        >>> import pathlib, tempfile
        >>> path = pathlib.Path(tempfile.mkdtemp(), "take.csv")
        >>> _ = path.write_text("time,flexor,wrist\\n0,3,10.5\\n5,-2,10.7\\n10,1,11.0\\n")
        >>> recording = read(path, time_unit="ms", targets="wrist")
        >>> recording.channels, recording.rate, recording.target_names
        (('flexor',), 200.0, ('wrist',))
    """
    path = as_path(path, "A recording")
    check_type(labels, bool, "labels is True or False", "Name their column with label_column.")
    check_type(default_rate, Real | None, "default_rate is a number")
    stated |= {"rate": rate, "channels": _listed(channels), "label_column": label_column}
    request = replace(request_for(path, stated), default_rate=default_rate, labels=labels)
    return read_any(path, request).recording


def read_as(path: Path, description: Description, default_rate: float | None = None) -> Reading:
    """A file's recording, and what was found on the way to it.

    Args:
        path: The file. No `emgp.toml` is looked for, and it is never taken for a public set's.
        description: What is stated about it.
        default_rate: As in `read`.
    """
    return _read(path, Request(**description.stated(), default_rate=default_rate))[0]


def read_blocks(
    path: str | PathLike[str],
    rate: float | None = None,
    *,
    channels: Sequence[str] | str | None = None,
    default_rate: float | None = None,
    **stated: Any,
) -> Iterator[Recording]:
    """The samples that `read` gives for the same arguments, in consecutive recordings.

    Text tables, Parquet, WAV, raw samples, OpenSignals' HDF5 and `.npy` come a few megabytes at a
    time, and other files whole. A piece that follows a gap has one at 0.
    """
    path = as_path(path, "A recording")
    request = request_for(path, stated | {"rate": rate, "channels": _listed(channels)})
    request = replace(request, in_blocks=True, default_rate=default_rate, labels=False)
    known = _from_dataset(path, request)
    if known:
        yield known.recording
        return
    reading, contents = _read(path, request)
    yield reading.recording
    rate, overlap = reading.recording.rate, request.samples_per_row or 1
    request = replace(request, rate=None, default_rate=None)
    with _refusing(path):
        for piece in contents.following:
            if len(piece.samples) > 1:
                piece = replace(piece, rate=rate, selection=replace(piece.selection, rivals=()))
                part = assemble(piece, request, str(path)).recording
                gaps = tuple(gap - overlap for gap in part.gaps)
                yield replace(part[overlap:], rate=rate, gaps=gaps)


def request_for(path: Path, stated: dict[str, Any]) -> Request:
    """What is stated about a file: by the `emgp.toml` above it, and before that by `stated`."""
    return Request(**FolderDescription.above(path).files.stated()).stating(**stated)


def read_any(path: Path, request: Request) -> Reading:
    """A file as the public set reads it whose file it is, or else as its format's reader does."""
    reading = _from_dataset(path, request) or _read(path, request)[0]
    folder = FolderDescription.above(path)
    if not request.labels or request.label_column != folder.files.label_column:
        return reading
    folder = replace(folder, files=request)
    return replace(reading, recording=folder.completed(path, reading.recording))


def find_reader(path: Path) -> tuple[str, Reader, str]:
    """The name of the reader for a `path`, the reader, and the pattern by which it matches."""
    matches = [
        (name, reader, pattern)
        for name, reader in _readers(Reader).items()
        for pattern in reader.patterns
        if _matches(path, pattern)
    ]
    if not matches:
        raise EmgpError(f"No reader knows {path}. `emgp plugins` lists them.")
    return max(matches, key=lambda match: len(match[2]))


def _listed(channels: Sequence[str] | str | None) -> Sequence[str] | None:
    """None for an empty list, which states nothing."""
    return Description(() if channels is None else channels).channels or None


def _read(path: Path, request: Request) -> tuple[Reading, Contents]:
    with _refusing(path):
        _check_file(path)
        reader = create("readers", "binary") if request.binary else find_reader(path)[1]
        contents = reader.read(path, request)
        return assemble(contents, request, str(path)), contents


def _readers(kind: type[T]) -> dict[str, T]:
    made = _made(tuple(entry for entry in registry().entries if entry.kind == "readers"))
    return {name: reader for name, reader in made.items() if isinstance(reader, kind)}


@lru_cache(1)  # each file of a folder asks
def _made(entries: tuple[Entry, ...]) -> dict[str, object]:
    made = {}
    for name in sorted({entry.name for entry in entries}):
        with suppress(EmgpError):  # `emgp plugins` tells of a broken one
            made[name] = create("readers", name)
    return made


def _matches(path: Path, pattern: str) -> bool:
    if "/" not in pattern:
        return fnmatchcase(path.name.lower(), pattern)
    return PurePath(str(path.absolute()).lower()).match(pattern)


def _from_dataset(path: Path, request: Request) -> Reading | None:
    """A file that has a dataset's name and contents, unless the user states otherwise."""
    if request.stated().keys() - {"rate"} or not path.is_file():
        return None
    for files in _readers(DatasetFiles).values():
        for name, pattern in files.patterns.items():
            found = _read_by_dataset(name, path) if _matches(path, pattern) else None
            if not found or not same_rate(request.rate or found.rate, found.rate):
                continue
            if name not in files.fits or files.fits[name](found):
                return Reading(replace(found, source=str(path)), name, RateOrigin.DATASET)
    return None


def _read_by_dataset(name: str, path: Path) -> Recording | None:
    try:
        reader = getattr(registry().find("datasets", name).factory(), "read", None)
        return reader(path) if reader else None
    except EmgpError:
        return None


def _check_file(path: Path) -> None:
    if not path.is_file():
        raise EmgpError(
            "it is a folder; name a file in it" if path.is_dir() else "there is no such file"
        )
    if not path.stat().st_size:
        raise EmgpError("it is empty; record or export it again")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise EmgpError(f"it is over the limit of {MAX_FILE_BYTES >> 30} GiB; split it")


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    """Turns whatever goes wrong into one line that names the file."""

    def refusal(problem: str) -> EmgpError:
        return EmgpError(f"Cannot read {path}: {' '.join(problem.split()).rstrip('.')}.")

    try:
        yield
    except EmgpError as error:
        raise refusal(str(error)) from None
    except ModuleNotFoundError as error:
        package = find_reader(path)[1].requires or error.name
        raise refusal(
            f"it needs {error.name}; install that with: pip install '{package}'"
        ) from None
    except UnicodeError:
        raise refusal(
            "it is not all in one text encoding, or in another than UTF-8, UTF-16 and "
            "Windows-1252; save it as UTF-8, or give --read encoding=NAME"
        ) from None
    except Exception as error:  # format libraries raise anything at a damaged file
        detail = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        name = find_reader(path)[0]
        raise refusal(
            f"the {name} reader failed ({detail[:200]}); check that it is whole"
        ) from error
