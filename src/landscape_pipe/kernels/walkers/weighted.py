"""A walk under fixed per-level weights that counts the transitions proposed between levels.

Acceptance depends on the two levels alone, so the walker is uniform within each level and the counts
are unbiased for any bin width.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landscape_pipe.core.intrinsics import mask, widen_vectors
from landscape_pipe.core.jit import I32, I64, U, compiled, inline
from landscape_pipe.kernels.primitives.counter import (
    Counter,
    Steps,
    Stopped,
    Tables,
    note_arrival,
    note_observation,
    note_position,
)
from landscape_pipe.kernels.primitives.levels import Grid, jump_of, position_in
from landscape_pipe.kernels.primitives.rng import coin, load, peek, pick, store
from landscape_pipe.kernels.primitives.walker import (
    BRANCHLESS,
    ONE_INDEX,
    Position,
    Walker,
    apply,
    apply_if,
    delta,
    observe,
)
from landscape_pipe.problems.base import Problem

LnWeight = Callable[[np.ndarray], np.ndarray]

# Compile-time switches, bound by `WeightedWalk.walk`.
BINNED = False
SURVEY = False
IN_TURN = False


class _Trail(NamedTuple):
    """What the kernel keeps of the walker besides its state."""

    level: int
    lowest: float
    excursion: np.ndarray
    jumps: np.ndarray
    values: np.ndarray
    looked: np.ndarray
    """The last step at which the whole state was looked at, so that an early return repeats nothing."""


@dataclass(frozen=True)
class WeightedWalk:
    """How to walk and what to count."""

    ln_weight: LnWeight
    survey: bool = False
    """Count all moves of the current state twice a sweep, not each proposed one. Moves need one index."""
    in_turn: bool = False
    """Go through the sites in order, which halves the correlation time; needs a survey, and flips.

    A site is skipped at random, without which the walker could cycle.
    """

    def walk(
        self, problem: Problem, walker: Walker, excursion: np.ndarray, counter: Counter, steps: range
    ) -> None:
        """Make these steps of a round."""
        start, jump = steps.start, 0
        interval = problem.size // 2 | 1  # an odd one cannot lock on to the parity of the accepted moves
        jumps = np.zeros(problem.space.moves[0] * self.survey, np.int32)
        values, looked = np.zeros(len(problem.observables)), np.full(1, -1)
        switches = {"BINNED": counter.levels.binned, "SURVEY": self.survey, "IN_TURN": self.in_turn}
        while start < steps.stop:
            level = counter.levels.index(walker.energy)
            counter.grow(min(level, excursion[0]), max(level, excursion[1]), jump)
            start, walker.energy, counter.lowest, jump = walker.bind(_count, problem, **switches)(
                Steps(start, steps.stop, interval),
                counter.grid,
                _thresholds(self.ln_weight, counter.first, *counter.tables.counts.shape),
                counter.tables,
                _Trail(level, min(counter.lowest, walker.energy), excursion, jumps, values, looked),
            )


@functools.lru_cache(maxsize=2)
def _thresholds(ln_weight: LnWeight, first: int, rows: int, columns: int) -> np.ndarray:
    """For each cell of the counts, the largest 32-bit number that accepts the move."""
    band = columns // 2
    weights = ln_weight(first - band + np.arange(rows + 2 * band))
    table = np.empty(rows * columns, np.uint32)
    compiled(_fill_thresholds)(weights.astype(float), columns, table)
    return table


def _fill_thresholds(weights: np.ndarray, columns: int, table: np.ndarray) -> None:
    for row in range(len(table) // columns):
        for column in range(columns):
            gain = weights[row + column] - weights[row + columns // 2]
            chance = 1.0 if gain >= 0 else np.exp(gain) if gain > -23 else 0.0  # e⁻²³ < 2⁻³²
            table[row * columns + column] = chance * (2**32 - 1)


@inline
def _widest(jumps: np.ndarray) -> int:
    low = high = I32(0)
    for k in range(U(len(jumps))):
        low, high = min(low, jumps[k]), max(high, jumps[k])
    return int(max(-low, high))


def _count(
    walker: Position, steps: Steps, grid: Grid, thresholds: np.ndarray, tables: Tables, trail: _Trail
) -> Stopped:
    widen_vectors()
    data, moves, state, cache, words, energy = walker
    step, stop, interval = steps
    counts, moments, arrivals, observed, _ = tables
    level, lowest, excursion, jumps, values, looked = trail
    first, columns, band = grid.first, counts.shape[1], counts.shape[1] // 2
    row = level - first
    cell = bottom = row * columns  # where the row starts in `thresholds`; saves a product between steps
    rng = load(words)
    too_wide = 0
    cursor = U(excursion[3])
    while step < stop and U(row) < U(len(counts)) and not too_wide:
        until = min(stop, step - step % interval + interval) if SURVEY or len(values) else stop
        if step % interval == 0 and step != looked[0]:
            if SURVEY:
                for a in range(U(len(jumps))):
                    jumps[a] = jump_of(BINNED, energy, delta(data, state, cache, a, U(0)), row + first, grid)
                widest = _widest(jumps)
                if widest > band:
                    too_wide = widest
                    break
                _tally(jumps, widest, counts[U(row)])
                note_arrival(row + first, first, excursion, arrivals)
            if len(values):
                observe(data, state, values)
                x = position_in(row + first, energy, grid) if BINNED else 0.0
                note_observation(x, values, observed[U(row)], 1.0)
            looked[0] = step
        while step < until and U(cell) < U(len(thresholds)):
            a, b = pick(peek(rng), moves)
            if IN_TURN:
                a = cursor + U(1) + (peek(rng) >> U(63))
                a = a - U(moves[0]) if a >= U(moves[0]) else a
            change = delta(data, state, cache, a, b)
            jump = jump_of(BINNED, energy, change, row + first, grid)
            column = U(band + jump)
            if column >= U(columns):
                too_wide = abs(jump)
                break
            if not SURVEY:
                counts[U(row), column] += 1
                note_arrival(row + first, first, excursion, arrivals)
            if BINNED:
                note_position(position_in(row + first, energy, grid), moments, row, 1.0)
            rng, bits = coin(rng, ONE_INDEX)
            step, cursor = step + 1, a
            accepted = mask(bits - 1 - I64(thresholds[U(cell) + column]))
            if BRANCHLESS:
                apply_if(data, state, cache, a, b, accepted)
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
    excursion[3] = cursor if IN_TURN else 0
    if not BINNED:
        energy, lowest = grid.origin + (row + first), min(lowest, grid.origin + (bottom // columns + first))
    return Stopped(step, energy, lowest, too_wide)


@inline
def _tally(jumps: np.ndarray, widest: int, row: np.ndarray) -> None:
    band = len(row) // 2
    if widest > 8:
        for k in range(U(len(jumps))):
            row[U(band + jumps[k])] += 1
        return
    for jump in range(-widest, widest + 1):  # a few vectorised passes beat increments that wait on each other
        matches = I32(0)
        for k in range(U(len(jumps))):
            matches = I32(matches + (jumps[k] == I32(jump)))
        row[U(band + jump)] += matches
