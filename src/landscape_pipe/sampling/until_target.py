"""Rounds of independent populations, until a target is met or the budget is spent.

The populations form a fixed sequence, which target and budget only cut off; so a run can be extended. Later
populations get more sweeps, since a glass gains more from longer anneals than from further ones.
"""

import copy
from abc import abstractmethod
from collections.abc import Mapping
from typing import NamedTuple, Self

from landscape_pipe.sampling.annealer import COOLING
from landscape_pipe.sampling.rounds import PlanType, Rounds, Segment, State

TASK_SECONDS = (
    4.0  # from which on a population grows no longer, so that a large budget has work for many cores
)


def effort_of(number: int, per_doubling: int, longest: float) -> float:
    """Find the sweeps of a population, relative to the pilot's.

    Args:
        number: Its place in the sequence, from 0.
        per_doubling: After how many populations the effort doubles.
        longest: The effort at which that ends.

    Returns:
        min(2^⌊number / per_doubling⌋, longest).
    """
    return min(2.0 ** min(number // per_doubling, 60), longest)


class _Waiting(NamedTuple):
    side: int
    segment: Segment


class RoundsUntilTarget(Rounds[PlanType, State]):
    """Each round takes populations from the sequence until it has reached a goal of proposals.

    A walk may have a sequence for each side, cooling and heating. The dicts here are by side. A subclass
    sets up what `segment` and `cost` need, and then calls `begin`.
    """

    piecewise = True

    def begin(self, first_round: int, has_target: bool, shares: Mapping[int, float] | None = None) -> None:
        """Plan the first round.

        Args:
            first_round: The populations of each side in it.
            has_target: If not, the whole budget is one round.
            shares: The relative effort of each side. By default there is only cooling.
        """
        self._first_round, self._has_target = first_round, has_target
        self._shares = dict(shares or {COOLING: 1.0})
        self.populations = dict.fromkeys(self._shares, 0)
        """How many have been entered."""
        self.made = dict.fromkeys(self._shares, 0)
        """Their proposals."""
        self.first_goals = {
            side: sum(self.cost(side, number) for number in range(first_round)) for side in self._shares
        }
        self.goals = self.first_goals
        """The proposals that each side should have made at the end of the next round."""
        self.foreseen = not has_target
        self._is_budget_spent = False
        self._waiting = self._plan_round()

    @abstractmethod
    def cost(self, side: int, number: int) -> int:
        """Count the proposals of a whole population.

        Args:
            side: `COOLING` or `HEATING`.
            number: Its place in the sequence of that side.

        Returns:
            Their number.
        """

    @abstractmethod
    def segment(self, side: int, number: int, most: int) -> Segment[PlanType, State] | None:
        """Describe the work of one population.

        Args:
            side: `COOLING` or `HEATING`.
            number: Its place in the sequence of that side.
            most: The proposals that are left in the budget.

        Returns:
            The segment, which may be cut short to fit; or None if nothing useful fits.
        """

    @abstractmethod
    def enter(self, side: int, state: State) -> None:
        """Add a finished population to the results. Attributes must be replaced, not changed in place.

        Args:
            side: `COOLING` or `HEATING`. `populations[side]` is still this population's number.
            state: Its final state.
        """

    @abstractmethod
    def review(self) -> None:
        """Set `target_met` at the end of a round. It may also set `goals`, by default to twice the work."""

    def segments(self) -> list[Segment[PlanType, State]]:
        return [waiting.segment for waiting in self._waiting]

    def after(self, states: list[State]) -> Self:
        later = copy.copy(self)
        later.populations, later.made = dict(self.populations), dict(self.made)
        for (side, _), state in zip(self._waiting, states, strict=False):
            later.enter(side, state)
            later.populations[side] += 1
            later.made[side] += state.steps
            later.proposals += state.steps
        later._waiting = self._waiting[len(states) :]
        if self._has_target and not later._waiting:
            later.goals = {side: 2 * made + self.first_goals[side] for side, made in later.made.items()}
            later.review()
            if not (later.target_met or later._is_budget_spent):
                later._waiting = later._plan_round()
        return later

    def _plan_round(self) -> list[_Waiting]:
        """Take populations until all goals or the budget are reached."""
        left = self.budget - self.proposals
        numbers, made = dict(self.populations), dict(self.made)

        def lead(side: int) -> float:
            """The first round of each side is made in one piece. Later, the side that is behind goes next."""
            return made[side] / self._shares[side] if numbers[side] >= self._first_round else 0

        planned = []
        while sides := [side for side in made if made[side] < self.goals[side] or not self._has_target]:
            side = min(sides, key=lead)
            segment = self.segment(side, numbers[side], left)
            if segment:
                planned.append(_Waiting(side, segment))
            if not segment or segment.steps < self.cost(side, numbers[side]):
                self._is_budget_spent = True
                break
            left -= segment.steps
            made[side] += segment.steps
            numbers[side] += 1
        return planned
