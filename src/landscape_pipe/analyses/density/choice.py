"""Which sampler walks an instance, populations or long walkers, and what budget it gets by default."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import cast

from landscape_pipe.analyses.density import POPULATION_VERSION
from landscape_pipe.analyses.density.methods import METHODS
from landscape_pipe.analyses.density.methods.density_pilot import DensityPilot
from landscape_pipe.analyses.density.methods.populations import FIRST_ROUND, Populations
from landscape_pipe.analyses.density.methods.sampler import Choice, Sampler
from landscape_pipe.analyses.density.plan import Plan, Walk
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.kernels.populations import WALKERS, sweeper_for
from landscape_pipe.sampling.annealer import COOLING, HEATING
from landscape_pipe.sampling.pilot import Pilot, usual_steps
from landscape_pipe.sampling.population import MOST_VARIABLES
from landscape_pipe.sampling.probe import Scales
from landscape_pipe.sampling.rounds import PilotRound, Rounds, default_budget

LEAST_GAIN = 10.0  # in the cost of a proposal, from which populations make up for their many walkers
ADAPTIVE_COST = 1.5  # of a proposal under weights that change as it goes, relative to parQ's
FEWEST_SWEEPS = 6  # at each temperature, with which a first round of populations could do
TOO_SMALL = "the budget is too small for populations"


def nanoseconds(walk: Walk, population: bool) -> float:
    """Estimate the cost of a proposal.

    Args:
        walk: The method and the instance.
        population: Whether populations walk it, or else long walkers.

    Returns:
        Nanoseconds, by a fixed rule.
    """
    problem = walk.instance.problem
    if population:
        return sweeper_for(problem).nanoseconds(problem)
    return problem.nanoseconds if walk.method == "parq" else problem.nanoseconds * ADAPTIVE_COST


def budget(walk: Walk, population: bool) -> int:
    """Find the most proposals that a walk may make.

    Args:
        walk: The method and the instance.
        population: Whether populations walk it, or else long walkers.

    Returns:
        The user's number, or else the default. Several methods share the default time, and get one number.
    """
    if walk.options.budget:
        return walk.options.budget
    methods = _walking_methods(walk)
    if methods > 1:
        return default_budget(ADAPTIVE_COST * walk.instance.problem.nanoseconds * methods)
    return default_budget(nanoseconds(walk, population))


def _walking_methods(walk: Walk) -> int:
    return sum(METHODS[method].walks for method in walk.options.methods)


def against_populations(walk: Walk) -> str:
    """Look for a reason to take long walkers, as far as can be told without walking.

    Args:
        walk: The method and the instance.

    Returns:
        The reason, for `sampler_reason`; empty if populations may run.

    Raises:
        LandscapeError: If the user asks for populations, and they cannot run.
    """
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
    if problem.nanoseconds < LEAST_GAIN * nanoseconds(walk, population=True):
        return "populations gain too little speed on this problem"
    first_round = FEWEST_SWEEPS * FIRST_ROUND * WALKERS * problem.size * usual_steps(problem.size)
    return TOO_SMALL if budget(walk, population=True) < first_round else ""


def begin(walk: Walk, scales: Scales) -> Rounds:
    """Choose the levels and the sampler.

    Args:
        walk: The method and the instance.
        scales: From the probe of the instance.

    Returns:
        Long walkers before their first round; or the pilot of populations, which may yet decide against them.
    """
    plan = Plan.make(walk, scales)
    if reason := against_populations(plan):
        return _by_method(plan, Choice(reason, budget(plan, population=False)))
    return _pilots(plan, Choice("", budget(plan, population=True)))


def _by_method(plan: Plan, choice: Choice) -> Sampler:
    return cast(Callable[[Plan, Choice], Sampler], METHODS[plan.method])(plan, choice)


def _pilots(plan: Plan, choice: Choice) -> PilotRound[Plan, Pilot]:
    """They may take half of the budget if the user insists on populations, and else an eighth."""
    sides = (COOLING, HEATING) if plan.sweeper().mirror is None else (COOLING,)
    limit = choice.budget // (2 if plan.options.sampler == "population" else 8) // len(sides)
    pilots = [
        DensityPilot(plan, f"{plan.tag}pilot{POPULATION_VERSION}.{side}", limit, side) for side in sides
    ]
    rounds = PilotRound(
        plan, choice.budget, pilots, functools.partial(_after_pilots, plan, choice), choice.pilot
    )
    rounds.foreseen = not plan.options.target
    return rounds


def _after_pilots(plan: Plan, choice: Choice, pilots: list[Pilot]) -> Rounds:
    spent = choice.pilot + sum(pilot.steps for pilot in pilots)
    if deeper := choice.deeper_plan(plan, min(pilot.lowest for pilot in pilots), spent):
        return _pilots(deeper, dataclasses.replace(choice, pilot=spent))

    is_forced = plan.options.sampler == "population"
    if any(pilot.population for pilot in pilots):  # one had to give up
        if is_forced:
            advice = f"try {4 * choice.budget:.0e} proposals, or sampler: auto"
            raise LandscapeError(f"the budget is too small even for the pilot of a population; {advice}")
        return _long_walkers_instead(plan, TOO_SMALL, spent)

    by_side = dict(zip((COOLING, HEATING), pilots, strict=False))
    if not is_forced and by_side[COOLING].first_order() is not None:
        reason = "the pilot met a first-order transition, which cooling cannot cross"
        return _long_walkers_instead(plan, reason, spent)
    reason = "the config asks for them" if is_forced else "they are much faster on this problem"
    kernel = sweeper_for(plan.problem).name
    populations = Populations(plan, Choice(f"{reason} ({kernel})", choice.budget, spent), by_side)
    if is_forced or spent + sum(populations.first_goals.values()) <= choice.budget:
        return populations
    return _long_walkers_instead(plan, TOO_SMALL, spent)


def _long_walkers_instead(plan: Plan, reason: str, spent: int) -> Sampler:
    """A default budget stands for time, of which the pilot's many cheap proposals took little."""
    proposals = budget(plan, population=False)
    if not plan.options.budget and _walking_methods(plan) == 1:
        proposals += spent
    return _by_method(plan, Choice(reason, proposals, spent))
