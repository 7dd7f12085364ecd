"""Each town's candidates, which are the few towns that a good tour may join it to, and a first tour."""

from typing import NamedTuple

import numpy as np
import scipy
from scipy.sparse.csgraph import minimum_spanning_tree

from landscape_pipe.core import jit
from landscape_pipe.problems.metrics import TABLE, Towns, distance

CANDIDATES = 8  # of each town
ALWAYS_CANDIDATES = 3  # the nearest towns, among which the town itself counts


class Map(NamedTuple):
    """The towns, and for each a row of its `CANDIDATES` by rising distance."""

    towns: Towns
    candidates: np.ndarray
    lengths: np.ndarray
    """The distance to each candidate."""


def map_of(towns: Towns, points: np.ndarray | None) -> Map:
    """Choose the candidates of each town.

    The nearest towns alone would never join two clusters. So after the very nearest come those that a
    connected graph links the town to, even across a gap. That graph is the Delaunay triangulation if the
    towns lie in a plane or are too many for a table, and else the minimum spanning tree.

    Args:
        towns: The distances.
        points: The coordinates of the towns, if they have any.

    Returns:
        The towns with their candidates. In a very small instance, some of a town's are repeated.
    """
    if points is not None and (towns.metric != TABLE or _is_flat(points)):
        nearest, starts, linked = _neighbours_from_points(points)
    else:
        nearest, starts, linked = _neighbours_from_table(towns.values)
    size = len(towns.values)
    owners = np.repeat(np.arange(size), np.diff(starts))
    linked = linked[np.lexsort((distances(towns, owners, linked), owners))]
    candidates = np.zeros((size, CANDIDATES), np.int32)
    for town, near in enumerate(nearest.tolist()):
        across_gaps = linked[starts[town] : starts[town + 1]].tolist()
        in_order_of_choice = dict.fromkeys([*near[:ALWAYS_CANDIDATES], *across_gaps, *near])
        chosen = [other for other in in_order_of_choice if other != town]
        candidates[town] = (chosen * CANDIDATES)[:CANDIDATES]
    lengths = distances(towns, np.repeat(np.arange(size), CANDIDATES), candidates.ravel()).reshape(size, -1)
    by_length = np.argsort(lengths, axis=1, kind="stable")
    return Map(towns, np.take_along_axis(candidates, by_length, 1), np.take_along_axis(lengths, by_length, 1))


def distances(towns: Towns, tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """Compute the distances between many pairs of towns.

    Args:
        towns: The coordinates and their metric, or a table.
        tails: One town of each pair.
        heads: The other.

    Returns:
        A distance for each pair.
    """
    lengths = np.zeros(len(tails))
    jit.compiled(_fill_lengths)(towns, tails.astype(np.int64), heads.astype(np.int64), lengths)
    return lengths


def _fill_lengths(towns: Towns, tails: np.ndarray, heads: np.ndarray, lengths: np.ndarray) -> None:
    for k in range(len(lengths)):
        lengths[k] = distance(towns, tails[k], heads[k])


def nearest_neighbour_tour(town_map: Map, first: int) -> np.ndarray:
    """Build a tour that always goes on to the nearest candidate that is left, or else to the nearest town.

    Args:
        town_map: The towns with their candidates.
        first: The town in which the tour starts.

    Returns:
        The tour, as a state of `Tours`.
    """
    count = len(town_map.candidates)
    tour = np.full(count, first, np.uint16)
    jit.compiled(_continue_tour)(town_map, tour, np.zeros(count, bool))
    return tour


def _continue_tour(town_map: Map, tour: np.ndarray, visited: np.ndarray) -> None:
    for position in range(1, len(tour)):
        here = tour[position - 1]
        visited[here] = True
        nearest = -1
        for other in town_map.candidates[here]:
            if not visited[other]:
                nearest = other
                break
        if nearest < 0:
            shortest = np.inf
            for other in range(len(tour)):
                if not visited[other] and distance(town_map.towns, here, other) < shortest:
                    nearest = other
                    shortest = distance(town_map.towns, here, other)
        tour[position] = nearest


def _is_flat(points: np.ndarray) -> bool:
    _x, _y, z = points.T
    return not np.ptp(z)


def _neighbours_from_points(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each town's nearest towns, and the Delaunay triangulation of x and y as in `graph.pattern`."""
    _, nearest = scipy.spatial.KDTree(points).query(points, min(CANDIDATES + 1, len(points)))
    plane = points[:, :2]
    normalised = (plane - plane.mean(axis=0)) / (np.ptp(plane, axis=0).max() or 1)
    # QJ shakes the points a little, so that those on one line or in one place are triangulated too.
    starts, linked = scipy.spatial.Delaunay(normalised, qhull_options="QJ").vertex_neighbor_vertices
    return nearest, starts, linked


def _neighbours_from_table(table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each town's nearest towns, and the minimum spanning tree as in `graph.pattern`."""
    nearest = np.argsort(table, axis=1, kind="stable")[:, : CANDIDATES + 1]
    positive = table - table.min() + (np.ptp(table) or 1)  # SciPy takes a zero for a missing edge
    tree = minimum_spanning_tree(positive)
    both_ways = (tree + tree.T).tocsr()
    return nearest, both_ways.indptr, both_ways.indices
