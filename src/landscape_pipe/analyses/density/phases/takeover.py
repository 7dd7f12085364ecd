"""When a walk from disorder gives way to sampling from both ends.

A walk pauses once it is about to use more than a quarter of its budget. The search for low states then runs.
If the walk has not come to terms with what that finds, pilots look for a first-order transition, and if there
is one the rest of the budget goes to `BothEnds`. Otherwise the walk goes on as if nothing had happened. So
long walkers keep a small system, whose levels between the phases they can bridge. Pilots that find nothing
are extra, as the search is.
"""

import copy
import dataclasses
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from landscape_pipe.analyses.density import POPULATION_VERSION, budgets, choice
from landscape_pipe.analyses.density.estimate.sample import BOTH_ENDS
from landscape_pipe.analyses.density.methods.density_pilot import DensityPilot
from landscape_pipe.analyses.density.methods.long_walkers import LongWalkers
from landscape_pipe.analyses.density.methods.populations import Populations
from landscape_pipe.analyses.density.methods.sampler import Choice, Sampler
from landscape_pipe.analyses.density.phases import twins, window
from landscape_pipe.analyses.density.phases.both_ends import BothEnds
from landscape_pipe.analyses.density.phases.pilots import (
    BranchPilot,
    CooledPilot,
    HeatedPilot,
    OrderedState,
)
from landscape_pipe.analyses.density.plan import Plan, Walk
from landscape_pipe.core.identity import digest
from landscape_pipe.kernels.populations import sweeper_for
from landscape_pipe.problems.plugins.plugin import Plugin
from landscape_pipe.sampling import low_states
from landscape_pipe.sampling.annealer import COOLING, HEATING
from landscape_pipe.sampling.guesses import EIGENVECTOR, UNIFORM, uniform_states
from landscape_pipe.sampling.low_states import LowState
from landscape_pipe.sampling.pilot import MOST_SWEEPS, Pilot
from landscape_pipe.sampling.rounds import PilotRound, Rounds, Segment
from landscape_pipe.sampling.symmetries import copies_of

SHARE_BEFORE_PAUSE = 0.25  # of the budget
PILOTS_SHARE = 0.25  # of what is left of it, at most
FIRST_ROUND_SHARE = 0.9  # of what the pilots leave; populations are as large as fit into it
PILOT_WALKERS = 64
MOST_STARTS = 4
CLOSE_TO_MINIMUM = 0.1  # the share of its variables that a guess may change on its way down
NO_COPIES = "to sample from both ends, the plug-in would have to define copies"


def is_time_to_search(rounds: Rounds) -> bool:
    """Tell whether a walk should pause before its next round.

    Args:
        rounds: Any stage of the walk.

    Returns:
        True if it may give way, has something to show, and is about to exceed its share of the budget.
    """
    if not (isinstance(rounds, Sampler) and _may_give_way(rounds.plan)):
        return False
    if isinstance(rounds, LongWalkers) and not rounds.periods:
        return False
    next_round = sum(segment.steps for segment in rounds.segments())
    return _share_spent(rounds, next_round) > SHARE_BEFORE_PAUSE


def _may_give_way(plan: Plan) -> bool:
    return not (choice.ruling_out_populations(plan) or plan.problem.space.continuous)


def _share_spent(walk: Sampler, more: int = 0) -> float:
    """Of its budget, after so many more proposals. A default budget stands for time."""
    left = walk.budget - walk.proposals - more
    return 1 - left / budgets.budget(walk.plan, isinstance(walk, Populations))


