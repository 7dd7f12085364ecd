"""The multi-spin coded kernel and its driver.

A population is cut into blocks of 512 walkers. `Walkers.states` lies over (block, site, word), and walker k
is bit k % 64 of word k // 64 % 8 in block k // 512. Spare bits at the end of the last block walk too, but
nothing reads them. So a block costs the same however few of its bits are walkers.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.kernels.populations.base import (
    WALKERS,
    Sweeper,
    Sweeps,
    Walkers,
    note_walker,
    willingness,
)
from landscape_pipe.kernels.populations.packed.flips import Chances, Draws, draw, sweep
from landscape_pipe.kernels.populations.packed.graph import (
    FEW_NEIGHBOURS,
    MOST_NEIGHBOURS,
    Graph,
    graph_of,
    row_length,
    sublattice,
)
from landscape_pipe.kernels.populations.packed.sums import DOWN, Sums, measure
from landscape_pipe.kernels.primitives.counter import Counter, Tables, note_observation
from landscape_pipe.kernels.primitives.levels import Grid, Levels, jump_of
from landscape_pipe.kernels.primitives.rng import load_vectors, store_vectors
from landscape_pipe.kernels.primitives.simd import BITS, ONES, WORDS, copy_bits
from landscape_pipe.kernels.primitives.waves import Meter, measure_bits, measure_flipped_bits, note_powers
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.instance import KEPT_PROBLEMS
from landscape_pipe.problems.spin_model import SpinModel, note_magnetisation

ROW_LENGTH = FEW_NEIGHBOURS  # a placeholder for `row_length`
BINNED = False  # a placeholder for `Levels.binned`


class _Blocks(NamedTuple):
    """`Walkers` for the kernel."""

    bits: np.ndarray
    words: np.ndarray
    """Over (block, word of a generator, generator)."""
    energies: np.ndarray


class _Scratch(NamedTuple):
    """Working arrays for one block."""

    draws: Draws
    sums: Sums


class PackedSweeper(Sweeper):
    """Sweeps in site order, and counts all N flips of every walker when it measures."""

    name = "multi-spin coded"
    interval = 4
    worthwhile_from = 100
    quicker_from = 32

    def __init__(self, problem: Problem, step: float, binned: bool, walkers: int = WALKERS) -> None:
        super().__init__(problem, step, binned, walkers)
        assert isinstance(problem, SpinModel)
        self.mirror, self._graph = _mirror_and_graph(problem, binned)
        self._blocks = math.ceil(self.walkers / BITS)
        self._row_length = row_length(problem)
        self._scratch = _Scratch(Draws.empty(problem.size), Sums.empty(problem.size))
        # The kernel needs tables even if it counts nothing. These have the usual types, and so its code.
        self._unused_counter = Counter(Levels(0.0, 1.0, binned), 0, 0, float)
        self._kernel: Callable[[_Blocks, Chances, Sweeps], float]
        self._tables: Tables | None = None
        """Those in which `_kernel` counts."""

    @staticmethod
    def suits(problem: Problem) -> bool:
        if not (isinstance(problem, SpinModel) and problem.discrete):
            return False
        starts, _, weights, fields = problem.couplings
        few_neighbours = np.diff(starts).max() <= MOST_NEIGHBOURS
        one_strength = len(np.unique(np.abs(weights))) == 1 and weights.all()
        return bool(few_neighbours and one_strength and not fields.any())

    @staticmethod
    def nanoseconds(problem: Problem) -> float:
        assert isinstance(problem, SpinModel)
        # A part for each spin, and one for each walker and sweep.
        return (0.08 if row_length(problem) == FEW_NEIGHBOURS else 0.11) + 24 / problem.size

    def start(self, rng: np.random.Generator, state: np.ndarray | None = None) -> Walkers:
        shape = (self._blocks, self._problem.size, WORDS)
        if state is None:
            bits = rng.integers(0, 2**64, shape, np.uint64)
        else:
            bits = np.zeros(shape, np.uint64)
            bits[:, state < 0] = ONES
        words = rng.integers(0, 2**64, (self._blocks, 4, WORDS), np.uint64)
        return Walkers(bits, np.zeros(0), self._first_energies(state), words)

    def sweep(self, walkers: Walkers, sweeps: Sweeps, counter: Counter | None = None) -> None:
        if counter is None:
            counter = self._unused_counter
            sweeps = sweeps._replace(weight=0.0)
        if counter.tables is not self._tables:
            self._count_in(counter)
        chances = Chances.of(abs(sweeps.beta) * self._graph.quantum, willingness(sweeps.beta, self._step))
        lowest = self._kernel(_Blocks(walkers.states, walkers.rng, walkers.energies), chances, sweeps)
        counter.lowest = min(counter.lowest, lowest)

    def states(self, walkers: Walkers) -> np.ndarray:
        by_site = np.ascontiguousarray(walkers.states.transpose(1, 0, 2)).reshape(self._problem.size, -1)
        down = np.unpackbits(by_site.view(np.uint8), axis=1, count=self.walkers, bitorder="little")
        return 1 - 2 * down.view(np.int8)

    def copy(self, walkers: Walkers, parents: np.ndarray, places: np.ndarray) -> None:
        by_word = walkers.states.transpose(0, 2, 1).copy()  # so that the loop over the sites vectorises
        rows = by_word.reshape(-1, self._problem.size)
        jit.compiled(copy_bits)(rows, rows.copy(), parents, places)
        walkers.states = by_word.transpose(0, 2, 1).copy()

    def _count_in(self, counter: Counter) -> None:
        """Give the kernel a counter's tables, and all else that stays the same from sweep to sweep."""
        if counter is not self._unused_counter:
            self._make_room(counter)
        meter = Meter.of(self._problem, counter.waves, BITS, 1 if self.mirror is None else 2)
        first = (self._graph, counter.grid, counter.tables, self._scratch, meter)
        self._kernel = jit.with_first(
            _sweep_and_count, first, ROW_LENGTH=self._row_length, BINNED=counter.levels.binned
        )
        self._tables = counter.tables

    def _make_room(self, counter: Counter) -> None:
        """Grow the tables to hold any flip of any state, since the kernel cannot stop for that."""
        graph, levels = self._graph, counter.levels
        highest = graph.quantum * graph.degrees.sum() / 4  # with every bond broken
        widest = graph.quantum * graph.degrees.max()
        band = levels.band(widest, -highest, highest) + 1
        counter.grow(levels.index(-highest), levels.index(highest), band)


