"""instances.zarr (and for a landscape schedule the other results) -> optimization.zarr and best/"""

import dataclasses
import re
from dataclasses import dataclass

import numpy as np

from landscape_pipe.config.optimize import Optimize
from landscape_pipe.errors import LandscapeError
from landscape_pipe.execution import markers
from landscape_pipe.execution.tasks import Fork, after, context, gather, task
from landscape_pipe.formats import solutions
from landscape_pipe.identity import digest
from landscape_pipe.science.optimize import batches, dataset
from landscape_pipe.science.optimize.recipes import Settings, recipes
from landscape_pipe.science.optimize.runs import Recipe, Run
from landscape_pipe.science.optimize.schedules import Schedule
from landscape_pipe.stages.graph import Job
from landscape_pipe.storage import instances, stores
from landscape_pipe.storage.checkpoints import Checkpoints
from landscape_pipe.storage.instances import Entry
from landscape_pipe.variables import DENSITY, OPTIMIZATION, RELAXATION
from landscape_pipe.walkers.walker import Walker

METHOD_VERSION = 1  # raise when a change to problems or walkers alters the runs


@dataclass(frozen=True)
class Errand:
    """All optimisation of one instance."""

    study: str
    entry: Entry
    options: Optimize
    seed: int
    designed: Schedule | None

    @property
    def files(self) -> Checkpoints:
        return Checkpoints(self.entry.folder / OPTIMIZATION.store, Run, Walker)


def optimize(job: Job) -> Fork:
    options, entries = job.study.optimize, instances.entries(job.folder)
    assert options
    designs: list[Schedule | None] = [None] * len(entries)
    if options.schedule == "landscape":
        density, relaxation = (stores.read(job.folder, schema).load() for schema in (DENSITY, RELAXATION))
        for k, entry in enumerate(entries):
            sweeps = Settings(**options.settings()).sweeps_for(entry.load().problem)
            designs[k] = dataset.design(density, relaxation, k, sweeps)
            if not designs[k]:
                raise LandscapeError(
                    f"{entry.name} has too few values of C or τ for a schedule; raise their budgets"
                )
    errands = [
        Errand(job.name, entry, options, job.seed, own) for entry, own in zip(entries, designs, strict=True)
    ]
    errands[0].files.tidy()
    context().outcome.parts = 1
    return gather(
        (task(f"plan {job.name}", spread, errand) for errand in errands),
        task(f"store {job.name}", store, job),
    )


def spread(errand: Errand) -> Fork:
    instance, options = errand.entry.load(), errand.options
    settings = Settings(**options.settings())
    own = recipes(
        instance.problem,
        instance.stream(errand.seed),
        options.methods_for(instance.kind),
        settings,
        errand.designed,
    )
    work = [
        (recipe, numbers) for recipe in own for numbers in batches.cut(instance.problem, recipe, options.runs)
    ]
    context().outcome.progress = dict(_progress(errand, *batch, []) for batch in work)
    tasks = (
        task(f"{recipe.method} {errand.study}", advance, errand, recipe, numbers) for recipe, numbers in work
    )
    return gather(tasks, task(f"rank {errand.study}", summarise, errand, own))


def advance(errand: Errand, recipe: Recipe, numbers: range) -> tuple[str, list[Run]] | Fork:
    here, instance = context(), errand.entry.load()
    name = digest(
        METHOD_VERSION, instance.fingerprint, errand.seed, dataclasses.asdict(recipe), numbers.start
    )
    runs: list[Run] = errand.files.load(name) or []
    if made := batches.advance(
        instance.problem, recipe, instance.stream(errand.seed), numbers, runs, here.deadline
    ):
        errand.files.save(name, runs)
    here.outcome.worked = made * instance.variables
    here.outcome.progress = dict([_progress(errand, recipe, numbers, runs)])
    if all(run.sweeps == recipe.schedule.sweeps for run in runs[: len(numbers)]):
        return recipe.method, runs[: len(numbers)]
    return after([], task(f"{recipe.method} {errand.study}", advance, errand, recipe, numbers))


def _progress(
    errand: Errand, recipe: Recipe, numbers: range, runs: list[Run]
) -> tuple[object, tuple[float, float]]:
    done, n = sum(run.sweeps for run in runs[: len(numbers)]), errand.entry.variables
    return (errand.entry.name, recipe.method, numbers.start), (
        n * done,
        n * len(numbers) * recipe.schedule.sweeps,
    )


def summarise(finished: list[tuple[str, list[Run]]], errand: Errand, own: list[Recipe]) -> dataset.Row:
    runs = [[run for method, batch in finished if method == recipe.method for run in batch] for recipe in own]
    return dataset.summarise(
        errand.entry.load(), own, runs, errand.options.runs, errand.options.target, errand.designed
    )


def store(rows: list[dataset.Row], job: Job) -> None:
    assert job.study.optimize
    entries, folder = instances.entries(job.folder), job.folder / "best"
    result = dataset.assemble(
        rows, job.study.optimize.methods_for(job.study.problem.kind), instances.labels(entries)
    )
    stores.write(job.folder, OPTIMIZATION, result, stores.provenance(job.seed, job.config))
    folder.mkdir(exist_ok=True)
    names = [re.sub(r"[^\w.-]+", "_", entry.name).lstrip(".-") for entry in entries]
    if len({name.casefold() for name in names}) < len(names):
        names = [f"{k}_{name}" for k, name in enumerate(names)]
    for entry, name, row in zip(entries, names, rows, strict=True):
        winner = np.unravel_index(row["best_energy"].argmin(), row["best_energy"].shape)
        suffix, text = solutions.render(entry.load(), row["best_state"][winner], row["best_energy"][winner])
        (folder / f"{name}{suffix}").write_text(text, encoding="utf-8")
    markers.write(job.marker, [job.folder / OPTIMIZATION.store, folder])
