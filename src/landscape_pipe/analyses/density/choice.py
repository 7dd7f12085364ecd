"""Which sampler walks an instance, and what budget it gets by default."""

import math
from collections.abc import Sequence

from landscape_pipe.analyses.density import POPULATION_VERSION
from landscape_pipe.analyses.density.estimate.sample import Sample
from landscape_pipe.analyses.density.methods import METHODS
from landscape_pipe.analyses.density.methods.populations import FIRST_ROUND, Populations
from landscape_pipe.analyses.density.methods.sampler import Choice, Sampler
from landscape_pipe.analyses.density.plan import Plan, Walk
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.kernels.populations import WALKERS, sweeper_for
from landscape_pipe.sampling.pilot import COOLING, HEATING, Pilot, PilotSegment, usual_steps

CPU_SECONDS = 150.0  # for an instance, by the kernels' estimated costs
LEAST_GAIN = 10.0  # in the cost of a proposal, from which populations make up for their many walkers
MOST_VARIABLES = 10**9 // (10 * WALKERS)  # for which a population's states and scratch fit in 1 GB


def nanoseconds(walk: Walk, population: bool) -> float:
    """The estimated cost of a proposal. Rules that change the weights as they go cost more than parQ's."""
    problem = walk.instance.problem
    if population:
        return sweeper_for(problem).nanoseconds(problem)
    return problem.nanoseconds * (1 if walk.method == "parq" else 1.5)


def budget(walk: Walk, population: bool) -> int:
    """The user's, or else what `CPU_SECONDS` allow. Several methods share those, and one number."""
    options = walk.options
    if options.budget:
        return options.budget
    cost = nanoseconds(walk, population)
    if (sharing := _walking(walk)) > 1:
        cost = 1.5 * walk.instance.problem.nanoseconds * sharing
    return int(float(f"{CPU_SECONDS * 1e9 / cost:.1e}"))


def _walking(walk: Walk) -> int:
    return sum(METHODS[method].walks for method in walk.options.methods)


def against_populations(walk: Walk) -> str:
    """Why long walkers are to run, as far as can be told without walking; empty if populations may."""
    options, problem = walk.options, walk.instance.problem
    if "sampler" not in METHODS[walk.method].keys:
        return "the method has no other"
    if options.sampler == "walkers" or options.names_walkers:
        return "the config asks for them"
    too_large = problem.size > MOST_VARIABLES
    if options.sampler == "population":
        if math.isnan(problem.space.ln_states):
            raise LandscapeError(
                "sampler: population starts from uniform states, so it needs the plug-in's ln_states"
            )
        if too_large:
            raise LandscapeError(f"sampler: population takes up to {MOST_VARIABLES:,} variables")
        return ""
    if problem.size < sweeper_for(problem).worthwhile_from or too_large:
        return f"the problem is too {'large' if too_large else 'small'} for populations"
    if problem.nanoseconds < LEAST_GAIN * nanoseconds(walk, True):
        return "populations gain too little speed on this problem"
    if budget(walk, True) < 6 * FIRST_ROUND * WALKERS * problem.size * usual_steps(problem.size):
        return "the budget is too small for populations"
    return ""


def begin(plan: Plan) -> Sampler:
    """The sampler before its first round."""
    if reason := against_populations(plan):
        return METHODS[plan.method](plan, Choice(reason, budget(plan, False)))
    return Piloting(plan, Choice("", budget(plan, True)))


class Piloting(Sampler[Pilot]):
    """The round before populations, which may yet decide against them."""

    def segments(self) -> Sequence[PilotSegment]:
        forced = self.plan.options.sampler == "population"
        sides = (COOLING, HEATING) if self.plan.sweeper().mirror is None else (COOLING,)
        limit = self.choice.budget // (2 if forced else FIRST_ROUND // 2) // len(sides)
        return [
            PilotSegment(self.plan, f"{self.plan.tag}pilot{POPULATION_VERSION}.{side}", limit, side)
            for side in sides
        ]

    def after(self, states: list[Pilot]) -> Sampler:
        plan, spent = self.plan, self.proposals + sum(pilot.steps for pilot in states)
        if deeper := self.deeper(min(pilot.lowest for pilot in states), spent):
            return deeper
        forced, kernel = plan.options.sampler == "population", sweeper_for(plan.problem).name
        reason = "the budget is too small for populations"
        if not any(pilot.lineage for pilot in states):
            why = "the config asks for them" if forced else "they are much faster on this problem"
            pilots = dict(zip((COOLING, HEATING), states, strict=False))
            populations = Populations(plan, Choice(f"{why} ({kernel})", self.choice.budget, spent), pilots)
            if not forced and pilots[COOLING].first_order() is not None:
                reason = "the pilot met a first-order transition, which cooling cannot cross"
            elif forced or spent + populations.first_round <= self.choice.budget:
                return populations
        elif forced:
            advice = f"try {4 * self.choice.budget:.0e} proposals, or sampler: auto"
            raise LandscapeError(f"the budget is too small even for the pilot of a population; {advice}")
        alone = not plan.options.budget and _walking(plan) == 1
        return METHODS[plan.method](plan, Choice(reason, budget(plan, False) + spent * alone, spent))

    def add(self, states: list[Pilot]) -> None:
        raise NotImplementedError

    def sample(self) -> Sample:
        raise NotImplementedError
