"""The montage-agnostic encoder of the cross-session paper."""

from emgp import Deferred, hookimpl


@hookimpl
def emgp_recipes() -> dict[str, Deferred]:
    return {"montage": Deferred(f"{__name__}.recipe:MontageRecipe", "Attention across electrodes")}


@hookimpl
def emgp_preprocessors() -> dict[str, Deferred]:
    return {"rolling": Deferred(f"{__name__}.rolling:Rolling", "Causal rolling normalisation")}
