"""The kernel for sums of terms, and its driver.

`Walkers.states` lies over (word, site), with a bit set for a spin that is down. Walker k is bit k % 64 of
word k // 64. Spare bits of the last word walk too, but nothing reads them.
"""

import math
from typing import NamedTuple

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.aligned import aligned_zeros
from landscape_pipe.core.intrinsics import widen_vectors
from landscape_pipe.core.jit import U
from landscape_pipe.core.limits import MOST_EDGES
from landscape_pipe.kernels.populations.base import WALKERS, Sweeper, Sweeps, Walkers, willingness
from landscape_pipe.kernels.populations.terms.counting import (
    WIDEST_TALLIED,
    Census,
    enter,
    measure,
    missing_band,
)
from landscape_pipe.kernels.populations.terms.flips import Chances, Draws, sweep
from landscape_pipe.kernels.populations.terms.model import model_of
from landscape_pipe.kernels.populations.terms.sums import Sums, add_up, set_spins
from landscape_pipe.kernels.primitives.counter import Counter, Tables
from landscape_pipe.kernels.primitives.lane_values import LANES, write
from landscape_pipe.kernels.primitives.levels import Grid
from landscape_pipe.kernels.primitives.rng import load_vectors, store_vectors
from landscape_pipe.kernels.primitives.simd import ONES, WORDS, copy_bits
from landscape_pipe.kernels.primitives.waves import Meter, measure_bits
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.higher_order import Terms
from landscape_pipe.problems.spin_model import SpinModel

SINGLE_UP_TO = 1e3
"""The largest |β ΔE| that a flip may have, if single precision is to decide on the others."""
LARGEST_BETA = float(np.finfo(np.float32).max)
"""It stands for an infinite one, since ∞ · 0 is not a number."""
MOST_LITERALS = 2 * MOST_EDGES
"""In the sums for ΔE."""

ORDER = 0  # a placeholder for `Model.order`
CONJUNCTIONS = False  # a placeholder for `Model.conjunctions`
DISCRETE = False  # a placeholder for `Problem.discrete`


class _Words(NamedTuple):
    """`Walkers` for the kernels, and working arrays for one word of them."""

    states: np.ndarray
    energies: np.ndarray
    rng: np.ndarray
    truths: np.ndarray
    draws: Draws
    energy_sums: np.ndarray


class _Listed(NamedTuple):
    """The length of the sums for ΔE. They list a term of order p at p sites, with p − 1 literals each."""

    terms: float
    literals: float
    largest_weight: float


class TermSweeper(Sweeper):
    """Sweeps in site order, and counts all N flips of every walker when it measures."""

    name = "SIMD lanes"
    interval = 4
    worthwhile_from = 50

    def __init__(self, problem: Problem, step: float, binned: bool, walkers: int = WALKERS) -> None:
        super().__init__(problem, step, binned, walkers)
        assert isinstance(problem, Terms | SpinModel)
        self._model = model = model_of(problem)
        self._shape = {"ORDER": model.order, "CONJUNCTIONS": model.conjunctions}
        self._truths = np.full(2 * problem.size + 1, ONES if model.conjunctions else 0, np.uint64)
        self._draws = Draws.empty()
        self._energy_sums = aligned_zeros(LANES, model.energy.weights.dtype.type)
        self._census = Census.empty(model.flips)

    @staticmethod
    def suits(problem: Problem) -> bool:
        if not isinstance(problem, Terms) or _listed(problem).literals > MOST_LITERALS:
            return False
        return TermSweeper.nanoseconds(problem) < problem.nanoseconds  # not so with very long terms

    @staticmethod
    def nanoseconds(problem: Problem) -> float:
        assert isinstance(problem, Terms | SpinModel)
        listed = _listed(problem)
        # Small whole weights make narrow lanes, and are counted faster. The figures are those of AVX2.
        is_narrow = problem.discrete and listed.largest_weight <= WIDEST_TALLIED
        per_spin, per_term = (0.5, 0.02) if is_narrow else (0.75, 0.065)
        per_sweep = 25 + per_term * listed.terms + 0.008 * listed.literals
        return per_spin + per_sweep / problem.size

    def start(self, rng: np.random.Generator, state: np.ndarray | None = None) -> Walkers:
        shape = (math.ceil(self.walkers / LANES), self._problem.size)
        if state is None:
            bits = rng.integers(0, 2**64, shape, np.uint64)
        else:
            bits = np.zeros(shape, np.uint64)
            bits[:, state < 0] = ONES
        words = rng.integers(0, 2**64, (4, WORDS), np.uint64)
        return Walkers(bits, np.zeros(0), self._first_energies(state), words)

    def sweep(self, walkers: Walkers, sweeps: Sweeps, counter: Counter | None = None) -> None:
        model = self._model
        flips = model.rough_flips if abs(sweeps.beta) * model.strongest <= SINGLE_UP_TO else model.flips
        beta = min(max(float(sweeps.beta), -LARGEST_BETA), LARGEST_BETA)
        chances = Chances(beta, math.log(willingness(sweeps.beta, self._step)))
        words = _Words(
            walkers.states, walkers.energies, walkers.rng, self._truths, self._draws, self._energy_sums
        )
        walk = jit.compiled(_walk, **self._shape)
        for _ in range(sweeps.repeats):
            lowest = walk(flips, model.energy, model.offset, words, chances, sweeps.interval)
            if counter is not None:
                counter.lowest = min(counter.lowest, lowest)
                if sweeps.weight:
                    self._count(words, sweeps, counter)

    def states(self, walkers: Walkers) -> np.ndarray:
        by_site = np.ascontiguousarray(walkers.states.T)
        down = np.unpackbits(by_site.view(np.uint8), axis=1, count=self.walkers, bitorder="little")
        return 1 - 2 * down.view(np.int8)

    def copy(self, walkers: Walkers, parents: np.ndarray, places: np.ndarray) -> None:
        jit.compiled(copy_bits)(walkers.states, walkers.states.copy(), parents, places)

    def _count(self, words: _Words, sweeps: Sweeps, counter: Counter) -> None:
        """Call the kernel until all walkers are counted, and grow the tables whenever it stops."""
        kernel = jit.compiled(_count, DISCRETE=self._problem.discrete, **self._shape)
        meter = Meter.of(self._problem, counter.waves, LANES)
        word = 0
        while True:
            word, jump = kernel(
                self._model.flips, words, word, self._census, meter, sweeps, counter.grid, counter.tables
            )
            if not jump:
                return
            index = counter.levels.index
            counter.grow(index(words.energies.min()), index(words.energies.max()), jump)


