"""Extremal optimisation: change a variable chosen by the rank of its fitness, and accept whatever follows.

The ranking is kept up to date by moving only the variables that a step has touched.
"""

from typing import NamedTuple

import numpy as np

from landscape_pipe.jit import I64, U, inline
from landscape_pipe.kernels.best import BEST, WATCH_STEPS_UP_TO, Best, note_best
from landscape_pipe.kernels.rng import Words, advance, load, peek, pick, store
from landscape_pipe.kernels.walker import Position, apply, delta, fitness

PAIRS = False  # `Space.pairs`, bound by the caller


class Ranking(NamedTuple):
    """The variables by rising fitness, each variable's place among them, and the fitnesses in that order."""

    order: np.ndarray
    place: np.ndarray
    keys: np.ndarray


class Selection(NamedTuple):
    """A sweep of `size` steps for each entry of `ranks`, which draw among that many of the lowest ranks."""

    ranks: np.ndarray
    size: int
    cumulative: np.ndarray
    """The weights of the ranks, summed."""
    neighbours: tuple[np.ndarray, np.ndarray]
    """`Problem.neighbours`."""


@inline
def _bisect(values: np.ndarray, value: float, low: int, high: int, right: bool) -> int:
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < value or (right and values[middle] == value):
            low = middle + 1
        else:
            high = middle
    return low


@inline
def _rerank(variable: int, value: float, ranking: Ranking) -> None:
    """Move a variable to its new rank. A run of equal keys is passed in one exchange with its far end."""
    order, place, keys = ranking
    k, n = place[variable], len(keys)
    while True:
        if k + 1 < n and keys[k + 1] < value:
            tied = k + 2 < n and keys[k + 2] == keys[k + 1]
            to = _bisect(keys, keys[k + 1], k + 2, n, True) - 1 if tied else k + 1
        elif k > 0 and keys[k - 1] > value:
            tied = k > 1 and keys[k - 2] == keys[k - 1]
            to = _bisect(keys, keys[k - 1], 0, k - 2, False) if tied else k - 1
        else:
            break
        order[k], keys[k], place[order[to]] = order[to], keys[to], k
        k = to
    order[k], keys[k], place[variable] = variable, value, k


@inline
def _draw(
    rng: Words, weights: tuple[np.ndarray, int], ranking: Ranking, span: tuple[int, int], choices: int
) -> tuple[Words, int, int]:
    """A variable within `span`, by its rank among those, and one of its `choices`."""
    (cumulative, count), (first, last) = weights, span
    order, _, keys = ranking
    chance = I64(peek(rng) >> U(11)) * 2.0**-53 * cumulative[count - 1]
    rank, rng = _bisect(cumulative, chance, 0, count - 1, True), advance(rng)
    if last - first < len(keys):
        wanted, rank = rank + 1, -1
        while wanted:
            rank += 1
            wanted -= first <= order[rank] < last
    # Equal fitnesses share their ranks.
    low, high = _bisect(keys, keys[rank], 0, rank, False), _bisect(keys, keys[rank], rank, len(keys), True)
    while True:
        among, choice = pick(peek(rng), (high - low, choices))
        rng, variable = advance(rng), order[U(low) + among]
        if first <= variable < last:
            return rng, U(variable), choice


def assess(walker: Position, values: np.ndarray) -> None:
    """The kernel that fills in every variable's fitness."""
    data, _, state, cache, _, _ = walker
    for variable in range(U(len(values))):
        values[variable] = fitness(data, state, cache, variable, U(0))


def evolve(walker: Position, selection: Selection, ranking: Ranking, best: Best) -> float:
    """The kernel that makes the steps. Returns the final energy."""
    data, moves, state, cache, words, energy = walker
    ranks, size, cumulative, (starts, neighbours) = selection
    rng, n = load(words), len(ranking.keys)
    for sweep, count in enumerate(ranks):
        for step in range(size):
            rng, a, b = _draw(rng, (cumulative, count), ranking, (0, n), moves[1])
            if PAIRS:  # its partner is drawn in the same way among those of the other side
                first, last = (moves[0], n) if a < moves[0] else (0, moves[0])
                rng, partner, _ = _draw(
                    rng, (cumulative, min(count, last - first)), ranking, (first, last), 1
                )
                a, b = min(a, partner), max(a, partner) - U(moves[0])
            energy += delta(data, state, cache, a, b)
            apply(data, state, cache, a, b)
            _rerank(I64(a), fitness(data, state, cache, a, U(0)), ranking)
            for k in range(starts[a], starts[a + U(1)]) if len(starts) else range(n):
                other = neighbours[k] if len(starts) else k
                _rerank(other, fitness(data, state, cache, U(other), U(0)), ranking)
            if size <= WATCH_STEPS_UP_TO or step == size - 1:
                note_best(energy, state, best)
        best.history[sweep, 0] = best.record[BEST]
    store(rng, words)
    return energy
