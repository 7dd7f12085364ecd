"""Problems from NumPy and SciPy arrays, dicts, networkx graphs and dimod models.

A matrix of couplings or edge weights may be symmetric or one triangle, and a dict may have each pair in one
order or all in both; either way each pair counts once.
"""

import sys
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, Union, cast

import numpy as np
from numpy.typing import ArrayLike
from pydantic import JsonValue
from scipy import sparse
from scipy.spatial.distance import squareform

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.limits import MOST_COLORS, MOST_EDGES, MOST_TOWNS
from landscape_pipe.formats import dimod_model, listing, matrix, networkx_graph
from landscape_pipe.formats.listing import Listing, as_labels
from landscape_pipe.problems.higher_order import term_arrays
from landscape_pipe.problems.instance import Arrays, Instance, labelled
from landscape_pipe.problems.kinds.tsp import Salesman, count_towns

if TYPE_CHECKING:
    from dimod import BinaryPolynomial, BinaryQuadraticModel
    from networkx import Graph

Matrix: TypeAlias = Union[ArrayLike, sparse.sparray, sparse.spmatrix, Mapping[tuple, float], "Graph"]
"""Numbers for pairs of nodes: a dense or sparse matrix, a dict by pairs, or a networkx graph."""
SYMMETRY_TOLERANCE = 1e-12  # relative difference between the distances there and back


def ising(
    couplings: Matrix, fields: ArrayLike | Mapping[Hashable, float] | None = None, *, name: str = "ising"
) -> Instance:
    """Make the Ising model E = −Σ J s s − Σ h s, for spins s = ±1. A positive J is ferromagnetic.

    Args:
        couplings: J, as a NumPy or SciPy matrix, a dict such as `{("a", "b"): 1}`, or a networkx graph with
            weights. A matrix has zeros on its diagonal, and is symmetric or one triangle. Either way each
            pair counts once.
        fields: h, as one number for each spin, or as a dict by the spins' names. Default: none.
        name: What results and messages call the problem.

    Returns:
        The problem, to pass to an analysis such as `lp.density`. Its `labels` give the order of the spins.

    >>> ising([[0, 1], [1, 0]], fields=[0.5, 0]).variables
    2
    >>> ising({("a", "b"): 1}, fields={"c": 0.5}).labels.tolist()
    ['a', 'b', 'c']
    """
    spins_with_fields = list(fields) if isinstance(fields, Mapping) else []
    spins, arrays = _read_pairs(couplings, "couplings", "ising", spins_with_fields)
    size = len(spins)
    _require(
        not arrays["fields"].any(),
        "couplings must have zeros on the diagonal, which only shifts the energy: "
        "use np.fill_diagonal(J, 0). For fields, use lp.ising(J, fields)",
    )
    if isinstance(fields, Mapping):
        _require(set(fields) <= set(spins), "fields names a spin that is not among the couplings")
        arrays["fields"] = _finite([fields.get(spin, 0) for spin in spins], "fields")
    elif fields is not None:
        arrays["fields"] = _finite(fields, "fields")
    _require(arrays["fields"].shape == (size,), f"fields must have one entry for each of the {size} spins")
    return Instance("ising", size, arrays, name=name)


def qubo(biases: Matrix, *, name: str = "qubo") -> Instance:
    """Make the quadratic binary problem E = xᵀQx, for variables x of 0 and 1.

    Args:
        biases: Q, as a NumPy or SciPy matrix, a dict such as `{("a", "b"): 2}`, or a networkx graph with
            weights. It is taken as it stands: the entries (i, j) and (j, i) add up, and (i, i) is linear.
        name: What results and messages call the problem.

    Returns:
        The problem, to pass to an analysis such as `lp.optimize`. Its `labels` give the order of the x.

    >>> qubo({("a", "a"): -1, ("a", "b"): 2}).variables
    2
    """
    variables, arrays = _read_pairs(biases, "biases", "bqm")
    return Instance("bqm", len(variables), arrays, {"vartype": "binary"}, name=name)


