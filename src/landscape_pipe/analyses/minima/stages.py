"""instances.zarr -> minima.zarr"""

import functools
import json
from collections.abc import Sequence

import numpy as np
import xarray as xr

from landscape_pipe.analyses import forecasts
from landscape_pipe.analyses.base import Cost
from landscape_pipe.analyses.job import Job, Member, fingerprints, labels
from landscape_pipe.analyses.minima import anneal, rounds
from landscape_pipe.analyses.minima.options import MinimaOptions
from landscape_pipe.analyses.minima.plan import Walk
from landscape_pipe.analyses.minima.tree import Flood
from landscape_pipe.analyses.minima.variables import MINIMA
from landscape_pipe.core.schema import Row, stacked
from landscape_pipe.core.work import Future, Part, Tasks, side_by_side
from landscape_pipe.problems.instance import Instance
from landscape_pipe.sampling import search
from landscape_pipe.sampling.low_states import LowState
from landscape_pipe.sampling.round_tasks import WalkSoFar, all_rounds

CAPPED = "max_proposals was reached before target_error, or before all low levels were reliable"
FLOOD_PASSES, LONGEST_FLOOD = 30, 300.0  # over all moves of all wanted states, under all lids; and in seconds
USUAL_FLOOD = 0.2  # the share of those passes that most landscapes need
USUAL_TARGET = 0.05  # the error with which the first round usually ends
BYTES = 5e6  # of an instance's checkpoints and results, roughly
PADDING = {"reliable": 0, "barrier_exact": 0, "node_exact": 0, "leaf_state": 0, "node_parent": -1}
"""Of the variables that cannot be padded with NaN."""


async def count(job: Job[MinimaOptions]) -> None:
    """Count each instance's minima in rounds of populations, then flood from the lowest.

    Args:
        job: The study, whose `minima.zarr` this publishes.
    """
    steer = functools.partial(_count_instance, job.options, job.seed, len(job.members))
    rows = await side_by_side(job.each_instance(steer))
    await job.publish(await job.call("store", _assemble, rows, job.members))


async def _count_instance(
    options: MinimaOptions, seed: int, instances: int, tasks: Tasks, rank: int, member: Member
) -> Future[Row]:
    """One instance's row, in a study of so many `instances`."""
    counted = await all_rounds(
        tasks,
        member.source,
        functools.partial(_walk, seed, options),
        rounds.begin,
        label="populations",
        part=Part(member.system_index, rank),
        instances=instances,
    )
    tree = None
    if options.leaves:
        part = Part((member.system_index, "tree"), rank)
        found = await search.run(tasks, _search_plan, [counted], part)
        tree = await tasks.complete("flood", _flood, counted, found, part=part)
    return await tasks.call("collect", _row, counted, tree)


def forecast(instance: Instance, options: MinimaOptions, seed: int, count: int) -> Cost:
    """Estimate the cost, and refuse what a run would refuse.

    Args:
        instance: One of a system.
        options: The study's.
        seed: The study's.
        count: The instances of that system.

    Returns:
        CPU time and disk space for all of them.
    """
    walk, problem = _walk(seed, options, instance), instance.problem
    first_round = 1e-9 * rounds.first_round(walk) * walk.nanoseconds
    seconds = max(1e-9 * walk.budget * walk.nanoseconds, first_round)
    to_target = forecasts.STEERING_SECONDS + first_round * max(USUAL_TARGET / options.target_error, 1) ** 2
    if options.leaves:
        flood = 1e-9 * FLOOD_PASSES * options.states * problem.space.ways * problem.nanoseconds
        seconds += search.SEARCH_SHARE * seconds + min(flood, LONGEST_FLOOD)
        to_target += search.SEARCH_SHARE * to_target + min(USUAL_FLOOD * flood, LONGEST_FLOOD)
    return Cost(count * seconds, count * BYTES, to_target=count * to_target)


def _walk(seed: int, options: MinimaOptions, instance: Instance) -> Walk:
    walk = Walk(seed, options, instance)
    rounds.require_feasible(walk)
    return walk


def _populations(counted: WalkSoFar) -> rounds.MinimaPopulations:
    assert isinstance(counted.rounds, rounds.MinimaPopulations)
    return counted.rounds


def _search_plan(walks: list[WalkSoFar]) -> search.SearchPlan:
    """For low minima that populations miss, since they lie behind a first-order transition."""
    populations = _populations(walks[0])
    plan = populations.plan
    seconds = 1e-9 * plan.nanoseconds * sum(populations.made.values())
    return search.SearchPlan(plan.instance, plan.seed, plan.scales, seconds)


def _flood(counted: WalkSoFar, found: list[list[LowState]]) -> Flood:
    populations = _populations(counted)
    plan, searched = populations.plan, [low for share in found for low in share]
    met = [done.seeds for done in populations.anneals if done.seeds is not None]
    states = np.vstack(met + [low.state for low in searched])
    energies = np.hstack(
        [done.seed_energies for done in populations.anneals] + [[low.energy for low in searched]]
    )
    seeds, _ = anneal.lowest(plan.problem, states, energies, plan.seeds)
    options = plan.options
    return Flood(
        plan.instance, seeds, options.leaves, options.states, plan.scales.step, plan.penalty_shape.tolerance
    )


def _row(counted: WalkSoFar, tree: Row | None) -> Row:
    populations = _populations(counted)
    row = populations.counted() | (tree or {})
    if not (row["reason"] or populations.target_met):
        row["reason"] = CAPPED
    settings = json.dumps({"max_proposals": populations.plan.budget})
    return row | {"proposals": populations.proposals, "settings": settings}


def _assemble(rows: Sequence[Row], members: list[Member]) -> xr.Dataset:
    tables = {
        name: stacked([np.asarray(row[name]) for row in rows], PADDING.get(name, np.nan)) for name in rows[0]
    }
    return MINIMA.dataset({**tables, **labels(members), **fingerprints(members)})
