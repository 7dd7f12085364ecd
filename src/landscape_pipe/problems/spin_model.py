"""The energy of Ising spins with any couplings and fields, which several kinds share."""

import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np

from landscape_pipe.core.jit import I32, U, inline
from landscape_pipe.problems.base import Data, Problem
from landscape_pipe.problems.graph import Rows, adjacency, equal_rows, pattern, rows
from landscape_pipe.problems.rounding import LARGEST_WHOLE, Energy, exact_grid, sum_of_terms
from landscape_pipe.problems.units import common_unit, narrowest_integer, rough_unit
from landscape_pipe.spaces.spins import Spins

MAGNETISATION = ("abs_m", "m2", "m4")
FEW_NEIGHBOURS = 8
DENSE_ABOVE = 0.15  # share of coupled pairs from which updating a whole row is faster


class FewNeighbours(NamedTuple):
    """Rows of one length, and what a flip adds to each neighbour if the spin was down, stays, or was up."""

    neighbours: np.ndarray
    updates: np.ndarray
    row: tuple[int, ...]
    """As long as a row. The length of a tuple is part of its type, so the loop over a row unrolls."""


class Couplings(NamedTuple):
    """J by rows, and h, scaled such that flipping s changes the raw energy by s (ΣJs + h) / 2."""

    starts: np.ndarray
    neighbours: np.ndarray
    weights: np.ndarray
    fields: np.ndarray


@inline
def _delta(data: Data, spins: np.ndarray, local: np.ndarray, site: int, _: int) -> float:
    return spins[site] * local[site]


@inline
def _flip_sparse(data: Rows, spins: np.ndarray, local: np.ndarray, site: int, _: int) -> None:
    starts, neighbours, couplings = data
    sign = spins[site]
    spins[site] = -sign
    k, end = U(starts[site]), U(starts[site + U(1)])
    while k < end:
        local[neighbours[k]] -= sign * couplings[k]
        k += U(1)


@inline
def _flip_few(
    data: FewNeighbours, spins: np.ndarray, local: np.ndarray, site: int, _: int, wanted: int
) -> None:
    neighbours, updates, row = data
    degree = U(len(row))
    sign = spins[site] & wanted
    spins[site] -= 2 * sign
    start = (U(3) * site + U(sign + 1)) * degree
    for k in range(degree):
        local[neighbours[site * degree + k]] += updates[start + k]


@inline
def _flip_few_always(data: FewNeighbours, spins: np.ndarray, local: np.ndarray, site: int, b: int) -> None:
    _flip_few(data, spins, local, site, b, -1)


@inline
def _flip_dense(couplings: np.ndarray, spins: np.ndarray, local: np.ndarray, site: int, _: int) -> None:
    sign = spins[site]
    spins[site] = -sign
    for k in range(U(len(local))):
        local[k] -= sign * couplings[site, k]


@inline
def note_magnetisation(m: float, values: np.ndarray, first: int) -> None:
    """Fill in `MAGNETISATION`, from `first` on."""
    values[first], values[first + 1], values[first + 2] = abs(m), m * m, m * m * (m * m)


@inline
def _magnetisation(data: Data, spins: np.ndarray, values: np.ndarray) -> None:
    total = I32(0)
    for k in range(U(len(spins))):
        total = I32(total + spins[k])
    note_magnetisation(total / len(spins), values, 0)


