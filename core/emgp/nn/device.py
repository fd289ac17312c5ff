"""Where training runs."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_SMALL = 100_000  # parameters. Such networks train on one thread, and alike on every core count.


@contextmanager
def accelerated(network: torch.nn.Module, seed: int) -> Iterator[torch.device]:
    """Keeps `network` on the best device for a repeatable training, and restores torch after it."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # for repeatable GPU sums
    threads, size = torch.get_num_threads(), sum(p.numel() for p in network.parameters())
    torch.set_num_threads(1 if size < _SMALL else threads)
    cudnn = torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
    try:
        with cudnn, torch.random.fork_rng():
            torch.manual_seed(seed)
            network.to(device)
            yield device
    finally:
        torch.set_num_threads(threads)
        network.cpu().eval().zero_grad()
