"""instances.zarr -> minima.zarr"""

import dataclasses
import json
import math
from collections.abc import Sequence

import numpy as np
import xarray as xr

from landscape_pipe.analyses.base import Cost
from landscape_pipe.analyses.density.choice import CPU_SECONDS
from landscape_pipe.analyses.job import Job, Member, labels
from landscape_pipe.analyses.minima import census, counts
from landscape_pipe.analyses.minima.census import Census, Count
from landscape_pipe.analyses.minima.options import MinimaOptions
from landscape_pipe.analyses.minima.tree import Flood
from landscape_pipe.analyses.minima.variables import MINIMA
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import generator
from landscape_pipe.core.schema import Row, stacked
from landscape_pipe.core.work import Future, Part, as_it_is, side_by_side
from landscape_pipe.kernels.populations import WALKERS, instability
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.instance import Instance, Loadable
from landscape_pipe.sampling import search
from landscape_pipe.sampling.low_states import LowState
from landscape_pipe.sampling.probe import probe

POPULATIONS, LONGEST_EFFORT = 16, 16  # in the first round; each later one has twice the work
UNASKED_SECONDS = 3600  # of the first round by its estimated cost, beyond which the user must give a budget
CAPPED = "max_proposals was reached before target_error, or before all low levels were reliable"


async def survey(job: Job[MinimaOptions]) -> None:
    """Count each instance's minima in rounds of populations, then flood from the lowest."""
    options = job.options

    async def one_instance(rank: int, member: Member) -> Future[Row]:
        first, part = (
            await job.call("plan", _first, member.source, job.seed, options),
            Part(member.system_index, rank),
        )
        pilot, done = await job.complete("pilot", as_it_is, first, part=Part("pilot", rank)), list[Future]()
        while (units := await job.call("round", _round, first, pilot, done, options)).length:
            done += [own async for piece in job.complete_each("populations", units) for own in piece]
        tree = None
        if options.leaves:
            searches = await job.call("search", _searches, first, done)
            found = [share async for piece in job.complete_each("search", searches, part) for share in piece]
            tree = await job.complete("flood", _flood, first, done, found, options, part=part)
        return await job.call("collect", _row, first, pilot, done, tree, options)

    rows = await side_by_side(one_instance(*own) for own in enumerate(job.members))
    await job.publish(await job.call("store", _assemble, rows, job.members))


def forecast(instance: Instance, options: MinimaOptions, seed: int, count: int) -> Cost:
    """See `Analysis.forecast`. The flood weighs every move from every state, under a few lids."""
    _first(instance, seed, options)
    problem = instance.problem
    flood = 30 * options.states * problem.space.ways * problem.nanoseconds * bool(options.leaves)
    return Cost(
        1e-9 * count * (_budget(problem, options) * _nanoseconds(problem) + min(flood, 3e11)), count * 5e6
    )


def _nanoseconds(problem: Problem) -> float:
    """Of a proposal, of which many are refused before their V is known."""
    return problem.nanoseconds + instability.touched(problem) * (1 if problem.space.flips else 4)


def _budget(problem: Problem, options: MinimaOptions) -> int:
    return options.max_proposals or int(float(f"{CPU_SECONDS * 1e9 / _nanoseconds(problem):.1e}"))


def _first(source: Loadable, seed: int, options: MinimaOptions) -> Count:
    instance = source.load()
    problem = instance.problem
    if not problem.space.listed or math.isnan(problem.space.ln_states):
        raise LandscapeError(
            "minima needs discrete states, their number, and moves that are symmetric and few"
        )
    least = (POPULATIONS + 1) * WALKERS * census.SWEEPS * problem.size * census.usual_stages(problem.size)
    if least > (options.max_proposals or UNASKED_SECONDS * 1e9 / _nanoseconds(problem)):
        hours = least * _nanoseconds(problem) / 3.6e12
        raise LandscapeError(
            f"minima needs about {least:.1e} proposals ({hours:.2g} CPU hours) on {instance.name}; "
            f"give max_proposals: {2 * least:.0e} to allow them"
        )
    scales = probe(problem, generator(instance.stream(seed), "probe"))
    return Count(source, seed, scales, min(max(4 * options.leaves, 4), census.SEEDS))


def _efforts(count: int) -> list[int]:
    return [min(2 ** (k // POPULATIONS), LONGEST_EFFORT) for k in range(count)]


def _counts(first: Count, done: list[Census], options: MinimaOptions) -> Row:
    return counts.summarise(first.source.load().problem, done, _efforts(len(done)), options.bin_width)


def _round(first: Count, pilot: Census, done: list[Census], options: MinimaOptions) -> list[Count]:
    """The first is made whatever it costs."""
    more = max(POPULATIONS, len(done) - POPULATIONS * LONGEST_EFFORT.bit_length())
    efforts = _efforts(len(done) + more)
    affordable = pilot.steps * (1 + sum(efforts)) <= _budget(first.source.load().problem, options)
    if done and (not affordable or counts.is_enough(_counts(first, done, options), options.target_error)):
        return []
    return [
        dataclasses.replace(first, pilot=pilot, number=k + 1, effort=efforts[k])
        for k in range(len(done), len(efforts))
    ]


def _searches(first: Count, done: list[Census]) -> list[search.Search]:
    """For low minima that populations miss, since they lie behind a first-order transition."""
    instance = first.source.load()
    seconds = 1e-9 * _nanoseconds(instance.problem) * sum(population.steps for population in done)
    return search.searches(instance, first.seed, first.scales, seconds)


def _flood(first: Count, done: list[Census], found: list[list[LowState]], options: MinimaOptions) -> Flood:
    problem = first.source.load().problem
    searched = [low for share in found for low in share]
    met = [population.seeds for population in done if population.seeds is not None]
    states = np.vstack(met + [low.state for low in searched])
    energies = np.hstack(
        [population.seed_energies for population in done] + [[low.energy for low in searched]]
    )
    seeds = census.lowest(problem, states, energies, first.kept)[0]
    tolerance = census.gauge_of(problem, first.scales).tolerance
    return Flood(first.source, seeds, options.leaves, options.states, first.scales.step, tolerance)


def _row(first: Count, pilot: Census, done: list[Census], tree: Row | None, options: MinimaOptions) -> Row:
    row = _counts(first, done, options)
    row["reason"] = row["reason"] or ("" if counts.is_enough(row, options.target_error) else CAPPED)
    settings = json.dumps({"max_proposals": _budget(first.source.load().problem, options)})
    return row | (tree or {}) | {"proposals": sum(own.steps for own in (pilot, *done)), "settings": settings}


def _assemble(rows: Sequence[Row], members: list[Member]) -> xr.Dataset:
    fills = {"reliable": 0, "barrier_exact": 0, "node_exact": 0, "leaf_state": 0, "node_parent": -1}
    tables = {
        name: stacked([np.asarray(row[name]) for row in rows], fills.get(name, np.nan)) for name in rows[0]
    }
    return MINIMA.dataset({**tables, **labels(members)})
