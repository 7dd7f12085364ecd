"""instances.zarr -> autocorrelation.zarr -> relaxation.zarr"""

import dataclasses
from dataclasses import dataclass
from itertools import groupby
from typing import cast

import xarray as xr

from landscape_pipe.analyses.relaxation import dataset, series
from landscape_pipe.analyses.relaxation.dataset import System
from landscape_pipe.analyses.relaxation.options import RelaxationOptions
from landscape_pipe.analyses.relaxation.series import Series, Summary
from landscape_pipe.analyses.relaxation.variables import AUTOCORRELATION
from landscape_pipe.analyses.work import (
    Advance,
    Context,
    Future,
    Job,
    Loadable,
    Member,
    WorkUnit,
    side_by_side,
    systems,
)
from landscape_pipe.identity import digest

METHOD_VERSION = 1  # raise when a change to problems or kernels alters the series
SMALL = 256  # variables up to which all temperatures of a run share a task and a checkpoint
SHORT = 5e7  # steps up to which all runs on an instance do
Summaries = dict[float, Summary]
State = dict[str, Series]
"""By temperature."""


@dataclass(frozen=True)
class SeriesRun(WorkUnit[State, Summaries]):
    """One run at some of its system's temperatures."""

    source: Loadable
    seed: int
    system: System
    repeat: int
    """Its number among the runs on its instance."""
    temperatures: list[float]

    @property
    def name(self) -> str:
        alone, fingerprint = (
            self.temperatures if self.system.variables > SMALL else None,
            self.source.fingerprint,
        )
        return digest(METHOD_VERSION, fingerprint, self.seed, self.repeat, self.system.burn_in, alone)

    @property
    def shared_name(self) -> str:
        """Of the checkpoint that it shares with the others on its instance if they are short."""
        return digest("short", dataclasses.replace(self, repeat=0).name)

    def overshoots(self, saved: State) -> str:
        steps = self.system.steps
        return str(steps) if any(max(own.steps, own.summarised) > steps for own in saved.values()) else ""

    def advance(self, saved: State | None, context: Context) -> Advance[State, Summaries]:
        if not saved:  # it may have been short before
            saved = cast(dict[str, State], context.load(self.shared_name) or {}).get(self.name)
        instance, system, runs = (
            self.source.load(),
            self.system,
            saved if saved and not self.overshoots(saved) else {},
        )
        before, stream = self._done(runs), instance.stream(self.seed)
        for temperature in self.temperatures:
            if repr(temperature) not in runs:
                runs[repr(temperature)] = series.begin(instance.problem, stream, self.repeat, temperature)
            if (run := runs[repr(temperature)]).summarised != system.steps:
                series.advance(
                    instance.problem, run, temperature, system.burn_in, system.steps, context.deadline
                )
                if context.deadline.passed:
                    break
        done, total = self._done(runs), len(self.temperatures) * (system.burn_in + system.steps)
        own = {t: runs[repr(t)] for t in self.temperatures if repr(t) in runs}
        summaries = {
            t: run.summary for t, run in own.items() if run.summary and run.summarised == system.steps
        }
        finished = len(summaries) == len(self.temperatures)
        return Advance(
            runs, summaries if finished else None, done - before, done, total, changed=not finished
        )

    def _done(self, runs: State) -> int:
        own = (runs[repr(t)] for t in self.temperatures if repr(t) in runs)
        return sum(run.burnt + max(run.steps, run.summarised) for run in own)


class ShortRuns(WorkUnit[dict[str, State], list[Summaries]]):
    """All runs on one instance, so that many small instances make few tasks and few files."""

    def __init__(self, runs: list[SeriesRun]) -> None:
        self.runs = runs

    @property
    def name(self) -> str:
        return self.runs[0].shared_name

    def overshoots(self, saved: dict[str, State]) -> str:
        return max(self.runs[0].overshoots(own) for own in saved.values())

    def advance(
        self, saved: dict[str, State] | None, context: Context
    ) -> Advance[dict[str, State], list[Summaries]]:
        states, steps = saved or {}, []
        for run in self.runs:
            steps.append(
                run.advance(states.get(run.name) or cast(State | None, context.load(run.name)), context)
            )
            states[run.name] = steps[-1].state
            if steps[-1].worked and context.deadline.passed:
                break
        results = [step.result for step in steps if step.result]
        worked, done = sum(step.worked for step in steps), sum(step.done for step in steps)
        finished, total = len(results) == len(self.runs), steps[0].total * len(self.runs)
        return Advance(states, results if finished else None, worked, done, total, changed=not finished)


async def walk(job: Job[RelaxationOptions]) -> None:
    """Run r of a system walks its instance r mod `instances`, at each of the system's temperatures."""

    async def one_system(members: list[Member]) -> tuple[System, list[Future]]:
        count, index = len(members), members[0].system_index
        system = await job.fetch(
            await job.call("probe", dataset.plan_system, members[0], count, job.seed, job.options)
        )
        groups = [system.temperatures] if system.variables <= SMALL else [[t] for t in system.temperatures]
        runs = [
            SeriesRun(member.source, job.seed, system, run // count, group)
            for k, member in enumerate(members)
            for run in range(k, system.runs, count)
            for group in groups
        ]
        steps = (system.steps + system.burn_in) * len(system.temperatures) * -(-system.runs // count)
        if len(groups) == 1 and steps <= SHORT:
            units: list[WorkUnit] = [
                ShortRuns(list(own)) for _, own in groupby(runs, lambda run: id(run.source))
            ]
        else:
            units = [*runs]
        walks = (job.complete("R(t)", _as_it_is, unit, part=(index, k)) for k, unit in enumerate(units))
        return system, await side_by_side(walks)

    walked = await side_by_side(map(one_system, systems(job.members)))
    await job.publish(await job.call("store", _autocorrelation, walked))


def _as_it_is(unit: WorkUnit) -> WorkUnit:
    return unit


def _autocorrelation(walked: list[tuple[System, list[Summaries | list[Summaries]]]]) -> xr.Dataset:
    found = [
        own for _, units in walked for unit in units for own in (unit if isinstance(unit, list) else [unit])
    ]
    return dataset.autocorrelation([system for system, _ in walked], found)


async def fit(job: Job[RelaxationOptions]) -> None:
    """τ and the Arrhenius fits, from nothing but `autocorrelation.zarr`."""
    cutoffs = job.options.cutoffs_for(len(systems(job.members)))
    await job.publish(await job.call("fit", dataset.relaxation, await job.read(AUTOCORRELATION), cutoffs))
