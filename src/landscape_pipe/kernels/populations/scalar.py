"""A population of any problem: one walker after the other makes Metropolis steps with random moves."""

import math
from typing import NamedTuple

import numpy as np

from landscape_pipe.core.jit import U
from landscape_pipe.kernels.populations.base import Sweeper, Sweeps, Walkers
from landscape_pipe.kernels.primitives.counter import (
    Counter,
    Stopped,
    Tables,
    note_observation,
    note_position,
)
from landscape_pipe.kernels.primitives.levels import Grid, level_of, position_in, width_of
from landscape_pipe.kernels.primitives.rng import accept, coin, load, peek, pick, store
from landscape_pipe.kernels.primitives.walker import (
    LARGEST_DRIFT,
    ONE_INDEX,
    Position,
    Walker,
    apply,
    delta,
    record,
)
from landscape_pipe.kernels.primitives.waves import Meter
from landscape_pipe.problems.base import Problem


class _Turns(NamedTuple):
    """The steps of one repeat are numbered through, and walker k makes those from k · `length` on."""

    start: int
    """The step at which to begin or to go on."""
    length: int
    energies: np.ndarray
    meter: Meter


class ScalarSweeper(Sweeper):
    """Counts every proposed move. `states` and `caches` lie over (walker, entry). All share a generator."""

    name = "scalar"
    interval = 2

    @staticmethod
    def suits(problem: Problem) -> bool:
        return True

    @staticmethod
    def nanoseconds(problem: Problem) -> float:
        return problem.nanoseconds

    def start(self, rng: np.random.Generator, state: np.ndarray | None = None) -> Walkers:
        if state is None:
            singles = [Walker.start(self._problem, rng) for _ in range(self.walkers)]
        else:
            singles = [Walker.start(self._problem, rng, state)] * self.walkers
        return Walkers(
            states=np.array([walker.state for walker in singles]),
            caches=np.array([walker.cache for walker in singles]),
            energies=np.array([walker.energy for walker in singles]),
            rng=singles[-1].rng,
        )

    def sweep(self, walkers: Walkers, sweeps: Sweeps, counter: Counter | None = None) -> None:
        problem = self._problem
        stack = Walker(walkers.states, walkers.caches, 0.0, walkers.rng)
        length = sweeps.interval * problem.size
        for _ in range(sweeps.repeats):
            if counter is None:
                stack.bind(_walk, problem)(float(sweeps.beta), length, walkers.energies)
            else:
                self._count_one_repeat(stack, walkers.energies, sweeps, counter)
        # A wrong `delta` shows in the first walker as well as in any other.
        first = Walker(walkers.states[0], walkers.caches[0], walkers.energies[0], walkers.rng)
        first.refresh(problem, LARGEST_DRIFT * self._step)

    def states(self, walkers: Walkers) -> np.ndarray:
        return walkers.states.T

    def copy(self, walkers: Walkers, parents: np.ndarray, places: np.ndarray) -> None:
        walkers.states[places] = walkers.states[parents]
        walkers.caches[places] = walkers.caches[parents]

    def _count_one_repeat(
        self, stack: Walker, energies: np.ndarray, sweeps: Sweeps, counter: Counter
    ) -> None:
        """Call the kernel until all walkers have had their turn, and grow the tables whenever it stops."""
        problem = self._problem
        kernel = stack.bind(_walk_and_count, problem)
        length = sweeps.interval * problem.size
        meter = Meter.of(problem, counter.waves)
        step = jump = 0
        while step < len(energies) * length:
            counter.grow(counter.levels.index(energies.min()), counter.levels.index(energies.max()), jump)
            turns = _Turns(step, length, energies, meter)
            step, _, lowest, jump = kernel(turns, sweeps, counter.grid, counter.tables)
            counter.lowest = min(counter.lowest, lowest)


def _walk(stack: Position, beta: float, length: int, energies: np.ndarray) -> None:
    """Let each walker make `length` steps. They are the same steps as in `_walk_and_count`."""
    data, moves, states, caches, words, _ = stack
    rng = load(words)
    for walker in range(len(energies)):
        state, cache, energy = states[walker], caches[walker], energies[walker]
        for _ in range(length):
            a, b = pick(peek(rng), moves)
            change = delta(data, state, cache, a, b)
            rng, bits = coin(rng, ONE_INDEX)
            if accept(beta * change, bits):
                apply(data, state, cache, a, b)
                energy += change
        energies[walker] = energy
    store(rng, words)


def _walk_and_count(stack: Position, turns: _Turns, sweeps: Sweeps, grid: Grid, tables: Tables) -> Stopped:
    """Let the walkers take their turns, and stop before a move that the tables cannot hold."""
    data, moves, states, caches, words, energy = stack
    step, length, energies, meter = turns
    counts = tables.counts
    band = counts.shape[1] // 2
    beta = sweeps.beta
    rng = load(words)
    lowest = np.inf
    too_wide = 0
    while step < len(energies) * length:
        walker = step // length
        state, cache, energy = states[walker], caches[walker], energies[walker]
        end_of_turn = (walker + 1) * length
        level = level_of(energy, grid)
        x = position_in(level, energy, grid)
        weight = sweeps.weight * math.exp(beta * x * width_of(level, grid))
        while step < end_of_turn:
            a, b = pick(peek(rng), moves)
            change = delta(data, state, cache, a, b)
            row = U(level - grid.first)
            jump = level_of(energy + change, grid) - level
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
                energy += change
                level += jump
                lowest = min(lowest, energy)
                x = position_in(level, energy, grid)
                if x and weight:
                    weight = sweeps.weight * math.exp(beta * x * width_of(level, grid))
                else:
                    weight = sweeps.weight
        energies[walker] = energy
        if step < end_of_turn:
            break
        if weight and len(meter.values):
            record(data, state, meter)
            note_observation(x, meter.values, tables.observed[level - grid.first], weight)
    store(rng, words)
    return Stopped(step, energy, lowest, too_wide)
