"""A population of any problem, one walker after the other, with moves drawn at random."""

import math
from typing import NamedTuple

import numpy as np

from landscape_pipe.core.jit import U
from landscape_pipe.kernels.populations.base import WALKERS, Sweeper, Sweeps, Walkers
from landscape_pipe.kernels.primitives.counter import (
    Counter,
    Stopped,
    Tables,
    note_observation,
    note_position,
)
from landscape_pipe.kernels.primitives.levels import Grid, level_of, position_in, width_of
from landscape_pipe.kernels.primitives.rng import accept, coin, load, peek, pick, store
from landscape_pipe.kernels.primitives.walker import ONE_INDEX, Position, Walker, apply, delta, observe
from landscape_pipe.problems.base import Problem


class _Turns(NamedTuple):
    """Walker k makes the steps from k · `length` on, counted from the start of a repeat."""

    start: int
    length: int
    energies: np.ndarray
    values: np.ndarray


class ScalarSweeper(Sweeper):
    """Counts every proposed move, with `states` and `caches` over (walker, entry)."""

    name, interval = "scalar", 2

    def __init__(self, problem: Problem, step: float, binned: bool) -> None:
        self._problem, self._step = problem, step

    @staticmethod
    def suits(problem: Problem) -> bool:
        return True

    @staticmethod
    def nanoseconds(problem: Problem) -> float:
        return problem.nanoseconds

    def start(self, rng: np.random.Generator) -> Walkers:
        walkers = [Walker.start(self._problem, rng) for _ in range(WALKERS)]
        arrays = (np.array([getattr(w, name) for w in walkers]) for name in ("state", "cache", "energy"))
        return Walkers(*arrays, walkers[-1].rng)  # type: ignore[call-arg]

    def sweep(self, population: Walkers, sweeps: Sweeps, counter: Counter) -> None:
        problem, energies, levels = self._problem, population.energies, counter.levels
        kernel = Walker(population.states, population.caches, 0.0, population.rng).bind(_walk, problem)
        length = sweeps.interval * problem.size
        for _ in range(sweeps.repeats):
            step = jump = 0
            while step < WALKERS * length:
                counter.grow(levels.index(energies.min()), levels.index(energies.max()), jump)
                turns = _Turns(step, length, energies, np.zeros(len(problem.observables)))
                step, _energy, lowest, jump = kernel(turns, sweeps, counter.grid, counter.tables)
                counter.lowest = min(counter.lowest, lowest)
        Walker(population.states[0], population.caches[0], energies[0], population.rng).refresh(
            problem, self._step / 100
        )

    def states(self, population: Walkers) -> np.ndarray:
        return population.states.T

    def copy(self, population: Walkers, parents: np.ndarray, places: np.ndarray) -> None:
        for array in (population.states, population.caches):
            array[places] = array[parents]


def _walk(stack: Position, turns: _Turns, sweeps: Sweeps, grid: Grid, tables: Tables) -> Stopped:
    data, moves, states, caches, words, energy = stack
    step, length, energies, values = turns
    counts, band = tables.counts, tables.counts.shape[1] // 2
    rng, lowest, too_wide, beta = load(words), np.inf, 0, sweeps.beta
    while step < WALKERS * length:
        k = step // length
        state, cache, energy, until = states[k], caches[k], energies[k], (k + 1) * length
        level = level_of(energy, grid)
        x = position_in(level, energy, grid)
        weight = sweeps.weight * math.exp(beta * x * width_of(level, grid))
        while step < until:
            a, b = pick(peek(rng), moves)
            change = delta(data, state, cache, a, b)
            row, jump = U(level - grid.first), level_of(energy + change, grid) - level
            if abs(jump) > band or U(level + jump - grid.first) >= U(len(counts)):
                too_wide = abs(jump)
                break
            if weight:
                counts[row, U(band + jump)] += weight
                note_position(x, tables.moments, row, weight)
                tables.arrivals[row] += weight * sweeps.families
                tables.samples[row] += 1
            rng, bits = coin(rng, ONE_INDEX)
            step += 1
            if accept(beta * change, bits):
                apply(data, state, cache, a, b)
                energy, level = energy + change, level + jump
                lowest, x = min(lowest, energy), position_in(level, energy, grid)
                weight = (
                    sweeps.weight * math.exp(beta * x * width_of(level, grid))
                    if x and weight
                    else sweeps.weight
                )
        energies[k] = energy
        if step < until:
            break
        if weight and len(values):
            observe(data, state, values)
            note_observation(x, values, tables.observed[level - grid.first], weight)
    store(rng, words)
    return Stopped(step, energy, lowest, too_wide)
