"""Walk a population under the weight exp(−βE − λV), where V measures how far a state is from a minimum.

V has a term for each improving move: a fixed part, so that the slightest gain counts, and one that grows with
the gain, so that walkers feel their way. It is 0 exactly for the states that no move improves.
"""

import functools
from typing import NamedTuple

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.intrinsics import widen_vectors
from landscape_pipe.core.jit import I32, U, inline
from landscape_pipe.kernels.populations import Walkers
from landscape_pipe.kernels.primitives.rng import accept, coin, load, peek, pick, store
from landscape_pipe.kernels.primitives.walker import ONE_INDEX, Position, Walker, apply, copy, delta
from landscape_pipe.problems.base import Data, Problem
from landscape_pipe.problems.spin_model import Couplings, SpinModel

LEAST, MOST = 32, 64  # of one move's term
STRINGY, CLUSTER_EVERY = 3, 8  # the mean degree up to which clusters stay small; steps for each cluster
LOCAL, UNDOES = False, False  # bound by `walk`


class PenaltyShape(NamedTuple):
    """A gain counts from `tolerance` on, and adds `slope` times itself."""

    tolerance: float
    slope: float


class Ensemble(NamedTuple):
    """`steps` of each walker at these weights."""

    beta: float
    penalty: float
    steps: int


def touched(problem: Problem) -> float:
    """The moves whose gain a step can change."""
    starts, neighbours = problem.neighbours
    few = len(starts) and not problem.space.pairs and len(neighbours) < problem.size**2 / 16
    return problem.space.moves[1] * (1 + len(neighbours) / problem.size) if few else problem.space.ways


def walk(problem: Problem, population: Walkers, ensemble: Ensemble, gauge: PenaltyShape) -> np.ndarray:
    """Returns each walker's V."""
    stack, found = (
        Walker(population.states, population.caches, 0.0, population.rng),
        np.zeros(len(population.states), int),
    )
    switches = {"LOCAL": touched(problem) < problem.space.ways, "UNDOES": problem.space.undoes}
    kept = population.states[0].copy(), population.caches[0].copy()
    weigher = _weigher(problem.delta, problem.space.moves[1] == 1)
    if isinstance(problem, SpinModel) and len(problem.couplings.weights) <= STRINGY * problem.size:
        scratch = np.zeros((2, problem.size), np.uint32)
        stack.bind(_flip_clusters, problem, weigh=weigher)(
            ensemble, gauge, problem.couplings, population.energies, scratch
        )
    stack.bind(_walk, problem, weigh=weigher, **switches)(
        ensemble, gauge, problem.neighbours, (population.energies, found), kept
    )
    return found


@inline
def _term(change: float, gauge: PenaltyShape) -> int:
    return I32(min(LEAST - change * gauge.slope, MOST)) if change < -gauge.tolerance else I32(0)


def weigh(
    walker: tuple[Data, np.ndarray, np.ndarray], first: int, last: int, choices: int, gauge: PenaltyShape
) -> int:
    """The terms of the moves of some variables. `_weigher` fills in `delta`."""
    total = I32(0)
    for a in range(U(first), U(last)):
        for b in range(U(1 if ONE_INDEX else choices)):
            total = I32(total + _term(1.0 * delta(walker[0], walker[1], walker[2], a, b), gauge))
    return total


@functools.cache
def _weigher(change: jit.Function, one_index: bool) -> jit.Function:
    return jit.composed(weigh, delta=change, ONE_INDEX=one_index)


def _walk(
    stack: Position,
    ensemble: Ensemble,
    gauge: PenaltyShape,
    neighbours: tuple[np.ndarray, np.ndarray],
    found: tuple[np.ndarray, np.ndarray],
    kept: tuple[np.ndarray, np.ndarray],
) -> None:
    widen_vectors()
    data, moves, states, caches, words, _ = stack
    (beta, penalty, steps), (starts, near), (energies, measures), rng = (
        ensemble,
        neighbours,
        found,
        load(words),
    )
    for k in range(len(states)):
        state, cache = states[k], caches[k]
        own = data, state, cache
        measure = weigh(own, 0, moves[0], moves[1], gauge)
        for _ in range(steps):
            a, b = pick(peek(rng), moves)
            rng, bits = coin(rng, ONE_INDEX)
            change = 1.0 * delta(data, state, cache, a, b)
            if not accept(beta * change + penalty * (_term(-change, gauge) - measure), bits):
                continue  # V would at least have the term of the way back
            if not penalty:
                apply(data, state, cache, a, b)
                energies[k] += change
                continue
            new = measure if LOCAL else 0
            for sign in range(-1 if LOCAL else 1, 2, 2):
                if sign > 0:
                    if not UNDOES:
                        copy(state, cache, kept[0], kept[1])
                    apply(data, state, cache, a, b)
                if LOCAL:
                    new += sign * weigh(own, a, a + U(1), moves[1], gauge)
                    for other in near[starts[a] : starts[a + U(1)]]:
                        new += sign * weigh(own, other, other + 1, moves[1], gauge) * (other != a)
                else:
                    new += weigh(own, 0, moves[0], moves[1], gauge)
            if accept(beta * change + penalty * (new - measure), bits):
                energies[k], measure = energies[k] + change, new
            elif UNDOES:
                apply(data, state, cache, a, b)
            else:
                copy(kept[0], kept[1], state, cache)
        measures[k] = weigh(own, 0, moves[0], moves[1], gauge)
    store(rng, words)


def _flip_clusters(
    stack: Position,
    ensemble: Ensemble,
    gauge: PenaltyShape,
    couplings: Couplings,
    energies: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Clusters of Wolff (1989), accepted by their change of V and of the fields' energy.

    In chains and trees they carry a domain wall past strong bonds, at which single flips freeze.
    """
    data, (n, _), states, caches, words, _ = stack
    (beta, penalty, steps), (starts, near, weights, fields), rng = ensemble, couplings, load(words)
    members, inside = scratch[0], scratch[1]
    for k in range(len(states)):
        spins, own = states[k], (data, states[k], caches[k])
        measure = weigh(own, 0, n, 1, gauge)
        for _ in range(steps // CLUSTER_EVERY + 1):
            members[0], count, done, change, cost = pick(peek(rng), (n, 1))[0], 1, 0, 0.0, 0.0
            (rng, luck), inside[members[0]] = coin(rng, True), 1
            while done < count:
                site, done = U(members[done]), done + 1
                for edge in range(starts[site], starts[site + U(1)]):
                    other, (rng, bits) = near[edge], coin(rng, True)
                    if not (
                        inside[other] or accept(beta * spins[site] * weights[edge] * spins[other] / 2, bits)
                    ):
                        members[count], inside[other], count = other, 1, count + 1
                cost += beta * spins[site] * fields[site] / 2
                change += delta(data, spins, caches[k], site, U(0))
                apply(data, spins, caches[k], site, U(0))
            new = weigh(own, 0, n, 1, gauge)
            accepted = accept(cost + penalty * (new - measure), luck)
            for site in members[:count]:
                inside[site] = 0
                if not accepted:
                    apply(data, spins, caches[k], U(site), U(0))
            if accepted:
                energies[k], measure = energies[k] + change, new
    store(rng, words)
