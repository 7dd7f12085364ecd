"""The search for low states that follows a walk, as work units."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.identity import digest, generator
from landscape_pipe.core.work import Advance, Context, Future, Part, Tasks, WorkUnit
from landscape_pipe.problems.instance import Instance
from landscape_pipe.sampling import low_states
from landscape_pipe.sampling.low_states import LowState
from landscape_pipe.sampling.probe import Scales
from landscape_pipe.sampling.round_tasks import WalkSoFar

VERSION = 1  # raise when a change alters what the search finds
SEARCH_SHARE = 0.15  # of the walk's estimated cost
SHARE_SECONDS, MOST_SHARES = 4.0, 256  # a long search is shared out among tasks
GUESSING_SECONDS = 1.0


@checkpointed
@dataclass
class SearchProgress:
    """How many attempts a search has made, and the lowest state of each kind."""

    attempts: int = 0
    found: list[LowState] = field(default_factory=list)


@dataclass(frozen=True)
class Search(WorkUnit[SearchProgress, list[LowState]]):
    """One task's share of the anneals and tabu searches. The first share also makes the guesses."""

    instance: Instance
    seed: int
    scales: Scales
    share: int
    seconds: float

    @property
    def name(self) -> str:
        return digest("search", VERSION, self.instance.fingerprint, self.seed, self.share)

    def overshoots(self, saved: SearchProgress) -> str:
        count = len(low_states.attempts(self.instance.problem, self.seconds))
        return str(count) if saved.attempts > count else ""

    def advance(
        self, saved: SearchProgress | None, context: Context
    ) -> Advance[SearchProgress, list[LowState]]:
        problem, stream = self.instance.problem, self.instance.stream(self.seed)
        attempts, progress = low_states.attempts(problem, self.seconds), saved or SearchProgress()
        before = progress.attempts
        if not saved and self.share == 0:
            progress.found = low_states.guessed_minima(
                problem, self.scales.rounding, stream, GUESSING_SECONDS
            )
        for number in range(before, len(attempts)):
            rng = generator(stream, "search", self.share, number)
            low = low_states.make_attempt(problem, self.scales, attempts[number], progress.found, rng)
            progress = SearchProgress(number + 1, low_states.lowest_of_each_kind([*progress.found, low]))
            if context.deadline.passed:
                break
        result = progress.found if progress.attempts == len(attempts) else None
        return Advance(progress, result, changed=progress.attempts > before)


@dataclass(frozen=True)
class SearchPlan:
    """The search that follows the walks on one instance."""

    instance: Instance
    seed: int
    scales: Scales
    walk_seconds: float
    """What the walks have cost, by a fixed estimate."""
    known: Sequence[np.ndarray] = ()
    """The low states that the user has given."""

    def shares(self) -> list[Search]:
        """Share the search out.

        Returns:
            A work unit for each task.
        """
        seconds = SEARCH_SHARE * self.walk_seconds
        each = max(SHARE_SECONDS, seconds / MOST_SHARES)
        count = min(max(math.ceil(seconds / each), 1), MOST_SHARES)
        return [
            Search(self.instance, self.seed, self.scales, k, min(each, seconds - k * each))
            for k in range(count)
        ]

    def with_known(self, found: Iterable[Sequence[LowState]]) -> list[LowState]:
        """Join what the search has found with the states that the user knows.

        Args:
            found: By each share.

        Returns:
            The lowest of each kind that was found, and the minimum below each known state; by rising energy.
        """
        problem, rounding = self.instance.problem, self.scales.rounding
        states = low_states.lowest_of_each_kind(low for share in found for low in share)
        states += [
            low_states.minimum_below(problem, rounding, state, low_states.KNOWN) for state in self.known
        ]
        return sorted(states, key=lambda low: low.energy)


Planner: TypeAlias = Callable[[list[WalkSoFar]], SearchPlan]
"""Plans the search, within a task, from walks that have ended or paused."""


async def run(
    tasks: Tasks, planner: Planner, walks: list[Future[WalkSoFar]], part: Part
) -> list[Future[list[LowState]]]:
    """Search an instance for low states.

    Args:
        tasks: Where to run the search.
        planner: The analysis's.
        walks: Those on the instance.
        part: Under which the progress is told.

    Returns:
        What each share has found.
    """
    shares = await tasks.call("search", _shares, planner, walks)
    return [found async for piece in tasks.complete_each("search", shares, part) for found in piece]


def _shares(planner: Planner, walks: list[WalkSoFar]) -> list[Search]:
    return planner(walks).shares()
