"""The operations of tokenizers, and of the link that carries their tokens."""

import struct
from dataclasses import dataclass
from fractions import Fraction
from math import ceil
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emgp.ops.operations import floats
from emgp.ops.program import Op

_TILE = 12  # codes, as cpp/ops/nearest.cpp stores them
_CHOICE_TILE = 16  # and as cpp/ops/choose.cpp does
_BOX_TILE, _BOX_AXES, _SHADOW_AXES = 16, 4, 8  # and cpp/ops/boxes.cpp
_FEWEST_IN_BOXES, _LONGEST_IN_BOXES = 256, 32  # codes, and values in each, for which boxes pay


@dataclass(frozen=True)
class Layout:
    """The arguments of `spar` that depend on the montage. `emgp.tokens.lay_out` makes them.

    Attributes:
        channel_at: `(sites,)`, the channel at each site of all grids, or -1.
        slots: How many cross-spectra the kernel keeps.
        runs: `(runs, 4)`, the first site, the site paired with it, the first slot and the length
            of each run of pairs.
        patches: `(10, channels)`, the slot of each pair among a channel's four electrodes.
        signs: `(8, channels)`, the direction of each of the six unlike pairs, then `couplings`.
    """

    channel_at: NDArray[np.int32]
    slots: int
    runs: NDArray[np.int32]
    patches: NDArray[np.int32]
    signs: NDArray[np.float32]

    @property
    def couplings(self) -> NDArray[np.bool_]:
        """Whether each channel has a right and a lower neighbour, `(channels, 2)`."""
        return np.asarray(self.signs[6:].T != 0)


