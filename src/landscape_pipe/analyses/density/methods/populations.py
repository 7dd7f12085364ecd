"""parQ by population annealing (Hukushima and Iba 2003; Machta 2010).

Many walkers are annealed as in the thesis, but resampled at each step, so that they do not lag behind
equilibrium. A pilot fixes the temperatures, and each population makes one `counting_anneal`. This file
decides how many populations there are and how long, and gathers their counts in blocks for the jackknife.
"""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landscape_pipe.analyses.density import POPULATION_VERSION
from landscape_pipe.analyses.density.estimate.ln_g import Estimate
from landscape_pipe.analyses.density.estimate.sample import POPULATION, Sample
from landscape_pipe.analyses.density.levels.counts import PER_LEVEL, Counts, total
from landscape_pipe.analyses.density.methods.counting_anneal import Anneal, AnnealSegment, Schedule
from landscape_pipe.analyses.density.methods.extent import FIRST_ROUND, PER_DOUBLING, schedule_for
from landscape_pipe.analyses.density.methods.sampler import Choice, Sampler
from landscape_pipe.analyses.density.plan import Plan
from landscape_pipe.kernels.populations import WALKERS
from landscape_pipe.sampling.annealer import COOLING, HEATING
from landscape_pipe.sampling.exchanges import enlargement, largest_population
from landscape_pipe.sampling.pilot import Pilot
from landscape_pipe.sampling.until_target import TASK_SECONDS, RoundsUntilTarget, effort_of

PER_LATER_DOUBLING = 512  # populations after which the sweeps double, once one takes `TASK_SECONDS`
FIRST_EFFORTS = 2  # the most that the first round has
HEATING_SHARE = 0.25  # of the proposals for cooling, as long as that has not met the target
LEAST_GROWTH, MOST_GROWTH = 1.25, 32  # of the proposals from one round to the next
TOWARDS_ORDER = 0.1  # of the latent heat: levels so close to T = ∞ are taken to be disordered
BLOCKS = 32  # on each side ...
FEWEST_BLOCKS = {COOLING: 16, HEATING: 10}  # ... or only so many, if ...
MOST_ENTRIES = 1e6  # ... they would hold more elements of Q̃ than this, as with finely binned real couplings
BLOCKS_OF_A_PHASE = 15  # for an ordered phase; the store numbers the blocks of all sides in a byte


@dataclass(frozen=True)
class Block:
    """Consecutive populations of one side, which the jackknife leaves out together."""

    counts: Counts
    populations: int
    steps: int
    returns: np.ndarray
    """The sum of their `Anneal.returns`."""

    def __add__(self, other: "Block") -> "Block":
        return Block(
            self.counts + other.counts,
            self.populations + other.populations,
            self.steps + other.steps,
            self.returns + other.returns,
        )


class Course(NamedTuple):
    """How far the populations of one side follow its pilot."""

    steps: int
    is_short: bool = False
    """Whether the budget ends them there. It is then better spent on more populations than on longer ones."""
    pilot_size: int = WALKERS
    """The walkers of that pilot."""


