"""Fitness threshold accepting (Heilmann 2005, section 3.7): change any of the least fit variables."""

from typing import Annotated

from pydantic import AfterValidator, JsonValue

from landscape_pipe.analyses.optimize.methods.eo import ExtremalOptimisation, ranked
from landscape_pipe.analyses.optimize.optimiser import Request, require
from landscape_pipe.problems.base import Problem, SmoothProblem
from landscape_pipe.sections import Count, OneOrMore, Section, sorted_pair


class _Keys(Section):
    rank_range: Annotated[OneOrMore[Count], AfterValidator(sorted_pair)] | None = None


class FitnessThreshold(ExtremalOptimisation):
    """The number of ranks falls from N/4 to 3. Where every step ends in a minimum, it stays at 0.3 N."""

    Keys, reads = _Keys, frozenset({"shape"})

    @classmethod
    def selection(cls, request: Request) -> tuple[float, float, float]:
        n = ranked(request.problem)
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
        return super().settings(problem) | {"rank_range": [round(n) for n in self.schedule.values[::-1]]}