def maxcut(weights: Matrix, *, name: str = "maxcut") -> Instance:
    """Make the problem of the maximum cut: E = −(the weight of the edges between two sides of any sizes).

    Args:
        weights: The graph, as a NumPy or SciPy matrix, a dict by pairs of nodes, or a networkx graph. A
            matrix has zeros on its diagonal, and is symmetric or one triangle. Each edge counts once.
        name: What results and messages call the problem.

    Returns:
        The problem, to pass to an analysis such as `lp.optimize`. A sample has ±1 for the side of each node.

    >>> maxcut([[0, 1, 2], [0, 0, 3], [0, 0, 0]]).variables
    3
    """
    nodes, arrays = _read_pairs(weights, "weights", "graph")
    return Instance("maxcut", len(nodes), arrays, name=name)


def bipartition(weights: Matrix, *, name: str = "bipartition") -> Instance:
    """Make the problem of halving a graph: E = the weight of the edges between two sides of equal size.

    With an odd number of nodes, the sides differ by one.

    Args:
        weights: The graph, as a NumPy or SciPy matrix, a dict by pairs of nodes, or a networkx graph. A
            matrix has zeros on its diagonal, and is symmetric or one triangle. Each edge counts once.
        name: What results and messages call the problem.

    Returns:
        The problem, to pass to an analysis such as `lp.optimize`. A sample has 0 or 1 for each node.

    >>> bipartition(1 - np.eye(4)).variables
    4
    """
    nodes, arrays = _read_pairs(weights, "weights", "graph")
    return Instance("bipartition", len(nodes), arrays, name=name)


def coloring(adjacency: Matrix, colors: int, *, name: str = "coloring") -> Instance:
    """Make the problem of colouring a graph: E = the number of edges whose ends have the same colour.

    Args:
        adjacency: The graph, as a NumPy or SciPy matrix, a dict by pairs of nodes, or a networkx graph. A
            matrix has zeros on its diagonal, and is symmetric or one triangle. Every edge counts 1, whatever
            its weight.
        colors: The number of colours.
        name: What results and messages call the problem.

    Returns:
        The problem, to pass to an analysis such as `lp.optimize`. A sample has each node's colour, from 0.

    >>> coloring(1 - np.eye(3), colors=3).variables
    3
    """
    _require(colors in range(2, MOST_COLORS + 1), f"colors must be a whole number from 2 to {MOST_COLORS}")
    nodes, arrays = _read_pairs(adjacency, "adjacency", "graph")
    arrays["weights"][:] = 1
    return Instance("coloring", len(nodes), arrays, {"colors": int(colors)}, name=name)


def tsp(
    points: "ArrayLike | Mapping[Hashable, ArrayLike] | None" = None,
    *,
    distances: Matrix | None = None,
    move: str | None = None,
    name: str = "tsp",
) -> Instance:
    """Make a travelling salesman problem: E = the length of a closed tour through all towns.

    Args:
        points: A row of 2 or 3 coordinates for each town, or a dict of them by the towns' names. Distances
            are Euclidean, and are not rounded.
        distances: Instead of points: a symmetric matrix, a dict by pairs of towns, or a complete networkx
            graph with weights.
        move: "two-bond" reverses a stretch of the tour, and "swap" exchanges two towns. By default it is
            "two-bond", and optimisers use better moves for large tours.
        name: What results and messages call the problem.

    Returns:
        The problem, to pass to an analysis such as `lp.optimize`. A state lists the towns in the order of
        the tour, each by its place in the problem's `labels`.

    >>> tsp([[0, 0], [0, 1], [1, 1], [1, 0]]).variables
    4
    """
    _require((points is None) != (distances is None), "give either points or distances")
    _require(move in (None, "two-bond", "swap"), "move must be 'two-bond' or 'swap'")
    arrays = _towns_from_distances(distances) if points is None else _towns_from_points(points)
    options: dict[str, JsonValue] = {"move": move, "keep_move": True} if move else {"move": "two-bond"}
    return Instance("tsp", count_towns(arrays), arrays, options, name=name)


