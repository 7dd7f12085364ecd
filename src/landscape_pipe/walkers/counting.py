"""A walk under per-level weights that counts the transitions proposed between levels.

Acceptance depends on the two levels alone, so the walker is uniform within each level and the counts
are unbiased for any bin width.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from landscape_pipe.jit import inline, mask
from landscape_pipe.problems.base import Problem
from landscape_pipe.walkers.rng import coin, load, peek, pick, store
from landscape_pipe.walkers.walker import BRANCHLESS, ONE_INDEX, Walker, apply, delta

U = np.uint64
MOMENTS = 5  # Σ x⁰ … Σ x⁴ of the position x within a bin

# Compile-time switches, bound by `Counter.walk`.
BINNED = False
SURVEY = False


@dataclass(frozen=True)
class Levels:
    """Level k holds the raw energies within `width` / 2 of `origin + k * width`."""

    origin: float
    width: float
    binned: bool
    """False if every energy lies exactly on a level; the width is then 1."""

    def index(self, energy: float) -> int:
        return int(np.floor((energy - self.origin) * (1 / self.width) + 0.5))


class Counter:
    """Banded counts over a range of levels. Range and band grow when the walker needs them to."""

    def __init__(self, levels: Levels, band: int) -> None:
        self.levels, self.first, self.band = levels, 0, band
        self.counts: np.ndarray = np.zeros((1, 2 * band + 1), np.int64)
        """[row, band + jump]: proposals from level `first + row` to the level `jump` higher."""
        self.moments: np.ndarray = np.zeros((1, MOMENTS))
        self.arrivals = np.zeros(1, np.int64)
        """How often the walker got as far as each level since it had last been at level 0."""
        self.marks = np.zeros(2, np.int64)
        """The lowest and highest level of the present excursion from level 0."""
        self.lowest = np.inf
        self._thresholds_for: Any = None

    def walk(
        self,
        problem: Problem,
        walker: Walker,
        ln_weight: Callable[[np.ndarray], np.ndarray],
        start: int,
        stop: int,
        survey_every: int,
    ) -> None:
        """Make steps `start` to `stop`.

        With `survey_every`, count all moves of the current state at that interval; with 0, count the
        move proposed at each step.
        """
        levels = self.levels
        scratch = np.zeros(problem.moves[0] * problem.moves[1] if survey_every else 0, np.int32)
        jump = 0
        while start < stop:
            level = levels.index(walker.energy)
            self.grow(min(level, self.marks[0]), max(level, self.marks[1]), jump)
            if self._thresholds_for != (ln_weight, self.counts.shape):
                self._tabulate(ln_weight)
            start, walker.energy, self.lowest, jump = walker.run(
                _count,
                problem,
                (start, stop, survey_every),
                (levels.origin, levels.width, self.first, level),
                self._thresholds,
                (self.counts, self.moments, self.arrivals, self.marks, scratch),
                min(self.lowest, walker.energy),
                BINNED=levels.binned,
                SURVEY=bool(survey_every),
            )

    def _tabulate(self, ln_weight: Callable[[np.ndarray], np.ndarray]) -> None:
        """For each cell of `counts`, the largest 32-bit number that accepts the move."""
        rows, columns = self.counts.shape
        weights = ln_weight(self.first - self.band + np.arange(rows + 2 * self.band))
        gain = sliding_window_view(weights, columns) - weights[self.band : self.band + rows, None]
        self._thresholds = (np.exp(np.minimum(gain, 0)) * (2**32 - 1)).astype(np.uint32).ravel()
        self._thresholds_for = (ln_weight, self.counts.shape)

    def grow(self, lowest: int, highest: int, jump: int) -> None:
        """Make room for these levels and this jump, and some to spare."""
        if jump > self.band:
            more = jump + jump // 8 - self.band
            self.counts, self.band = np.pad(self.counts, [(0, 0), (more, more)]), self.band + more
        below, above = self.first - lowest, highest - (self.first + len(self.counts) - 1)
        if below > 0 or above > 0:
            slack = len(self.counts) // 4 + 2 * self.band
            pad = (int(below + slack) if below > 0 else 0, int(above + slack) if above > 0 else 0)
            self.counts, self.moments = (
                np.pad(table, [pad, (0, 0)]) for table in (self.counts, self.moments)
            )
            self.arrivals, self.first = np.pad(self.arrivals, pad), self.first - pad[0]


@inline
def _jump(binned: bool, energy: float, change: Any, level: int, origin: float, scale: float) -> Any:
    if binned:
        return np.int64(np.floor((energy + change - origin) * scale + 0.5)) - level
    return np.int64(change)


@inline
def _note_arrival(level: int, first: int, marks: Any, arrivals: Any) -> None:
    for passed in range(level, marks[0]):
        arrivals[U(passed - first)] += 1
    for passed in range(marks[1] + 1, level + 1):
        arrivals[U(passed - first)] += 1
    # Passing level 0 ends the excursion on the other side.
    marks[0], marks[1] = min(marks[0], level) if level < 0 else 0, max(marks[1], level) if level > 0 else 0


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
    lowest: float,
) -> tuple[int, float, float, int]:
    """Returns early, between steps, at the end of the rows or before a jump wider than the band."""
    step, stop, survey_every = clock
    origin, width, first, level = frame
    counts, moments, arrivals, marks, jumps = tables
    scale, band, rows = 1 / width, counts.shape[1] // 2, U(len(counts))
    row = level - first
    columns = counts.shape[1]
    cell = bottom = row * columns  # where the row starts in `thresholds`; saves a product between steps
    rng = load(words)
    too_wide = 0
    while step < stop and U(row) < rows and not too_wide:
        until = min(stop, step - step % survey_every + survey_every) if SURVEY else stop
        if SURVEY and step % survey_every == 0:
            widest = 0
            for b in range(U(moves[1])):
                for a in range(U(moves[0])):
                    jump = _jump(BINNED, energy, delta(data, state, cache, a, b), row + first, origin, scale)
                    jumps[b * U(moves[0]) + a] = jump
                    widest = max(widest, abs(jump))
            if widest > band:
                too_wide = widest
                break
            # The next step is one of these moves, so it is made and the survey is never repeated.
            _tally(jumps, widest, counts[U(row)])
            _note_arrival(row + first, first, marks, arrivals)
        while step < until and U(cell) < U(len(thresholds)):
            a, b = pick(peek(rng), moves)
            change = delta(data, state, cache, a, b)
            jump = _jump(BINNED, energy, change, row + first, origin, scale)
            column = U(band + jump)
            if column >= U(columns):
                too_wide = abs(jump)
                break
            if not SURVEY:
                counts[U(row), column] += 1
                _note_arrival(row + first, first, marks, arrivals)
            if BINNED:
                x = (energy - origin) * scale - (row + first)
                moments[U(row), 0] += 1.0
                moments[U(row), 1] += x
                moments[U(row), 2] += x * x
                moments[U(row), 3] += x * x * x
                moments[U(row), 4] += x * x * (x * x)
            rng, bits = coin(rng, ONE_INDEX)
            step += 1
            accepted = mask(bits <= thresholds[U(cell) + column])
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
