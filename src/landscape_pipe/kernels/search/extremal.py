"""Extremal optimisation (Boettcher and Percus 2000, 2001).

Each step draws a rank, changes the variable whose fitness has that rank, and accepts whatever follows. Only
the variables that the step has touched are then ranked anew. Where a move exchanges two variables, one from
each of two sides, each side has its ranking and its draw.
"""

import functools
from typing import NamedTuple

import numpy as np

from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.kernels.primitives.best import BEST, WATCH_STEPS_UP_TO, Best, note_best
from landscape_pipe.kernels.primitives.ranking import Ranking, at_rank, note, rebuild, rerank
from landscape_pipe.kernels.primitives.rng import Words, advance, fraction, load, peek, pick, store
from landscape_pipe.kernels.primitives.selection import last_at_most
from landscape_pipe.kernels.primitives.walker import Position, apply, delta, fitness

NO_STEP = -1  # in the place of a drawn rank

PAIRS = False  # a placeholder for `Space.pairs`
NOTED = 0  # a placeholder for `Problem.notes_touched`
DENSE = False  # a placeholder: whether all fitnesses are computed anew after each step


class Weights(NamedTuple):
    """The weights with which ranks are drawn."""

    below: np.ndarray
    """For each rank and one more, the summed weights of the lower ones."""
    guide: np.ndarray
    """The rank at which each of many equal cells of that sum begins. It shortens the search."""
    cells: float
    """How many of those there are per unit of the sum."""


@functools.lru_cache(maxsize=4)
def power_law(count: int, tau: float) -> Weights:
    """Give the k-th rank, counted from 1, the weight k^−τ.

    Args:
        count: The number of ranks.
        tau: The exponent τ.

    Returns:
        The weights. They are shared between calls, so do not change them.
    """
    below = np.append(0, (np.arange(1.0, count + 1) ** -tau).cumsum())
    cells = count / below[-1]
    guide = np.searchsorted((below[1:] * cells).astype(int), np.arange(count + 2))
    return Weights(below, guide.astype(np.uint32), cells)


class Selection(NamedTuple):
    """The sweeps to make, and how their steps choose a variable."""

    ranks: np.ndarray
    """Among how many of the lowest ranks a step draws, over (sweep, step) or (sweep, 1). 0 ends the sweep."""
    size: int
    """The steps of a sweep."""
    weights: Weights
    tied: bool
    """Whether the ranking `has_ties`. It is then rebuilt at each sweep, so a run is the same however cut."""
    neighbours: tuple[np.ndarray, np.ndarray]
    """`Problem.neighbours`."""
    places: np.ndarray
    """With `PAIRS`, the place of each node in the state."""
    drawn: np.ndarray
    """Scratch for the ranks of a sweep, over (side, step), with two sides for `PAIRS` and else one."""


@inline
def _draw_ranks(rng: Words, selection: Selection, sweep: int, sides: tuple[int, int]) -> Words:
    """Draw the ranks of a whole sweep at once, so that no step waits. `sides` has the size of each side."""
    ranks, drawn = selection.ranks, selection.drawn
    below, guide, cells = selection.weights
    for side in range(len(drawn)):
        for step in range(U(selection.size)):
            count = min(ranks[sweep, step if ranks.shape[1] > 1 else U(0)], sides[side])
            chance = fraction(peek(rng)) * below[U(count)]
            rng = advance(rng)
            cell = U(chance * cells)
            rank = last_at_most(below, I64(guide[cell]), I64(guide[cell + U(1)]) - guide[cell] + 1, chance)
            # The ranks of the second side follow those of the first.
            drawn[side, step] = min(rank, count - 1) + side * sides[0] if count else NO_STEP
    return rng


def assess(walker: Position, values: np.ndarray) -> None:
    """Compute the fitness of every variable. This is a kernel.

    Args:
        walker: Where the run is.
        values: Receives the fitnesses.
    """
    data, _, state, cache, _, _ = walker
    for variable in range(U(len(values))):
        values[variable] = fitness(data, state, cache, variable, U(0))


def evolve(walker: Position, selection: Selection, ranking: Ranking, best: Best) -> float:
    """Make the steps of one run in place. This is a kernel, to be bound with `PAIRS`, `NOTED` and `DENSE`.

    Args:
        walker: Where the run is.
        selection: The sweeps to make.
        ranking: With the keys from `assess`. Its buckets need not be filled.
        best: Receives the lowest state, and the lowest energy after each sweep.

    Returns:
        The final energy.
    """
    data, moves, state, cache, words, energy = walker
    ranks, size, _, tied, (starts, neighbours), places, drawn = selection
    keys = ranking.keys
    rng = load(words)
    up_to_date = False
    for sweep in range(len(ranks)):
        rng = _draw_ranks(rng, selection, sweep, moves)
        if tied:
            up_to_date = False
        for step in range(U(size)):
            if drawn[0, step] == NO_STEP:
                break
            if not up_to_date:
                rebuild(ranking)

            a = U(at_rank(ranking, drawn[0, step], peek(rng)))
            b = partner = pick(peek(rng), moves)[1]
            rng = advance(rng)
            if PAIRS:
                partner = U(at_rank(ranking, drawn[1, step], peek(rng)))
                rng = advance(rng)
                b = partner - U(moves[0])
            energy += delta(data, state, cache, a, b)
            apply(data, state, cache, a, b)

            touched = 0
            if DENSE:  # all variables share one bucket, so none needs to move
                for k in range(U(len(keys))):
                    keys[k] = fitness(data, state, cache, k, U(0))
            elif NOTED:  # `apply` has listed the touched variables at the end of the cache
                for k in range(len(cache) - NOTED, len(cache)):
                    touched = note(ranking, touched, cache[k], fitness(data, state, cache, U(cache[k]), U(0)))
            else:  # the changed variables and their neighbours
                if PAIRS:
                    places[state[a]] = a
                    places[state[partner]] = partner
                for side in range(2 if PAIRS else 1):
                    moved = partner if side else a
                    node = U(state[moved]) if PAIRS else moved
                    touched = note(ranking, touched, moved, fitness(data, state, cache, moved, U(0)))
                    for k in range(starts[node], starts[node + U(1)]):
                        near = U(places[neighbours[k]] if PAIRS else neighbours[k])
                        touched = note(ranking, touched, near, fitness(data, state, cache, near, U(0)))
            up_to_date = rerank(ranking, touched)

            if size <= WATCH_STEPS_UP_TO or step == size - 1:
                note_best(energy, state, best)
        best.history[sweep, 0] = best.record[BEST]
    store(rng, words)
    return energy
