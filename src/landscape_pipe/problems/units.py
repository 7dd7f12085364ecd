"""Find the unit in which a problem's weights are integers."""

import math
from fractions import Fraction

import numpy as np

LARGEST_MULTIPLE = 1e9
LARGEST_DENOMINATOR = 10_000


def common_unit(values: np.ndarray) -> float:
    """The largest number of which all `values` are multiples, up to rounding; zero if there is none."""
    values = np.unique(np.abs(values[values != 0])).astype(float)
    if not len(values):
        return 1.0
    if values[-1] < 2**53 and (values == np.rint(values)).all():
        unit = float(np.gcd.reduce(values.astype(np.int64)))
        return unit if values[-1] / unit <= LARGEST_MULTIPLE else 0.0
    parts = 1
    while parts <= LARGEST_DENOMINATOR and values[-1] / values[0] * parts <= LARGEST_MULTIPLE:
        multiples = values / values[0] * parts
        stray = multiples[np.abs(multiples - np.rint(multiples)) > 1e-14 * multiples]
        if not len(stray):
            return float(values[0] / parts)
        denominator = Fraction(stray[0]).limit_denominator(LARGEST_DENOMINATOR).denominator
        if denominator == 1:
            break
        parts *= denominator
    return 0.0


def rough_unit(values: np.ndarray) -> float:
    """A power of two that brings the values within the range of single precision. It is 1 for usual ones."""
    return 2.0 ** (60 * round(math.frexp(np.abs(values).max(initial=0))[1] / 60))


def narrowest_integer(largest: float) -> type[np.signedinteger]:
    """The smallest signed type that holds ±`largest`; narrow rows update fastest."""
    return next(kind for kind in (np.int8, np.int16, np.int32, np.int64) if largest <= np.iinfo(kind).max)
