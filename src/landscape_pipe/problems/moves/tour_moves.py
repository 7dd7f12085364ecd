"""Moves that join towns to their neighbours, for optimisers only: they are not symmetric.

As in Lin and Kernighan (1973), a move cuts the bond t1–t2, joins t2 to a neighbour t3, and cuts t3–t4. It
then closes the tour (two bonds), or joins t4 to a neighbour t5 and cuts t5–t6 first (three bonds). The latter
include moving a segment of any length elsewhere, either way round.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import Delaunay, KDTree

from landscape_pipe.core import jit
from landscape_pipe.core.jit import I64, inline
from landscape_pipe.problems.base import Guided, Problem
from landscape_pipe.problems.metrics import TABLE, Towns, distance

HOT, COLD = 0.3, 0.03  # the ends of the schedule, in units of a usual bond
CANDIDATES = 8
RANKS = np.array([0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7])
"""Four bits of a move pick one of these candidates, so that nearer ones are tried more often."""
SKIPS = np.repeat([0, 1, 2, 3], [25, 5, 1, 1])
"""Likewise for extremal steps, among the candidates to which the town is not yet joined."""
NOTHING, TWO_BONDS, TWICE_TWO, SEGMENT_MOVED, SEGMENTS_TURNED = range(-1, 4)
Move = tuple[int, int, int, int, int, int, int]
"""Its type, and t1 to t6."""


class Map(NamedTuple):
    """The towns, and for each its candidates by rising distance."""

    towns: Towns
    candidates: np.ndarray


@inline
def _next(tour: np.ndarray, places: np.ndarray, town: int, way: int) -> int:
    k = places[town] + way
    return I64(tour[0 if k == len(tour) else k])


@inline
def _ahead(tour: np.ndarray, places: np.ndarray, start: int, town: int, way: int) -> int:
    steps = (places[town] - places[start]) * way
    return steps + len(tour) * (steps < 0)


@inline
def _move(own: Map, tour: np.ndarray, places: np.ndarray, a: int, b: int) -> Move:
    t2, way, kind = I64(a), 1 - 2 * (I64(b) & 1), I64(b) >> 9
    t1, t3 = _next(tour, places, t2, -way), I64(own.candidates[t2, RANKS[(I64(b) >> 1) & 15]])
    t4 = _next(tour, places, t3, way if kind >= SEGMENT_MOVED else -way)
    if t3 == t1 or t4 == t2 or t3 == _next(tour, places, t2, way):
        return NOTHING, t1, t2, t3, t4, t1, t1
    if kind == TWO_BONDS:
        return kind, t1, t2, t3, t4, t1, t1
    t5 = I64(own.candidates[t4, RANKS[(I64(b) >> 5) & 15]])
    inside = _ahead(tour, places, t2, t5, way) < _ahead(tour, places, t2, t3, way)
    t6 = _next(tour, places, t5, way if inside and kind != SEGMENTS_TURNED else -way)
    sound = (t5 != t3 and t5 != t1 and t6 != t4) if kind == TWICE_TWO else (inside and t6 != t1)
    return kind if sound else NOTHING, t1, t2, t3, t4, t5, t6


@inline
def _change(towns: Towns, move: Move) -> float:
    kind, t1, t2, t3, t4, t5, t6 = move
    if kind == NOTHING:
        return 0.0
    opened = distance(towns, t2, t3) - distance(towns, t1, t2) - distance(towns, t3, t4)
    if kind == TWO_BONDS:
        return opened + distance(towns, t4, t1)
    return opened + distance(towns, t4, t5) - distance(towns, t5, t6) + distance(towns, t6, t1)


@inline
def _turn(tour: np.ndarray, places: np.ndarray, before: int, first: int, last: int) -> None:
    """Reverse the path from `first`, which follows `before`, to `last`; or the rest, if that is shorter."""
    n, i, j = len(tour), I64(places[first]), I64(places[last])
    if _next(tour, places, before, 1) != first:
        i, j = j, i
    length = j - i + 1 + n * (j < i)
    if 2 * length > n:
        i, j, length = j + 1, i - 1, n - length
    for _ in range(length >> 1):
        i, j = i - n * (i >= n), j + n * (j < 0)
        x, y = tour[jit.U(i)], tour[jit.U(j)]
        tour[jit.U(i)], tour[jit.U(j)], places[x], places[y] = y, x, j, i
        i, j = i + 1, j - 1


@inline
def _make(tour: np.ndarray, places: np.ndarray, move: Move) -> None:
    kind, t1, t2, t3, t4, t5, t6 = move
    if kind in (TWO_BONDS, TWICE_TWO):
        _turn(tour, places, t1, t2, t4)
        if kind == TWICE_TWO:
            _turn(tour, places, t1, t4, t6)
    elif kind == SEGMENTS_TURNED:
        _turn(tour, places, t1, t2, t6)
        _turn(tour, places, t2, t5, t3)
    elif kind == SEGMENT_MOVED:
        _turn(tour, places, t1, t2, t3)
        _turn(tour, places, t1, t3, t6)
        _turn(tour, places, t3, t5, t2)


@inline
def _delta(own: Map, tour: np.ndarray, places: np.ndarray, a: int, b: int) -> float:
    return _change(own.towns, _move(own, tour, places, a, b))


@inline
def _apply(own: Map, tour: np.ndarray, places: np.ndarray, a: int, b: int) -> None:
    _make(tour, places, _move(own, tour, places, a, b))


def _nearest_first(own: Map, tour: np.ndarray, visited: np.ndarray) -> None:
    """Go on from the first town, always to the nearest one that is left."""
    for k in range(1, len(tour)):
        here, nearest = tour[k - 1], -1
        visited[here] = True
        for other in own.candidates[here][::-1]:
            nearest = nearest if visited[other] else other
        least = np.inf
        for other in range(len(tour) if nearest < 0 else 0):
            if not visited[other] and distance(own.towns, here, other) < least:
                nearest, least = other, distance(own.towns, here, other)
        tour[k] = nearest


def _candidates(towns: Towns, points: np.ndarray | None) -> np.ndarray:
    """The nearest towns. Those across a gap come first, since clusters must be joined somewhere.

    In the plane these are the Delaunay neighbours, and else those on the minimum spanning tree.
    """
    n = len(towns.values)
    if points is not None and (towns.metric != TABLE or not np.ptp(points[:, 2])):
        near = KDTree(points).query(points, min(CANDIDATES + 1, n))[1]
        joggled = (points[:, :2] - points[:, :2].mean(axis=0)) / (np.ptp(points[:, :2], axis=0).max() or 1)
        starts, others = Delaunay(joggled, qhull_options="QJ").vertex_neighbor_vertices
    else:
        near = np.argsort(towns.values, axis=1, kind="stable")[:, : CANDIDATES + 1]
        tree = minimum_spanning_tree(towns.values - towns.values.min() + (np.ptp(towns.values) or 1))
        starts, others = (both := (tree + tree.T).tocsr()).indptr, both.indices
    table = np.zeros((n, CANDIDATES), np.int32)
    for town in range(n):

        def far(other: int, town: int = town) -> float:
            return towns.values[town, other] if towns.metric == TABLE else distance(towns, town, other)

        linked = sorted(others[starts[town] : starts[town + 1]].tolist(), key=far)
        chosen = [
            own
            for own in dict.fromkeys([*near[town, :3].tolist(), *linked, *near[town].tolist()])
            if own != town
        ]
        table[town] = np.resize(sorted(chosen[:CANDIDATES], key=far), CANDIDATES)
    return table


class NeighbourMoves(Guided):
    """Runs start from nearest-neighbour tours. The cache is each town's place in the tour."""

    data: Map
    delta, apply, nanoseconds = staticmethod(_delta), staticmethod(_apply), 45.0

    def __init__(self, plain: Problem, towns: Towns, points: np.ndarray | None) -> None:
        super().__init__(plain, (plain.size, 2048))
        self.data = Map(towns, _candidates(towns, points))
        tour = self._tour_from(0)
        bonds = np.sort([distance(towns, *pair) for pair in zip(tour, np.roll(tour, 1), strict=True)][:5000])
        usual = float(np.mean(np.minimum(bonds, 10 * np.quantile(bonds, 0.9)) - min(bonds[0], 0))) or 1.0
        self.temperatures = HOT * usual, COLD * usual
        self.sweeps = int(np.clip(200 * self.size, 1000, max(1.6e7 / self.size, 1000)))

    def _tour_from(self, town: int) -> np.ndarray:
        tour = np.full(self.size, town, np.uint16)
        jit.compiled(_nearest_first)(self.data, tour, np.zeros(self.size, bool))
        return tour

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        return self._tour_from(int(rng.integers(self.size)))

    def cache(self, state: np.ndarray) -> np.ndarray:
        return np.append(np.argsort(state), np.zeros(self.notes_touched)).astype(np.int32)


