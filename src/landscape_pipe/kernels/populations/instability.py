"""Walk a population under the weight exp(−βE − λV), where V measures how far a state is from a minimum.

The instability V has a term for each move that would lower the energy. The term has a fixed part, so that the
slightest gain counts, and a part that grows with the gain, so that walkers feel their way towards a minimum.
V is 0 exactly for the states that no move improves. Terms are whole numbers, so their sums do not drift.

The population is laid out as by `ScalarSweeper`, and may have any size.
"""

import functools
from typing import NamedTuple

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.intrinsics import widen_vectors
from landscape_pipe.core.jit import I32, U, inline
from landscape_pipe.kernels.populations.base import Walkers
from landscape_pipe.kernels.primitives.rng import accept, coin, load, peek, pick, store
from landscape_pipe.kernels.primitives.walker import ONE_INDEX, Position, Walker, apply, copy, delta
from landscape_pipe.problems.base import Data, Problem
from landscape_pipe.problems.spin_model import Couplings, SpinModel

LEAST = 32
"""The term of a move that gains next to nothing."""
MOST = 64
"""The largest term of any move."""
LOCAL_BELOW = 1 / 16
"""The share of coupled pairs below which it pays to weigh only the neighbours of a step anew."""
CLUSTERS_UP_TO = 3
"""The mean number of neighbours up to which clusters of spins stay small enough to be flipped."""
STEPS_PER_CLUSTER = 8

LOCAL = False  # a placeholder: whether only the moves of a variable and of its neighbours are weighed anew
UNDOES = False  # a placeholder for `Space.undoes`

_Place = tuple[Data, np.ndarray, np.ndarray]
"""The problem's data with one walker's state and cache, as `delta` takes them."""


class PenaltyShape(NamedTuple):
    """The term of a move that gains g is min(`LEAST` + slope · g, `MOST`) if g > tolerance, and else 0."""

    tolerance: float
    slope: float


class Ensemble(NamedTuple):
    """The weights exp(−βE − λV), and how long to walk under them."""

    beta: float
    penalty: float
    """λ."""
    steps: int
    """Of each walker."""


def touched(problem: Problem) -> float:
    """Estimate how many moves must be weighed anew after a step.

    Args:
        problem: What is walked.

    Returns:
        The mean number of moves of a variable and its neighbours if those are few, else that of all moves.
    """
    starts, neighbours = problem.neighbours
    if len(starts) and not problem.space.pairs and len(neighbours) < LOCAL_BELOW * problem.size**2:
        return problem.space.moves[1] * (1 + len(neighbours) / problem.size)
    return problem.space.ways


def walk(problem: Problem, walkers: Walkers, ensemble: Ensemble, shape: PenaltyShape) -> np.ndarray:
    """Walk a population in place by Metropolis steps, which cluster flips precede on sparse spin graphs.

    Args:
        problem: What is walked.
        walkers: A population of a `ScalarSweeper`.
        ensemble: The weights, and the number of steps.
        shape: The term that each improving move adds to V.

    Returns:
        The instability V of each walker afterwards.
    """
    stack = Walker(walkers.states, walkers.caches, 0.0, walkers.rng)
    weighers = _weighers(problem.delta, problem.space.moves[1] == 1)
    if isinstance(problem, SpinModel) and len(problem.couplings.weights) <= CLUSTERS_UP_TO * problem.size:
        members, inside = np.zeros((2, problem.size), np.uint32)
        flip_clusters = stack.bind(_flip_clusters, problem, **weighers)
        flip_clusters(ensemble, shape, problem.couplings, walkers.energies, members, inside)
    local = touched(problem) < problem.space.ways
    make_steps = stack.bind(_make_steps, problem, LOCAL=local, UNDOES=problem.space.undoes, **weighers)
    instabilities = np.zeros(len(walkers.energies), int)
    backup = walkers.states[0].copy(), walkers.caches[0].copy()
    make_steps(ensemble, shape, problem.neighbours, walkers.energies, instabilities, backup)
    return instabilities


@inline
def _term(change: float, shape: PenaltyShape) -> int:
    """What a move with this ΔE adds to V."""
    return I32(min(LEAST - change * shape.slope, MOST)) if change < -shape.tolerance else I32(0)


def _weigh(place: _Place, first: int, stop: int, choices: int, shape: PenaltyShape) -> int:
    """Add up the terms of the variables from `first` to before `stop`, which have `choices` moves each."""
    data, state, cache = place
    total = I32(0)
    for a in range(U(first), U(stop)):
        for b in range(U(1 if ONE_INDEX else choices)):
            total = I32(total + _term(1.0 * delta(data, state, cache, a, b), shape))
    return total


