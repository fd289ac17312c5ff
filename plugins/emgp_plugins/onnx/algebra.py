"""Small sums and solvers that ONNX lacks. Each takes any leading axes."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from emgp_plugins.onnx.control import repeat

_DEPENDENT = 0.01  # what is left of a direction of length 1 that adds nothing to the others


def floats(values: Any) -> Tensor:
    """An operation's argument as a tensor."""
    return torch.from_numpy(np.array(values, np.float32))


def squared(x: Tensor) -> Tensor:
    """The squared length along the last axis."""
    return (x * x).sum(dim=-1)


def count(mask: Tensor) -> Tensor:
    """How many are true along the last axis."""
    return mask.long().sum(dim=-1)


def toward(mean: Tensor, value: Tensor | float, share: Tensor | float) -> Tensor:
    """One step of a moving average."""
    return mean + (value - mean) * share


def firsts(mask: Tensor, most: int) -> Tensor:
    """Rows `(most, n)` of 0 and 1 that pick the first true places of `mask` `(n,)`, one each."""
    ranks = torch.where(mask, torch.where(mask, 1, 0).cumsum(dim=-1), 0)
    return (ranks.unsqueeze(-2) == torch.arange(1, most + 1)[:, None]).float()


def orthonormal(directions: Tensor, used: Tensor) -> Tensor:
    """A basis of the first `used` rows, by Gram-Schmidt. One that adds nothing gives zeros."""
    rows = torch.arange(int(directions.shape[-2]))[:, None]

    def add(index: Tensor, basis: Tensor) -> list[Tensor]:
        direction = directions.index_select(-2, index[None])
        left = outside(basis, direction)
        new = squared(left) > _DEPENDENT**2 * squared(direction)
        unit = torch.where(new, squared(left).rsqrt(), 0).unsqueeze(-1)
        return [torch.where(rows == index, left * unit, basis)]

    return repeat(used, add, torch.zeros(directions.shape))[0]


def outside(basis: Tensor, rows: Tensor) -> Tensor:
    """The `rows` less their parts along an orthonormal `basis`."""
    return rows - rows @ basis.transpose(-1, -2) @ basis


def solve(matrix: Tensor, right: Tensor) -> Tensor:
    """The inverse of a positive `matrix` `(n, n)` times `right` `(n, m)`, by elimination."""
    size = int(matrix.shape[-1])
    rows = torch.arange(size)[:, None]

    def eliminate(index: Tensor, system: Tensor) -> list[Tensor]:
        column = system.index_select(-1, index[None])
        pivot = system.index_select(-2, index[None]) / column.index_select(-2, index[None])
        return [torch.where(rows == index, pivot, system - column * pivot)]

    return repeat(size, eliminate, torch.cat([matrix, right], dim=-1))[0][..., size:]
