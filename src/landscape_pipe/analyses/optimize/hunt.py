"""How `auto` reaches a given target as soon as it can, if the user gives no length.

Nobody knows beforehand which method or length that takes. So all entrants make runs in rounds, at equal cost,
and each round costs twice as much as the one before. The first runs among which one reaches the target are
the result. If none does, the hunt ends when runs agree on a higher energy, or when the budget is spent.
Runs from the user's `start` may agree only because they cannot leave it, so random starts then take over.
"""

import dataclasses
import math
from dataclasses import dataclass
from typing import NamedTuple, Self

from landscape_pipe.analyses import starts
from landscape_pipe.analyses.optimize.batches import Batch, batches_of
from landscape_pipe.analyses.optimize.contest import (
    AGREEING_SHARE,
    BUDGET_SECONDS,
    DEFAULT_RUNS,
    FEWEST_SWEEPS,
    Contest,
    Turn,
    entrants_for,
)
from landscape_pipe.analyses.optimize.optimiser import Optimiser
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.analyses.optimize.shared_keys import SharedKeys
from landscape_pipe.analyses.optimize.target import Target
from landscape_pipe.problems.instance import Loadable

GROWTH = 2  # of the cost, from round to round
FIRST_SECONDS = 0.015  # of a method's runs in the first round; less would be mostly overhead
DEAR_RUN_SECONDS = 0.02  # a method whose usual run costs more, and is made by itself, ...
FEW_RUNS = 1  # ... makes only so many in the place of `DEFAULT_RUNS`, which are longer for that
FEWEST_AGREEING = 8  # runs


class Catch(NamedTuple):
    """A turn that may become the result."""

    turn: Turn
    is_hit: bool
    """Whether one of its runs has reached the target."""


@dataclass(frozen=True)
class Hunt(Contest):
    """The state of a hunt between two rounds. Its costs are those with the default number of runs."""

    target: float
    turn_seconds: float = 0.0
    """The cost of each method's runs in the next round."""
    round: int = 1
    """The next, as `entrants` count them. A method that would need more than its turn sits out anyway."""
    spent: float = 0.0
    """The cost of the rounds so far, in seconds."""
    best: Catch | None = None
    """The runs that have got lowest."""
    is_over: bool = False

    @classmethod
    def begin(cls, source: Loadable, seed: int, options: SharedKeys) -> Self:
        """Set up the first round. Its runs are short, unless the usual ones cost next to nothing.

        Args:
            source: The instance.
            seed: The study's.
            options: The user's, with a target.

        Returns:
            The hunt.
        """
        assert options.target is not None
        entrants = entrants_for(source.load().problem, options)
        entrants.pop("parallel-tempering", None)  # it cannot make few long runs, and is too slow with many
        keys = SharedKeys(runs=options.runs).model_copy(update={"start": options.start})
        hunt = cls(source, seed, keys, entrants, options.target)
        leader = hunt.prepared(hunt.leader)
        usual = hunt._width(leader) * hunt.seconds(leader)
        shortest = hunt._width(leader) * hunt.seconds(leader.lasting(FEWEST_SWEEPS))
        return dataclasses.replace(hunt, turn_seconds=min(usual, max(shortest, FIRST_SECONDS)))

    def batches(self) -> list[Batch]:
        """Plan the next round.

        Returns:
            Its runs, by method; none if the hunt is over.
        """
        if self.is_over:
            return []
        batches = []
        for name in [name for name, first_round in self.entrants.items() if first_round <= self.round]:
            optimiser = self.prepared(name)
            width = self._width(optimiser)
            optimiser = self.costing(optimiser, self.turn_seconds / width)
            if optimiser.schedule.sweeps >= FEWEST_SWEEPS or name == self.leader:
                count = math.ceil(self.keys.runs * width / DEFAULT_RUNS)
                batches += batches_of(self.source, self.seed, optimiser, range(count))
        start = starts.state(self.source.load(), self.keys.start)
        return [dataclasses.replace(batch, start=start) for batch in batches]

    def after(self, batches: list[Batch], finished: list[list[Run]]) -> Self:
        """Judge a round.

        Args:
            batches: As they were planned.
            finished: The runs of each.

        Returns:
            The hunt before its next round.
        """
        turns = self.turns(batches, finished).values()
        target = Target.given(self.problem, self.target, self.request.tolerance)
        catches = [Catch(turn, is_hit=turn.count_at(target) > 0) for turn in turns]
        best = min([*catches, self.best] if self.best else catches, key=_standing)

        goal = self.agreement(min(best.turn.energies))
        is_agreed = any(
            turn.count_at(goal) >= max(AGREEING_SHARE * len(turn.runs), FEWEST_AGREEING) for turn in turns
        )
        cost = self.turn_seconds * len(turns)
        spent = self.spent + cost
        is_stuck = is_agreed and self.keys.start is not None
        return dataclasses.replace(
            self,
            keys=SharedKeys(runs=self.keys.runs) if is_stuck else self.keys,
            turn_seconds=GROWTH * self.turn_seconds,
            round=self.round + 1,
            spent=spent,
            best=best,
            is_over=best.is_hit or (is_agreed and not is_stuck) or spent + GROWTH * cost > BUDGET_SECONDS,
        )

    def outcome(self) -> Catch:
        """Give the result, once `batches` plans no more.

        Returns:
            The best runs, under the name "auto".
        """
        assert self.best
        turn, is_hit = self.best
        return Catch(turn._replace(optimiser=dataclasses.replace(turn.optimiser, method="auto")), is_hit)

    def _width(self, optimiser: Optimiser) -> int:
        """How many runs a method makes in a round, if the user asks for the default number."""
        is_dear = not optimiser.together and self.seconds(optimiser) > DEAR_RUN_SECONDS
        return FEW_RUNS if is_dear else DEFAULT_RUNS


def _standing(catch: Catch) -> tuple[float, int]:
    """Hits are all as good as each other, and among equals the more runs are the better."""
    return -math.inf if catch.is_hit else min(catch.turn.energies).value, -len(catch.turn.runs)
