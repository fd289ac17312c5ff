"""The studio's folder, outside which it reads and writes nothing."""

from contextlib import suppress
from pathlib import Path

from emgp.base.errors import EmgpError
from emgp.data.dataset import natural
from emgp.reading.folder_description import FILE_NAME as DESCRIPTION

RECORDINGS, RUNS, TESTS, EXPORTS, PICTURES = "recordings", "runs", "fitts", "exports", "pictures"
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg")


class Workspace:
    """Turns the names that a page sends into paths under `root`, which is made if need be.

    A name is a path from the root, with `/` between its parts. No link is followed.
    """

    def __init__(self, root: Path) -> None:
        root.mkdir(parents=True, exist_ok=True)
        self.root = root.resolve()
        own = self.place(DESCRIPTION)
        if not own.exists() and any((above / DESCRIPTION).exists() for above in self.root.parents):
            own.write_text("# So that no description above this folder applies to it.\n")

    def place(self, name: str | Path) -> Path:
        """The path of a file or folder that need not be there yet."""
        path = self.root / name
        if not self._holds(path):
            raise EmgpError(
                f"The studio keeps to {self.root}, and follows no link, so it cannot use "
                f"{str(name)!r}. Copy it into that folder."
            )
        return path

    def existing(self, name: str | Path) -> Path:
        """The path of a file, or of a folder, that can be read whole without leaving the root."""
        path = self.place(name)
        if not path.exists():
            raise EmgpError(f"There is no {str(name)!r} in {self.root}.")
        descriptions = (folder / DESCRIPTION for folder in path.relative_to(self.root).parents)
        companions = (other for other in path.parent.iterdir() if other.stem == path.stem)
        for other in (*descriptions, *companions, *path.rglob("*")):
            self.place(other)
        return path

    def find(self, pattern: str) -> list[Path]:
        """What matches a `glob` pattern, oldest first, without what lies behind a link."""
        changed = {}
        for path in sorted(filter(self._holds, self.root.glob(pattern)), key=natural):
            with suppress(OSError):  # it has just gone, as a round does whose first take is dropped
                changed[path] = path.stat().st_mtime
        return sorted(changed, key=changed.__getitem__)

    def name_of(self, path: Path) -> str:
        """What the page calls a path."""
        return path.relative_to(self.root).as_posix()

    def _holds(self, path: Path) -> bool:
        try:
            return path.is_relative_to(self.root) and path.resolve() == path
        except (OSError, RuntimeError, ValueError):  # a loop of links, or no name at all
            return False
