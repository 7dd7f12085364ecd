"""Finding a value's place among others, without branches that depend on the values."""

import numpy as np

from landscape_pipe.core.intrinsics import mask
from landscape_pipe.core.jit import U, inline


@inline
def last_at_most(values: np.ndarray, low: int, count: int, value: float) -> int:
    """Search a stretch of rising values by bisection.

    Args:
        values: The array.
        low: Where the stretch begins.
        count: Its length.
        value: What to look for.

    Returns:
        The place of the last entry that is at most `value`, or `low` if there is none.
    """
    while count > 1:
        half = count >> 1
        low += half & mask(values[U(low + half)] <= value)
        count -= half
    return low


@inline
def kth(values: np.ndarray, count: int, k: int) -> float:
    """Select a value by its rank (Hoare 1961): keep the side of a pivot that holds it, and repeat.

    Args:
        values: Unsorted. They are overwritten.
        count: How many of them take part, from the first on.
        k: The rank, from 0 for the smallest.

    Returns:
        The value of that rank.
    """
    while True:
        pivot = values[U(k if 8 * k < count else count >> 1)]
        below = above = 0
        for j in range(U(count)):  # booleans are added here and below, to avoid branches
            below += values[j] < pivot
            above += values[j] > pivot
        if below <= k < count - above:
            return pivot
        sign = 1.0 if k < below else -1.0  # keep the values below the pivot, or those above
        kept = 0
        for j in range(U(count)):
            value = values[U(kept)] = values[j]
            kept += sign * value < sign * pivot
        if k >= below:
            k -= count - above
        count = kept
