"""Scores of class predictions."""

from emgp import Deferred, hookimpl


@hookimpl
def emgp_metrics() -> dict[str, Deferred]:
    return {
        "samples": Deferred(f"{__name__}.samples:SampleScores", "Accuracy, F1 and confusion"),
        "windows": Deferred(f"{__name__}.windows:WindowScores", "Window accuracy and trial vote"),
        "boundaries": Deferred(f"{__name__}.boundaries:BoundaryScores", "Transitions and flips"),
    }
