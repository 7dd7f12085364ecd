"""τ-EO (Boettcher and Percus 2001): change the variable of rank k with a chance that goes as k^−τ."""

import math

from pydantic import JsonValue

from landscape_pipe.analyses.optimize.methods.eo import ExtremalOptimisation, ranked
from landscape_pipe.analyses.optimize.optimiser import Request
from landscape_pipe.core.sections import Positive, Section
from landscape_pipe.problems.base import Problem
from landscape_pipe.spaces.tours import Tours


class _Keys(Section):
    tau: Positive | None = None
    """For `tau-eo`: the variable of rank k is chosen with weight k^−τ. Default: 1 + 2/ln N; 3.5 for tours."""


class TauEo(ExtremalOptimisation):
    """Every rank can be drawn. By default τ = 1 + 2 / ln N, and 3.5 for tours."""

    Keys = _Keys

    @classmethod
    def selection(cls, request: Request) -> tuple[float, float, float]:
        n = ranked(request.problem.extremal)
        usual = 3.5 if isinstance(request.problem.space, Tours) else 1 + 2 / math.log(max(n, 3))
        return n, n, request.options.own(_Keys).tau or usual

    def settings(self, problem: Problem) -> dict[str, JsonValue]:
        return super().settings(problem) | {"tau": self.tau}
