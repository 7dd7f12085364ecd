"""Problems from NumPy and SciPy arrays, dicts, networkx graphs and dimod models.

A matrix of couplings or edge weights may be symmetric or one triangle, and a dict may have each pair in one
order or all in both; either way each pair counts once.
"""

import sys
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Literal, TypeAlias, Union, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial.distance import squareform

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.limits import MOST_COLORS, MOST_EDGES, MOST_TOWNS
from landscape_pipe.formats import dimod_model, listing, matrix, networkx_graph
from landscape_pipe.formats.listing import Listing, as_labels
from landscape_pipe.problems.higher_order import term_arrays
from landscape_pipe.problems.instance import Arrays, Instance, labelled
from landscape_pipe.problems.kinds.tsp import count_towns

if TYPE_CHECKING:
    from dimod import BinaryPolynomial, BinaryQuadraticModel
    from networkx import Graph

Matrix: TypeAlias = Union[ArrayLike, sparse.sparray, sparse.spmatrix, Mapping[tuple, float], "Graph"]


def ising(
    couplings: Matrix, fields: ArrayLike | Mapping[Hashable, float] | None = None, *, name: str = "ising"
) -> Instance:
    """E = −Σ J s s − Σ h s.

    >>> ising([[0, 1], [1, 0]], fields=[0.5, 0]).variables
    2
    >>> ising({("a", "b"): 1}, fields={"c": 0.5}).labels.tolist()
    ['a', 'b', 'c']
    """
    named = fields if isinstance(fields, Mapping) else {}
    size, arrays, nodes = _pairs(couplings, "couplings", "ising", list(named))
    _require(not arrays["fields"].any(), "couplings must have zeros on the diagonal; give fields apart")
    if fields is not None:
        arrays["fields"] = _finite(
            [named.get(node, 0) for node in nodes] if fields is named else fields, "fields"
        )
    _require(arrays["fields"].shape == (size,), f"fields must have one entry for each of the {size} spins")
    return Instance("ising", size, arrays, name=name)


def qubo(biases: Matrix, *, name: str = "qubo") -> Instance:
    """E = xᵀQx for x of 0 and 1, with Q as it stands: entries (i, j) and (j, i) add up.

    >>> qubo({("a", "a"): -1, ("a", "b"): 2}).variables
    2
    """
    size, arrays, _ = _pairs(biases, "biases", "bqm")
    return Instance("bqm", size, arrays, {"vartype": "binary"}, name=name)


def maxcut(weights: Matrix, *, name: str = "maxcut") -> Instance:
    """E = −cut.

    >>> maxcut([[0, 1, 2], [0, 0, 3], [0, 0, 0]]).variables
    3
    """
    return Instance("maxcut", *_pairs(weights, "weights", "graph")[:2], name=name)


def bipartition(weights: Matrix, *, name: str = "bipartition") -> Instance:
    """E = the weight of the edges between two sides of equal size.

    >>> bipartition(1 - np.eye(4)).variables
    4
    """
    return Instance("bipartition", *_pairs(weights, "weights", "graph")[:2], name=name)


def coloring(adjacency: Matrix, colors: int, *, name: str = "coloring") -> Instance:
    """E = the number of edges whose ends have the same colour.

    >>> coloring(1 - np.eye(3), colors=3).variables
    3
    """
    _require(colors in range(2, MOST_COLORS + 1), f"colors must be a whole number from 2 to {MOST_COLORS}")
    size, arrays, _ = _pairs(adjacency, "adjacency", "graph")
    arrays["weights"][:] = 1
    return Instance("coloring", size, arrays, {"colors": int(colors)}, name=name)


def tsp(
    points: "ArrayLike | Mapping[Hashable, ArrayLike] | None" = None,
    *,
    distances: Matrix | None = None,
    move: str | None = None,
    name: str = "tsp",
) -> Instance:
    """E = tour length, from rows of 2 or 3 coordinates or from a symmetric matrix of distances.

    A dict of coordinates names the towns, and so does a complete graph or a dict of distances.

    >>> tsp([[0, 0], [0, 1], [1, 1], [1, 0]]).variables
    4
    """
    _require((points is None) != (distances is None), "give either points or distances")
    _require(move in (None, "two-bond", "swap"), "move must be 'two-bond' or 'swap'")
    names = labelled(as_labels(points)) if isinstance(points, Mapping) else {}
    if isinstance(distances, Mapping) or _is(distances, "networkx", "Graph"):
        size, arrays, _ = _pairs(distances, "distances", "graph")
        _require(
            len(arrays.pop("edges")) == size * (size - 1) // 2, "distances must join every pair of towns"
        )
        distances, names = squareform(arrays.pop("weights")), arrays
    if points is not None:
        table = _finite(list(points.values()) if isinstance(points, Mapping) else points, "points")
        _require(table.ndim == 2 and table.shape[1] in (2, 3), "points must be rows of 2 or 3 coordinates")
        arrays = {"points": np.pad(table, [(0, 0), (0, 3 - table.shape[1])])}
    else:
        assert distances is not None
        table = _finite(distances, "distances")
        square = table.ndim == 2 and table.shape == table.T.shape
        _require(square and np.allclose(table, table.T, 1e-12, 0), "distances must be a symmetric matrix")
        _require(table.size / 2 <= MOST_EDGES, f"more than the limit of {MOST_EDGES:,} distances")
        arrays = {"distances": squareform(table, checks=False)}
    _require(4 <= len(table) <= MOST_TOWNS, f"there must be from 4 to {MOST_TOWNS:,} towns")
    return Instance(
        "tsp",
        count_towns(arrays),
        arrays | (names or labelled(np.arange(len(table)))),
        {"move": move, "keep_move": True} if move else {"move": "two-bond"},
        name=name,
    )


