"""How `auto` chooses a method and a length, if the user gives no length and there is no `hunt`.

It holds a race in rounds. In each, every method makes a few runs of equal cost, and each round costs four
times as much as the one before. The race ends as soon as half the runs of one method agree on the lowest
energy so far. That method then makes the real runs, at that length. If none ever do, the method that led in
the last round gets what is left of the budget.

The runs of the race are not reported, since a result that ends a race is luckier than others.
"""

import dataclasses
from dataclasses import dataclass
from typing import Self

import numpy as np

from landscape_pipe.analyses.optimize.batches import Batch, batches_of
from landscape_pipe.analyses.optimize.contest import (
    AGREEING_SHARE,
    BUDGET_SECONDS,
    DEFAULT_RUNS,
    FEWEST_SWEEPS,
    Contest,
    entrants_for,
)
from landscape_pipe.analyses.optimize.methods import auto
from landscape_pipe.analyses.optimize.request import Choice
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.analyses.optimize.shared_keys import SharedKeys
from landscape_pipe.analyses.optimize.target import Target
from landscape_pipe.problems.instance import Loadable
from landscape_pipe.problems.rounding import Energy

GROWTH = 4  # of the cost of a run, from round to round
LONGEST_RUN_SECONDS = 0.6  # in a round
RUNS = 16  # of a method in a round, unless more take no longer
FIRST_RUN = 2**20  # the number of the first of them, beyond those of any real run
DEAREST_TURN_SECONDS = 10.0  # a method whose runs would take longer together sits out, unless it leads
FINALISTS = 2  # the last method of a round leaves the race, unless there are only so many
JUDGED_SHARE = 1 / 4  # of its runs, the lowest, by whose mean a method is ranked


@dataclass(frozen=True)
class Race(Contest):
    """The state of a race between two rounds."""

    target: float | None
    """The user's. Runs that reach it agree."""
    run_seconds: float
    """The cost of a run in the next round."""
    rounds: int = 0
    """Held so far."""
    raced: frozenset[str] = frozenset()
    """The methods that have run in those."""
    spent: float = 0.0
    """The cost of their runs, in seconds."""
    lowest: Energy | None = None
    """That any of their runs found."""
    agreed: Choice | None = None
    """Set once half the runs of a method have agreed."""

    @classmethod
    def begin(cls, source: Loadable, seed: int, options: SharedKeys) -> Self:
        """Set up the first round, in which a run costs as much as one of the first entrant does by default.

        Args:
            source: The instance.
            seed: The study's.
            options: The user's. Runs of the race begin at random, since all would agree on a good `start`.

        Returns:
            The race.
        """
        race = cls(
            source, seed, SharedKeys(), entrants_for(source.load().problem, options), options.target, 0.0
        )
        return dataclasses.replace(race, run_seconds=race.seconds(race.prepared(race.leader)))

    def batches(self) -> list[Batch]:
        """Plan the next round.

        Returns:
            Its runs, by method; none if the race is over.
        """
        if self.agreed or self.run_seconds > LONGEST_RUN_SECONDS:
            return []
        batches = []
        for name in [name for name, first_round in self.entrants.items() if first_round <= self.rounds]:
            optimiser = self.costing(self.prepared(name), self.run_seconds)
            count = max(optimiser.runs_for_one(optimiser.walked(self.problem)), RUNS)
            is_worthwhile = (
                optimiser.schedule.sweeps >= FEWEST_SWEEPS
                and count * self.run_seconds <= DEAREST_TURN_SECONDS
            )
            if is_worthwhile or name == self.leader:
                batches += batches_of(self.source, self.seed, optimiser, range(FIRST_RUN, FIRST_RUN + count))
        return batches

    def after(self, batches: list[Batch], finished: list[list[Run]]) -> Self:
        """Judge a round.

        Args:
            batches: As they were planned.
            finished: The runs of each.

        Returns:
            The race before its next round.
        """
        turns = self.turns(batches, finished)
        lowest = min(min(turn.energies) for turn in turns.values())
        lowest = min(lowest, self.lowest or lowest)
        goal = self._goal(lowest)
        agreeing = {name: turn.count_at(goal) / len(turn.runs) for name, turn in turns.items()}

        def standing(name: str) -> tuple[float, float]:
            energies = sorted(turns[name].energies)
            judged = energies[: int(JUDGED_SHARE * len(energies))]
            return float(np.mean([max(energy.value, goal.energy) for energy in judged])), -agreeing[name]

        ranked = sorted(turns, key=standing)
        surest = max(ranked, key=agreeing.__getitem__)
        sweeps = turns[surest].optimiser.schedule.sweeps
        leaving = ranked[-1] if len(ranked) > FINALISTS else None
        staying = [name for name in [*ranked, *self.entrants] if name != leaving]
        return dataclasses.replace(
            self,
            entrants={name: self.entrants[name] for name in staying},
            run_seconds=GROWTH * self.run_seconds,
            rounds=self.rounds + 1,
            raced=self.raced.union(turns),
            spent=self.spent + self.run_seconds * sum(map(len, finished)),
            lowest=lowest,
            agreed=Choice(surest, sweeps, is_agreed=True) if agreeing[surest] >= AGREEING_SHARE else None,
        )

    def outcome(self) -> Choice:
        """Give the outcome, once `batches` plans no more.

        Returns:
            The method and its length. If there was no round, that is at least its default length.
        """
        if self.agreed:
            return self.agreed
        name, left = self.leader, BUDGET_SECONDS - self.spent
        if "genetic" not in self.raced:  # the problem is too large for that, but the real runs are longer
            timed = dataclasses.replace(self.request, options=SharedKeys(seconds=left))
            name = "genetic" if auto.suits_genetic(timed) else name
        sweeps = self.costing(self.prepared(name), left / DEFAULT_RUNS).schedule.sweeps
        if name == self.leader and not self.rounds:
            sweeps = max(sweeps, self.prepared(name).schedule.sweeps)
        return Choice(name, sweeps, is_agreed=False)

    def _goal(self, lowest: Energy) -> Target:
        """What a run must reach in order to agree."""
        if self.target is not None and self.target >= lowest.value:
            return Target.given(self.problem, self.target, self.request.tolerance)
        return self.agreement(lowest)
