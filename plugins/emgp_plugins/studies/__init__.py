"""Each paper's analysis as a study, with the probes and analyses that those are written in."""

from collections.abc import Callable
from pathlib import Path

from emgp import Deferred, hookimpl

_STUDIES = {
    "cema": "Context, memory, boundaries and cost of CNN, CT and CEMA",
    "tokenization": "Tokens against continuous features, and what they retain",
    "cross-session": "The session gap, and every adapter",
}
_PROBES = {
    "memory": ("memory:FrozenMemory", "CEMA with its memory reset or zeroed, and its horizon"),
    "smoothing": ("smoothing:Smoothing", "Each smoother, set on the validation data"),
    "cost": ("cost:Cost", "File size, and time for a block"),
    "raw-payload": ("cost:RawPayload", "Bytes a second of the raw samples"),
    "degradation": ("degradation:Degradation", "Added noise and lost electrodes"),
    "miscalibration": ("degradation:Miscalibration", "Another start, or another gain"),
    "retrieval": ("retrieval:Retrieval", "Pose and direction from the nearest tokens"),
    "histories": ("histories:Histories", "UMAP of token histories, and their circularity"),
}
_ANALYSES = {
    "means": ("means:Means", "Mean and SD over the units"),
    "units": ("means:Units", "Each person's or fold's scores"),
    "contrasts": ("contrasts:Contrasts", "Paired differences, with intervals and tests"),
    "picture": ("picture:Picture", "The embeddings of the histories probe"),
}


def _file(name: str, summary: str) -> Callable[[], Path]:
    def path() -> Path:
        return Path(__file__).with_name(f"{name}.toml")

    path.__doc__ = summary
    return path


def _deferred(listed: dict[str, tuple[str, str]]) -> dict[str, Deferred]:
    return {name: Deferred(f"{__name__}.{at}", what) for name, (at, what) in listed.items()}


@hookimpl
def emgp_studies() -> dict[str, Callable[[], Path]]:
    return {name: _file(name, summary) for name, summary in _STUDIES.items()}


@hookimpl
def emgp_probes() -> dict[str, Deferred]:
    return _deferred(_PROBES)


@hookimpl
def emgp_analyses() -> dict[str, Deferred]:
    return _deferred(_ANALYSES)
