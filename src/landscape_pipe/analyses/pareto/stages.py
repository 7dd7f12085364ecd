"""instances.zarr -> pareto.zarr"""

import json

import moocore
import numpy as np
import xarray as xr

from landscape_pipe.analyses.base import Cost
from landscape_pipe.analyses.job import Job, Member, labels
from landscape_pipe.analyses.pareto.options import MOST_OBJECTIVES, ParetoOptions
from landscape_pipe.analyses.pareto.search import (
    Completion,
    Front,
    Objectives,
    Run,
    is_closed,
    sweep_length,
    sweeps_of,
)
from landscape_pipe.analyses.pareto.variables import PARETO
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.schema import Row, stacked
from landscape_pipe.core.work import Future, Part, side_by_side
from landscape_pipe.problems import KINDS
from landscape_pipe.problems.instance import Instance, Loadable

EXACT_UP_TO = 4  # objectives, beyond which the hypervolume is a quasi-Monte Carlo integral


async def search(job: Job[ParetoOptions]) -> None:
    """Each method makes its runs, and completes its own front."""
    objectives = await job.call(
        "plan", _objectives, [member.source for member in job.members], job.seed, job.options
    )

    async def one_method(method: str) -> Future[Front]:
        units = await job.call("plan", _runs, objectives, method, job.options)
        runs = [own async for piece in job.complete_each(method, units) for own in piece]
        return await job.complete("neighbours", Completion, objectives, runs, part=Part("neighbours", method))

    fronts = await side_by_side(map(one_method, job.options.methods))
    await job.publish(await job.call("store", _assemble, fronts, job.members, job.options))


def forecast(instance: Instance, options: ParetoOptions, seed: int, count: int) -> Cost:
    """See `Analysis.forecast`. This is the share of `count` objectives."""
    problem, runs = instance.problem, count * options.runs
    moves = sum(
        sweeps_of(problem, method, options) * sweep_length(problem, method) for method in options.methods
    )
    return Cost(1e-9 * runs * moves * problem.nanoseconds, runs * len(options.methods) * 1000 * problem.size)


def _objectives(sources: list[Loadable], seed: int, options: ParetoOptions) -> Objectives:
    if not 2 <= len(sources) <= MOST_OBJECTIVES:
        raise LandscapeError(f"pareto needs 2 to {MOST_OBJECTIVES} objectives, not {len(sources)}")
    first, *others = (source.load() for source in sources)
    for other in others:
        options.check_together(first, other)
    return Objectives.of(sources, seed)


def _runs(objectives: Objectives, method: str, options: ParetoOptions) -> list[Run]:
    sweeps = sweeps_of(objectives.problems()[0], method, options)
    return [Run(objectives, method, sweeps, number) for number in range(options.runs)]


def _assemble(fronts: list[Front], members: list[Member], options: ParetoOptions) -> xr.Dataset:
    instances = [member.source.load() for member in members]
    first, problems = instances[0], [instance.problem for instance in instances]
    reference = np.array([own.offset + own.unit * own.mean_energy() for own in problems])
    energies = [
        np.array([[own.energy(state) for own in problems] for state in front.states]) for front in fronts
    ]
    volume = moocore.hypervolume if len(problems) <= EXACT_UP_TO else moocore.hv_approx
    values: Row = {
        "method": options.methods,
        "energy": stacked(energies, np.nan),
        "state": stacked([front.states for front in fronts], 0),
        "sample": stacked([KINDS[first.kind].sample(first, front.states) for front in fronts], 0),
        "label": first.labels,
        "points": list(map(len, energies)),
        "hypervolume": [volume(own, ref=reference) for own in energies],
        "reference": reference,
        "closed": list(map(is_closed, fronts)),
        "settings": [json.dumps({"sweeps": sweeps_of(problems[0], own, options)}) for own in options.methods],
    }
    return PARETO.dataset(values | labels(members))
