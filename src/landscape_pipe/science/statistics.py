"""Error bars that more than one analysis needs."""

import numpy as np
from scipy.special import ndtr, stdtrit


def standard_error(samples: np.ndarray) -> np.ndarray:
    """Of the mean over the first axis; NaN for a single sample."""
    if len(samples) < 2:
        return np.full(samples.shape[1:], np.nan)
    return samples.std(axis=0, ddof=1) / np.sqrt(len(samples))


def jackknife_error(value: np.ndarray, without: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """From first-order leave-one-out values of blocks that hold unequal `shares` of the data.

    Widened by Student's t, so that two errors cover 95% however few blocks there are.
    """
    if len(shares) < 2:
        return np.full(np.shape(value), np.nan)
    widening = stdtrit(len(shares) - 1, ndtr(2)) / 2
    return widening * np.sqrt(np.einsum("b,b...->...", 1 / (1 - shares), (without - value) ** 2))
