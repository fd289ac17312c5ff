"""What controlling a device needs of a classifier."""

from emgp import Deferred, hookimpl


@hookimpl
def emgp_smoothers() -> dict[str, Deferred]:
    return {"reject": Deferred(f"{__name__}.reject:Reject", "No decision under a confidence")}
