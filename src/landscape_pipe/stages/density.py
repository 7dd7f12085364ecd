"""instances.zarr -> transitions.zarr -> density.zarr"""

import functools
from operator import add

import numpy as np

from landscape_pipe.execution import markers
from landscape_pipe.execution.tasks import Fork, context, gather, task
from landscape_pipe.science.density import dataset, kac_ward
from landscape_pipe.stages.graph import Job
from landscape_pipe.stages.rounds import Rounds, advance
from landscape_pipe.storage import instances, stores
from landscape_pipe.variables import DENSITY, TRANSITIONS


def _rounds(job: Job) -> list[Rounds]:
    entries = instances.entries(job.folder)
    options = job.study.density
    assert options
    return [
        Rounds(job.name, e, options, method, job.seed, len(entries))
        for e in entries
        for method in options.methods
    ]


def walk(job: Job) -> Fork:
    everything = _rounds(job)
    everything[0].files.tidy()
    context().outcome.parts = len(everything)
    walks = (task(f"weights {job.name}", advance, rounds) for rounds in everything)
    return gather(walks, task(f"store {job.name}", publish, job))


def publish(proposals: list[int], job: Job) -> None:
    """Write each walker's partial Q̃, summed over the rounds, as arrays that xarray can read."""
    rows = []
    with stores.drafting(job.folder, TRANSITIONS) as draft:
        for rounds, count in zip(_rounds(job), proposals, strict=True):
            ledger, before = rounds.replay(count), draft.rows.get("count", 0)
            vars(rounds).pop("bundle")
            for walker, blocks in enumerate(zip(*ledger.counted, strict=True)):
                tally = functools.reduce(add, blocks)
                draft.append("walker", np.full(len(tally.counts), walker, np.int8))
                draft.append("source", tally.sources)
                draft.append("target", tally.sources + tally.jumps)
                draft.append("count", tally.counts)
            levels = dataset.physical_levels(ledger.problem, ledger.plan)
            ends = dataset.temperature_range(ledger.problem, ledger.plan)
            rows.append(
                (
                    levels.origin,
                    levels.width,
                    levels.width * levels.binned,
                    *ends,
                    draft.rows["count"] - before,
                )
            )
        assert job.study.density
        methods = job.study.density.methods
        origin, step, width, cold, hot, entries = np.array(rows).T.reshape(6, -1, len(methods))
        table = TRANSITIONS.dataset(
            method=methods,
            proposals=np.reshape(proposals, entries.shape),
            entries=entries,
            level_origin=origin[:, 0],
            level_step=step[:, 0],
            bin_width=width[:, 0],
            cold=cold.min(axis=1),
            hot=hot.max(axis=1),
            **instances.labels(instances.entries(job.folder)),
        )
        draft.finish(table, stores.provenance(job.seed, job.config))
    markers.write(job.marker, [job.folder / TRANSITIONS.store])


def reduce(job: Job) -> Fork:
    walked, options = stores.read(job.folder, TRANSITIONS), job.study.density
    assert options
    if options.temperatures:
        temperatures = np.sort(options.temperatures)
    else:
        temperatures = dataset.default_temperatures(walked["cold"].values.min(), walked["hot"].values.max())
    tasks = (
        task(f"solve {job.name}", solve, rounds, int(proposals), temperatures)
        for rounds, proposals in zip(_rounds(job), walked["proposals"].values.ravel(), strict=True)
    )
    return gather(tasks, task(f"store {job.name}", store, job, temperatures))


def solve(rounds: Rounds, proposals: int, temperatures: np.ndarray) -> dataset.Row:
    row = dataset.summarise(rounds.replay(proposals), temperatures, rounds.options.target)
    return row | (
        {"exact_ln_z": kac_ward.ln_z(rounds.entry.load(), temperatures)} if rounds.options.kac_ward else {}
    )


def store(rows: list[dataset.Row], job: Job, temperatures: np.ndarray) -> None:
    labels = instances.labels(instances.entries(job.folder), "system_name")
    assert job.study.density
    result = dataset.assemble(rows, job.study.density.methods, temperatures, labels)
    stores.write(job.folder, DENSITY, result, stores.provenance(job.seed, job.config))
    markers.write(job.marker, [job.folder / DENSITY.store])
