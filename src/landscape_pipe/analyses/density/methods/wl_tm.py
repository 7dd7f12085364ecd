"""WL-TM (Shell, Debenedetti and Panagiotopoulos 2003; Heilmann 2005, section 4.3.1).

A Wang-Landau walk covers the spectrum, but its running estimate of g is not the result. Every proposed move
is counted in Q̃, and g solves g(E′) = Σ_E Q(E → E′) g(E), as in parQ. The counts keep improving when ln f
has become too small to change the running estimate.
"""

import dataclasses
from typing import ClassVar

import numpy as np

from landscape_pipe.analyses.density.estimate.sample import Sample, Solved
from landscape_pipe.analyses.density.estimate.solver import solve_transitions
from landscape_pipe.analyses.density.levels.counts import Counts
from landscape_pipe.analyses.density.methods.dynamics import Adaptive
from landscape_pipe.analyses.density.methods.long_walkers import LongWalkers
from landscape_pipe.analyses.density.methods.segments import Dynamics, LongWalker
from landscape_pipe.analyses.density.methods.wang_landau_rule import LN_F, WangLandauRule, first_memory
from landscape_pipe.kernels.walkers.adaptive import Rule
from landscape_pipe.statistics import thresholds


class TransitionMatrix(LongWalkers):
    """ln g comes from the transitions that were counted after ln f had become small."""

    burn_in = True
    rule: ClassVar[type[Rule]] = WangLandauRule
    _unsettled_steps = 0
    """Those of all rounds that ended with a large ln f."""

    @staticmethod
    def chains_for(given: int, usual: int) -> int:
        return given or 1  # each walker must converge by itself, so one long one does best

    def dynamics(self) -> list[Dynamics]:
        rule = self.rule(betas=np.zeros(1), turns=np.zeros(1, np.int64))
        return [Adaptive(rule)] * self.walker_count

    def first_walker(self, number: int) -> LongWalker:
        # The anneal supplies the range of energies that the method presupposes, and nothing else.
        memory = first_memory(self.opening_counts.visited)
        return LongWalker.at(self.plan, [self.random_walker(number)], memory=memory)

    def add(self, states: list[LongWalker]) -> None:
        if self.rounds and max(state.memory["scalars"][LN_F] for state in states) > thresholds.SETTLED_LN_F:
            self._unsettled_steps += sum(state.steps for state in states)
        super().add(states)

    @property
    def _first_settled(self) -> int:
        """The first period that began with a small ln f."""
        steps_a_period = sum(block.counts.sum() for block in self.periods[0])
        return int(self._unsettled_steps // steps_a_period) + 1

    @property
    def counted(self) -> list[list[Counts]]:
        """The settled periods, or else the last few. With the early walk, counts are severalfold worse."""
        latest_start = max(len(self.periods) - thresholds.SETTLED_PERIODS, 0)
        return self.periods[min(self._first_settled, latest_start) :]

    def extras(self) -> dict[str, np.ndarray]:
        settled_periods = len(self.periods) - self._first_settled
        return {"settled": np.array(settled_periods >= thresholds.SETTLED_PERIODS)}

    @staticmethod
    def solve(sample: Sample) -> Solved:
        solved = solve_transitions(sample)
        return dataclasses.replace(solved, doubted=solved.doubted | (not sample.extras["settled"]))
