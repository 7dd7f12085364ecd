"""Self-adapting parQ: a few long walkers, in rounds at fixed weights set from all counts so far."""

import math
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from landscape_pipe.identity import generator
from landscape_pipe.problems.base import Problem
from landscape_pipe.science.density.plan import ANNEAL_STAGES, ROUNDS_PER_DOUBLING, Plan
from landscape_pipe.science.density.tally import Tally
from landscape_pipe.science.density.weights import Weights, adapted, canonical
from landscape_pipe.walkers.counting import Counter
from landscape_pipe.walkers.walker import Walker, strides

WALKER_GROUPS = 8  # more walkers than this share their jackknife blocks


@dataclass(frozen=True)
class Leg:
    """One walker's part in one round, as far as it has got."""

    walker: Walker
    marks: np.ndarray
    steps: int = 0
    tally: Tally | None = None


def walk(
    problem: Problem,
    plan: Plan,
    number: int,
    weights: Weights,
    leg: Leg,
    steps: int,
    deadline: float = math.inf,
) -> Leg:
    """Continue `leg` of round `number` until it has `steps` steps, or the deadline has passed."""
    walker, done = leg.walker.copy(), leg.steps
    counter = Counter(plan.levels, math.ceil(plan.scales.largest_step / plan.levels.width))
    counter.marks[:] = leg.marks
    if leg.tally:
        leg.tally.restore(counter)
    else:
        walker.refresh(problem, plan.scales.step / 100)
    for stride in strides(deadline):
        stop = min(done + stride, steps)
        if number == 0:
            walker = _anneal(problem, plan, walker, counter, done, stop)
        else:
            counter.walk(problem, walker, weights, done, stop, plan.survey_every)
        done = stop
        if done == steps:
            break
    return Leg(walker, counter.marks, done, Tally.of(counter))


def _anneal(problem: Problem, plan: Plan, walker: Walker, counter: Counter, start: int, stop: int) -> Walker:
    """Cool from T = ∞, then do the same from a new state with negative temperatures."""
    scales, length = plan.scales, plan.anneal // (2 * ANNEAL_STAGES)
    hot = ANNEAL_STAGES // 4
    betas = np.concatenate(
        [
            np.linspace(0, 1 / scales.step, hot, endpoint=False),
            np.geomspace(1 / scales.step, 1 / scales.cold, ANNEAL_STAGES - hot),
        ]
    )
    betas = np.concatenate([betas, -betas]) * plan.levels.width
    while start < stop:
        stage = start // length
        if start == ANNEAL_STAGES * length:
            walker = Walker.start(problem, generator(walker.rng))
        until = min(stop, (stage + 1) * length)
        counter.walk(problem, walker, canonical(betas[stage]), start, until, 0)
        start = until
    return walker


class Ledger:
    """The finished rounds of one instance.

    Counts are kept in blocks for the jackknife, by walker and time. Whenever rounds double in length,
    neighbouring blocks merge, so there are never more than a few for each walker.
    """

    def __init__(self, problem: Problem, plan: Plan, walkers: int, stream: str) -> None:
        self.problem, self.plan, self.walkers, self.stream = problem, plan, walkers, stream
        self.rounds = 0
        self.proposals = 0
        self.anneal: Tally
        self.total: Tally | None = None
        self.periods: list[list[Tally]] = []
        self._last: list[Leg] = []

    @property
    def blocks(self) -> list[Tally]:
        return [block for period in self.periods for block in period]

    def steps(self, budget: int) -> int:
        """Of each walker in the next round, if each may make `budget` in all."""
        return min(self.plan.length(self.rounds), budget - self.proposals // self.walkers)

    def opening(self, walker: int) -> Leg:
        """Where a walker starts the next round."""
        if self.rounds > 1:
            return self._last[walker]
        rng = generator(self.stream, "parq", walker, self.rounds)
        return Leg(Walker.start(self.problem, rng), np.zeros(2, np.int64))

    def weights(self) -> Weights:
        """For the next round."""
        return adapted(self.anneal, self.total) if self.rounds else canonical(0.0)

    def add(self, legs: list[Leg]) -> None:
        """Enter the next round, with one leg for each walker."""
        tallies = [leg.tally for leg in legs if leg.tally]
        groups = [reduce(add, tallies[k::WALKER_GROUPS]) for k in range(min(len(tallies), WALKER_GROUPS))]
        if self.rounds == 0:
            self.anneal = reduce(add, groups)
        else:
            if len(self.periods) == 2 * ROUNDS_PER_DOUBLING:
                pairs = zip(self.periods[::2], self.periods[1::2], strict=True)
                self.periods = [list(map(add, early, late)) for early, late in pairs]
            self.periods.append(groups)
            self.total = reduce(add, [self.total, *groups] if self.total else groups)
        self._last = [Leg(leg.walker, leg.marks) for leg in legs]
        self.proposals += sum(leg.steps for leg in legs)
        self.rounds += 1
