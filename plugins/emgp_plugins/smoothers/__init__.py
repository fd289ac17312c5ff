"""Stages that calm a stream of probabilities."""

from emgp import Deferred, hookimpl


@hookimpl
def emgp_smoothers() -> dict[str, Deferred]:
    return {
        "median": Deferred(f"{__name__}.tuned:Median", "Median of each probability"),
        "majority": Deferred(f"{__name__}.tuned:Majority", "The most frequent recent label"),
        "ema": Deferred(f"{__name__}.tuned:Ema", "Moving average of each probability"),
        "hysteresis": Deferred(f"{__name__}.hysteresis:Hysteresis", "A cost on changing the label"),
        "reject": Deferred(f"{__name__}.reject:Reject", "No decision under a confidence"),
    }