def after_search(walk: Sampler, found: Sequence[LowState]) -> Rounds:
    """Decide how a walk goes on.

    Args:
        walk: It has paused or ended.
        found: The low states that the search and the user have provided, by rising energy.

    Returns:
        The same walk, or the pilots that look for a transition.
    """
    if not (_may_give_way(walk.plan) and _may_have_missed(walk, found[0])):
        return walk
    plan = walk.plan
    if plan.is_limited:  # its bins may serve only the temperatures that it could afford
        plan = Plan.make(Walk(plan.instance, plan.seed, plan.options, plan.method), plan.scales)
    plan = plan.deepened(found[0].energy) or plan
    ordered = _ordered_states(plan, found)
    if not ordered and isinstance(plan.problem, Plugin) and plan.problem.copies(found[0].state) is None:
        walk = copy.copy(walk)
        walk.choice = dataclasses.replace(walk.choice, reason=f"{walk.choice.reason}; {NO_COPIES}")
    left = int((1 - _share_spent(walk)) * budgets.budget(plan, population=True))
    if not ordered or left <= 0:
        return walk
    size = max(PILOT_WALKERS, choice.sizing_of(plan).smallest)
    plan = dataclasses.replace(plan, population_size=size)
    return _Attempt(walk, plan, ordered, left).heat()


def _may_have_missed(walk: Sampler, lowest: LowState) -> bool:
    """Whether the walk has not seen the lowest state, or may not get there often enough."""
    plan, has_paused = walk.plan, bool(walk.segments())
    reached = lowest.energy + plan.scales.rounding
    if has_paused and isinstance(walk, Populations):  # they may have counted nothing yet
        pilot = walk.pilots[COOLING]
        return pilot.lowest > reached or pilot.first_order() is not None or _orders_late(pilot, lowest)
    if walk.sample().own_best_energy > plan.problem.offset + plan.problem.unit * reached:
        return True
    if not has_paused:
        return False
    # Rare levels on the way may still be missing, although walkers cross to the lowest often enough.
    estimate = walk.estimate()
    return not (estimate.complete(-1) or estimate.reliable[0])


def _orders_late(pilot: Pilot, lowest: LowState) -> bool:
    """Whether walkers were still slow next to the energy of an ordered state, unlike at a critical point.

    They may then have been in another phase of much the same energy, which shows no hysteresis.
    """
    is_next_to_it = np.array(pilot.means) - window.TYPICAL * np.array(pilot.spreads) < lowest.energy
    return lowest.found_by in (UNIFORM, EIGENVECTOR) and MOST_SWEEPS in np.array(pilot.sweeps)[is_next_to_it]


def _ordered_states(plan: Plan, found: Sequence[LowState]) -> list[OrderedState]:
    """The low states that are no copies of each other; none if one that matters would have to be left out.

    They are the lowest, the user's, and the guesses that lie close to a local minimum. The search keeps only
    one guess of each kind, so uniform states and the mirror image are tried again.
    """
    problem, lowest = plan.problem, found[0]
    guessed = [(state, UNIFORM) for state in uniform_states(problem)]
    if problem.space.flips:
        guessed.append((-lowest.state, lowest.found_by))

    def is_lowest(low: LowState) -> bool:
        return low.energy <= lowest.energy + plan.scales.rounding

    candidates = [low for low in found if is_lowest(low) or low.found_by in (low_states.KNOWN, EIGENVECTOR)]
    for state, found_by in guessed:
        minimum = low_states.minimum_below(problem, plan.scales.rounding, state, found_by)
        if np.mean(minimum.state != state) < CLOSE_TO_MINIMUM:
            candidates.append(minimum)

    ordered: list[OrderedState] = []
    for low in sorted(candidates, key=lambda low: low.energy):
        if any(not earlier.copies.distances(low.state[:, None]) for earlier in ordered):
            continue
        copies = copies_of(problem, low.state)
        if copies and len(ordered) < MOST_STARTS:
            ordered.append(OrderedState.of(plan, low, copies))
        elif is_lowest(low) or low.found_by == low_states.KNOWN:
            return []
    return ordered


