"""Energies to the last digit, and how far rounding may have moved them.

An energy may be far smaller than its terms, as behind a penalty or in number partitioning. So no error here
is a fixed share of the largest term: whole numbers have none, and others only that of their last digit.
"""

import math
from typing import NamedTuple

import numpy as np

from landscape_pipe.core import jit

MANTISSA_BITS = 53  # of a floating-point number
EPSILON = 2.0**-52  # the relative spacing of floating-point numbers
LARGEST_WHOLE = 2.0**53  # from here on, not all whole numbers are floating-point numbers


class Energy(NamedTuple):
    """A physical energy, and by how much it may differ from the true one through rounding."""

    value: float
    rounding: float


def sum_of_terms(terms: np.ndarray) -> Energy:
    """Add up terms without losing digits.

    A term that is no whole number, such as 0.1, was rounded when it was read. A target that the user has
    added up from n such terms is off by about √n times that, and the error allows for it.

    Args:
        terms: Physical energies, as a flat array of floats.

    Returns:
        Their sum and its error.
    """
    total, rounded_count, rounded_size = jit.compiled(_add_up)(terms)
    if rounded_count == 0 and abs(total) < LARGEST_WHOLE:
        return Energy(total, 0.0)
    return Energy(total, EPSILON * (abs(total) + math.sqrt(rounded_count) * rounded_size))


def _add_up(terms: np.ndarray) -> tuple[float, int, float]:
    """Return the compensated sum, and the number and summed size of the terms that may have been rounded."""
    total = 0.0
    lost = 0.0
    rounded_count = 0
    rounded_size = 0.0
    for term in terms:
        new_total = total + term
        added = new_total - total
        lost += (total - (new_total - added)) + (term - added)  # exactly what this addition rounded away
        total = new_total
        if term != np.rint(term) or abs(term) >= LARGEST_WHOLE:
            rounded_count += 1
            rounded_size += abs(term)
    return total + lost, rounded_count, rounded_size


def exact_grid(terms: np.ndarray) -> float:
    """Find out whether floating point adds and subtracts these terms, in any order, without rounding.

    Args:
        terms: The coefficients of an energy.

    Returns:
        If so, the largest power of two of which all are multiples; else zero.
    """
    sizes = np.abs(terms[terms != 0], dtype=float)
    if not len(sizes):
        return 1.0
    mantissas, exponents = np.frexp(sizes)
    digits = (mantissas * LARGEST_WHOLE).astype(np.int64)
    lowest_bits = digits & -digits
    grid = float(np.ldexp(lowest_bits.astype(float), exponents - MANTISSA_BITS).min())
    return grid if sizes.sum() < LARGEST_WHOLE * grid else 0.0
