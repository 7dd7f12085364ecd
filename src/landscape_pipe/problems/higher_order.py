"""Energies with terms of any order: products of spins, and conjunctions of literals.

A literal is a variable, counted from 1, and is negative if the variable is negated. It is true if its sign is
that of the variable's spin.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from landscape_pipe.core.jit import U, inline
from landscape_pipe.core.limits import MOST_EDGES
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.graph import pattern
from landscape_pipe.problems.instance import Arrays
from landscape_pipe.problems.rounding import Energy, exact_grid, sum_of_terms
from landscape_pipe.problems.spin_model import MAGNETISATION, observe_magnetisation
from landscape_pipe.problems.units import in_raw_units
from landscape_pipe.spaces.spins import Spins


class Occurrences(NamedTuple):
    """Variable i is in the `terms` from `starts[i]` to the next, with these `signs` and `weights`."""

    starts: np.ndarray
    terms: np.ndarray
    signs: np.ndarray
    weights: np.ndarray


@inline
def _delta_of_products(
    data: Occurrences, spins: np.ndarray, products: np.ndarray, site: int, _: int
) -> float:
    """A flip changes the sign of each product that the spin is in. The weights hold the factor 2."""
    change = 0.0
    for k in range(data.starts[site], data.starts[site + U(1)]):
        change -= data.weights[k] * products[data.terms[k]]
    return change


@inline
def _flip_products(data: Occurrences, spins: np.ndarray, products: np.ndarray, site: int, _: int) -> None:
    spins[site] = -spins[site]
    for k in range(data.starts[site], data.starts[site + U(1)]):
        products[data.terms[k]] = -products[data.terms[k]]


@inline
def _delta_of_conjunctions(
    data: Occurrences, spins: np.ndarray, false_literals: np.ndarray, site: int, _: int
) -> float:
    """A flip adds the terms that lose their last false literal, and removes those that get their first."""
    change = 0.0
    spin = spins[site]
    for k in range(data.starts[site], data.starts[site + U(1)]):
        before = false_literals[data.terms[k]]
        after = before + data.signs[k] * spin  # one more if this literal was true, and else one fewer
        change += data.weights[k] * (int(after == 0) - int(before == 0))  # no branch, for speed
    return change


@inline
def _flip_conjunctions(
    data: Occurrences, spins: np.ndarray, false_literals: np.ndarray, site: int, _: int
) -> None:
    spin = spins[site]
    spins[site] = -spin
    for k in range(data.starts[site], data.starts[site + U(1)]):
        false_literals[data.terms[k]] += data.signs[k] * spin


class Terms(Problem):
    """What products and conjunctions have in common. A flip looks at each term that its spin is in.

    Args:
        matrix: A row for each term and a column for each variable: +1 if the term has the variable, and −1
            if it has its negation. An empty row is a constant.
        weights: The physical weight of each term.
    """

    matrix: sparse.csr_array
    """Without the constants."""
    weights: np.ndarray
    """Of its rows, in raw units."""

    observables = MAGNETISATION
    observe = staticmethod(observe_magnetisation)
    freezes_abruptly = True

    def __init__(self, matrix: sparse.csr_array, weights: np.ndarray) -> None:
        _, size = matrix.shape
        self.space = Spins(size)
        matrix.eliminate_zeros()
        is_constant = np.diff(matrix.indptr) == 0
        self._constants = weights[is_constant]
        self._given_weights = weights[~is_constant]
        self.matrix = matrix[np.flatnonzero(~is_constant)]
        self.weights, self.unit, self.discrete = in_raw_units(self._given_weights)

        by_variable = sparse.csc_array(self.matrix)
        terms = by_variable.indices.astype(np.uint32)
        self.data = Occurrences(
            starts=by_variable.indptr.astype(np.uint32),
            terms=terms,
            signs=by_variable.data.astype(np.int8),
            weights=self.weights[terms],
        )
        self.nanoseconds = 20 + 3 * by_variable.nnz / self.size  # a fixed cost, and one for each term

    @cached_property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        orders = np.diff(self.matrix.indptr)
        if np.sum(orders**2.0) > 2 * MOST_EDGES:  # too many pairs to list
            return super().neighbours
        shared_terms = sparse.csr_array(abs(self.matrix).T @ abs(self.matrix))
        return pattern(shared_terms)

    @cached_property
    def grid(self) -> float:
        return 1.0 if self.discrete else exact_grid(self.weights)

    def _false_literals(self, state: np.ndarray) -> np.ndarray:
        """Count the literals of each term that the state contradicts."""
        orders = np.diff(self.matrix.indptr)
        true_minus_false = self.matrix @ state.astype(np.int32)
        return (orders - true_minus_false) // 2


class Products(Terms):
    """E = Σ c Π s, for spins s = ±1. The cache holds each product.

    Args:
        size: The number of spins.
        arrays: The terms, as `term_arrays` returns them.
    """

    delta = staticmethod(_delta_of_products)
    apply = staticmethod(_flip_products)
    fitness = staticmethod(_delta_of_products)

    def __init__(self, size: int, arrays: Arrays) -> None:
        matrix = _incidence(size, arrays["orders"], arrays["literals"])
        matrix.data %= 2  # s² = 1
        # A flip changes a term by 2c. With that as its weight, every ΔE is a sum of weights.
        super().__init__(matrix, 2 * arrays["coefficients"])
        self.offset = float(self._constants.sum()) / 2

    def cache(self, state: np.ndarray) -> np.ndarray:
        down_spins = self._false_literals(state)
        return (1 - 2 * (down_spins % 2)).astype(np.int8)

    def raw_energy(self, state: np.ndarray) -> float:
        return float(np.sum(self.weights * self.cache(state))) / 2

    def evaluate(self, state: np.ndarray) -> Energy:
        return sum_of_terms(np.append(self._constants, self._given_weights * self.cache(state)) / 2)


class Conjunctions(Terms):
    """E = Σ c over the terms whose literals are all true. The cache counts each term's false literals.

    A product of binary variables is such a term. So is a broken clause, with its literals negated.

    Args:
        size: The number of variables. The spin +1 means true.
        arrays: The terms, as `term_arrays` returns them.
        negate: Whether to negate every literal, so that the terms are clauses, which cost c if they fail.
    """

    delta = staticmethod(_delta_of_conjunctions)
    apply = staticmethod(_flip_conjunctions)
    fitness = staticmethod(_delta_of_conjunctions)

    def __init__(self, size: int, arrays: Arrays, negate: bool) -> None:
        literals = -arrays["literals"] if negate else arrays["literals"]
        plain = _incidence(size, arrays["orders"], literals).sign()
        negated = _incidence(size, arrays["orders"], -literals).sign()
        # A term with both a variable and its negation is never true.
        possible = np.flatnonzero(plain.multiply(negated).sum(axis=1) == 0)
        super().__init__(sparse.csr_array(plain - negated)[possible], arrays["coefficients"][possible])
        self.offset = float(self._constants.sum())

    def cache(self, state: np.ndarray) -> np.ndarray:
        return self._false_literals(state).astype(np.int32)

    def raw_energy(self, state: np.ndarray) -> float:
        return float(self.weights[self._false_literals(state) == 0].sum())

    def evaluate(self, state: np.ndarray) -> Energy:
        true_terms = self._false_literals(state) == 0
        return sum_of_terms(np.append(self._constants, self._given_weights[true_terms]))


def _incidence(size: int, orders: np.ndarray, literals: np.ndarray) -> sparse.csr_array:
    """Count how often each term has each variable as a positive literal."""
    positive = literals > 0
    terms = np.repeat(np.arange(len(orders)), orders)[positive]
    variables = literals[positive] - 1
    ones = np.ones(len(terms), np.int32)
    return sparse.csr_array((ones, (terms, variables)), shape=(len(orders), size))


def term_arrays(orders: np.ndarray, literals: np.ndarray, coefficients: np.ndarray) -> Arrays:
    """Put terms into the form in which an instance keeps them.

    Args:
        orders: The number of literals in each term.
        literals: The literals of all terms in turn.
        coefficients: The weight of each term.

    Returns:
        The three arrays, under the names and types of `instances.zarr`.
    """
    return {
        "orders": np.asarray(orders, np.int32),
        "literals": np.asarray(literals, np.int32).ravel(),
        "coefficients": np.asarray(coefficients, float),
    }
