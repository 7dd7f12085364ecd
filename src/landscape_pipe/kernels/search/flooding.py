"""Visit all states that are connected to some seeds below a lid (Sibani and Schön 1993).

One walker goes depth first and undoes its moves, so a state costs only its key, its energy and its parent.
"""

from typing import NamedTuple, Self

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.kernels.primitives.walker import Position, Walker, apply, copy, delta
from landscape_pipe.kernels.walkers.enumeration import key
from landscape_pipe.problems.base import Problem
from landscape_pipe.spaces.base import scramble

STATES, HERE, LINKS = range(3)
DONE, NO_ROOM, LINKS_FULL = range(3)
FLIPS = False  # bound by `flood`


class Lake(NamedTuple):
    """The states found so far, in the order of their discovery."""

    counts: np.ndarray
    """[`STATES`] found, [`HERE`] where the walker is or −1, and [`LINKS`] noted."""
    shore: np.ndarray
    """The lowest energy seen above the lid."""
    keys: np.ndarray
    energies: np.ndarray
    parents: np.ndarray
    cursors: np.ndarray
    """The next move to try from each, as a · moves[1] + b."""
    entries: np.ndarray
    """The move by which each was reached."""
    table: np.ndarray
    """From keys to states, counted from 1."""
    links: np.ndarray
    """Pairs of neighbours."""

    @classmethod
    def empty(cls, states: int, links: int) -> Self:
        """With room for so many."""
        table, numbers = np.zeros(1 << (2 * states).bit_length(), np.int32), np.zeros((3, states), np.int32)
        counts, shore, keys = np.array([0, -1, 0]), np.full(1, np.inf), np.zeros(states, np.uint64)
        return cls(counts, shore, keys, np.zeros(states), *numbers, table, np.zeros((links, 2), np.int32))  # type: ignore[call-arg]


def flood(problem: Problem, walker: Walker, lid: float, lake: Lake) -> int:
    """From the walker's state, or from where the last call has left it. Returns why it ended."""
    kernel = walker.bind(_flood, problem, key=problem.space.key, FLIPS=problem.space.flips)
    return kernel(float(lid), lake, (walker.state.copy(), walker.cache.copy()))


def state_at(problem: Problem, seed: np.ndarray, lake: Lake, number: int) -> np.ndarray:
    """By the moves that led there from the seed of its part of the lake."""
    walker = Walker.at(problem, seed)
    walker.bind(_replay, problem)(lake, number)
    return walker.state


