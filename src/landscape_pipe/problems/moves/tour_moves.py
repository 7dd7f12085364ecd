"""Moves that join towns to their neighbours, for optimisers only: they are not symmetric.

As in Lin and Kernighan (1973), a move cuts the bond t1–t2, joins t2 to a neighbour t3, and cuts t3–t4. It
then closes the tour (two bonds), or joins t4 to a neighbour t5 and cuts t5–t6 first (three bonds). The latter
include moving a segment of any length elsewhere, either way round.

The cache holds each town's place in the tour. A `direction` is +1 along the listed tour and −1 against it.
"""

import numpy as np

from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.problems.base import Guided, Problem
from landscape_pipe.problems.metrics import Towns, distance
from landscape_pipe.problems.moves.near_towns import Map, distances, map_of, nearest_neighbour_tour

# The types of move, with the tour that each leaves, read from t1 towards where t2 was.
NOTHING = -1  # the drawn towns give no tour
TWO_BONDS = 0  # t1 t4…t2 t3
TWICE_TWO = 1  # that, and then a second such move that cuts t1–t4
SEGMENT_MOVED = 2  # t1 t6…t3 t2…t5 t4
SEGMENTS_TURNED = 3  # t1 t6…t2 t3…t5 t4
Move = tuple[int, int, int, int, int, int, int]
"""Its type, and t1 to t6."""

# In a move (a, b), a is t2. The lowest bit of b is the direction, and these are where its other parts start.
T3_BITS = 1  # four bits that pick t3
T5_BITS = 5  # four bits that pick t5
TYPE_BITS = 9  # two bits for the type
CHOICES = 2**11  # values of b
FOUR_BITS = 15
RANKS = np.array([0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7])
"""The candidate that four bits pick, so that nearer ones are tried more often."""
SKIPS = np.repeat([0, 1, 2, 3], [25, 5, 1, 1])
"""For each b of an extremal step, how many of the candidates that are free to be joined it passes over."""

# The ends of the default schedule, in units of a usual bond.
HOT = 0.3
COLD = 0.03
SAMPLED_BONDS = 5000  # of a first tour, from which the usual bond is found
# A default run has so many sweeps for each town, unless that exceeds the proposals; but never too few.
SWEEPS_PER_TOWN = 200
MOST_PROPOSALS = 1.6e7
LEAST_SWEEPS = 1000


@inline
def next_town(tour: np.ndarray, places: np.ndarray, town: int, direction: int) -> int:
    """Find a town's neighbour in the tour.

    Args:
        tour: The state.
        places: Its cache.
        town: The town.
        direction: +1 or −1.

    Returns:
        The neighbour.
    """
    place = places[town] + direction
    return I64(tour[0 if place == len(tour) else place])  # the place −1 is the last


@inline
def _steps_between(tour: np.ndarray, places: np.ndarray, start: int, town: int, direction: int) -> int:
    steps = (places[town] - places[start]) * direction
    return steps + len(tour) if steps < 0 else steps


@inline
def _drawn_move(town_map: Map, tour: np.ndarray, places: np.ndarray, a: int, b: int) -> Move:
    """Work out the towns of the move (a, b)."""
    bits = I64(b)
    direction = 1 - 2 * (bits & 1)
    move_type = bits >> TYPE_BITS
    t2 = I64(a)
    t1 = next_town(tour, places, t2, -direction)
    t3 = I64(town_map.candidates[t2, RANKS[(bits >> T3_BITS) & FOUR_BITS]])
    # With t4 before t3, the tour can be closed at once. With t4 after it, t2…t3 has become a ring, which the
    # third cut must open.
    t4 = next_town(tour, places, t3, direction if move_type >= SEGMENT_MOVED else -direction)
    if t3 == t1 or t4 == t2 or t3 == next_town(tour, places, t2, direction):
        return NOTHING, t1, t2, t3, t4, t1, t1
    if move_type == TWO_BONDS:
        return move_type, t1, t2, t3, t4, t1, t1

    t5 = I64(town_map.candidates[t4, RANKS[(bits >> T5_BITS) & FOUR_BITS]])
    return with_third_cut(tour, places, (move_type, t1, t2, t3, t4, t5, t5), direction)