def from_dimod(model: "BinaryQuadraticModel | BinaryPolynomial", *, name: str = "bqm") -> Instance:
    """A `dimod.BinaryQuadraticModel`, with its offset, or a `BinaryPolynomial`.

    Variables keep the model's order.

    >>> import dimod
    >>> from_dimod(dimod.BQM({"a": 1}, {("a", "b"): -2}, 0, "BINARY")).variables
    2
    """
    if _is(model, "dimod", "BinaryPolynomial"):
        polynomial = cast("BinaryPolynomial", model)
        terms = [sorted(term, key=repr) for term in polynomial]
        place = {own: k for k, own in enumerate(_in_order([own for term in terms for own in term]), 1)}
        _require(len(place) >= 2, "there must be at least 2 variables")
        literals, biases = (
            [place[own] for term in terms for own in term],
            _finite(list(polynomial.values()), "biases"),
        )
        arrays = term_arrays(np.array(list(map(len, terms))), np.array(literals), biases) | labelled(
            as_labels(place)
        )
        return Instance("polynomial", len(place), arrays, {"vartype": model.vartype.name.lower()}, name=name)
    _require(
        _is(model, "dimod", "BinaryQuadraticModel"),
        f"from_dimod takes a BinaryQuadraticModel or a BinaryPolynomial, not a {type(model).__name__}. "
        "For dicts use lp.qubo or lp.ising, and for a constrained model dimod.cqm_to_bqm",
    )
    found = dimod_model.entries(cast("BinaryQuadraticModel", model))
    arrays = listing.arrays(found, listing.Reading("bqm"), lambda _, cause: LandscapeError(f"model: {cause}"))
    options: dict = {"vartype": found.vartype, "offset": found.offset}
    return Instance("bqm", len(found.labels), arrays | labelled(found.labels), options, name=name)


def _is(value: object, module: str, name: str) -> bool:
    """`isinstance` without importing the module."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _in_order(names: list[Hashable]) -> list[Hashable]:
    """Each once: numbers in rising order, and others as they first appear."""
    distinct = list(dict.fromkeys(names))
    return (
        distinct if as_labels(distinct).dtype == object else sorted(distinct, key=lambda own: cast(int, own))
    )


def _require(condition: object, message: str) -> None:
    if not condition:
        raise LandscapeError(message)


def _finite(values: object, what: str) -> np.ndarray:
    try:
        _require(not np.iscomplexobj(cast(ArrayLike, values)), f"{what} must be real")
        array = np.array(values, float)
    except (TypeError, ValueError):
        raise LandscapeError(f"{what} must be a regular array of numbers") from None
    _require(np.isfinite(array).all(), f"{what} must be finite")
    return array


def _pairs(
    given: Matrix | None,
    what: str,
    meaning: Literal["graph", "ising", "bqm"],
    more: list[Hashable] | None = None,
) -> tuple[int, Arrays, list[Hashable]]:
    """The number of nodes, the arrays, and the user's nodes. `more` are nodes that may have no edge."""

    def error(_: int | None, cause: str) -> LandscapeError:
        return LandscapeError(f"{what}: {cause}")

    if isinstance(given, Mapping) and not _is(given, "networkx", "Graph"):
        _require(
            all(isinstance(key, tuple) and len(key) == 2 for key in given),
            f"the keys of {what} must be pairs",
        )
        nodes = _in_order([*(node for key in given for node in key), *(more or ())])
        place = {node: k for k, node in enumerate(nodes)}
        pairs = np.array([[place[node] for node in key] for key in given], np.int32).reshape(-1, 2)
        found = Listing(
            "", as_labels(nodes), pairs, _finite(list(given.values()), what), np.zeros(len(pairs), int)
        )
    elif _is(given, "networkx", "Graph"):
        graph = cast("Graph", given)
        found, nodes = networkx_graph.entries(graph, "", error, listing.Reading(meaning)), list(graph)
    else:
        values = sparse.csr_array(given) if sparse.issparse(given) else _finite(given, what)
        found = matrix.entries(values, "", error)
        nodes = found.labels.tolist()
        _require(meaning != "graph" or not values.diagonal().any(), f"{what} must have zeros on the diagonal")
    _require(not more or set(more) <= set(nodes), f"fields names a spin that is not among the {what}")
    return len(nodes), listing.arrays(found, listing.Reading(meaning), error) | labelled(found.labels), nodes
