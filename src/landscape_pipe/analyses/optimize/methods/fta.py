"""Fitness threshold accepting (Heilmann 2005, section 3.7).

This is extremal optimisation (see `eo`) in which each of the K least fit variables is equally likely to
change:

    P(k) = 1 / K for the ranks k ≤ K, and else 0.

The objectives are linear in each step's P(k), so the thesis can prove that no other choice of ranks does
better than the best schedule of K. The proof does not give that schedule; for small problems `control` does.
"""

import dataclasses
import math
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, JsonValue

from landscape_pipe.analyses.optimize.methods.eo import ExtremalOptimisation, RankRule, ranked_variables
from landscape_pipe.analyses.optimize.optimiser import require
from landscape_pipe.analyses.optimize.request import Request
from landscape_pipe.core.sections import Count, OneOrMore, Section, sorted_pair
from landscape_pipe.problems.base import Problem, SmoothProblem

# The default schedule of K.
FIRST_SHARE = 1 / 4  # of the variables
LAST_RANKS = 3
SHARE_AMONG_ATOMS = 0.3  # throughout, since every step there ends in a minimum


class _Keys(Section):
    rank_range: Annotated[OneOrMore[Count], AfterValidator(sorted_pair)] | None = None
    """For `fta`: the two ends of its schedule of ranks. Default: N/4 down to 3; for atoms a constant 0.3
    N."""
    ranks: OneOrMore[Count] | None = None
    """For `fta`: any list of ranks instead, such as a schedule from `control`. Each gets one step, or an
    equal share of a length that you give."""


class FitnessThreshold(ExtremalOptimisation):
    """Lowers K during a run, as an anneal lowers its temperature, or follows the user's list."""

    Keys = _Keys
    reads = frozenset({"shape", "start"})

    @classmethod
    def prepare(cls, method: str, request: Request) -> Self:
        optimiser = super().prepare(method, request)
        options = request.options
        keys = options.method_keys(_Keys)
        if not keys.ranks:
            return optimiser
        require(not keys.rank_range, method, "takes either ranks or rank_range")
        optimiser = dataclasses.replace(optimiser, ranks=np.array(keys.ranks))
        if options.sweeps or options.seconds:
            return optimiser
        # Without a length, each of the ranks gets one step, as in the schedules of `control`.
        steps = options.proposals or len(keys.ranks)
        return dataclasses.replace(optimiser, steps=steps).lasting(math.ceil(steps / request.problem.size))

    @classmethod
    def rank_rule(cls, request: Request) -> RankRule:
        options = request.options
        n = ranked_variables(request.problem.extremal)
        given = options.method_keys(_Keys).rank_range
        if given:
            rule = RankRule(first=max(given), last=min(given), tau=0.0)
        elif isinstance(request.problem, SmoothProblem):
            ranks = max(SHARE_AMONG_ATOMS * n, LAST_RANKS)
            rule = RankRule(first=ranks, last=ranks, tau=0.0)
        else:
            rule = RankRule(first=max(FIRST_SHARE * n, LAST_RANKS + 1), last=LAST_RANKS, tau=0.0)

        shape_is_for_fta_alone = options.schedule != "geometric" and len(options.methods or ()) <= 1
        if shape_is_for_fta_alone:
            lack = "keeps its number of ranks here, so schedule has no effect; give a rank_range"
            require(rule.first != rule.last, "fta", lack)
        return rule

    def settings(self, problem: Problem) -> dict[str, JsonValue]:
        if self.ranks is not None:
            return {"proposals": self.proposals(problem)}
        first, last = self.schedule.values
        return super().settings(problem) | {"rank_range": [round(last), round(first)]}
