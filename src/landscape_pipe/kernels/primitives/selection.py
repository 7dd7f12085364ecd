"""Finding a value's place among others, without branches that depend on the values."""

import numpy as np

from landscape_pipe.core.intrinsics import mask
from landscape_pipe.core.jit import U, inline


@inline
def last_at_most(values: np.ndarray, low: int, count: int, value: float) -> int:
    """The place of that among `count` rising values from `low` on, or else `low`."""
    while count > 1:
        half = count >> 1
        low += half & mask(values[U(low + half)] <= value)
        count -= half
    return low


@inline
def kth(values: np.ndarray, count: int, k: int) -> float:
    """The k-th smallest of the first `count`, which are overwritten (Hoare 1961)."""
    while True:
        pivot, below, above = values[U(k if 8 * k < count else count >> 1)], 0, 0
        for j in range(U(count)):
            below, above = below + (values[j] < pivot), above + (values[j] > pivot)
        if below <= k < count - above:
            return pivot
        sign, kept = 1.0 if k < below else -1.0, 0
        for j in range(U(count)):
            value = values[U(kept)] = values[j]
            kept += sign * value < sign * pivot
        k, count = k if k < below else k - (count - above), kept
