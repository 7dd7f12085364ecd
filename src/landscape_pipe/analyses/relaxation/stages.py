"""instances.zarr -> autocorrelation.zarr -> relaxation.zarr"""

import dataclasses
import math
from dataclasses import dataclass
from itertools import groupby
from typing import cast

import xarray as xr

from landscape_pipe.analyses.base import Cost
from landscape_pipe.analyses.job import Job, Member, systems
from landscape_pipe.analyses.relaxation import METHOD_VERSION, SLOW_MODE_VERSION, dataset, series, stretches
from landscape_pipe.analyses.relaxation.dataset import System
from landscape_pipe.analyses.relaxation.options import RelaxationOptions
from landscape_pipe.analyses.relaxation.series import Series, Summary
from landscape_pipe.analyses.relaxation.slow_mode import Mode
from landscape_pipe.analyses.relaxation.stretches import SlowModeSearch
from landscape_pipe.analyses.relaxation.variables import AUTOCORRELATION
from landscape_pipe.core.identity import digest
from landscape_pipe.core.work import Advance, Context, Future, Part, WorkUnit, as_it_is, side_by_side
from landscape_pipe.problems.instance import Instance, Loadable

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


@dataclass(frozen=True)
class SlowModes(WorkUnit[dict[str, SlowModeSearch], dict[float, Mode]]):
    """The search for the slow mode of one instance, at some of its system's temperatures."""

    source: Loadable
    seed: int
    system: System
    temperatures: list[float]

    @property
    def name(self) -> str:
        system, versions = self.system, (METHOD_VERSION, SLOW_MODE_VERSION)
        alone = self.temperatures if system.variables > SMALL else None
        return digest(
            versions, self.source.fingerprint, self.seed, system.slow_walkers[0], system.burn_in, alone
        )

    def overshoots(self, saved: dict[str, SlowModeSearch]) -> str:
        steps = self.system.slow_walkers[1]
        return str(steps) if any(own.allowed > steps for own in saved.values()) else ""

    def advance(
        self, saved: dict[str, SlowModeSearch] | None, context: Context
    ) -> Advance[dict[str, SlowModeSearch], dict[float, Mode]]:
        instance, (walkers, steps), watches = self.source.load(), self.system.slow_walkers, saved or {}
        modes, before, changed = dict.fromkeys(self.temperatures, Mode(math.inf)), _made(watches), False
        for temperature in sorted(modes, reverse=True):
            if repr(temperature) not in watches:
                stream = instance.stream(self.seed)
                watches[repr(temperature)] = stretches.begin(instance.problem, stream, temperature, walkers)
            watch = watches[repr(temperature)]
            if not (watch.result and watch.allowed == steps):
                changed = True
                stretches.advance(
                    instance.problem, watch, temperature, self.system.burn_in, steps, context.deadline
                )
            if not watch.result:
                return Advance(
                    watches, None, _made(watches) - before, _made(watches), foreseen=False, changed=True
                )
            modes[temperature] = watch.result
            if watch.result.tau > 0 and math.isnan(watch.result.error):  # colder ones are too slow as well
                break
        return Advance(watches, modes, _made(watches) - before, _made(watches), _made(watches), changed)


def _made(watches: dict[str, SlowModeSearch]) -> int:
    return sum(len(own.walkers) * (own.burnt + own.steps) for own in watches.values())


async def walk(job: Job[RelaxationOptions]) -> None:
    """Run r of a system walks its instance r mod `instances`, at each of the system's temperatures."""

    async def one_system(members: list[Member]) -> tuple[System, list[Future], list[Future]]:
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
        walks = (job.complete("R(t)", as_it_is, unit, part=Part(index, k)) for k, unit in enumerate(units))
        searches = [
            SlowModes(m.source, job.seed, system, group) for m in members[: system.runs] for group in groups
        ]
        slow = (
            job.complete("slow", as_it_is, own, part=Part(("slow", index), k))
            for k, own in enumerate(searches)
        )
        found = await side_by_side([*walks, *slow])
        return system, found[: len(units)], found[len(units) :]

    walked = await side_by_side(map(one_system, systems(job.members)))
    await job.publish(await job.call("store", _autocorrelation, walked))


def forecast(instance: Instance, options: RelaxationOptions, seed: int, count: int) -> Cost:
    """See `Analysis.forecast`. The slow mode takes as many steps again, at most."""
    n = instance.variables
    system = dataset.plan_system(Member(instance, "", n, n, 0, ""), count, seed, options)
    walks = system.runs * len(system.temperatures)
    seconds = 2e-9 * walks * (system.steps + system.burn_in) * instance.problem.nanoseconds
    return Cost(seconds, walks * (5000 + 10 * n))


def _autocorrelation(
    walked: list[tuple[System, list[Summaries | list[Summaries]], list[dict[float, Mode]]]],
) -> xr.Dataset:
    planned, units, modes = zip(*walked, strict=True)
    found = [own for each in units for unit in each for own in (unit if isinstance(unit, list) else [unit])]
    return dataset.autocorrelation(planned, found, modes)


async def fit(job: Job[RelaxationOptions]) -> None:
    """τ and the Arrhenius fits, from nothing but `autocorrelation.zarr`."""
    cutoffs = job.options.cutoffs_for(len(systems(job.members)))
    await job.publish(await job.call("fit", dataset.relaxation, await job.read(AUTOCORRELATION), cutoffs))
