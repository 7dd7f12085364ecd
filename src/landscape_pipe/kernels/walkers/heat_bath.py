"""The walk of `weighted`, for variables with many values: each in turn draws its value among all of them.

Of the single moves of a Potts spin, most lead to a state that no neighbour has, and fail. The heat bath
(Creutz, Jacobs and Rebbi 1979) sees them all at once, and so can also count them all.
"""

import functools
from dataclasses import dataclass

import numpy as np

from landscape_pipe.core.jit import I64, U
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
from landscape_pipe.kernels.primitives.rng import advance, load, peek, store
from landscape_pipe.kernels.primitives.walker import Position, Walker, apply, observe
from landscape_pipe.kernels.walkers.weighted import LnWeight
from landscape_pipe.problems.base import Data, Problem

BINNED, CHOICES = False, 1  # bound by `HeatBath.walk`
COUNTED = 7  # a mask of random bits: one step in eight is counted


def deltas(data: Data, state: np.ndarray, cache: np.ndarray, a: int, changes: np.ndarray) -> None:
    """Placeholder for `Problem.deltas`."""
    raise NotImplementedError


@dataclass(frozen=True)
class HeatBath:
    """For a problem that has `deltas`."""

    ln_weight: LnWeight

    def walk(
        self, problem: Problem, walker: Walker, excursion: np.ndarray, counter: Counter, steps: range
    ) -> None:
        """As `WeightedWalk.walk`."""
        assert problem.deltas
        start, jump, choices = steps.start, 0, problem.space.moves[1]
        scratch = (
            np.zeros(choices, np.int64 if problem.discrete else float),
            np.zeros(choices, np.int64),
            np.zeros(choices),
            np.zeros(len(problem.observables)),
        )
        while start < steps.stop:
            level = counter.levels.index(walker.energy)
            counter.grow(min(level, excursion[0]), max(level, excursion[1]), jump)
            kernel = walker.bind(
                _bathe, problem, BINNED=counter.levels.binned, CHOICES=choices, deltas=problem.deltas
            )
            odds = _odds(self.ln_weight, counter.first, *counter.tables.counts.shape)
            start, walker.energy, lowest, jump = kernel(
                Steps(start, steps.stop, 2 * problem.size),
                counter.grid,
                counter.tables,
                (odds, excursion, level),
                scratch,
            )
            counter.lowest = min(counter.lowest, lowest)


@functools.lru_cache(maxsize=2)
def _odds(ln_weight: LnWeight, first: int, rows: int, columns: int) -> np.ndarray:
    """For each cell of the counts, the weight of the target over that of the source."""
    weights = ln_weight(first - columns // 2 + np.arange(rows + columns - 1))
    targets = np.lib.stride_tricks.sliding_window_view(weights, columns)
    return np.exp(np.clip(targets - targets[:, [columns // 2]], -300, 300))


def _bathe(
    walker: Position,
    steps: Steps,
    grid: Grid,
    tables: Tables,
    trail: tuple[np.ndarray, np.ndarray, int],
    scratch: tuple[np.ndarray, ...],
) -> Stopped:
    data, moves, state, cache, words, energy = walker
    (step, stop, interval), (odds, excursion, level), (changes, jumps, sums, values) = steps, trail, scratch
    counts, band, rng, lowest = tables.counts, tables.counts.shape[1] // 2, load(words), energy
    site, until_look, widest = U(step % moves[0]), -step % interval, 0
    while step < stop and U(level - grid.first) < U(len(counts)):
        row, widest = U(level - grid.first), 0
        deltas(data, state, cache, site, changes)
        for b in range(CHOICES):
            jumps[b] = jump_of(BINNED, energy, changes[b], level, grid)
            widest = max(widest, abs(jumps[b]))
        if widest > band:
            break
        total = 1.0  # for staying
        for b in range(CHOICES):
            sums[b] = total
            total += odds[row, U(band + jumps[b])]
        bits, rng = peek(rng), advance(rng)
        if not bits & U(COUNTED):
            for b in range(CHOICES):
                counts[row, U(band + jumps[b])] += 1
            note_arrival(level, grid.first, excursion, tables.arrivals)
            if BINNED:
                note_position(position_in(level, energy, grid), tables.moments, row, 1.0)
        if not until_look:
            observe(data, state, values)
            note_observation(
                position_in(level, energy, grid) if BINNED else 0.0, values, tables.observed[row], 1.0
            )
            until_look = interval
        drawn, choice = I64(bits >> U(11)) * 2.0**-53 * total, -1
        for b in range(CHOICES):
            choice += sums[b] <= drawn
        if choice >= 0:
            energy += changes[U(choice)]
            apply(data, state, cache, site, U(choice))
            level, lowest = level + jumps[U(choice)], min(lowest, energy)
        step, until_look, site = step + 1, until_look - 1, site + U(1) if site + U(1) < U(moves[0]) else U(0)
    store(rng, words)
    return Stopped(step, energy, lowest, widest)
