"""parQ as the thesis prints it: counts from many anneals, half of them with inverse Metropolis moves.

Cooling walkers lag behind equilibrium, and neither more anneals nor a jackknife shows the resulting bias.
So a quarter of the steps goes to anneals four times as fast. Their counts stay out of the estimate, but
how far their ln g differs from it gauges the bias.
"""

import dataclasses
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from landscape_pipe.problems.base import Problem
from landscape_pipe.science.density.ledger import Ledger, Solved
from landscape_pipe.science.density.legs import Anneal, Leg, Orders, restart
from landscape_pipe.science.density.plan import Plan
from landscape_pipe.science.density.solver import Solution
from landscape_pipe.science.density.tally import Tally
from landscape_pipe.walkers import steered
from landscape_pipe.walkers.counter import Counter

FASTER = 4
# One cycle of anneals: (is a control, direction).
CYCLE = [(False, 1), (False, -1)] * 3 + [(True, 1), (True, -1)] * FASTER
HOT = 2.0  # the first temperature, in typical energy steps
NOTICEABLE = 10.0  # difference from the control, in errors of the estimate; by chance it is about 2


@dataclass(frozen=True)
class Anneals:
    def carry_out(
        self, problem: Problem, plan: Plan, leg: Leg, counters: list[Counter], steps: range
    ) -> None:
        place, left = leg.memory["place"], len(steps)  # which anneal of the cycle, and how far into it
        while left:
            control, direction = CYCLE[place[0]]
            sweeps = plan.choices.sweeps // (FASTER if control else 1)
            if not place[1]:
                restart(problem, plan, leg)
                leg.memory["rungs"][0] = 0
            spacing = np.linspace if plan.choices.schedule == "linear" else np.geomspace
            betas = direction * plan.levels.width / spacing(HOT * plan.scales.step, plan.scales.cold, sweeps)
            ladder = steered.Ladder(steered.DESCEND, betas, betas, np.zeros(1, np.int64))
            own = range(place[1], min(place[1] + left, sweeps * problem.size))
            steered.walk(problem, leg.replicas, leg.marks, counters[control], ladder, leg.memory, own)
            left -= len(own)
            place[:] = (
                ((place[0] + 1) % len(CYCLE), 0)
                if own.stop == sweeps * problem.size
                else (place[0], own.stop)
            )


class AnnealedParQ(Ledger):
    control: Tally | None = None

    def orders(self) -> list[Orders]:
        return [Anneals() if self.rounds else Anneal()] * self.walkers

    def starts(self) -> list[Leg]:
        if self.rounds != 1:
            return super().starts()
        return [
            Leg.at(self.plan, [self.fresh(walker)], rungs=np.zeros(1, np.int64), place=np.zeros(2, np.int64))
            for walker in range(self.walkers)
        ]

    def add(self, legs: list[Leg]) -> None:
        if controls := [tally for tally in (self.control, *(leg.control for leg in legs)) if tally]:
            self.control = reduce(add, controls)
        super().add(legs)

    def solve(self) -> Solved:
        solved = self.solve_transitions()
        if not self.control:
            return dataclasses.replace(solved, doubted=True)
        span = self.control.span()
        fast = Solution(self.control.matrix(span), self.problem.ln_states)
        levels = fast.levels + span.start
        difference = np.interp(solved.levels, levels, fast.ln_g) - solved.ln_g
        difference[~np.isin(solved.levels, levels)] = 0
        noticed = np.abs(difference) > NOTICEABLE * np.sqrt(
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
