"""Which energies of a small landscape are equal, but for rounding.

No tolerance here is a share of the range of the energies. Behind a penalty of 1e11 that range says nothing
about the gaps between the low levels, so the tolerance is the rounding that the arithmetic can have left.
"""

from typing import NamedTuple

import numpy as np

from landscape_pipe.core.identity import generator
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.rounding import EPSILON, LARGEST_WHOLE

ROUNDINGS_PER_STEP = 4  # last digits that one step of arithmetic may cost: two rounded sums on either side


class Levels(NamedTuple):
    """The distinct values in an array."""

    values: np.ndarray
    """In rising order. Each is the least of those that count as equal to it."""
    indices: np.ndarray
    """For each entry of the array, the place of its level in `values`."""


def distinct(values: np.ndarray, rounding: float) -> Levels:
    """Sort values into levels, as `np.unique` does, but allow for rounding.

    Args:
        values: A flat array.
        rounding: By how much two equal values may differ. No level is wider than this.

    Returns:
        The levels, and that of each value.
    """
    unique, place = np.unique(values, return_inverse=True)
    starts_level = np.diff(unique, prepend=-np.inf) > rounding
    if rounding > 0:
        # Where values lie closer than the rounding all the way, they must not merge into one wide level.
        start_of_run = unique[starts_level][np.cumsum(starts_level) - 1]
        bin_in_run = np.floor((unique - start_of_run) / rounding)
        starts_level |= np.diff(bin_in_run, prepend=0) > 0
    level = (np.cumsum(starts_level) - 1).astype(np.int32)
    return Levels(unique[starts_level], level[place])


def rounding_of_numbers(values: np.ndarray) -> float:
    """Bound the rounding of numbers that were typed in, or computed in one step.

    Args:
        values: The numbers.

    Returns:
        By how much two equal ones, or two equal differences, may differ. Zero for whole numbers.
    """
    largest = float(np.abs(values).max(initial=0))
    if largest < LARGEST_WHOLE and (values == np.rint(values)).all():
        return 0.0
    return ROUNDINGS_PER_STEP * EPSILON * largest


def rounding_of_sums(problem: Problem, values: np.ndarray) -> float:
    """Bound the rounding of raw energies or fitnesses that were updated move by move.

    The enumeration reaches each state by a shortest path, which has about N moves at most.

    Args:
        problem: Whose states were enumerated. If it has a `grid`, its updates are exact.
        values: The raw energies, or the fitnesses, of all states.

    Returns:
        By how much two equal ones may differ.
    """
    if problem.grid:
        return min(rounding_of_numbers(values), problem.grid / 4)
    return problem.size * ROUNDINGS_PER_STEP * EPSILON * float(np.abs(values).max())


def rounding_of_energies(problem: Problem, raw_energies: np.ndarray) -> float:
    """Bound the rounding of the physical energies of an enumeration.

    Args:
        problem: Whose states were enumerated.
        raw_energies: Those of all states.

    Returns:
        By how much two equal physical energies, or two equal rises, may differ.
    """
    scaled = problem.unit * raw_energies
    of_conversion = max(rounding_of_numbers(scaled), rounding_of_numbers(problem.offset + scaled))
    if problem.grid:
        return min(of_conversion, problem.unit * problem.grid / 4)
    of_terms = problem.evaluate(problem.random_state(generator("rounding"))).rounding
    return of_conversion + 2 * of_terms + problem.unit * rounding_of_sums(problem, raw_energies)
