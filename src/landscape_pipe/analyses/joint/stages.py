"""The stages of the joint density: instances.zarr -> joint_counts.zarr -> joint.zarr"""

import functools
import math
from collections.abc import Sequence

import numpy as np
import xarray as xr

from landscape_pipe.analyses import forecasts
from landscape_pipe.analyses.base import TARGET_ERROR, Cost
from landscape_pipe.analyses.job import Job, Member, labels
from landscape_pipe.analyses.joint import rounds, stored, thermal
from landscape_pipe.analyses.joint.counts import BLOCKS
from landscape_pipe.analyses.joint.options import JointOptions
from landscape_pipe.analyses.joint.plan import Walk
from landscape_pipe.analyses.joint.reanalysis import tabulated
from landscape_pipe.analyses.joint.variables import JOINT, JOINT_COUNTS
from landscape_pipe.core.identity import generator
from landscape_pipe.core.schema import Row
from landscape_pipe.core.work import Future, Part, Tasks, side_by_side
from landscape_pipe.problems.instance import Instance
from landscape_pipe.sampling.probe import probe
from landscape_pipe.sampling.round_tasks import WalkSoFar, all_rounds

TEMPERATURES = 48  # by default
FIELDS_A_SIDE = 40  # by default; rounding their step down gives up to 2.5 times as many
BEYOND_SATURATION = 1.1  # the default fields reach this multiple of the one that outweighs any move
SOLVING_SECONDS = 3e-6  # for each pair of cells in a round, roughly
SWEEPS_TO_TARGET = 600  # for each cell, with the default target, roughly
BYTES_A_COUNT = 1.5  # of a walker's checkpoint or of a block in the store, for each pair of cells, roughly


async def walk(job: Job[JointOptions]) -> None:
    """Walk every instance, and write what was counted.

    Args:
        job: The study, whose `joint_counts.zarr` this publishes.
    """
    await forecasts.announce(job, forecast)
    steer = functools.partial(_walk_instance, job.options, job.seed, len(job.members))
    await job.publish_parts(job.each_instance(steer))


async def _walk_instance(
    options: JointOptions, seed: int, instances: int, tasks: Tasks, rank: int, member: Member
) -> Future[Row]:
    """One instance's part of `joint_counts.zarr`, in a study of so many `instances`."""
    walked = await all_rounds(
        tasks,
        member.source,
        functools.partial(_checked_walk, seed, options),
        rounds.begin,
        label="joint",
        part=Part(member.system_index, rank),
        instances=instances,
    )
    return await tasks.call("collect", _counts, walked, member)


async def reduce(job: Job[JointOptions]) -> None:
    """Solve for ln g and the thermodynamics, from nothing but `joint_counts.zarr`.

    Args:
        job: The study, whose `joint.zarr` this publishes.
    """
    walked = await job.read(JOINT_COUNTS)
    temperatures, fields = await job.fetch(await job.call("plan", _points, walked, job.options))
    rows = await side_by_side(
        job.call("solve", _solve, walked, rank, temperatures, fields) for rank in range(len(job.members))
    )
    await job.publish(await job.call("store", _assemble, rows, temperatures, fields, job.members))


def forecast(instance: Instance, options: JointOptions, seed: int, count: int) -> Cost:
    """Estimate the cost, and refuse what a run would refuse.

    Args:
        instance: One of a system.
        options: The study's.
        seed: The study's.
        count: The instances of that system.

    Returns:
        CPU time and disk space for all of them. Each walker leaves a checkpoint in each round.
    """
    walk = _checked_walk(seed, options, instance)
    plan = walk.planned(probe(instance.problem, generator(walk.stream, "probe")))
    cells, (up, across) = plan.expected_cells, plan.grid.jumps
    pairs = cells * (2 * up + 1) * 2 * across
    round_count = math.log2(1 + plan.budget / (options.walkers * plan.first_steps(cells)))
    seconds = 1e-9 * plan.budget * plan.nanoseconds + (round_count + 3) * pairs * SOLVING_SECONDS
    nbytes = BYTES_A_COUNT * pairs * (round_count * options.walkers + 2 * BLOCKS) + 1e6
    to_target = math.inf
    if options.target:
        proposals = SWEEPS_TO_TARGET * cells * plan.sweep * (TARGET_ERROR / options.target) ** 2
        to_target = forecasts.STEERING_SECONDS + seconds * max(proposals, plan.least_budget) / plan.budget
    return Cost(count * seconds, count * nbytes, to_target=count * to_target)


def _checked_walk(seed: int, options: JointOptions, instance: Instance) -> Walk:
    walk = Walk(seed, options, instance)
    walk.refuse_before_probing()
    return walk


def _counts(walked: WalkSoFar, member: Member) -> Row:
    assert isinstance(walked.rounds, rounds.Counting)
    return stored.counts_row(walked.rounds) | labels([member])


def _points(walked: xr.Dataset, options: JointOptions) -> tuple[np.ndarray, np.ndarray]:
    """The user's temperatures and fields, or those that suit all instances; rising."""
    temperatures = np.geomspace(walked["cold"].values.min(), walked["hot"].values.max(), TEMPERATURES)
    strongest = BEYOND_SATURATION * walked["strongest_field"].values.max()
    exponent = math.floor(math.log10(strongest / FIELDS_A_SIDE))
    digit = max(
        digit for digit in (1, 2, 5) if digit == 1 or digit * 10.0**exponent <= strongest / FIELDS_A_SIDE
    )
    last = math.ceil(strongest / (digit * 10.0**exponent))
    fields = [float(f"{digit * k}e{exponent}") for k in range(-last, last + 1)]  # as users would type them
    return np.sort(options.temperatures or temperatures), np.sort(options.fields or fields)


def _solve(
    walked: xr.Dataset, rank: int, temperatures: np.ndarray, fields: np.ndarray
) -> dict[str, np.ndarray]:
    density = stored.density_row(walked, rank)
    size = {"variables": walked["variables"].values[rank]}
    return density | thermal.thermal_row(density | size, temperatures, fields)


def _assemble(
    rows: Sequence[dict[str, np.ndarray]], temperatures: np.ndarray, fields: np.ndarray, members: list[Member]
) -> xr.Dataset:
    return JOINT.dataset({**tabulated(rows), **labels(members), "temperature": temperatures, "field": fields})
