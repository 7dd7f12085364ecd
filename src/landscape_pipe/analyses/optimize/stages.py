"""instances.zarr, and for a landscape schedule the other results -> optimization.zarr and best/"""

import functools
from pathlib import Path

import numpy as np
import xarray as xr

from landscape_pipe.analyses import starts
from landscape_pipe.analyses.base import Cost
from landscape_pipe.analyses.job import Job, Member, Writes
from landscape_pipe.analyses.optimize import dataset
from landscape_pipe.analyses.optimize.batches import Batch, plan
from landscape_pipe.analyses.optimize.methods import auto
from landscape_pipe.analyses.optimize.optimiser import Optimiser
from landscape_pipe.analyses.optimize.options import OptimizeOptions
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.analyses.optimize.schedules import Schedule
from landscape_pipe.analyses.optimize.timing import Timing
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.schema import Row
from landscape_pipe.core.work import Future, Part, side_by_side
from landscape_pipe.problems import KINDS
from landscape_pipe.problems.instance import Instance


async def optimize(job: Job[OptimizeOptions]) -> None:
    """Run every optimiser on every instance, and write each instance's best state to a file."""
    options, measured = job.options, [await job.read(schema) for schema in job.options.needs()]

    async def sweeps_in_time(rank: int, member: Member, method: str, designed: Future | None) -> list[int]:
        arguments = member.source, job.seed, options, method, designed
        return [await job.fetch(await job.complete("timing", Timing, *arguments, part=Part(method, rank)))]

    async def one_instance(rank: int, member: Member) -> Future[Row]:
        designed = await job.call("design", _design, measured, rank, member) if measured else None
        timed = None
        if options.seconds:
            methods = await job.fetch(await job.call("plan", _methods, member, options))
            lengths = await side_by_side(sweeps_in_time(rank, member, own, designed) for own in methods)
            timed = dict(zip(methods, lengths, strict=True))
        batches = await job.call("plan", plan, member.source, job.seed, options, designed, timed)
        runs = [own async for piece in job.complete_each("runs", batches) for own in piece]
        return await job.call("rank", _summarise, batches, runs, options, designed)

    rows = await side_by_side(one_instance(*own) for own in enumerate(job.members))
    result = await job.call("store", dataset.assemble, rows, job.members, options)
    for sentence in await job.fetch(await job.call("store", dataset.infeasibility, result)):
        job.say(sentence)
    await job.export(_best_files, result, job.members)
    await job.publish(result)


def forecast(instance: Instance, options: OptimizeOptions, seed: int, count: int) -> Cost:
    """See `Analysis.forecast`. A schedule that is yet to be designed does not change the cost."""
    batches = plan(
        instance, seed, options.model_copy(update={"schedule": "geometric"} if options.needs() else {})
    )
    seconds = sum(
        len(own.numbers) * own.optimiser.seconds(own.optimiser.walked(instance.problem)) for own in batches
    )
    if options.seconds:
        seconds = options.seconds * len(options.methods_for(instance.kind))
    return Cost(
        count * seconds, count * sum(len(own.numbers) for own in batches) * (2000 + 10 * instance.variables)
    )


def _methods(member: Member, options: OptimizeOptions) -> list[str]:
    return options.methods_for(member.source.load().kind)


def _design(measured: list[xr.Dataset], index: int, member: Member) -> Schedule:
    density, relaxation = measured
    if designed := dataset.design(density, relaxation, index):
        return designed
    raise LandscapeError(f"{member.name} has too few values of C or τ for a schedule; raise their budgets")


def _summarise(
    batches: list[Batch], finished: list[list[Run]], options: OptimizeOptions, designed: Schedule | None
) -> Row:
    by_method: dict[str, dict[int, tuple[Optimiser, list[Run]]]] = {}
    for batch, runs in zip(batches, finished, strict=True):
        lengths = by_method.setdefault(batch.optimiser.method, {})
        lengths.setdefault(batch.optimiser.schedule.sweeps, (batch.optimiser, []))[1].extend(runs)
    instance = batches[0].source.load()
    for optimiser, runs in by_method.get("auto", {}).values():
        runs[:] = auto.with_guesses(instance, batches[0].seed, optimiser, runs)
    table = [list(lengths.values()) for lengths in by_method.values()]
    return dataset.summarise(instance, table, options, designed)


def _best_files(folder: Path, result: xr.Dataset, members: list[Member]) -> Writes:
    (folder / "best").mkdir(exist_ok=True)
    names = [starts.file_stem(member.name) for member in members]
    if len({name.casefold() for name in names}) < len(names):
        names = [f"{k}_{name}" for k, name in enumerate(names)]

    def write(k: int) -> list[Path]:
        instance, energies = members[k].source.load(), result["best_energy"].values[k]
        kind, winner = KINDS[instance.kind], np.unravel_index(energies.argmin(), energies.shape)
        state = result["best_state"].values[k][winner][: int(result["entries"][k])]
        file, lines = (
            folder / "best" / f"{names[k]}{kind.suffix}",
            kind.solution(instance, state, energies[winner]),
        )
        file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return [file]

    return [functools.partial(write, k) for k in range(len(members))]
