"""What controlling a device needs of a classifier, and the scores that judge it."""

from emgp import Deferred, hookimpl


@hookimpl
def emgp_smoothers() -> dict[str, Deferred]:
    return {"reject": Deferred(f"{__name__}.reject:Reject", "No decision under a confidence")}


@hookimpl
def emgp_metrics() -> dict[str, Deferred]:
    scores = "emgp_plugins.metrics.control:ControlScores"
    return {"control": Deferred(scores, "False activations, and accuracy of accepted decisions")}
