"""Error bars that more than one analysis needs.

All follow one convention: two error bars cover the truth 95% of the time. A scatter that is estimated from
few samples is itself uncertain, so it is widened by Student's t.
"""

import numpy as np
from scipy.special import ndtr, stdtrit


def widening(samples: float) -> float:
    """Student's t, as the factor by which two errors from so few samples come to cover 95%.

    Args:
        samples: Their number, which is one more than the degrees of freedom.

    Returns:
        7.0 for two samples, 1.65 for four and 1.09 for sixteen; NaN for one.
    """
    return float(stdtrit(samples - 1, ndtr(2)) / 2)


def standard_error(samples: np.ndarray) -> np.ndarray:
    """The plain s / √n, for rules that look at the scatter. An error bar takes `error_of_mean`.

    Args:
        samples: Independent ones along the first axis.

    Returns:
        An array over the other axes; NaN for a single sample.
    """
    if len(samples) < 2:
        return np.full(samples.shape[1:], np.nan)
    return samples.std(axis=0, ddof=1) / np.sqrt(len(samples))


def error_of_mean(samples: np.ndarray) -> np.ndarray:
    """The error bar of a mean: s / √n, widened by Student's t.

    Args:
        samples: Independent ones along the first axis.

    Returns:
        An array over the other axes; NaN for a single sample.
    """
    return widening(len(samples)) * standard_error(samples)


def jackknife_error(without: np.ndarray) -> np.ndarray:
    """The error bar of any function of equally weighted samples, widened by Student's t.

    Args:
        without: The function's value without each sample in turn, along the first axis.

    Returns:
        An array over the other axes. For a mean it equals `error_of_mean`.
    """
    count = len(without)
    return widening(count) * np.sqrt((count - 1) * without.var(axis=0))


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
