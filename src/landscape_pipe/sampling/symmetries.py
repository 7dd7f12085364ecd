"""The symmetric copies of a state, such as its mirror image, or the state with its colours renamed.

An ordered phase has as many copies as its state, and walkers do not get from one to another. So they must be
counted here. Symmetries that change the values of variables are known for each kind of problem. Those that
move variables to other places, as a rotation of a lattice does, are not. A state is therefore vouched for
only if no such symmetry can give it further copies.
"""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from landscape_pipe.core.identity import generator
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.higher_order import Conjunctions, Products
from landscape_pipe.problems.lattices.blume_capel import SpinOneModel
from landscape_pipe.problems.plugins.plugin import Plugin
from landscape_pipe.problems.spin_model import SpinModel
from landscape_pipe.sampling import parity
from landscape_pipe.sampling.guesses import values_of_a_variable
from landscape_pipe.spaces.colors import Colors

TRIAL_STATES = 64  # random states whose energy a symmetry must keep
MOST_SHUFFLED, MOST_GROUPED_STATES = (
    20_000,
    4096,
)  # variables of a plug-in without `copies`, and states to try


class Copies(ABC):
    """A state and all its symmetric copies."""

    ln_count: float
    """The logarithm of their number."""

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """Pick one of them.

        Args:
            rng: The source of the choice, which is uniform.

        Returns:
            A new state.
        """

    @abstractmethod
    def distances(self, states: np.ndarray) -> np.ndarray:
        """Measure how far states are from the nearest copy.

        Args:
            states: Over (entry of the state, walker).

        Returns:
            For each walker, the share of its variables or terms that differ. It is 0 for a copy.
        """


class Listed(Copies):
    """Copies that are few enough to be written out, one in each row."""

    def __init__(self, states: np.ndarray) -> None:
        self._states = np.unique(states, axis=0)
        self.ln_count = math.log(len(self._states))

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return rng.choice(self._states)

    def distances(self, states: np.ndarray) -> np.ndarray:
        return np.min([np.mean(states != copy[:, None], axis=0) for copy in self._states], axis=0)


class _FlippedClusters(Copies):
    """Ising spins: any connected cluster without a field can be flipped as a whole."""

    def __init__(self, state: np.ndarray, bonds: sparse.csr_array, fields: np.ndarray) -> None:
        self._state = state
        count, self._cluster_of = connected_components(bonds, directed=False)
        self._members = sparse.csr_array(
            (np.ones(len(state), np.int32), (self._cluster_of, np.arange(len(state))))
        )
        self._is_free = np.bincount(self._cluster_of, np.abs(fields), count) == 0
        self.ln_count = math.log(2) * int(self._is_free.sum())

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        flipped = self._is_free & (rng.random(len(self._is_free)) < 0.5)
        return np.where(flipped[self._cluster_of], -self._state, self._state)

    def distances(self, states: np.ndarray) -> np.ndarray:
        differing = self._members @ (states != self._state[:, None]).view(np.int8)
        agreeing = self._members.sum(axis=1)[:, None] - differing
        nearest = np.where(self._is_free[:, None], np.minimum(differing, agreeing), differing)
        return nearest.sum(axis=0) / len(self._state)


class _SameProducts(Copies):
    """Products of spins: all states in which each product has the same sign."""

    def __init__(self, state: np.ndarray, spins_of: sparse.csr_array, equations: parity.Equations) -> None:
        self._state = state
        self._spins_of = spins_of
        self._equations = equations
        self.ln_count = math.log(2) * equations.free_spins

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return self._state * self._equations.solution(rng.choice([-1, 1], len(self._state)))

    def distances(self, states: np.ndarray) -> np.ndarray:
        return np.mean(self._spins_of @ (states != self._state[:, None]).view(np.int8) % 2, axis=0)


class _RenamedColors(Copies):
    """Colours: all states that differ only in the names of their colours."""

    def __init__(self, state: np.ndarray, colors: int) -> None:
        self._state = state
        self._colors = colors
        self.ln_count = math.log(math.perm(colors, len(np.unique(state))))

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return rng.permutation(self._colors).astype(self._state.dtype)[self._state]

    def distances(self, states: np.ndarray) -> np.ndarray:
        size, walkers = states.shape
        first_cells = self._colors * np.arange(walkers)
        agreeing = np.zeros(walkers, int)
        is_used = np.zeros((walkers, self._colors), bool)
        present = np.unique(self._state)
        for color in present:  # its nodes are taken to have the colour that most of them have
            cells = states[self._state == color] + first_cells
            counts = np.bincount(cells.ravel(), minlength=walkers * self._colors).reshape(walkers, -1)
            agreeing += counts.max(axis=1)
            is_used[np.arange(walkers), counts.argmax(axis=1)] = True
        merged = len(present) - is_used.sum(axis=1)  # two colours that have become one are no renaming
        return (size - agreeing + merged) / size


