"""Visit every state once, breadth first along the moves, and count all transitions."""

import math
from typing import NamedTuple

import numpy as np

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import generator
from landscape_pipe.core.jit import U
from landscape_pipe.kernels.primitives.counter import Counter, Tables, note_observation, note_position
from landscape_pipe.kernels.primitives.levels import Grid, level_of, position_in
from landscape_pipe.kernels.primitives.walker import Position, Walker, apply, delta, fitness, observe
from landscape_pipe.problems.base import Problem

MOST_STATES, MOST_MOVES, MOST_BYTES = 2**22, 4e8, 1e9


def key(state: np.ndarray) -> int:
    """Placeholder for `Space.key`."""
    raise NotImplementedError


class States(NamedTuple):
    """All states of a problem, with their caches and raw energies."""

    states: np.ndarray
    caches: np.ndarray
    energies: np.ndarray


class _Index(NamedTuple):
    """A hash table from keys to the numbers of states."""

    keys: np.ndarray
    numbers: np.ndarray


def states_to_visit(problem: Problem) -> int:
    """Refuses a problem that is too large."""
    count = problem.space.count * problem.space.copies
    if math.isnan(problem.space.ln_states) or not problem.space.listed:
        raise LandscapeError(
            "exact needs discrete states, their number, and moves that are symmetric and few"
        )
    if count > 1.001 * MOST_STATES or count * problem.space.moves[0] * problem.space.moves[1] > MOST_MOVES:
        raise LandscapeError(
            f"exact cannot enumerate {count:.3g} states; its limits are {MOST_STATES:,} states "
            f"and {MOST_MOVES:.0e} moves in all"
        )
    return round(count)


def _visit(problem: Problem, walker: Walker, link: bool) -> tuple[States, np.ndarray, float]:
    """All states, with `link` where each move leads, and the largest |ΔE|."""
    count = states_to_visit(problem)
    if count * (walker.state.nbytes + walker.cache.nbytes) > MOST_BYTES:
        raise LandscapeError(
            f"enumeration would need more than {MOST_BYTES / 1e9:g} GB for this problem's states"
        )
    states, caches = (np.zeros((count + 1, *a.shape), a.dtype) for a in (walker.state, walker.cache))
    energies, slots = np.zeros(count + 1), 1 << (2 * count).bit_length()
    states[0], caches[0], energies[0] = walker.state, walker.cache, walker.energy
    index = _Index(np.zeros(slots, np.uint64), np.zeros(slots, np.int32))
    targets = np.zeros((count * link, *problem.space.moves), np.int32)
    search = walker.bind(_search, problem, key=problem.space.key)
    found, widest = search(States(states, caches, energies), index, targets)
    if found != count:
        reached = f"{found:,}" if found < count else "more"
        raise LandscapeError(f"the moves reach {reached} states, but ln_states says that there are {count:,}")
    return States(states[:count], caches[:count], energies[:count]), targets, widest


def graph(problem: Problem) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Over all states: the raw energy, the state that each move leads to, and each variable's fitness."""
    walker = Walker.start(problem, generator("enumeration"))
    every, targets, _ = _visit(problem, walker, link=True)
    if problem.fitness is None or problem.space.pairs:
        return every.energies, targets, None
    values = np.zeros(targets.shape[:2])
    walker.bind(_assess, problem)(every, values)
    return every.energies, targets, values


def _assess(walker: Position, every: States, values: np.ndarray) -> None:
    for k in range(len(values)):
        for a in range(U(walker.moves[0])):
            values[k, a] = fitness(walker.data, every.states[k], every.caches[k], a, U(0))


def visit_all(problem: Problem, walker: Walker) -> tuple[States, float]:
    """Every state, and the largest |ΔE|."""
    every, _, widest = _visit(problem, walker, link=False)
    return every, widest


def count_all(problem: Problem, walker: Walker, every: States, widest: float, counter: Counter) -> np.ndarray:
    """Enter every move of every state in the counter. Returns the observables of each state."""
    levels, values = counter.levels, np.zeros((len(every.energies), len(problem.observables)))
    counter.lowest, highest = every.energies.min(), every.energies.max()
    band = levels.band(widest, counter.lowest, highest)
    counter.grow(levels.index(counter.lowest), levels.index(highest), band)
    walker.bind(_count, problem)(every, counter.grid, counter.tables, values)
    return values


def _search(walker: Position, every: States, index: _Index, targets: np.ndarray) -> tuple[int, float]:
    """Fill the arrays of `every` from their first entry on."""
    data, moves = walker.data, walker.moves
    states, caches, energies = every
    known, numbers = index
    last = U(len(known) - 1)
    known[(key(states[0]) >> U(1)) & last] = key(states[0]) | U(1)
    found, widest = 1, 0.0
    for k in range(len(energies)):
        if k == found:
            break
        state, cache = states[k], caches[k]
        for a in range(U(moves[0])):
            for b in range(U(moves[1])):
                new, new_cache = states[found], caches[found]
                for i in range(state.size):
                    new.flat[i] = state.flat[i]
                for i in range(cache.size):
                    new_cache.flat[i] = cache.flat[i]
                change = delta(data, state, cache, a, b)
                widest = max(widest, abs(change))
                apply(data, new, new_cache, a, b)
                own = key(new) | U(1)
                slot = (own >> U(1)) & last
                while known[slot] and known[slot] != own:
                    slot = (slot + U(1)) & last
                if not known[slot]:
                    known[slot], numbers[slot], energies[found] = own, found, energies[k] + change
                    found += 1
                    if found == len(energies):
                        return found, widest
                if len(targets):
                    targets[k, a, b] = numbers[slot]
    return found, widest


def _count(walker: Position, every: States, grid: Grid, tables: Tables, values: np.ndarray) -> None:
    data, moves, band = walker.data, walker.moves, tables.counts.shape[1] // 2
    for k in range(len(every.energies)):
        state, cache, energy = every.states[k], every.caches[k], every.energies[k]
        level = level_of(energy, grid)
        row, x = level - grid.first, position_in(level, energy, grid)
        note_position(x, tables.moments, row, 1.0)
        observe(data, state, values[k])
        note_observation(x, values[k], tables.observed[row], 1.0)
        for a in range(U(moves[0])):
            for b in range(U(moves[1])):
                target = level_of(energy + delta(data, state, cache, a, b), grid)
                tables.counts[row, band + target - level] += 1
