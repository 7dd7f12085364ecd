"""The one stage: from the instances to `optimization.zarr` and the solution files in `best/`.

For a landscape schedule it also reads the study's density and relaxation times.
"""

import functools
from pathlib import Path
from typing import TypeVar

import numpy as np
import xarray as xr

from landscape_pipe.analyses import starts
from landscape_pipe.analyses.base import Cost
from landscape_pipe.analyses.job import Job, Member, Writes
from landscape_pipe.analyses.optimize import dataset, schedules
from landscape_pipe.analyses.optimize.batches import Batch, plan
from landscape_pipe.analyses.optimize.contest import BUDGET_SECONDS, DEFAULT_RUNS
from landscape_pipe.analyses.optimize.hunt import Catch, Hunt
from landscape_pipe.analyses.optimize.methods import auto
from landscape_pipe.analyses.optimize.options import OptimizeOptions
from landscape_pipe.analyses.optimize.race import Race
from landscape_pipe.analyses.optimize.request import Choice
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.analyses.optimize.summary import FinishedRuns, summarise
from landscape_pipe.analyses.optimize.timing import Timing
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.schema import Row
from landscape_pipe.core.work import Future, Part, side_by_side
from landscape_pipe.problems import KINDS
from landscape_pipe.problems.instance import Instance
from landscape_pipe.sampling.annealing import Schedule

C = TypeVar("C", Race, Hunt)

RACE_SECONDS_A_VARIABLE = 0.01  # that `auto` usually spends on its race and the default number of runs
BYTES_PER_RUN = 2000  # on disk, apart from its states
BYTES_PER_VARIABLE = 12  # of those states


async def optimize(job: Job[OptimizeOptions]) -> None:
    """Run every optimiser on every instance, and write each instance's best state to a file.

    Args:
        job: The study. The stage publishes its store there.
    """
    measured = [await job.read(schema) for schema in job.options.needs()]
    rows = await side_by_side(_optimize_instance(job, index, measured) for index in range(len(job.members)))
    result = await job.call("store", dataset.assemble, rows, job.members, job.options)
    for sentence in await job.fetch(await job.call("store", dataset.infeasibility, result)):
        job.say(sentence)
    await job.export(_best_files, result, job.members)
    await job.publish(result)


async def _optimize_instance(
    job: Job[OptimizeOptions], index: int, measured: list[Future[xr.Dataset]]
) -> Future[Row]:
    """Plan, make and summarise all runs on one instance."""
    member = job.members[index]
    designed = await job.call("design", _design, measured, index, member) if measured else None
    timed = await _timed_lengths(job, index, designed) if job.options.seconds else None
    choice = catch = None
    if _has_contest(job.options):
        await job.call(
            "plan", plan, member.source, job.seed, job.options, designed
        )  # refuses what does not fit
        if job.options.target is None or job.options.stop is False:
            choice = await job.call("plan", Race.outcome, await _contest(job, member, Race))
        else:
            catch = await job.call("plan", Hunt.outcome, await _contest(job, member, Hunt))
    hunted = "auto" if catch else None
    batches = await job.call(
        "plan", plan, member.source, job.seed, job.options, designed, timed, choice, hunted
    )
    finished = [runs async for piece in job.complete_each("runs", batches) for runs in piece]
    arguments = (member, job.seed, job.options, designed, choice, catch)
    return await job.call("rank", _summarise, batches, finished, *arguments)


def _has_contest(options: OptimizeOptions) -> bool:
    return "auto" in (options.methods or []) and not options.has_length


async def _contest(job: Job[OptimizeOptions], member: Member, kind: type[C]) -> Future[C]:
    """Hold the rounds of a race or a hunt on one instance."""
    contest = await job.call("plan", kind.begin, member.source, job.seed, job.options)
    while (batches := await job.call("plan", kind.batches, contest)).length:
        finished = [runs async for piece in job.complete_each("race", batches) for runs in piece]
        contest = await job.call("rank", kind.after, contest, batches, finished)
    return contest


async def _timed_lengths(
    job: Job[OptimizeOptions], index: int, designed: Future[Schedule] | None
) -> dict[str, list[int]]:
    """For each method, the sweeps of a run with which it spends the option `seconds` on one instance."""
    member = job.members[index]

    async def lengths_of(method: str) -> list[int]:
        arguments = (member.source, job.seed, job.options, method, designed)
        sweeps = await job.complete("timing", Timing, *arguments, part=Part(method, index))
        return [await job.fetch(sweeps)]

    methods = await job.fetch(await job.call("plan", _methods, member, job.options))
    return dict(zip(methods, await side_by_side(map(lengths_of, methods)), strict=True))


