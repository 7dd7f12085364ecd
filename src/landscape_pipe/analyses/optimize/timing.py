"""`seconds` as a budget: a few short trials time the method, and fix the length of its runs."""

import math
import time
from dataclasses import dataclass

import numpy as np

from landscape_pipe.analyses.optimize import METHOD_VERSION
from landscape_pipe.analyses.optimize.batches import Batch, plan
from landscape_pipe.analyses.optimize.options import OptimizeOptions
from landscape_pipe.analyses.optimize.schedules import Schedule
from landscape_pipe.core import stopwatch
from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.deadline import NEVER
from landscape_pipe.core.identity import digest
from landscape_pipe.core.work import Advance, Context, WorkUnit
from landscape_pipe.problems.instance import Loadable

TRIAL_SHARE, LONGEST_TRIAL = 0.02, 2.0  # of the budget, and in seconds: a trial that long is the last ...
HOPEFUL_SHARE, LONGEST_HOPEFUL = 0.1, 5.0  # ... but with a target, a short run that reaches it saves the rest


@checkpointed
@dataclass(frozen=True)
class Trial:
    """CPU seconds are those that all runs would take, except for `spent`."""

    sweeps: int
    walking: float
    fixed: float
    """For starting a run, and for its last descent."""
    spent: float
    hit: bool


Trials = list[Trial]


@dataclass(frozen=True)
class Timing(WorkUnit[Trials, int]):
    """Gives the sweeps of one method on one instance. Its checkpoint keeps them the same on resuming."""

    source: Loadable
    seed: int
    options: OptimizeOptions
    method: str
    designed: Schedule | None

    @property
    def name(self) -> str:
        guided = self.source.load().problem.guided is not None
        options = self.options.model_dump(mode="json", exclude={"methods", "start"})
        return digest(
            "timing", METHOD_VERSION, self.source.fingerprint, self.seed, self.method, options, guided
        )

    def advance(self, saved: Trials | None, context: Context) -> Advance[Trials, int]:
        trials, budget = list(saved or []), self.options.seconds or 0.0
        share, longest = (
            (HOPEFUL_SHARE, LONGEST_HOPEFUL)
            if self.options.target is not None
            else (TRIAL_SHARE, LONGEST_TRIAL)
        )
        mark, batches = _cpu_seconds(), None
        while not (trials and (trials[-1].hit or _is_enough(trials, budget, min(share * budget, longest)))):
            if batches and context.deadline.passed:
                return Advance(trials, None, changed=True)
            batches = batches or plan(self.source, self.seed, self.options, self.designed, {self.method: [1]})
            trials.append(self._trial(batches[0], 3 ** len(trials), mark))
            mark = _cpu_seconds()
        last, left = trials[-1], budget - sum(own.spent for own in trials) - trials[-1].fixed
        sweeps = last.sweeps if last.hit else max(int(last.sweeps * left / max(last.walking, 1e-9)), 1)
        return Advance(trials, sweeps, changed=bool(batches))

    def _trial(self, first: Batch, sweeps: int, mark: float) -> Trial:
        """With the first of the real runs, so that one that reaches the target will do so again."""
        optimiser, instance, wanted = first.optimiser.lasting(sweeps), self.source.load(), self.options.runs
        problem, stream = optimiser.walked(instance.problem), instance.stream(self.seed)
        count = (
            optimiser.batch_size(problem)
            if optimiser.whole_batches
            else min(wanted, 64 if optimiser.together else 2)
        )
        times = [_cpu_seconds()]
        runs = [optimiser.begin(problem, stream, k, first.start) for k in range(count)]
        for run in runs:  # so that `advance` makes no last descents
            run.minimum = run.best_state
        times.append(_cpu_seconds())
        optimiser.advance(problem, runs, NEVER)
        times.append(_cpu_seconds())
        for run in runs[:2]:
            optimiser.polish(problem, run)
        starting, walking, descending = np.diff([*times, _cpu_seconds()]).tolist()
        scale = math.ceil(wanted / count) if optimiser.whole_batches else wanted / count
        fixed = scale * (starting + descending * count / len(runs[:2]))
        hit = first.target is not None and any(
            optimiser.has_reached(problem, run, first.target) for run in runs[:wanted]
        )
        return Trial(sweeps, scale * walking, fixed, _cpu_seconds() - mark, hit)


def _is_enough(trials: Trials, budget: float, longest: float) -> bool:
    """The first trial may include setting up, so it is never the last."""
    if len(trials) < 2:
        return False
    last, before = trials[-1], trials[-2]
    steady = last.walking > 2 * before.walking and last.spent > longest
    return steady or 4 * last.walking > budget or 4 * sum(own.spent for own in trials) > budget


def _cpu_seconds() -> float:
    return time.thread_time() - stopwatch.read("compiling cpu")
