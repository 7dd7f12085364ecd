"""Problems from NumPy and SciPy arrays, pandas objects, dicts, networkx graphs and dimod models.

A matrix of couplings or edge weights may be symmetric or one triangle, and a dict may have each pair in one
order or all in both; either way each pair counts once. A DataFrame is read as its CSV file would be.
"""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import JsonValue

from landscape_pipe.api.objects import as_pandas, blaming, finite, in_order, is_instance, require
from landscape_pipe.api.pairs import Matrix, read_pairs
from landscape_pipe.core.limits import MOST_COLORS
from landscape_pipe.formats import dimod_model, frames, listing
from landscape_pipe.formats.labels import as_labels, plain
from landscape_pipe.problems.higher_order import term_arrays
from landscape_pipe.problems.instance import Instance, labelled

if TYPE_CHECKING:
    from dimod import BinaryPolynomial, BinaryQuadraticModel


def ising(
    couplings: Matrix, fields: ArrayLike | Mapping[Hashable, float] | None = None, *, name: str = "ising"
) -> Instance:
    """Make the Ising model E = −Σ J s s − Σ h s, for spins s = ±1. A positive J is ferromagnetic.

    Args:
        couplings: J, as a NumPy or SciPy matrix, a DataFrame, a dict such as `{("a", "b"): 1}`, or a networkx
            graph with weights. A matrix has zeros on its diagonal, and is symmetric or one triangle. Either
            way each pair counts once.
        fields: h, as one number for each spin, or as a dict or Series by the spins' names. Default: none.
        name: What results and messages call the problem.

    Returns:
        The problem, to pass to an analysis such as `lp.density`. Its `labels` give the order of the spins.

    >>> ising([[0, 1], [1, 0]], fields=[0.5, 0]).variables
    2
    >>> ising({("a", "b"): 1}, fields={"c": 0.5}).labels.tolist()
    ['a', 'b', 'c']
    """
    given_fields = as_pandas(fields, one_column=True)
    spins_with_fields = list(given_fields) if isinstance(given_fields, Mapping) else []
    if isinstance(given_fields, pd.Series) and not frames.only_counts(given_fields.index):
        spins_with_fields = list(given_fields.index)
    pairs = read_pairs(couplings, "couplings", "ising", spins_with_fields, fields_given=fields is not None)
    require(
        pairs.has_rows_of_fields or not pairs.arrays["fields"].any(),
        "couplings must have zeros on the diagonal, which only shifts the energy: "
        "use np.fill_diagonal(J, 0). For fields, use lp.ising(J, fields)",
    )
    if given_fields is not None:
        require(
            not pairs.arrays["fields"].any(), "couplings has rows `i i h` for the fields; leave out fields"
        )
        pairs.arrays["fields"] = _fields_in_order(given_fields, pairs.nodes)
    return pairs.instance("ising", {}, name)


def _fields_in_order(fields: object, spins: list[Hashable]) -> np.ndarray:
    if isinstance(fields, pd.Series):
        fields = frames.values_of(fields, spins, "fields")
    if not isinstance(fields, Mapping):
        values = finite(fields, "fields")
        require(
            values.shape == (len(spins),), f"fields must have one entry for each of the {len(spins)} spins"
        )
        return values
    place_of = {spin: place for place, spin in enumerate(spins)}
    values = np.zeros(len(spins))
    given = finite(list(fields.values()), "fields")
    require(given.ndim == 1, "fields must have one number for each spin")
    for spin, value in zip(fields, given, strict=True):
        place = place_of.get(spin, place_of.get(plain(spin)))
        require(place is not None, f"fields names a spin that is not among the couplings: {plain(spin)!r}")
        values[place] = value
    return values


def qubo(biases: Matrix, *, name: str = "qubo") -> Instance:
    """Make the quadratic binary problem E = xᵀQx, for variables x of 0 and 1.

    Args:
        biases: Q, as a NumPy or SciPy matrix, a DataFrame, a dict such as `{("a", "b"): 2}`, or a networkx
            graph. It is taken as it stands: the entries (i, j) and (j, i) add up, and (i, i) is linear.
        name: What results and messages call the problem.

    Returns:
        The problem, to pass to an analysis such as `lp.optimize`. Its `labels` give the order of the x.

    >>> qubo({("a", "a"): -1, ("a", "b"): 2}).variables
    2
    """
    return read_pairs(biases, "biases", "bqm").instance("bqm", {"vartype": "binary"}, name)


