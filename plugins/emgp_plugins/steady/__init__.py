"""A gesture decoder that does not flicker."""

from emgp import Deferred, hookimpl


@hookimpl
def emgp_recipes() -> dict[str, Deferred]:
    return {"steady": Deferred(f"{__name__}.recipe:Steady", "Log covariance and a state filter")}
