"""Travelling salesman problems from coordinates or distances, in whichever form Python holds them."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import JsonValue
from scipy.spatial.distance import squareform

from landscape_pipe.api.objects import as_pandas, finite, is_graph, require
from landscape_pipe.api.pairs import Matrix, read_pairs
from landscape_pipe.core.limits import MOST_EDGES, MOST_TOWNS
from landscape_pipe.formats import frames
from landscape_pipe.formats.coordinates import Towns
from landscape_pipe.formats.labels import as_labels
from landscape_pipe.problems.instance import Instance, labelled
from landscape_pipe.problems.kinds.tsp import Salesman, count_towns

SYMMETRY_TOLERANCE = 1e-12  # relative difference between the distances there and back


def tsp(
    points: "ArrayLike | Mapping[Hashable, ArrayLike] | None" = None,
    *,
    distances: Matrix | None = None,
    move: str | None = None,
    name: str = "tsp",
) -> Instance:
    """Make a travelling salesman problem: E = the length of a closed tour through all towns.

    Args:
        points: A row of 2 or 3 coordinates for each town, a dict of them by the towns' names, or a DataFrame
            with the columns x and y. Distances are Euclidean, and are not rounded.
        distances: Instead of points: a symmetric matrix, a DataFrame, a dict by pairs of towns, or a complete
            networkx graph with weights.
        move: "two-bond" reverses a stretch of the tour, and "swap" exchanges two towns. By default it is
            "two-bond", and optimisers use better moves for large tours.
        name: What results and messages call the problem.

    Returns:
        The problem, to pass to an analysis such as `lp.optimize`. A state lists the towns in the order of
        the tour, each by its place in the problem's `labels`.

    >>> tsp([[0, 0], [0, 1], [1, 1], [1, 0]]).variables
    4
    """
    require((points is None) != (distances is None), "give either points or distances")
    require(move in (None, "two-bond", "swap"), "move must be 'two-bond' or 'swap'")
    arrays, form, ignored = _towns_from_distances(distances) if points is None else _towns_from_points(points)
    arrays |= labelled(arrays.pop("labels"))
    options: dict[str, JsonValue] = {"move": move, "keep_move": True} if move else {"move": "two-bond"}
    reading = Salesman.account_of(form, arrays, ignored)
    return Instance("tsp", count_towns(arrays), arrays, options, name=name, reading=reading)


def _towns_from_points(given: "ArrayLike | Mapping[Hashable, ArrayLike]") -> Towns:
    points = as_pandas(given)
    if isinstance(points, pd.DataFrame) and not frames.is_plain_array(points):
        return frames.towns(points, "points")
    if isinstance(points, pd.Series):
        points = frames.values_of(points, labels=(), argument="points")
    table = finite(list(points.values()) if isinstance(points, Mapping) else points, "points")
    require(table.ndim == 2 and table.shape[1] in (2, 3), "points must be rows of 2 or 3 coordinates")
    towns, axes = table.shape
    _check_number_of_towns(towns)
    labels = as_labels(points) if isinstance(points, Mapping) else np.arange(towns)
    return Towns({"points": np.pad(table, [(0, 0), (0, 3 - axes)]), "labels": labels}, "coordinates", [])


def _towns_from_distances(given: Matrix | None) -> Towns:
    distances = as_pandas(given)
    is_table = isinstance(distances, pd.DataFrame) and not frames.is_plain_array(distances)
    of_matrix = frames.distances(distances, "distances") if is_table else None
    if of_matrix:
        return of_matrix
    form = "a matrix of distances"
    ignored = []
    if is_table or isinstance(distances, Mapping | pd.Series) or is_graph(distances):
        towns, arrays, found = read_pairs(given, "distances", "graph")
        pairs = len(towns) * (len(towns) - 1) // 2
        require(len(arrays["edges"]) == pairs, "distances must join every pair of towns")
        require(found.multiplicities is None, "distances must join two towns by one edge, not by several")
        table = squareform(arrays["weights"])  # the edges are sorted, and so in the order that this wants
        labels = found.labels
        form = found.form
        ignored = found.ignored
    else:
        table = finite(distances, "distances")
        square = table.ndim == 2 and table.shape == table.T.shape
        symmetric = square and np.allclose(table, table.T, rtol=SYMMETRY_TOLERANCE, atol=0)
        require(symmetric, "distances must be a symmetric matrix")
        labels = np.arange(len(table))
    require(table.size / 2 <= MOST_EDGES, f"more than the limit of {MOST_EDGES:,} distances")
    _check_number_of_towns(len(table))
    return Towns({"distances": squareform(table, checks=False), "labels": labels}, form, ignored)


def _check_number_of_towns(towns: int) -> None:
    fewest = Salesman.smallest
    require(fewest <= towns <= MOST_TOWNS, f"there must be from {fewest} to {MOST_TOWNS:,} towns")