class Populations(RoundsUntilTarget[Plan, Anneal], Sampler[Anneal]):
    """With a fixed budget all populations are one round. With a target, each round aims at reaching it."""

    sampler_name = "populations"

    def __init__(
        self, plan: Plan, choice: Choice, pilots: dict[int, Pilot], courses: Mapping[int, Course]
    ) -> None:
        super().__init__(plan, choice)
        self.pilots = pilots
        """Of each side that is annealed. With cooling alone, the upper half is its mirror image."""
        self.courses = courses
        self.blocks: dict[int, list[Block]] = {side: [] for side in pilots}
        self._proposals_a_sweep = plan.proposals_a_sweep
        self._schedules: dict[tuple[int, float], Schedule] = {}
        shares = dict.fromkeys(pilots, 1.0)
        if HEATING in pilots:
            shares[HEATING] = HEATING_SHARE
            if self.courses[HEATING].is_short:  # it needs no more populations than cooling has
                shares[HEATING] = min(HEATING_SHARE, self.cost(HEATING, 0) / self.cost(COOLING, 0))
        if plan.population_size != WALKERS:
            self.sampler_name += f" of {plan.population_size}"
        if self._exchanges(COOLING):
            self.sampler_name += " with exchanges"
        if self.courses[COOLING].is_short:
            self.sampler_name += f" down to T = {plan.problem.unit / plan.last_betas[0]:.2g}"
        self.begin(FIRST_ROUND, bool(plan.options.target), shares)

    def schedule_of(self, side: int, effort: float) -> Schedule:
        """Lay out an anneal.

        Args:
            side: Whose pilot it follows.
            effort: Its sweeps, relative to those that the pilot needed.

        Returns:
            The schedule.
        """
        return schedule_for(
            self.plan.problem, self.pilots[side].first_steps(self.courses[side].steps), effort
        )

    def _schedule_with(self, side: int, effort: float) -> Schedule:
        if (side, effort) not in self._schedules:
            self._schedules[side, effort] = self.schedule_of(side, effort)
        return self._schedules[side, effort]

    def _exchanges(self, side: int) -> bool:
        return self.pilots[side].first_steps(self.courses[side].steps).exchanges

    def _schedule(self, side: int, number: int) -> Schedule:
        """Later populations are longer, or larger if they exchange clusters."""
        if self._exchanges(side):
            room = largest_population(self.plan.problem) // self.plan.population_size
            growth, effort = enlargement(number, room)
            return dataclasses.replace(self._schedule_with(side, effort), growth=growth)
        shortest = self._schedule_with(side, 1).sweeps
        seconds = 1e-9 * self.plan.population_nanoseconds * shortest * self._proposals_a_sweep
        longest = FIRST_EFFORTS if self.courses[side].is_short else max(TASK_SECONDS / seconds, FIRST_EFFORTS)
        at_first = effort_of(number, PER_DOUBLING, longest)
        return self._schedule_with(side, at_first * effort_of(number, PER_LATER_DOUBLING, math.inf))

    def cost(self, side: int, number: int) -> int:
        schedule = self._schedule(side, number)
        return schedule.sweeps * schedule.growth * self._proposals_a_sweep

    def segment(self, side: int, number: int, most: int) -> AnnealSegment | None:
        schedule = self._schedule(side, number)
        proposals_a_sweep = schedule.growth * self._proposals_a_sweep
        sweeps = schedule.within(most // proposals_a_sweep)
        if not sweeps:
            return None
        key = f"{self.plan.tag}population{POPULATION_VERSION}.{side}.{number}"
        course = self.courses[side]
        if course != Course(len(self.pilots[side].betas)):
            key += "." + "-".join(str(int(entry)) for entry in course)
        if self._exchanges(side):  # a pilot that has gone further may have turned them on for the same steps
            key += ".exchanges"
        return AnnealSegment(self.plan, key, sweeps * proposals_a_sweep, schedule)

    def enter(self, side: int, state: Anneal) -> None:
        blocks = [*self.blocks[side], Block(self._counts(side, state), 1, state.steps, state.returns)]
        while _are_too_many(blocks, side):
            lightest = min(range(len(blocks) - 1), key=lambda k: blocks[k].steps + blocks[k + 1].steps)
            blocks[lightest : lightest + 2] = [blocks[lightest] + blocks[lightest + 1]]
        self.blocks = self.blocks | {side: blocks}

    def _counts(self, side: int, anneal: Anneal) -> Counts:
        """With each level's mean number of families in the place of arrivals, and with any mirror image."""
        counts = anneal.counts
        assert counts
        level_weights = counts.moments[:, 0]
        families = counts.arrivals / np.where(counts.samples > 0, level_weights, 1)
        counts = dataclasses.replace(counts, arrivals=np.minimum(families, counts.samples))
        # The table of observations has 3 sums of the position in the bin, then 2 for each observable, and
        # then those of the mirror images.
        direct_columns = 3 + 2 * self.plan.recorded_values
        direct = dataclasses.replace(counts, observed=counts.observed[:, :direct_columns])
        if HEATING in self.pilots or side != COOLING:
            return direct
        of_images = np.delete(counts.observed, np.s_[3:direct_columns], axis=1)
        image = dataclasses.replace(counts, observed=of_images)
        return direct + _mirrored(image, round(-2 * self.plan.levels.origin))

    def review(self) -> None:
        """Aim the next round at the target. A side that has met it gets no more."""
        target, estimate = self.plan.options.target, self.estimate()
        assert target
        goals, needed = {}, {}
        for side, made in self.made.items():
            factor = self._shortfall(side, estimate, target)
            needed[side] = made * factor
            # A far goal is approached with care, since the errors that point to it are uncertain.
            growth = np.clip(min(1.1 * factor, 2 + factor / 2), LEAST_GROWTH, MOST_GROWTH)
            goals[side] = int(made * growth) if factor > 1 else made
        if HEATING in goals and goals[COOLING] > self.made[COOLING]:
            goals[HEATING] = min(goals[HEATING], int(self._shares[HEATING] * goals[COOLING]))
        self.target_met = estimate.worst_error() <= target
        if not self.target_met and all(goals[side] <= made for side, made in self.made.items()):
            goals = {side: 2 * made for side, made in self.made.items()}
        self.goals = goals
        self.expected = min(self.budget, self.choice.pilot + sum(needed.values()))
        self.foreseen = True

    def _shortfall(self, side: int, estimate: Estimate, target: float) -> float:
        """By what factor a side's effort must grow, or 1. Errors fall as one over the root of the effort."""
        half = 0
        if HEATING in self.made:
            half = 1 if side == HEATING else -1  # cooling gives the levels below T = ∞
        errors = estimate.ln_g_err[estimate.aimed(estimate.levels, half)]
        if estimate.complete(half):
            return max((errors.max(initial=0) / target) ** 2, 1)
        typical_worst = np.quantile(errors, 0.95) if len(errors) else 0
        return max((typical_worst / target) ** 2, 2)

    def sample(self) -> Sample:
        plan, problem = self.plan, self.plan.problem
        blocks, heated = self.blocks[COOLING], self.blocks.get(HEATING, [])
        # A few heated populations would carry the levels next to T = ∞, and so spoil the normalisation.
        if len(heated) >= FIRST_ROUND // 2:
            blocks = blocks + heated
        lowest_counted = min(block.counts.lowest for block in blocks)
        lowest = min(lowest_counted, plan.lowest_known, *(pilot.lowest for pilot in self.pilots.values()))
        return Sample(
            spectrum=plan.spectrum,
            method=plan.method,
            blocks=evenly_weighted(blocks),
            chains=len(blocks),
            extras={
                "seen": np.array([plan.levels.index(lowest)]),
                "effort": np.array([block.steps / block.populations for block in blocks]),
                "first_order": self._first_order_levels(),
            },
            sampler=POPULATION,
            sampler_reason=self.choice.reason + self._remark_on_exchanges(),
            proposals=self.proposals,
            best_energy=problem.offset + problem.unit * lowest,
            own_best_energy=problem.offset + problem.unit * lowest_counted,
        )

    def _remark_on_exchanges(self) -> str:
        if not self._exchanges(COOLING):
            return ""
        warmest = self.plan.problem.unit / self.pilots[COOLING].exchanges_from
        return f"; walkers exchange clusters from T = {warmest:.3g} down"

    def _first_order_levels(self) -> np.ndarray:
        """The level below which cooling may have missed a phase, and that above which heating may have."""
        low = _end_of_disorder(self.pilots[COOLING])
        mirror_image = None if low is None else -low
        high = _end_of_disorder(self.pilots[HEATING]) if HEATING in self.pilots else mirror_image
        index = self.plan.levels.index
        return np.array([-math.inf if low is None else index(low), math.inf if high is None else index(high)])


def _end_of_disorder(pilot: Pilot) -> float | None:
    """The raw energy at which hysteresis begins, if there is any.

    In a mean-field model that is still the energy of T = ∞. Its levels must stay, since they normalise g.
    """
    steps = pilot.hysteresis()
    if not len(steps):
        return None
    out, back = pilot.means[steps[0]], pilot.means_back[::-1][steps[0]]
    kept = pilot.means[0] + TOWARDS_ORDER * (back - out)
    return min(out, kept) if back < out else max(out, kept)


def evenly_weighted(blocks: list[Block]) -> list[Counts]:
    """Scale the weights to a mean of 1 in each level, where alone they matter.

    Args:
        blocks: All that sample one phase.

    Returns:
        Their counts, which then are numbers of proposals again.
    """
    whole = total([block.counts for block in blocks])
    factors = whole.samples / np.where(whole.samples > 0, whole.moments[:, 0], 1)
    return [
        block.counts.scaled(factors[block.counts.first - whole.first :][: len(block.counts.rows)])
        for block in blocks
    ]


def _are_too_many(blocks: list[Block], side: int) -> bool:
    if side not in FEWEST_BLOCKS:
        return len(blocks) > BLOCKS_OF_A_PHASE
    entries = sum(len(block.counts.counts) for block in blocks)
    return len(blocks) > (FEWEST_BLOCKS[side] if entries > MOST_ENTRIES else BLOCKS)


def _mirrored(counts: Counts, axis: int) -> Counts:
    """With level k in the place of level `axis` − k."""
    tables = {name: getattr(counts, name)[::-1] for name in PER_LEVEL}
    starts = counts.starts[-1] - counts.starts[::-1]
    return Counts(axis - counts.rows[-1], starts, -counts.jumps[::-1], counts.counts[::-1], **tables)
