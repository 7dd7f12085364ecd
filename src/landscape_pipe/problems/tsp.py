"""The symmetric travelling salesman problem."""

import math
from typing import Any

import numpy as np
from scipy.spatial.distance import squareform

from landscape_pipe.jit import inline
from landscape_pipe.problems.base import Arrays, Problem, scramble
from landscape_pipe.problems.metrics import METRICS, TABLE, distance, path_length, prepare, tabulate
from landscape_pipe.problems.units import common_unit

TABULATE_UP_TO = 1500  # towns; a larger table misses the CPU cache more than it saves
ONE = np.uint64(1)


@inline
def _ordered(a: int, b: int) -> tuple[Any, Any]:
    """Two different positions, the lower first, from a < n and b < n − 1."""
    other = b + np.uint64(b >= a)
    return min(a, other), max(a, other)


@inline
def _around(tour: np.ndarray, i: int, j: int) -> tuple[Any, Any]:
    """The towns before position i and after position j."""
    n = np.uint64(len(tour))
    return tour[(i if i else n) - ONE], tour[j + ONE if j + ONE < n else np.uint64(0)]


@inline
def _reversal_delta(data: Any, tour: np.ndarray, _: np.ndarray, a: int, b: int) -> float:
    i, j = _ordered(a, b)
    before, after = _around(tour, i, j)
    if after == tour[i]:  # the whole tour
        return 0.0
    added = distance(data, before, tour[j]) + distance(data, tour[i], after)
    return added - (distance(data, before, tour[i]) + distance(data, tour[j], after))


@inline
def _reverse(data: Any, tour: np.ndarray, _: np.ndarray, a: int, b: int) -> None:
    i, j = _ordered(a, b)
    for k in range((j - i + ONE) >> ONE):
        tour[i + k], tour[j - k] = tour[j - k], tour[i + k]


@inline
def _swap_delta(data: Any, tour: np.ndarray, cache: np.ndarray, a: int, b: int) -> float:
    i, j = _ordered(a + ONE, b + ONE)
    before, after = _around(tour, i, j)
    x, y = tour[i], tour[j]
    added = distance(data, before, y) + distance(data, x, after)
    removed = distance(data, before, x) + distance(data, y, after)
    if j > i + ONE:
        added += distance(data, y, tour[i + ONE]) + distance(data, tour[j - ONE], x)
        removed += distance(data, x, tour[i + ONE]) + distance(data, tour[j - ONE], y)
    return added - removed


@inline
def _swap(data: Any, tour: np.ndarray, _: np.ndarray, a: int, b: int) -> None:
    i, j = _ordered(a + ONE, b + ONE)
    tour[i], tour[j] = tour[j], tour[i]


@inline
def _key_of_bonds(tour: np.ndarray) -> Any:
    key = np.uint64(0)
    for k in range(len(tour)):
        key += scramble((np.int64(min(tour[k - 1], tour[k])) << 16) + max(tour[k - 1], tour[k]))
    return key


@inline
def _key_with_seam(tour: np.ndarray) -> Any:
    """Reversals cut the bond between the last and the first position twice as often, so it matters to Q."""
    return _key_of_bonds(tour) + scramble(-1 - np.int64(tour[0])) + scramble(-1 - np.int64(tour[-1]))


class Tour(Problem):
    """Tour length, from `points` under a `metric` or from `distances` between pairs in `pdist` order.

    The move "two-bond" reverses the towns between two positions, inclusive. "swap" exchanges two
    towns, never the first.
    """

    def __init__(
        self,
        points: np.ndarray | None = None,
        distances: np.ndarray | None = None,
        metric: str = "euclidean",
        move: str = "two-bond",
    ) -> None:
        if points is None:
            table = squareform(np.asarray(distances, dtype=float))
        else:
            self.data = (prepare(points, metric), METRICS[metric])
            table = tabulate(self.data) if len(points) <= TABULATE_UP_TO else None
        if table is None:
            self.discrete = metric != "euclidean"
        else:
            if unit := common_unit(table):
                self.unit, self.discrete, table = unit, True, np.rint(table / unit)
            self.data = (table, TABLE)
        n = self.size = len(self.data[0])
        self.ln_states = math.lgamma(n) - math.log(2)
        if move == "swap":
            self.moves, self.delta, self.apply = (n - 1, n - 2), _swap_delta, _swap
            self.key = _key_of_bonds
        else:
            self.moves, self.delta, self.apply = (n, n - 1), _reversal_delta, _reverse
            self.key, self.copies = _key_with_seam, n

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        return rng.permutation(self.size).astype(np.uint16)

    def raw_energy(self, state: np.ndarray) -> float:
        return path_length(self.data, state)


def towns(arrays: Arrays) -> int:
    return len(arrays["points"]) if "points" in arrays else math.isqrt(2 * len(arrays["distances"])) + 1


def generate(rng: np.random.Generator, size: int, distances: str) -> Arrays:
    """Towns in the unit square, or independent distances in (0, 1]."""
    if distances == "euclidean":
        return {"points": np.pad(rng.random((size, 2)), [(0, 0), (0, 1)])}
    return {"distances": 1 - rng.random(size * (size - 1) // 2)}
