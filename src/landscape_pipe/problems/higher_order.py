"""Energies with terms of any order: products of spins, and conjunctions of literals."""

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
from landscape_pipe.problems.spin_model import SpinModel
from landscape_pipe.problems.units import common_unit, rough_unit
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
    data: Occurrences, spins: np.ndarray, false: np.ndarray, site: int, _: int
) -> float:
    change, spin = 0.0, spins[site]
    for k in range(data.starts[site], data.starts[site + U(1)]):
        more, count = data.signs[k] * spin, false[data.terms[k]]  # a true literal becomes false, and so on
        change += data.weights[k] * (int(count + more == 0) - int(count == 0))
    return change


@inline
def _flip_conjunctions(data: Occurrences, spins: np.ndarray, false: np.ndarray, site: int, _: int) -> None:
    spin = spins[site]
    spins[site] = -spin
    for k in range(data.starts[site], data.starts[site + U(1)]):
        false[data.terms[k]] += data.signs[k] * spin


class _Terms(Problem):
    """Each row of a `matrix` is a term, with ±1 for its variables. A flip looks at each of its terms."""

    observables, observe = SpinModel.observables, staticmethod(SpinModel.observe)

    def __init__(self, matrix: sparse.csr_array, weights: np.ndarray) -> None:
        matrix.eliminate_zeros()
        constant, unit = np.diff(matrix.indptr) == 0, common_unit(weights[np.diff(matrix.indptr) > 0])
        self.space, self._constant = Spins(matrix.shape[1]), float(weights[constant].sum())
        self._constants, self._given_weights = weights[constant], weights[~constant]
        self._matrix, weights = matrix[np.flatnonzero(~constant)], self._given_weights
        self.unit, self.discrete = unit or rough_unit(weights), bool(unit)
        self._weights = np.rint(weights / unit) if unit else weights / self.unit
        own = sparse.csc_array(self._matrix)
        starts, terms = own.indptr.astype(np.uint32), own.indices.astype(np.uint32)
        self.data = Occurrences(starts, terms, own.data.astype(np.int8), self._weights[terms])
        self.nanoseconds = 20 + 3 * own.nnz / self.size

    @cached_property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        if np.sum(np.diff(self._matrix.indptr) ** 2.0) > 2 * MOST_EDGES:
            return super().neighbours
        together = sparse.csr_array(abs(self._matrix).T @ abs(self._matrix))
        return pattern(together)

    @cached_property
    def grid(self) -> float:
        return 1.0 if self.discrete else exact_grid(self._weights)

    def _false(self, state: np.ndarray) -> np.ndarray:
        """The number of each term's literals that the state contradicts."""
        return (np.diff(self._matrix.indptr) - self._matrix @ state.astype(np.int32)) // 2


class Products(_Terms):
    """E = Σ c Π s. The cache holds each product."""

    fitness = staticmethod(_delta_of_products)

    def __init__(self, size: int, arrays: Arrays) -> None:
        matrix = _incidence(size, arrays["orders"], arrays["literals"])
        matrix.data %= 2  # s² = 1
        super().__init__(matrix, 2 * arrays["coefficients"])
        self.delta, self.apply, self.offset = _delta_of_products, _flip_products, self._constant / 2

    def cache(self, state: np.ndarray) -> np.ndarray:
        return (1 - 2 * (self._false(state) % 2)).astype(np.int8)

    def raw_energy(self, state: np.ndarray) -> float:
        return float(np.sum(self._weights * self.cache(state))) / 2

    def evaluate(self, state: np.ndarray) -> Energy:
        return sum_of_terms(np.append(self._constants, self._given_weights * self.cache(state)) / 2)


class Conjunctions(_Terms):
    """E = Σ c over the terms whose literals are all true (spin +1). The cache counts the false ones."""

    fitness = staticmethod(_delta_of_conjunctions)

    def __init__(self, size: int, arrays: Arrays, negate: bool) -> None:
        orders, literals = arrays["orders"], arrays["literals"] * (-1 if negate else 1)
        plain, negated = (_incidence(size, orders, literals, side).sign() for side in (1, -1))
        possible = np.flatnonzero(plain.multiply(negated).sum(axis=1) == 0)
        super().__init__(sparse.csr_array(plain - negated)[possible], arrays["coefficients"][possible])
        self.delta, self.apply, self.offset = _delta_of_conjunctions, _flip_conjunctions, self._constant

    def cache(self, state: np.ndarray) -> np.ndarray:
        return self._false(state).astype(np.int32)

    def raw_energy(self, state: np.ndarray) -> float:
        return float(self._weights[self._false(state) == 0].sum())

    def evaluate(self, state: np.ndarray) -> Energy:
        return sum_of_terms(np.append(self._constants, self._given_weights[self._false(state) == 0]))


def _incidence(size: int, orders: np.ndarray, literals: np.ndarray, side: int = 1) -> sparse.csr_array:
    """How often each term has each variable with this sign."""
    terms, own = np.repeat(np.arange(len(orders)), orders), side * literals > 0
    entries = np.ones(own.sum(), np.int32), (terms[own], np.abs(literals[own]) - 1)
    return sparse.csr_array(entries, (len(orders), size))


def term_arrays(orders: np.ndarray, literals: np.ndarray, coefficients: np.ndarray) -> Arrays:
    """Under the names and types of `instances.zarr`."""
    own = {"orders": np.asarray(orders, np.int32), "literals": np.asarray(literals, np.int32).ravel()}
    return own | {"coefficients": np.asarray(coefficients, float)}
