"""The search for low states that follows a walk, as work units."""

import math
from dataclasses import dataclass, field

from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.identity import digest, generator
from landscape_pipe.core.work import Advance, Context, Future, Part, Tasks, WorkUnit
from landscape_pipe.problems.instance import Instance
from landscape_pipe.sampling import low_states
from landscape_pipe.sampling.low_states import LowState
from landscape_pipe.sampling.probe import Scales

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


def searches(instance: Instance, seed: int, scales: Scales, walk_seconds: float) -> list[Search]:
    """Plan the search that follows a walk.

    Args:
        instance: The one that was walked.
        seed: The study's.
        scales: From its probe.
        walk_seconds: What the walk has cost, by a fixed estimate.

    Returns:
        The shares of the search, one for each task.
    """
    seconds = SEARCH_SHARE * walk_seconds
    each = max(SHARE_SECONDS, seconds / MOST_SHARES)
    count = min(max(math.ceil(seconds / each), 1), MOST_SHARES)
    return [Search(instance, seed, scales, k, min(each, seconds - k * each)) for k in range(count)]


async def run(tasks: Tasks, shares: Future[list[Search]], part: Part) -> list[Future[list[LowState]]]:
    """Complete a search.

    Args:
        tasks: Where to run it.
        shares: From `searches`.
        part: Under which the progress is told.

    Returns:
        What each share has found.
    """
    return [found async for piece in tasks.complete_each("search", shares, part) for found in piece]
