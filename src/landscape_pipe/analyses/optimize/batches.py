"""The runs on one instance, cut into work units."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from landscape_pipe.analyses import starts
from landscape_pipe.analyses.optimize import METHOD_VERSION
from landscape_pipe.analyses.optimize.methods import OPTIMISERS
from landscape_pipe.analyses.optimize.optimiser import Optimiser, Request
from landscape_pipe.analyses.optimize.options import OptimizeOptions
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.analyses.optimize.schedules import Schedule
from landscape_pipe.analyses.optimize.target import Target
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import digest
from landscape_pipe.core.work import Advance, Context, WorkUnit
from landscape_pipe.problems.instance import Loadable
from landscape_pipe.problems.rounding import Energy
from landscape_pipe.problems.spin_model import SpinModel

STOP_FROM = 1e6  # proposals of a run; a shorter one would gain nothing by stopping, and lose its objectives


@dataclass(frozen=True)
class Batch(WorkUnit[list[Run], list[Run]]):
    """Some runs of one optimiser on one instance."""

    source: Loadable
    seed: int
    optimiser: Optimiser
    numbers: range
    start: np.ndarray | None = None
    target: Target | None = None
    stop: bool | None = None

    @property
    def name(self) -> str:
        kinds = [
            type(own).__name__ for own in (self.optimiser, self.optimiser.walked(self.source.load().problem))
        ]
        stop_at = self._stop_at and [str(float(value)) for value in dataclasses.astuple(self._stop_at)]
        settings = [kinds, dataclasses.asdict(self.optimiser), self.start, stop_at]
        return digest(METHOD_VERSION, self.source.fingerprint, self.seed, settings, self.numbers.start)

    @property
    def _stop_at(self) -> Target | None:
        if self.target is None or self.optimiser.is_search:
            return None
        long = self.optimiser.proposals(self.source.load().problem) > STOP_FROM
        return self.target if (long if self.stop is None else self.stop) else None

    def advance(self, saved: list[Run] | None, context: Context) -> Advance[list[Run], list[Run]]:
        instance, optimiser, runs, first = self.source.load(), self.optimiser, saved or [], self.numbers.start
        problem, stream = optimiser.walked(instance.problem), instance.stream(self.seed)
        count = optimiser.batch_size(problem) if optimiser.whole_batches else len(self.numbers)
        runs += [optimiser.begin(problem, stream, first + k, self.start) for k in range(len(runs), count)]
        changed = any(run.minimum is None for run in runs[:count])
        made = optimiser.advance(problem, runs[:count], context.deadline, self._stop_at)
        wanted, n = runs[: len(self.numbers)], optimiser.sweep_length(problem)
        done, total = sum(run.sweeps for run in wanted), len(wanted) * optimiser.schedule.sweeps
        finished = all(run.minimum is not None for run in wanted)
        return Advance(runs, wanted if finished else None, n * made, n * done, n * total, changed)


def plan(
    source: Loadable,
    seed: int,
    options: OptimizeOptions,
    designed: Schedule | None = None,
    timed: Mapping[str, Sequence[int]] | None = None,
) -> list[Batch]:
    """All runs on one instance, by method and then by length. `timed` has the sweeps that `seconds` set."""
    instance = source.load()
    problem, batches = instance.problem, []
    request = Request(problem, instance.stream(seed), options, designed)
    if options.order == "sequential" and not isinstance(problem, SpinModel):
        raise LandscapeError("order: sequential applies to spin problems only")
    start, target = starts.state(instance, options.start), None
    if options.target is not None:
        target = Target.of(problem, Energy(options.target, 0.0), request.tolerance)
    for method in timed or options.methods_for(instance.kind):
        prepared = OPTIMISERS[method].prepare(method, request)
        for own in map(
            prepared.lasting, timed[method] if timed else options.sweeps or [prepared.schedule.sweeps]
        ):
            if (
                isinstance(options.schedule, list)
                and len(options.schedule) > own.schedule.sweeps
                and not timed
            ):
                raise LandscapeError(
                    f"schedule lists more temperatures than the {own.schedule.sweeps} sweeps of a run"
                )
            count, size = 1 if own.is_search else options.runs, own.batch_size(own.walked(problem))
            numbers = (range(k, min(k + size, count)) for k in range(0, count, size))
            batches += [Batch(source, seed, own, some, start, target, options.stop) for some in numbers]
    return batches
