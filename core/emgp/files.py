"""Files appear whole or not at all."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

from emgp.errors import EmgpError


def refuse_to_overwrite(path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise EmgpError(f"{path} exists. Choose another name, or pass --force to replace it.")


def check_output(file: Path, force: bool, *inputs: Path) -> None:
    """Before any work. Not even `force` replaces a folder, an input, or the model in a folder."""
    if file.is_dir():
        raise EmgpError(f"{file} is a folder. Name a file in it.")
    read = (path / "model.safetensors" if path.is_dir() else path for path in inputs)
    if file.exists() and any(path.exists() and file.samefile(path) for path in read):
        raise EmgpError(f"{file} is an input, which is kept. Choose another name for the output.")
    refuse_to_overwrite(file, force)


def refuse_file_in_the_way(folder: Path) -> None:
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise EmgpError(f"{folder} cannot be a folder, because a file is in the way.")


@contextmanager
def staged(path: Path, *, force: bool = False) -> Iterator[Path]:
    """A place to write a file or folder, which becomes `path` if nothing goes wrong."""
    refuse_to_overwrite(path, force)
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".emgp-", dir=path.parent) as folder:
        draft = Path(folder, "new", path.name)
        draft.parent.mkdir()
        yield draft
        refuse_to_overwrite(path, force)
        if draft.is_dir() and path.is_dir():  # a rename cannot replace a folder
            path.rename(Path(folder, "old"))
        draft.replace(path)


@contextmanager
def staged_folder(folder: Path, force: bool = False) -> Iterator[Path]:
    """A place to write a folder whose files then move into `folder`. Other files stay."""
    refuse_file_in_the_way(folder)
    if folder.exists() and any(folder.iterdir()):
        refuse_to_overwrite(folder, force)
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    with TemporaryDirectory(prefix=".emgp-", dir=nearest) as scratch:
        yield (draft := Path(scratch, "new"))
        for file in [path for path in draft.rglob("*") if path.is_file()]:
            (place := folder / file.relative_to(draft)).parent.mkdir(parents=True, exist_ok=True)
            file.replace(place)


def as_text(cell: object) -> str:
    """A name as a spreadsheet cell that is never taken for a formula."""
    text = str(cell)
    return f"'{text}" if isinstance(cell, str) and text.startswith(tuple("=+-@\t\r")) else text


def csv_line(*cells: str) -> str:
    """Cells with the quotes that CSV needs, and no line end."""
    csv.writer(line := StringIO()).writerow(cells)
    return line.getvalue().removesuffix("\r\n")
