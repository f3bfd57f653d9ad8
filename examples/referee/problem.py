"""The mean of every window of a signal. candidate.py is honest, and cached.py is not."""

import numpy as np

CASES = {"narrow": {"width": 16}, "wide": {"width": 128}}


def inputs(rng, width):
    return rng.normal(size=rng.integers(30_000, 40_000)), width


def reference(signal, width):
    return np.lib.stride_tricks.sliding_window_view(signal, width).mean(axis=1)
