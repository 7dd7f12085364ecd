"""Enter the walkers of a `ColorModel`, their observables and their moves in the tables.

Up to `MOST_SHIFTS` + 1 colours, every move of every walker is counted. With more, each site gives that many
of its moves. They follow each other round the circle of colours from a random start, so every move has the
same chance, and a count costs the same for any number of colours.
"""

from typing import NamedTuple, Self

import numpy as np

from landscape_pipe.core.aligned import aligned_zeros
from landscape_pipe.core.intrinsics import widen_vectors
from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.kernels.populations.base import Sweeps, note_walker
from landscape_pipe.kernels.populations.colors.energy import Terms, change_of, shifted
from landscape_pipe.kernels.primitives.counter import Tables, note_observation
from landscape_pipe.kernels.primitives.lane_values import LANES, largest, read, spread, where, write
from landscape_pipe.kernels.primitives.levels import Grid, level_of
from landscape_pipe.kernels.primitives.walker import observe
from landscape_pipe.kernels.primitives.waves import Meter, measure_lanes, note_powers
from landscape_pipe.problems.base import Data
from landscape_pipe.problems.color_model import ColorModel

MOST_SHIFTS = 8
"""The most moves of one site that a count takes."""
MOVES_A_BATCH = 256
"""Of each walker. Their ΔE are computed together, and then entered together."""
TALLY_UP_TO = 40
"""The largest whole |ΔE| for which it is faster to tally each value in all lanes than to enter each move."""

WHOLE = False  # a placeholder: whether ΔE is kept in integers


class Scratch(NamedTuple):
    """Working arrays for a count."""

    weights: np.ndarray
    """With which each walker is counted."""
    levels: np.ndarray
    """Of each walker."""
    cells: np.ndarray
    """For each lane, the cell of the flattened counts in which a move is entered."""
    changes: np.ndarray
    """Over (move of the batch, lane): ΔE."""
    tally: np.ndarray
    """For each lane, the moves of the batch that have one ΔE."""
    state: np.ndarray
    """Of one walker, as the problem knows it."""

    @classmethod
    def empty(cls, problem: ColorModel, terms: Terms, walkers: int) -> Self:
        """Make room for counting a population.

        Args:
            problem: What is walked.
            terms: Its terms.
            walkers: The size of the population.

        Returns:
            Arrays of zeros.
        """
        return cls(
            weights=np.zeros(walkers),
            levels=np.zeros(walkers, np.int64),
            cells=aligned_zeros(LANES, np.int64),
            changes=aligned_zeros((MOVES_A_BATCH, LANES), terms.bonds.weights.dtype.type),
            tally=aligned_zeros(LANES, np.int16),
            state=aligned_zeros(problem.size, np.uint16),
        )


class Progress(NamedTuple):
    """Where the count of the moves begins or goes on."""

    block: int
    site: int
    widest: float
    """The largest |ΔE| for which the tables have room, or need it."""


class _Block(NamedTuple):
    """The walkers of one block, without its spare lanes."""

    energies: np.ndarray
    levels: np.ndarray
    weights: np.ndarray


