import numpy as np


def solve(signal, width):
    """It adds in another order than the reference, so its last bits differ."""
    sums = np.concatenate([[0], np.cumsum(signal)])
    return (sums[width:] - sums[:-width]) / width