@dataclass(frozen=True)
class _Attempt:
    """The pilots in turn. Each stage returns the next round, or the old walk if there is no transition."""

    walk: Sampler
    plan: Plan
    ordered: list[OrderedState]
    left: int
    """The proposals of populations that remain of the budget."""

    @property
    def _key(self) -> str:
        states = digest([ordered.low.state for ordered in self.ordered])[:12]
        return f"{self.plan.tag}branch{POPULATION_VERSION}.{states}"

    @property
    def _limit(self) -> int:
        """The most proposals of the heated pilots together, and again of the cooled one."""
        return int(PILOTS_SHARE * self.left / 2)

    def _round(self, pilots: Sequence[Segment], then: Callable[[list], Rounds], spent: int) -> Rounds:
        before = self.walk.proposals
        return PilotRound(self.plan, before + self.left, pilots, then, before + spent)

    def heat(self) -> Rounds:
        limit = self._limit // len(self.ordered)
        pilots = [
            HeatedPilot(self.plan, f"{self._key}.{number}", limit, COOLING, self.ordered, number)
            for number in range(len(self.ordered))
        ]
        return self._round(pilots, self._cool, 0)

    def _cool(self, heated: list[BranchPilot]) -> Rounds:
        if not (heated[0].means_back and all(pilot.betas for pilot in heated)):  # they have had to give up
            return self.walk
        key = f"{self._key}.{digest([pilot.betas for pilot in heated])[:8]}"
        pilot = CooledPilot(self.plan, key, self._limit, COOLING, self.ordered, heated)
        spent = sum(pilot.steps for pilot in heated)
        return self._round([pilot], functools.partial(self._upper_half, heated), spent)

    def _upper_half(self, heated: list[BranchPilot], cooled: list[BranchPilot]) -> Rounds:
        found = window.find(self.ordered, heated, cooled[0]) if cooled[0].betas else None
        if not found:
            return self.walk
        if self._aims_between_phases(found):
            return self._as_before(found)
        found = found._replace(phases=[twins.with_twins(self.plan, phase) for phase in found.phases])
        spent = sum(pilot.steps for pilot in heated + cooled)
        if self.plan.sweeper().mirror is not None:
            return self._sample(found, spent, [])
        key = f"{self.plan.tag}upper{POPULATION_VERSION}.{choice.sizing_of(self.plan).smallest}"
        pilot = DensityPilot(self.plan, key, self._limit // 2, HEATING, choice.sizing_of(self.plan).smallest)
        return self._round([pilot], functools.partial(self._sample, found, spent), spent)

    def _sample(self, found: window.Window, spent: int, upper_half: list[Pilot]) -> Rounds:
        spent += sum(pilot.steps for pilot in upper_half)
        reason = f"{BOTH_ENDS} ({sweeper_for(self.plan.problem).name})"
        budget = Choice(reason, self.walk.proposals + self.left, self.walk.proposals + spent)
        for size in reversed(choice.sizing_of(self.plan).sizes(found.cooled)):
            plan = dataclasses.replace(self.plan, population_size=size, ordered_phase=found.reach)
            both_ends = BothEnds(plan, budget, found, upper_half[0] if upper_half else None)
            share = sum(both_ends.first_goals.values()) / (self.left - spent)
            if share <= FIRST_ROUND_SHARE:
                break
        return both_ends if share <= 1 else self._as_before(found)

    def _aims_between_phases(self, found: window.Window) -> bool:
        """Whether the user's `energy_range` has levels that only long walkers can give."""
        if not (self.plan.aim.energies and isinstance(self.walk, LongWalkers)):
            return False
        problem = self.plan.problem
        low, high = (np.array(self.plan.aim.energies) - problem.offset) / problem.unit
        return bool(
            low < found.cooled.means[-1] and high > max(phase.pilot.means[-1] for phase in found.phases)
        )

    def _as_before(self, found: window.Window) -> Sampler:
        """The old walk, which now knows below what temperature it needs the ordered phase."""
        walk = copy.copy(self.walk)
        walk.plan = dataclasses.replace(walk.plan, ordered_phase=found.reach)
        return walk