def copies_of(problem: Problem, state: np.ndarray) -> Copies | None:
    """Find the symmetric copies of a state.

    Args:
        problem: Any problem.
        state: One of its states.

    Returns:
        The copies, or None if there may be others that cannot be counted.
    """
    if problem.space.continuous:
        return None
    if isinstance(problem, Plugin):
        return _of_plugin(problem, state)
    if isinstance(problem, SpinModel):
        return _of_spins(problem, state)
    if isinstance(problem, Products):
        return _of_products(problem, state)
    if isinstance(problem, Conjunctions):
        return _of_conjunctions(problem, state)
    if isinstance(problem, SpinOneModel):
        return _of_spin_ones(problem, state)
    if isinstance(problem.space, Colors):
        return _of_colors(problem, problem.space.colors, state)
    return None


def _of_plugin(problem: Plugin, state: np.ndarray) -> Copies | None:
    """Those that it declares. Otherwise they are known only for a uniform state of a mean-field model."""
    declared = problem.copies(state)
    if declared is not None:
        return Listed(np.vstack([state, declared]))
    values = values_of_a_variable(problem)
    if not len(values) or (state != state[0]).any() or not _has_only_uniform_copies(problem, state, values):
        return None

    def can_swap_with(value: int) -> bool:
        return keeps_energies(
            problem, lambda trial: np.select([trial == value, trial == state[0]], [state[0], value], trial)
        )

    return Listed(np.array([np.full_like(state, value) for value in values if can_swap_with(value)]))


def _has_only_uniform_copies(problem: Plugin, state: np.ndarray, values: np.ndarray) -> bool:
    """Whether the variables fall into a few groups, within which they can be shuffled at no cost.

    A symmetry must then treat each group as a whole, and the states that are uniform in each can be tried.
    """
    if problem.size > MOST_SHUFFLED:
        return False
    sites = np.arange(problem.size)
    energy = problem.raw_energy(state)
    changes = [
        [problem.raw_energy(np.where(sites == site, value, state)) - energy for value in values]
        for site in sites
    ]
    rounding = 1e-9 * np.abs(changes).max()
    if not rounding:
        return False
    _, group = np.unique(np.rint(np.array(changes) / rounding), axis=0, return_inverse=True)
    if len(values) ** (int(group.max()) + 1) > MOST_GROUPED_STATES:
        return False

    def shuffled(trial: np.ndarray) -> np.ndarray:
        result = trial.copy()
        result[np.argsort(group, kind="stable")] = trial[
            np.lexsort((generator(trial).random(len(trial)), group))
        ]
        return result

    grouped = (np.array(choice)[group] for choice in itertools.product(values, repeat=group.max() + 1))
    return keeps_energies(problem, shuffled) and not any(
        abs(problem.raw_energy(other) - energy) <= rounding for other in grouped if (other != other[0]).any()
    )


def _of_spins(problem: SpinModel, state: np.ndarray) -> Copies | None:
    starts, neighbours, weights, fields = problem.couplings
    bonds = sparse.csr_array((weights.astype(float), neighbours, starts), (problem.size, problem.size))
    bonds.eliminate_zeros()
    pairs = sparse.triu(bonds, 1, format="coo")
    is_satisfied = pairs.data * state[pairs.row] * state[pairs.col] > 0
    if _may_have_moved_copies(_ends_of(pairs), np.abs(pairs.data), is_satisfied, np.abs(fields)):
        return None
    _, cluster_of = connected_components(bonds, directed=False)
    is_pinned = (np.bincount(cluster_of) > 1) & (np.bincount(cluster_of, np.abs(fields)) > 0)
    if is_pinned.sum() > 1:  # each may have a mirror image that is nearly as low, and only one is tried
        return None
    return _FlippedClusters(state, bonds, fields)


def _of_spin_ones(problem: SpinOneModel, state: np.ndarray) -> Copies | None:
    """They are known for the state of zeros, and for states without a zero on a connected graph."""
    spins = state - 1.0
    if not spins.any():
        return Listed(state[None])
    parts, _ = connected_components(problem.couplings, directed=False)
    pairs = sparse.triu(problem.couplings, 1, format="coo")
    is_satisfied = pairs.data * spins[pairs.row] * spins[pairs.col] > 0
    if (
        parts > 1
        or not spins.all()
        or _may_have_moved_copies(_ends_of(pairs), np.abs(pairs.data), is_satisfied)
    ):
        return None
    if not problem.data.fields.any():
        return Listed(np.array([state, 2 - state]))
    # In a field the mirror image is a state of its own, and only that of a uniform state is tried.
    return Listed(state[None]) if (state == state[0]).all() else None


