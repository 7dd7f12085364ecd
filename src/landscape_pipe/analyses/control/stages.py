"""The stage that reads `instances.zarr`, searches for optimal schedules, and writes `control.zarr`."""

import functools
import itertools
from dataclasses import dataclass, field

import numpy as np
import xarray as xr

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

SECONDS_PER_MOVE_AND_STEP = 3e-7  # roughly, since a search makes some tens of passes over all moves and steps
BYTES_PER_STEP = 50  # in the store and the checkpoints
NODE_PADDING = {"node_energy": np.nan, "node_parent": -1, "node_states": np.nan}  # of the smaller trees


async def solve(job: Job[ControlOptions]) -> None:
    """Search for every wanted schedule of every instance, and publish the store.

    Args:
        job: The instances and options, and the means to run work.
    """
    options = job.options
    largest = max(job.members, key=lambda member: member.variables)
    await job.call("check", _refuse_if_too_large, largest.source, options)
    goals = [
        Goal(objective, steps, options.q)
        for objective, steps in itertools.product(options.objectives, options.steps)
    ]

    async def one_instance(rank: int, source: Loadable) -> Future[Row]:
        schedules = await side_by_side(
            job.complete("control", Schedules, source, options, goal, part=Part(goal, rank)) for goal in goals
        )
        return await job.call("tree", _instance_row, schedules, source, options)

    rows = await side_by_side(one_instance(rank, member.source) for rank, member in enumerate(job.members))
    await job.publish(await job.call("store", _assemble, rows, options, job.members))


def forecast(instance: Instance, options: ControlOptions, seed: int, count: int) -> Cost:
    """Estimate what the searches will cost, and refuse a landscape that is too large.

    Args:
        instance: One instance.
        options: The `control` section.
        seed: Unused, since nothing here is random.
        count: How many instances there are like this one.

    Returns:
        The CPU time and the disk space for all of them.

    Raises:
        LandscapeError: If the landscape is too large.
    """
    _refuse_if_too_large(instance, options)
    total_steps = count * len(options.schedules) * len(options.objectives) * sum(options.steps)
    moves = len(_model(instance, options.model).energies) * instance.variables
    return Cost(SECONDS_PER_MOVE_AND_STEP * total_steps * moves, BYTES_PER_STEP * total_steps)


@dataclass(frozen=True)
class Schedules(WorkUnit[dict[str, Search], list[Row]]):
    """The search for each kind of schedule, on one instance under one objective and length."""

    source: Loadable
    options: ControlOptions
    goal: Goal

    @property
    def name(self) -> str:
        goal = self.goal
        return digest(
            METHOD_VERSION, self.source.fingerprint, self.options.model, goal.q, goal.objective, goal.steps
        )

    def advance(
        self, saved: dict[str, Search] | None, context: Context
    ) -> Advance[dict[str, Search], list[Row]]:
        searches = saved or {}
        kinds = list(self.options.schedules)
        model = _model(self.source, self.options.model)
        has_work = not all(kind in searches and searches[kind].finished for kind in kinds)
        if has_work:
            finished = control.advance(model, kinds, self.goal, searches, context.deadline)
            if not finished:
                return Advance(searches, None, changed=True)
        rows = [self._row(model, kind, searches[kind]) for kind in kinds]
        return Advance(searches, rows, changed=has_work)

    def _row(self, model: Model, kind: str, search: Search) -> Row:
        """Give the variables of a finished search, padded to the length of the longest schedule."""
        padding = (0, max(self.options.steps) - self.goal.steps)
        schedule = control.candidates(model, kind)[search.controls]
        return {
            "control": np.pad(schedule, padding, constant_values=np.nan),
            "progress": np.pad(search.progress, padding, constant_values=np.nan),
            "value": search.history[-1],
            "first_value": search.history[0],
            "iterations": len(search.history) - 1,
            "converged": search.converged,
        }


@dataclass(frozen=True)
class _ModelKey:
    """Names a model in the cache. Two sources with one fingerprint share it."""

    fingerprint: str
    kind: str
    source: Loadable = field(compare=False)


def _model(source: Loadable, kind: str) -> Model:
    """Give the model of an instance's "states" or of its "barrier-tree". A process keeps the last two."""
    return _cached_model(_ModelKey(source.fingerprint, kind, source))


@functools.lru_cache(maxsize=2)
def _cached_model(key: _ModelKey) -> Model:
    if key.kind == "barrier-tree":
        return barrier_tree(_model(key.source, "states")).model()
    return Model.of(key.source.load())


def _refuse_if_too_large(source: Loadable, options: ControlOptions) -> None:
    """Set up the model and each objective, which raise an error if they would not fit in memory."""
    model = _model(source, options.model)
    for objective in options.objectives:
        Objective(model, model.by_rise, objective, max(options.steps))


def _instance_row(schedules: list[list[Row]], source: Loadable, options: ControlOptions) -> Row:
    """Gather the variables of one instance. `schedules` is over (goal, kind of schedule)."""
    row: Row = {}
    for name in schedules[0][0]:
        table = np.array([[schedule[name] for schedule in of_goal] for of_goal in schedules])
        row[name] = table.reshape(len(options.objectives), len(options.steps), *table.shape[1:])

    states = _model(source, "states")
    tree = barrier_tree(states)
    row["node_energy"] = tree.energies
    row["node_parent"] = tree.parents
    row["node_states"] = tree.degeneracies
    row["ground_energy"] = states.energies.min()
    row["states"] = len(_model(source, options.model).energies)
    if options.flat_histogram:
        row |= _flatness(states, options.flat_histogram)
    return row


def _flatness(model: Model, steps: int) -> Row:
    """Follow the standard deviation of the histogram of energies from T = ∞, under each flattening rule."""
    chains = model.flat_histogram_chains()
    flatness = np.zeros((len(chains), steps + 1))
    for rule, chain in enumerate(chains.values()):
        distribution = model.start
        for step in range(steps + 1):
            flatness[rule, step] = np.bincount(model.levels.indices, distribution).std()
            distribution = chain.evolve(distribution, 1)
    return {"rate": list(chains), "flatness": flatness}


def _assemble(rows: list[Row], options: ControlOptions, members: list[Member]) -> xr.Dataset:
    """Stack the rows of all instances into the store's dataset."""
    values: Row = {"objective": options.objectives, "length": options.steps, "schedule": options.schedules}
    for name in rows[0]:
        arrays = [np.asarray(row[name]) for row in rows]
        if name in NODE_PADDING:
            values[name] = stacked(arrays, NODE_PADDING[name])
        elif name == "rate":  # the names of the rules, which all instances share
            values[name] = arrays[0]
        else:
            values[name] = np.array(arrays)
    return CONTROL.dataset(values | labels(members))
