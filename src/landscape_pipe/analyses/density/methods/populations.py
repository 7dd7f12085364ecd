"""The populations of one walk: how many, how long, and their counts in blocks.

Their sequence does not depend on the budget, which only cuts it off; so a run can be extended. Later
populations get more sweeps, since a glass gains more from longer anneals than from further ones.
"""

import dataclasses
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landscape_pipe.analyses.density import POPULATION_VERSION
from landscape_pipe.analyses.density.estimate.ln_g import Estimate
from landscape_pipe.analyses.density.estimate.sample import POPULATION, Sample
from landscape_pipe.analyses.density.levels.counts import PER_LEVEL, Counts, total
from landscape_pipe.analyses.density.methods.counting_anneal import Anneal, AnnealSegment, Schedule
from landscape_pipe.analyses.density.methods.sampler import Choice, Sampler
from landscape_pipe.analyses.density.plan import Plan
from landscape_pipe.kernels.populations import WALKERS, sweeper_for
from landscape_pipe.sampling.pilot import COOLING, HEATING, Pilot

FIRST_ROUND = 16  # populations on each side
PER_DOUBLING = 8  # populations after which the sweeps double, until one takes `TASK_SECONDS` ...
TASK_SECONDS = 4.0
PER_LATER_DOUBLING = 512  # ... and from there on, so that a large budget has work for many cores
HEATING_SHARE = 0.25  # of the proposals for cooling, as long as that has not met the target
MOST_GROWTH = 32  # of the proposals from one round to the next
BLOCKS, FEWEST_BLOCKS = 32, {COOLING: 16, HEATING: 10}  # on each side; fewer where ...
MOST_ENTRIES = 1e6  # ... they would hold more elements of Q̃ than this, as with finely binned real couplings


@dataclass(frozen=True)
class Block:
    """Consecutive populations of one side."""

    counts: Counts
    populations: int
    steps: int

    def __add__(self, other: "Block") -> "Block":
        return Block(
            self.counts + other.counts, self.populations + other.populations, self.steps + other.steps
        )


class _Next(NamedTuple):
    side: int
    segment: AnnealSegment


