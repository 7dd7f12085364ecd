"""Enumeration, with the exact Q̃."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from landscape_pipe.analyses.density.long_walkers import LongWalkers
from landscape_pipe.analyses.density.plan import Plan
from landscape_pipe.analyses.density.sample import ENUMERATION, Sample, Solved
from landscape_pipe.analyses.density.segments import Dynamics, LongWalker, WalkerSegment
from landscape_pipe.kernels import enumeration
from landscape_pipe.kernels.counter import Counter


@dataclass(frozen=True)
class _Enumerate:
    def walk(self, plan: Plan, walker: LongWalker, counters: list[Counter], steps: range) -> None:
        enumeration.count_all(plan.problem, walker.replicas[0], counters[0])


class Exact(LongWalkers):
    """One walker that visits every state in a single step, whatever the budget."""

    @staticmethod
    def chains_for(given: int, usual: int) -> int:
        return 1

    def dynamics(self) -> list[Dynamics]:
        return [_Enumerate()]

    def segments(self) -> list[WalkerSegment]:
        enumeration.states_to_visit(self.plan.problem)
        only = WalkerSegment(self.plan, f"{self.anneal}.0.0", 1, self.dynamics()[0], self.first_walker(0))
        return [] if self.rounds else [only]

    def add(self, states: list[LongWalker]) -> None:
        counts = states[0].counts
        assert counts
        self.opening_counts, self._everything, self.periods = counts, [counts], [[counts]]
        self.rounds, self.proposals = 1, int(counts.counts.sum())

    def extras(self) -> dict[str, np.ndarray]:
        return {"copies": np.array(self.plan.problem.space.copies)}

    def result(self) -> Sample:
        return dataclasses.replace(self.sample(), sampler=ENUMERATION, stopped="enumerated")

    @staticmethod
    def solve(sample: Sample) -> Solved:
        states = sample.total.moments[:, 0]
        ln_g = np.log(states[states > 0] / sample.extras["copies"])
        return Solved(sample.total.first + np.flatnonzero(states), ln_g, ln_g[None])
