"""Ways to keep a model working after the electrodes are worn again."""

from emgp import Deferred, hookimpl

_ADAPTERS = {
    "shift-align": ("shift_align:ShiftAlign", "Finds how the electrodes moved, without labels"),
    "shift-align-cued": ("shift_align:CuedShiftAlign", "The same, from a labelled repetition"),
}


@hookimpl
def emgp_adapters() -> dict[str, Deferred]:
    return Deferred.table(__name__, _ADAPTERS)


@hookimpl
def emgp_preprocessors() -> dict[str, Deferred]:
    return {"track": Deferred(f"{__name__}.tracking:Tracking", "Follows a band that is turned")}
