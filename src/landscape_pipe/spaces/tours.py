"""Closed tours through towns, under two kinds of move."""

import math

import numpy as np

from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.spaces.base import Space, scramble

ONE = U(1)


@inline
def positions(a: int, b: int) -> tuple[int, int]:
    """Two different positions, the lower first, from a < n and b < n − 1."""
    other = b + U(b >= a)
    return min(a, other), max(a, other)


@inline
def around(tour: np.ndarray, i: int, j: int) -> tuple[int, int]:
    """The towns before position i and after position j."""
    n = U(len(tour))
    return tour[(i if i else n) - ONE], tour[j + ONE if j + ONE < n else U(0)]


@inline
def reverse(_data: object, tour: np.ndarray, _cache: np.ndarray, a: int, b: int) -> None:
    """The two-bond move."""
    i, j = positions(a, b)
    for k in range((j - i + ONE) >> ONE):
        tour[i + k], tour[j - k] = tour[j - k], tour[i + k]


@inline
def swap(_data: object, tour: np.ndarray, _cache: np.ndarray, a: int, b: int) -> None:
    """The exchange of two towns."""
    i, j = positions(a + ONE, b + ONE)
    tour[i], tour[j] = tour[j], tour[i]


@inline
def _key_of_bonds(tour: np.ndarray) -> int:
    key = U(0)
    for k in range(len(tour)):
        key += scramble((I64(min(tour[k - 1], tour[k])) << 16) + max(tour[k - 1], tour[k]))
    return key


@inline
def _key_with_seam(tour: np.ndarray) -> int:
    """Reversals cut the bond between the last and the first position twice as often, so it matters to Q."""
    return _key_of_bonds(tour) + scramble(-1 - I64(tour[0])) + scramble(-1 - I64(tour[-1]))


class Tours(Space):
    """A state lists the towns in the order of the tour. A tour and its reverse are one state.

    The move "two-bond" reverses the towns between two positions, inclusive. "swap" exchanges two
    towns, never the first.
    """

    undoes, by_variable, described = True, False, "each town once, counted from 0 in Python"

    def __init__(self, size: int, move: str) -> None:
        self.size, self.ln_states = size, math.lgamma(size) - math.log(2)
        if move == "swap":
            self.moves, self.key = (size - 1, size - 2), _key_of_bonds
        else:
            self.moves, self.key, self.copies = (size, size - 1), _key_with_seam, size

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        return rng.permutation(self.size).astype(np.uint16)

    def holds(self, sample: np.ndarray) -> bool:
        return set(sample) == set(range(self.size))

    def labels(self, states: np.ndarray) -> np.ndarray:
        """Each town's lower and higher neighbour, whichever way the tour runs."""
        before, after = (np.roll(states, shift, axis=1) for shift in (1, -1))
        own = np.zeros((2, *states.shape), states.dtype)
        np.put_along_axis(
            own, states[None], np.array([np.minimum(before, after), np.maximum(before, after)]), 2
        )
        return np.hstack(list(own))
