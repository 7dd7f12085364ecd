"""instances.zarr, and for a landscape schedule the other results -> optimization.zarr and best/"""

import dataclasses
import functools
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr

from landscape_pipe.analyses.optimize import METHOD_VERSION, dataset
from landscape_pipe.analyses.optimize.methods import OPTIMISERS
from landscape_pipe.analyses.optimize.optimiser import Optimiser, Request, sweeps_of
from landscape_pipe.analyses.optimize.options import OptimizeOptions
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.analyses.optimize.schedules import Schedule
from landscape_pipe.analyses.work import (
    Advance,
    Context,
    Future,
    Job,
    Loadable,
    Member,
    WorkUnit,
    Writes,
    side_by_side,
)
from landscape_pipe.errors import LandscapeError
from landscape_pipe.identity import digest
from landscape_pipe.problems import KINDS
from landscape_pipe.problems.spin_model import SpinModel
from landscape_pipe.schema import Row

NEUTRAL = {"q": 1.0, "gamma": 0.0, "tau": 0.0, "sequential": False, "packed": False}
"""Part of every checkpoint's name, and so of the stored format."""


@dataclass(frozen=True)
class Batch(WorkUnit[list[Run], list[Run]]):
    """Some runs of one optimiser on one instance."""

    source: Loadable
    seed: int
    optimiser: Optimiser
    numbers: range

    @property
    def name(self) -> str:
        settings = NEUTRAL | dataclasses.asdict(self.optimiser)
        return digest(METHOD_VERSION, self.source.fingerprint, self.seed, settings, self.numbers.start)

    def advance(self, saved: list[Run] | None, context: Context) -> Advance[list[Run], list[Run]]:
        instance, optimiser, runs, first = self.source.load(), self.optimiser, saved or [], self.numbers.start
        problem, stream = instance.problem, instance.stream(self.seed)
        count = optimiser.batch_size(problem) if optimiser.whole_batches else len(self.numbers)
        runs += [optimiser.begin(problem, stream, first + k) for k in range(len(runs), count)]
        changed = any(run.minimum is None for run in runs[:count])
        made, wanted = optimiser.advance(problem, runs[:count], context.deadline), runs[: len(self.numbers)]
        done, total = sum(run.sweeps for run in wanted), len(wanted) * optimiser.schedule.sweeps
        n, finished = problem.size, all(run.minimum is not None for run in wanted)
        return Advance(runs, wanted if finished else None, n * made, n * done, n * total, changed)


def plan(
    source: Loadable, seed: int, options: OptimizeOptions, designed: Schedule | None = None
) -> list[Batch]:
    """All runs on one instance, by method."""
    instance = source.load()
    request, batches = Request(instance.problem, instance.stream(seed), options, designed), []
    if options.order == "sequential" and not isinstance(request.problem, SpinModel):
        raise LandscapeError("order: sequential applies to spin problems only")
    if not isinstance(options.schedule, str) and len(options.schedule) > request.sweeps:
        raise LandscapeError(f"schedule lists more temperatures than the {request.sweeps} sweeps of a run")
    for method in options.methods_for(instance.kind):
        own = OPTIMISERS[method].prepare(method, request)
        count, size = 1 if own.is_search else options.runs, own.batch_size(request.problem)
        batches += [Batch(source, seed, own, range(k, min(k + size, count))) for k in range(0, count, size)]
    return batches


async def optimize(job: Job[OptimizeOptions]) -> None:
    """Run every optimiser on every instance, and write each instance's best state to a file."""
    options, measured = job.options, [await job.read(schema) for schema in job.options.needs()]

    async def one_instance(rank: int, member: Member) -> Future[Row]:
        designed = await job.call("design", _design, measured, rank, member, options) if measured else None
        batches = await job.call("plan", plan, member.source, job.seed, options, designed)
        runs = [own async for piece in job.complete_each("runs", batches) for own in piece]
        return await job.call("rank", _summarise, batches, runs, options, designed)

    rows = await side_by_side(one_instance(*own) for own in enumerate(job.members))
    result = await job.call("store", dataset.assemble, rows, job.members)
    await job.export(_best_files, result, job.members)
    await job.publish(result)


def _design(measured: list[xr.Dataset], index: int, member: Member, options: OptimizeOptions) -> Schedule:
    density, relaxation = measured
    if designed := dataset.design(
        density, relaxation, index, sweeps_of(member.source.load().problem, options)
    ):
        return designed
    raise LandscapeError(f"{member.name} has too few values of C or τ for a schedule; raise their budgets")


def _summarise(
    batches: list[Batch], finished: list[list[Run]], options: OptimizeOptions, designed: Schedule | None
) -> Row:
    by_method: dict[str, tuple[Optimiser, list[Run]]] = {}
    for batch, runs in zip(batches, finished, strict=True):
        by_method.setdefault(batch.optimiser.method, (batch.optimiser, []))[1].extend(runs)
    return dataset.summarise(batches[0].source.load(), list(by_method.values()), options, designed)


def _best_files(folder: Path, result: xr.Dataset, members: list[Member]) -> Writes:
    (folder / "best").mkdir(exist_ok=True)
    names = [re.sub(r"[^\w.-]+", "_", member.name).lstrip(".-") for member in members]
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