def from_dimod(model: "BinaryQuadraticModel | BinaryPolynomial", *, name: str = "bqm") -> Instance:
    """Make a problem that has the energies of a dimod model.

    Args:
        model: A `dimod.BinaryQuadraticModel`, whose offset and order of variables are kept, or a
            `dimod.BinaryPolynomial`. Its variables may be spins or binary.
        name: What results and messages call the problem.

    Returns:
        The problem, to pass to an analysis such as `lp.optimize`. Its `labels` are the model's variables.

    >>> import dimod
    >>> from_dimod(dimod.BQM({"a": 1}, {("a", "b"): -2}, 0, "BINARY")).variables
    2
    """
    if _is_instance(model, "dimod", "BinaryPolynomial"):
        return _from_polynomial(cast("BinaryPolynomial", model), name)
    _require(
        _is_instance(model, "dimod", "BinaryQuadraticModel"),
        f"from_dimod takes a BinaryQuadraticModel or a BinaryPolynomial, not a {type(model).__name__}. "
        "For dicts use lp.qubo or lp.ising, and for a constrained model dimod.cqm_to_bqm",
    )
    found = dimod_model.entries(cast("BinaryQuadraticModel", model))
    arrays = listing.arrays(found, listing.Reading("bqm"), _blame("model")) | labelled(found.labels)
    options: dict[str, JsonValue] = {"vartype": found.vartype, "offset": found.offset}
    return Instance("bqm", len(found.labels), arrays, options, name=name)


def _from_polynomial(polynomial: "BinaryPolynomial", name: str) -> Instance:
    terms = [sorted(term, key=repr) for term in polynomial]  # a term is a set, which has no fixed order
    factors = [variable for term in terms for variable in term]
    variables = _in_order(factors)
    _require(len(variables) >= 2, "there must be at least 2 variables")
    literal_of = {variable: literal for literal, variable in enumerate(variables, 1)}
    arrays = term_arrays(
        orders=np.array([len(term) for term in terms]),
        literals=np.array([literal_of[variable] for variable in factors]),
        coefficients=_finite(list(polynomial.values()), "biases"),
    )
    arrays |= labelled(as_labels(variables))
    return Instance(
        "polynomial", len(variables), arrays, {"vartype": polynomial.vartype.name.lower()}, name=name
    )


def _towns_from_points(points: "ArrayLike | Mapping[Hashable, ArrayLike]") -> Arrays:
    table = _finite(list(points.values()) if isinstance(points, Mapping) else points, "points")
    _require(table.ndim == 2 and table.shape[1] in (2, 3), "points must be rows of 2 or 3 coordinates")
    towns, axes = table.shape
    _check_number_of_towns(towns)
    labels = as_labels(points) if isinstance(points, Mapping) else np.arange(towns)
    return {"points": np.pad(table, [(0, 0), (0, 3 - axes)])} | labelled(labels)


def _towns_from_distances(distances: Matrix | None) -> Arrays:
    if isinstance(distances, Mapping) or _is_graph(distances):
        towns, arrays = _read_pairs(distances, "distances", "graph")
        pairs = len(towns) * (len(towns) - 1) // 2
        _require(len(arrays["edges"]) == pairs, "distances must join every pair of towns")
        table = squareform(arrays["weights"])  # the edges are sorted, and so in the order that this wants
        labels = as_labels(towns)
    else:
        table = _finite(distances, "distances")
        square = table.ndim == 2 and table.shape == table.T.shape
        symmetric = square and np.allclose(table, table.T, rtol=SYMMETRY_TOLERANCE, atol=0)
        _require(symmetric, "distances must be a symmetric matrix")
        labels = np.arange(len(table))
    _require(table.size / 2 <= MOST_EDGES, f"more than the limit of {MOST_EDGES:,} distances")
    _check_number_of_towns(len(table))
    return {"distances": squareform(table, checks=False)} | labelled(labels)