class IsingSweeper(TermSweeper):
    """The same kernel for Ising models, whose long walkers are harder to beat."""

    interval = 8
    worthwhile_from = 200

    @staticmethod
    def suits(problem: Problem) -> bool:
        return isinstance(problem, SpinModel)


def _listed(problem: Terms | SpinModel) -> _Listed:
    """Find the length of the sums for ΔE, without building them."""
    if isinstance(problem, SpinModel):
        couplings = problem.couplings.weights
        return _Listed(len(couplings), len(couplings), np.abs(couplings).max(initial=0) / 2)
    orders = np.diff(problem.matrix.indptr).astype(float)
    return _Listed(orders.sum(), np.sum(orders * (orders - 1)), np.abs(problem.weights).max(initial=0))


def _walk(flips: Sums, energy: Sums, offset: float, words: _Words, chances: Chances, sweeps: int) -> float:
    """Sweep all walkers, bring their energies up to date, and return the lowest of those."""
    widen_vectors()
    truths = words.truths
    rng = load_vectors(words.rng)
    lowest = np.inf
    for word in range(len(words.states)):
        spins = words.states[word]
        for site in range(U(len(spins))):
            set_spins(truths, site, spins[site])
        for _ in range(sweeps):
            rng = sweep(flips, truths, rng, chances, words.draws, ORDER, CONJUNCTIONS)
        for site in range(U(len(spins))):
            spins[site] = truths[site]

        write(words.energy_sums, 0, add_up(energy, U(0), truths, ORDER, CONJUNCTIONS))
        energies = words.energies[word * LANES : (word + 1) * LANES]  # shorter if there are spare bits
        for lane in range(U(len(energies))):
            energies[lane] = offset + words.energy_sums[lane] / 2
            lowest = min(lowest, energies[lane])
    store_vectors(rng, words.rng)
    return lowest


def _count(
    flips: Sums,
    words: _Words,
    first: int,
    census: Census,
    meter: Meter,
    sweeps: Sweeps,
    grid: Grid,
    tables: Tables,
) -> tuple[int, int]:
    """Count the words from the `first` on. Return where it stopped, and the `missing_band` there or 0."""
    widen_vectors()
    for word in range(first, len(words.states)):
        spins = words.states[word]
        for site in range(U(len(spins))):
            set_spins(words.truths, site, spins[site])
        measure(flips, words.truths, census, ORDER, CONJUNCTIONS)
        energies = words.energies[word * LANES : (word + 1) * LANES]
        jump = missing_band(energies, census, grid, tables)
        if jump:
            return word, jump
        measure_bits(meter, spins, 0, 0)
        enter(energies, census, meter, sweeps, grid, tables, DISCRETE)
    return len(words.states), 0
