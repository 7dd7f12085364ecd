"""instances.zarr -> control.zarr"""

import functools
import itertools
from dataclasses import dataclass, field

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from landscape_pipe.analyses.base import Cost
from landscape_pipe.analyses.control import METHOD_VERSION
from landscape_pipe.analyses.control.options import ControlOptions
from landscape_pipe.analyses.control.variables import CONTROL
from landscape_pipe.analyses.job import Job, Member, labels
from landscape_pipe.core.identity import digest
from landscape_pipe.core.schema import Row, stacked
from landscape_pipe.core.work import Advance, Context, Future, Part, WorkUnit, side_by_side
from landscape_pipe.markov import Model, barrier_tree, control
from landscape_pipe.markov.control import Goal, Search
from landscape_pipe.markov.objectives import Objective
from landscape_pipe.problems.instance import Instance, Loadable


@dataclass(frozen=True)
class _Landscape:
    fingerprint: str
    model: str
    source: Loadable = field(compare=False)


def _model(source: Loadable, kind: str) -> Model:
    return _built(_Landscape(source.fingerprint, kind, source))


@functools.lru_cache(maxsize=2)
def _built(key: _Landscape) -> Model:
    if key.model == "barrier-tree":
        return barrier_tree(_model(key.source, "states")).model()
    return Model.of(key.source.load())


@dataclass(frozen=True)
class Schedules(WorkUnit[dict[str, Search], list[Row]]):
    """The search for each kind of schedule, on one instance under one objective and length."""

    source: Loadable
    options: ControlOptions
    goal: Goal

    @property
    def name(self) -> str:
        goal, model = self.goal, self.options.model
        return digest(METHOD_VERSION, self.source.fingerprint, model, goal.q, goal.objective, goal.steps)

    def advance(
        self, saved: dict[str, Search] | None, context: Context
    ) -> Advance[dict[str, Search], list[Row]]:
        searches, kinds, model = (
            saved or {},
            list(self.options.schedules),
            _model(self.source, self.options.model),
        )
        behind = not all(kind in searches and searches[kind].finished for kind in kinds)
        if behind and not control.advance(model, kinds, self.goal, searches, context.deadline):
            return Advance(searches, None, changed=True)
        return Advance(searches, [self._row(model, kind, searches[kind]) for kind in kinds], changed=behind)

    def _row(self, model: Model, kind: str, search: Search) -> Row:
        margin = (0, max(self.options.steps) - self.goal.steps)
        return {
            "control": np.pad(
                control.candidates(model, kind)[search.controls], margin, constant_values=np.nan
            ),
            "progress": np.pad(search.progress, margin, constant_values=np.nan),
            "value": search.history[-1],
            "first_value": search.history[0],
            "iterations": len(search.history) - 1,
            "converged": search.converged,
        }


async def solve(job: Job[ControlOptions]) -> None:
    """Search every schedule of every instance."""
    options, largest = job.options, max(job.members, key=lambda member: member.variables)
    await job.call("check", _refuse_if_too_large, largest.source, options)
    goals = [Goal(*own, options.q) for own in itertools.product(options.objectives, options.steps)]

    async def one_instance(rank: int, source: Loadable) -> Future[Row]:
        searches = (
            job.complete("control", Schedules, source, options, goal, part=Part(goal, rank)) for goal in goals
        )
        return await job.call("tree", _describe, await side_by_side(searches), source, options)

    rows = await side_by_side(one_instance(rank, member.source) for rank, member in enumerate(job.members))
    await job.publish(await job.call("store", _assemble, rows, options, job.members))


def forecast(instance: Instance, options: ControlOptions, seed: int, count: int) -> Cost:
    """See `Analysis.forecast`. A search makes some tens of passes over all moves and steps."""
    _refuse_if_too_large(instance, options)
    steps = count * len(options.schedules) * len(options.objectives) * sum(options.steps)
    moves = len(_model(instance, options.model).energies) * instance.variables
    return Cost(3e-7 * steps * moves, 50 * steps)


def _refuse_if_too_large(source: Loadable, options: ControlOptions) -> None:
    model = _model(source, options.model)
    for objective in options.objectives:
        Objective(model, model.by_rise, objective, max(options.steps))


def _describe(found: list[list[Row]], source: Loadable, options: ControlOptions) -> Row:
    states, row = _model(source, "states"), dict[str, ArrayLike]()
    for name in found[0][0]:
        table = np.array([[own[name] for own in kinds] for kinds in found])
        row[name] = table.reshape(len(options.objectives), len(options.steps), *table.shape[1:])
    tree = barrier_tree(states)
    row |= {"node_energy": tree.energies, "node_parent": tree.parents, "node_states": tree.degeneracies}
    row |= {"ground_energy": states.energies.min(), "states": len(_model(source, options.model).energies)}
    if options.flat_histogram:
        chains = states.flat_histogram_chains()
        flatness = np.zeros((len(chains), options.flat_histogram + 1))
        for spreads, chain in zip(flatness, chains.values(), strict=True):
            p = states.start
            for step in range(len(spreads)):
                spreads[step], p = np.bincount(states.levels[1], p).std(), chain.evolve(p, 1)
        row |= {"rate": list(chains), "flatness": flatness}
    return row


def _assemble(rows: list[Row], options: ControlOptions, members: list[Member]) -> xr.Dataset:
    values: Row = {"objective": options.objectives, "length": options.steps, "schedule": options.schedules}
    for name in rows[0]:
        arrays = [np.asarray(row[name]) for row in rows]
        if name.startswith("node_"):
            values[name] = stacked(arrays, -1 if name == "node_parent" else np.nan)
        else:
            values[name] = arrays[0] if name == "rate" else np.array(arrays)
    return CONTROL.dataset(values | labels(members))
