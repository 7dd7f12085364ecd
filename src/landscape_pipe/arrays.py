"""Problems from NumPy and SciPy arrays and from dimod models.

A matrix of couplings or edge weights may be symmetric or one triangle; either way each pair counts once.
"""

import sys
from typing import TYPE_CHECKING, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial.distance import squareform

from landscape_pipe.errors import LandscapeError
from landscape_pipe.limits import MOST_COLORS, MOST_EDGES, MOST_TOWNS, MOST_VARIABLES
from landscape_pipe.problems.instance import Arrays, Instance
from landscape_pipe.problems.tsp import count_towns

if TYPE_CHECKING:
    from dimod import BinaryQuadraticModel

Matrix: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix


def ising(couplings: Matrix, fields: ArrayLike | None = None, *, name: str = "ising") -> Instance:
    """E = −Σ J s s − Σ h s.

    >>> ising([[0, 1], [1, 0]], fields=[0.5, 0]).variables
    2
    """
    size, arrays = _pairs(couplings, "couplings")
    arrays["fields"] = np.zeros(size) if fields is None else _finite(fields, "fields")
    _require(arrays["fields"].shape == (size,), f"fields must have one entry for each of the {size} spins")
    return Instance("ising", size, arrays, name=name)


def maxcut(weights: Matrix, *, name: str = "maxcut") -> Instance:
    """E = −cut.

    >>> maxcut([[0, 1, 2], [0, 0, 3], [0, 0, 0]]).variables
    3
    """
    return Instance("maxcut", *_pairs(weights, "weights"), name=name)


def bipartition(weights: Matrix, *, name: str = "bipartition") -> Instance:
    """E = the weight of the edges between two sides of equal size.

    >>> bipartition(1 - np.eye(4)).variables
    4
    """
    return Instance("bipartition", *_pairs(weights, "weights"), name=name)


def coloring(adjacency: Matrix, colors: int, *, name: str = "coloring") -> Instance:
    """E = the number of edges whose ends have the same colour.

    >>> coloring(1 - np.eye(3), colors=3).variables
    3
    """
    _require(colors in range(2, MOST_COLORS + 1), f"colors must be a whole number from 2 to {MOST_COLORS}")
    size, arrays = _pairs(adjacency, "adjacency")
    arrays["weights"][:] = 1
    return Instance("coloring", size, arrays, {"colors": int(colors)}, name=name)


def tsp(
    points: ArrayLike | None = None,
    *,
    distances: ArrayLike | None = None,
    move: str = "two-bond",
    name: str = "tsp",
) -> Instance:
    """E = tour length, from rows of 2 or 3 coordinates or from a symmetric matrix of distances.

    >>> tsp([[0, 0], [0, 1], [1, 1], [1, 0]]).variables
    4
    """
    _require((points is None) != (distances is None), "give either points or distances")
    _require(move in ("two-bond", "swap"), "move must be 'two-bond' or 'swap'")
    if points is not None:
        table = _finite(points, "points")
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
    return Instance("tsp", count_towns(arrays), arrays, {"move": move}, name=name)


def from_dimod(model: "BinaryQuadraticModel", *, name: str = "bqm") -> Instance:
    """A `dimod.BinaryQuadraticModel`, with its offset. Variables keep the model's order.

    >>> import dimod
    >>> from_dimod(dimod.BQM({"a": 1}, {("a", "b"): -2}, 0, "BINARY")).variables
    2
    """
    _require(
        isinstance(model, getattr(sys.modules.get("dimod"), "BinaryQuadraticModel", ())),
        f"from_dimod takes a BinaryQuadraticModel, not a {type(model).__name__}; make one with "
        "dimod.BQM.from_qubo or from_ising from dicts, or with dimod.cqm_to_bqm from a constrained model",
    )
    fields, (i, j, biases), offset = cast(tuple, model.to_numpy_vectors(list(model.variables)))
    size, arrays = _pairs(
        sparse.coo_array((biases, (np.minimum(i, j), np.maximum(i, j))), (len(fields),) * 2), "biases"
    )
    options: dict = {"vartype": model.vartype.name.lower(), "offset": float(offset)}
    return Instance("bqm", size, arrays | {"fields": _finite(fields, "biases")}, options, name=name)


def _require(condition: object, message: str) -> None:
    if not condition:
        raise LandscapeError(message)


def _finite(values: ArrayLike, what: str) -> np.ndarray:
    try:
        _require(not np.iscomplexobj(values), f"{what} must be real")
        array = np.array(values, float)
    except (TypeError, ValueError):
        raise LandscapeError(f"{what} must be a regular array of numbers") from None
    _require(np.isfinite(array).all(), f"{what} must be finite")
    return array


def _pairs(given: Matrix, what: str) -> tuple[int, Arrays]:
    table: sparse.sparray = given if sparse.issparse(given) else _finite(given, what)
    shape = table.shape
    _require(
        len(shape) == 2 and shape[0] == shape[1], f"{what} must be a square matrix, not of shape {shape}"
    )
    _require(2 <= shape[0] <= MOST_VARIABLES, f"there must be from 2 to {MOST_VARIABLES:,} variables")
    matrix = sparse.csr_array(table, copy=True)
    matrix.data = _finite(matrix.data, what)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    _require(not matrix.diagonal().any(), f"{what} must have zeros on the diagonal")
    upper, lower = sparse.triu(matrix, format="csr"), sparse.triu(matrix.T, format="csr")
    if upper.nnz and lower.nnz:
        _require(
            abs(upper - lower).max() <= 1e-12 * abs(upper).max(), f"{what} must be symmetric or triangular"
        )
    pairs = (upper if upper.nnz else lower).sorted_indices().tocoo()
    _require(pairs.nnz <= MOST_EDGES, f"more than the limit of {MOST_EDGES:,} edges")
    return shape[0], {"edges": np.column_stack(pairs.coords).astype(np.int32), "weights": pairs.data}