class SpinModel(Problem):
    """E = offset − Σ J s s − Σ h s, with each pair of `edges` counted once and s = ±1."""

    fitness = staticmethod(_delta)
    observables, observe = MAGNETISATION, staticmethod(_magnetisation)

    def __init__(
        self,
        size: int,
        edges: np.ndarray,
        couplings: np.ndarray,
        fields: np.ndarray | None = None,
        offset: float = 0.0,
    ) -> None:
        self.space, self.offset = Spins(size), offset
        fields = np.zeros(size) if fields is None else fields
        self._edges, self._given_couplings, self._given_fields = edges, couplings, fields
        unit = common_unit(np.concatenate([couplings, fields]))
        if unit:
            couplings, fields = np.rint(couplings / unit), np.rint(fields / unit)
        else:
            self.unit = rough_unit(np.concatenate([couplings, fields]))
            couplings, fields = couplings / self.unit, fields / self.unit
        # The cache holds 2(ΣJs + h) for each site, which changes by 4J when a neighbour flips.
        matrix, fields = adjacency(size, edges, 4.0 * couplings), 2.0 * fields
        self._dtype: type = np.float64
        if unit:
            steps = np.concatenate([matrix.data, matrix.sum(axis=1) / 2 + fields])
            spacing = int(np.gcd.reduce(steps.astype(np.int64))) or 1
            matrix.data, fields = matrix.data / spacing, fields / spacing
            self.unit, self.discrete = unit * spacing, True
            strongest = (abs(matrix).sum(axis=1) / 2 + np.abs(fields)).max()
            self._dtype = narrowest_integer(max(strongest, np.abs(matrix.data).max(initial=0)))
        self._matrix, self._fields, self.byte_deltas = matrix, fields, self._dtype is np.int8

        self.delta, self._padding = _delta, 0
        degree = matrix.nnz / size
        counting = 10 if self.byte_deltas else 14 if self.discrete else 35  # ns, before the flip's own cost
        if np.diff(matrix.indptr).max() <= FEW_NEIGHBOURS:
            neighbours, weights = equal_rows(matrix, self._dtype)
            updates = np.stack([weights, 0 * weights, -weights], axis=1)
            self.data = FewNeighbours(neighbours.ravel(), updates.ravel(), (0,) * weights.shape[1])
            self.apply, self.apply_if = _flip_few_always, _flip_few
            self.nanoseconds = counting + degree
        elif matrix.nnz > DENSE_ABOVE * size**2:
            # Rows are padded to whole vectors, so that the update has no scalar remainder.
            self._padding = -size % (64 // np.dtype(self._dtype).itemsize)
            self.data = np.pad(matrix.astype(self._dtype).toarray(), [(0, 0), (0, self._padding)])
            self.apply = _flip_dense
            self.nanoseconds = counting + 8 + size * self.data.itemsize / 40
        else:
            self.data, self.apply = rows(matrix, self._dtype), _flip_sparse
            self.nanoseconds = counting + 12 + degree / 4

    @cached_property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        return pattern(self._matrix)

    @cached_property
    def extremal(self) -> Problem:
        """Extremal steps jump about and wait for memory, so they take the rows that need the least."""
        if not isinstance(self.data, FewNeighbours):
            return self
        own = copy.copy(self)
        own.data = Rows(*self.neighbours, self._matrix.data.astype(self._dtype))
        own.apply, own.apply_if = _flip_sparse, None
        return own

    @cached_property
    def couplings(self) -> Couplings:
        """For the kernels that walk many replicas at once."""
        largest = (abs(self._matrix).sum(axis=1) + 2 * np.abs(self._fields)).max()
        dtype = narrowest_integer(max(largest, 128)) if self.discrete else np.float64
        return Couplings(*rows(self._matrix, dtype), (2 * self._fields).astype(dtype))

    def raw_energy(self, state: np.ndarray) -> float:
        return float(-np.sum(state * (self._matrix @ state / 8 + self._fields / 2)))

    def evaluate(self, state: np.ndarray) -> Energy:
        if self._is_exact:
            return Energy(self.offset + self.unit * self.raw_energy(state), 0.0)
        return sum_of_terms(self._terms(state))

    def _terms(self, state: np.ndarray) -> np.ndarray:
        """The physical energy's, from the coefficients as they were given."""
        products = state.take(self._edges[:, 0]) * state.take(self._edges[:, 1])
        terms = [[self.offset], self._given_couplings * -products, self._given_fields * -state]
        return np.concatenate(terms, dtype=float)

    @cached_property
    def _is_exact(self) -> bool:
        """Whether the raw energy, which is quicker to compute, gives the physical one without rounding."""
        return self.grid > 0 and exact_grid(self._terms(np.ones(self.size, np.int8))) > 0

    @cached_property
    def grid(self) -> float:
        if self.discrete:
            return 1.0
        return exact_grid(np.concatenate([self._given_couplings, self._given_fields])) / self.unit

    @property
    def loses_whole_digits(self) -> bool:
        """Whether all couplings are whole numbers, but so large that their sums are rounded."""
        couplings = 4 * self._given_couplings  # those of binary variables have been divided by 4
        whole = (couplings == np.rint(couplings)) & (np.abs(couplings) < 4 * LARGEST_WHOLE)
        size = np.abs(couplings).sum() + 4 * np.abs(self._given_fields).sum()
        return bool(not self.grid and whole.all() and size >= LARGEST_WHOLE)

    def mean_energy(self) -> float:
        return 0.0

    def cache(self, state: np.ndarray) -> np.ndarray:
        return np.pad((self._matrix @ state / 2 + self._fields).astype(self._dtype), (0, self._padding))


def draw_couplings(rng: np.random.Generator, distribution: str, count: int) -> np.ndarray:
    """Independent J of unit size."""
    match distribution:
        case "ferro":
            return np.ones(count)
        case "pm1":
            return rng.choice([-1.0, 1.0], count)
        case "gaussian":
            return rng.standard_normal(count)
        case "uniform":
            return rng.uniform(-1, 1, count)
    raise ValueError(f"unknown couplings {distribution!r}")
