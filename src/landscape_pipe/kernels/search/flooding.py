"""Visit all states that are connected to some seeds below a lid (Sibani and Schön 1993).

Picture water that is poured in at the seeds until it stands at the lid: the states under water are the lake.
One walker goes through it depth first and undoes its moves, so a state costs only its key, its energy and its
parent. `drain` then finds at which energies the basins of the minima join, which gives the barrier tree.
"""

from typing import NamedTuple, Self

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.kernels.primitives.walker import Position, Walker, apply, copy, delta
from landscape_pipe.kernels.walkers.enumeration import key
from landscape_pipe.problems.base import Problem
from landscape_pipe.spaces.base import scramble

# The entries of `Lake.counts`.
STATES = 0  # how many states have been found
HERE = 1  # the state at which an interrupted walker stands, or `NOWHERE`
LINKS = 2  # how many links have been noted

# Why `flood` has ended.
DONE = 0
NO_ROOM = 1  # the lake has more states than its arrays hold
LINKS_FULL = 2  # `drain` the lake, and call again with the same walker

NOWHERE = -1  # in the place of a state's number

FLIPS = False  # a placeholder for `Space.flips`. A key is then updated by one exclusive or.


class Lake(NamedTuple):
    """The states found so far, numbered in the order of their discovery."""

    counts: np.ndarray
    """`STATES`, `HERE` and `LINKS`, in an array so that kernels can change them."""
    shore: np.ndarray
    """One number: the lowest energy seen above the lid."""
    keys: np.ndarray
    energies: np.ndarray
    parents: np.ndarray
    """The state from which each was reached, or `NOWHERE` for a seed."""
    cursors: np.ndarray
    """The next move to try from each. The move (a, b) has the number a · moves[1] + b."""
    entries: np.ndarray
    """The move by which each was reached."""
    table: np.ndarray
    """A hash table from keys to the numbers of states, plus 1. An empty slot holds 0."""
    links: np.ndarray
    """Pairs of states that are one move apart."""

    @classmethod
    def empty(cls, states: int, links: int) -> Self:
        """Make room for a lake.

        Args:
            states: The most that it can hold.
            links: The most that it can hold between two calls of `drain`. With 0, none are noted.

        Returns:
            A lake without states.
        """
        return cls(
            counts=np.array([0, NOWHERE, 0]),
            shore=np.full(1, np.inf),
            keys=np.zeros(states, np.uint64),
            energies=np.zeros(states),
            parents=np.zeros(states, np.int32),
            cursors=np.zeros(states, np.int32),
            entries=np.zeros(states, np.int32),
            table=np.zeros(1 << (2 * states).bit_length(), np.int32),
            links=np.zeros((links, 2), np.int32),
        )


def flood(problem: Problem, walker: Walker, lid: float, lake: Lake) -> int:
    """Add to a lake all states that a walker can reach without rising above a lid.

    Args:
        problem: What is walked.
        walker: At a seed, or where a call that ended with `LINKS_FULL` has left it.
        lid: The highest raw energy that is allowed.
        lake: Receives the states.

    Returns:
        `DONE`, `NO_ROOM` or `LINKS_FULL`.
    """
    kernel = walker.bind(_flood, problem, key=problem.space.key, FLIPS=problem.space.flips)
    return kernel(float(lid), lake, walker.state.copy(), walker.cache.copy())


def state_at(problem: Problem, seed: np.ndarray, lake: Lake, number: int) -> np.ndarray:
    """Recover a state of a finished lake, by making again the moves that led there.

    Args:
        problem: What was walked.
        seed: The state from which this part of the lake was flooded.
        lake: The lake. Its cursors are overwritten.
        number: That of the state.

    Returns:
        The state.
    """
    walker = Walker.at(problem, seed)
    walker.bind(_replay, problem)(lake, number)
    return walker.state


