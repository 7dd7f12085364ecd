"""The energy of Ising spins with any couplings and fields, which several kinds share.

The cache holds 2(ΣJs + h) for each site, which is called its local field here. Flipping the spin s changes
the energy by s times that, so a proposal costs one product. Only an accepted flip visits the neighbours, and
lowers the local field of each by 4Js. It does so in one of three ways, whichever is fastest for the graph.
"""

import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np

from landscape_pipe.core.aligned import VECTOR_BYTES, aligned_zeros
from landscape_pipe.core.jit import I32, U, compiled, inline
from landscape_pipe.problems.base import Data, Problem
from landscape_pipe.problems.graph import Rows, adjacency, equal_rows, pattern, rows
from landscape_pipe.problems.rounding import LARGEST_WHOLE, Energy, exact_grid, sum_of_terms
from landscape_pipe.problems.units import in_raw_units, narrowest_integer
from landscape_pipe.spaces.spins import Spins

MAGNETISATION = ("abs_m", "m2", "m4")
"""The observables |m|, m² and m⁴, where m is the magnetisation of a site."""
FEW_NEIGHBOURS = 8  # up to this many a site, all rows get one length and the loop over a row unrolls
DENSE_ABOVE = 0.15  # share of coupled pairs from which updating a whole row is faster
ALWAYS = -1  # as the last argument of `Problem.apply_if`


class FewNeighbours(NamedTuple):
    """The couplings of a graph in which no site has many neighbours."""

    neighbours: np.ndarray
    """The neighbours of each site in turn, in rows of one length."""
    updates: np.ndarray
    """Three rows a site: what each neighbour's local field gains if the spin flips up, stays, flips down."""
    row: tuple[int, ...]
    """As long as a row. The length of a tuple is part of its type, so the loop over a row unrolls."""


class Couplings(NamedTuple):
    """J by rows, and h, scaled such that flipping s changes the raw energy by s (ΣJs + h) / 2."""

    starts: np.ndarray
    neighbours: np.ndarray
    weights: np.ndarray
    fields: np.ndarray


@inline
def _delta(data: Data, spins: np.ndarray, local_fields: np.ndarray, site: int, _: int) -> float:
    return spins[site] * local_fields[site]


@inline
def _flip_sparse(data: Rows, spins: np.ndarray, local_fields: np.ndarray, site: int, _: int) -> None:
    starts, neighbours, couplings = data
    old_spin = spins[site]
    spins[site] = -old_spin
    k = U(starts[site])
    end = U(starts[site + U(1)])
    while k < end:
        local_fields[neighbours[k]] -= old_spin * couplings[k]
        k += U(1)


@inline
def _flip_few_if(
    data: FewNeighbours, spins: np.ndarray, local_fields: np.ndarray, site: int, _: int, wanted: int
) -> None:
    """Flip the spin if `wanted` is −1. If it is 0, do the same work with zeros, which spares a branch."""
    neighbours, updates, row = data
    degree = U(len(row))
    old_spin = spins[site] & wanted  # or 0
    spins[site] -= 2 * old_spin
    start = (U(3) * site + U(old_spin + 1)) * degree
    for k in range(degree):
        local_fields[neighbours[site * degree + k]] += updates[start + k]


@inline
def _flip_few(data: FewNeighbours, spins: np.ndarray, local_fields: np.ndarray, site: int, b: int) -> None:
    _flip_few_if(data, spins, local_fields, site, b, ALWAYS)


@inline
def _flip_dense(
    couplings: np.ndarray, spins: np.ndarray, local_fields: np.ndarray, site: int, _: int
) -> None:
    old_spin = spins[site]
    spins[site] = -old_spin
    for other in range(U(len(local_fields))):
        local_fields[other] -= old_spin * couplings[site, other]


def _add_rows(couplings: np.ndarray, states: np.ndarray, products: np.ndarray) -> None:
    """Multiply states by a symmetric matrix. Unlike BLAS, this rounds alike on any number of threads."""
    for k in range(len(states)):
        for site in range(len(couplings)):
            spin = float(states[k, site])
            for other in range(U(couplings.shape[1])):
                products[k, other] += spin * couplings[site, other]


@inline
def note_magnetisation(m: float, values: np.ndarray, first: int) -> None:
    """Fill in the observables of `MAGNETISATION`.

    Args:
        m: The magnetisation of a site.
        values: The array of observables, which is changed.
        first: The place in it of the first of the three. If another place follows them, it gets m itself.
    """
    values[first] = abs(m)
    values[first + 1] = m * m
    values[first + 2] = m * m * (m * m)
    if len(values) > first + 3:
        values[first + 3] = m