@inline
def with_third_cut(tour: np.ndarray, places: np.ndarray, move: Move, direction: int) -> Move:
    """Complete a move of three bonds.

    Args:
        tour: The state.
        places: Its cache.
        move: With any t6.
        direction: That from t1 to t2.

    Returns:
        The move with the t6 that its type needs. Its type is `NOTHING` if it gives no tour.
    """
    move_type, t1, t2, t3, t4, t5, _ = move
    steps_to_t5 = _steps_between(tour, places, t2, t5, direction)
    before_t3 = steps_to_t5 < _steps_between(tour, places, t2, t3, direction)
    t6 = next_town(tour, places, t5, direction if before_t3 and move_type != SEGMENTS_TURNED else -direction)
    gives_tour = (t5 != t3 and t5 != t1 and t6 != t4) if move_type == TWICE_TWO else (before_t3 and t6 != t1)
    return move_type if gives_tour else NOTHING, t1, t2, t3, t4, t5, t6


@inline
def _change_of_length(towns: Towns, move: Move) -> float:
    move_type, t1, t2, t3, t4, t5, t6 = move
    if move_type == NOTHING:
        return 0.0
    opened = distance(towns, t2, t3) - distance(towns, t1, t2) - distance(towns, t3, t4)
    if move_type == TWO_BONDS:
        return opened + distance(towns, t4, t1)
    return opened + distance(towns, t4, t5) - distance(towns, t5, t6) + distance(towns, t6, t1)


@inline
def reverse_path(tour: np.ndarray, places: np.ndarray, before: int, first: int, last: int) -> None:
    """Reverse a path of the tour; or the rest, if that is shorter.

    Args:
        tour: The state, which is changed.
        places: Its cache, which is changed too.
        before: The town next to `first` that is not on the path.
        first: One end of the path.
        last: Its other end.
    """
    size = len(tour)
    left = I64(places[first])
    right = I64(places[last])
    if next_town(tour, places, before, 1) != first:
        left, right = right, left
    length = right - left + 1
    if right < left:  # the path runs over the end of the list
        length += size
    if 2 * length > size:
        left, right = right + 1, left - 1
        length = size - length
    for _ in range(length >> 1):
        # Products in the place of branches wrap the two places around the ends of the list.
        left -= size * (left >= size)
        right += size * (right < 0)
        left_town = tour[U(left)]
        right_town = tour[U(right)]
        tour[U(left)] = right_town
        tour[U(right)] = left_town
        places[left_town] = right
        places[right_town] = left
        left += 1
        right -= 1


@inline
def make_move(tour: np.ndarray, places: np.ndarray, move: Move, undo: bool) -> None:
    """Make any move as one, two or three reversals.

    Args:
        tour: The state, which is changed.
        places: Its cache, which is changed too.
        move: The move.
        undo: Whether to take the move back instead, if it was the last one made.
    """
    move_type, t1, t2, t3, t4, t5, t6 = move
    if move_type == SEGMENT_MOVED:
        count, reversals = 3, ((t1, t2, t3), (t1, t3, t6), (t3, t5, t2))
    elif move_type == SEGMENTS_TURNED:
        count, reversals = 2, ((t1, t2, t6), (t2, t5, t3), (t1, t1, t1))
    else:
        count = 0 if move_type == NOTHING else 1 if move_type == TWO_BONDS else 2
        reversals = ((t1, t2, t4), (t1, t4, t6), (t1, t1, t1))
    for k in range(count):
        before, first, last = reversals[count - 1 - k if undo else k]
        if undo:
            first, last = last, first
        reverse_path(tour, places, before, first, last)


@inline
def _delta(town_map: Map, tour: np.ndarray, places: np.ndarray, a: int, b: int) -> float:
    return _change_of_length(town_map.towns, _drawn_move(town_map, tour, places, a, b))


@inline
def _apply(town_map: Map, tour: np.ndarray, places: np.ndarray, a: int, b: int) -> None:
    make_move(tour, places, _drawn_move(town_map, tour, places, a, b), False)


