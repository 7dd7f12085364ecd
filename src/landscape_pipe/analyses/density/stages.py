"""The stages of the density: instances.zarr -> transitions.zarr (-> overlap.zarr) -> density.zarr"""

import dataclasses
import functools
from typing import cast

import numpy as np
import xarray as xr

from landscape_pipe.analyses import forecasts, hardness, overlap, starts
from landscape_pipe.analyses.base import Cost
from landscape_pipe.analyses.density import budgets, choice, cost, dataset, reduction
from landscape_pipe.analyses.density.estimate import sample, stored
from landscape_pipe.analyses.density.methods import METHODS
from landscape_pipe.analyses.density.methods.populations import Populations
from landscape_pipe.analyses.density.methods.sampler import Sampler
from landscape_pipe.analyses.density.options import DensityOptions
from landscape_pipe.analyses.density.phases import takeover
from landscape_pipe.analyses.density.plan import Walk
from landscape_pipe.analyses.density.variables import OVERLAPS, OVERLAPS_OF_A_WALK, TRANSITIONS
from landscape_pipe.analyses.job import Job, Member, labels
from landscape_pipe.core.schema import Row
from landscape_pipe.core.work import Future, Part, Tasks, side_by_side
from landscape_pipe.problems.instance import Instance, Loadable
from landscape_pipe.problems.lattices.layout import Layout
from landscape_pipe.sampling import heating, search
from landscape_pipe.sampling.low_states import LowState
from landscape_pipe.sampling.round_tasks import WalkSoFar, all_rounds, remaining_rounds


async def walk(job: Job[DensityOptions]) -> None:
    """Walk every instance with every method, search it for low states, and write what was counted.

    A long walk pauses for the search, and may then give way to one from both ends: see `phases.takeover`.
    At the end, plain anneals measure the instance's `hardness`.

    Args:
        job: The study, whose `transitions.zarr` this publishes.
    """
    await forecasts.announce(job, forecast)
    steer = functools.partial(_walk_instance, job.options, job.seed, len(job.members))
    await job.publish_parts(job.each_instance(steer))


async def _walk_instance(
    options: DensityOptions, seed: int, instances: int, tasks: Tasks, rank: int, member: Member
) -> Future[Row]:
    """One instance's part of `transitions.zarr`, in a study of so many `instances`."""

    async def begin(method: str) -> Future[WalkSoFar]:
        return await all_rounds(
            tasks,
            member.source,
            functools.partial(_checked_walk, seed, options, method),
            choice.begin,
            label=method,
            part=Part((member.system_index, method), rank),
            instances=instances,
            pauses=takeover.is_time_to_search,
        )

    async def finish(method: str, onward: Future[WalkSoFar]) -> Future[WalkSoFar]:
        if not onward.length:
            return onward
        part = Part((member.system_index, method), rank)
        return await remaining_rounds(tasks, onward, label=method, part=part, instances=instances)

    walks = await side_by_side(map(begin, options.methods))
    heated = annealed = None
    if _any_walks(options):
        part = Part((member.system_index, "search"), rank)
        found, heated = await heating.search_and_heat(tasks, _search_plan, walks, part)
        onward = [await tasks.call("plan", _after_search, so_far, found) for so_far in walks]
        walks = await side_by_side(map(finish, options.methods, onward))
        annealed = await tasks.complete("hardness", _anneals, walks, found, part=part)
    return await tasks.call("collect", _transitions, walks, heated, annealed, member)


async def walk_overlap(job: Job[DensityOptions]) -> None:
    """Measure the overlap at the temperatures of the study. All methods that walk share the sampled one.

    Args:
        job: The study, whose `overlap.zarr` this publishes.
    """
    walked, options = await job.read(TRANSITIONS), job.options
    temperatures = await reduction.temperatures(job, walked)
    request = overlap.Request(job.seed, temperatures, options.overlap_error, options.overlap_proposals)

    async def one_instance(rank: int, member: Member) -> Future[list[Row]]:
        sampled = None
        if _any_walks(options):
            part = Part(member.system_index, rank)
            pairs = await overlap.walk(job, request, member.source, part, len(job.members))
            sampled = await job.call("collect", _sampled_overlap, pairs, walked, rank)
        return await job.call("collect", _overlap_by_method, sampled, member.source, temperatures, options)

    rows = await side_by_side(one_instance(rank, member) for rank, member in enumerate(job.members))
    await job.publish(await job.call("store", _overlap_store, rows, temperatures, options, job.members))


async def reduce(job: Job[DensityOptions]) -> None:
    """Solve for ln g and the thermodynamics, from nothing but `transitions.zarr`, and add any overlaps.

    Args:
        job: The study, whose `density.zarr` this publishes.
    """
    walked, options = await job.read(TRANSITIONS), job.options
    overlaps = []
    if options.overlap:
        measured = await job.read(OVERLAPS)
        temperatures = await job.fetch(await job.call("plan", _temperatures_of, measured))
        overlaps.append(await job.call("load", _overlap_rows, measured))
    else:
        temperatures = await reduction.temperatures(job, walked)
    rows = await reduction.solve_all(job, walked, temperatures)
    await job.publish(
        await job.call("store", dataset.assemble, rows, overlaps, options, temperatures, job.members)
    )


