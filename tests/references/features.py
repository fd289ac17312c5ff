"""Each feature set from its definition, for one window of one channel and the samples before it."""

import numpy as np
from scipy import linalg, stats


def differences(past, x):
    whole = np.concatenate([past, x])
    return np.diff(whole)[-len(x) :], np.diff(whole, 2)[-len(x) :]


def hudgins(past, x, **_):
    whole = np.concatenate([past, x])
    crossings = np.diff(np.sign(whole))[-len(x) :]
    turns = np.diff(np.sign(np.diff(whole)))[-len(x) :]
    first, _ = differences(past, x)
    counts = np.mean(abs(crossings) == 2), np.mean(abs(turns) == 2)
    return [abs(x).mean(), abs(first).mean(), *counts, np.sqrt(np.mean(x**2))]


def logs(past, x, neighbour, **_):
    return [np.log(abs(v).mean()) for v in (x, *differences(past, x), x - neighbour)]


def ls4(past, x, threshold, **_):
    first, _ = differences(past, x)
    ranks = stats.rankdata(x) - 1
    l_scale = 2 * np.mean(x * ranks / (len(x) - 1)) - x.mean()
    fractal_length = np.log10(np.sqrt(np.sum(first**2)))
    return [l_scale, fractal_length, np.sqrt(abs(x)).mean(), np.mean(abs(first) > threshold)]


def tdpsd(past, x, **_):
    def descriptors(past, x):
        first, second = differences(past, x)
        roots = np.sqrt([np.sum(x**2), np.mean(first**2), np.mean(second**2)])
        m0, m2, m4 = roots**0.1 / 0.1
        sparseness = m0 / np.sqrt(abs((m0 - m2) * (m0 - m4)))
        ratio = abs(first).sum() / abs(second).sum()
        return np.log(np.abs([m0, m0 - m2, m0 - m4, sparseness, m2 / np.sqrt(m0 * m4), ratio]))

    a, b = descriptors(past, x), descriptors(np.log(past**2), np.log(x**2))
    return -2 * a * b / (a**2 + b**2)


def ar(past, x, **_):
    whole = np.concatenate([past, x])
    lags = [x @ whole[len(past) - lag : len(whole) - lag] for lag in range(5)]
    return linalg.solve_toeplitz(lags[:4], lags[1:])