def _replay(walker: Position, lake: Lake, number: int) -> None:
    data, (_, choices), state, cache, _, _ = walker
    way_back = lake.cursors  # they have done their work, and serve as scratch
    length = 0
    while lake.parents[number] != NOWHERE:
        way_back[length] = lake.entries[number]
        number = lake.parents[number]
        length += 1
    for k in range(length - 1, -1, -1):
        apply(data, state, cache, U(way_back[k] // choices), U(way_back[k] % choices))


@inline
def _slot(lake: Lake, state_key: int) -> int:
    """The slot of the hash table that holds this key, or the empty one in which it belongs."""
    last = U(len(lake.table) - 1)
    slot = state_key & last
    while lake.table[slot] and lake.keys[U(lake.table[slot] - 1)] != state_key:
        slot = (slot + U(1)) & last
    return slot


@inline
def _enter(lake: Lake, state_key: int, energy: float, parent: int, move: int) -> int:
    """Add a new state to the lake, and return its number."""
    new = lake.counts[STATES]
    lake.keys[new] = state_key
    lake.energies[new] = energy
    lake.parents[new] = parent
    lake.entries[new] = move
    lake.table[_slot(lake, state_key)] = lake.counts[STATES] = new + 1
    return new


@inline
def _key_of_spins(spins: np.ndarray) -> int:
    """A key that the flip of spin a changes by `^ scramble(a)`."""
    state_key = U(0)
    for site in range(len(spins)):
        if spins[site] > 0:
            state_key ^= scramble(site)
    return state_key


def _flood(walker: Position, lid: float, lake: Lake, trial: np.ndarray, trial_cache: np.ndarray) -> int:
    data, (variables, choices), state, cache, _, energy = walker
    ways = variables * choices
    counts = lake.counts
    here = counts[HERE]
    if here == NOWHERE:
        seed_key = _key_of_spins(state) if FLIPS else key(state)
        if lake.table[_slot(lake, seed_key)]:
            return DONE
        if counts[STATES] == len(lake.keys):
            return NO_ROOM
        here = _enter(lake, seed_key, energy, NOWHERE, 0)
    while here != NOWHERE:
        energy = lake.energies[here]
        shore = lake.shore[0]
        there = here
        # Go on to the first neighbour that is under water and new.
        for move in range(I64(lake.cursors[here]), ways):
            a, b = (U(move), U(0)) if FLIPS else (U(move // choices), U(move % choices))
            height = energy + delta(data, state, cache, a, b)
            if height > lid:
                shore = min(shore, height)
                continue
            if FLIPS:
                next_key = lake.keys[here] ^ scramble(a)
            else:
                copy(state, cache, trial, trial_cache)
                apply(data, trial, trial_cache, a, b)
                next_key = key(trial)
            known = lake.table[_slot(lake, next_key)] - 1
            if known == NOWHERE:
                if counts[STATES] == len(lake.keys):
                    return NO_ROOM
                lake.cursors[here] = move + 1
                there = _enter(lake, next_key, height, here, move)
                apply(data, state, cache, a, b)
                break
            if known < here and len(lake.links):  # each link is noted from its later end
                if counts[LINKS] == len(lake.links):
                    lake.cursors[here] = move
                    counts[HERE] = here
                    lake.shore[0] = shore
                    return LINKS_FULL
                lake.links[counts[LINKS], 0], lake.links[counts[LINKS], 1] = here, known
                counts[LINKS] += 1
        lake.shore[0] = shore
        # If there is none, go back to the parent. Try first the move that led here, which may undo itself,
        # and then all moves, beginning with those of the same variable.
        if there == here:
            there = I64(lake.parents[here])
            if there == NOWHERE:
                break
            entry = I64(lake.entries[here])
            for attempt in range(ways + 1):
                move = (entry - entry % choices + attempt - 1) % ways if attempt else entry
                a, b = U(move // choices), U(move % choices)
                if not FLIPS:
                    copy(state, cache, trial, trial_cache)
                    apply(data, trial, trial_cache, a, b)
                if FLIPS or key(trial) == lake.keys[there]:
                    apply(data, state, cache, a, b)
                    break
        here = there
    counts[HERE] = NOWHERE
    return DONE


class Merges(NamedTuple):
    """How the basins of the minima join as the water rises. Both arrays have an entry for each state."""

    into: np.ndarray
    """The lower minimum whose basin takes in that of this one.

    The lowest minimum of each connected lake names itself, and a state that is no minimum `NOWHERE`.
    """
    heights: np.ndarray
    """The energy at which that happens, or ∞."""


def drain(lake: Lake, tolerance: float) -> tuple[np.ndarray, Merges]:
    """Keep only the links that first join two basins as the water rises (Kruskal 1956).

    Args:
        lake: Its other links are dropped, which makes room for new ones.
        tolerance: How far above a state its basin must join a lower one, for it to count as a minimum.

    Returns:
        The numbers of the states by rising energy, and how their basins join.
    """
    count = lake.counts[STATES]
    energies = lake.energies[:count]
    links = lake.links[: lake.counts[LINKS]]
    links[:] = links[np.argsort(np.maximum(*energies[links.T]))]
    rising = np.argsort(energies, kind="stable")
    ranks = np.empty(count, np.int32)
    ranks[rising] = np.arange(count)
    roots = np.arange(count, dtype=np.int32)
    merges = Merges(np.full(count, NOWHERE, np.int32), np.full(count, np.inf))
    lake.counts[LINKS] = jit.compiled(_join)(links, energies, ranks, roots, merges, float(tolerance))
    return rising, merges


def _join(
    links: np.ndarray,
    energies: np.ndarray,
    ranks: np.ndarray,
    roots: np.ndarray,
    merges: Merges,
    tolerance: float,
) -> int:
    """Go through the sorted links, move those that join two basins to the front, and return their number."""
    kept = 0
    for k in range(len(links)):
        one, other = links[k, 0], links[k, 1]
        low, high = _root(roots, one), _root(roots, other)
        if low == high:
            continue
        if ranks[high] < ranks[low]:
            low, high = high, low
        roots[high] = low
        links[kept, 0], links[kept, 1] = one, other
        kept += 1
        height = max(energies[one], energies[other])
        if height > energies[high] + tolerance:
            merges.into[high] = low
            merges.heights[high] = height
    for state in range(len(roots)):
        if roots[state] == state:
            merges.into[state] = state
    return kept


@inline
def _root(roots: np.ndarray, state: int) -> int:
    """The lowest state of the basin that holds this one. The way there is halved for the next call."""
    while roots[state] != state:
        roots[state] = roots[roots[state]]
        state = roots[state]
    return state
