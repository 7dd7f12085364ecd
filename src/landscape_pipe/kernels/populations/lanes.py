"""A population of any spin problem, one walker in each SIMD lane."""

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
from landscape_pipe.kernels.primitives.levels import Grid, level_of
from landscape_pipe.kernels.search.lanes import F, Runs, exponential, local_fields, next_bits
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.spin_model import Couplings, SpinModel, note_magnetisation

SHARING = 2
"""Walkers that use each random number, at different sites. Each still gets a new one at every step."""
FRESH = WALKERS // SHARING  # random numbers for each site
SINGLE_UP_TO = 1e3  # strongest local field, in typical steps, for which single precision decides a flip
UNEVEN = False  # bound by `LaneSweeper.sweep`


class _Chances(NamedTuple):
    sweeps: int
    beta: float
    ln_willingness: float


class _Scratch(NamedTuple):
    local: np.ndarray
    exact_local: np.ndarray
    noise: np.ndarray
    changes: np.ndarray
    """[site, walker]: ΔE of the flip."""
    magnets: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray
    rows: np.ndarray
    cells: np.ndarray
    values: np.ndarray


class LaneSweeper(Sweeper):
    """Sweeps in site order, with `states` over (site, walker)."""

    name, interval = "SIMD lanes", 8

    def __init__(self, problem: Problem, step: float, binned: bool) -> None:
        assert isinstance(problem, SpinModel)
        own, n, self._step = problem.couplings, problem.size, step
        self._exact = own._replace(weights=own.weights.astype(float), fields=own.fields.astype(float))
        strongest = np.diff(own.starts).max() * np.abs(self._exact.weights).max(initial=0)
        single = strongest + np.abs(self._exact.fields).max() <= SINGLE_UP_TO * step
        dtype = np.float32 if single else np.float64
        # Scaled such that a flip changes the energy by s (ΣJs + h) typical steps, in any unit of energy.
        weights, fields = ((values / (2 * step)).astype(dtype) for values in self._exact[2:])
        self._scaled = own._replace(weights=weights, fields=fields)
        self._scratch = _Scratch(
            local=np.zeros(WALKERS, dtype),
            exact_local=np.zeros(WALKERS),
            noise=np.zeros((n + SHARING) * FRESH, np.float32),
            changes=np.zeros((n, WALKERS)),
            magnets=np.zeros(WALKERS, np.int32),
            offsets=np.zeros(WALKERS),
            weights=np.zeros(WALKERS),
            rows=np.zeros(WALKERS, np.int32),
            cells=np.zeros(WALKERS, np.int32),
            values=np.zeros(3),
        )

    @staticmethod
    def suits(problem: Problem) -> bool:
        return isinstance(problem, SpinModel)

    @staticmethod
    def nanoseconds(problem: Problem) -> float:
        assert isinstance(problem, SpinModel)
        return 1.1 + 0.08 * len(problem.couplings.weights) / problem.size + 20 / problem.size

    def start(self, rng: np.random.Generator) -> Walkers:
        spins = 2 * rng.integers(0, 2, self._scratch.changes.shape, np.int8) - np.int8(1)
        return Walkers(spins, np.zeros(0), np.zeros(WALKERS), rng.integers(0, 2**32, (4, FRESH), np.uint32))

    def sweep(self, population: Walkers, sweeps: Sweeps, counter: Counter) -> None:
        walkers, levels = Runs(population.states, population.rng, population.energies), counter.levels
        chances = _Chances(
            sweeps.interval, sweeps.beta * self._step, math.log(willingness(sweeps.beta, self._step))
        )
        for _ in range(sweeps.repeats):
            jit.compiled(_sweep)(self._scaled, walkers, chances, self._scratch)
            widest = jit.compiled(_survey)(self._exact, walkers, self._scratch)
            lowest, highest = walkers.energies.min(), walkers.energies.max()
            counter.lowest = min(counter.lowest, lowest)
            if sweeps.weight:
                band = levels.band(widest, lowest - widest, highest + widest) + 1
                counter.grow(levels.index(lowest), levels.index(highest), band)
                count = jit.compiled(_count, UNEVEN=levels.uneven)
                count(walkers.energies, sweeps, counter.grid, counter.tables, self._scratch)

    def copy(self, population: Walkers, parents: np.ndarray, places: np.ndarray) -> None:
        population.states[:, places] = population.states[:, parents]


def _sweep(couplings: Couplings, walkers: Runs, chances: _Chances, scratch: _Scratch) -> None:
    widen_vectors()
    spins, words, _ = walkers
    local, noise, generators = scratch.local, scratch.noise, (words[0], words[1], words[2], words[3])
    beta, ln_willingness = F(chances.beta), F(chances.ln_willingness)
    for _ in range(chances.sweeps):
        for start in range(0, len(noise), FRESH):
            fresh = noise[start : start + FRESH]
            for k in range(U(len(fresh))):
                fresh[k] = exponential(next_bits(generators, k)) + ln_willingness
        for site in range(U(len(spins))):
            own, allowed = spins[site], noise[site * U(FRESH) :]
            local_fields(couplings, spins, site, local)
            for k in range(U(len(local))):
                spin = own[k]
                own[k] = -spin if (beta * local[k] * F(spin) < allowed[k]) & (allowed[k] > F(0)) else spin


def _survey(couplings: Couplings, walkers: Runs, scratch: _Scratch) -> float:
    """Fill in the energies, `changes` and `magnets`, and return the largest |ΔE|."""
    widen_vectors()
    spins, _, energies = walkers
    local, magnets, widest = scratch.exact_local, scratch.magnets, scratch.offsets
    energies[:], magnets[:], widest[:] = 0.0, 0, 0.0
    for site in range(U(len(spins))):
        own, changes, field = spins[site], scratch.changes[site], couplings.fields[site]
        local_fields(couplings, spins, site, local)
        for k in range(U(len(local))):
            changes[k] = 0.5 * own[k] * local[k]
            energies[k] -= 0.125 * own[k] * (local[k] + field)
        for k in range(U(len(local))):
            size = abs(changes[k])
            widest[k] = size if size > widest[k] else widest[k]
        for k in range(U(len(local))):
            magnets[k] += own[k]
    largest = 0.0
    for k in range(WALKERS):
        largest = max(largest, widest[k])
    return largest


def _count(energies: np.ndarray, sweeps: Sweeps, grid: Grid, tables: Tables, scratch: _Scratch) -> None:
    widen_vectors()
    offsets, weights, rows, cells = scratch.offsets, scratch.weights, scratch.rows, scratch.cells
    counts, columns = tables.counts.flat, tables.counts.shape[1]
    for k in range(WALKERS):
        level, x, weights[k] = note_walker(energies[k], sweeps, grid, tables)
        rows[k], offsets[k] = (level - grid.first) * columns, x + 0.5 + columns // 2
        rows[k] += (columns // 2 - level) * UNEVEN
        note_magnetisation(scratch.magnets[k] / len(scratch.changes), scratch.values, 0)
        note_observation(x, scratch.values, tables.observed[level - grid.first], weights[k])
    for changes in scratch.changes:
        for k in range(U(len(cells))):
            if UNEVEN:
                cells[k] = rows[k] + level_of(energies[k] + changes[k], grid)
            else:
                cells[k] = rows[k] + I32(offsets[k] + changes[k] * grid.scale)
        for k in range(U(len(cells))):
            counts[U(cells[k])] += weights[k]