def forecast(instance: Instance, options: DensityOptions, seed: int, count: int) -> Cost:
    """Estimate the cost, and refuse what a run would refuse.

    Args:
        instance: One of a system.
        options: The study's.
        seed: The study's.
        count: The instances of that system.

    Returns:
        CPU time and disk space for all of them.
    """
    costs = [cost.of_walk(_checked_walk(seed, options, method, instance)) for method in options.methods]
    if options.overlap:
        costs.append(overlap.forecast(instance, options.overlap_proposals))
    return forecasts.total(costs, times=count)


def _any_walks(options: DensityOptions) -> bool:
    return any(METHODS[method].walks for method in options.methods)


def _checked_walk(seed: int, options: DensityOptions, method: str, instance: Instance) -> Walk:
    starts.known_states(instance, options.known_states)  # a wrong one is refused before the walk
    walk = Walk(instance, seed, options, method)
    if options.wave_vectors:
        _ = walk.recording  # and so are wave vectors that do not suit the instance
    return walk


def _samplers(walks: list[WalkSoFar]) -> list[Sampler]:
    return [cast(Sampler, finished.rounds) for finished in walks]


def _walk_seconds(walks: list[WalkSoFar]) -> float:
    """What the walks have cost by the fixed estimate, or are expected to if they have only paused."""
    seconds = 0.0
    for sampler in _samplers(walks):
        if METHODS[sampler.plan.method].walks:
            proposals = sampler.expected if sampler.segments() else sampler.proposals
            seconds += 1e-9 * proposals * budgets.nanoseconds(sampler.plan, isinstance(sampler, Populations))
    return seconds


def _search_plan(walks: list[WalkSoFar]) -> search.SearchPlan:
    plan = _samplers(walks)[0].plan
    known = starts.known_states(plan.instance, plan.options.known_states)
    return search.SearchPlan(plan.instance, plan.seed, plan.scales, _walk_seconds(walks), known)


def _after_search(so_far: WalkSoFar, found: list[list[LowState]]) -> WalkSoFar:
    """The walk that has paused, or what takes over from it, with its next round."""
    (sampler,) = _samplers([so_far])
    rounds = takeover.after_search(sampler, _search_plan([so_far]).with_known(found))
    return WalkSoFar(rounds, rounds.segments())


def _anneals(walks: list[WalkSoFar], found: list[list[LowState]]) -> hardness.Anneals:
    plan = _search_plan(walks)
    problem, lows = plan.instance.problem, plan.with_known(found)
    energies = [sampler.sample().best_energy for sampler in _samplers(walks)]
    lowest = min(problem.offset + problem.unit * lows[0].energy, *energies)
    minima = [low.state for low in lows]
    return hardness.anneals_for(plan.instance, plan.seed, plan.scales, minima, lowest, plan.walk_seconds)


def _transitions(walks: list[WalkSoFar], heated: Row | None, annealed: Row | None, member: Member) -> Row:
    """One instance's part of `transitions.zarr`."""
    samples = [sampler.result() for sampler in _samplers(walks)]
    if heated and annealed:
        lowest = float(np.nanmin(np.append(heated["low_state_energy"], annealed["hardness_energy"])))
        for number, counted in enumerate(samples):
            if lowest < counted.best_energy - stored.rounding_of(counted):
                samples[number] = dataclasses.replace(counted, best_energy=lowest)
    ranges = np.array([sampler.temperature_range() for sampler in _samplers(walks)])
    row = sample.to_row(samples) | (heated or {}) | labels([member])
    row |= annealed or hardness.unmeasured(hardness.NO_WALK)
    layout = Layout.of(_samplers(walks)[0].plan.instance)
    row["linear_size"] = [layout.linear_size if layout else np.nan]
    row["dimensions"] = [len(layout.sides) if layout else 0]
    return row | {"cold": [ranges.min()], "hot": [ranges.max()]}


def _sampled_overlap(pairs: WalkSoFar, walked: xr.Dataset, rank: int) -> Row:
    evidence = {name: walked[name][rank : rank + 1].values for name in heating.HEATED}
    return overlap.results(pairs, heating.heated_walkers(evidence, 0))


def _overlap_by_method(
    sampled: Row | None, source: Loadable, temperatures: np.ndarray, options: DensityOptions
) -> list[Row]:
    return [
        sampled if sampled and METHODS[method].walks else overlap.enumerated(source.load(), temperatures)
        for method in options.methods
    ]


def _overlap_store(
    by_instance: list[list[Row]], temperatures: np.ndarray, options: DensityOptions, members: list[Member]
) -> xr.Dataset:
    tables = dataset.tabulated([row for rows in by_instance for row in rows], len(options.methods))
    return OVERLAPS.dataset(
        labels(members) | tables | {"method": options.methods, "temperature": temperatures}
    )


def _temperatures_of(store: xr.Dataset) -> np.ndarray:
    return store["temperature"].values


def _overlap_rows(store: xr.Dataset) -> list[Row]:
    """By instance, and then by method."""
    tables = {name: store[name].values for name in OVERLAPS_OF_A_WALK}
    walks = np.ndindex(store.sizes["instance"], store.sizes["method"])
    return [{name: table[walk] for name, table in tables.items()} for walk in walks]
