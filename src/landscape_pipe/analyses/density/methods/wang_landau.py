"""Wang-Landau sampling (Wang and Landau 2001), with the walker's own ln g as the result.

That has no error bar of its own, and splitting the budget among several walkers leaves each unconverged.
So its error is taken as its distance from the transitions' estimate, together with that estimate's error.
"""

import numpy as np
from scipy.special import logsumexp

from landscape_pipe.analyses.density.estimate.sample import Sample, Solved
from landscape_pipe.analyses.density.methods.wl_tm import KNOWN, LN_G, TransitionMatrix


class WangLandau(TransitionMatrix):
    """The same walk as WL-TM."""

    def extras(self) -> dict[str, np.ndarray]:
        levels, each = self.total.visited, []
        for walker in self.last:
            first, table = walker.memory["first"][0], walker.memory["table"]
            known = np.flatnonzero(table[:, KNOWN])
            each.append(np.interp(levels, first + known, table[known, LN_G]))
        return super().extras() | {"own_ln_g": np.array([levels, np.mean(each, axis=0)])}

    @staticmethod
    def solve(sample: Sample) -> Solved:
        check = TransitionMatrix.solve(sample)
        ln_g = np.interp(check.levels, *sample.extras["own_ln_g"])
        ln_g += sample.spectrum.ln_total - logsumexp(ln_g)
        difference = ln_g - check.ln_g
        return Solved(check.levels, ln_g, check.without + difference, check.doubted, difference)
