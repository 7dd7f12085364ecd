"""instances.zarr -> control.zarr"""

import functools
import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from landscape_pipe.config.control import Control
from landscape_pipe.execution import markers
from landscape_pipe.execution.tasks import Fork, after, context, gather, task
from landscape_pipe.identity import digest
from landscape_pipe.markov import Model, barrier_tree, control
from landscape_pipe.markov.objectives import Objective
from landscape_pipe.stages.graph import Job
from landscape_pipe.storage import instances, stores
from landscape_pipe.storage.checkpoints import Checkpoints
from landscape_pipe.storage.instances import Entry
from landscape_pipe.variables import CONTROL

METHOD_VERSION = 1  # raise when a change alters the iteration
Row = dict[str, Any]


@dataclass(frozen=True)
class Case:
    study: str
    entry: Entry
    options: Control

    @property
    def model(self) -> Model:
        return _model(self.entry, self.options.model)


@functools.lru_cache(maxsize=2)
def _model(entry: Entry, kind: str) -> Model:
    return barrier_tree(_model(entry, "states")).model() if kind == "barrier-tree" else Model.of(entry.load())


def solve(job: Job) -> Fork:
    assert job.study.control
    cases = [Case(job.name, entry, job.study.control) for entry in instances.entries(job.folder)]
    Checkpoints(job.folder / CONTROL.store).tidy()
    # The largest first, so that one which is too large is refused at once.
    largest = max(cases, key=lambda case: case.entry.variables)
    for objective in largest.options.objectives:
        Objective(largest.model, largest.model.by_rise, objective, max(largest.options.steps))
    return gather(
        (task(f"plan {job.name}", spread, case) for case in cases), task(f"store {job.name}", store, job)
    )


def spread(case: Case) -> Fork:
    wanted = itertools.product(case.options.objectives, case.options.steps)
    searches = (task(f"control {case.study}", advance, case, *own) for own in wanted)
    return gather(searches, task(f"tree {case.study}", describe, case))


def advance(case: Case, objective: str, steps: int) -> list[Row] | Fork:
    options, files = case.options, Checkpoints(case.entry.folder / CONTROL.store, control.Search)
    name = digest(METHOD_VERSION, case.entry.load().fingerprint, options.model, options.q, objective, steps)
    searches = files.load(name) or {}
    done = all(kind in searches and searches[kind].finished for kind in options.schedules)
    if not done:
        done = control.advance(
            case.model, list(options.schedules), objective, steps, options.q, searches, context().deadline
        )
        files.save(name, searches)
    if not done:
        return after([], task(f"control {case.study}", advance, case, objective, steps))
    margin = (0, max(options.steps) - steps)
    return [
        {
            "control": np.pad(
                control.candidates(case.model, kind)[search.controls], margin, constant_values=np.nan
            ),
            "progress": np.pad(search.progress, margin, constant_values=np.nan),
            "value": search.history[-1],
            "first_value": search.history[0],
            "iterations": len(search.history) - 1,
            "converged": search.converged,
        }
        for kind, search in ((kind, searches[kind]) for kind in options.schedules)
    ]


def describe(found: list[list[Row]], case: Case) -> Row:
    options, states = case.options, _model(case.entry, "states")
    row: Row = {}
    for name in found[0][0]:
        table = np.array([[own[name] for own in kinds] for kinds in found])
        row[name] = table.reshape(len(options.objectives), len(options.steps), *table.shape[1:])
    tree = barrier_tree(states)
    row |= {"node_energy": tree.energies, "node_parent": tree.parents, "node_states": tree.degeneracies}
    row |= {"ground_energy": states.energies.min(), "states": len(case.model.energies)}
    if options.flat_histogram:
        chains = states.flat_histogram_chains()
        row["rate"], row["flatness"] = list(chains), np.zeros((len(chains), options.flat_histogram + 1))
        for spreads, chain in zip(row["flatness"], chains.values(), strict=True):
            p = states.start
            for step in range(len(spreads)):
                spreads[step], p = np.bincount(states.levels[1], p).std(), chain.evolve(p, 1)
    return row


def store(rows: list[Row], job: Job) -> None:
    options, nodes = job.study.control, max(len(row["node_energy"]) for row in rows)
    assert options
    values: Row = {"objective": options.objectives, "length": options.steps, "schedule": options.schedules}
    for name in rows[0]:
        arrays = [row[name] for row in rows]
        if name.startswith("node_"):
            fill = -1 if name == "node_parent" else np.nan
            arrays = [np.pad(array, (0, nodes - len(array)), constant_values=fill) for array in arrays]
        values[name] = arrays[0] if name == "rate" else np.array(arrays)
    result = CONTROL.dataset(**values, **instances.labels(instances.entries(job.folder)))
    stores.write(job.folder, CONTROL, result, stores.provenance(job.seed, job.config))
    markers.write(job.marker, [job.folder / CONTROL.store])