def forecast(instance: Instance, options: OptimizeOptions, seed: int, count: int) -> Cost:
    """Estimate the cost of the stage, and refuse options that do not fit the instance.

    Args:
        instance: Stands for all.
        options: The user's.
        seed: The study's.
        count: The number of such instances.

    Returns:
        The CPU time and the space on disk.
    """
    if options.needs():  # the schedule is yet to be designed, and does not change the cost
        options = options.model_copy(update={"schedule": "geometric"})
    runs = 0
    seconds = likely = 0.0
    for batch in plan(instance, seed, options):
        most = usual = batch.optimiser.seconds(batch.optimiser.walked(instance.problem))
        if batch.optimiser.method == "auto" and _has_contest(options):
            sharing = min(options.runs, DEFAULT_RUNS)
            most = max(most, BUDGET_SECONDS / sharing)
            usual = min(most, RACE_SECONDS_A_VARIABLE * instance.variables / sharing)
        runs += len(batch.numbers)
        seconds += len(batch.numbers) * most
        likely += len(batch.numbers) * usual
    if options.seconds:
        seconds = likely = options.seconds * len(options.methods_for(instance.kind))
    nbytes = runs * (BYTES_PER_RUN + BYTES_PER_VARIABLE * instance.variables)
    return Cost(count * seconds, count * nbytes, to_target=count * likely)


def _methods(member: Member, options: OptimizeOptions) -> list[str]:
    """The optimisers for an instance. This is a task, since it loads the instance to learn its kind."""
    return options.methods_for(member.source.load().kind)


def _design(measured: list[xr.Dataset], index: int, member: Member) -> Schedule:
    """The landscape schedule of one instance, or a `LandscapeError` if too little was measured."""
    density, relaxation = measured
    designed = schedules.design(density, relaxation, index)
    if designed is None:
        raise LandscapeError(
            f"{member.name} has too few values of C or τ for a schedule; raise their budgets"
        )
    return designed


def _summarise(
    batches: list[Batch],
    finished: list[list[Run]],
    member: Member,
    seed: int,
    options: OptimizeOptions,
    designed: Schedule | None,
    choice: Choice | None,
    catch: Catch | None,
) -> Row:
    """Join the batches of each method and length, and judge them."""
    instance = member.source.load()
    by_method: dict[str, dict[int, FinishedRuns]] = {name: {} for name in options.methods_for(instance.kind)}
    for batch, runs in zip(batches, finished, strict=True):
        optimiser = batch.optimiser
        by_length = by_method[optimiser.method]
        by_length.setdefault(optimiser.schedule.sweeps, FinishedRuns(optimiser, [])).runs.extend(runs)
    if catch:
        optimiser, runs, _ = catch.turn
        by_method["auto"][optimiser.schedule.sweeps] = FinishedRuns(optimiser, list(runs))
    if not (catch and catch.is_hit):
        for optimiser, runs in by_method.get("auto", {}).values():
            runs[:] = auto.with_guesses(instance, seed, optimiser, runs)
            if catch or (choice and not choice.is_agreed):
                runs[:] = auto.with_child(instance, seed, runs)
    table = [list(by_length.values()) for by_length in by_method.values()]
    return summarise(instance, table, options, designed)


def _best_files(folder: Path, result: xr.Dataset, members: list[Member]) -> Writes:
    """Steps that each write the best state of one instance into `best/`."""
    (folder / "best").mkdir(exist_ok=True)
    stems = starts.file_stems([member.name for member in members])

    def write(index: int) -> list[Path]:
        instance = members[index].source.load()
        kind = KINDS[instance.kind]
        energies = result["best_energy"].values[index]
        method, run = np.unravel_index(energies.argmin(), energies.shape)
        state = result["best_state"].values[index, method, run, : int(result["entries"][index])]
        lines = kind.solution(instance, state, energies[method, run])
        file = folder / "best" / f"{stems[index]}{kind.suffix}"
        file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return [file]

    return [functools.partial(write, index) for index in range(len(members))]
