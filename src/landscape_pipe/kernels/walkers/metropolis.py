"""The walk of Metropolis et al. (1953) at one temperature."""

import functools

import numpy as np

from landscape_pipe.core.intrinsics import mask
from landscape_pipe.core.jit import I64, U
from landscape_pipe.kernels.primitives.rng import accept, advance, coin, load, peek, pick, store
from landscape_pipe.kernels.primitives.walker import (
    BRANCHLESS,
    ONE_INDEX,
    Position,
    Walker,
    apply,
    apply_if,
    delta,
)
from landscape_pipe.problems.base import Problem

BLOCK = 1 << 17
TABULATED = False  # bound by `_run`
_NO_TABLE = np.zeros(0, np.int64)


def trace(problem: Problem, walker: Walker, beta: float, steps: int) -> np.ndarray:
    """Walk, and return the raw energy after each step. `beta` is in raw units and may be negative."""
    energies = np.empty(steps)
    _run(problem, walker, beta, energies, np.empty((1, *walker.state.shape), walker.state.dtype))
    return energies


def states(problem: Problem, walker: Walker, beta: float, interval: int, count: int) -> np.ndarray:
    """Walk, and return the state after each of `count` intervals."""
    kept = np.empty((count, *walker.state.shape), walker.state.dtype)
    if interval <= BLOCK:
        _run(problem, walker, beta, np.empty(interval), kept)
    for own in kept[: count * (interval > BLOCK)]:
        walk(problem, walker, beta, interval)
        own[:] = walker.state
    return kept


def _run(problem: Problem, walker: Walker, beta: float, energies: np.ndarray, kept: np.ndarray) -> None:
    table = _thresholds(float(beta)) if problem.byte_deltas else _NO_TABLE
    kernel = walker.bind(_metropolis, problem, TABULATED=problem.byte_deltas)
    walker.energy = kernel(float(beta), table, energies, kept)


@functools.lru_cache(maxsize=4)
def _thresholds(beta: float) -> np.ndarray:
    """For each ΔE as an unsigned byte, the first 32-bit number that rejects the move."""
    changes = np.arange(256, dtype=np.uint8).view(np.int8)
    return (np.exp(np.minimum(-beta * changes, 0)) * 2**32).astype(np.int64)


def walk(problem: Problem, walker: Walker, beta: float, steps: int) -> None:
    """As `trace`, but keeping nothing."""
    for done in range(0, steps, BLOCK):
        trace(problem, walker, beta, min(BLOCK, steps - done))


def sample_deltas(problem: Problem, walker: Walker, count: int) -> np.ndarray:
    """The energy changes of `count` random moves, none of which is made."""
    changes = np.empty(count)
    walker.bind(_sample_deltas, problem)(changes)
    return changes


def _metropolis(
    walker: Position, beta: float, thresholds: np.ndarray, energies: np.ndarray, kept: np.ndarray
) -> float:
    """For each row of `kept`, make a step for each of the `energies`."""
    data, moves, state, cache, words, energy = walker
    rng, gained = load(words), 0  # integer changes add up faster apart from the energy
    for copy in kept:
        for step in range(U(len(energies))):
            a, b = pick(peek(rng), moves)
            rng, bits = coin(rng, ONE_INDEX)
            change = delta(data, state, cache, a, b)
            accepted = mask(bits < thresholds[np.uint8(change)] if TABULATED else accept(beta * change, bits))
            if BRANCHLESS:
                apply_if(data, state, cache, a, b, accepted)
            elif accepted:
                apply(data, state, cache, a, b)
            if TABULATED:
                gained += I64(change) & accepted
                energies[step] = energy + gained
            else:
                energy += change * -accepted if BRANCHLESS or accepted else 0
                energies[step] = energy
        for k in range(U(len(state))):
            copy[k] = state[k]
    store(rng, words)
    return energy + gained


def _sample_deltas(walker: Position, changes: np.ndarray) -> None:
    rng = load(walker.words)
    for k in range(len(changes)):
        a, b = pick(peek(rng), walker.moves)
        rng = advance(rng)
        changes[k] = delta(walker.data, walker.state, walker.cache, a, b)
    store(rng, walker.words)
