"""instances.zarr -> transitions.zarr -> density.zarr"""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from contextlib import aclosing
from typing import cast

import numpy as np
import xarray as xr

from landscape_pipe.analyses import starts
from landscape_pipe.analyses.base import Cost
from landscape_pipe.analyses.density import choice, cost, dataset, heating
from landscape_pipe.analyses.density.estimate import sample, stored
from landscape_pipe.analyses.density.estimate.ln_g import Estimate
from landscape_pipe.analyses.density.methods import METHODS
from landscape_pipe.analyses.density.methods.populations import Populations
from landscape_pipe.analyses.density.methods.sampler import Sampler, Segment
from landscape_pipe.analyses.density.options import DensityOptions
from landscape_pipe.analyses.density.plan import Walk, aim_of
from landscape_pipe.analyses.density.thermal import kac_ward, missed_phases, peaks
from landscape_pipe.analyses.density.variables import TRANSITIONS
from landscape_pipe.analyses.job import Job, Member, labels, systems
from landscape_pipe.analyses.overlap import ensemble, enumerated
from landscape_pipe.core.schema import Row
from landscape_pipe.core.stopwatch import duration
from landscape_pipe.core.work import Future, Part, side_by_side
from landscape_pipe.problems.instance import Instance, Loadable
from landscape_pipe.sampling import search
from landscape_pipe.sampling.batching import ShortRounds, Standing
from landscape_pipe.sampling.low_states import LowState

ENTRIES_A_TASK, INSTANCES_A_TASK = 100_000, 32  # small instances are reduced together
SHAPE_THE_GRID = 4  # instances of each system, whose peaks the default temperatures resolve


async def walk(job: Job[DensityOptions]) -> None:
    """Walk every instance with every method, and write what the walkers counted."""
    options = job.options
    firsts = [(own[0].source, len(own)) for own in systems(job.members)]
    walk_of = functools.partial(Walk, seed=job.seed, options=options)
    seconds = await job.fetch(await job.call("forecast", _seconds, firsts, options, job.seed))
    sooner = ", and less where target_error is met" * bool(options.target)
    job.say(f"up to about {duration(seconds)} of CPU time{sooner}")

    async def one_method(rank: int, member: Member, method: str) -> Future[Standing]:
        own = functools.partial(walk_of, method=method)
        return await _all_rounds(job, ShortRounds, own, member, Part((member.system_index, method), rank))

    async def one_instance(rank: int, member: Member) -> Future[Row]:
        ends = await side_by_side(one_method(rank, member, method) for method in options.methods)
        heated = None
        if any(METHODS[method].walks for method in options.methods):
            searches = await job.call("search", _searches, ends)
            part = Part((member.system_index, "search"), rank)
            found = [share async for piece in job.complete_each("search", searches, part) for share in piece]
            heated = await job.complete("heating", _heating, ends, found, part=part)
        return await job.call("collect", _transitions, ends, heated, member)

    await job.publish_parts([one_instance(rank, member) for rank, member in enumerate(job.members)])


async def _all_rounds(
    job: Job[DensityOptions],
    unit: type[ShortRounds],
    walk_of: Callable[..., Walk],
    member: Member,
    part: Part,
) -> Future[Standing]:
    count, label = len(job.members), cast(tuple, part.like)[1]
    standing = await job.complete(label, _begin, unit, member.source, walk_of, count, part=part)
    while standing.length:
        segments = await job.call("round", _waiting, standing)
        async with aclosing(job.complete_each("walkers", segments, part)) as pieces:
            async for finished in pieces:
                standing = await job.complete("merge", _go_on, unit, standing, finished, count, part=part)
                finished.clear()  # or workers would hold them all through the next round
    return standing


def forecast(instance: Instance, options: DensityOptions, seed: int, count: int) -> Cost:
    """See `Analysis.forecast`."""
    _known_states(instance, options)
    walks = [Walk(instance, seed, options, method) for method in options.methods]
    costs = [*map(cost.of_walk, walks), *map(cost.of_overlap, walks[: options.overlap])]
    return Cost(*(count * sum(own) for own in zip(*costs, strict=True)))


def _seconds(firsts: list[tuple[Loadable, int]], options: DensityOptions, seed: int) -> float:
    return max(sum(forecast(own.load(), options, seed, count).seconds for own, count in firsts), 1)


def _begin(
    unit: type[ShortRounds], source: Loadable, walk_of: Callable[..., Walk], count: int
) -> ShortRounds:
    walk = walk_of(source.load())
    _known_states(walk.instance, walk.options)  # a wrong one is refused before the walk, and not after it
    return unit(walk, count)


def _waiting(standing: Standing) -> Sequence[Segment]:
    return standing.waiting


def _go_on(unit: type[ShortRounds], standing: Standing, finished: list, count: int) -> ShortRounds:
    return unit(standing.sampler.plan, count, standing, finished)


def _walk_seconds(ends: list[Standing]) -> float:
    """What the walks have cost, by the fixed estimate."""
    samplers = [end.sampler for end in ends if METHODS[end.sampler.plan.method].walks]
    return 1e-9 * sum(s.proposals * choice.nanoseconds(s.plan, isinstance(s, Populations)) for s in samplers)


def _searches(ends: list[Standing]) -> list[search.Search]:
    plan = ends[0].sampler.plan
    return search.searches(plan.instance, plan.seed, plan.scales, _walk_seconds(ends))


