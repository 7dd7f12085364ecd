"""Enter 64 walkers in the tables, each with all its N flips and its magnetisation."""

from typing import NamedTuple, Self

import numpy as np

from landscape_pipe.core.aligned import aligned_zeros
from landscape_pipe.core.jit import I32, I64, U, inline
from landscape_pipe.kernels.populations.base import Sweeps, note_walker
from landscape_pipe.kernels.populations.terms.sums import Sums, flip_changes
from landscape_pipe.kernels.primitives.counter import Tables, note_observation
from landscape_pipe.kernels.primitives.lane_values import LANES, read, spread, where, where_set, write
from landscape_pipe.kernels.primitives.levels import Grid, level_of
from landscape_pipe.kernels.primitives.waves import Meter, note_powers
from landscape_pipe.problems.spin_model import note_magnetisation

WIDEST_TALLIED = 24
"""If no whole |ΔE| is larger, it is faster to count the flips with each ΔE than to enter them one by one."""
TALLIED_SITES = np.iinfo(np.int8).max
"""So many sites are tallied at a time, so that the tallies fit in bytes."""


class Census(NamedTuple):
    """What `measure` finds, and working arrays. Each lies over the lanes, unless it says otherwise."""

    changes: np.ndarray
    """Over (site, lane): ΔE of the flip."""
    widest: np.ndarray
    """The largest |ΔE| of any flip."""
    down_spins: np.ndarray
    weights: np.ndarray
    """With which the walker is counted."""
    bases: np.ndarray
    """Added to the level that a flip leads to, it gives the flip's cell in the flattened counts."""
    cells: np.ndarray
    """Those of one flip."""
    partial_tallies: np.ndarray
    tallies: np.ndarray
    """The number of flips with one ΔE."""

    @classmethod
    def empty(cls, flips: Sums) -> Self:
        """Make room for the census of one word of walkers.

        Args:
            flips: `Model.flips`.

        Returns:
            Arrays for `measure` and `enter` to fill.
        """
        dtype = flips.weights.dtype.type
        return cls(
            changes=aligned_zeros((len(flips.constants), LANES), dtype),
            widest=aligned_zeros(LANES, dtype),
            down_spins=aligned_zeros(LANES, np.int32),
            weights=aligned_zeros(LANES),
            bases=aligned_zeros(LANES, np.int64),
            cells=aligned_zeros(LANES, np.int64),
            partial_tallies=aligned_zeros(LANES, np.int8),
            tallies=aligned_zeros(LANES, np.int32),
        )


@inline
def measure(flips: Sums, truths: np.ndarray, census: Census, order: int, conjunctions: bool) -> None:
    """Find the `changes`, the `widest` of them and the `down_spins` of 64 walkers.

    Args:
        flips: `Model.flips`.
        truths: The spins of the walkers.
        census: Receives the results.
        order: `Model.order`, as a constant that the compiler knows.
        conjunctions: `Model.conjunctions`, also as a constant.
    """
    down_spins = spread(I32(0))
    widest = spread(census.widest.dtype.type(0))
    for site in range(U(len(census.changes))):
        changes = flip_changes(flips, site, truths, order, conjunctions)
        write(census.changes, site, changes)
        sizes = where(changes < 0, changes * -1, changes)
        widest = where(sizes > widest, sizes, widest)
        down_spins = where_set(truths[site], down_spins + 1, down_spins)
    write(census.widest, 0, widest)
    write(census.down_spins, 0, down_spins)


@inline
def missing_band(energies: np.ndarray, census: Census, grid: Grid, tables: Tables) -> int:
    """Check that the tables have room for the walkers that were measured last.

    Args:
        energies: Theirs.
        census: From `measure`.
        grid: The levels.
        tables: In which they are to be entered.

    Returns:
        0 if there is room. Else a positive jump with which to call `Counter.grow`.
    """
    rows, columns = tables.counts.shape
    band = columns // 2
    jump = 1
    rows_suffice = True
    for lane in range(U(len(energies))):
        energy, widest = energies[lane], census.widest[lane]
        level = level_of(energy, grid)
        jump = max(jump, level_of(energy + widest, grid) - level, level - level_of(energy - widest, grid))
        if not band <= level - grid.first < rows - band:
            rows_suffice = False
    return 0 if rows_suffice and jump <= band else jump


@inline
def enter(
    energies: np.ndarray,
    census: Census,
    meter: Meter,
    sweeps: Sweeps,
    grid: Grid,
    tables: Tables,
    discrete: bool,
) -> None:
    """Enter the walkers that were measured last, and all their flips.

    Args:
        energies: Theirs. There are fewer than 64 if the word has spare bits.
        census: From `measure`.
        meter: With their powers.
        sweeps: Gives β, the weight of the population and its families.
        grid: The levels.
        tables: They must have room.
        discrete: Whether each ΔE is a whole number, as a constant that the compiler knows.
    """
    columns = tables.counts.shape[1]
    widest = 0.0
    for lane in range(U(len(energies))):
        level, x, weight = note_walker(energies[lane], sweeps, grid, tables)
        row = level - grid.first
        census.weights[lane] = weight
        census.bases[lane] = row * columns + columns // 2 - level
        note_magnetisation(1 - 2 * census.down_spins[lane] / len(census.changes), meter.values, 0)
        note_powers(meter, 0, lane, meter.values)
        note_observation(x, meter.values, tables.observed[row], weight)
        widest = max(widest, census.widest[lane])
    if discrete and widest <= WIDEST_TALLIED:
        _enter_by_change(energies, census, I64(widest), grid, tables)
    else:
        _enter_by_site(energies, census, grid, tables)


@inline
def _enter_by_site(energies: np.ndarray, census: Census, grid: Grid, tables: Tables) -> None:
    counts, cells, bases, weights = tables.counts.flat, census.cells, census.bases, census.weights
    for changes in census.changes:
        # Finding the cells vectorises and adding to them does not, so each has its loop.
        for lane in range(U(len(energies))):
            cells[lane] = bases[lane] + level_of(energies[lane] + changes[lane], grid)
        for lane in range(U(len(energies))):
            counts[U(cells[lane])] += weights[lane]


@inline
def _enter_by_change(energies: np.ndarray, census: Census, widest: int, grid: Grid, tables: Tables) -> None:
    counts, tallies, size = tables.counts.flat, census.tallies, len(census.changes)
    for change in range(-widest, widest + 1):
        tallies[:] = 0
        for first in range(0, size, TALLIED_SITES):
            partial = spread(np.int8(0))
            for site in range(U(first), U(min(first + TALLIED_SITES, size))):
                partial += read(census.changes, site) == change
            write(census.partial_tallies, 0, partial)
            for lane in range(U(LANES)):
                tallies[lane] += census.partial_tallies[lane]
        for lane in range(U(len(energies))):
            if tallies[lane]:
                cell = census.bases[lane] + level_of(energies[lane] + change, grid)
                counts[U(cell)] += census.weights[lane] * tallies[lane]
