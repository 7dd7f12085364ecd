"""Wang-Landau sampling, its 1/t form (Belardinelli and Pereyra), and its use for counting transitions.

Walkers are independent, each with its own ln g and ln f. Their spread gives the error.
"""

import numpy as np
from scipy.special import logsumexp

from landscape_pipe.science.density.ledger import Ledger, Solved
from landscape_pipe.science.density.legs import Leg, Orders, Steered
from landscape_pipe.science.density.tally import Tally
from landscape_pipe.walkers import steered

SETTLED = 1e-3  # ln f above which a walker's ln g, and its distribution within a level, are still far off


class WangLandau(Ledger):
    rule = steered.WANG_LANDAU
    burn_in = True

    def orders(self) -> list[Orders]:
        return [
            Steered(steered.Ladder(self.rule, np.zeros(1), np.zeros(1), np.zeros(1, np.int64)))
        ] * self.walkers

    def starts(self) -> list[Leg]:
        return self.last or [
            Leg.at(
                self.plan,
                [self.fresh(walker)],
                None,
                rungs=np.zeros(1, np.int64),
                **steered.fresh_flattening(),
            )
            for walker in range(self.walkers)
        ]

    def unsettled(self) -> bool:
        return any(leg.memory["scalars"][0] > SETTLED for leg in self.last)

    @property
    def counted(self) -> list[list[Tally]]:
        """Only whole walkers are independent, so each lane is one block."""
        return [[sum(lane[1:], lane[0]) for lane in zip(*super().counted, strict=True)]]

    def solve(self) -> Solved:
        tables = [(leg.memory["first"][0], leg.memory["table"]) for leg in self.last]
        levels = np.unique(self.total.sources)
        for first, table in tables:
            levels = np.intersect1d(levels, first + np.flatnonzero(table[:, 2]))
        if not len(levels):
            return Solved(
                self.total.sources[:1], np.full(1, np.nan), np.full((len(self.blocks), 1), np.nan), True
            )
        each = np.array([table[levels - first, 0] for first, table in tables])
        each -= logsumexp(each, axis=1, keepdims=True)
        mean, lanes = each.mean(axis=0), len(self.blocks)
        influence = np.array([(each[lane::lanes] - mean).sum(axis=0) for lane in range(lanes)]) / len(each)
        ln_g = mean - logsumexp(mean) + self.problem.ln_states
        return Solved(levels, ln_g, ln_g - influence, self.unsettled())


class OneOverT(WangLandau):
    rule = steered.ONE_OVER_T


class TransitionMatrix(WangLandau):
    """WL-TM. The first period is left out: with it, the early walk biases the counts severalfold."""

    counted = Ledger.counted

    def solve(self) -> Solved:
        solved = self.solve_transitions()
        return Solved(solved.levels, solved.ln_g, solved.without, solved.doubted | self.unsettled())
