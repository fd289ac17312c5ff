"""Window features with a linear discriminant: the field's standard decoder."""

from emgp import Deferred, hookimpl


@hookimpl
def emgp_recipes() -> dict[str, Deferred]:
    return {
        "lda": Deferred(f"{__name__}.recipes:Lda", "Hudgins features and LDA"),
        "log-lda": Deferred(f"{__name__}.recipes:LogLda", "Log amplitudes and LDA"),
    }
