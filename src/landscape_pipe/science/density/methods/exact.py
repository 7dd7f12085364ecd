"""Enumeration, with the exact Q̃."""

from dataclasses import dataclass

import numpy as np

from landscape_pipe.problems.base import Problem
from landscape_pipe.science.density.ledger import Ledger, Solved
from landscape_pipe.science.density.legs import Leg, Orders
from landscape_pipe.science.density.plan import Plan
from landscape_pipe.walkers import enumeration
from landscape_pipe.walkers.counter import Counter


@dataclass(frozen=True)
class Enumerate:
    def carry_out(
        self, problem: Problem, plan: Plan, leg: Leg, counters: list[Counter], steps: range
    ) -> None:
        enumeration.count_all(problem, leg.replicas[0], counters[0])


class Exact(Ledger):
    """One round of one step, whatever the budget."""

    exact = True

    def steps(self, budget: int) -> int:
        enumeration.states_to_visit(self.problem)
        return int(not self.rounds)

    def orders(self) -> list[Orders]:
        return [Enumerate()]

    def add(self, legs: list[Leg]) -> None:
        assert legs[0].tally
        self.total = self.opening_counts = legs[0].tally
        self.periods, self.rounds, self.proposals = [[self.total]], 1, int(self.total.counts.sum())

    def solve(self) -> Solved:
        states = self.total.moments[:, 0]
        ln_g = np.log(states[states > 0] / self.problem.copies)
        return Solved(self.total.first + np.flatnonzero(states), ln_g, ln_g[None])
