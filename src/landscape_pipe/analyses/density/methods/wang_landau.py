"""Wang-Landau sampling (Wang and Landau 2001), with the walker's running estimate of ln g as the result.

`wang_landau_rule` describes the walk. Its estimate has no error bar of its own, and splitting the budget
among several walkers leaves each unconverged. So its error is taken as its distance from the estimate that
the transitions of the same walk give, together with that estimate's error.
"""

import numpy as np
from scipy.special import logsumexp

from landscape_pipe.analyses.density.estimate.sample import Sample, Solved
from landscape_pipe.analyses.density.methods.wang_landau_rule import LN_G, known_rows
from landscape_pipe.analyses.density.methods.wl_tm import TransitionMatrix


class WangLandau(TransitionMatrix):
    """The walk of WL-TM with another estimator."""

    def extras(self) -> dict[str, np.ndarray]:
        levels = self.total.visited
        estimates = []
        for state in self.last:
            known_levels, rows = known_rows(state.memory)
            estimates.append(np.interp(levels, known_levels, rows[:, LN_G]))
        return super().extras() | {"own_ln_g": np.array([levels, np.mean(estimates, axis=0)])}

    @staticmethod
    def solve(sample: Sample) -> Solved:
        check = TransitionMatrix.solve(sample)
        levels, running_ln_g = sample.extras["own_ln_g"]
        ln_g = np.interp(check.levels, levels, running_ln_g)
        ln_g += sample.spectrum.ln_total - logsumexp(ln_g)
        difference = ln_g - check.ln_g
        return Solved(check.levels, ln_g, check.without + difference, check.doubted, systematic=difference)
