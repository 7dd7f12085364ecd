"""WL-TM (Shell, Debenedetti and Panagiotopoulos 2003): the transitions counted on a Wang-Landau walk."""

import dataclasses
from typing import ClassVar, NamedTuple

import numpy as np

from landscape_pipe.analyses.density.estimate.sample import Sample, Solved
from landscape_pipe.analyses.density.estimate.solver import solve_transitions
from landscape_pipe.analyses.density.levels.counts import Counts
from landscape_pipe.analyses.density.methods.long_walkers import LongWalkers
from landscape_pipe.analyses.density.methods.segments import Adaptive, Dynamics, LongWalker
from landscape_pipe.core.jit import Binding, U, inline
from landscape_pipe.kernels.primitives.counter import Counter, Steps
from landscape_pipe.kernels.primitives.levels import Grid
from landscape_pipe.kernels.primitives.rng import Words
from landscape_pipe.kernels.walkers.adaptive import Ladder, Memory, Rule
from landscape_pipe.problems.base import Problem
from landscape_pipe.statistics import thresholds

FLAT, FINAL_LN_F = 0.8, 1e-8
INTERVAL = 1024  # steps, at least, between looks at the histogram
LN_G, HISTOGRAM, KNOWN = range(3)
LN_F, TIME, FOLLOWS_TIME = range(3)


class Flattening(NamedTuple):
    """A Wang-Landau walker's own estimate."""

    table: np.ndarray
    """[row]: `LN_G`, `HISTOGRAM`, and whether the level is `KNOWN`."""
    scalars: np.ndarray
    """`LN_F`, the `TIME` in steps, and whether ln f `FOLLOWS_TIME`."""


@inline
def update_and_cost(own: Flattening, boltzmann: float, row: int, jump: int) -> float:
    """Raise ln g of the current level by ln f, and weigh the move by 1/g."""
    table, here, there = own.table, U(row), U(row + jump)
    table[here, LN_G] += own.scalars[LN_F]
    table[here, HISTOGRAM] += 1.0
    table[here, KNOWN] = 1.0
    if not table[there, KNOWN]:  # a new level starts level with its neighbour
        table[there, LN_G], table[there, KNOWN] = table[here, LN_G], 1.0
    return table[there, LN_G] - table[here, LN_G]


@inline
def histogram(own: Flattening) -> tuple[int, float, float]:
    """The number of known levels, and their least and their total visits."""
    levels, least, total = 0, np.inf, 0.0
    for row in range(len(own.table)):
        if own.table[row, KNOWN]:
            visits = own.table[row, HISTOGRAM]
            levels, least, total = levels + 1, min(least, visits), total + visits
    return levels, least, total


@inline
def halve_ln_f(own: Flattening) -> None:
    """And start a new histogram."""
    own.scalars[LN_F] = max(own.scalars[LN_F] / 2, FINAL_LN_F)
    for row in range(len(own.table)):
        own.table[row, HISTOGRAM] = 0.0


@inline
def _halve_if_flat(own: Flattening, rng: Words, ladder: Ladder, grid: Grid, now: Steps) -> Words:
    levels, least, total = histogram(own)
    if least >= FLAT * total / levels:
        halve_ln_f(own)
    return rng


class WangLandauRule(Rule):
    """Wang and Landau (2001): ln f halves whenever the histogram is flat."""

    functions: ClassVar[dict[str, Binding]] = {"cost": update_and_cost, "after_sweep": _halve_if_flat}

    def interval(self, problem: Problem) -> int:
        return max(problem.size, INTERVAL) | 1

    def parameters(self, memory: Memory, counter: Counter) -> Flattening:
        known = np.flatnonzero(memory["table"][:, KNOWN])
        levels = known + memory["first"][0]
        counter.grow(levels[0], levels[-1])
        table = np.zeros((counter.rows, 3))
        table[levels - counter.first] = memory["table"][known]
        memory["table"], memory["first"][0] = table, counter.first
        return Flattening(table, memory["scalars"])


class TransitionMatrix(LongWalkers):
    """ln g comes from Q̃, once ln f has become small. One long walker does best."""

    burn_in = True
    rule: ClassVar[type[Rule]] = WangLandauRule
    _unsettled_steps = 0

    @staticmethod
    def chains_for(given: int, usual: int) -> int:
        return given or 1

    def dynamics(self) -> list[Dynamics]:
        return [Adaptive(self.rule(np.zeros(1), np.zeros(1, np.int64)))] * self.walkers

    def first_walker(self, number: int) -> LongWalker:
        """The anneal supplies the range of energies that the method presupposes, and nothing else."""
        known = self.opening_counts.visited
        table = np.zeros((np.ptp(known) + 1, 3))
        table[known - known[0], KNOWN] = 1
        memory = {"first": known[:1].astype(np.int64), "table": table, "scalars": np.array([1.0, 0.0, 0.0])}
        return LongWalker.at(self.plan, [self.fresh(number)], None, rungs=np.zeros(1, np.int64), **memory)

    def add(self, states: list[LongWalker]) -> None:
        super().add(states)
        if (
            self.rounds > 1
            and max(state.memory["scalars"][LN_F] for state in states) > thresholds.SETTLED_LN_F
        ):
            self._unsettled_steps += sum(state.steps for state in states)

    @property
    def _first_settled(self) -> int:
        """The first period that began with a small ln f."""
        return int(self._unsettled_steps // sum(block.counts.sum() for block in self.periods[0])) + 1

    @property
    def counted(self) -> list[list[Counts]]:
        """With the early walk, the counts are severalfold worse."""
        return self.periods[
            min(self._first_settled, max(len(self.periods) - thresholds.SETTLED_PERIODS, 0)) :
        ]

    def extras(self) -> dict[str, np.ndarray]:
        return {"settled": np.array(len(self.periods) - self._first_settled >= thresholds.SETTLED_PERIODS)}

    @staticmethod
    def solve(sample: Sample) -> Solved:
        solved = solve_transitions(sample)
        return dataclasses.replace(solved, doubted=solved.doubted | (not sample.extras["settled"]))