def _weigh_around(
    place: _Place, a: int, neighbours: tuple[np.ndarray, np.ndarray], choices: int, shape: PenaltyShape
) -> int:
    """Add up the terms of variable a and of its neighbours."""
    starts, entries = neighbours
    total = _weigh(place, a, a + U(1), choices, shape)
    for other in entries[starts[a] : starts[a + U(1)]]:
        if other != a:
            total += _weigh(place, other, other + 1, choices, shape)
    return total


@functools.cache
def _weighers(problem_delta: jit.Function, one_index: bool) -> dict[str, jit.Binding]:
    """The two functions above for one problem. Each is both the template and the placeholder for it."""
    weigh = jit.composed(_weigh, delta=problem_delta, ONE_INDEX=one_index)
    return {"_weigh": weigh, "_weigh_around": jit.composed(_weigh_around, _weigh=weigh)}


def _make_steps(
    stack: Position,
    ensemble: Ensemble,
    shape: PenaltyShape,
    neighbours: tuple[np.ndarray, np.ndarray],
    energies: np.ndarray,
    instabilities: np.ndarray,
    backup: tuple[np.ndarray, np.ndarray],
) -> None:
    """Make the Metropolis steps of every walker. A move must be made to learn its V, and may be undone."""
    widen_vectors()
    data, moves, states, caches, words, _ = stack
    variables, choices = moves
    beta, penalty, steps = ensemble
    backup_state, backup_cache = backup
    rng = load(words)
    for walker in range(len(states)):
        state, cache = states[walker], caches[walker]
        place = data, state, cache
        instability = _weigh(place, 0, variables, choices, shape)
        for _ in range(steps):
            a, b = pick(peek(rng), moves)
            rng, bits = coin(rng, ONE_INDEX)
            change = 1.0 * delta(data, state, cache, a, b)
            # The new V has at least the term of the way back. That alone rejects most moves, unmade.
            if not accept(beta * change + penalty * (_term(-change, shape) - instability), bits):
                continue
            if not penalty:
                apply(data, state, cache, a, b)
                energies[walker] += change
                continue
            untouched = instability - _weigh_around(place, a, neighbours, choices, shape) if LOCAL else 0
            if not UNDOES:
                copy(state, cache, backup_state, backup_cache)
            apply(data, state, cache, a, b)
            if LOCAL:
                proposed = untouched + _weigh_around(place, a, neighbours, choices, shape)
            else:
                proposed = _weigh(place, 0, variables, choices, shape)
            if accept(beta * change + penalty * (proposed - instability), bits):
                energies[walker] += change
                instability = proposed
            elif UNDOES:
                apply(data, state, cache, a, b)
            else:
                copy(backup_state, backup_cache, state, cache)
        instabilities[walker] = _weigh(place, 0, variables, choices, shape)
    store(rng, words)


def _flip_clusters(
    stack: Position,
    ensemble: Ensemble,
    shape: PenaltyShape,
    couplings: Couplings,
    energies: np.ndarray,
    members: np.ndarray,
    inside: np.ndarray,
) -> None:
    """Flip clusters of Wolff (1989), and accept each by its change of V and of the fields' energy.

    In chains and trees they carry a domain wall past strong bonds, at which single flips freeze.
    `members` lists the sites of the cluster, and `inside` marks them.
    """
    data, (sites, _), states, caches, words, _ = stack
    beta, penalty, steps = ensemble
    starts, neighbours, weights, fields = couplings
    rng = load(words)
    for walker in range(len(states)):
        spins, cache = states[walker], caches[walker]
        place = data, spins, cache
        instability = _weigh(place, 0, sites, 1, shape)
        for _ in range(steps // STEPS_PER_CLUSTER + 1):
            seed = pick(peek(rng), (sites, 1))[0]
            rng, deciding_bits = coin(rng, True)
            members[0] = seed
            inside[seed] = 1
            size = 1
            flipped = 0
            change = field_cost = 0.0
            while flipped < size:
                site = U(members[flipped])
                flipped += 1
                for edge in range(starts[site], starts[site + U(1)]):
                    other = neighbours[edge]
                    rng, bits = coin(rng, True)
                    if inside[other]:
                        continue
                    # A neighbour joins with the chance 1 − exp(−β ΔE), for the ΔE of breaking this bond.
                    if not accept(beta * spins[site] * weights[edge] * spins[other] / 2, bits):
                        members[size] = other
                        inside[other] = 1
                        size += 1
                field_cost += beta * spins[site] * fields[site] / 2
                change += delta(data, spins, cache, site, U(0))
                apply(data, spins, cache, site, U(0))
            proposed = _weigh(place, 0, sites, 1, shape)
            accepted = accept(field_cost + penalty * (proposed - instability), deciding_bits)
            for member in members[:size]:
                inside[member] = 0
                if not accepted:
                    apply(data, spins, cache, U(member), U(0))
            if accepted:
                energies[walker] += change
                instability = proposed
    store(rng, words)
