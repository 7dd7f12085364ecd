"""Extremal optimisation: change a variable chosen by the rank of its fitness, and accept whatever follows.

Only the variables that a step has touched are ranked anew.
"""

import functools
from typing import NamedTuple

import numpy as np

from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.kernels.primitives.best import BEST, WATCH_STEPS_UP_TO, Best, note_best
from landscape_pipe.kernels.primitives.ranking import Ranking, at_rank, note, rebuild, rerank
from landscape_pipe.kernels.primitives.rng import Words, advance, load, peek, pick, store
from landscape_pipe.kernels.primitives.selection import last_at_most
from landscape_pipe.kernels.primitives.walker import Position, apply, delta, fitness

# Bound by the caller: `Space.pairs`, `Problem.notes_touched`, and whether any step may change any fitness.
PAIRS, NOTED, DENSE = False, 0, False


class Weights(NamedTuple):
    """Of the ranks."""

    below: np.ndarray
    """For each rank and one more, the summed weights of the lower ones."""
    guide: np.ndarray
    """The rank at which each of `cells` steps per unit of that sum begins."""
    cells: float


@functools.lru_cache(maxsize=4)
def power_law(count: int, tau: float) -> Weights:
    """Rank k has the weight k^−τ."""
    below = np.append(0, (np.arange(1.0, count + 1) ** -tau).cumsum())
    cells = count / below[-1]
    guide = np.searchsorted((below[1:] * cells).astype(int), np.arange(count + 2))
    return Weights(below, guide.astype(np.uint32), cells)


class Selection(NamedTuple):
    """Sweeps of `size` steps, each of which draws among some of the lowest ranks."""

    ranks: np.ndarray
    """How many, over (sweep, step) or (sweep, 1). 0 stands for no step."""
    size: int
    weights: Weights
    tied: bool
    """If the ranking `has_ties`, it is rebuilt at each sweep, so that a run is the same however cut."""
    neighbours: tuple[np.ndarray, np.ndarray]
    """`Problem.neighbours`."""
    places: np.ndarray
    """With `PAIRS`, that of each node in the state."""
    drawn: np.ndarray
    """Scratch over (side, step), with two sides for `PAIRS` and else one."""


@inline
def _draw_ranks(rng: Words, selection: Selection, sweep: int, sides: tuple[int, int]) -> Words:
    """For a whole sweep at once, so that no step waits for its own."""
    ranks, (below, guide, cells), drawn = selection.ranks, selection.weights, selection.drawn
    for side in range(len(drawn)):
        for step in range(U(selection.size)):
            count = min(ranks[sweep, step if ranks.shape[1] > 1 else U(0)], sides[side])
            chance, rng = I64(peek(rng) >> U(11)) * 2.0**-53 * below[U(count)], advance(rng)
            cell = U(chance * cells)
            rank = last_at_most(below, I64(guide[cell]), I64(guide[cell + U(1)]) - guide[cell] + 1, chance)
            drawn[side, step] = min(rank, count - 1) + side * sides[0] if count else -1
    return rng


def assess(walker: Position, values: np.ndarray) -> None:
    """The kernel that fills in every variable's fitness."""
    data, _, state, cache, _, _ = walker
    for variable in range(U(len(values))):
        values[variable] = fitness(data, state, cache, variable, U(0))


def evolve(walker: Position, selection: Selection, ranking: Ranking, best: Best) -> float:
    """The kernel that makes the steps. Returns the final energy."""
    data, moves, state, cache, words, energy = walker
    ranks, size, _, tied, (starts, neighbours), places, drawn = selection
    rng, keys, sound = load(words), ranking.keys, False
    for sweep in range(len(ranks)):
        rng, sound = _draw_ranks(rng, selection, sweep, moves), sound and not tied
        for step in range(U(size)):
            if drawn[0, step] < 0:
                break
            if not sound:
                rebuild(ranking)
            a = U(at_rank(ranking, drawn[0, step], peek(rng)))
            b = other = pick(peek(rng), moves)[1]
            rng = advance(rng)
            if PAIRS:
                other, rng = U(at_rank(ranking, drawn[1, step], peek(rng))), advance(rng)
                b = other - U(moves[0])
            energy, touched = energy + delta(data, state, cache, a, b), 0
            apply(data, state, cache, a, b)
            if DENSE:
                for k in range(U(len(keys))):
                    keys[k] = fitness(data, state, cache, k, U(0))
            elif NOTED:
                for k in range(len(cache) - NOTED, len(cache)):
                    touched = note(ranking, touched, cache[k], fitness(data, state, cache, U(cache[k]), U(0)))
            else:
                if PAIRS:
                    places[state[a]], places[state[other]] = a, other
                for turn in range(1 + PAIRS):
                    moved = other if turn else a
                    node = U(state[moved]) if PAIRS else moved
                    touched = note(ranking, touched, moved, fitness(data, state, cache, moved, U(0)))
                    for k in range(starts[node], starts[node + U(1)]):
                        near = U(places[neighbours[k]] if PAIRS else neighbours[k])
                        touched = note(ranking, touched, near, fitness(data, state, cache, near, U(0)))
            sound = rerank(ranking, touched)
            if size <= WATCH_STEPS_UP_TO or step == size - 1:
                note_best(energy, state, best)
        best.history[sweep, 0] = best.record[BEST]
    store(rng, words)
    return energy