@functools.lru_cache(maxsize=KEPT_PROBLEMS)
def _mirror_and_graph(problem: SpinModel, binned: bool) -> tuple[np.ndarray | None, Graph]:
    """They take longer to build than a small population takes to anneal, so its sweepers share them."""
    mirror = None if binned else sublattice(problem)
    return mirror, graph_of(problem, mirror)


@inline
def _energy(by_rise: np.ndarray, walker: int, quantum: float, length: int) -> float:
    """The raw energy of one walker. The ΔE of all its flips add up to −4E, as each bond has two ends."""
    total = 0
    for rise in range(-length, length + 1):
        total += rise * by_rise[MOST_NEIGHBOURS + rise, walker]
    return -quantum * total / 4


def _sweep_and_count(
    graph: Graph,
    grid: Grid,
    tables: Tables,
    scratch: _Scratch,
    meter: Meter,
    blocks: _Blocks,
    chances: Chances,
    sweeps: Sweeps,
) -> float:
    """Carry out `sweeps` on all blocks, and return the lowest energy that was measured."""
    draws, sums = scratch
    band = tables.counts.shape[1] // 2
    magnets = len(meter.powers) if sweeps.weight else 0
    per_magnet = len(meter.values) // len(meter.powers)  # values of a walker, and again of its mirror image
    heating = ONES if sweeps.beta < 0 else U(0)
    lowest = np.inf
    for _ in range(sweeps.repeats):
        for block in range(len(blocks.bits)):
            bits = blocks.bits[block]
            rng = load_vectors(blocks.words[block])
            for _ in range(sweeps.interval):
                rng = draw(rng, graph.rises, chances, draws)
                sweep(graph, bits, chances, draws, heating, ROW_LENGTH)
            store_vectors(rng, blocks.words[block])

            measure(graph, bits, sums, magnets, ROW_LENGTH)
            for word in range(WORDS if magnets else 0):
                measure_bits(meter, bits[:, word], 0, word)
                if magnets > 1:
                    measure_flipped_bits(meter, (bits[:, word], graph.mirror), 1, word)
            energies = blocks.energies[block * BITS : (block + 1) * BITS]  # shorter if there are spare bits
            for walker in range(U(len(energies))):
                energy = energies[walker] = _energy(sums.by_rise, walker, graph.quantum, ROW_LENGTH)
                lowest = min(lowest, energy)
                if not sweeps.weight:
                    continue
                level, x, weight = note_walker(energy, sweeps, grid, tables)
                row = U(level - grid.first)
                for rise in range(-ROW_LENGTH, ROW_LENGTH + 1):
                    flips = sums.by_rise[MOST_NEIGHBOURS + rise, walker]
                    if flips:
                        jump = jump_of(BINNED, energy, rise * graph.quantum, level, grid)
                        tables.counts[row, U(band + jump)] += weight * flips
                for magnet in range(magnets):
                    down = I64(sums.totals[DOWN + magnet, walker])
                    values = meter.values[per_magnet * magnet : per_magnet * (magnet + 1)]
                    note_magnetisation(1 - 2 * down / len(bits), values, 0)
                    note_powers(meter, magnet, walker, values)
                note_observation(x, meter.values, tables.observed[row], weight)
    return lowest