def _of_products(problem: Products, state: np.ndarray) -> Copies | None:
    spins_of, weights = parity.spins_and_weights(problem)
    if _may_have_moved_copies(spins_of, np.abs(weights), weights * problem.cache(state) < 0):
        return None
    equations = parity.neutral_flips(spins_of, weights)
    return _SameProducts(state, spins_of[np.flatnonzero(weights)], equations) if equations.complete else None


def _of_conjunctions(problem: Conjunctions, state: np.ndarray) -> Copies | None:
    if not _has_distinct_variables(problem):
        return None
    return Listed(np.array([state, -state] if keeps_energies(problem, np.negative) else [state]))


def _of_colors(problem: Problem, colors: int, state: np.ndarray) -> Copies | None:
    """All parts of a graph could be renamed apart, and only those of a single node do so as they walk."""
    _, part_of = connected_components(_graph(problem), directed=False)
    renaming = np.roll(np.arange(colors, dtype=state.dtype), 1)
    if np.count_nonzero(np.bincount(part_of) > 1) > 1 or not keeps_energies(problem, renaming.take):
        return None
    if (state != state[0]).any() and not _has_distinct_variables(problem):
        return None
    return _RenamedColors(state, colors)


def keeps_energies(problem: Problem, transform: Callable[[np.ndarray], np.ndarray]) -> bool:
    """Try a supposed symmetry on random states.

    Args:
        problem: Any problem.
        transform: Makes another state from a state.

    Returns:
        Whether it changed none of their energies.
    """
    trials = [problem.random_state(generator("symmetry", k)) for k in range(TRIAL_STATES)]
    before = np.array([problem.raw_energy(trial) for trial in trials])
    after = np.array([problem.raw_energy(transform(trial).astype(trial.dtype)) for trial in trials])
    return bool(np.abs(after - before).max() <= 1e-12 * np.abs(before).max())


def _graph(problem: Problem) -> sparse.csr_array:
    """Joins the variables that share a term. It joins none if the problem does not list them."""
    starts, neighbours = problem.neighbours
    shape = (problem.size, problem.size)
    if not len(starts):
        return sparse.csr_array(shape)
    return sparse.csr_array((np.ones(len(neighbours)), neighbours, starts), shape)


def _ends_of(pairs: sparse.coo_array) -> sparse.csr_array:
    """A row for each pair, with an entry at each of its two variables."""
    ends = np.column_stack([pairs.row, pairs.col]).ravel()
    starts = 2 * np.arange(pairs.nnz + 1)
    return sparse.csr_array((np.ones(len(ends)), ends, starts), (pairs.nnz, pairs.shape[1]))


def _has_distinct_variables(problem: Problem) -> bool:
    """Whether the graph alone tells all its pairs of neighbours apart, so that no symmetry can move any."""
    pairs = sparse.triu(_graph(problem), 1, format="coo")
    all_different = np.arange(pairs.nnz)
    return pairs.nnz > 0 and not _may_have_moved_copies(_ends_of(pairs), np.ones(pairs.nnz), all_different)


def _may_have_moved_copies(
    variables_of: sparse.csr_array,
    strengths: np.ndarray,
    pattern: np.ndarray,
    fields: np.ndarray | None = None,
) -> bool:
    """Whether a symmetry that moves variables could change the `pattern` that a state has on the terms.

    Such a symmetry maps each term to one that looks alike: it has the same strength, its variables are in
    terms that look alike, and so on. These classes are split until they are stable (colour refinement).
    """
    terms, size = variables_of.shape
    incidence = sparse.csr_array(variables_of, dtype=np.uint64)
    hashes = generator("refinement").integers(0, 2**64, (2, max(terms, size)), np.uint64)

    def classes(labels: np.ndarray) -> np.ndarray:
        return np.unique(labels, return_inverse=True)[1]

    term_class = classes(strengths)
    variable_class = classes(np.zeros(size) if fields is None else fields)
    while True:
        count = term_class.max(initial=0)
        example = np.zeros(count + 1, pattern.dtype)
        example[term_class] = pattern
        if (example[term_class] == pattern).all():
            return False
        # Each class gets a random number, so that a sum of them, modulo 2⁶⁴, stands for a set of classes.
        variable_class = classes(hashes[0, variable_class] + incidence.T @ hashes[1, term_class])
        term_class = classes(hashes[1, term_class] + incidence @ hashes[0, variable_class])
        if term_class.max() == count:
            return True
