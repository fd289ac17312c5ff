"""Slow, plain forms of the steady recipe's steps and of the smoothers."""

import numpy as np


def fading_covariance(x, hop, alpha):
    mean = 0
    for block in x[: len(x) // hop * hop].astype(float).reshape(-1, hop, x.shape[1]):
        mean = (1 - alpha) * mean + alpha * block.T @ block / hop
        yield mean


def log_triangle(matrix):
    values, vectors = np.linalg.eigh(matrix)
    log = (vectors * np.log(values)) @ vectors.T
    rows, columns = np.triu_indices(len(matrix))
    return log[rows, columns] * np.where(rows == columns, 1, np.sqrt(2))


def last_state_by_every_path(likelihoods, transitions):
    """The posterior of the last state, from the weight of each whole sequence of states."""
    paths = likelihoods[0]
    for frame in likelihoods[1:]:
        paths = paths[..., None] * transitions * frame
    last = paths.reshape(-1, len(transitions)).sum(axis=0)
    return last / last.sum()


def trailing(frames, length, combine):
    combined = [combine(frames[max(t + 1 - length, 0) : t + 1]) for t in range(len(frames))]
    return combined / np.sum(combined, axis=1, keepdims=True)


def lasting_waits(truth, predicted, needed):
    for change in range(1, len(truth)):
        if truth[change] != truth[change - 1] and min(truth[change], truth[change - 1]) >= 0:
            end = change
            while end < len(truth) and truth[end] == truth[change]:
                end += 1
            starts = range(change, end - needed + 1)
            good = (s for s in starts if all(predicted[s : s + needed] == truth[change]))
            yield next(good, end) - change
