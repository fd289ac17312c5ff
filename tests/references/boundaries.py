"""The paper's matching rule, written out."""

import numpy as np


def match_boundaries(reference, predicted, tolerance):
    low = np.searchsorted(predicted, reference - tolerance, "left")
    counts = np.searchsorted(predicted, reference + tolerance, "right") - low
    rows = np.repeat(np.arange(len(reference)), counts)
    columns = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts - low, counts)
    order = np.argsort(abs(reference[rows] - predicted[columns]), kind="stable")
    partner, taken = [-1] * len(reference), [False] * len(predicted)
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if partner[row] < 0 and not taken[column]:
            partner[row], taken[column] = column, True
    partner = np.array(partner, int)
    return np.column_stack([np.flatnonzero(partner >= 0), partner[partner >= 0]])
