"""A few walkers at one temperature, watched over ever longer stretches until their slowest mode is found."""

import math
from dataclasses import dataclass, field

import numpy as np

from landscape_pipe.analyses.relaxation.series import start
from landscape_pipe.analyses.relaxation.slow_mode import Mode, slowest
from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.deadline import NEVER, Deadline
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.walkers import metropolis
from landscape_pipe.problems.base import Problem

LOOKS, FEWEST_LOOKS = 1024, 256  # at the states in a stretch, and in one that the steps cut short
LONGER = 4  # each stretch than the one before
MOST_LABELS = 128  # of a state, evenly spread
LEAST_SHARE = 1 / 100  # of the steps that the longest stretch must have, since a slow mode may be rare


@checkpointed
@dataclass
class SlowModeSearch:
    """The walkers so far."""

    walkers: list[Walker]
    burnt: int = 0
    modes: list[Mode] = field(default_factory=list)
    """Of each finished stretch."""
    labels: np.ndarray | None = None
    """Of the current one, over (walker, look, variable)."""
    steps: int = 0
    """Of each walker, after the burn-in."""
    result: Mode | None = None
    allowed: int = 0
    """The steps that a stretch may have."""


def begin(problem: Problem, stream: str, temperature: float, walkers: int) -> SlowModeSearch:
    """At random states."""
    return SlowModeSearch([start(problem, stream, "slow mode", k, temperature) for k in range(walkers)])


def advance(
    problem: Problem,
    watch: SlowModeSearch,
    temperature: float,
    burn_in: int,
    steps: int,
    deadline: Deadline = NEVER,
) -> None:
    """Continue until `watch` has a result for stretches of up to `steps`, or the deadline has passed."""
    beta, first = problem.unit / temperature, max(problem.size // 4, 1)
    watch.result, watch.allowed = None, steps
    for stride in deadline.strides(1 << 20):
        interval, looks = (
            first * LONGER ** len(watch.modes),
            0 if watch.labels is None else watch.labels.shape[1],
        )
        wanted, last = min(steps // interval, LOOKS), watch.modes[-1] if watch.modes else Mode(math.inf)
        found = not last.tau > 3 * interval and (math.isnan(last.tau) or last.error > 0)
        if watch.burnt < burn_in:
            length = min(stride, burn_in - watch.burnt)
            for walker in watch.walkers:
                metropolis.walk(problem, walker, beta, length)
            watch.burnt += length
        elif wanted < FEWEST_LOOKS or (found and LOOKS * interval / LONGER >= LEAST_SHARE * steps):
            watch.result = _last_seen(watch.modes)
            return
        elif looks < wanted:
            count = min(max(stride // max(interval, problem.size), 1), wanted - looks)
            states = (metropolis.states(problem, walker, beta, interval, count) for walker in watch.walkers)
            new = np.array([_labels(problem, own) for own in states])
            watch.labels = new if watch.labels is None else np.concatenate([watch.labels, new], axis=1)
            watch.steps += count * interval
        elif watch.labels is not None and looks < LOOKS:
            watch.result = _last_seen([*watch.modes, slowest(watch.labels, interval)])
            return
        elif watch.labels is not None:
            watch.modes, watch.labels = [*watch.modes, slowest(watch.labels, interval)], None


def _last_seen(modes: list[Mode]) -> Mode:
    """The longest stretch that saw a mode decides, unless the one before timed the same mode better."""
    seen = [mode for mode in modes if not math.isnan(mode.tau)]
    if len(seen) > 1 and seen[-2].error > 0 and not seen[-1].error < seen[-2].error:
        return seen[-2] if seen[-1].tau < 2 * seen[-2].tau else seen[-1]
    return seen[-1] if seen else Mode(math.nan if modes else math.inf)


def _labels(problem: Problem, states: np.ndarray) -> np.ndarray:
    labels = problem.space.labels(states)
    return labels.take(np.linspace(0, labels.shape[1] - 1, min(labels.shape[1], MOST_LABELS)).astype(int), 1)
