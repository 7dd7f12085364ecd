"""τ-EO (Boettcher and Percus 2001; Heilmann 2005, eq. 3.35).

This is extremal optimisation (see `eo`) in which the variable of any rank k may change, with the chance

    P(k) ∝ k^−τ.

Unfit variables are still preferred, but no state is a dead end. τ = 0 is a random walk, and τ = ∞ plain `eo`.
"""

import math

from pydantic import JsonValue

from landscape_pipe.analyses.optimize.methods.eo import ExtremalOptimisation, RankRule, ranked_variables
from landscape_pipe.analyses.optimize.request import Request
from landscape_pipe.core.sections import Positive, Section
from landscape_pipe.problems.base import Problem
from landscape_pipe.spaces.tours import Tours

TAU_OF_TOURS = 3.5  # by default


class _Keys(Section):
    tau: Positive | None = None
    """For `tau-eo`: the variable of rank k is chosen with weight k^−τ. Default: 1 + 2/ln N; 3.5 for tours."""


class TauEo(ExtremalOptimisation):
    """Draws among all ranks throughout the run."""

    Keys = _Keys

    @classmethod
    def rank_rule(cls, request: Request) -> RankRule:
        n = ranked_variables(request.problem.extremal)
        usual = TAU_OF_TOURS if isinstance(request.problem.space, Tours) else 1 + 2 / math.log(max(n, 3))
        return RankRule(first=n, last=n, tau=request.options.method_keys(_Keys).tau or usual)

    def settings(self, problem: Problem) -> dict[str, JsonValue]:
        return super().settings(problem) | {"tau": self.tau}