def _replay(walker: Position, lake: Lake, number: int) -> None:
    data, moves, state, cache, _, _ = walker
    length = 0
    while lake.parents[number] >= 0:  # the cursors have done their work, and serve as scratch
        lake.cursors[length], number, length = lake.entries[number], lake.parents[number], length + 1
    for k in range(length - 1, -1, -1):
        apply(data, state, cache, U(lake.cursors[k] // moves[1]), U(lake.cursors[k] % moves[1]))


@inline
def _slot(lake: Lake, own: int) -> int:
    last = U(len(lake.table) - 1)
    slot = own & last
    while lake.table[slot] and lake.keys[U(lake.table[slot] - 1)] != own:
        slot = (slot + U(1)) & last
    return slot


@inline
def _enter(lake: Lake, own: int, energy: float, parent: int, move: int) -> int:
    new = lake.counts[STATES]
    lake.keys[new], lake.energies[new], lake.parents[new], lake.entries[new] = own, energy, parent, move
    lake.table[_slot(lake, own)] = lake.counts[STATES] = new + 1
    return new


def _flood(walker: Position, lid: float, lake: Lake, trial: tuple[np.ndarray, np.ndarray]) -> int:
    data, moves, state, cache, _, energy = walker
    counts, here, ways = lake.counts, lake.counts[HERE], moves[0] * moves[1]
    if here < 0:
        own = U(0) if FLIPS else key(state)
        for k in range(len(state) * FLIPS):
            own ^= scramble(k) * U(state[k] > 0)
        if lake.table[_slot(lake, own)]:
            return DONE
        if counts[STATES] == len(lake.keys):
            return NO_ROOM
        here = _enter(lake, own, energy, -1, 0)
    while here >= 0:
        energy, there, shore = lake.energies[here], here, lake.shore[0]
        for move in range(I64(lake.cursors[here]), ways):
            a, b = (U(move), U(0)) if FLIPS else (U(move // moves[1]), U(move % moves[1]))
            height = energy + delta(data, state, cache, a, b)
            if height > lid:
                shore = min(shore, height)
                continue
            own = lake.keys[here] ^ scramble(a)
            if not FLIPS:
                copy(state, cache, trial[0], trial[1])
                apply(data, trial[0], trial[1], a, b)
                own = key(trial[0])
            known = lake.table[_slot(lake, own)] - 1
            if known < 0:
                if counts[STATES] == len(lake.keys):
                    return NO_ROOM
                lake.cursors[here], there = move + 1, _enter(lake, own, height, here, move)
                apply(data, state, cache, a, b)
                break
            if known < here and len(lake.links):
                if counts[LINKS] == len(lake.links):
                    lake.cursors[here], counts[HERE], lake.shore[0] = move, here, shore
                    return LINKS_FULL
                lake.links[counts[LINKS], 0], lake.links[counts[LINKS], 1] = here, known
                counts[LINKS] += 1
        lake.shore[0] = shore
        if there == here:  # back to the parent, by the same move if that undoes itself
            there = I64(lake.parents[here])
            for turn in range(ways + 1 if there >= 0 else 0):
                entry = I64(lake.entries[here])
                move = (entry - entry % moves[1] + turn - 1) % ways if turn else entry
                a, b = U(move // moves[1]), U(move % moves[1])
                if not FLIPS:
                    copy(state, cache, trial[0], trial[1])
                    apply(data, trial[0], trial[1], a, b)
                if FLIPS or key(trial[0]) == lake.keys[there]:
                    apply(data, state, cache, a, b)
                    break
        here = there
    counts[HERE] = -1
    return DONE


class Merges(NamedTuple):
    """For each minimum: the lower one whose lake takes its own in, and at what energy. Else −1."""

    into: np.ndarray
    heights: np.ndarray


def drain(lake: Lake, tolerance: float) -> tuple[np.ndarray, Merges]:
    """Keep only the links that first join two lakes as the water rises (Kruskal 1956).

    Returns the states by rising energy, and the merges. The lowest minimum of each lake merges into itself.
    """
    count, links = lake.counts[STATES], lake.links[: lake.counts[LINKS]]
    energies = lake.energies[:count]
    rising, links[:] = np.argsort(energies, kind="stable"), links[np.argsort(np.maximum(*energies[links.T]))]
    ranks, merges = np.empty(count, np.int32), Merges(np.full(count, -1, np.int32), np.full(count, np.inf))
    ranks[rising] = np.arange(count)
    lake.counts[LINKS] = jit.compiled(_join)(
        links, energies, ranks, np.arange(count, dtype=np.int32), merges, float(tolerance)
    )
    return rising, merges


def _join(
    links: np.ndarray,
    energies: np.ndarray,
    ranks: np.ndarray,
    roots: np.ndarray,
    merges: Merges,
    tolerance: float,
) -> int:
    kept = 0
    for k in range(len(links)):
        i, j = links[k, 0], links[k, 1]
        low, high = _root(roots, i), _root(roots, j)
        if low != high:
            low, high = (low, high) if ranks[low] < ranks[high] else (high, low)
            roots[high], links[kept, 0], links[kept, 1], kept = low, i, j, kept + 1
            height = max(energies[i], energies[j])
            if height > energies[high] + tolerance:
                merges.into[high], merges.heights[high] = low, height
    for k in range(len(roots)):
        merges.into[k] = k if roots[k] == k else merges.into[k]
    return kept


@inline
def _root(roots: np.ndarray, state: int) -> int:
    while roots[state] != state:
        roots[state] = roots[roots[state]]
        state = roots[state]
    return state
