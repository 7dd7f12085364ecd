"""Turn each state into a random one of its symmetric copies.

Walkers do not get from an ordered state to its mirror image, so chance decides how a population divides among
the copies. A random symmetry makes that division fair, and leaves Boltzmann's distribution as it is.
Symmetries that move variables, such as the rotations of a lattice, are left to the many populations.
"""

import functools
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.stats import ortho_group

from landscape_pipe.core.identity import generator
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.higher_order import Products
from landscape_pipe.problems.plugins.plugin import Plugin
from landscape_pipe.problems.spin_model import SpinModel
from landscape_pipe.sampling import parity
from landscape_pipe.sampling.guesses import values_of_a_variable
from landscape_pipe.sampling.symmetries import keeps_energies
from landscape_pipe.spaces.colors import Colors
from landscape_pipe.spaces.partitions import Partitions
from landscape_pipe.spaces.positions import Positions
from landscape_pipe.spaces.spins import Spins
from landscape_pipe.spaces.vectors import Vectors

Shuffle: TypeAlias = Callable[[np.ndarray, np.random.Generator], np.ndarray]
"""Applies a random symmetry to each row of states, and returns the new ones."""
MOST_FLIP_PATTERNS = 256  # from which the flips that change no product are combined


@functools.lru_cache(maxsize=4)
def shuffle_for(problem: Problem) -> Shuffle:
    """Find the symmetries of a problem that change the values of its variables.

    Args:
        problem: Any.

    Returns:
        A function that applies a random one. Some were only tried on random states: see `fair_copies`.
    """
    for shuffle in _candidates(problem):
        if keeps_energies(problem, functools.partial(_of_one_state, shuffle, generator("shuffle"))):
            return shuffle
    return _unchanged


def fair_copies(
    problem: Problem, states: np.ndarray, energies: np.ndarray, tolerance: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Replace each state by a random copy, unless that turns out to have another energy.

    That is a Metropolis move, and so it is right even if the symmetry holds only for most states.

    Args:
        problem: Any.
        states: One in each row.
        energies: Their raw energies.
        tolerance: By how much equal raw energies may differ.
        rng: Picks the copies.

    Returns:
        The new states, and their physical energies, computed from scratch.
    """
    copies = shuffle_for(problem)(states, rng).copy()
    physical = np.array([problem.energy(state) for state in copies])
    rounding = problem.unit * tolerance + 1e-15 * np.abs(physical)
    for row in np.flatnonzero(np.abs(physical - (problem.offset + problem.unit * energies)) > rounding):
        copies[row], physical[row] = states[row], problem.energy(states[row])
    return copies, physical


def _candidates(problem: Problem) -> list[Shuffle]:
    """The groups of symmetries that a problem may have, from the largest on."""
    space = problem.space
    if isinstance(problem, SpinModel):
        return [functools.partial(_flip_clusters, *_free_clusters(problem))]
    if isinstance(problem, Products):
        return [functools.partial(_combine_flips, _flip_patterns(problem))]
    if isinstance(problem, Plugin) and hasattr(problem.module, "copies"):
        return [functools.partial(_declared_copies, problem)]
    if isinstance(space, Partitions):
        return [] if space.size % 2 else [_swap_sides]
    if isinstance(space, Vectors | Positions):
        return [functools.partial(_rotate, space.size)]
    values: np.ndarray
    if isinstance(space, Spins):
        values = np.array([-1, 1], np.int8)
    elif isinstance(space, Colors):
        values = np.arange(space.colors, dtype=np.uint16)
    else:
        values = values_of_a_variable(problem) if isinstance(problem, Plugin) else np.zeros(0)
    if not len(values):
        return []
    parts = _parts(problem)
    return [functools.partial(_rename, values, parts), functools.partial(_reverse_values, values)]


def _of_one_state(shuffle: Shuffle, rng: np.random.Generator, state: np.ndarray) -> np.ndarray:
    return shuffle(state[None], rng)[0]


def _unchanged(states: np.ndarray, _: np.random.Generator) -> np.ndarray:
    return states


def _free_clusters(problem: SpinModel) -> tuple[np.ndarray, np.ndarray]:
    """The connected cluster of each spin, and whether each cluster is without a field."""
    starts, neighbours, weights, fields = problem.couplings
    bonds = sparse.csr_array((weights, neighbours, starts), (problem.size, problem.size), float, copy=True)
    bonds.eliminate_zeros()
    count, cluster_of = connected_components(bonds, directed=False)
    return cluster_of, np.bincount(cluster_of, fields != 0, count) == 0


def _flip_clusters(
    cluster_of: np.ndarray, is_free: np.ndarray, states: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    flipped = rng.integers(0, 2, (len(states), len(is_free)), np.int8) * is_free
    return states * (1 - 2 * flipped)[:, cluster_of]


def _flip_patterns(problem: Products) -> np.ndarray:
    """Sets of spins whose flip changes no product, as rows of 0 and 1."""
    equations = parity.neutral_flips(*parity.spins_and_weights(problem))
    # With twenty more than there are free spins, random solutions span all, except once in a million times.
    count = min(equations.free_spins + 20, MOST_FLIP_PATTERNS) if equations.free_spins else 0
    wishes = generator("flip patterns").choice([-1, 1], (count, problem.size))
    return np.array([equations.solution(row) < 0 for row in wishes], np.float32).reshape(count, problem.size)


def _combine_flips(patterns: np.ndarray, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    chosen = rng.integers(0, 2, (len(states), len(patterns))).astype(np.float32)
    return np.where(chosen @ patterns % 2 == 1, -states, states)


def _declared_copies(problem: Plugin, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    chosen = []
    for state in states:
        with problem.blamed():
            declared = np.array([state, *problem.module.copies(problem.data, state.copy())], state.dtype)
        distinct = list({copy.tobytes(): copy for copy in declared}.values())
        chosen.append(distinct[rng.integers(len(distinct))])
    return np.array(chosen)


def _swap_sides(states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random((len(states), 1)) < 0.5, np.roll(states, states.shape[1] // 2, axis=1), states)


def _rotate(vectors: int, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    components = states.shape[1] // vectors
    rotations = ortho_group.rvs(components, len(states), rng).reshape(-1, components, components)
    return np.einsum("svi,sij->svj", states.reshape(len(states), vectors, -1), rotations).reshape(
        states.shape
    )


def _parts(problem: Problem) -> np.ndarray:
    """The connected part of each variable. Those without neighbours count as one, since they walk freely."""
    starts, neighbours = problem.neighbours
    if not len(starts):
        return np.zeros(problem.size, int)
    graph = sparse.csr_array((np.ones(len(neighbours)), neighbours, starts), (problem.size, problem.size))
    _, part_of = connected_components(graph, directed=False)
    return np.unique(np.where(np.diff(starts) > 0, part_of, -1), return_inverse=True)[1]


def _rename(
    values: np.ndarray, part_of: np.ndarray, states: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    names = rng.permuted(np.tile(values, (len(states), part_of.max() + 1, 1)), axis=2)
    return names[np.arange(len(states))[:, None], part_of, np.searchsorted(values, states)]


def _reverse_values(values: np.ndarray, states: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As s → −s does to a spin of any size."""
    return np.where(rng.random((len(states), 1)) < 0.5, values[::-1][np.searchsorted(values, states)], states)