def _heating(ends: list[Standing], found: list[list[LowState]]) -> heating.Heating:
    plan = ends[0].sampler.plan
    known = _known_states(plan.instance, plan.options)
    return heating.after_search(_searches(ends)[0], found, known, _walk_seconds(ends))


def _known_states(instance: Instance, options: DensityOptions) -> list[np.ndarray]:
    states = (starts.state(instance, given, "known_states") for given in options.known_states or ())
    return [state for state in states if state is not None]


def _transitions(ends: list[Standing], heated: Row | None, member: Member) -> Row:
    ranges = np.array([end.sampler.plan.temperature_range() for end in ends])
    samples = [cast(Sampler, end.sampler).result() for end in ends]
    if heated:
        lowest = float(np.nanmin(heated["low_state_energy"]))
        samples = [
            dataclasses.replace(walked, best_energy=lowest)
            if lowest < walked.best_energy - stored.rounding_of(walked)
            else walked
            for walked in samples
        ]
    row = sample.to_row(samples) | (heated or {})
    return row | {"cold": [ranges.min()], "hot": [ranges.max()]} | labels([member])


async def reduce(job: Job[DensityOptions]) -> None:
    """Solve for ln g and the thermodynamics, from nothing but `transitions.zarr`. Then walk any overlaps."""
    walked, options = await job.read(TRANSITIONS), job.options
    ranks = {id(member): rank for rank, member in enumerate(job.members)}
    firsts = [[ranks[id(m)] for m in own[:SHAPE_THE_GRID]] for own in systems(job.members)]
    wanted = await side_by_side(
        job.call("peaks", _resolving, walked, range(own[0], own[-1] + 1), options)
        for own in firsts * (not options.temperatures)
    )
    temperatures, groups = await job.fetch(await job.call("plan", _plan_reduction, walked, options, wanted))

    async def solve(group: range) -> Future[list[Row]]:
        sources = [job.members[k].source for k in group if options.kac_ward]
        return await job.call("solve", _solve, walked, group, temperatures, options, sources)

    async def overlaps(rank: int, member: Member) -> Future[list[Row]]:
        walk_of = functools.partial(
            ensemble.walk_of, seed=job.seed, options=options, temperatures=temperatures
        )
        part, end = Part((member.system_index, "overlap"), rank), None
        if any(METHODS[method].walks for method in options.methods):
            end = await _all_rounds(job, ensemble.OverlapRounds, walk_of, member, part)
        return await job.call(
            "collect", _overlaps, end, member.source, temperatures, options.methods, walked, rank
        )

    rows = await side_by_side(map(solve, groups))
    copies = await side_by_side(overlaps(*own) for own in enumerate(job.members) if options.overlap)
    await job.publish(
        await job.call("store", dataset.assemble, rows, copies, options.methods, temperatures, job.members)
    )


def _overlaps(
    end: Standing | None,
    source: Loadable,
    temperatures: np.ndarray,
    methods: list[str],
    walked: xr.Dataset,
    rank: int,
) -> list[Row]:
    """All methods that walk share the sampled ones."""
    rows = {}
    if end is not None:
        evidence = {
            name: walked[name][rank : rank + 1].values for name in ("low_state_energy", *sample.HEATED)
        }
        rows[True] = cast(ensemble.Copies, end.sampler).row(sample.heated_walkers(evidence, 0))
    if not all(METHODS[method].walks for method in methods):
        ensemble.require_spins(source.load())
        rows[False] = enumerated.overlaps(source.load().problem, temperatures)
    return [rows[METHODS[method].walks] for method in methods]


def _estimate(counted: sample.Sample, options: DensityOptions) -> Estimate:
    return Estimate(counted, METHODS[counted.method].solve(counted), aim_of(options, counted.method))


def _resolving(walked: xr.Dataset, group: range, options: DensityOptions) -> np.ndarray:
    firsts = (samples[0] for samples in sample.from_store(walked, group))
    canonicals = (missed_phases.checked(_estimate(first, options))[1] for first in firsts)
    points = np.concatenate([peaks.resolving(canonical) for canonical in canonicals])
    low, high = options.temperature_range or (0, np.inf)
    return points[(low <= peaks.temperature_at(points)) & (peaks.temperature_at(points) <= high)]


def _plan_reduction(
    walked: xr.Dataset, options: DensityOptions, wanted: list[np.ndarray]
) -> tuple[np.ndarray, list[range]]:
    ends = float(walked["cold"].values.min()), float(walked["hot"].values.max())
    temperatures = np.sort(options.temperatures or peaks.default_temperatures(*ends, np.concatenate(wanted)))
    entries = walked["entries"].values.sum(axis=1)
    work = np.maximum(
        entries / ENTRIES_A_TASK, 1 if options.kac_ward else 1 / min(INSTANCES_A_TASK, len(entries) / 4)
    )
    firsts = np.unique((np.cumsum(work) - work).astype(int), return_index=True)[1].tolist()
    return temperatures, list(map(range, firsts, [*firsts[1:], len(entries)]))


def _solve(
    walked: xr.Dataset,
    group: range,
    temperatures: np.ndarray,
    options: DensityOptions,
    sources: list[Loadable],
) -> list[Row]:
    rows = []
    for k, samples in enumerate(sample.from_store(walked, group)):
        exact: Row = {"exact_ln_z": kac_ward.ln_z(sources[k].load(), temperatures)} if sources else {}
        estimates = (_estimate(own, options) for own in samples)
        rows += [dataset.summarise(estimate, temperatures) | exact for estimate in estimates]
    return rows