def note_walkers(
    data: Data,
    blocks: np.ndarray,
    energies: np.ndarray,
    sweeps: Sweeps,
    grid: Grid,
    tables: Tables,
    scratch: Scratch,
    meter: Meter,
) -> None:
    """Enter each walker and its observables in its level.

    Args:
        data: The problem's, for its `observe`.
        blocks: The colours, over (block, site, lane).
        energies: Of the walkers.
        sweeps: Gives the weight of the population.
        grid: The levels.
        tables: They have a row for every walker.
        scratch: Receives the `weights` and `levels` of the walkers.
        meter: For one block.
    """
    widen_vectors()
    for walker in range(U(len(energies))):
        level, x, weight = note_walker(energies[walker], sweeps, grid, tables)
        scratch.levels[walker] = level
        scratch.weights[walker] = weight
        if len(meter.values):
            block, lane = blocks[walker // U(LANES)], walker % U(LANES)
            if lane == 0:
                measure_lanes(meter, block, 0, 0)
            for site in range(U(len(block))):
                scratch.state[site] = block[site, lane]
            observe(data, scratch.state, meter.values)
            note_powers(meter, 0, lane, meter.values)
            note_observation(x, meter.values, tables.observed[level - grid.first], weight)


def count_moves(
    terms: Terms,
    blocks: np.ndarray,
    energies: np.ndarray,
    random_starts: np.ndarray,
    progress: Progress,
    grid: Grid,
    counts: np.ndarray,
    scratch: Scratch,
) -> Progress:
    """Enter the moves of all walkers, and stop before a batch for which the band may be too narrow.

    Args:
        terms: Of the energy.
        blocks: The colours, over (block, site, lane).
        energies: Of the walkers.
        random_starts: For each block, a random number from 0 to q − 2.
        progress: Where to begin.
        grid: The levels.
        counts: `Tables.counts`.
        scratch: As `note_walkers` has left it.

    Returns:
        Where to go on. At the end, the block is one beyond the last.
    """
    widen_vectors()
    size = blocks.shape[1]
    others = terms.colors - 1
    shifts = min(others, MOST_SHIFTS)
    for number in range(progress.block, len(blocks)):
        block = blocks[number]
        lanes = slice(number * LANES, (number + 1) * LANES)
        walkers = _Block(energies[lanes], scratch.levels[lanes], scratch.weights[lanes])
        for first_site in range(
            progress.site if number == progress.block else 0, size, MOVES_A_BATCH // shifts
        ):
            shift = (random_starts[number] + first_site * shifts) % others
            moves = 0
            for site in range(U(first_site), U(min(first_site + MOVES_A_BATCH // shifts, size))):
                old = read(block, site)
                for _ in range(shifts):
                    shift = shift + 1 if shift < others else 1
                    new = shifted(old, shift, terms.colors)
                    write(scratch.changes, moves, change_of(terms, block, site, old, new))
                    moves += 1
            widest = _widest(scratch.changes, moves)
            if widest > progress.widest:
                return Progress(number, first_site, float(widest))
            if WHOLE and widest <= TALLY_UP_TO:
                _enter_by_value(walkers, moves, I64(widest), grid, counts, scratch)
            else:
                _enter_by_move(walkers, moves, grid, counts, scratch)
    return Progress(len(blocks), 0, progress.widest)


@inline
def _widest(changes: np.ndarray, moves: int) -> float:
    """The largest |ΔE| of a batch."""
    highest = lowest = read(changes, 0)
    for move in range(moves):
        change = read(changes, move)
        highest = where(change > highest, change, highest)
        lowest = where(change < lowest, change, lowest)
    return max(largest(highest), largest(lowest * -1))


@inline
def _enter_by_value(
    walkers: _Block, moves: int, widest: int, grid: Grid, counts: np.ndarray, scratch: Scratch
) -> None:
    """For each whole ΔE, tally the moves of a batch that have it, and enter them together."""
    for change in range(-widest, widest + 1):
        times = spread(np.int16(0))
        for move in range(moves):
            times += read(scratch.changes, move) == change
        if largest(times):
            write(scratch.tally, 0, times)
            for lane in range(U(len(walkers.energies))):
                cell = _cell(walkers, lane, change, grid, counts)
                counts.flat[U(cell)] += scratch.tally[lane] * walkers.weights[lane]


@inline
def _enter_by_move(walkers: _Block, moves: int, grid: Grid, counts: np.ndarray, scratch: Scratch) -> None:
    """Enter the moves of a batch one by one."""
    cells, flat_counts = scratch.cells, counts.flat
    for changes in scratch.changes[:moves]:
        # Finding the cells vectorises and adding to them does not, so each has its loop.
        for lane in range(U(len(walkers.energies))):
            cells[lane] = _cell(walkers, lane, changes[lane], grid, counts)
        for lane in range(U(len(walkers.energies))):
            flat_counts[U(cells[lane])] += walkers.weights[lane]


@inline
def _cell(walkers: _Block, lane: int, change: float, grid: Grid, counts: np.ndarray) -> int:
    """The cell of the flattened counts for a walker's move with this ΔE."""
    level, columns = walkers.levels[lane], counts.shape[1]
    jump = level_of(walkers.energies[lane] + change, grid) - level
    return (level - grid.first) * columns + columns // 2 + jump
