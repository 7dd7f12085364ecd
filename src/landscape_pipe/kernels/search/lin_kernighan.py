"""Kick a tour and descend again by chains of moves; see `analyses/optimize/methods/lin_kernighan.py`.

The towns t1 to t6 of a move are those of `problems/moves/tour_moves.py`. A *gain* is the length of the bonds
that have been cut, less that of the new ones.
"""

from typing import NamedTuple

import numpy as np

from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.kernels.primitives.best import BEST, Best, note_best
from landscape_pipe.kernels.primitives.rng import Words, accept, advance, coin, fraction, load, peek, store
from landscape_pipe.kernels.primitives.walker import Position
from landscape_pipe.kernels.search.annealing import COLDEST, Cooling
from landscape_pipe.problems.metrics import distance
from landscape_pipe.problems.moves.near_towns import CANDIDATES, Map
from landscape_pipe.problems.moves.tour_moves import (
    NOTHING,
    SEGMENT_MOVED,
    SEGMENTS_TURNED,
    TWICE_TWO,
    TWO_BONDS,
    Move,
    make_move,
    next_town,
    reverse_path,
    with_third_cut,
)

LONGEST_CHAIN = 5  # moves
KICK_STEPS = 12  # from candidate to candidate, between one cut of a kick and the next
MOST_CHAINS = 100  # of one descent, for each town; rounding could otherwise keep it going for ever
# The entries of `Search.counts`.
WEIGHED = 0  # the moves weighed that no sweep has yet accounted for
FIRST = 1  # where the queue begins
WAITING = 2  # how many towns it holds


class Search(NamedTuple):
    """The working arrays of a run."""

    counts: np.ndarray
    queue: np.ndarray
    """A ring of the towns at which a chain may gain, since one of their bonds is new."""
    is_waiting: np.ndarray
    chain: np.ndarray
    """A row for each move of the present chain."""
    cuts: np.ndarray
    """The places after which a kick cuts the tour."""
    kept_tour: np.ndarray
    """The tour before the kick."""
    kept_places: np.ndarray


def new_search(tour: np.ndarray, places: np.ndarray, weighed: int, is_first: bool) -> Search:
    """Allocate the working arrays.

    Args:
        tour: The run's state.
        places: Its cache.
        weighed: The entry `WEIGHED` that the last call of the kernel left.
        is_first: Whether the run begins. All towns then wait for the first descent.

    Returns:
        The arrays, for `kick_and_descend`.
    """
    size = len(tour)
    return Search(
        counts=np.array([weighed, 0, size if is_first else 0]),
        queue=tour.astype(np.int32),
        is_waiting=np.full(size, is_first),
        chain=np.zeros((LONGEST_CHAIN, 7), np.int64),
        cuts=np.zeros(4, np.int64),
        kept_tour=tour.copy(),
        kept_places=places.copy(),
    )


def kick_and_descend(walker: Position, town_map: Map, cooling: Cooling, search: Search, best: Best) -> float:
    """Continue one run in place. This is a kernel.

    Args:
        walker: Where the run is.
        town_map: The problem's data.
        cooling: The sweeps to make. Its parameter is the least gain that counts.
        search: From `new_search`.
        best: Receives the lowest state, and the lowest energy after each sweep.

    Returns:
        The final energy.
    """
    _, _, tour, places, words, energy = walker
    rng = load(words)
    for sweep, temperature in enumerate(cooling.temperatures):
        while search.counts[WEIGHED] < cooling.size:
            change = 0.0
            if not search.counts[WAITING]:
                rng, change = _kick(town_map, tour, places, search, rng)
            change -= _descend(town_map, tour, places, search, cooling.parameter)
            rng, bits = coin(rng, True)
            if accept(change / max(temperature, COLDEST), bits):
                energy += change
                _copy(tour, places, search.kept_tour, search.kept_places)
            else:
                _copy(search.kept_tour, search.kept_places, tour, places)
            note_best(energy, tour, best)
        search.counts[WEIGHED] -= cooling.size
        best.history[sweep, 0] = best.record[BEST]
    store(rng, words)
    return energy


@inline
def _copy(tour: np.ndarray, places: np.ndarray, other_tour: np.ndarray, other_places: np.ndarray) -> None:
    for k in range(U(len(tour))):
        other_tour[k] = tour[k]
    for k in range(U(len(places))):
        other_places[k] = places[k]


@inline
def _enqueue(search: Search, town: int) -> None:
    if not search.is_waiting[town]:
        search.is_waiting[town] = True
        search.queue[(search.counts[FIRST] + search.counts[WAITING]) % len(search.queue)] = town
        search.counts[WAITING] += 1


@inline
def _kick(
    town_map: Map, tour: np.ndarray, places: np.ndarray, search: Search, rng: Words
) -> tuple[Words, float]:
    """Make a double bridge, which turns the paths A B C D into A D C B, and return the change of length.

    Chains can hardly undo it. Its four cuts lie along a random walk over candidates, so new bonds are short.
    """
    cuts = search.cuts
    town = I64(fraction(peek(rng)) * len(tour))
    rng = advance(rng)
    for count in range(4):
        for _ in range(KICK_STEPS):
            town = I64(town_map.candidates[town, I64(fraction(peek(rng)) * CANDIDATES)])
            rng = advance(rng)
        k = count
        while k and cuts[k - 1] > places[town]:  # keeps them sorted
            cuts[k] = cuts[k - 1]
            k -= 1
        cuts[k] = places[town]
    search.counts[WEIGHED] += 1
    if not cuts[0] < cuts[1] < cuts[2] < cuts[3]:
        return rng, 0.0

    # Each path runs from its town 1 to its town 2.
    a2, b2, c2, d2 = I64(tour[cuts[0]]), I64(tour[cuts[1]]), I64(tour[cuts[2]]), I64(tour[cuts[3]])
    b1, c1 = next_town(tour, places, a2, 1), next_town(tour, places, b2, 1)
    d1, a1 = next_town(tour, places, c2, 1), next_town(tour, places, d2, 1)
    change = 0.0
    for end, old_start, new_start in ((a2, b1, d1), (b2, c1, a1), (c2, d1, b1), (d2, a1, c1)):
        change += distance(town_map.towns, end, new_start) - distance(town_map.towns, end, old_start)
        _enqueue(search, end)
        _enqueue(search, old_start)
    for before, first, last in ((a2, b1, d2), (a2, d2, d1), (d2, c2, c1), (c2, b2, b1)):
        reverse_path(tour, places, before, first, last)
    return rng, change