class Populations(Sampler[Anneal]):
    """With a fixed budget all populations are one round. With a target, each round aims at reaching it."""

    piecewise = True
    _spent = False

    def __init__(self, plan: Plan, choice: Choice, pilots: dict[int, Pilot]) -> None:
        super().__init__(plan, choice)
        self.pilots = pilots
        """Of each side that is annealed. With cooling alone, the upper half is its mirror image."""
        self._schedules: dict[tuple[int, float], Schedule] = {}
        self._kind = sweeper_for(plan.problem)
        self.blocks: dict[int, list[Block]] = {side: [] for side in pilots}
        self.goals = {side: self._cost(side, FIRST_ROUND) for side in pilots}
        """The proposals that each side should have at the end of the next round."""
        self.first_round = sum(self.goals.values())
        self._next = self._plan_round()

    def _schedule(self, side: int, number: int) -> Schedule:
        problem, sweeper = self.plan.problem, self._kind

        def schedule(effort: float) -> Schedule:
            if (side, effort) not in self._schedules:
                self._schedules[side, effort] = Schedule.of(self.pilots[side], effort, sweeper.interval)
            return self._schedules[side, effort]

        seconds = 1e-9 * self.plan.population_nanoseconds * schedule(1).ends[-1] * WALKERS * problem.size
        early = min(2.0 ** min(number // PER_DOUBLING, 60), max(TASK_SECONDS / seconds, 2))
        return schedule(early * 2.0 ** (number // PER_LATER_DOUBLING))

    def _cost(self, side: int, populations: int) -> int:
        sweeps = sum(int(self._schedule(side, k).ends[-1]) for k in range(populations))
        return sweeps * WALKERS * self.plan.problem.size

    def _plan_round(self) -> list[_Next]:
        """Until all goals or the budget are reached. Cooling goes first, later whichever side is behind."""
        sweep, left, planned = WALKERS * self.plan.problem.size, self.choice.budget - self.proposals, []
        numbers = {side: sum(block.populations for block in own) for side, own in self.blocks.items()}
        made = {side: sum(block.steps for block in own) for side, own in self.blocks.items()}
        while sides := [s for s in made if made[s] < self.goals[s] or not self.plan.options.target]:
            side = min(sides, key=lambda s: (numbers[s] >= FIRST_ROUND) * made[s] / _share(s))
            schedule = self._schedule(side, numbers[side])
            sweeps = schedule.within(left // sweep)
            if sweeps:
                key = f"{self.plan.tag}population{POPULATION_VERSION}.{side}.{numbers[side]}"
                planned.append(_Next(side, AnnealSegment(self.plan, key, sweeps * sweep, schedule)))
            if sweeps < schedule.ends[-1]:
                self._spent = True
                break
            left, made[side], numbers[side] = (
                left - sweeps * sweep,
                made[side] + sweeps * sweep,
                numbers[side] + 1,
            )
        return planned

    def segments(self) -> list[AnnealSegment]:
        return [own.segment for own in self._next]

    def add(self, states: list[Anneal]) -> None:
        blocks = {side: list(own) for side, own in self.blocks.items()}
        for (side, _), anneal in zip(self._next, states, strict=False):
            own = blocks[side]
            own.append(Block(self._counts(anneal), 1, anneal.steps))
            while _too_many(own, side):
                k = min(range(len(own) - 1), key=lambda k: own[k].steps + own[k + 1].steps)
                own[k : k + 2] = [own[k] + own[k + 1]]
        self.blocks, self._next = blocks, self._next[len(states) :]
        if (target := self.plan.options.target) and not self._next:
            self._aim_at(target, self.estimate())
            self._next = [] if self.target_met or self._spent else self._plan_round()

    def _counts(self, anneal: Anneal) -> Counts:
        """With each level's mean number of families as its arrivals, and with the mirror image if any."""
        counts = anneal.counts
        assert counts
        families = counts.arrivals / np.where(counts.samples > 0, counts.moments[:, 0], 1)
        counts = dataclasses.replace(counts, arrivals=np.minimum(families, counts.samples))
        own = 3 + 2 * len(self.plan.problem.observables)
        direct = dataclasses.replace(counts, observed=counts.observed[:, :own])
        if HEATING in self.pilots:
            return direct
        image = dataclasses.replace(counts, observed=np.delete(counts.observed, np.s_[3:own], axis=1))
        return direct + _mirrored(image, round(-2 * self.plan.levels.origin))

    def _aim_at(self, target: float, estimate: Estimate) -> None:
        """Errors fall as one over the root of the effort. A side that has met the target gets no more."""
        made = {side: sum(block.steps for block in own) for side, own in self.blocks.items()}
        goals, needed = {}, {}
        for side in made:
            half = -side if HEATING in made else 0
            errors = estimate.ln_g_err[estimate.aimed(estimate.levels, half)]
            factor = (errors.max(initial=0) / target) ** 2 if estimate.complete(half) else 0
            if estimate.complete(half) and factor <= 1:
                goals[side] = needed[side] = made[side]
                continue
            factor = factor or max((np.quantile(errors, 0.95) / target) ** 2 if len(errors) else 0, 2)
            needed[side] = made[side] * factor
            # A far goal is approached with care, since the errors that point to it are uncertain.
            goals[side] = int(made[side] * np.clip(min(1.1 * factor, 2 + factor / 2), 1.25, MOST_GROWTH))
        if HEATING in goals and goals[COOLING] > made[COOLING]:
            goals[HEATING] = min(goals[HEATING], int(HEATING_SHARE * goals[COOLING]))
        self.goals, self.target_met = goals, estimate.worst_error() <= target
        if not self.target_met and all(goals[side] <= made[side] for side in made):
            self.goals = {side: 2 * steps for side, steps in made.items()}
        self.expected = min(self.choice.budget, self.choice.pilot + sum(needed.values()))
        self.foreseen = True

    def sample(self) -> Sample:
        plan, problem, heated = self.plan, self.plan.problem, self.blocks.get(HEATING, [])
        # A few heated populations would carry the levels next to T = ∞, and so spoil the normalisation.
        blocks = self.blocks[COOLING] + heated * (len(heated) >= FIRST_ROUND // 2)
        whole = total([block.counts for block in blocks])
        # Weights matter only within a level. Scaled to a mean of 1 there, counts stay numbers of proposals.
        factors = whole.samples / np.where(whole.samples > 0, whole.moments[:, 0], 1)
        scaled = [
            b.counts.scaled(factors[b.counts.first - whole.first :][: len(b.counts.rows)]) for b in blocks
        ]
        lowest = min(whole.lowest, plan.lowest_known, *(pilot.lowest for pilot in self.pilots.values()))
        extras = {
            "seen": np.array([plan.levels.index(lowest)]),
            "effort": np.array([block.steps / block.populations for block in blocks]),
            "first_order": self._first_order(),
        }
        return Sample(
            plan.spectrum,
            plan.method,
            scaled,
            len(blocks),
            extras,
            POPULATION,
            self.choice.reason,
            self.proposals,
            problem.offset + problem.unit * lowest,
            problem.offset + problem.unit * whole.lowest,
        )

    def _first_order(self) -> np.ndarray:
        """The levels below and above which an anneal may have missed a phase."""
        levels, ends = self.plan.levels, {side: pilot.first_order() for side, pilot in self.pilots.items()}
        if HEATING not in ends:
            ends[HEATING] = None if (cold := ends[COOLING]) is None else -cold
        return np.array([-s * math.inf if end is None else levels.index(end) for s, end in ends.items()])


def _too_many(blocks: list[Block], side: int) -> bool:
    entries = sum(len(block.counts.counts) for block in blocks)
    return len(blocks) > (FEWEST_BLOCKS[side] if entries > MOST_ENTRIES else BLOCKS)


def _share(side: int) -> float:
    return HEATING_SHARE if side == HEATING else 1.0


def _mirrored(counts: Counts, axis: int) -> Counts:
    """With level k in the place of level `axis` − k."""
    tables = {name: getattr(counts, name)[::-1] for name in PER_LEVEL}
    starts = counts.starts[-1] - counts.starts[::-1]
    return Counts(axis - counts.rows[-1], starts, -counts.jumps[::-1], counts.counts[::-1], **tables)
