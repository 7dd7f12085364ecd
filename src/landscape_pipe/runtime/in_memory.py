"""Run an analysis from Python, with its stores in memory."""

import asyncio
import concurrent.futures
import sys
import warnings
from collections.abc import Coroutine, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

import xarray as xr
from tqdm import tqdm

from landscape_pipe.analyses.base import Analysis, Options
from landscape_pipe.analyses.job import Job, Member, system_indices, variables_by_system
from landscape_pipe.core.schema import Schema
from landscape_pipe.core.work import Future, side_by_side
from landscape_pipe.problems.instance import Instance, Loadable
from landscape_pipe.runtime.checkpoints import Checkpoints
from landscape_pipe.runtime.executors import OnDask, Threads
from landscape_pipe.runtime.provenance import provenance, resolved
from landscape_pipe.runtime.runner import Runner
from landscape_pipe.runtime.stage_job import StageJob
from landscape_pipe.runtime.tasks import Limits, single_threaded

if TYPE_CHECKING:
    from distributed import Client

TASK_SECONDS = 4.0  # how often the bar moves, and how long a Dask worker goes on after Ctrl-C
REDRAW_SECONDS = 0.2  # how often the bar is drawn


@dataclass(frozen=True)
class Session:
    """How the API was asked to run."""

    seed: int
    client: "Client | None"
    """The Dask client to run on, or None for threads."""
    checkpoints: Path | None
    """The folder for the checkpoints of all analyses, or None to keep none."""
    progress: bool
    """Whether to show a bar, and the remarks of the stages."""

    def run(
        self,
        analysis: Analysis,
        instances: Sequence[Instance],
        options: Options,
        given: Mapping[str, xr.Dataset],
    ) -> xr.Dataset:
        """Run the stages of an analysis in turn.

        Args:
            analysis: What to run.
            instances: One or more, each with the name of its system.
            options: The analysis's options.
            given: The results of other analyses that it needs, by the names of their stores.

        Returns:
            Its result, as the workflow would store it.
        """
        executor = OnDask(self.client) if self.client else Threads()
        bar = tqdm(desc=analysis.name, unit=" proposals", unit_scale=True, disable=not self.progress)

        def say(line: str) -> None:
            if self.progress:
                bar.write(line, sys.stderr)

        checkpoints = Checkpoints.of(self.checkpoints, analysis.name) if self.checkpoints else None
        if checkpoints and (notice := checkpoints.notice_of_other_formats()):
            bar.write(notice, sys.stderr)
        runner = Runner(executor, Limits(TASK_SECONDS, self.checkpoints), say, checkpoints=checkpoints)
        result = _wait_for(self._stages(runner, analysis, instances, options, given), runner, bar)

        # Zarr says this whenever xarray writes any Dataset with its defaults. The store is sound.
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
        config = {analysis.name: resolved(options.in_force(instances[0].kind), result)}
        return result.assign_attrs(provenance(self.seed, config, analysis.versions))

    async def _stages(
        self,
        runner: Runner,
        analysis: Analysis,
        instances: Sequence[Instance],
        options: Options,
        given: Mapping[str, xr.Dataset],
    ) -> xr.Dataset:
        # As results of tasks, stores and instances travel to each worker once, and not with every task.
        stores = {name: await runner.call("load", xr.Dataset.load, store) for name, store in given.items()}
        sources = await side_by_side(runner.call("load", Instance.load, instance) for instance in instances)
        indices = system_indices(instance.system for instance in instances)
        members = [
            Member(
                source=cast(Loadable, source),
                name=instance.name,
                size=instance.size,
                variables=instance.variables,
                system_index=index,
                system_name=instance.system,
            )
            for instance, source, index in zip(instances, sources, indices, strict=True)
        ]
        options.check_systems(variables_by_system(members))
        for stage in analysis.stages_for(options):
            job = _MemoryJob(runner, stage.schema, options, self.seed, members, stores)
            await analysis.coroutine(stage)(cast(Job, job))
        return await runner.fetch(stores[analysis.result.store])


class _MemoryJob(StageJob[Options]):
    """A stage whose inputs and output are entries of a dictionary that all stages share."""

    def __init__(
        self,
        runner: Runner,
        schema: Schema,
        options: Options,
        seed: int,
        members: list[Member],
        stores: dict[str, Future[xr.Dataset]],
    ) -> None:
        super().__init__(runner, schema, options, seed, members)
        self.stores = stores

    async def read(self, schema: Schema) -> Future[xr.Dataset]:
        return self.stores[schema.store]

    async def publish(self, dataset: Future[xr.Dataset]) -> None:
        self.stores[self.schema.store] = dataset


def _wait_for(stages: Coroutine[object, object, xr.Dataset], runner: Runner, bar: tqdm) -> xr.Dataset:
    """Run the stages to their end, and meanwhile move the bar.

    They get a thread and an event loop, since a notebook's loop is busy, and so that this one hears Ctrl-C.
    """
    loop = asyncio.new_event_loop()
    work = loop.create_task(stages)
    with single_threaded(), concurrent.futures.ThreadPoolExecutor(1) as thread, bar:
        ended = thread.submit(_run_and_close, loop, work)
        try:
            while not concurrent.futures.wait([ended], REDRAW_SECONDS).done:
                bar.n, bar.total = runner.progress.totals()
                bar.refresh()
            done, _ = runner.progress.totals()
            bar.n = bar.total = done
        except BaseException:
            loop.call_soon_threadsafe(work.cancel)
            raise
        finally:
            runner.executor.close()
    return ended.result()


def _run_and_close(loop: asyncio.AbstractEventLoop, work: asyncio.Task[xr.Dataset]) -> xr.Dataset:
    """Run a loop until its work is done, then cancel what is left on it and close it."""

    async def finish() -> xr.Dataset:
        return await work

    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        return runner.run(finish())