class NeighbourMoves(Guided):
    """The length of a tour under moves between near towns. Runs start from nearest-neighbour tours.

    Args:
        plain: The same length under uniform moves.
        towns: The distances, in the raw units of `plain`.
        points: The coordinates of the towns, if they have any.
    """

    data: Map
    delta = staticmethod(_delta)
    apply = staticmethod(_apply)
    nanoseconds = 45.0

    def __init__(self, plain: Problem, towns: Towns, points: np.ndarray | None) -> None:
        super().__init__(plain, (plain.size, CHOICES))
        self.data = map_of(towns, points)
        usual_bond = _usual_bond(towns, nearest_neighbour_tour(self.data, 0))
        self.temperatures = (HOT * usual_bond, COLD * usual_bond)
        most_sweeps = max(MOST_PROPOSALS / self.size, LEAST_SWEEPS)
        self.sweeps = int(np.clip(SWEEPS_PER_TOWN * self.size, LEAST_SWEEPS, most_sweeps))

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        return nearest_neighbour_tour(self.data, int(rng.integers(self.size)))

    def cache(self, state: np.ndarray) -> np.ndarray:
        places = np.argsort(state)
        return np.append(places, np.zeros(self.notes_touched)).astype(np.int32)


def _usual_bond(towns: Towns, tour: np.ndarray) -> float:
    """Find the mean length of a tour's bonds, such that a few jumps between clusters do not dominate it."""
    bonds = distances(towns, tour[:SAMPLED_BONDS], np.roll(tour, 1)[:SAMPLED_BONDS])
    bonds -= min(bonds.min(), 0)  # a table may hold negative distances
    return float(np.minimum(bonds, 10 * np.quantile(bonds, 0.9)).mean()) or 1.0


@inline
def _bonds_of(town_map: Map, tour: np.ndarray, places: np.ndarray, town: int) -> tuple[float, float]:
    """Return the lengths of the bond behind a town and of that ahead of it."""
    behind = distance(town_map.towns, town, next_town(tour, places, town, -1))
    ahead = distance(town_map.towns, town, next_town(tour, places, town, 1))
    return behind, ahead


@inline
def _move_cutting_longer_bond(town_map: Map, tour: np.ndarray, places: np.ndarray, a: int, b: int) -> Move:
    """Work out the two-bond move that cuts the longer bond of the town a, and joins it to a candidate."""
    behind, ahead = _bonds_of(town_map, tour, places, a)
    direction = -1 if ahead > behind else 1
    t2 = I64(a)
    t1 = next_town(tour, places, t2, -direction)
    kept_neighbour = next_town(tour, places, t2, direction)
    t3 = -1
    free_candidates = 0
    for town in town_map.candidates[t2]:
        if town != t1 and town != kept_neighbour and free_candidates <= SKIPS[b]:
            t3 = I64(town)
            free_candidates += 1
    move_type = NOTHING if t3 < 0 else TWO_BONDS
    t3 = max(t3, 0)  # even a move that does nothing names valid towns
    t4 = next_town(tour, places, t3, -direction)
    return move_type, t1, t2, t3, t4, t1, t1


@inline
def _extremal_delta(town_map: Map, tour: np.ndarray, places: np.ndarray, a: int, b: int) -> float:
    return _change_of_length(town_map.towns, _move_cutting_longer_bond(town_map, tour, places, a, b))


@inline
def _extremal_apply(town_map: Map, tour: np.ndarray, places: np.ndarray, a: int, b: int) -> None:
    move = _move_cutting_longer_bond(town_map, tour, places, a, b)
    make_move(tour, places, move, False)
    # The end of the cache lists the towns whose fitness has changed.
    _type, t1, t2, t3, t4, _t5, _t6 = move
    places[-4] = t1
    places[-3] = t2
    places[-2] = t3
    places[-1] = t4


@inline
def _fitness(town_map: Map, tour: np.ndarray, places: np.ndarray, town: int, _: int) -> float:
    behind, ahead = _bonds_of(town_map, tour, places, town)
    return town_map.lengths[town, 0] + town_map.lengths[town, 1] - (behind + ahead)


class UnfitTowns(NeighbourMoves):
    """The length of a tour under the moves of extremal optimisation (Boettcher and Percus 2000).

    A town is unfit by how much longer its two bonds are than its two shortest possible ones. A move cuts the
    longer, and joins the town to a neighbour instead. The arguments are those of `NeighbourMoves`.
    """

    delta = staticmethod(_extremal_delta)
    apply = staticmethod(_extremal_apply)
    fitness = staticmethod(_fitness)
    notes_touched = 4

    def __init__(self, plain: Problem, towns: Towns, points: np.ndarray | None) -> None:
        super().__init__(plain, towns, points)
        self.space.moves = (self.size, len(SKIPS))
        self.sweeps = LEAST_SWEEPS
