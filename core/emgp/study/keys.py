"""Names for results that change whenever the options, the data or the code do."""

from __future__ import annotations

import hashlib
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import asdict, is_dataclass
from functools import cache
from importlib.metadata import distributions, version
from pathlib import Path
from typing import Any

import cloudpickle

from emgp.base.errors import EmgpError
from emgp.base.files import digest_of
from emgp.base.plugins import registry

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "torch")
_CODE = (".py", ".so", ".pyd")
_INSTALLED = {"site-packages", "dist-packages"}
_CLASS_ID = re.compile(rb"\x8c [0-9a-f]{32}")  # cloudpickle's for a class, new in each process


def key_of(*parts: Any) -> str:
    """24 hexadecimal digits, which are the same for equal parts in any process."""
    return hashlib.sha256(json.dumps(_canonical(parts), sort_keys=True).encode()).hexdigest()[:24]


def _canonical(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, dict):
        return {str(key): _canonical(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_canonical(inner) for inner in value]
    return repr(int(value) if isinstance(value, float) and value.is_integer() else value)


def named_files(*values: object) -> list[str]:
    """A digest of each file or saved model that option values name, as `vq:pretrained=x` does."""
    texts = [value for value in values if isinstance(value, str)]
    paths = [Path(part) for text in texts for part in {text, *re.split("[:=,]", text)} if part]
    files = (file for path in paths for file in (path, path / "model.safetensors"))
    return sorted(digest_of(file) for file in files if len(str(file)) < 250 and file.is_file())


@cache
def code_version() -> str:
    """Of the library, of each plugin that a fit or score can use, and of what they compute with."""
    files = {digest_of(file) for package in _packages() for file in _sources(package)}
    return key_of(sorted(files), [version(name).partition("+")[0] for name in _LIBRARIES])


def object_version(value: object) -> str:
    """Of an object that is no installed plugin, such as a recipe from a script or a notebook.

    It covers what a worker is sent, the source of each imported module of the user's own, and each
    installed package, since the object may call any of them.
    """
    try:
        sent = _CLASS_ID.sub(b"", cloudpickle.dumps(value))
    except Exception as error:
        raise EmgpError(f"A {type(value).__name__} cannot be sent to a worker: {error}.") from None
    ours, files = {*sys.stdlib_module_names, *_packages(), "__main__"}, set()
    for name, module in list(sys.modules.items()):
        file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
        if name.partition(".")[0] not in ours and _INSTALLED.isdisjoint(file.parts):
            files.add(file)
    sources = sorted(digest_of(file) for file in files if file.is_file())
    # RECORD has a digest of each file, so it also shows a change under the same version number.
    installed = {package.read_text("RECORD") or str(package.version) for package in distributions()}
    return key_of(hashlib.sha256(sent).hexdigest(), sources, sorted(installed))


def _packages() -> set[str]:
    used = (entry for entry in registry().entries if entry.kind not in ("studies", "analyses"))
    return {"emgp", *(re.split("[.:]", entry.provider)[0] for entry in used)}


def _sources(package: str) -> Iterator[Path]:
    module = sys.modules.get(package)
    file = getattr(module, "__file__", None)
    if file:
        yield Path(file)
    for folder in getattr(module, "__path__", ()):
        yield from (found for found in Path(folder).rglob("*") if found.suffix in _CODE)
