"""Tokens that spend bits only on news."""

from math import ceil
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from emgp import ops
from emgp.base.errors import EmgpError
from emgp.data.spec import Spec
from emgp.ops.program import Op
from emgp.stages.stage import NativeStage
from emgp.stages.training_data import Example, TrainingData
from emgp.tokens.codebook import Vectors, kmeans, nearest_codes
from emgp.tokens.entropy import EntropyCode, count_changes
from emgp.tokens.link import key_interval
from emgp.tokens.sampling import Rows, sample_rows
from emgp.tokens.tokenizer import Quantizer

Bits = Annotated[float, Field(gt=1, le=8)]
"""The type of an option that is the most that a token may cost on average."""

_MOST_CODES = 256  # the costs are a table of its square
_NEWS_MS = 160  # what lasts this long is news
_CLIP_MS, _MOST_VALUES, _KMEANS_VECTORS = 2000, 1 << 24, 131_072
_SHARE = 0.9  # of the bits for changes that is aimed at, which leaves room for a last debt
_DEBT = 16  # bits a channel, at which the price is four times its own
_PRICES = np.geomspace(0.02, 100, 50)  # of a bit, in mean squared distances to the nearest code


class BudgetCodebook(NativeStage, Quantizer):
    """The code with the least distance plus cost on the link, at a price that holds the bit rate.

    It takes `(updates, channels, size)` and gives `(updates, channels)`. Distance is measured on
    what a vector predicts for 160 ms later, so that a flicker buys nothing.

    Args:
        bits: The most that a token costs over a long stream, with key packets and padding.
        codes: The size of the codebook, up to 256. By default it suits `bits`: 32 for 1.5.

    Attributes:
        lasting: `(size, size)`, from a vector to its prediction.
        points: `(codes, size)`, the k-means centroids of those predictions.
        codebook: `(codes, size)`, the mean of the vectors nearest to each.
        price: The squared distance that one bit is worth while the stream is within its budget.
        neighbours, lengths: The link's `EntropyCode`.
    """

    fitted = ("lasting", "points", "codebook", "price", "neighbours", "lengths")

    def __init__(self, bits: float, codes: int | None = None) -> None:
        self.bits = bits
        self.codes = codes or min(2 ** round(2 * bits + 2), _MOST_CODES)
        if self.codes > _MOST_CODES:
            raise EmgpError(f"With bits, there are at most {_MOST_CODES} codes. Leave out codes.")

    def build(self, spec: Spec) -> Spec:
        channels, size = spec.shape
        self.lasting, self.price = np.eye(size, dtype=np.float32), np.zeros(())
        self.points = self.codebook = np.zeros((self.codes, size), np.float32)
        self._use(EntropyCode.blank(self.codes))

        updates, key = key_interval(spec.rate), _padded(channels * (self.codes - 1).bit_length())
        between_keys, repeats = max(updates - 1, 1), _padded(channels)
        spare = (self.bits * channels * updates - key) / between_keys - repeats
        if spare <= 0:
            least = ceil(100 * (key + repeats * between_keys) / (channels * updates)) / 100
            raise EmgpError(
                f"{channels} tokens that never change cost {least} bits each. "
                f"Set bits above that, not to {self.bits:g}."
            )
        self.allowance = float(repeats + _SHARE * spare)
        return super().build(spec)

    def fit(self, data: TrainingData) -> None:
        rng, length = np.random.default_rng(data.seed), self.input.frames(_CLIP_MS)
        most = max(_MOST_VALUES // (length * self.input.width), 1)
        sample = sample_rows((_clips(example, length) for example in data.train), most, rng)
        if not sample or np.isnan(sample[0]).all():
            raise EmgpError("The training data is too short for one update of the tokenizer.")
        clips = np.ascontiguousarray(sample[0].swapaxes(0, 1))
        self.lasting = _predictor(clips, self.input.frames(_NEWS_MS))
        vectors = clips[np.isfinite(clips).all(axis=-1)]
        error = self._place_codes(vectors[rng.permutation(len(vectors))[:_KMEANS_VECTORS]], rng)
        self._set_price(clips, error)

    def _place_codes(self, vectors: Vectors, rng: np.random.Generator) -> float:
        """Sets `points` and `codebook`, and gives the mean squared distance to the points."""
        predicted = vectors @ self.lasting
        self.points = kmeans(predicted, self.codes, rng)
        owners = nearest_codes(predicted, self.points)
        self.codebook = vectors[nearest_codes(self.points, predicted)]  # for a code with no member
        for code in np.unique(owners):
            self.codebook[code] = vectors[owners == code].mean(axis=0)
        return float(np.square(predicted - self.points[owners]).sum(axis=1).mean())

    def _set_price(self, clips: Vectors, error: float) -> None:
        """Raises the price until the clips are within the budget, with the code that suits it."""
        frames = clips.reshape(len(clips), -1)
        for price in error * _PRICES:
            self.price = np.array(price)
            tokens = self._op(interest=0).start(frames.shape[1]).push(frames)
            self._use(EntropyCode.of(self.points, count_changes(tokens, self.codes)))
            if self._packet_bits(tokens.reshape(clips.shape[:3])) <= self.allowance:
                break

    def _packet_bits(self, tokens: Vectors) -> float:
        """The mean between key packets, for `tokens` of `(updates, clips, channels)`."""
        known = np.isfinite(tokens[:-1] + tokens[1:])
        indices = np.nan_to_num(tokens).astype(np.intp)
        costs = self.entropy_code().costs()[indices[:-1], indices[1:]]
        packets = _padded((costs * known).sum(axis=2))[known.any(axis=2)]
        return float(packets.sum() / max(len(packets), 1))

    def _use(self, code: EntropyCode) -> None:
        self.neighbours, self.lengths = code.neighbours, code.lengths

    def entropy_code(self) -> EntropyCode:
        return EntropyCode(self.neighbours, self.lengths)

    def vectors(self) -> Vectors:
        return self.codebook

    def lower(self) -> Op:
        return self._op(interest=1 / (_DEBT * self.input.shape[0]))

    def _op(self, interest: float) -> Op:
        costs, price = self.entropy_code().costs(), float(self.price)
        return ops.choose(self.lasting, self.points, costs, price, self.allowance, interest)


def _padded(bits: ArrayLike) -> NDArray[np.int64]:
    return np.asarray((np.asarray(bits) + 7) // 8 * 8, np.int64)


def _clips(example: Example, length: int) -> Rows:
    """The frames as `(clips, length, channels, size)`, with NaN after their end."""
    missing = [(0, -len(example.frames) % length), (0, 0), (0, 0)]
    frames = np.pad(example.frames, missing, constant_values=np.nan)
    return (frames.reshape(-1, length, *frames.shape[1:]),)


def _predictor(clips: Vectors, lag: int) -> Vectors:
    """The least-squares map from a vector to the one `lag` updates later or earlier.

    `clips` are `(updates, clips, channels, size)`. Each channel counts about its own mean. A slight
    ridge keeps the directions of which the clips say nothing as they are.
    """
    size, valid = clips.shape[-1], np.isfinite(clips)
    centred = np.where(valid, clips, 0)
    centred -= valid * (centred.sum(axis=(0, 1)) / valid.sum(axis=(0, 1)).clip(min=1))
    paired = (valid[:-lag] & valid[lag:]).all(axis=-1)
    early, late = centred[:-lag][paired], centred[lag:][paired]
    alike, lagged = early.T @ early + late.T @ late, early.T @ late
    ridge = 1e-4 * (np.trace(alike) / size or 1) * np.eye(size)
    return ops.floats(np.linalg.solve(alike + ridge, lagged + lagged.T + ridge))