@inline
def observe_magnetisation(data: Data, spins: np.ndarray, values: np.ndarray) -> None:
    """Measure the magnetisation of Ising spins. This is a `Problem.observe`.

    Args:
        data: Not used.
        spins: The state.
        values: Receives the observables of `MAGNETISATION`.
    """
    total = I32(0)
    for site in range(U(len(spins))):
        total = I32(total + spins[site])
    note_magnetisation(total / len(spins), values, 0)


class SpinModel(Problem):
    """E = offset − Σ J s s − Σ h s, for spins s = ±1.

    Args:
        size: The number of spins.
        edges: A row with the two spins of each coupled pair. Each pair counts once.
        couplings: J of each pair.
        fields: h of each spin; by default zero.
        offset: A constant to add.
    """

    delta = staticmethod(_delta)
    fitness = staticmethod(_delta)
    observables = MAGNETISATION
    observe = staticmethod(observe_magnetisation)

    def __init__(
        self,
        size: int,
        edges: np.ndarray,
        couplings: np.ndarray,
        fields: np.ndarray | None = None,
        offset: float = 0.0,
    ) -> None:
        self.space = Spins(size)
        self.offset = offset
        self._edges = edges
        self._given_couplings = couplings
        self._given_fields = np.zeros(size) if fields is None else fields

        raw, self.unit, self.discrete = in_raw_units(np.concatenate([couplings, self._given_fields]))
        raw_couplings, raw_fields = raw[: len(couplings)], raw[len(couplings) :]
        self._matrix = adjacency(size, edges, 4.0 * raw_couplings)  # 4J
        self._fields = 2.0 * raw_fields  # 2h
        self._dense: np.ndarray | None = None  # 4J in full rows, if most pairs are coupled
        self._dtype: type = np.float64  # of the local fields
        if self.discrete:
            self._take_level_spacing_as_unit()
            largest_update = np.abs(self._matrix.data).max(initial=0)
            self._dtype = narrowest_integer(max(self._strongest_field, largest_update))
        self.byte_deltas = self._dtype is np.int8
        self._padding = 0  # entries at the end of the cache that belong to no spin
        self._choose_flip()

    def _take_level_spacing_as_unit(self) -> None:
        """Enlarge the unit to the greatest common divisor of all ΔE, such as 4J on a square lattice.

        Any local field differs by multiples of the 4J from that in the state with all spins up.
        """
        fields_if_all_up = self._local_fields(np.ones(self.size))
        steps = np.concatenate([self._matrix.data, fields_if_all_up])
        spacing = int(np.gcd.reduce(steps.astype(np.int64))) or 1
        self._matrix.data = self._matrix.data / spacing
        self._fields = self._fields / spacing
        self.unit *= spacing

    @cached_property
    def _strongest_field(self) -> float:
        """The largest local field that any state has."""
        starts = self._matrix.indptr
        summed = np.append(0, np.cumsum(np.abs(self._matrix.data), dtype=np.int64))
        return float(((summed[starts[1:]] - summed[starts[:-1]]) / 2 + np.abs(self._fields)).max())

    def _choose_flip(self) -> None:
        """Set `data` and `apply` to the form that is fastest for this graph, and estimate what it costs."""
        matrix = self._matrix
        mean_degree = matrix.nnz / self.size
        # The nanoseconds that a proposal takes without its flip: to draw it, judge it and count it.
        if self.byte_deltas:
            overhead = 10
        elif self.discrete:
            overhead = 14
        else:
            overhead = 35

        if np.diff(matrix.indptr).max() <= FEW_NEIGHBOURS:
            neighbours, weights = equal_rows(matrix, self._dtype)
            _, row_length = weights.shape
            updates = np.stack([weights, 0 * weights, -weights], axis=1)
            self.data = FewNeighbours(neighbours.ravel(), updates.ravel(), (0,) * row_length)
            self.apply = _flip_few
            self.apply_if = _flip_few_if
            self.flip_nanoseconds = mean_degree
            self.nanoseconds = overhead + mean_degree
        elif matrix.nnz > DENSE_ABOVE * self.size**2:
            # Rows are padded to whole vectors, so that the update has no scalar remainder.
            entry_bytes = np.dtype(self._dtype).itemsize
            self._padding = -self.size % (VECTOR_BYTES // entry_bytes)
            self.data = self._dense = aligned_zeros((self.size, self.size + self._padding), self._dtype)
            self.data[np.repeat(np.arange(self.size), np.diff(matrix.indptr)), matrix.indices] = matrix.data
            self.apply = _flip_dense
            self.flip_nanoseconds = 4 + self.size * entry_bytes / 100
            self.nanoseconds = overhead + 8 + self.size * entry_bytes / 40
        else:
            self.data = rows(matrix, self._dtype)
            self.apply = _flip_sparse
            self.flip_nanoseconds = 4 + mean_degree / 2
            self.nanoseconds = overhead + 12 + mean_degree / 4

    @cached_property
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        return pattern(self._matrix)

    @cached_property
    def extremal(self) -> Problem:
        """The same problem with the rows that need the least memory, for which extremal steps wait."""
        if not isinstance(self.data, FewNeighbours):
            return self
        compact = copy.copy(self)
        compact.data = Rows(*self.neighbours, self._matrix.data.astype(self._dtype))
        compact.apply = _flip_sparse
        compact.apply_if = None
        return compact

    @cached_property
    def couplings(self) -> Couplings:
        """J and h for the kernels that move many walkers at once."""
        dtype = self._coupling_type
        return Couplings(*rows(self._matrix, dtype), (2 * self._fields).astype(dtype))

    @property
    def _coupling_type(self) -> type:
        """Holds twice any local field, in 16 bits at least."""
        return narrowest_integer(max(2 * self._strongest_field, 128)) if self.discrete else np.float64

    @property
    def coupling_bytes(self) -> int:
        """The size of the weights in `couplings`."""
        return self._matrix.nnz * np.dtype(self._coupling_type).itemsize

    def range_of_terms(self) -> tuple[float, float]:
        """Find the weakest and the strongest of all couplings and fields.

        Returns:
            By how much a flip changes each of the two terms, in raw units; 1 and 1 if there are no terms.
        """
        changes = np.abs(np.concatenate([self._matrix.data / 2, self._fields[self._fields != 0]]))
        return (float(changes.min()), float(changes.max())) if len(changes) else (1.0, 1.0)

    def raw_energy(self, state: np.ndarray) -> float:
        # The matrix holds 4J, and each pair twice; the fields hold 2h.
        return float(-np.sum(state * (self._product(state) / 8 + self._fields / 2)))

    def evaluate(self, state: np.ndarray) -> Energy:
        if self._is_exact:
            return Energy(self.offset + self.unit * self.raw_energy(state), 0.0)
        return sum_of_terms(self._terms(state))

    def _terms(self, state: np.ndarray) -> np.ndarray:
        """List the terms of the physical energy, from the coefficients as they were given."""
        tails, heads = self._edges.T
        products = state.take(tails) * state.take(heads)
        terms = [[self.offset], self._given_couplings * -products, self._given_fields * -state]
        return np.concatenate(terms, dtype=float)

    @cached_property
    def _is_exact(self) -> bool:
        """Whether the raw energy, which is quicker to compute, gives the physical one without rounding."""
        all_up = np.ones(self.size, np.int8)
        return self.grid > 0 and exact_grid(self._terms(all_up)) > 0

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
        magnitude = np.abs(couplings).sum() + 4 * np.abs(self._given_fields).sum()
        return bool(not self.grid and whole.all() and magnitude >= LARGEST_WHOLE)

    def mean_energy(self) -> float:
        return 0.0

    def cache(self, state: np.ndarray) -> np.ndarray:
        """Also takes many states, with a row for each, and gives their caches likewise."""
        cache: np.ndarray = np.zeros((*state.shape[:-1], self.size + self._padding), self._dtype)
        cache[..., : self.size] = self._local_fields(state)
        return cache

    def _local_fields(self, state: np.ndarray) -> np.ndarray:
        return self._product(state) / 2 + self._fields

    def _product(self, state: np.ndarray) -> np.ndarray:
        """4 Σ J s at each site, for one state or for a row each of many. Both ways give the same bits."""
        if self._dense is None:
            return (self._matrix @ state.T).T
        states = np.array(state, np.int8, order="C", ndmin=2)
        products = np.zeros((len(states), self.size + self._padding))
        compiled(_add_rows)(self._dense, states, products)
        return products[:, : self.size].reshape(state.shape)

    def flip_energies(self, states: np.ndarray, caches: np.ndarray) -> np.ndarray:
        """Read off what every flip would cost.

        Args:
            states: With a row for each.
            caches: Theirs.

        Returns:
            The raw ΔE over (state, site).
        """
        return np.multiply(states, caches[:, : self.size], dtype=float)

    def energies(self, states: np.ndarray, caches: np.ndarray) -> np.ndarray:
        """Do as `raw_energy` for many states whose caches are known.

        Args:
            states: With a row for each.
            caches: Theirs.

        Returns:
            The raw energy of each.
        """
        return -(states * (caches[:, : self.size] + self._fields)).sum(axis=1) / 4


def draw_couplings(rng: np.random.Generator, distribution: str, count: int) -> np.ndarray:
    """Draw independent couplings of unit size.

    Args:
        rng: The source of all random numbers.
        distribution: "ferro" (all 1), "pm1" (±1), "gaussian" (of variance 1) or "uniform" (from −1 to 1).
        count: How many to draw.

    Returns:
        The couplings J.
    """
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
