"""Two sets of samples that were not paired, described as benchstat describes them.

These are for reading. They are not reductions, and give no verdict.
"""

import math
from statistics import NormalDist

import numpy as np

from evidence_verify.ops.exact import Array


def p_value(first: Array, second: Array) -> float:
    """Of the two-sided Mann-Whitney U test: exact for small samples, with ties as they are."""
    m, n = len(first), len(second)
    _, which, ties = np.unique(
        np.concatenate([first, second]), return_inverse=True, return_counts=True
    )
    ranks = (2 * np.cumsum(ties) - ties + 1)[which]  # doubled, so that shared ones stay whole
    u = int(ranks[:m].sum()) - m * (m + 1)
    least = min(u, 2 * m * n - u)
    if least == m * n:
        return 1.0
    if max(m, n) > (25 if ties.max() > 1 else 50):
        for_ties = float((ties.astype(float) ** 3 - ties).sum()) / ((m + n) * (m + n - 1))
        variance = m * n / 12 * (m + n + 1 - for_ties)
        return min(1.0, 2 * NormalDist().cdf((least / 2 - m * n / 2 + 0.5) / math.sqrt(variance)))
    ways = np.zeros((m + 1, int(ranks.sum()) + 1))  # to pick so many ranks with such a sum
    ways[0, 0] = 1
    for rank in ranks.tolist():
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    return min(1.0, 2 * float(ways[m, : least + m * (m + 1) + 1].sum() / ways[m].sum()))
