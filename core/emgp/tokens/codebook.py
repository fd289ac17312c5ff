"""Codebooks by k-means."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from emgp import ops
from emgp.base.errors import EmgpError
from emgp.data.spec import Spec
from emgp.ops.program import Op
from emgp.stages.stage import NativeStage
from emgp.stages.training_data import Example, TrainingData
from emgp.tokens.sampling import Rows, sample_rows
from emgp.tokens.tokenizer import Quantizer

Vectors = NDArray[np.float32]


class Codebook(NativeStage, Quantizer):
    """The nearest of `codes` vectors, which k-means finds in the training data.

    It takes `(updates, channels, size)` and gives `(updates, channels)`. All channels share the
    one `codebook`, `(codes, size)`.
    """

    fitted = ("codebook",)

    def __init__(self, codes: int = 1024) -> None:
        self.codes = codes

    def build(self, spec: Spec) -> Spec:
        self.codebook = np.zeros((self.codes, spec.shape[1]), np.float32)
        return super().build(spec)

    def fit(self, data: TrainingData) -> None:
        rng = np.random.default_rng(data.seed)
        self.codebook = kmeans(sample_vectors(data.train, rng), self.codes, rng)

    def vectors(self) -> Vectors:
        return self.codebook

    def lower(self) -> Op:
        return ops.nearest(self.codebook)


def sample_vectors(
    examples: Iterable[Example], rng: np.random.Generator, most: int = 131_072
) -> Vectors:
    """A uniform sample `(count, size)` of at `most` so many valid vectors, in random order.

    The examples' frames are `(updates, channels, size)`, and each channel's vectors count alike.
    """

    def valid(example: Example) -> Rows:
        vectors = example.frames.reshape(-1, example.spec.shape[-1])
        return (vectors[np.isfinite(vectors).all(axis=1)],)

    sample = sample_rows(map(valid, examples), most, rng)
    if not sample:
        raise EmgpError("The training data is too short for one update of the tokenizer.")
    return sample[0]


def nearest_codes(vectors: Vectors, codebook: Vectors) -> NDArray[np.intp]:
    """For each of the `vectors`, `(count, size)`, the index of the nearest row of `codebook`."""
    return ops.nearest(codebook).start(vectors.shape[1]).push(vectors)[:, 0].astype(np.intp)


def kmeans(vectors: Vectors, codes: int, rng: np.random.Generator, rounds: int = 20) -> Vectors:
    """The `(codes, size)` centroids of float32 `vectors`, `(count, size)`.

    They come from `rounds` of Lloyd's algorithm after a k-means++ start. An unused code moves to a
    badly served vector.

    Example:
        >>> vectors = np.float32([[0], [2], [10], [12]])
        >>> sorted(kmeans(vectors, 2, np.random.default_rng(0))[:, 0].tolist())
        [1.0, 11.0]
    """
    from scipy.sparse import csc_array
    from sklearn.cluster import kmeans_plusplus

    count = len(vectors)
    pool = vectors[np.resize(rng.permutation(count), max(codes, min(count, 24 * codes)))]
    seed = int(rng.integers(2**32))
    codebook: Vectors = kmeans_plusplus(pool, codes, random_state=seed, n_local_trials=1)[0]
    for _ in range(rounds):
        owners = nearest_codes(vectors, codebook)
        members = csc_array((np.ones(count), owners, np.arange(count + 1)), (codes, count))
        sizes = np.bincount(owners, minlength=codes)
        codebook[sizes > 0] = (members @ vectors)[sizes > 0] / sizes[sizes > 0, None]
        unused = np.flatnonzero(sizes == 0)[:count]
        if len(unused):
            errors = np.square(vectors - codebook[owners]).sum(axis=1)
            codebook[unused] = vectors[np.argsort(-errors)[: len(unused)]]
    return codebook