def maxcut(weights: Matrix, *, name: str = "maxcut") -> Instance:
    """Make the problem of the maximum cut: E = −(the weight of the edges between two sides of any sizes).

    Args:
        weights: The graph, as a NumPy or SciPy matrix, a DataFrame, a dict by pairs, or a networkx graph. A
            matrix has zeros on its diagonal, and is symmetric or one triangle. Each edge counts once.
        name: What results and messages call the problem.

    Returns:
        The problem, to pass to an analysis such as `lp.optimize`. A sample has ±1 for the side of each node.

    >>> maxcut([[0, 1, 2], [0, 0, 3], [0, 0, 0]]).variables
    3
    """
    return read_pairs(weights, "weights", "graph").instance("maxcut", {}, name)


def bipartition(weights: Matrix, *, name: str = "bipartition") -> Instance:
    """Make the problem of halving a graph: E = the weight of the edges between two sides of equal size.

    With an odd number of nodes, the sides differ by one.

    Args:
        weights: The graph, as a NumPy or SciPy matrix, a DataFrame, a dict by pairs, or a networkx graph. A
            matrix has zeros on its diagonal, and is symmetric or one triangle. Each edge counts once.
        name: What results and messages call the problem.

    Returns:
        The problem, to pass to an analysis such as `lp.optimize`. A sample has 0 or 1 for each node.

    >>> bipartition(1 - np.eye(4)).variables
    4
    """
    return read_pairs(weights, "weights", "graph").instance("bipartition", {}, name)


def coloring(adjacency: Matrix, colors: int, *, name: str = "coloring") -> Instance:
    """Make the problem of colouring a graph: E = the number of edges whose ends have the same colour.

    Args:
        adjacency: The graph, as a NumPy or SciPy matrix, a DataFrame, a dict by pairs, or a networkx graph.
            A matrix has zeros on its diagonal. Every edge counts 1, whatever its weight.
        colors: The number of colours.
        name: What results and messages call the problem.

    Returns:
        The problem, to pass to an analysis such as `lp.optimize`. A sample has each node's colour, from 0.

    >>> coloring(1 - np.eye(3), colors=3).variables
    3
    """
    require(colors in range(2, MOST_COLORS + 1), f"colors must be a whole number from 2 to {MOST_COLORS}")
    pairs = read_pairs(adjacency, "adjacency", "graph", weighted=False)
    return pairs.instance("coloring", {"colors": int(colors)}, name)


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
    if is_instance(model, "dimod", "BinaryPolynomial"):
        return _from_polynomial(cast("BinaryPolynomial", model), name)
    require(
        is_instance(model, "dimod", "BinaryQuadraticModel"),
        f"from_dimod takes a BinaryQuadraticModel or a BinaryPolynomial, not a {type(model).__name__}. "
        "For dicts use lp.qubo or lp.ising, and for a constrained model dimod.cqm_to_bqm",
    )
    found = dimod_model.entries(cast("BinaryQuadraticModel", model))
    arrays = listing.arrays(found, listing.Reading("bqm"), blaming("model")) | labelled(found.labels)
    options: dict[str, JsonValue] = {"vartype": found.vartype, "offset": found.offset}
    return Instance("bqm", len(found.labels), arrays, options, name=name)


def _from_polynomial(polynomial: "BinaryPolynomial", name: str) -> Instance:
    terms = [sorted(term, key=repr) for term in polynomial]  # a term is a set, which has no fixed order
    factors = [variable for term in terms for variable in term]
    variables = in_order(factors)
    require(len(variables) >= 2, "there must be at least 2 variables")
    literal_of = {variable: literal for literal, variable in enumerate(variables, 1)}
    arrays = term_arrays(
        orders=np.array([len(term) for term in terms]),
        literals=np.array([literal_of[variable] for variable in factors]),
        coefficients=finite(list(polynomial.values()), "biases"),
    )
    arrays |= labelled(as_labels(variables))
    return Instance(
        "polynomial", len(variables), arrays, {"vartype": polynomial.vartype.name.lower()}, name=name
    )
