"""A few walkers at one temperature, watched over ever longer stretches until their slowest mode is found.

A stretch is a fixed number of looks at each walker's state. It can time a mode only if τ lies between the
interval from one look to the next and a small part of the whole stretch. τ is not known beforehand, so the
interval starts at a quarter of a sweep and grows from stretch to stretch. Memory stays the same however slow
the mode is. `slow_mode` analyses each stretch.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from landscape_pipe.analyses.relaxation.series import start_walker
from landscape_pipe.analyses.relaxation.slow_mode import Mode, slowest
from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.deadline import NEVER, Deadline
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.walkers import metropolis
from landscape_pipe.problems.base import Problem

LOOKS = 1024  # at each walker in a stretch
FEWEST_LOOKS = 256  # in a last stretch that the allowed steps cut short
LONGER = 4  # each stretch than the one before
MOST_LABELS = 128  # variables of a state that are looked at, evenly spread
LEAST_SHARE = 1 / 100  # of the steps that the longest stretch must have, since a slow mode may be rare
SHORT_MODE = 3  # intervals of the next stretch; a τ within so many needs no longer one
SAME_MODE = 2  # the factor by which τ may grow from one stretch to the next and still be the same mode
FIRST_STRIDE = 1 << 20  # steps between two glances at the clock


@checkpointed
@dataclass
class SlowModeSearch:
    """The walkers at one temperature, and what they have shown so far."""

    walkers: list[Walker]
    burnt: int = 0
    """The steps of each walker's burn-in so far."""
    modes: list[Mode] = field(default_factory=list)
    """What each finished stretch showed."""
    labels: np.ndarray | None = None
    """The states seen in the current stretch, over (walker, look, variable)."""
    steps: int = 0
    """The steps of each walker after the burn-in."""
    result: Mode | None = None
    """None until the search has ended."""
    allowed: int = 0
    """The steps that a stretch may have."""

    @property
    def looks(self) -> int:
        """The looks at each walker in the current stretch so far."""
        return 0 if self.labels is None else self.labels.shape[1]


def begin(problem: Problem, stream: str, temperature: float, walkers: int) -> SlowModeSearch:
    """Begin a search with walkers at random states.

    Args:
        problem: To walk on.
        stream: The instance's random stream.
        temperature: In physical units.
        walkers: How many.

    Returns:
        The search before its burn-in.
    """
    return SlowModeSearch(
        [start_walker(problem, stream, "slow mode", number, temperature) for number in range(walkers)]
    )


def advance(
    problem: Problem,
    search: SlowModeSearch,
    temperature: float,
    burn_in: int,
    steps: int,
    deadline: Deadline = NEVER,
) -> None:
    """Continue a search until it has a result, or the deadline has passed.

    Args:
        problem: To walk on.
        search: Changed in place.
        temperature: In physical units.
        burn_in: The steps of each walker before the first stretch.
        steps: The most that a walker may make in one stretch.
        deadline: When to stop.
    """
    beta = problem.unit / temperature
    first_interval = max(problem.size // 4, 1)
    search.result = None
    search.allowed = steps
    for stride in deadline.strides(FIRST_STRIDE):
        interval = first_interval * LONGER ** len(search.modes)
        wanted_looks = min(steps // interval, LOOKS)
        if search.burnt < burn_in:
            length = min(stride, burn_in - search.burnt)
            for walker in search.walkers:
                metropolis.walk(problem, walker, beta, length)
            search.burnt += length
        elif wanted_looks < FEWEST_LOOKS or _is_settled(search.modes, interval, steps):
            search.result = _best_estimate(search.modes)
            return
        elif search.labels is None or search.looks < wanted_looks:
            looks_in_stride = max(stride // max(interval, problem.size), 1)
            _look(problem, search, beta, interval, min(looks_in_stride, wanted_looks - search.looks))
        elif search.looks < LOOKS:
            # The steps cut this stretch short. It stays open, so that a longer run can complete it.
            search.result = _best_estimate([*search.modes, slowest(search.labels, interval)])
            return
        else:
            search.modes = [*search.modes, slowest(search.labels, interval)]
            search.labels = None


def _look(problem: Problem, search: SlowModeSearch, beta: float, interval: int, looks: int) -> None:
    """Walk on for so many looks, and add the states to the current stretch."""
    seen = []
    for walker in search.walkers:
        labels = problem.space.labels(metropolis.states(problem, walker, beta, interval, looks))
        _, size = labels.shape
        watched = np.linspace(0, size - 1, min(size, MOST_LABELS)).astype(int)
        seen.append(labels.take(watched, axis=1))
    new = np.array(seen)
    search.labels = new if search.labels is None else np.concatenate([search.labels, new], axis=1)
    search.steps += looks * interval


def _is_settled(modes: list[Mode], next_interval: int, steps: int) -> bool:
    """Whether the last stretch was long enough, and either timed a short mode or saw none."""
    if not modes:
        return False
    last = modes[-1]
    is_timed_and_short = last.error > 0 and last.tau <= SHORT_MODE * next_interval
    last_length = LOOKS * next_interval / LONGER
    return (is_timed_and_short or math.isnan(last.tau)) and last_length >= LEAST_SHARE * steps


def _best_estimate(modes: list[Mode]) -> Mode:
    """The longest stretch that saw a mode decides, unless the one before timed the same mode better."""
    if not modes:  # the steps did not suffice for one stretch
        return Mode(math.inf)
    seen = [mode for mode in modes if not math.isnan(mode.tau)]
    if not seen:
        return Mode(math.nan)
    if len(seen) > 1:
        before, last = seen[-2:]
        before_is_better = before.error > 0 and not last.error < before.error  # the last may have no error
        if before_is_better and last.tau < SAME_MODE * before.tau:
            return before
    return seen[-1]
