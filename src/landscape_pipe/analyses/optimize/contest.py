"""What the `race` and the `hunt` of `auto` share: the methods that compete, their costs, and who agrees.

All costs are estimates by fixed rules, never readings of the clock, so the outcome is reproducible.
"""

import bisect
import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landscape_pipe.analyses.optimize.batches import Batch
from landscape_pipe.analyses.optimize.methods import OPTIMISERS, auto
from landscape_pipe.analyses.optimize.optimiser import Optimiser
from landscape_pipe.analyses.optimize.request import Request
from landscape_pipe.analyses.optimize.runs import Run, minima_of
from landscape_pipe.analyses.optimize.shared_keys import SharedKeys
from landscape_pipe.analyses.optimize.target import Target
from landscape_pipe.core.limits import MOST_STEPS
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.instance import Loadable
from landscape_pipe.problems.rounding import Energy

BUDGET_SECONDS = 120.0  # for all that `auto` does with the default number of runs
DEFAULT_RUNS = SharedKeys.model_fields["runs"].default
FEWEST_SWEEPS = 100  # of a run; a method that can afford fewer sits out, unless it leads
AGREEING_SHARE = 1 / 2  # of a method's runs, that must end equally low for that to be taken as the optimum
CONTINUOUS_AGREEMENT = 1e-3  # of the typical |ΔE|, within which states of continuous variables agree


class Turn(NamedTuple):
    """The runs of one method in one round."""

    optimiser: Optimiser
    runs: list[Run]
    energies: list[Energy]
    """In which they have ended."""

    def count_at(self, goal: Target) -> int:
        """Count the runs that have got so low.

        Args:
            goal: The user's target, or that of `Contest.agreement`.

        Returns:
            Their number.
        """
        return int(goal.is_met_by(*np.transpose(self.energies)).sum())


@dataclass(frozen=True)
class Contest:
    """The methods that `auto` tries on one instance."""

    source: Loadable
    seed: int
    keys: SharedKeys
    """With which they are prepared."""
    entrants: dict[str, int]
    """The methods that are still in it, the leader first, with the round in which each enters."""

    @property
    def problem(self) -> Problem:
        """The instance's."""
        return self.source.load().problem

    @property
    def leader(self) -> str:
        """The first of the entrants."""
        return next(iter(self.entrants))

    @property
    def request(self) -> Request:
        """What each method is asked to do."""
        return Request(self.problem, self.source.load().stream(self.seed), self.keys)

    def prepared(self, name: str) -> Optimiser:
        """Prepare a method.

        Args:
            name: In the config.

        Returns:
            The optimiser, with its default length.
        """
        return OPTIMISERS[name].prepare(name, self.request)

    def seconds(self, optimiser: Optimiser) -> float:
        """Estimate what one run costs.

        Args:
            optimiser: A method at some length.

        Returns:
            CPU seconds.
        """
        return optimiser.seconds(optimiser.walked(self.problem))

    def costing(self, optimiser: Optimiser, seconds: float) -> Optimiser:
        """Find the shortest runs that cost so much.

        Args:
            optimiser: The method, at any length.
            seconds: Of one run.

        Returns:
            The method at that length.
        """
        walked = optimiser.walked(self.problem)
        lengths = range(1, int(MOST_STEPS) // 100)
        place = bisect.bisect_left(
            lengths, seconds, key=lambda sweeps: optimiser.lasting(sweeps).seconds(walked)
        )
        return optimiser.lasting(lengths[place])

    def turns(self, batches: list[Batch], finished: list[list[Run]]) -> dict[str, Turn]:
        """Evaluate a round.

        Args:
            batches: As they were planned.
            finished: The runs of each.

        Returns:
            The turn of each method.
        """
        turns: dict[str, Turn] = {}
        for batch, runs in zip(batches, finished, strict=True):
            turn = turns.setdefault(batch.optimiser.method, Turn(batch.optimiser, [], []))
            turn.runs.extend(runs)
            turn.energies.extend(map(self.problem.evaluate, minima_of(runs)))
        return turns

    def agreement(self, lowest: Energy) -> Target:
        """Tell what a run must reach in order to agree with others.

        Args:
            lowest: The lowest energy so far.

        Returns:
            That energy as a target. Runs that break hard clauses may meet it, since all states may.
        """
        request = self.request
        tolerance = (
            CONTINUOUS_AGREEMENT * request.step if self.problem.space.continuous else request.tolerance
        )
        return dataclasses.replace(Target.of(self.problem, lowest, tolerance), infeasible_from=np.inf)


def entrants_for(problem: Problem, options: SharedKeys) -> dict[str, int]:
    """List the methods that compete.

    Args:
        problem: The instance.
        options: The user's. With a `start`, only methods that heed it take part.

    Returns:
        See `Contest.entrants`.
    """
    return {
        name: first_round
        for name, first_round in auto.entrants(problem).items()
        if options.start is None or "start" in OPTIMISERS[name].reads
    }
