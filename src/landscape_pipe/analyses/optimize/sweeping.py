"""The loop that takes the runs of any optimiser through their sweeps.

A kernel call makes a stride of many sweeps, and the clock decides how many. All that can change a result
happens at fixed sweeps instead: refreshing a walker's energy, and stopping at the target. So a run gives the
same bits wherever it is interrupted.
"""

import time
from itertools import groupby

import numpy as np

from landscape_pipe.analyses.optimize.optimiser import Optimiser
from landscape_pipe.analyses.optimize.runs import Run, trace_sweeps
from landscape_pipe.analyses.optimize.target import Target
from landscape_pipe.core.deadline import Deadline
from landscape_pipe.core.stopwatch import cpu_seconds
from landscape_pipe.kernels.primitives.best import BEST, LONGEST_HISTORY
from landscape_pipe.problems.base import Problem

FIRST_STRIDE_TOGETHER = 2**18  # proposals of each run, since laying out many runs for a kernel is costly
QUICK_STRIDE = 0.1  # seconds; after a stride that took less, the next is `STRIDE_GROWTH` times as long
STRIDE_GROWTH = 4


def make_sweeps(
    optimiser: Optimiser, problem: Problem, runs: list[Run], deadline: Deadline, target: Target | None = None
) -> int:
    """Continue runs to their last sweep, or until the deadline has passed.

    Args:
        optimiser: The method.
        problem: From `Optimiser.walked`.
        runs: Changed in place.
        deadline: When to stop. One stride is made in any case.
        target: If given, a run that has reached it stops at the next point of its trace.

    Returns:
        The sweeps made, summed over the runs.
    """
    last = optimiser.schedule.sweeps
    points = trace_sweeps(last)
    refresh_period = optimiser.sweeps_between_refreshes(problem)
    stride = 1
    if optimiser.together and not deadline.passed:
        stride = max(1, FIRST_STRIDE_TOGETHER // optimiser.sweep_length(problem))

    made = 0
    for group in _groups(optimiser, runs):
        while group:
            if made and deadline.passed:
                return made
            done = group[0].sweeps
            next_refresh = done - done % refresh_period + refresh_period
            next_check = last if target is None else int(points[points > done].min())
            stop = min(done + stride, next_refresh, next_check)

            begun = time.monotonic()
            _sweep_until(optimiser, problem, group, stop)
            made += (stop - done) * len(group)
            if stop == done + stride and time.monotonic() - begun < QUICK_STRIDE:
                stride = min(STRIDE_GROWTH * stride, LONGEST_HISTORY // len(group))

            if stop == next_refresh and stop < last:
                for run in group:
                    run.walker.refresh(problem, optimiser.largest_drift(problem))
            if target is not None and stop == next_check and stop < last:
                _stop_at_target(optimiser, problem, group, target)
            for run in group:
                if run.sweeps == last:
                    optimiser.finish(problem, run)
            group = [run for run in group if run.sweeps < last]
    return made


def complete(
    optimiser: Optimiser, problem: Problem, runs: list[Run], deadline: Deadline, target: Target | None = None
) -> int:
    """Continue runs through their sweeps and their last descents, or until the deadline has passed.

    Args:
        optimiser: The method.
        problem: From `Optimiser.walked`.
        runs: Changed in place. Each is complete once it has a `minimum`.
        deadline: When to stop. One stride or one descent is made in any case.
        target: See `make_sweeps`.

    Returns:
        The sweeps made, summed over the runs.
    """
    made = make_sweeps(optimiser, problem, runs, deadline, target)
    has_worked = made > 0
    for run in runs:
        if has_worked and deadline.passed:
            break
        if run.minimum is None:
            optimiser.polish(problem, run)
            has_worked = True
    return made


def _groups(optimiser: Optimiser, runs: list[Run]) -> list[list[Run]]:
    """The unfinished runs, the furthest first, in groups that can share a kernel call."""
    waiting = [run for run in runs if run.sweeps < optimiser.schedule.sweeps]
    waiting.sort(key=lambda run: -run.sweeps)
    if optimiser.together:
        return [list(equally_far) for _, equally_far in groupby(waiting, lambda run: run.sweeps)]
    return [[run] for run in waiting]


def _sweep_until(optimiser: Optimiser, problem: Problem, group: list[Run], stop: int) -> None:
    """Make one stride, time it, and fill in the points of the traces that it passes."""
    done = group[0].sweeps
    history = np.zeros((stop - done, len(group)))
    begun = cpu_seconds()
    optimiser.sweep(problem, group, optimiser.schedule(np.arange(done, stop)), history)
    seconds = cpu_seconds() - begun
    points = trace_sweeps(optimiser.schedule.sweeps)
    passed = (done < points) & (points <= stop)
    for run, lowest in zip(group, history[points[passed] - done - 1].T, strict=True):
        run.sweeps = stop
        run.seconds += seconds / len(group)
        run.trace[passed] = lowest


def _stop_at_target(optimiser: Optimiser, problem: Problem, group: list[Run], target: Target) -> None:
    """Skip the remaining sweeps of the runs that have reached the target."""
    arrived = [run for run in group if optimiser.has_reached(problem, run, target)]
    if optimiser.whole_batches and len(arrived) < len(group):
        return
    last = optimiser.schedule.sweeps
    for run in arrived:
        run.trace[trace_sweeps(last) > run.sweeps] = run.record[BEST]
        run.stopped = run.sweeps
        run.sweeps = last
