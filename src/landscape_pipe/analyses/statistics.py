"""Error bars that more than one analysis needs."""

import numpy as np
from scipy.special import ndtr, stdtrit


def standard_error(samples: np.ndarray) -> np.ndarray:
    """Of the mean over the first axis; NaN for a single sample."""
    if len(samples) < 2:
        return np.full(samples.shape[1:], np.nan)
    return samples.std(axis=0, ddof=1) / np.sqrt(len(samples))


def widening(samples: int) -> float:
    """Student's t, as the factor by which two errors from so few samples come to cover 95%."""
    return float(stdtrit(samples - 1, ndtr(2)) / 2)


def jackknife_weights(shares: np.ndarray) -> np.ndarray:
    """Of the squared first-order shifts without each of the blocks, which hold these `shares` of the data."""
    return widening(len(shares)) ** 2 / (1 - shares) if len(shares) > 1 else np.full(len(shares), np.nan)


def heavy_tailed_error(value: np.ndarray, without: np.ndarray) -> np.ndarray:
    """From leave-one-out values of which a few may dominate.

    Student's t then has as many degrees of freedom as there are blocks that matter (Satterthwaite 1946).
    """
    squares = (without - value) ** 2
    variance = squares.sum(axis=0)
    shares = squares / np.where(variance > 0, variance, 1)
    blocks = np.clip(3 / np.maximum(np.sum(shares**2, axis=0), 1e-9), 3, max(len(without), 3))
    return stdtrit(blocks - 1, ndtr(2)) / 2 * np.sqrt(variance)
