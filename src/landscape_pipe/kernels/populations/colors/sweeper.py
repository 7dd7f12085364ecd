"""The driver of the kernels for a `ColorModel`.

`Walkers.states` holds the colours over (block, site, lane), and walker k is lane k % `LANES` of block
k // `LANES`. Spare lanes at the end of the last block walk too, but nothing reads them.
"""

import math

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.aligned import aligned_zeros
from landscape_pipe.core.jit import U
from landscape_pipe.kernels.populations.base import WALKERS, Sweeper, Sweeps, Walkers
from landscape_pipe.kernels.populations.colors.count import (
    MOST_SHIFTS,
    Progress,
    Scratch,
    count_moves,
    note_walkers,
)
from landscape_pipe.kernels.populations.colors.energy import COLOR, Terms, change_for, measure
from landscape_pipe.kernels.populations.colors.sweep import Chances, Draws, sweep
from landscape_pipe.kernels.primitives.counter import Counter
from landscape_pipe.kernels.primitives.lane_values import LANES
from landscape_pipe.kernels.primitives.simd import WORDS
from landscape_pipe.kernels.primitives.waves import Meter, measure_colors, measure_spin_ones
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.color_model import ColorModel
from landscape_pipe.spaces.colors import SpinOnes


class ColorSweeper(Sweeper):
    """Sweeps in site order, with one proposal a site, and counts the moves of every walker."""

    name = "SIMD colours"
    interval = 8
    worthwhile_from = 50

    def __init__(self, problem: Problem, step: float, binned: bool, walkers: int = WALKERS) -> None:
        super().__init__(problem, step, binned, walkers)
        assert isinstance(problem, ColorModel)
        self._blocks = math.ceil(self.walkers / LANES)
        self._terms = Terms.of(problem)
        self._draws = Draws.empty()
        self._scratch = Scratch.empty(problem, self._terms, self.walkers)
        self._energies = aligned_zeros(self._blocks * LANES)
        self._widest = 0.0  # the largest |ΔE| that was counted

        change_of = change_for(problem.pair)
        are_whole = self._terms.bonds.weights.dtype == np.int16
        self._sweep = jit.compiled(sweep, change_of=change_of)
        self._measure = jit.compiled(measure, pair=problem.pair)
        measure_lanes = measure_spin_ones if isinstance(problem.space, SpinOnes) else measure_colors
        self._note_walkers = jit.compiled(note_walkers, observe=problem.observe, measure_lanes=measure_lanes)
        self._count_moves = jit.compiled(count_moves, change_of=change_of, WHOLE=are_whole)

    @staticmethod
    def suits(problem: Problem) -> bool:
        return isinstance(problem, ColorModel)

    @staticmethod
    def nanoseconds(problem: Problem) -> float:
        assert isinstance(problem, ColorModel)
        neighbours = problem.couplings.nnz / problem.size
        counted_moves = min(problem.space.colors - 1, MOST_SHIFTS)
        per_neighbour, per_counted_move = (0.02, 0.2) if problem.discrete else (0.08, 1.7)
        change = per_neighbour * neighbours  # one ΔE
        # A count takes the observables, the energy and the moves of each site, and enters each walker.
        count = 0.8 + change / 2 + counted_moves * (change + per_counted_move) + 80 / problem.size
        proposal = 0.5 + change  # most of the fixed part goes to random numbers
        return proposal + count / ColorSweeper.interval

    def start(self, rng: np.random.Generator, state: np.ndarray | None = None) -> Walkers:
        blocks = aligned_zeros((self._blocks, self._problem.size, LANES), COLOR)
        for block in blocks:
            block[:] = (
                rng.integers(0, self._terms.colors, block.shape, COLOR) if state is None else state[:, None]
            )
        words = rng.integers(0, 2**64, (self._blocks, 4, WORDS), np.uint64)
        return Walkers(blocks, np.zeros(0), self._first_energies(state), words)

    def sweep(self, walkers: Walkers, sweeps: Sweeps, counter: Counter | None = None) -> None:
        chances = Chances.at(sweeps.beta, self._step, self._terms)
        for _ in range(sweeps.repeats):
            self._sweep(self._terms, walkers.states, walkers.rng, sweeps.interval, chances, self._draws)
            self._measure(self._terms, walkers.states, self._energies)
            walkers.energies[:] = self._energies[: self.walkers]
            if counter is not None:
                counter.lowest = min(counter.lowest, walkers.energies.min())
                if sweeps.weight:
                    self._count(walkers, sweeps, counter)

    def states(self, walkers: Walkers) -> np.ndarray:
        by_site = walkers.states.transpose(1, 0, 2).reshape(self._problem.size, -1)
        return np.ascontiguousarray(by_site[:, : self.walkers]).view(np.uint16)

    def copy(self, walkers: Walkers, parents: np.ndarray, places: np.ndarray) -> None:
        jit.compiled(_copy)(walkers.states, parents, places)

    def _count(self, walkers: Walkers, sweeps: Sweeps, counter: Counter) -> None:
        """Enter the walkers and their moves, and grow the tables whenever the kernel stops."""
        blocks, energies, scratch = walkers.states, walkers.energies, self._scratch
        self._make_room(energies, counter)
        meter = Meter.of(self._problem, counter.waves, LANES)
        self._note_walkers(
            self._problem.data, blocks, energies, sweeps, counter.grid, counter.tables, scratch, meter
        )
        # A word of each block's generators is only read, so that counting does not change the walk.
        random_starts = (walkers.rng[:, 0, 0] % np.uint64(self._terms.colors - 1)).astype(np.int64)
        progress = Progress(0, 0, self._widest)
        while True:
            progress = self._count_moves(
                self._terms,
                blocks,
                energies,
                random_starts,
                progress,
                counter.grid,
                counter.tables.counts,
                scratch,
            )
            if progress.block == self._blocks:
                return
            self._widest = progress.widest
            self._make_room(energies, counter)

    def _make_room(self, energies: np.ndarray, counter: Counter) -> None:
        levels, lowest, highest = counter.levels, energies.min(), energies.max()
        band = levels.band(self._widest, lowest - self._widest, highest + self._widest) + 1
        counter.grow(levels.index(lowest), levels.index(highest), band)


def _copy(blocks: np.ndarray, parents: np.ndarray, places: np.ndarray) -> None:
    for k in range(len(parents)):
        source, source_lane = blocks[parents[k] // LANES], U(parents[k] % LANES)
        target, target_lane = blocks[places[k] // LANES], U(places[k] % LANES)
        for site in range(U(len(source))):
            target[site, target_lane] = source[site, source_lane]
