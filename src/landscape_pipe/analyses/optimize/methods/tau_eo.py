"""τ-EO (Boettcher and Percus 2001): change the variable of rank k with a chance that goes as k^−τ."""

import math

from pydantic import JsonValue

from landscape_pipe.analyses.optimize.methods.eo import ExtremalOptimisation, ranked
from landscape_pipe.analyses.optimize.optimiser import Request
from landscape_pipe.problems.base import Problem
from landscape_pipe.sections import Positive, Section


class _Keys(Section):
    tau: Positive | None = None


class TauEo(ExtremalOptimisation):
    """Every rank can be drawn. By default τ = 1 + 2 / ln N."""

    Keys = _Keys

    @classmethod
    def selection(cls, request: Request) -> tuple[float, float, float]:
        n = ranked(request.problem)
        return n, n, request.options.own(_Keys).tau or 1 + 2 / math.log(max(n, 3))

    def settings(self, problem: Problem) -> dict[str, JsonValue]:
        return super().settings(problem) | {"tau": self.tau}