def _check_number_of_towns(towns: int) -> None:
    fewest = Salesman.smallest
    _require(fewest <= towns <= MOST_TOWNS, f"there must be from {fewest} to {MOST_TOWNS:,} towns")


class _Pairs(NamedTuple):
    """What a `Matrix` holds."""

    nodes: list[Hashable]
    """The nodes as the user named them, in the order of the instance's variables."""
    arrays: Arrays
    """The edges, weights and labels; for spins and binary variables also the fields."""


def _read_pairs(
    given: Matrix | None,
    argument: str,
    meaning: Literal["graph", "ising", "bqm"],
    further_nodes: Sequence[Hashable] = (),
) -> _Pairs:
    """Turn any `Matrix` into the arrays of an instance.

    Args:
        given: What the user passed.
        argument: The name of that argument, for messages.
        meaning: What the pairs are, as for `listing.Reading`.
        further_nodes: Nodes that belong to the problem even if they are in no pair of a dict.
    """
    blame = _blame(argument)
    reading = listing.Reading(meaning)
    if _is_graph(given):
        graph = cast("Graph", given)
        nodes = list(graph)
        found = networkx_graph.entries(graph, "", blame, reading)
    elif isinstance(given, Mapping):
        all_pairs = all(isinstance(key, tuple) and len(key) == 2 for key in given)
        _require(all_pairs, f"the keys of {argument} must be pairs")
        nodes = _in_order([*(node for pair in given for node in pair), *further_nodes])
        place_of = {node: place for place, node in enumerate(nodes)}
        pairs = np.array([[place_of[node] for node in pair] for pair in given], np.int32).reshape(-1, 2)
        weights = _finite(list(given.values()), argument)
        found = Listing("", as_labels(nodes), pairs, weights, lines=np.zeros(len(pairs), int))
    else:
        values = sparse.csr_array(given) if sparse.issparse(given) else _finite(given, argument)
        found = matrix.entries(values, "", blame)
        nodes = found.labels.tolist()
        if meaning == "graph":
            _require(not values.diagonal().any(), f"{argument} must have zeros on the diagonal")
    return _Pairs(nodes, listing.arrays(found, reading, blame) | labelled(found.labels))


def _blame(argument: str) -> listing.Blame:
    """Make errors that name an argument, where the readers of files name a line."""
    return lambda _line, cause: LandscapeError(f"{argument}: {cause}")


def _is_instance(value: object, module: str, class_name: str) -> bool:
    """Do as `isinstance`, without importing the module: if it is not loaded, no value has its class."""
    return isinstance(value, getattr(sys.modules.get(module), class_name, ()))


def _is_graph(value: object) -> bool:
    return _is_instance(value, "networkx", "Graph")


def _in_order(names: list[Hashable]) -> list[Hashable]:
    """List each name once: in rising order if all are whole numbers, and else as they first appear."""
    distinct = list(dict.fromkeys(names))
    if as_labels(distinct).dtype == object:
        return distinct
    return sorted(distinct, key=lambda number: cast(int, number))


def _require(condition: object, message: str) -> None:
    if not condition:
        raise LandscapeError(message)


def _finite(values: object, argument: str) -> np.ndarray:
    """Turn an argument into an array of finite real numbers, or refuse it."""
    try:
        _require(not np.iscomplexobj(cast(ArrayLike, values)), f"{argument} must be real")
        array = np.array(values, float)
    except (TypeError, ValueError):
        raise LandscapeError(f"{argument} must be a regular array of numbers") from None
    _require(np.isfinite(array).all(), f"{argument} must be finite")
    return array
