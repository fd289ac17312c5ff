"""The tokenization paper's compact decoder: convolutions over the grids, then a TCN."""

from math import prod

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from emgp import Op, Spec, nn
from emgp.nn.primitives import Pointwise
from emgp.stage import State
from emgp_plugins.decoders.network import NetworkDecoder
from emgp_plugins.decoders.temporal import merge_electrodes, tcn

_MAPS = 16


class Neighbours(Pointwise):
    """Sets the vectors of each electrode's 3 x 3 patch side by side; with a dense layer after it,
    that is a convolution over the grids. An electrode stands in for any neighbour that it lacks."""

    def build(self, spec: Spec) -> Spec:
        self.table = patches(spec)
        return spec.shaped(len(self.table), self.table.shape[1] * spec.shape[1])

    def forward(self, x: Tensor, state: State = None) -> tuple[Tensor, State]:
        index = torch.as_tensor(self.table.ravel(), device=x.device)
        return x.index_select(2, index).view(*x.shape[:2], *self.output.shape), None

    def lower(self) -> Op:
        return Op("take", (self.input.shape[1], prod(self.table.shape), self.table), context=0)


def patches(spec: Spec) -> NDArray[np.int64]:
    """The channels around each channel, less the directions in which none has a neighbour."""
    own = np.arange(spec.shape[0])[:, None]
    table = np.full((len(own), 9), -1)
    for grid in spec.montage.grids:
        sites = np.pad(grid.array, 1, constant_values=-1)
        if grid.wraps:
            sites[:, [0, -1]] = sites[:, [-2, 1]]
        around = np.lib.stride_tricks.sliding_window_view(sites, (3, 3))
        table[grid.channels] = around[grid.array >= 0].reshape(-1, 9)
    table[:, 4:5] = own
    return np.where(table < 0, own, table)[:, (table >= 0).any(axis=0)]


class SpatialTcn(NetworkDecoder):
    def body(self, spec: Spec, width: int) -> nn.Layer:
        return nn.Sequential(
            nn.Dense(_MAPS),
            *(nn.Residual(Neighbours(), nn.Dense(_MAPS, relu=True)) for _ in range(2)),
            merge_electrodes(_MAPS, width),
            tcn(width),
        )
