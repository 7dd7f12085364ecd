"""A counting walk whose weights change as it goes, by a rule that the method supplies.

The kernel walks one replica for a sweep and then lets the rule act. Tempering, annealing and Wang-Landau
sampling each define theirs in their own file.
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from landscape_pipe.core import jit
from landscape_pipe.core.jit import U, inline
from landscape_pipe.kernels.primitives.counter import (
    Counter,
    Steps,
    Stopped,
    Tables,
    note_arrival,
    note_observation,
    note_position,
)
from landscape_pipe.kernels.primitives.levels import Grid, height_of, jump_of, level_of, position_in
from landscape_pipe.kernels.primitives.rng import Words, accept, coin, load, peek, pick, store
from landscape_pipe.kernels.primitives.walker import ONE_INDEX, Position, Walker, apply, delta, observe
from landscape_pipe.problems.base import Problem

Memory = dict[str, np.ndarray]
"""What a rule carries from round to round. "rungs" is always there: each replica's place on the ladder."""
BINNED = False  # bound by `Rule.walk`


class Ladder(NamedTuple):
    """Temperatures, and the replicas on them."""

    betas: np.ndarray
    """Inverse temperatures, per `Levels.width`."""
    turns: np.ndarray
    """Which replica walks in each sweep of a cycle."""
    rungs: np.ndarray
    energies: np.ndarray
    exposure: np.ndarray
    """Steps made on each rung."""


class _Trail(NamedTuple):
    lowest: float
    excursions: np.ndarray
    values: np.ndarray
    looked: np.ndarray


@inline
def cost(own: tuple, boltzmann: float, row: int, jump: int) -> float:
    """−ln of the probability to accept a jump from this row. Unless the rule has another, Boltzmann's."""
    return boltzmann


@inline
def after_sweep(own: tuple, rng: Words, ladder: Ladder, grid: Grid, now: Steps) -> Words:
    """What happens when a replica ends a sweep, at `now.start`. Unless the rule says otherwise, nothing."""
    return rng


@dataclass(frozen=True)
class Rule:
    """Replicas that stay at their temperatures. Subclasses replace `cost` or `after_sweep`."""

    betas: np.ndarray
    turns: np.ndarray
    functions: ClassVar[dict[str, jit.Binding]] = {}
    """Inline functions to use for `cost` and `after_sweep`."""

    def interval(self, problem: Problem) -> int:
        """Steps from one `after_sweep` to the next. An odd number cannot lock on to the moves' parity."""
        return problem.size | 1

    def parameters(self, memory: Memory, counter: Counter) -> tuple:
        """The first argument of those functions. It may grow the counter."""
        return (0,)

    def walk(
        self,
        problem: Problem,
        replicas: list[Walker],
        trail: tuple[np.ndarray, Memory],
        counter: Counter,
        steps: range,
    ) -> None:
        """Make these steps of a round. `trail` is the replicas' excursions, and the rule's memory."""
        (excursions, memory), levels, start, jump = trail, counter.levels, steps.start, 0
        states, caches = (np.array([getattr(w, name) for w in replicas]) for name in ("state", "cache"))
        energies = np.array([walker.energy for walker in replicas], float)
        counter.exposure = np.pad(counter.exposure, (0, max(0, len(self.betas) - len(counter.exposure))))
        ladder = Ladder(self.betas, self.turns, memory["rungs"], energies, counter.exposure)
        stack = Walker(states, caches, 0.0, replicas[0].rng)
        kernel = stack.bind(_walk, problem, BINNED=levels.binned, **self.functions)
        values, looked = np.zeros(len(problem.observables)), np.full(1, -1)
        while start < steps.stop:
            low = min(levels.index(energies.min()), excursions[:, 0].min())
            counter.grow(low, max(levels.index(energies.max()), excursions[:, 1].max()), jump)
            own = self.parameters(memory, counter)
            start, _, counter.lowest, jump = kernel(
                Steps(start, steps.stop, self.interval(problem)),
                counter.grid,
                (ladder, own),
                counter.tables,
                _Trail(min(counter.lowest, energies.min()), excursions, values, looked),
            )
        for walker, state, cache, energy in zip(replicas, states, caches, energies, strict=True):
            walker.state, walker.cache, walker.energy = state, cache, float(energy)


def _walk(
    stack: Position, steps: Steps, grid: Grid, rule: tuple[Ladder, tuple], tables: Tables, trail: _Trail
) -> Stopped:
    data, moves, states, caches, words, energy = stack
    step, stop, sweep = steps
    ladder, own = rule
    counts, moments, arrivals, observed, _ = tables
    lowest, excursions, values, looked = trail
    first, band = grid.first, counts.shape[1] // 2
    rng = load(words)
    too_wide = 0
    while step < stop:
        r = ladder.turns[(step // sweep) % len(ladder.turns)]
        state, cache, excursion, energy = states[r], caches[r], excursions[r], ladder.energies[r]
        row = level_of(energy, grid) - first
        beta, begun, until = ladder.betas[ladder.rungs[r]], step, min(stop, step - step % sweep + sweep)
        if len(values) and step % sweep == 0 and step != looked[0] and U(row) < U(len(counts)):
            observe(data, state, values)
            note_observation(position_in(row + first, energy, grid), values, observed[U(row)], 1.0)
            looked[0] = step
        while step < until and U(row - band) < U(len(counts) - 2 * band):
            a, b = pick(peek(rng), moves)
            change = delta(data, state, cache, a, b)
            jump = jump_of(BINNED, energy, change, row + first, grid)
            if abs(jump) > band:
                too_wide = abs(jump)
                break
            counts[U(row), U(band + jump)] += 1
            note_arrival(row + first, first, excursion, arrivals)
            if BINNED:
                note_position(position_in(row + first, energy, grid), moments, row, 1.0)
            rng, bits = coin(rng, ONE_INDEX)
            step += 1
            rise = height_of(row + first + jump, grid) - height_of(row + first, grid)
            if accept(cost(own, beta * rise, row, jump), bits):
                apply(data, state, cache, a, b)
                row += jump
                energy += change
                lowest = min(lowest, energy)
        ladder.energies[r] = energy
        ladder.exposure[ladder.rungs[r]] += step - begun
        if step < until:
            break
        if step % sweep == 0:
            rng = after_sweep(own, rng, ladder, grid, Steps(step, stop, sweep))
    store(rng, words)
    return Stopped(step, energy, lowest, too_wide)
