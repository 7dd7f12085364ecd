"""The runs on one instance, cut into work units."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from landscape_pipe.analyses import budget, starts
from landscape_pipe.analyses.optimize import METHOD_VERSION, sweeping
from landscape_pipe.analyses.optimize.methods import OPTIMISERS
from landscape_pipe.analyses.optimize.optimiser import Optimiser
from landscape_pipe.analyses.optimize.options import OptimizeOptions
from landscape_pipe.analyses.optimize.request import Choice, Request
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.analyses.optimize.target import Target
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import digest
from landscape_pipe.core.work import Advance, Context, WorkUnit
from landscape_pipe.problems.instance import Instance, Loadable
from landscape_pipe.sampling.annealing import Schedule

STOP_FROM = 1e6  # proposals of a run; a shorter one would gain nothing by stopping, and lose its objectives


@dataclass(frozen=True)
class Batch(WorkUnit[list[Run], list[Run]]):
    """Some runs of one optimiser on one instance, which share a task and a checkpoint."""

    source: Loadable
    seed: int
    optimiser: Optimiser
    numbers: range
    """Of its runs."""
    start: np.ndarray | None = None
    """The user's first state."""
    target: Target | None = None
    """The user's target."""
    stop: bool | None = None
    """Whether runs end at that target; None leaves it to their length."""

    @property
    def name(self) -> str:
        walked = self.optimiser.walked(self.source.load().problem)
        classes = [type(self.optimiser).__name__, type(walked).__name__]
        stop_at = None
        if self._stop_at is not None:
            stop_at = [str(float(value)) for value in dataclasses.astuple(self._stop_at)]
        settings = [classes, dataclasses.asdict(self.optimiser), self.start, stop_at]
        return digest(METHOD_VERSION, self.source.fingerprint, self.seed, settings, self.numbers.start)

    @property
    def _stop_at(self) -> Target | None:
        """The target at which runs end early, if they do."""
        if self.target is None or self.optimiser.is_search:
            return None
        stops = self.stop
        if stops is None:
            stops = self.optimiser.proposals(self.source.load().problem) > STOP_FROM
        return self.target if stops else None

    def advance(self, saved: list[Run] | None, context: Context) -> Advance[list[Run], list[Run]]:
        instance = self.source.load()
        optimiser = self.optimiser
        problem = optimiser.walked(instance.problem)
        stream = instance.stream(self.seed)

        # A checkpoint may hold fewer runs than are needed now, or more.
        runs = saved or []
        count = optimiser.batch_size(problem) if optimiser.whole_batches else len(self.numbers)
        for k in range(len(runs), count):
            runs.append(optimiser.begin(problem, stream, self.numbers.start + k, self.start))
        had_work = any(run.minimum is None for run in runs[:count])
        made = sweeping.complete(optimiser, problem, runs[:count], context.deadline, self._stop_at)

        wanted = runs[: len(self.numbers)]
        finished = all(run.minimum is not None for run in wanted)
        sweep_length = optimiser.sweep_length(problem)
        return Advance(
            state=runs,
            result=wanted if finished else None,
            worked=sweep_length * made,
            done=sweep_length * sum(run.sweeps for run in wanted),
            total=sweep_length * len(wanted) * optimiser.schedule.sweeps,
            changed=had_work,
        )


def plan(
    source: Loadable,
    seed: int,
    options: OptimizeOptions,
    designed: Schedule | None = None,
    timed: Mapping[str, Sequence[int]] | None = None,
    choice: Choice | None = None,
    finished: str | None = None,
) -> list[Batch]:
    """Plan all runs on one instance, or raise a `LandscapeError` if the options do not fit it.

    Args:
        source: The instance.
        seed: The study's.
        options: The user's.
        designed: The landscape schedule, if that was asked for.
        timed: With the option `seconds`: the methods to run, and the sweeps that `timing` found for each.
        choice: The outcome of the race of `auto`, if there was one.
        finished: A method whose runs have been made already.

    Returns:
        The batches, by method, then by the length of a run, then by the numbers of the runs.
    """
    instance = source.load()
    problem = instance.problem
    request = Request(problem, instance.stream(seed), options, designed, choice)
    start = starts.state(instance, options.start)
    target = None if options.target is None else Target.given(problem, options.target, request.tolerance)

    batches = []
    for method in timed or options.methods_for(instance.kind):
        if method == finished:
            continue
        prepared = OPTIMISERS[method].prepare(method, request)
        if not options.has_length:
            _require_affordable(method, prepared, instance, options)
        lengths = timed[method] if timed else options.sweeps or [prepared.schedule.sweeps]
        for sweeps in lengths:
            if not timed and isinstance(options.schedule, list) and len(options.schedule) > sweeps:
                raise LandscapeError(f"schedule lists more temperatures than the {sweeps} sweeps of a run")
            optimiser = prepared.lasting(sweeps)
            count = 1 if optimiser.is_search else options.runs
            for batch in batches_of(source, seed, optimiser, range(count)):
                batches.append(dataclasses.replace(batch, start=start, target=target, stop=options.stop))
    return batches


def batches_of(source: Loadable, seed: int, optimiser: Optimiser, numbers: range) -> list[Batch]:
    """Cut some runs into batches.

    Args:
        source: The instance.
        seed: The study's.
        optimiser: The method, at one length.
        numbers: Of the runs.

    Returns:
        The batches in order, with random starts and no target.
    """
    size = optimiser.batch_size(optimiser.walked(source.load().problem))
    return [Batch(source, seed, optimiser, numbers[k : k + size]) for k in range(0, len(numbers), size)]


def _require_affordable(
    method: str, optimiser: Optimiser, instance: Instance, options: OptimizeOptions
) -> None:
    """Judge the default length of a run. More runs than by default are the user's wish."""
    seconds = optimiser.seconds(optimiser.walked(instance.problem))
    default_runs = OptimizeOptions.model_fields["runs"].default
    if not optimiser.is_search and min(options.runs, default_runs) * seconds > budget.UNASKED_SECONDS:
        raise budget.refusal(
            f"optimize with {method} on {instance.name}",
            options.runs * seconds,
            allowing=f"sweeps: {optimiser.schedule.sweeps}",
            cheaper=f"fewer runs, or seconds: {budget.UNASKED_SECONDS:.0f}",
        )