@inline
def _descend(town_map: Map, tour: np.ndarray, places: np.ndarray, search: Search, least_gain: float) -> float:
    """Try chains from both bonds of each waiting town until none is left, and return their summed gain."""
    counts = search.counts
    total = 0.0
    chains_left = MOST_CHAINS * len(tour)
    while counts[WAITING]:
        t1 = I64(search.queue[counts[FIRST]])
        counts[FIRST] = (counts[FIRST] + 1) % len(tour)
        counts[WAITING] -= 1
        search.is_waiting[t1] = False
        for direction in (1, -1):
            if chains_left:
                chains_left -= 1
                t2 = next_town(tour, places, t1, direction)
                total += _chain(town_map, tour, places, search, t1, t2, least_gain)
    return total


@inline
def _chain(
    town_map: Map, tour: np.ndarray, places: np.ndarray, search: Search, t1: int, t2: int, least_gain: float
) -> float:
    """Cut t1–t2, and make moves that each cut the bond which closed the last, until the tour is shorter.

    If it never is, all are undone and the gain is 0.
    """
    gain = distance(town_map.towns, t1, t2)
    made = 0
    while made < LONGEST_CHAIN:
        move, gain, is_shorter = _best_move(town_map, tour, places, search, (t1, t2), gain, least_gain, made)
        if move[0] == NOTHING or (made == LONGEST_CHAIN - 1 and not is_shorter):
            break
        make_move(tour, places, move, False)
        for k in range(7):
            search.chain[made, k] = move[k]
        made += 1
        if is_shorter:
            for link in range(made):
                for k in range(1, 7):
                    _enqueue(search, search.chain[link, k])
            return gain
        t2 = move[6]
    for link in range(made - 1, -1, -1):
        row = search.chain[link]
        make_move(tour, places, (row[0], row[1], row[2], row[3], row[4], row[5], row[6]), True)
    return 0.0


@inline
def _best_move(
    town_map: Map,
    tour: np.ndarray,
    places: np.ndarray,
    search: Search,
    cut: tuple[int, int],
    gain: float,
    least_gain: float,
    made: int,
) -> tuple[Move, float, bool]:
    """Weigh all moves that begin with a cut, and whose gain stays positive from bond to bond.

    Returns the first that gives a shorter tour, with its gain and True. Failing that, it returns the one with
    the largest gain before the tour is closed, with that gain and False.
    """
    towns = town_map.towns
    t1, t2 = cut
    direction = 1 if next_town(tour, places, t1, 1) == t2 else -1
    best_move = (NOTHING, t1, t2, t1, t1, t1, t1)
    best_gain = -np.inf
    for rank3 in range(CANDIDATES):
        t3 = I64(town_map.candidates[t2, rank3])
        gain3 = gain - town_map.lengths[t2, rank3]
        if gain3 <= 0:
            break
        if t3 == t1 or t3 == next_town(tour, places, t2, direction):
            continue
        for leaves_ring in (False, True):
            t4 = next_town(tour, places, t3, direction if leaves_ring else -direction)
            gain4 = gain3 + distance(towns, t3, t4)
            search.counts[WEIGHED] += 1
            if not leaves_ring and gain4 - distance(towns, t4, t1) > least_gain:
                return (TWO_BONDS, t1, t2, t3, t4, t1, t1), gain4 - distance(towns, t4, t1), True
            for rank5 in range(CANDIDATES):
                t5 = I64(town_map.candidates[t4, rank5])
                gain5 = gain4 - town_map.lengths[t4, rank5]
                if gain5 <= 0:
                    break
                for move_type in range(
                    SEGMENT_MOVED if leaves_ring else TWICE_TWO,
                    (SEGMENTS_TURNED if leaves_ring else TWICE_TWO) + 1,
                ):
                    search.counts[WEIGHED] += 1
                    move = with_third_cut(tour, places, (move_type, t1, t2, t3, t4, t5, t5), direction)
                    if move[0] == NOTHING:
                        continue
                    t6 = move[6]
                    gain6 = gain5 + distance(towns, t5, t6)
                    if gain6 - distance(towns, t6, t1) > least_gain:
                        return move, gain6 - distance(towns, t6, t1), True
                    if gain6 > best_gain and not _was_joined(search.chain, made, t5, t6):
                        best_move = move
                        best_gain = gain6
    return best_move, best_gain, False


@inline
def _was_joined(chain: np.ndarray, made: int, town: int, other: int) -> bool:
    """Whether the chain has made this bond. Cutting it again could lead in a circle."""
    for link in range(made):
        for k in (2, 4):  # a move joins t2–t3 and t4–t5
            first, second = chain[link, k], chain[link, k + 1]
            if (first == town and second == other) or (first == other and second == town):
                return True
    return False
