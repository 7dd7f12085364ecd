"""A population of any spin problem, with one walker in each SIMD lane (see `primitives.lanes`).

The population is cut into equal blocks of at most `WALKERS` lanes, so that the work on one stays in the CPU's
cache. `Walkers.states` holds ±1 over (block, site, lane), and walker k is lane k % lanes of block k // lanes.
Spare lanes at the end of the last block walk too, but nothing reads them.

A sweep goes through the sites in order. With a uniform number u and the `willingness` w, a spin flips if
u < w · min(1, exp(−β ΔE)). In terms of the allowance A = ln w − ln u, that is if A > 0 and β ΔE < A.
"""

import math
from typing import NamedTuple

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.intrinsics import widen_vectors
from landscape_pipe.core.jit import I32, U
from landscape_pipe.kernels.populations.base import (
    WALKERS,
    Sweeper,
    Sweeps,
    Walkers,
    note_walker,
    willingness,
)
from landscape_pipe.kernels.primitives.counter import Counter, Tables, note_observation
from landscape_pipe.kernels.primitives.lanes import F32, LANE_MULTIPLE, exponential, local_fields, next_bits
from landscape_pipe.kernels.primitives.levels import Grid, level_of
from landscape_pipe.kernels.primitives.simd import aligned_zeros
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.spin_model import MAGNETISATION, Couplings, SpinModel, note_magnetisation

SHARING = 2
"""Walkers that use each random number, at different sites. Each still gets a new one at every step."""
SINGLE_UP_TO = 1e3
"""The strongest local field, in typical steps, for which single precision may decide a flip."""

UNEVEN = False  # a placeholder for `Levels.uneven`


class _Chances(NamedTuple):
    """How many sweeps to make, and what decides a flip in them."""

    sweeps: int
    beta: float
    """Per typical step."""
    ln_willingness: float


class _Scratch(NamedTuple):
    """Working arrays for one block. Each has an entry for every lane, unless it says otherwise."""

    local: np.ndarray
    """The local fields of one site, in typical steps and mostly in single precision."""
    allowances: np.ndarray
    """For a whole sweep. Each site reads one for every lane, and shares some with the next sites."""
    exact_local: np.ndarray
    """The local fields of one site, as `Couplings` scales them and in double precision."""
    changes: np.ndarray
    """Over (site, lane): ΔE of the flip."""
    widest: np.ndarray
    """The largest |ΔE| of any flip."""
    energies: np.ndarray
    spin_sums: np.ndarray
    weights: np.ndarray
    """With which the walker is counted."""
    bases: np.ndarray
    """The cell of the flattened counts from which those of the walker's flips are reckoned."""
    offsets: np.ndarray
    """For even levels: added to ΔE / width, it gives the column of the flip after rounding down."""
    cells: np.ndarray
    """The cell of the flattened counts for the flip of one site."""
    values: np.ndarray
    """The observables of one walker."""