def spar(rate: int, layout: Layout, *, couplings: bool = True, decay: float = 0.0) -> Op:
    """Each channel's SPAR features every 20 ms, of signal at a `rate` of 1,000 or 2,000 Hz.

    There are 18 with the `couplings` to neighbours, and 6 without. A `decay` above 0 gives the
    lean variant, which keeps that share of its cross-spectra from one update to the next.
    """
    settings = (rate // 1000, decay > 0, float(decay), couplings)
    sites = (len(layout.channel_at), layout.channel_at, layout.slots)
    tables = (len(layout.runs), layout.runs, layout.patches, layout.signs)
    return Op("spar", (*settings, *sites, *tables), stride=rate // 50)


def calibrate(length: int, limit: float) -> Op:
    """Robust scaling from each channel's first `length` samples, clipped at `limit`."""
    return Op("calibrate", (length, float(limit)))


def standardize(
    scale: ArrayLike, shift: ArrayLike, basis: ArrayLike | None = None, needed: int = 1
) -> Op:
    """`(x * scale + shift) @ basis` on `(vectors, size)`, with zero for an invalid value.

    A vector with fewer than `needed` valid values stays invalid.
    """
    scales, shifts = map(floats, np.broadcast_arrays(scale, shift))
    size = scales.shape[-1]
    projection = floats(np.zeros((size, 0)) if basis is None else basis)
    arguments = (size, needed, scales, shifts, projection.shape[1], projection)
    return Op("standardize", arguments, context=0)


def nearest(codebook: ArrayLike) -> Op:
    """The index of the nearest row of `codebook`, `(codes, size)`, to each vector of a frame."""
    codes = np.asarray(codebook, np.float32)
    count, size = codes.shape
    with np.errstate(over="ignore", invalid="ignore"):  # the kernel then compares every code
        axis = _widest_axis(codes)
        along, norms = codes @ axis, np.einsum("ij,ij->i", codes, codes)
    order = np.argsort(along, kind="stable")
    order = np.pad(order, (0, -count % _TILE), "edge").reshape(-1, _TILE)
    with np.errstate(over="ignore"):
        tiles = _tiles(codes, order)
    edges = np.append(along[order[:, 0]], along.max())
    arguments = (size, len(tiles), tiles, order, axis, edges, float(norms.max()))
    return Op("nearest", arguments, context=0)


def boxes(codebook: ArrayLike) -> Op:
    """What `nearest` gives, by a search that takes fewer instructions and has more branches."""
    codes = np.asarray(codebook, np.float32)
    count, size = codes.shape
    centred = codes - codes.mean(axis=0, dtype=float)
    principal = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :_SHADOW_AXES]
    axes = floats(np.pad(principal, [(0, 0), (0, max(_SHADOW_AXES - size, 0))]) * (1 - 1e-6))
    shadows = codes @ axes.astype(float)
    along = shadows[:, :_BOX_AXES]
    order = _split_by_halves(np.arange(count), along)
    order = np.pad(order, (0, -count % _BOX_TILE**2), "edge").reshape(-1, _BOX_TILE)
    edges = np.stack([along[order].min(axis=1), along[order].max(axis=1)], axis=2)
    edges[ceil(count / _BOX_TILE) :] = np.inf
    groups = floats(edges.reshape(-1, _BOX_TILE, 2 * _BOX_AXES).swapaxes(1, 2))
    with np.errstate(over="ignore"):  # the kernel then compares every code
        largest = float(np.square(codes).sum(axis=1).max())
        tables = _tiles(codes, order), order, axes, _tiles(shadows, order), groups
    return Op("boxes", (size, len(groups), *tables, largest), context=0)


def searching_boxes(program: Op) -> Op:
    """The same outputs from `boxes` in place of `nearest`, where that suits a microcontroller."""
    arguments: tuple[Any, ...] = program.arguments
    if program.name != "nearest":
        return program.mapped(searching_boxes)
    size, count, tiles, order = arguments[:4]
    _, places = np.unique(order, return_index=True)
    if len(places) < _FEWEST_IN_BOXES or size > _LONGEST_IN_BOXES:
        return program
    values = np.reshape(tiles, (count, 1 + size, _TILE))[:, 1:]
    return boxes(values.swapaxes(1, 2).reshape(-1, size)[places])


def _split_by_halves(codes: NDArray[np.intp], along: NDArray[np.float64]) -> NDArray[np.intp]:
    """Orders `codes` so that each tile, and each quarter of one, is compact."""
    if len(codes) <= _BOX_TILE // 4:
        return codes
    ranked = codes[np.argsort(along[codes, along[codes].var(axis=0).argmax()], kind="stable")]
    whole = _BOX_TILE if len(codes) > _BOX_TILE else 1
    halves = np.split(ranked, [ceil(len(codes) / whole) // 2 * whole])
    return np.concatenate([_split_by_halves(half, along) for half in halves])


def _tiles(codes: NDArray[np.floating], order: NDArray[np.intp]) -> NDArray[np.float32]:
    """As cpp/code_tiles.hpp has them. `order`, `(tiles, codes in one)`, ends in any padding."""
    halves = np.einsum("ij,ij->i", codes, codes)[order] / 2
    halves.flat[len(codes) :] = np.inf
    return floats(np.concatenate([halves[:, None], codes[order].swapaxes(1, 2)], axis=1))


def _widest_axis(codes: NDArray[np.float32]) -> NDArray[np.float32]:
    """Roughly the first principal axis, a little under unit length. Any axis keeps it exact."""
    sample = codes[:: len(codes) // 256 + 1].astype(float)
    sample -= sample.mean(axis=0)
    axis = sample[np.einsum("ij,ij->i", sample, sample).argmax()]
    for _ in range(8):
        axis = sample @ axis @ sample
        axis = axis / (np.linalg.norm(axis) or 1)
    return floats(axis * (1 - 1e-6))


def choose(
    metric: ArrayLike,
    points: ArrayLike,
    costs: ArrayLike,
    price: float,
    allowance: float,
    interest: float,
) -> Op:
    """For each vector `x`, the index with the least `|x @ metric - point|² + price * cost`.

    Args:
        metric: `(size, size)`.
        points: `(codes, size)`.
        costs: `(codes + 1, codes)`, the bits of each index after each, and last after none.
        price: Of one bit.
        allowance: The bits of a frame, in whole bytes, beyond which a debt grows.
        interest: A debt in bits multiplies the price by `(1 + debt * interest)²`, up to 64.
    """
    points, costs = np.asarray(points, float), np.asarray(costs)
    codes, size = points.shape
    padding = -codes % _CHOICE_TILE
    scores = np.column_stack([np.square(points).sum(axis=1), -2 * points @ np.transpose(metric)])
    scores = np.pad(scores, [(0, padding), (0, 0)])
    scores[codes:, 0] = np.inf
    tiles = floats(scores.reshape(-1, _CHOICE_TILE, 1 + size).swapaxes(1, 2))
    bits = np.pad(costs, [(0, padding), (0, padding)], "edge")
    budget = float(price), float(allowance), float(interest)
    return Op("choose", (size, len(tiles), tiles, floats(bits), *budget))


def lookup(table: ArrayLike) -> Op:
    """Each token's row of `table`, `(codes, size)`. What is not a token gives an invalid row."""
    rows = floats(table)
    return Op("lookup", (*rows.shape, rows), context=0)


def link(
    end: Literal["pack", "unpack"],
    channels: int,
    rate: Fraction,
    key_interval: int,
    neighbours: NDArray[np.int16],
    lengths: NDArray[np.int32],
    digest: bytes,
) -> Op:
    """One end of a link for `channels` tokens at `rate` Hz, as docs/wire-format.md specifies it.

    A message is a frame: its length, then a byte in each value. Every `key_interval`th packet
    stands alone. `neighbours`, `(codes, listed)`, has each token's nearest tokens, and `lengths`,
    `(listed + 1,)`, the bits of the code word for each place among them or for none. The 12 bytes
    of `digest` name the codebook.
    """
    codes, listed = neighbours.shape
    bits = (codes - 1).bit_length()
    per_word = 32 // bits
    padded = np.pad(neighbours.astype(np.uint32), [(0, 0), (0, -listed % per_word)])
    shifts = np.arange(per_word, dtype=np.uint32) * bits
    table = (padded.reshape(codes, -1, per_word) << shifts).sum(axis=2, dtype=np.uint32)
    identity = np.array([rate.numerator, rate.denominator, *struct.unpack(">3i", digest)])
    sizes = (channels, codes, min(key_interval, 0xFFFF), listed)
    return Op(end, (*sizes, table.view(np.int32), lengths, identity))
