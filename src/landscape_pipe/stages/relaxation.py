"""instances.zarr -> autocorrelation.zarr -> relaxation.zarr"""

import time
from dataclasses import dataclass
from itertools import groupby

from landscape_pipe.execution import markers
from landscape_pipe.execution.tasks import Fork, after, context, gather, task
from landscape_pipe.identity import digest
from landscape_pipe.science.relaxation import dataset, series
from landscape_pipe.science.relaxation.dataset import System
from landscape_pipe.science.relaxation.series import Run, Summary
from landscape_pipe.stages.graph import Job
from landscape_pipe.storage import instances, stores
from landscape_pipe.storage.checkpoints import Checkpoints
from landscape_pipe.storage.instances import Entry
from landscape_pipe.variables import AUTOCORRELATION, RELAXATION
from landscape_pipe.walkers.correlator import Correlator
from landscape_pipe.walkers.walker import Walker

METHOD_VERSION = 1  # raise when a change to problems or walkers alters the series
SMALL = 256  # variables up to which all temperatures of a run share a task and a file


@dataclass(frozen=True)
class Batch:
    """One run at some of its temperatures."""

    study: str
    entry: Entry
    seed: int
    system: System
    run: int
    temperatures: list[float]


def _files(entry: Entry) -> Checkpoints:
    return Checkpoints(entry.folder / AUTOCORRELATION.store, Run, Summary, Walker, Correlator)


def _members(job: Job) -> list[list[Entry]]:
    return [list(own) for _, own in groupby(instances.entries(job.folder), lambda entry: entry.system_index)]


def walk(job: Job) -> Fork:
    members = _members(job)
    _files(members[0][0]).tidy()
    surveys = (task(f"probe {job.name}", survey, job, own[0], len(own)) for own in members)
    return gather(surveys, task(f"plan {job.name}", spread, job))


def survey(job: Job, first: Entry, count: int) -> System:
    assert job.study.relaxation
    options = job.study.relaxation.model_dump(include={"temperatures", "steps", "burn_in"})
    return dataset.plan_system(first.load(), job.seed, first.system_name, first.size, count, **options)


def spread(systems: list[System], job: Job) -> Fork:
    assert job.study.relaxation
    batches = []
    for system, own in zip(systems, _members(job), strict=True):
        groups = [system.temperatures] if system.variables <= SMALL else [[t] for t in system.temperatures]
        for run in range(job.study.relaxation.runs_on(len(own))):
            batches += [
                Batch(job.name, own[run % len(own)], job.seed, system, run, group) for group in groups
            ]
    outcome = context().outcome
    outcome.parts = len(batches)
    outcome.progress = dict(_progress(batch, {}) for batch in batches)
    places = [(batch.entry.system_index, batch.run) for batch in batches]
    walks = (task(f"R(t) {job.name}", advance, batch) for batch in batches)
    return gather(walks, task(f"store {job.name}", publish, job, systems, places))


def advance(batch: Batch) -> dict[float, Summary] | Fork:
    here, instance, system, files = context(), batch.entry.load(), batch.system, _files(batch.entry)
    repeat, stream = batch.run // system.instances, instance.stream(batch.seed)
    alone = batch.temperatures if system.variables > SMALL else None
    name = digest(METHOD_VERSION, instance.fingerprint, batch.seed, repeat, system.burn_in, alone)
    runs: dict[str, Run] = files.load(name) or {}
    for temperature in batch.temperatures:
        run = runs.get(repr(temperature))
        if (run and run.summarised == system.steps) or (
            here.outcome.worked and time.monotonic() > here.deadline
        ):
            continue
        if not run or run.steps > system.steps:
            run = runs[repr(temperature)] = series.begin(instance.problem, stream, repeat, temperature)
        before = run.burnt + run.steps
        series.advance(instance.problem, run, temperature, system.burn_in, system.steps, here.deadline)
        here.outcome.worked += _done(run, system) - before
    if here.outcome.worked:
        files.save(name, runs)
    here.outcome.progress = dict([_progress(batch, runs)])
    own = {t: runs.get(repr(t)) for t in batch.temperatures}
    summaries = {
        t: run.summary for t, run in own.items() if run and run.summary and run.summarised == system.steps
    }
    if len(summaries) == len(own):
        return summaries
    return after([], task(f"R(t) {batch.study}", advance, batch))


def _done(run: Run, system: System) -> int:
    return run.burnt + (system.steps if run.summarised == system.steps else min(run.steps, system.steps))


def _progress(batch: Batch, runs: dict[str, Run]) -> tuple[tuple[int, int, float], tuple[float, float]]:
    done = sum(_done(runs[repr(t)], batch.system) for t in batch.temperatures if repr(t) in runs)
    total = len(batch.temperatures) * (batch.system.burn_in + batch.system.steps)
    return (batch.entry.system_index, batch.run, batch.temperatures[0]), (done, total)


def publish(
    results: list[dict[float, Summary]], job: Job, systems: list[System], places: list[tuple[int, int]]
) -> None:
    runs: list[list[dict[float, Summary]]] = [[{} for _ in range(places[-1][1] + 1)] for _ in systems]
    for (system, run), summaries in zip(places, results, strict=True):
        runs[system][run] |= summaries
    attrs = stores.provenance(job.seed, job.config)
    stores.write(job.folder, AUTOCORRELATION, dataset.autocorrelation(systems, runs), attrs)
    markers.write(job.marker, [job.folder / AUTOCORRELATION.store])


def fit(job: Job) -> None:
    assert job.study.relaxation
    walked = stores.read(job.folder, AUTOCORRELATION)
    result = dataset.relaxation(walked, job.study.relaxation.cutoffs_for(walked.sizes["system"]))
    stores.write(job.folder, RELAXATION, result, stores.provenance(job.seed, job.config))
    markers.write(job.marker, [job.folder / RELAXATION.store])
