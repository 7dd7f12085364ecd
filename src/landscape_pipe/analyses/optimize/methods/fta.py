"""Fitness threshold accepting (Heilmann 2005, section 3.7): change any of the least fit variables."""

import dataclasses
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, JsonValue

from landscape_pipe.analyses.optimize.methods.eo import ExtremalOptimisation, ranked
from landscape_pipe.analyses.optimize.optimiser import Request, require
from landscape_pipe.core.sections import Count, OneOrMore, Section, sorted_pair
from landscape_pipe.problems.base import Problem, SmoothProblem


class _Keys(Section):
    rank_range: Annotated[OneOrMore[Count], AfterValidator(sorted_pair)] | None = None
    """For `fta`: the two ends of its schedule of ranks. Default: N/4 down to 3; for atoms a constant 0.3
    N."""
    ranks: OneOrMore[Count] | None = None
    """For `fta`: any list of ranks instead, such as a schedule from `control`. Each gets one step, or an
    equal share of a length that you give."""


class FitnessThreshold(ExtremalOptimisation):
    """The number of ranks falls from N/4 to 3. Where every step ends in a minimum, it stays at 0.3 N."""

    Keys, reads = _Keys, frozenset({"shape", "start"})

    @classmethod
    def prepare(cls, method: str, request: Request) -> Self:
        """Without a length, each of the `ranks` gets one step, as in the schedules of `control`."""
        own, keys, options = super().prepare(method, request), request.options.own(_Keys), request.options
        if not keys.ranks:
            return own
        require(not keys.rank_range, method, "takes either ranks or rank_range")
        steps = 0 if options.sweeps or options.seconds else options.proposals or len(keys.ranks)
        own = dataclasses.replace(own, ranks=np.array(keys.ranks), steps=steps)
        return own.lasting(-(-steps // request.problem.size)) if steps else own

    @classmethod
    def selection(cls, request: Request) -> tuple[float, float, float]:
        n = ranked(request.problem.extremal)
        usual = [max(3, 0.3 * n)] * 2 if isinstance(request.problem, SmoothProblem) else [3, max(n / 4, 4)]
        last, first = request.options.own(_Keys).rank_range or usual
        lack = "keeps its number of ranks here, so schedule has no effect; give a rank_range"
        require(
            first != last
            or request.options.schedule == "geometric"
            or len(request.options.methods or ()) > 1,
            "fta",
            lack,
        )
        return first, last, 0.0

    def settings(self, problem: Problem) -> dict[str, JsonValue]:
        if self.ranks is not None:
            return {"proposals": self.proposals(problem)}
        return super().settings(problem) | {"rank_range": [round(n) for n in self.schedule.values[::-1]]}
