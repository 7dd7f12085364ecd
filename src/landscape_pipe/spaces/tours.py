"""Closed tours through towns, under two kinds of move."""

import math

import numpy as np

from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.spaces.base import Space, scramble

ONE = U(1)
"""Adding a plain 1 would make an unsigned position signed."""


@inline
def positions(a: int, b: int) -> tuple[int, int]:
    """Turn a move into two different positions in a tour of n towns.

    Args:
        a: One position, below n.
        b: Which of the other positions, below n − 1.

    Returns:
        The lower position and the higher one.
    """
    other = b + U(b >= a)  # skips a, without a branch
    return min(a, other), max(a, other)


@inline
def around(tour: np.ndarray, first: int, last: int) -> tuple[int, int]:
    """Find the towns on either side of a stretch of the closed tour.

    Args:
        tour: The state.
        first: The position at which the stretch starts.
        last: The position at which it ends.

    Returns:
        The town before the stretch, and the town after it.
    """
    towns = U(len(tour))
    before = (first if first else towns) - ONE
    after = last + ONE if last + ONE < towns else U(0)
    return tour[before], tour[after]


@inline
def reverse(_data: object, tour: np.ndarray, _cache: np.ndarray, a: int, b: int) -> None:
    """Make a two-bond move: reverse the towns between two positions. This is a `Problem.apply`.

    Args:
        _data: Not used.
        tour: The state, which is changed.
        _cache: Not used.
        a: The first half of the move, as for `positions`.
        b: Its second half.
    """
    first, last = positions(a, b)
    for k in range((last - first + ONE) >> ONE):
        tour[first + k], tour[last - k] = tour[last - k], tour[first + k]


@inline
def swap(_data: object, tour: np.ndarray, _cache: np.ndarray, a: int, b: int) -> None:
    """Exchange two towns, of which neither is the first of the tour. This is a `Problem.apply`.

    Args:
        _data: Not used.
        tour: The state, which is changed.
        _cache: Not used.
        a: The first half of the move, as for `positions` in the tour without its first town.
        b: Its second half.
    """
    first, last = positions(a + ONE, b + ONE)
    tour[first], tour[last] = tour[last], tour[first]


@inline
def _key_of_bonds(tour: np.ndarray) -> int:
    """Hash the set of bonds, which is the same wherever the tour starts and whichever way it runs."""
    key = U(0)
    for k in range(len(tour)):
        lower = min(tour[k - 1], tour[k])
        higher = max(tour[k - 1], tour[k])
        key += scramble((I64(lower) << 16) + higher)  # a town's number has 16 bits
    return key


@inline
def _key_with_seam(tour: np.ndarray) -> int:
    """Hash the bonds, and which of them joins the last position to the first.

    Reversals cut that bond twice as often as the others, so the transition probabilities depend on it.
    """
    return _key_of_bonds(tour) + scramble(-1 - I64(tour[0])) + scramble(-1 - I64(tour[-1]))


class Tours(Space):
    """A state lists the towns in the order of the tour. A tour and its reverse are one state.

    Args:
        size: The number of towns.
        move: "two-bond" reverses the towns between two positions, inclusive. "swap" exchanges two towns,
            never the first.
    """

    undoes = True
    by_variable = False
    valid_samples = "each town once, counted from 0 in Python"

    def __init__(self, size: int, move: str) -> None:
        self.size = size
        self.ln_states = math.lgamma(size) - math.log(2)  # (N − 1)! / 2
        if move == "swap":
            self.moves = (size - 1, size - 2)
            self.key = _key_of_bonds
        else:
            self.moves = (size, size - 1)
            self.key = _key_with_seam
            self.copies = size  # any bond may be the seam

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        return rng.permutation(self.size).astype(np.uint16)

    def accepts(self, sample: np.ndarray) -> bool:
        return set(sample) == set(range(self.size))

    def labels(self, states: np.ndarray) -> np.ndarray:
        """List each town's neighbour with the lower number, and then each town's with the higher."""
        before = np.roll(states, 1, axis=1)
        after = np.roll(states, -1, axis=1)
        lower = np.zeros(states.shape, states.dtype)
        higher = np.zeros(states.shape, states.dtype)
        np.put_along_axis(lower, states, np.minimum(before, after), axis=1)
        np.put_along_axis(higher, states, np.maximum(before, after), axis=1)
        return np.hstack([lower, higher])
