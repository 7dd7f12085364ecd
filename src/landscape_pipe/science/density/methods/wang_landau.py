"""Wang-Landau sampling, its 1/t form (Belardinelli and Pereyra), and its use for counting transitions.

A walker's ln g has no error bar of its own, and splitting the budget among several leaves each unconverged.
So its error is taken as its distance from the transitions' estimate, together with that estimate's error.
"""

import dataclasses

import numpy as np
from scipy.special import logsumexp

from landscape_pipe.science.density.ledger import Ledger, Solved
from landscape_pipe.science.density.legs import Anneal, Leg, Orders, Steered
from landscape_pipe.science.density.tally import Tally
from landscape_pipe.walkers import steered

LEAST_PERIODS = 3
SETTLED = 1e-3  # ln f above which a walker's ln g, and its distribution within a level, are still far off


class TransitionMatrix(Ledger):
    """WL-TM: the transitions counted on a Wang-Landau walk."""

    _unsettled_steps = 0
    rule = steered.WANG_LANDAU
    burn_in = True

    def orders(self) -> list[Orders]:
        ladder = steered.Ladder(self.rule, np.zeros(1), np.zeros(1), np.zeros(1, np.int64))
        return [Steered(ladder) if self.rounds else Anneal()] * self.walkers

    def starts(self) -> list[Leg]:
        """The anneal supplies the range of energies that the method presupposes, and nothing else."""
        if self.rounds != 1:
            return super().starts()
        known = self.opening_counts.visited
        return [
            Leg.at(
                self.plan,
                [self.fresh(walker)],
                None,
                rungs=np.zeros(1, np.int64),
                **steered.flattening(known),
            )
            for walker in range(self.walkers)
        ]

    def add(self, legs: list[Leg]) -> None:
        super().add(legs)
        if self.rounds > 1:
            ln_f = max(leg.memory["scalars"][0] for leg in legs)
            self._unsettled_steps += sum(leg.steps for leg in legs) * (ln_f > SETTLED)

    @property
    def _first_settled(self) -> int:
        """The first period that began with a small ln f."""
        return int(self._unsettled_steps // sum(block.counts.sum() for block in self.periods[0])) + 1

    @property
    def counted(self) -> list[list[Tally]]:
        """With the early walk, the counts are severalfold worse."""
        return self.periods[min(self._first_settled, max(len(self.periods) - LEAST_PERIODS, 0)) :]

    def solve(self) -> Solved:
        solved = self.solve_transitions()
        settled = len(self.periods) - self._first_settled >= LEAST_PERIODS
        return dataclasses.replace(solved, doubted=solved.doubted | (not settled))


class WangLandau(TransitionMatrix):
    def solve(self) -> Solved:
        check, each = super().solve(), []
        for leg in self.last:
            first, table = leg.memory["first"][0], leg.memory["table"]
            known = np.flatnonzero(table[:, 2])
            each.append(np.interp(check.levels, first + known, table[known, 0]))
        ln_g = np.mean(each, axis=0)
        ln_g += self.problem.ln_states - logsumexp(ln_g)
        difference = ln_g - check.ln_g
        return Solved(check.levels, ln_g, check.without + difference, check.doubted, difference)


class OneOverT(WangLandau):
    rule = steered.ONE_OVER_T
