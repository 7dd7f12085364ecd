"""parQ as the thesis prints it: counts from many anneals, half of them with inverse Metropolis moves.

Cooling walkers lag behind equilibrium, and neither more anneals nor a jackknife shows the resulting bias.
So a quarter of the steps goes to anneals four times as fast. Their counts stay out of the estimate, but
how far their ln g differs from it gauges the bias.
"""

import dataclasses
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from landscape_pipe.analyses.density.estimate.sample import Sample, Solved
from landscape_pipe.analyses.density.estimate.solver import Solution, solve_transitions
from landscape_pipe.analyses.density.levels.counts import Counts, total
from landscape_pipe.analyses.density.methods.long_walkers import LongWalkers
from landscape_pipe.analyses.density.methods.segments import Dynamics, LongWalker
from landscape_pipe.analyses.density.plan import Plan
from landscape_pipe.core.jit import Binding, inline
from landscape_pipe.kernels.primitives.counter import Counter, Steps
from landscape_pipe.kernels.primitives.levels import Grid
from landscape_pipe.kernels.primitives.rng import Words
from landscape_pipe.kernels.walkers.adaptive import Ladder, Rule
from landscape_pipe.problems.base import Problem
from landscape_pipe.statistics import thresholds

FASTER = 4
# One cycle of anneals: (is a control, direction).
CYCLE = [(False, 1), (False, -1)] * 3 + [(True, 1), (True, -1)] * FASTER
HOT = 2.0  # the first temperature, in typical energy steps


@inline
def _descend(own: tuple, rng: Words, ladder: Ladder, grid: Grid, now: Steps) -> Words:
    ladder.rungs[0] = min(ladder.rungs[0] + 1, len(ladder.betas) - 1)
    return rng


class _Descending(Rule):
    functions: ClassVar[dict[str, Binding]] = {"after_sweep": _descend}

    def interval(self, problem: Problem) -> int:
        return problem.size


@dataclass(frozen=True)
class _Anneals:
    def walk(self, plan: Plan, walker: LongWalker, counters: list[Counter], steps: range) -> None:
        place, left = walker.memory["place"], len(steps)  # which anneal of the cycle, and how far into it
        spacing = np.linspace if plan.options.schedule == "linear" else np.geomspace
        while left:
            control, direction = CYCLE[place[0]]
            sweeps = plan.options.sweeps // (FASTER if control else 1)
            if not place[1]:
                walker.restart(plan)
                walker.memory["rungs"][0] = 0
            betas = (
                direction * plan.levels.width / spacing(HOT * plan.largest_scale, plan.scales.cold, sweeps)
            )
            rule, length = _Descending(betas, np.zeros(1, np.int64)), sweeps * plan.problem.size
            own = range(place[1], min(place[1] + left, length))
            rule.walk(
                plan.problem, walker.replicas, (walker.excursions, walker.memory), counters[control], own
            )
            left -= len(own)
            place[:] = ((place[0] + 1) % len(CYCLE), 0) if own.stop == length else (place[0], own.stop)


class AnnealedParQ(LongWalkers):
    """Each walker makes one anneal after the other."""

    keys = ("sweeps", "schedule")
    control: Counts | None = None

    def dynamics(self) -> list[Dynamics]:
        return [_Anneals()] * self.walkers

    def first_walker(self, number: int) -> LongWalker:
        memory = {"rungs": np.zeros(1, np.int64), "place": np.zeros(2, np.int64)}
        return LongWalker.at(self.plan, [self.fresh(number)], None, **memory)

    def add(self, states: list[LongWalker]) -> None:
        if controls := [counts for counts in (self.control, *(state.control for state in states)) if counts]:
            self.control = total(controls)
        super().add(states)

    def extras(self) -> dict[str, np.ndarray]:
        if not self.control:
            return {}
        span = self.control.span()
        fast = Solution(self.control.matrix(span), self.plan.spectrum.ln_total)
        return {"control_ln_g": np.array([fast.levels + span.start, fast.ln_g])}

    @staticmethod
    def solve(sample: Sample) -> Solved:
        solved = solve_transitions(sample)
        if "control_ln_g" not in sample.extras:
            return dataclasses.replace(solved, doubted=True)
        levels, fast = sample.extras["control_ln_g"]
        difference = np.interp(solved.levels, levels, fast) - solved.ln_g
        difference[~np.isin(solved.levels, levels)] = 0
        noticed = np.abs(difference) > thresholds.ANNEALING_BIAS_ERRORS * np.sqrt(
            np.sum((solved.without - solved.ln_g) ** 2, axis=0)
        )
        doubted = solved.doubted | noticed | (solved.levels < levels[0]) | (solved.levels > levels[-1])
        # The bias grows about as the speed does, or a little slower.
        # Where it changes sign is uncertain, so it also enters displaced.
        shifts = np.ptp(solved.levels) * np.array([-0.05, 0, 0.05])
        displaced = np.array(
            [np.interp(solved.levels + shift, solved.levels, difference) for shift in shifts]
        )
        return dataclasses.replace(solved, doubted=doubted, systematic=displaced / 2 / np.sqrt(2))
