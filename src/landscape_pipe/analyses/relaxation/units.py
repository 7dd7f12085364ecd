"""The walks of this analysis as work units. Their states are dicts by the `repr` of a temperature."""

import dataclasses
import math
from dataclasses import dataclass
from typing import cast

from landscape_pipe.analyses.relaxation import METHOD_VERSION, SLOW_MODE_VERSION, series, stretches
from landscape_pipe.analyses.relaxation.dataset import System
from landscape_pipe.analyses.relaxation.series import Series, Summary
from landscape_pipe.analyses.relaxation.slow_mode import Mode
from landscape_pipe.analyses.relaxation.stretches import SlowModeSearch
from landscape_pipe.core.identity import digest
from landscape_pipe.core.work import Advance, Context, WorkUnit
from landscape_pipe.problems.instance import Loadable
from landscape_pipe.sampling.batching import Batch, Batchable, Entries

SMALL = 256  # variables up to which all temperatures of a run share a task and a checkpoint
Summaries = dict[float, Summary]
Modes = dict[float, Mode]
AllSeries = dict[str, Series]
Searches = dict[str, SlowModeSearch]


def temperature_groups(system: System) -> list[list[float]]:
    """Share out the temperatures of a system among work units.

    Args:
        system: With its defaults filled in.

    Returns:
        The temperatures of each unit.
    """
    if system.variables <= SMALL:
        return [system.temperatures]
    return [[temperature] for temperature in system.temperatures]


def _in_name(system: System, temperatures: list[float]) -> list[float] | None:
    """The temperatures of a small system do not name its checkpoints, so that more can be added later."""
    return temperatures if system.variables > SMALL else None


@dataclass(frozen=True)
class SeriesRun(Batchable[AllSeries, Summaries]):
    """One run at some of its system's temperatures."""

    source: Loadable
    seed: int
    system: System
    repeat: int
    """Its number among the runs on its instance."""
    temperatures: list[float]

    @property
    def name(self) -> str:
        temperatures = _in_name(self.system, self.temperatures)
        return digest(
            METHOD_VERSION, self.source.fingerprint, self.seed, self.repeat, self.system.burn_in, temperatures
        )

    @property
    def batch_name(self) -> str:
        """Of the checkpoint that it shares with the other runs on its instance, if they are short."""
        return digest("short", dataclasses.replace(self, repeat=0).name)

    @property
    def proposals(self) -> int:
        """Of the whole run."""
        return len(self.temperatures) * (self.system.burn_in + self.system.steps)

    def overshoots(self, saved: AllSeries) -> str:
        furthest = max((max(run.steps, run.summarised) for run in saved.values()), default=0)
        return str(self.system.steps) if furthest > self.system.steps else ""

    def made(self, state: AllSeries) -> int:
        return sum(run.burnt + max(run.steps, run.summarised) for run in self._begun(state).values())

    def finished(self, state: AllSeries) -> bool:
        return len(self._summaries(state)) == len(self.temperatures)

    def _begun(self, state: AllSeries) -> dict[float, Series]:
        return {t: state[repr(t)] for t in self.temperatures if repr(t) in state}

    def _summaries(self, state: AllSeries) -> Summaries:
        begun, steps = self._begun(state), self.system.steps
        return {t: run.summary for t, run in begun.items() if run.summary and run.summarised == steps}

    def advance(self, saved: AllSeries | None, context: Context) -> Advance[AllSeries, Summaries]:
        if not saved:  # it may have been short in an earlier run
            _, saved = Batch(cast(Entries | None, context.load(self.batch_name))).find(self)
        instance, system, state = self.source.load(), self.system, saved or {}
        problem, stream, before = instance.problem, instance.stream(self.seed), self.made(state)
        for temperature in self.temperatures:
            if repr(temperature) not in state:
                state[repr(temperature)] = series.begin(problem, stream, self.repeat, temperature)
            run = state[repr(temperature)]
            if run.summarised != system.steps:
                series.advance(problem, run, temperature, system.burn_in, system.steps, context.deadline)
                if context.deadline.passed:
                    break
        done, finished = self.made(state), self.finished(state)
        result = self._summaries(state) if finished else None
        return Advance(state, result, done - before, done, self.proposals, changed=not finished)


@dataclass(frozen=True)
class ShortRuns(WorkUnit[Entries, list[Summaries]]):
    """All runs on one instance, in one batch."""

    runs: list[SeriesRun]

    @property
    def name(self) -> str:
        return self.runs[0].batch_name

    def advance(self, saved: Entries | None, context: Context) -> Advance[Entries, list[Summaries]]:
        batch = Batch(saved)
        results = batch.complete(self.runs, context)
        total = sum(run.proposals for run in self.runs)
        return Advance(batch.entries, results, batch.worked, batch.done, total, changed=batch.changed)


@dataclass(frozen=True)
class SlowModes(WorkUnit[Searches, Modes]):
    """The search for the slow mode of one instance, at some of its system's temperatures."""

    source: Loadable
    seed: int
    system: System
    temperatures: list[float]

    @property
    def name(self) -> str:
        system, versions = self.system, (METHOD_VERSION, SLOW_MODE_VERSION)
        walkers, _ = system.slow_walkers
        temperatures = _in_name(system, self.temperatures)
        return digest(versions, self.source.fingerprint, self.seed, walkers, system.burn_in, temperatures)

    def overshoots(self, saved: Searches) -> str:
        _, steps = self.system.slow_walkers
        return str(steps) if any(search.allowed > steps for search in saved.values()) else ""

    def advance(self, saved: Searches | None, context: Context) -> Advance[Searches, Modes]:
        instance, searches = self.source.load(), saved or {}
        problem, stream = instance.problem, instance.stream(self.seed)
        walkers, steps = self.system.slow_walkers
        modes = dict.fromkeys(self.temperatures, Mode(math.inf))
        before, changed = _proposals(searches), False
        for temperature in sorted(modes, reverse=True):
            if repr(temperature) not in searches:
                searches[repr(temperature)] = stretches.begin(problem, stream, temperature, walkers)
            search = searches[repr(temperature)]
            if not (search.result and search.allowed == steps):
                changed = True
                stretches.advance(problem, search, temperature, self.system.burn_in, steps, context.deadline)
            if not search.result:
                done = _proposals(searches)
                return Advance(searches, None, done - before, done, foreseen=False, changed=True)
            modes[temperature] = search.result
            is_too_slow = search.result.tau > 0 and math.isnan(search.result.error)
            if is_too_slow:  # and so will all colder ones be
                break
        done = _proposals(searches)
        return Advance(searches, modes, done - before, done, total=done, changed=changed)


def _proposals(searches: Searches) -> int:
    return sum(len(search.walkers) * (search.burnt + search.steps) for search in searches.values())
