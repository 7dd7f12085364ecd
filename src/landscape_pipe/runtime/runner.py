"""The one runner behind the workflow and the API. They differ only in where stores come from and go."""

import asyncio
import dataclasses
import operator
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, cast

import numpy as np
import xarray as xr

from landscape_pipe.analyses.job import Member, OptionsType, Writes
from landscape_pipe.core.deadline import Deadline
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.schema import Row, Schema
from landscape_pipe.core.work import Future, Part, Result, State, WorkUnit, side_by_side
from landscape_pipe.runtime.checkpoints import Checkpoints
from landscape_pipe.runtime.executors import Executor
from landscape_pipe.runtime.progress import StageProgress
from landscape_pipe.runtime.tasks import Limits, Report, Task, pack

PIECE = 32  # results of work units that one task takes in


@dataclass
class Runner:
    """Turns the calls of an `analyses.work.Job` into tasks."""

    executor: Executor
    limits: Limits
    say: Callable[[str], None]
    study: str = ""
    checkpoints: Checkpoints | None = None
    progress: StageProgress = field(default_factory=StageProgress)

    async def call(self, label: str, function: Callable[..., Result], *arguments: object) -> Future[Result]:
        """See `Job`. Calls go before work units, since more work hangs on them."""
        call, inputs = pack(function, arguments)
        handle, report = await self._run(label, Task(call, self.limits), inputs, None, 0)
        return Future(handle, report.nbytes, report.length)

    async def complete(
        self, label: str, make: Callable[..., WorkUnit[State, Result]], *arguments: object, part: Part
    ) -> Future[Result]:
        """See `Job`."""
        return await self._complete(label, pack(make, arguments), part, None)

    async def complete_each(
        self, label: str, units: Future[Sequence[WorkUnit[State, Result]]], part: Part | None = None
    ) -> AsyncGenerator[list[Future[Result]], None]:
        """See `Job`."""
        like, started = object(), {}
        # The last are often the longest, so they start first, and soon know whether they must hurry.
        last = max(units.length - self.executor.threads, 0) if part else 0
        for k in [*range(last, units.length), *range(last)]:
            place = (part, k) if part else (Part(like, k), None)
            started[k] = asyncio.create_task(
                self._complete(label, pack(operator.getitem, (units, k)), *place)
            )
        waiting = [started.pop(k) for k in range(units.length)]
        try:
            while waiting:
                yield await side_by_side(waiting[:PIECE])
                del waiting[:PIECE]
        finally:
            for task in waiting:
                task.cancel()

    async def in_turn(
        self, label: str, steps: Callable[..., Sequence[Callable[[], Result]]], *arguments: object
    ) -> list[Result]:
        """Take the `steps` that follow from the arguments, in as many tasks as the time limit asks for."""
        results: list[Result] = []
        while True:
            place = len(results), self.limits.seconds
            more, count = await self.fetch(await self.call(label, _take_steps, steps, arguments, *place))
            if len(results := results + more) == count:
                return results

    async def fetch(self, future: Future[Result]) -> Result:
        """See `Job`."""
        return cast(Result, await self.executor.fetch(future.handle))

    async def _complete(self, label: str, packed: tuple[bytes, list], part: Part, unit: int | None) -> Future:
        # Parts that began earlier go first, so that few are half done and held in memory at any time.
        task, rank = Task(packed[0], self.limits, True, self.checkpoints), self.progress.rank(part)
        earlier, urgency = None, 0.0
        while True:
            handle, report = await self._run(label, task, packed[1], earlier, rank - urgency)
            self.progress.advance(part, unit, report)
            if report.finished:
                return Future(handle, report.nbytes, report.length)
            # A chain of futures for days of walking would fill the scheduler, and checkpoints need none.
            earlier = None if self.checkpoints else handle
            task = dataclasses.replace(task, saved=report.saved)
            urgency = 0 if unit is None else self.progress.urgency(part, report, self.executor.threads)

    async def _run(
        self, label: str, task: Task, inputs: list, earlier: object, rank: float
    ) -> tuple[object, Report]:
        handle, report = await self.executor.run(f"{label} {self.study}".strip(), task, inputs, earlier, rank)
        if report.error:
            raise LandscapeError(report.error)
        if report.remark:
            self.say(report.remark)
        self.progress.count(report)
        return handle, report


def _take_steps(
    steps: Callable[..., Sequence[Callable[[], Result]]], arguments: tuple, first: int, seconds: float
) -> tuple[list[Result], int]:
    deadline, results, every = Deadline(seconds), [], steps(*arguments)
    for step in every[first:]:
        results.append(step())
        if deadline.passed:
            break
    return results, len(every)


class StageJob(ABC, Generic[OptionsType]):
    """An `analyses.work.Job`, but for reading and publishing stores."""

    def __init__(
        self, runner: Runner, schema: Schema, options: OptionsType, seed: int, members: list[Member]
    ) -> None:
        self.schema, self.options, self.seed, self.members = schema, options, seed, members
        self.call, self.complete, self.complete_each = runner.call, runner.complete, runner.complete_each
        self.runner, self.fetch, self.say = runner, runner.fetch, runner.say

    @abstractmethod
    async def read(self, schema: Schema) -> Future[xr.Dataset]:
        """See `Job`."""

    @abstractmethod
    async def publish(self, dataset: Future[xr.Dataset]) -> None:
        """See `Job`."""

    async def publish_parts(self, parts: Sequence[Awaitable[Future[Row]]]) -> None:
        """See `Job`."""
        await self.publish(await self.call("store", joined, self.schema, await side_by_side(parts)))

    async def export(self, writes: Callable[..., Writes], *arguments: object) -> None:
        """See `Job`. Without a study's folder there is nowhere to write."""


def joined(schema: Schema, parts: Sequence[Row]) -> xr.Dataset:
    """Parts end to end, as `Job.publish_parts` describes."""
    values = dict(parts[0])
    for name in values:
        if schema.variables[name].dims != name:
            values[name] = np.concatenate([np.asarray(part[name]) for part in parts])
    return schema.dataset(values)
