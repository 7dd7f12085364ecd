"""A walk under fixed per-level weights that counts the transitions proposed between levels.

Acceptance depends on the two levels alone, so the walker is uniform within each level and the counts
are unbiased for any bin width.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from landscape_pipe.jit import inline, mask, widen_vectors
from landscape_pipe.problems.base import Problem
from landscape_pipe.walkers.counter import Counter, jump_of, note_arrival, note_observation, note_position
from landscape_pipe.walkers.rng import coin, load, peek, pick, store
from landscape_pipe.walkers.walker import BRANCHLESS, ONE_INDEX, Walker, apply, delta, observe

U = np.uint64
LnWeight = Callable[[np.ndarray], np.ndarray]

# Compile-time switches, bound by `walk`.
BINNED = False
SURVEY = False
IN_TURN = False


def walk(
    problem: Problem,
    walker: Walker,
    marks: np.ndarray,
    counter: Counter,
    ln_weight: LnWeight,
    steps: range,
    survey: bool,
    in_turn: bool = False,
) -> None:
    """With `survey`, count all moves of the current state twice a sweep, else each proposed move.

    A survey needs moves with one index. `in_turn` needs a survey, and moves that undo themselves. The
    walker then goes through the sites in order, which halves its correlation time, and skips one at
    random, without which it could cycle.
    """
    levels, start, jump = counter.levels, steps.start, 0
    # An odd interval cannot lock on to the parity of the number of accepted moves.
    interval = problem.size // 2 | 1
    scratch = (
        np.zeros(problem.moves[0] * survey, np.int32),
        np.zeros(len(problem.observables)),
        np.full(1, -1),
    )
    while start < steps.stop:
        level = levels.index(walker.energy)
        counter.grow(min(level, marks[0]), max(level, marks[1]), jump)
        start, walker.energy, counter.lowest, jump = walker.run(
            _count,
            problem,
            (start, steps.stop, interval),
            (levels.origin, levels.width, counter.first, level),
            _thresholds(ln_weight, counter.first, *counter.counts.shape),
            counter.tables,
            marks,
            scratch,
            min(counter.lowest, walker.energy),
            BINNED=levels.binned,
            SURVEY=survey,
            IN_TURN=in_turn,
        )


@functools.lru_cache(maxsize=2)
def _thresholds(ln_weight: LnWeight, first: int, rows: int, columns: int) -> np.ndarray:
    """For each cell of the counts, the largest 32-bit number that accepts the move."""
    band = columns // 2
    weights = ln_weight(first - band + np.arange(rows + 2 * band))
    gain = sliding_window_view(weights, columns) - weights[band : band + rows, None]
    return (np.exp(np.minimum(gain, 0)) * (2**32 - 1)).astype(np.uint32).ravel()


@inline
def _widest(jumps: Any) -> int:
    low = high = np.int32(0)
    for k in range(U(len(jumps))):
        low, high = min(low, jumps[k]), max(high, jumps[k])
    return int(max(-low, high))


def _count(
    data: Any,
    moves: Any,
    state: Any,
    cache: Any,
    words: Any,
    energy: float,
    clock: tuple[int, int, int],
    frame: tuple[float, float, int, int],
    thresholds: Any,
    tables: Any,
    marks: Any,
    scratch: Any,
    lowest: float,
) -> tuple[int, float, float, int]:
    """Returns early, between steps, at the end of the rows or before a jump wider than the band."""
    widen_vectors()
    step, stop, interval = clock
    origin, width, first, level = frame
    counts, moments, arrivals, observed = tables
    jumps, values, looked = scratch
    scale, columns, band = 1 / width, counts.shape[1], counts.shape[1] // 2
    row = level - first
    cell = bottom = row * columns  # where the row starts in `thresholds`; saves a product between steps
    rng = load(words)
    too_wide = 0
    cursor = U(marks[3])
    while step < stop and U(row) < U(len(counts)) and not too_wide:
        until = min(stop, step - step % interval + interval) if SURVEY or len(values) else stop
        if step % interval == 0 and step != looked[0]:
            if SURVEY:
                for a in range(U(len(jumps))):
                    change = delta(data, state, cache, a, U(0))
                    jumps[a] = jump_of(BINNED, energy, change, row + first, origin, scale)
                widest = _widest(jumps)
                if widest > band:
                    too_wide = widest
                    break
                _tally(jumps, widest, counts[U(row)])
                note_arrival(row + first, first, marks, arrivals)
            if len(values):
                observe(data, state, values)
                x = (energy - origin) * scale - (row + first) if BINNED else 0.0
                note_observation(x, values, observed[U(row)])
            looked[0] = step
        while step < until and U(cell) < U(len(thresholds)):
            a, b = pick(peek(rng), moves)
            if IN_TURN:
                a = cursor + U(1) + (peek(rng) >> U(63))
                a = a - U(moves[0]) if a >= U(moves[0]) else a
            change = delta(data, state, cache, a, b)
            jump = jump_of(BINNED, energy, change, row + first, origin, scale)
            column = U(band + jump)
            if column >= U(columns):
                too_wide = abs(jump)
                break
            if not SURVEY:
                counts[U(row), column] += 1
                note_arrival(row + first, first, marks, arrivals)
            if BINNED:
                note_position((energy - origin) * scale - (row + first), moments, row)
            rng, bits = coin(rng, ONE_INDEX)
            step, cursor = step + 1, a
            accepted = mask(bits - 1 - np.int64(thresholds[U(cell) + column]))
            if BRANCHLESS:
                apply(data, state, cache, a, b, accepted)
            elif accepted:
                apply(data, state, cache, a, b)
            else:
                continue
            row += jump & accepted
            cell += (jump * columns) & accepted
            if BINNED:
                energy += change * -accepted
                lowest = min(lowest, energy)
            else:
                bottom = min(bottom, cell)
        row = cell // columns
    store(rng, words)
    marks[3] = cursor if IN_TURN else 0
    if not BINNED:
        energy, lowest = origin + (row + first), min(lowest, origin + (bottom // columns + first))
    return step, energy, lowest, too_wide


@inline
def _tally(jumps: Any, widest: int, row: Any) -> None:
    band = len(row) // 2
    if widest > 8:
        for k in range(U(len(jumps))):
            row[U(band + jumps[k])] += 1
        return
    for jump in range(-widest, widest + 1):  # a few vectorised passes beat increments that wait on each other
        matches = np.int32(0)
        for k in range(U(len(jumps))):
            matches = np.int32(matches + (jumps[k] == np.int32(jump)))
        row[U(band + jump)] += matches
