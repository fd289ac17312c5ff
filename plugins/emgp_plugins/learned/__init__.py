"""The learned tokenizer, and the rivals that replace its quantizer."""

from emgp import Deferred, hookimpl


@hookimpl
def emgp_tokenizers() -> dict[str, Deferred]:
    return {
        "vq": Deferred(f"{__name__}.tokenizer:LearnedTokenizer", "A causal VQ-VAE of each channel"),
        "pca": Deferred(f"{__name__}.tokenizer:PcaTokenizer", "Its encoder, with quantised PCA"),
        "fsq": Deferred(f"{__name__}.tokenizer:FsqTokenizer", "Its encoder, with finite scalars"),
    }


@hookimpl
def emgp_recipes() -> dict[str, Deferred]:
    return {"vq": Deferred(f"{__name__}.recipe:Vq", "Decodes from learned tokens")}