@inline
def _bonds(own: Map, tour: np.ndarray, places: np.ndarray, a: int) -> tuple[float, float]:
    return (
        distance(own.towns, a, _next(tour, places, a, -1)),
        distance(own.towns, a, _next(tour, places, a, 1)),
    )


@inline
def _cut_longer(own: Map, tour: np.ndarray, places: np.ndarray, a: int, b: int) -> Move:
    behind, ahead = _bonds(own, tour, places, a)
    t2, way = I64(a), -1 if ahead > behind else 1
    t1, other, skipped, t3 = _next(tour, places, t2, -way), _next(tour, places, t2, way), 0, -1
    for town in own.candidates[t2]:
        if town != t1 and town != other and skipped <= SKIPS[b]:
            t3, skipped = I64(town), skipped + 1
    return NOTHING if t3 < 0 else TWO_BONDS, t1, t2, max(t3, 0), _next(tour, places, max(t3, 0), -way), t1, t1


@inline
def _extremal_delta(own: Map, tour: np.ndarray, places: np.ndarray, a: int, b: int) -> float:
    return _change(own.towns, _cut_longer(own, tour, places, a, b))


@inline
def _extremal_apply(own: Map, tour: np.ndarray, places: np.ndarray, a: int, b: int) -> None:
    move = _cut_longer(own, tour, places, a, b)
    _make(tour, places, move)
    places[-4], places[-3], places[-2], places[-1] = move[1:5]


@inline
def _fitness(own: Map, tour: np.ndarray, places: np.ndarray, a: int, _: int) -> float:
    behind, ahead = _bonds(own, tour, places, a)
    return (
        distance(own.towns, a, own.candidates[a, 0])
        + distance(own.towns, a, own.candidates[a, 1])
        - (behind + ahead)
    )


class UnfitTowns(NeighbourMoves):
    """For extremal optimisation (Boettcher and Percus 2000).

    A town is unfit by how much longer its two bonds are than its two shortest possible ones. A move cuts the
    longer, and joins the town to a neighbour instead.
    """

    delta, apply = staticmethod(_extremal_delta), staticmethod(_extremal_apply)
    fitness, notes_touched = staticmethod(_fitness), 4

    def __init__(self, plain: Problem, towns: Towns, points: np.ndarray | None) -> None:
        super().__init__(plain, towns, points)
        self.space.moves, self.sweeps = (self.size, len(SKIPS)), 1000
