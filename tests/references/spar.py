"""SPAR in NumPy and float64, straight from its definition."""

from itertools import pairwise

import numpy as np

EDGES_HZ = (20, 40, 60, 100, 160, 250, 500)


def patches(grid, wraps=False):
    """Each electrode's (centre, auxiliary, horizontal, vertical) and which couplings exist."""
    width = grid.shape[1]
    at = {site: int(channel) for site, channel in np.ndenumerate(grid) if channel >= 0}

    def distance(a, b):
        across = abs(a[1] - b[1])
        return abs(a[0] - b[0]) + (min(across, width - across) if wraps else across)

    for (row, column), centre in at.items():
        right = at.get((row, (column + 1) % width if wraps else column + 1))
        left = at.get((row, (column - 1) % width if wraps else column - 1))
        below, above = at.get((row + 1, column)), at.get((row - 1, column))
        horizontal = left if right is None else right
        places = [
            horizontal,
            above if below is None else below,
            None if left == horizontal else left,
        ]
        nearest = sorted(at, key=lambda site: (distance(site, (row, column)), site))
        for place in range(3):
            if places[place] is None:
                places[place] = next(at[s] for s in nearest if at[s] not in (centre, *places))
        yield (
            (centre, places[2], places[0], places[1]),
            (True, right is not None, below is not None),
        )


class Reference:
    def __init__(self, rate, grids, wraps=False):
        self.window, self.hop, self.segment, self.spacing = (
            rate * ms // 1000 for ms in (160, 20, 64, 16)
        )
        found = sorted(patch for grid in grids for patch in patches(np.asarray(grid), wraps))
        self.patches, self.exists = (np.array(part) for part in zip(*found, strict=True))
        hz = np.fft.rfftfreq(self.segment, 1 / rate)
        self.bands = [slice(*np.searchsorted(hz, edges)) for edges in pairwise(EDGES_HZ)]

    def band_matrices(self, window, decay=0.0, power=None):
        segments = np.lib.stride_tricks.sliding_window_view(window, self.segment, axis=0)
        spectra = np.fft.rfft(segments[:: self.spacing] * np.hanning(self.segment))
        now = np.mean(np.abs(spectra) ** 2, axis=0).sum(axis=0)
        power = now if power is None else decay * power + (1 - decay) * now
        matrices = []
        for band in self.bands:
            weights = power[band] / max(power[band].sum(), 1e-12) / len(spectra)
            weighted = (spectra[..., band] * np.sqrt(weights)).transpose(1, 0, 2)
            patch = weighted.reshape(len(weighted), -1)[self.patches]
            matrices.append(patch @ patch.conj().swapaxes(1, 2))
        return np.stack(matrices, axis=1), power

    def features(self, matrices):
        for share in (1e-6, 1e-8):
            largest = np.maximum(np.einsum("...ii->...i", matrices).real.max(axis=-1), 1e-12)
            matrices = matrices + share * largest[..., None, None] * np.eye(4)
        values, vectors = np.linalg.eigh(matrices)
        first = vectors[..., 0, :] * np.log(np.maximum(values, 1e-12))
        row = np.einsum("...k,...jk->...j", first, vectors[..., [0, 2, 3], :].conj()).real
        return (row * self.exists[:, None]).reshape(-1, 18)

    def update(self, window):
        return self.features(self.band_matrices(window)[0])

    def __call__(self, x):
        x = np.asarray(x, np.float64)
        ends = range(self.window, len(x) + 1, self.hop)
        return np.array([self.update(x[end - self.window : end]) for end in ends])

    def lean(self, x, decay):
        """One new segment per update, averaged exponentially."""
        x, power, mean, frames = np.asarray(x, np.float64), 0.0, 0.0, []
        for end in range(self.segment, len(x) + 1, self.hop):
            matrices, power = self.band_matrices(x[end - self.segment : end], decay, power)
            mean = decay * mean + (1 - decay) * matrices
            if end >= self.window:
                frames.append(self.features(mean))
        return np.array(frames)
