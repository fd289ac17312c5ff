"""Dense causal recognition: one convolutional encoder and head around a temporal module."""

from emgp import Deferred, hookimpl


@hookimpl
def emgp_recipes() -> dict[str, Deferred]:
    return {
        "cnn": Deferred(f"{__name__}.recipes:Cnn", "Causal CNN with no memory"),
        "ct": Deferred(f"{__name__}.recipes:Ct", "Causal CNN and Transformer"),
        "cema": Deferred(f"{__name__}.recipes:Cema", "Causal CNN with EMA memory"),
    }


@hookimpl
def emgp_temporal_modules() -> dict[str, Deferred]:
    return {
        "identity": Deferred("emgp.nn:Identity", "No memory"),
        "ema": Deferred(f"{__name__}.memory:EmaMemory", "One EMA fused with the present"),
        "transformer": Deferred(f"{__name__}.transformer:CausalTransformer", "Masked attention"),
    }
