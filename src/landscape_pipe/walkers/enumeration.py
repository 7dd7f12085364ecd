"""Visit every state once, breadth first along the moves, and count all transitions."""

import math
from typing import Any

import numpy as np

from landscape_pipe.errors import LandscapeError
from landscape_pipe.identity import generator
from landscape_pipe.problems.base import Problem
from landscape_pipe.walkers.counter import Counter, jump_of, note_observation, note_position
from landscape_pipe.walkers.walker import BRANCHLESS, Walker, apply, delta, observe

U = np.uint64
MOST_STATES, MOST_MOVES, MOST_BYTES = 2**22, 4e8, 1e9

key: Any = None  # these two are bound by the callers
fitness: Any = None


def states_to_visit(problem: Problem) -> int:
    """Refuses a problem that is too large."""
    count = math.exp(min(problem.ln_states, 700)) * problem.copies
    if count > 1.001 * MOST_STATES or count * problem.moves[0] * problem.moves[1] > MOST_MOVES:
        raise LandscapeError(
            f"exact cannot enumerate {count:.3g} states; its limits are {MOST_STATES:,} states "
            f"and {MOST_MOVES:.0e} moves in all"
        )
    return round(count)


def _visit(
    problem: Problem, walker: Walker, link: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
    """All states, their caches and energies, with `link` where each move leads, and the largest |ΔE|."""
    count = states_to_visit(problem)
    if count * (walker.state.nbytes + walker.cache.nbytes) > MOST_BYTES:
        raise LandscapeError(
            f"enumeration would need more than {MOST_BYTES / 1e9:g} GB for this problem's states"
        )
    states, caches = (np.zeros((count + 1, *a.shape), a.dtype) for a in (walker.state, walker.cache))
    energies, slots = np.zeros(count + 1), 1 << (2 * count).bit_length()
    states[0], caches[0], energies[0] = walker.state, walker.cache, walker.energy
    known, targets = (
        (np.zeros(slots, np.uint64), np.zeros(slots, np.int32)),
        np.zeros((count * link, *problem.moves), np.int32),
    )
    found, widest = walker.run(_search, problem, states, caches, energies, known, targets, key=problem.key)
    if found != count:
        reached = f"{found:,}" if found < count else "more"
        raise LandscapeError(f"the moves reach {reached} states, but ln_states says that there are {count:,}")
    return states[:count], caches[:count], energies[:count], targets, widest


def graph(problem: Problem) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Over all states: the raw energy, the state that each move leads to, and each variable's fitness."""
    walker = Walker.start(problem, generator("enumeration"))
    states, caches, energies, targets, _ = _visit(problem, walker, link=True)
    if problem.fitness is None or problem.pairs:
        return energies, targets, None
    values = np.zeros(targets.shape[:2])
    walker.run(_assess, problem, states, caches, values, fitness=problem.fitness)
    return energies, targets, values


def _assess(
    data: Any, moves: Any, _s: Any, _c: Any, _w: Any, _e: float, states: Any, caches: Any, values: Any
) -> None:
    for k in range(len(values)):
        for a in range(U(moves[0])):
            values[k, a] = fitness(data, states[k], caches[k], a, U(0))


def count_all(problem: Problem, walker: Walker, counter: Counter) -> None:
    (states, caches, energies, _, widest), levels = _visit(problem, walker, link=False), counter.levels
    counter.lowest = energies.min()
    counter.grow(levels.index(counter.lowest), levels.index(energies.max()), int(widest / levels.width) + 1)
    frame, values = (levels.origin, 1 / levels.width, counter.first), np.zeros(len(problem.observables))
    walker.run(_count, problem, states, caches, energies, frame, counter.tables, values)


def _search(
    data: Any,
    moves: Any,
    _s: Any,
    _c: Any,
    _w: Any,
    _e: float,
    states: Any,
    caches: Any,
    energies: Any,
    index: Any,
    targets: Any,
) -> tuple[int, float]:
    """Fill the arrays from their first entry on. `index` is a hash table from keys to states."""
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
                if BRANCHLESS:
                    apply(data, new, new_cache, a, b, -1)
                else:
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


def _count(
    data: Any,
    moves: Any,
    _s: Any,
    _c: Any,
    _w: Any,
    _e: float,
    states: Any,
    caches: Any,
    energies: Any,
    frame: tuple[float, float, int],
    tables: Any,
    values: Any,
) -> None:
    origin, scale, first = frame
    counts, moments, _, observed = tables
    for k in range(len(energies)):
        level = jump_of(True, energies[k], 0.0, 0, origin, scale)
        x = (energies[k] - origin) * scale - level
        note_position(x, moments, level - first)
        observe(data, states[k], values)
        note_observation(x, values, observed[level - first])
        for a in range(U(moves[0])):
            for b in range(U(moves[1])):
                jump = jump_of(
                    True, energies[k], delta(data, states[k], caches[k], a, b), level, origin, scale
                )
                counts[level - first, counts.shape[1] // 2 + jump] += 1
