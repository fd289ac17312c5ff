"""SPAR, and the rivals that are engineered as it is."""

from emgp import Deferred, hookimpl


@hookimpl
def emgp_tokenizers() -> dict[str, Deferred]:
    return {
        "spar": Deferred(f"{__name__}.spar:SparTokenizer", "Spectra and couplings of neighbours"),
        "log-rms": Deferred(f"{__name__}.rivals:log_rms", "Quantised log amplitude"),
        "engineered": Deferred(f"{__name__}.rivals:engineered", "k-means on window features"),
    }


@hookimpl
def emgp_preprocessors() -> dict[str, Deferred]:
    return {"calibrate": Deferred(f"{__name__}.signal:Calibrate", "Robust scaling from the start")}


@hookimpl
def emgp_decoders() -> dict[str, Deferred]:
    return {"linear": Deferred(f"{__name__}.linear:Linear", "Shrinkage LDA, or ridge regression")}


@hookimpl
def emgp_recipes() -> dict[str, Deferred]:
    return {"spar": Deferred(f"{__name__}.recipes:Spar", "Decodes from SPAR tokens")}
