"""cpp/ops/mains.cpp in terms that ONNX has. A phasor is a pair along the first axis."""

from __future__ import annotations

from math import ceil
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from emgp_plugins.onnx.memory import Memory

_MUSCLE, _WANDER, _FADE = 0.24, 0.015, 0.7
_START, _CHANGE, _CONTINUE = 12, 5, 3
_RETUNE, _STIFFNESS, _FARTHEST = 0.7, 10, 0.7


class _State(NamedTuple):
    hum: Tensor  # (2, harmonics, channels)
    evidence: Tensor  # (2, channels)
    doubt: Tensor  # (channels,)
    detuning: Tensor
    cancelling: Tensor
    left: Tensor  # (block, channels): what the block has left so far


def mains(
    x: Tensor, memory: Memory, block: int, harmonics: int, nominal: np.ndarray, shares: np.ndarray
) -> Tensor:
    """The graph's block `x` may start and end anywhere in the operation's own blocks."""
    length, width = x.shape
    shapes = (2, harmonics, width), (2, width), (width,), (), (), (block, width)
    recalled = [memory.recall(torch.zeros(shape)) for shape in shapes]
    state = _State(*(value for value, _ in recalled))
    position, keep_position = memory.recall(torch.zeros(()))
    angle = float(np.arctan2(nominal[1], nominal[0]))

    result, places = x, torch.arange(block)
    for index in range(ceil(length / block) + (length % block > 0)):
        first = index * block - position.long()  # the row of x at which this block starts
        turns = (angle + state.detuning / block) * torch.arange(1, harmonics + 1)
        waves = _phasor(places[:, None] * turns)
        rows = first + places
        residual = x[rows.clamp(0, length - 1)] - waves[0] @ state.hum[0] + waves[1] @ state.hum[1]
        arrived = ((rows >= 0) & (rows < length))[:, None]
        state = state._replace(left=torch.where(arrived, residual, state.left))

        own = torch.arange(length) - first
        inside = ((own >= 0) & (own < block))[:, None]
        result = torch.where(inside, residual[own.clamp(0, block - 1)], result)
        ended = _ended(state, waves, _phasor(turns * block), torch.tensor(shares))
        ends = first + block <= length
        state = _State(*(torch.where(ends, *pair) for pair in zip(ended, state, strict=True)))

    for (_, keep), value in zip(recalled, state, strict=True):
        keep(value)
    keep_position((position + length) % block)
    return result


def _ended(state: _State, waves: Tensor, turn: Tensor, shares: Tensor) -> _State:
    """The state after a whole block, with its phasors at the next one's first frame."""
    block = len(state.left)
    left = state.left - state.left[:1]
    more = torch.stack([waves[0].T @ left, -waves[1].T @ left]) * 2 / block
    variance = left.square().mean(dim=0) - left.mean(dim=0).square()
    noise = torch.maximum(variance * 1e-3, variance - _norm(more[:, 0]) / 2) * (_MUSCLE + 4 / block)
    usable = noise.isfinite() & (noise > 0)
    more = _turned(torch.where(usable, more, 0), turn[..., None])
    found, noise = more[:, 0], torch.where(usable, noise, 1)
    evidence = usable * (_FADE * _turned(state.evidence, turn[:, :1]) + found / noise.sqrt())
    strength = _norm(evidence) * (1 - _FADE**2)

    was_on = state.cancelling > 0
    corrects = was_on | (strength > _START).any()
    expected = _turned(state.hum, turn[..., None])
    power = _norm(expected[:, 0])
    doubt = state.doubt + power * _WANDER**2 + (strength > _CHANGE) * _norm(found)
    trust = usable / (doubt + noise)
    gain = doubt * trust
    measured = was_on | (torch.arange(len(shares)) == 0)
    hum = usable * (expected + more * gain * (shares * measured)[:, None])
    remaining = usable * doubt * (1 - gain)
    goes_on = corrects & (_norm(hum[:, 0]) > _CONTINUE * remaining).any()

    ahead = expected[0, 0] * found[1] - expected[1, 0] * found[0]
    pull = (ahead * trust * gain.square()).sum() / ((power * trust).sum() + _STIFFNESS)
    wanted = state.detuning + _RETUNE * pull
    return _State(
        hum * goes_on,
        evidence * (1 - corrects * gain),
        torch.where(was_on, remaining, usable * doubt) * goes_on,
        torch.where(wanted.abs() < _FARTHEST, wanted, state.detuning) * goes_on,
        goes_on.float(),
        state.left,
    )


def _phasor(angles: Tensor) -> Tensor:
    return torch.stack([angles.cos(), angles.sin()])


def _turned(a: Tensor, by: Tensor) -> Tensor:
    return torch.stack([a[0] * by[0] - a[1] * by[1], a[0] * by[1] + a[1] * by[0]])


def _norm(phasor: Tensor) -> Tensor:
    return phasor.square().sum(dim=0)
