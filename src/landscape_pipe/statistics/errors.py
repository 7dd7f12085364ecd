"""Error bars that more than one analysis needs.

All follow one convention: two error bars cover the truth 95% of the time. A scatter that is estimated from
few samples is itself uncertain, so it is widened by Student's t.
"""

import numpy as np
from scipy.special import ndtr, stdtrit


def widening(samples: float) -> float:
    """Find the factor, from Student's t, by which two errors from so few samples come to cover 95%.

    Args:
        samples: Their number, which is one more than the degrees of freedom.

    Returns:
        7.0 for two samples, 1.65 for four and 1.09 for sixteen; NaN for one.
    """
    return float(stdtrit(samples - 1, ndtr(2)) / 2)


def standard_error(samples: np.ndarray) -> np.ndarray:
    """Compute the plain s / √n, for rules that look at the scatter. An error bar takes `error_of_mean`.

    Args:
        samples: Independent ones along the first axis.

    Returns:
        An array over the other axes; NaN for a single sample.
    """
    if len(samples) < 2:
        return np.full(samples.shape[1:], np.nan)
    return samples.std(axis=0, ddof=1) / np.sqrt(len(samples))


def error_of_mean(samples: np.ndarray) -> np.ndarray:
    """Compute the error bar of a mean: s / √n, widened by Student's t.

    Args:
        samples: Independent ones along the first axis.

    Returns:
        An array over the other axes; NaN for a single sample.
    """
    return widening(len(samples)) * standard_error(samples)
