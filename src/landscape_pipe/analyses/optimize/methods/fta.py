"""Fitness threshold accepting (Heilmann 2005, section 3.7): change any of the least fit variables."""

from typing import Annotated

from pydantic import AfterValidator

from landscape_pipe.analyses.optimize.methods.eo import ExtremalOptimisation, ranked
from landscape_pipe.analyses.optimize.optimiser import Request
from landscape_pipe.sections import Count, OneOrMore, Section, sorted_pair


class _Keys(Section):
    rank_range: Annotated[OneOrMore[Count], AfterValidator(sorted_pair)] | None = None


class FitnessThreshold(ExtremalOptimisation):
    """The number of ranks falls from N/4 to 3. Where every step ends in a minimum, it stays at 0.3 N."""

    Keys = _Keys

    @classmethod
    def selection(cls, request: Request) -> tuple[float, float, float]:
        n = ranked(request.problem)
        usual = [max(3, 0.3 * n)] * 2 if request.problem.space.continuous else [3, max(n / 4, 4)]
        last, first = request.options.own(_Keys).rank_range or usual
        return first, last, 0.0