class LaneSweeper(Sweeper):
    """Sweeps in site order, and counts all N flips of every walker when it measures."""

    name = "SIMD lanes"
    interval = 8

    def __init__(self, problem: Problem, step: float, binned: bool, walkers: int = WALKERS) -> None:
        super().__init__(problem, step, binned, walkers)
        assert isinstance(problem, SpinModel)
        self._blocks = math.ceil(self.walkers / WALKERS)
        self._lanes = lanes = LANE_MULTIPLE * math.ceil(self.walkers / (self._blocks * LANE_MULTIPLE))

        couplings = problem.couplings
        weights, fields = couplings.weights.astype(float), couplings.fields.astype(float)
        self._exact = couplings._replace(weights=weights, fields=fields)
        strongest = np.diff(couplings.starts).max() * np.abs(weights).max(initial=0) + np.abs(fields).max()
        dtype = np.float32 if strongest <= SINGLE_UP_TO * step else np.float64
        # Scaled such that a flip changes the energy by s (ΣJs + h) typical steps, in any unit of energy.
        self._scaled = couplings._replace(
            weights=(weights / (2 * step)).astype(dtype), fields=(fields / (2 * step)).astype(dtype)
        )
        self._scratch = _Scratch(
            local=aligned_zeros(lanes, dtype),
            allowances=aligned_zeros((problem.size + SHARING) * (lanes // SHARING), np.float32),
            exact_local=aligned_zeros(lanes),
            changes=aligned_zeros((problem.size, lanes)),
            widest=aligned_zeros(lanes),
            energies=aligned_zeros(lanes),
            spin_sums=aligned_zeros(lanes, np.int32),
            weights=aligned_zeros(lanes),
            bases=aligned_zeros(lanes, np.int32),
            offsets=aligned_zeros(lanes),
            cells=aligned_zeros(lanes, np.int32),
            values=np.zeros(len(MAGNETISATION)),
        )

    @staticmethod
    def suits(problem: Problem) -> bool:
        return isinstance(problem, SpinModel)

    @staticmethod
    def nanoseconds(problem: Problem) -> float:
        assert isinstance(problem, SpinModel)
        # A part for each spin, one for each of its neighbours, and one for each walker and sweep.
        return 1.1 + 0.08 * len(problem.couplings.weights) / problem.size + 20 / problem.size

    def start(self, rng: np.random.Generator, state: np.ndarray | None = None) -> Walkers:
        shape = (self._blocks, self._problem.size, self._lanes)
        if state is None:
            spins = 2 * rng.integers(0, 2, shape, np.int8) - np.int8(1)
        else:
            spins = np.empty(shape, np.int8)
            spins[:] = state[:, None]
        words = rng.integers(0, 2**32, (self._blocks, 4, self._lanes // SHARING), np.uint32)
        return Walkers(spins, np.zeros(0), self._first_energies(state), words)

    def sweep(self, walkers: Walkers, sweeps: Sweeps, counter: Counter | None = None) -> None:
        ln_willingness = math.log(willingness(sweeps.beta, self._step))
        chances = _Chances(sweeps.interval, sweeps.beta * self._step, ln_willingness)
        for _ in range(sweeps.repeats):
            for block in range(self._blocks):
                spins = walkers.states[block]
                energies = walkers.energies[block * self._lanes : (block + 1) * self._lanes]
                jit.compiled(_sweep)(self._scaled, spins, walkers.rng[block], chances, self._scratch)
                jit.compiled(_measure)(self._exact, spins, self._scratch)
                energies[:] = self._scratch.energies[: len(energies)]
                if counter is not None:
                    self._count_block(energies, sweeps, counter)

    def states(self, walkers: Walkers) -> np.ndarray:
        by_site = walkers.states.transpose(1, 0, 2).reshape(self._problem.size, -1)
        return np.ascontiguousarray(by_site[:, : self.walkers])

    def copy(self, walkers: Walkers, parents: np.ndarray, places: np.ndarray) -> None:
        from_block, from_lane = np.divmod(parents, self._lanes)
        to_block, to_lane = np.divmod(places, self._lanes)
        block_length = self._problem.size * self._lanes
        sources = from_block * block_length + from_lane
        targets = to_block * block_length + to_lane
        jit.compiled(_copy)(walkers.states.reshape(-1), sources, targets, block_length, self._lanes)

    def _count_block(self, energies: np.ndarray, sweeps: Sweeps, counter: Counter) -> None:
        """Count the block that was measured last, whose walkers have these energies."""
        lowest = energies.min()
        counter.lowest = min(counter.lowest, lowest)
        if not sweeps.weight:
            return
        levels = counter.levels
        highest = energies.max()
        widest = self._scratch.widest[: len(energies)].max()
        band = levels.band(widest, lowest - widest, highest + widest) + 1
        counter.grow(levels.index(lowest), levels.index(highest), band)
        kernel = jit.compiled(_count, UNEVEN=levels.uneven)
        kernel(energies, sweeps, counter.grid, counter.tables, self._scratch)


def _copy(spins: np.ndarray, sources: np.ndarray, targets: np.ndarray, block_length: int, lanes: int) -> None:
    """Copy walkers within the flattened states. Each is given by the place of its first spin."""
    for offset in range(0, block_length, lanes):  # site by site, as the spins lie in memory
        for k in range(U(len(sources))):
            spins[U(targets[k] + offset)] = spins[U(sources[k] + offset)]


def _sweep(
    couplings: Couplings, spins: np.ndarray, words: np.ndarray, chances: _Chances, scratch: _Scratch
) -> None:
    """Sweep one block."""
    widen_vectors()
    local, allowances = scratch.local, scratch.allowances
    generators = (words[0], words[1], words[2], words[3])
    per_site = words.shape[1]  # new random numbers
    beta = F32(chances.beta)
    ln_willingness = F32(chances.ln_willingness)
    for _ in range(chances.sweeps):
        for start in range(0, len(allowances), per_site):
            fresh = allowances[start : start + per_site]
            for k in range(U(len(fresh))):
                fresh[k] = exponential(next_bits(generators, k)) + ln_willingness
        for site in range(U(len(spins))):
            here = spins[site]
            allowed = allowances[site * U(per_site) :]
            local_fields(couplings, spins, site, local)
            for lane in range(U(len(local))):
                spin = here[lane]
                flip = (beta * local[lane] * F32(spin) < allowed[lane]) & (allowed[lane] > F32(0))
                here[lane] = -spin if flip else spin


def _measure(couplings: Couplings, spins: np.ndarray, scratch: _Scratch) -> None:
    """Fill in the `energies`, `changes`, `widest` and `spin_sums` of one block, in double precision."""
    widen_vectors()
    local, energies, spin_sums, widest = (
        scratch.exact_local,
        scratch.energies,
        scratch.spin_sums,
        scratch.widest,
    )
    energies[:] = 0.0
    spin_sums[:] = 0
    widest[:] = 0.0
    for site in range(U(len(spins))):
        here, changes, field = spins[site], scratch.changes[site], couplings.fields[site]
        local_fields(couplings, spins, site, local)
        # `Couplings` holds four times the raw J and h. Each bond is met twice, so the field is added twice.
        for lane in range(U(len(local))):
            changes[lane] = 0.5 * here[lane] * local[lane]
            energies[lane] -= 0.125 * here[lane] * (local[lane] + field)
        for lane in range(U(len(local))):
            size = abs(changes[lane])
            widest[lane] = size if size > widest[lane] else widest[lane]
        for lane in range(U(len(local))):
            spin_sums[lane] += here[lane]


def _count(energies: np.ndarray, sweeps: Sweeps, grid: Grid, tables: Tables, scratch: _Scratch) -> None:
    """Enter the walkers of the block that was measured last, and all their flips, in the tables."""
    widen_vectors()
    offsets, weights, bases, cells = scratch.offsets, scratch.weights, scratch.bases, scratch.cells
    counts = tables.counts.flat
    columns = tables.counts.shape[1]
    band = columns // 2
    for lane in range(U(len(energies))):
        level, x, weights[lane] = note_walker(energies[lane], sweeps, grid, tables)
        bases[lane] = (level - grid.first) * columns
        if UNEVEN:
            bases[lane] += band - level
        offsets[lane] = x + 0.5 + band
        note_magnetisation(scratch.spin_sums[lane] / len(scratch.changes), scratch.values, 0)
        note_observation(x, scratch.values, tables.observed[level - grid.first], weights[lane])
    for changes in scratch.changes:
        # Finding the cells vectorises and adding to them does not, so each has its loop.
        for lane in range(U(len(energies))):
            if UNEVEN:
                cells[lane] = bases[lane] + level_of(energies[lane] + changes[lane], grid)
            else:
                cells[lane] = bases[lane] + I32(offsets[lane] + changes[lane] * grid.scale)
        for lane in range(U(len(energies))):
            counts[U(cells[lane])] += weights[lane]
