"""Which sampler walks an instance, populations or long walkers, and how far."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import cast

from landscape_pipe.analyses.density import POPULATION_VERSION, reach
from landscape_pipe.analyses.density.budgets import (
    budget,
    budget_is_time,
    in_population,
    nanoseconds,
    walking_methods,
)
from landscape_pipe.analyses.density.levels.binning import FEWEST_BINS_A_STEP
from landscape_pipe.analyses.density.methods import METHODS
from landscape_pipe.analyses.density.methods.density_pilot import DensityPilot
from landscape_pipe.analyses.density.methods.extent import (
    FIRST_ROUND,
    FIRST_ROUND_SHARE,
    SIZES,
    Sizing,
)
from landscape_pipe.analyses.density.methods.populations import Course, Populations
from landscape_pipe.analyses.density.methods.sampler import Choice, Sampler
from landscape_pipe.analyses.density.plan import Plan, Walk
from landscape_pipe.analyses.density.reach import Reach
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.stopwatch import duration
from landscape_pipe.kernels.populations import WALKERS, sweeper_for
from landscape_pipe.sampling.annealer import COOLING, HEATING
from landscape_pipe.sampling.pilot import STRIDE, Pilot, usual_steps
from landscape_pipe.sampling.population import MOST_VARIABLES, kernel_width, proposal_nanoseconds
from landscape_pipe.sampling.probe import Scales
from landscape_pipe.sampling.rounds import PilotRound, Rounds, default_budget

LEAST_GAIN = 10.0  # in the cost of a proposal, from which populations make up for their many walkers
FEWEST_SWEEPS = 6  # at each temperature, with which a first round of whole populations could do
SMALL_PROBLEM = 150  # variables, below which long walkers take any budget and always try the whole spectrum
FEWEST_WALKED_SWEEPS = 20_000  # of long walkers on a larger one, for each block to meet most levels
FIRST_RETREAT = 1.0  # the β, in units of one over the typical step, to which failed walkers fall back
PILOT_MARGIN = 4  # in its size, since the cold end of an easy problem costs far less than is foreseen
WALKERS_A_BIN = 16  # that a small population should have, in each bin of those that a step advances by
COARSEST = 0.5  # in typical steps, the width to which a short budget may widen bins
WALKERS_A_ROOT = 1.2  # times √variables, the fewest that fill the exact levels which one step passes
WALKERS_FOR_BINS = 128  # so many fill the default bins of any problem
TOO_SMALL = "the budget is too small for populations"
FIRST_ORDER = "the pilot met a first-order transition, which cooling cannot cross"
NO_TRIPS = "long walkers made too few trips from T = ∞"


def sizing_of(walk: Walk) -> Sizing:
    """Find the sizes that populations may have.

    Args:
        walk: The method and the instance.

    Returns:
        Those sizes. Where time is the limit, populations gain nothing from being narrower than their kernel.
    """
    problem = walk.instance.problem
    smallest = kernel_width(problem) if budget_is_time(walk) else 0
    to_fill_levels = int(WALKERS_A_ROOT * math.sqrt(problem.size))
    if not problem.discrete:  # bins are finer than exact levels, but grow with the problem
        to_fill_levels = min(2 * to_fill_levels, WALKERS_FOR_BINS)
    smallest = max(smallest, to_fill_levels)
    return Sizing(problem, next(size for size in SIZES if size >= min(smallest, WALKERS)))


def against_populations(walk: Walk) -> str:
    """Look for a reason to take long walkers, as far as can be told without walking.

    Args:
        walk: The method and the instance.

    Returns:
        The reason, for `sampler_reason`; empty if populations may run.

    Raises:
        LandscapeError: If the user asks for populations, and they cannot run.
    """
    problem = walk.instance.problem
    if reason := ruling_out_populations(walk):
        return reason
    if walk.options.sampler == "population":
        return ""
    if problem.size < _fewest_variables(walk):
        return "the problem is too small for populations"
    if problem.nanoseconds < LEAST_GAIN * proposal_nanoseconds(problem, WALKERS):
        return "populations gain too little speed on this problem"

    proposals = budget(walk, population=True)
    first_round = FEWEST_SWEEPS * FIRST_ROUND * WALKERS * problem.size * usual_steps(problem.size)
    if proposals >= first_round and math.isinf(_limit_of_bins(walk, proposals)):
        return ""
    populations, _ = _reach_of_populations(walk, proposals)
    get_as_cold = _reach_of_walkers(walk, budget(walk, population=False)).cooling >= populations.cooling
    return TOO_SMALL if (_walkers_are_quick(walk) and get_as_cold) or not populations.is_useful else ""


def _fewest_variables(walk: Walk) -> int:
    """Of a problem for populations. A kernel may save time sooner than it makes up for its proposals."""
    sweeper = sweeper_for(walk.instance.problem)
    if sweeper.quicker_from and budget_is_time(walk):
        return sweeper.quicker_from
    return sweeper.worthwhile_from


def _walkers_are_quick(walk: Walk) -> bool:
    """Long walkers get further on the same number of proposals, but may take a hundred times as long."""
    return budget(walk, population=False) <= default_budget(nanoseconds(walk, population=False))


def ruling_out_populations(walk: Walk) -> str:
    """Look for a reason why populations must not run, whatever the budget.

    Args:
        walk: The method and the instance.

    Returns:
        The reason; empty if they may run.

    Raises:
        LandscapeError: If there is one, and the user asks for populations.
    """
    options, problem = walk.options, walk.instance.problem
    if "sampler" not in METHODS[walk.method].keys:
        return "the method has no other"
    if options.sampler == "walkers" or options.names_walkers:
        return "the config asks for them"
    is_forced = options.sampler == "population"
    if math.isnan(problem.space.ln_states):
        if is_forced:
            raise LandscapeError(
                "sampler: population starts from uniform states, so it needs the plug-in's ln_states"
            )
        return "populations need the number of states"
    if problem.size > MOST_VARIABLES:
        if is_forced:
            raise LandscapeError(f"sampler: population takes up to {MOST_VARIABLES:,} variables")
        return "the problem is too large for populations"
    return ""


def _limit_of_bins(walk: Walk, proposals: int) -> float:
    """The β, as in `reach`, beyond which binning spoils what populations count."""
    problem = walk.instance.problem
    limit = reach.through_bins(problem.size, proposals)
    if math.isinf(limit) or kernel_width(problem) == 1:  # the scalar kernel counts at every step
        return math.inf
    has_exact_levels = problem.discrete and walk.step <= FEWEST_BINS_A_STEP
    return math.inf if has_exact_levels else limit


def _reach_of_populations(walk: Walk, proposals: int) -> tuple[Reach, int]:
    """With their number of walkers."""
    expected, size = reach.of_populations(sizing_of(walk), proposals)
    return Reach(min(expected.cooling, _limit_of_bins(walk, proposals))), size


def _keeps_to_a_range(walk: Walk) -> bool:
    """Whether long walkers heed what they can afford.

    Windows and the classical methods span the spectrum, and so does parQ when it is compared with those.
    """
    is_parq_alone = walk.method == "parq" and walking_methods(walk) == 1
    return is_parq_alone and walk.windows == 1 and walk.instance.problem.size >= SMALL_PROBLEM


def _reach_of_walkers(walk: Walk, proposals: int) -> Reach:
    if not _keeps_to_a_range(walk):
        return Reach(math.inf)
    if proposals < FEWEST_WALKED_SWEEPS * walk.instance.problem.size:
        return Reach(0.0)
    return reach.of_long_walkers(walk.instance.problem.size, proposals)


def _walkers_get_through(walk: Walk, proposals: int) -> bool:
    """Whether long walkers can afford the way from T = ∞ to the lowest energies."""
    return math.isinf(_reach_of_walkers(walk, proposals).cooling)


def outlook(walk: Walk) -> tuple[Reach, float]:
    """Foresee a walk from the size of its problem.

    Args:
        walk: The method and the instance.

    Returns:
        How cold it will get, and the CPU seconds in which it would spend its budget.
    """
    population = not against_populations(walk)
    proposals = budget(walk, population)
    if not population:
        return _reach_of_walkers(walk, proposals), 1e-9 * proposals * nanoseconds(walk, population)
    expected, size = _reach_of_populations(walk, proposals)
    return expected, 1e-9 * proposals * in_population(walk, size)


def refuse_if_hopeless(walk: Walk) -> None:
    """Stop a walk that would give no temperature of interest.

    Args:
        walk: The method and the instance.

    Raises:
        LandscapeError: With a budget that would do.
    """
    gives_an_overlap = walk.options.overlap and against_populations(walk)  # which has a budget of its own
    if gives_an_overlap or outlook(walk)[0].is_useful:
        return
    key = "proposals" if walk.options.proposals else "max_proposals"
    given = enough = budget(walk, population=not against_populations(walk))
    while True:
        enough = int(float(f"{2 * enough:.0e}"))
        expected, seconds = outlook(
            dataclasses.replace(walk, options=walk.options.model_copy(update={key: enough}))
        )
        if expected.is_useful:
            break
    which = "a budget" if walk.options.budget else "the default budget"
    raise LandscapeError(
        f"{walk.instance.name}: {which} of {given:.2g} proposals is too small to give any temperature of "
        f"{walk.instance.problem.size:,} variables; set {key} to {enough:.0e} or more, which takes about "
        f"{duration(max(seconds, 1))} of CPU time"
    )


def begin(walk: Walk, scales: Scales) -> Rounds:
    """Choose the levels and the sampler.

    Args:
        walk: The method and the instance.
        scales: From the probe of the instance.

    Returns:
        Long walkers before their first round; or the pilot of populations, which may yet decide against them.

    Raises:
        LandscapeError: If the budget can give nothing.
    """
    refuse_if_hopeless(walk)
    plan = Plan.make(walk, scales)
    if reason := against_populations(plan):
        return _by_method(plan, Choice(reason, budget(plan, population=False)))
    return _pilots(plan, Choice("", budget(plan, population=True)))


def _by_method(plan: Plan, choice: Choice, coldest: float = math.inf) -> Sampler:
    """Long walkers that keep to what they can afford, and go no further than `coldest`, a β as in `reach`."""
    if _keeps_to_a_range(plan):
        cooling, heating = reach.of_long_walkers(plan.problem.size, choice.budget - choice.pilot)
        last_betas = (min(cooling, coldest) / plan.scales.step, min(heating, coldest) / plan.scales.step)
        retreat = functools.partial(_after_failed_walkers, plan, choice)
        choice = dataclasses.replace(choice, retreat=retreat)
        plan = dataclasses.replace(plan, last_betas=last_betas)
        if plan.is_limited:
            plan = plan.coarsened(min(1 / last_betas[0], COARSEST * plan.scales.step))
    return cast(Callable[[Plan, Choice], Sampler], METHODS[plan.method])(plan, choice)


def _after_failed_walkers(unlimited: Plan, choice: Choice, failed: Plan, spent: int) -> Rounds | None:
    """Populations get what is left. If they cannot use it, long walkers start again within a warmer range."""
    plan = dataclasses.replace(unlimited, ordered_phase=failed.ordered_phase)
    left = choice.budget - spent
    if not ruling_out_populations(plan):
        proposals = left
        if budget_is_time(plan):
            proposals = left * budget(plan, population=True) // budget(plan, population=False)
        if _reach_of_populations(plan, proposals)[0].is_useful:
            return _pilots(plan, Choice(NO_TRIPS, spent + proposals, spent))
    warmer = Reach(min(failed.last_betas[0] * plan.scales.step / 2, FIRST_RETREAT))
    if warmer.is_useful and reach.of_long_walkers(plan.problem.size, left).is_useful:
        return _by_method(plan, dataclasses.replace(choice, pilot=spent), warmer.cooling)
    return None


def _pilots(plan: Plan, choice: Choice) -> PilotRound[Plan, Pilot]:
    """They are as large as the populations will probably be. Heating gets at most half of the budget."""
    sizing, left = sizing_of(plan), choice.budget - choice.pilot
    expected, size = reach.of_populations(sizing, left)
    if math.isinf(expected.cooling):
        size = min(PILOT_MARGIN * size, WALKERS)
    plan = dataclasses.replace(plan, population_size=size)
    limits = {COOLING: int(FIRST_ROUND_SHARE * left)}
    if plan.sweeper().mirror is None:
        limits[HEATING] = limits[COOLING] // 2
    pilots = [
        DensityPilot(
            plan,
            f"{plan.tag}pilot{POPULATION_VERSION}.{side}.{sizing.smallest}",
            limit,
            side,
            sizing.smallest,
        )
        for side, limit in limits.items()
    ]
    rounds = PilotRound(
        plan, choice.budget, pilots, functools.partial(_after_pilots, plan, choice), choice.pilot
    )
    rounds.foreseen = not plan.options.target
    return rounds


def _after_pilots(plan: Plan, choice: Choice, pilots: list[Pilot]) -> Rounds:
    """`choice` has a reason only if long walkers have been tried already."""
    spent = choice.pilot + sum(pilot.steps for pilot in pilots)
    if deeper := choice.deeper_plan(plan, min(pilot.lowest for pilot in pilots), spent):
        return _pilots(deeper, dataclasses.replace(choice, pilot=spent))

    by_side = dict(zip((COOLING, HEATING), pilots, strict=False))
    reason = choice.reason or "they are much faster on this problem"
    if plan.options.sampler == "population":
        reason = "the config asks for them"
    elif not choice.reason and any(pilot.first_order() is not None for pilot in pilots):
        # A default budget stands for time, of which the pilot's many cheap proposals took little.
        proposals = budget(plan, population=False) + (spent if budget_is_time(plan) else 0)
        if _walkers_are_quick(plan) and _walkers_get_through(plan, proposals - spent):
            usual = dataclasses.replace(plan, population_size=WALKERS)
            return _by_method(usual, Choice(FIRST_ORDER, proposals, spent))
        reason = "long walkers could not afford to cross the first-order transition"
    kernel = sweeper_for(plan.problem).name
    return _populations(plan, Choice(f"{reason} ({kernel})", choice.budget, spent), by_side)


def _populations(plan: Plan, choice: Choice, pilots: dict[int, Pilot]) -> Populations:
    """They follow the pilots as far as the budget allows, and stop beyond a first-order transition."""
    useful = {}
    for side, pilot in pilots.items():
        hysteresis = pilot.hysteresis()
        useful[side] = pilot.first_steps(hysteresis[-1] + 1) if len(hysteresis) else pilot
    extent = sizing_of(plan).fit(useful, FIRST_ROUND_SHARE * (choice.budget - choice.pilot))

    courses, last_betas = {}, {}
    for side, steps in extent.steps.items():
        pilot = pilots[side]
        is_short = steps < len(useful[side].betas) or (steps == len(pilot.betas) and pilot.wanted > 0)
        courses[side] = Course(steps, is_short, plan.population_size)
        last_betas[side] = reach.coldest_covered(pilot, steps) if is_short else math.inf
    coldest = min(last_betas[COOLING], _limit_of_bins(plan, choice.budget - choice.pilot) / plan.scales.step)
    limits = (coldest, last_betas.get(HEATING, coldest))
    plan = dataclasses.replace(plan, population_size=extent.size, last_betas=limits)
    may_coarsen = HEATING in pilots and (
        plan.levels.binned or courses[COOLING].is_short
    )  # bins have no mirror
    if may_coarsen:
        for_enough_walkers = WALKERS_A_BIN * STRIDE * pilots[COOLING].spreads[0] / extent.size
        as_full_as_usual = plan.levels.width * WALKERS / min(extent.size, WALKERS)
        plan = plan.coarsened(min(for_enough_walkers, as_full_as_usual, COARSEST * plan.scales.step))
    return Populations(plan, choice, pilots, courses)
