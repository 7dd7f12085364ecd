"""Find the unit in which a problem's weights are integers."""

import math
from fractions import Fraction

import numpy as np

from landscape_pipe.problems.rounding import LARGEST_WHOLE

LARGEST_MULTIPLE = 1e9  # a unit is of no use if the largest weight is more than this many of it
LARGEST_DENOMINATOR = 10_000  # the unit is sought among the smallest weight divided by 1 up to this
TOLERANCE = 1e-14  # relative distance from a whole number that is put down to rounding
EXPONENT_STEP = 60  # a rough unit is a power of 2**60


def common_unit(values: np.ndarray) -> float:
    """Find the greatest common divisor of real numbers, such as 0.05 for 0.1, 0.25 and 3.3.

    Args:
        values: The weights of a problem, in an array of any shape.

    Returns:
        The largest number of which all are multiples, up to rounding. Zero if there is none of a useful size.
    """
    sizes = np.unique(np.abs(values[values != 0])).astype(float)
    if not len(sizes):
        return 1.0
    smallest, largest = sizes[0], sizes[-1]
    if largest < LARGEST_WHOLE and (sizes == np.rint(sizes)).all():
        unit = float(np.gcd.reduce(sizes.astype(np.int64)))
        return unit if largest / unit <= LARGEST_MULTIPLE else 0.0
    # Try smallest / parts. The first weight that is no multiple of it tells how much finer to divide.
    parts = 1
    while parts <= LARGEST_DENOMINATOR and largest / smallest * parts <= LARGEST_MULTIPLE:
        multiples = sizes / smallest * parts
        fractional = multiples[np.abs(multiples - np.rint(multiples)) > TOLERANCE * multiples]
        if not len(fractional):
            return float(smallest / parts)
        denominator = Fraction(fractional[0]).limit_denominator(LARGEST_DENOMINATOR).denominator
        if denominator == 1:
            break
        parts *= denominator
    return 0.0


def rough_unit(values: np.ndarray) -> float:
    """Choose a unit for weights that have no common one.

    Args:
        values: The weights of a problem.

    Returns:
        A power of two that brings them within the range of single precision, and so rounds nothing. It is 1
        if the largest lies between about 1e-9 and 1e9.
    """
    _, exponent = math.frexp(np.abs(values).max(initial=0))
    return 2.0 ** (EXPONENT_STEP * round(exponent / EXPONENT_STEP))


def in_raw_units(values: np.ndarray) -> tuple[np.ndarray, float, bool]:
    """Express weights in their common unit if they have one, and else in a rough one.

    Args:
        values: The weights of a problem, in an array of any shape.

    Returns:
        The weights divided by the unit, the unit, and whether they are now whole numbers.
    """
    unit = common_unit(values)
    if unit:
        return np.rint(values / unit), unit, True
    unit = rough_unit(values)
    return values / unit, unit, False


def narrowest_integer(largest: float) -> type[np.signedinteger]:
    """Choose the type of an array of whole numbers. The narrower it is, the faster a row is updated.

    Args:
        largest: The largest absolute value that the array must hold.

    Returns:
        The smallest signed type that holds it.
    """
    return next(kind for kind in (np.int8, np.int16, np.int32, np.int64) if largest <= np.iinfo(kind).max)
