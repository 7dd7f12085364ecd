"""The finished rounds of one method on one instance, and what the method makes of them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import add

import numpy as np

from landscape_pipe.identity import generator
from landscape_pipe.problems.base import Problem
from landscape_pipe.science.density.legs import Leg, Orders
from landscape_pipe.science.density.plan import MOST_LANES, ROUNDS_PER_DOUBLING, Plan
from landscape_pipe.science.density.solver import Solution
from landscape_pipe.science.density.tally import Tally
from landscape_pipe.science.density.weights import Profile
from landscape_pipe.walkers.walker import Walker


@dataclass(frozen=True)
class Solved:
    """A method's ln g, and what it would be without each of the ledger's blocks."""

    levels: np.ndarray
    ln_g: np.ndarray
    without: np.ndarray
    doubted: np.ndarray | bool = False
    """Levels at which a check of the method's own fails."""
    systematic: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """A bias that ln g may have, if the method can gauge one."""


class Ledger(ABC):
    """Round 0 prepares, and its counts are set aside.

    Later counts are kept in blocks for the jackknife, by lane (walkers that never meet those of another
    lane) and by period. Whenever rounds double in length, neighbouring periods merge.
    """

    exact = False
    burn_in = False
    """Whether walkers need the first period to reach equilibrium, so that it is left out."""
    local = False
    """Whether walkers stay in their own ranges of energy, rather than making trips from T = ∞."""

    def __init__(self, problem: Problem, plan: Plan, stream: str) -> None:
        self.problem, self.plan, self.stream = problem, plan, stream
        self.rounds = self.proposals = 0
        self.opening_counts: Tally
        self.periods: list[list[Tally]] = []
        self.last: list[Leg] = []
        self._everything: Tally | None = None

    @abstractmethod
    def orders(self) -> list[Orders]:
        """For each walker of the next round."""

    @abstractmethod
    def solve(self) -> Solved: ...

    @property
    def walkers(self) -> int:
        """In the next round."""
        return self.plan.walkers if self.rounds else min(self.plan.lanes, MOST_LANES)

    def steps(self, budget: int) -> int:
        """Of each walker in the next round, if all together may make `budget`."""
        return min(self.plan.length(self.rounds), (budget - self.proposals) // self.walkers)

    def starts(self) -> list[Leg]:
        """Where the walkers begin the next round."""
        if self.rounds > 1:
            return self.last
        return [Leg.at(self.plan, [self.fresh(walker)]) for walker in range(self.walkers)]

    def fresh(self, *identity: int) -> Walker:
        return Walker.start(self.problem, generator(self.stream, self.plan.method, self.rounds, identity))

    def add(self, legs: list[Leg]) -> None:
        """Enter the next round, with one leg for each walker."""
        tallies, lanes = [leg.tally for leg in legs if leg.tally], min(self.plan.lanes, MOST_LANES)
        groups = [
            reduce(add, (t for walker, t in enumerate(tallies) if walker % self.plan.lanes % lanes == lane))
            for lane in range(lanes if tallies else 0)
        ]
        if self.rounds == 0:
            self.opening_counts = reduce(add, groups)
        elif groups:
            if len(self.periods) == 2 * ROUNDS_PER_DOUBLING:
                pairs = zip(self.periods[::2], self.periods[1::2], strict=True)
                self.periods = [list(map(add, early, late)) for early, late in pairs]
            self.periods.append(groups)
            self._everything = reduce(add, [self._everything, *groups] if self._everything else groups)
        self.last = [leg.onward() for leg in legs]
        self.proposals += sum(leg.steps for leg in legs)
        self.rounds += 1
        for derived in ("total", "profile"):
            vars(self).pop(derived, None)

    @property
    def counted(self) -> list[list[Tally]]:
        """The blocks that make up the estimate, by period and lane."""
        return self.periods[1:] if self.burn_in and len(self.periods) > 1 else self.periods

    @property
    def lowest(self) -> float:
        """The lowest raw energy visited after round 0."""
        return min(block.lowest for period in self.periods for block in period)

    @property
    def blocks(self) -> list[Tally]:
        return [block for period in self.counted for block in period]

    @cached_property
    def total(self) -> Tally:
        assert self._everything
        return reduce(add, self.blocks) if self.burn_in else self._everything

    @cached_property
    def opening_profile(self) -> Profile:
        """A rough ln g from round 0 alone, for what must stay the same in all later rounds."""
        return Profile.of(self.opening_counts, None)

    @cached_property
    def profile(self) -> Profile:
        """A rough ln g from all transitions so far, to steer by."""
        return Profile.of(self.opening_counts, self.total) if self.periods else self.opening_profile

    def solve_transitions(self) -> Solved:
        """The estimate from Q̃. Where Q̃ is not that of a reversible walk, it is doubted."""
        span = self.total.span()
        solution = Solution(self.total.matrix(span), self.problem.ln_states)
        influences, imbalances = zip(
            *(solution.review(block.matrix(span)) for block in self.blocks), strict=True
        )
        doubted = solution.unbalanced(np.array(imbalances))
        return Solved(
            solution.levels + span.start, solution.ln_g, solution.ln_g - np.array(influences), doubted
        )
