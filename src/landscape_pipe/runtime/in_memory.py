"""Run an analysis from Python, with its stores in memory."""

import asyncio
import concurrent.futures
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

import xarray as xr
from tqdm import tqdm

from landscape_pipe.analyses.base import Analysis, Options
from landscape_pipe.analyses.job import Job, Member
from landscape_pipe.core.schema import Schema
from landscape_pipe.core.work import Future
from landscape_pipe.problems.instance import Instance, Loadable
from landscape_pipe.runtime.checkpoints import Checkpoints
from landscape_pipe.runtime.executors import OnDask, Threads
from landscape_pipe.runtime.runner import Runner, StageJob
from landscape_pipe.runtime.stores import provenance, resolved
from landscape_pipe.runtime.tasks import Limits, single_threaded

if TYPE_CHECKING:
    from distributed import Client

TASK_SECONDS = 4.0  # how often the bar moves, and how long a Dask worker goes on after Ctrl-C


@dataclass(frozen=True)
class Session:
    """How the API was asked to run."""

    seed: int
    client: "Client | None"
    checkpoints: Path | None
    progress: bool

    def run(
        self,
        analysis: Analysis,
        problem: Instance | Sequence[Instance],
        options: Options,
        given: Mapping[str, xr.Dataset],
    ) -> xr.Dataset:
        """All stages in turn. `given` holds the stores of other analyses that this one needs."""
        instances = [problem] if isinstance(problem, Instance) else list(problem)
        executor = OnDask(self.client) if self.client else Threads()
        bar = tqdm(desc=analysis.name, unit=" proposals", unit_scale=True, disable=not self.progress)
        checkpoints = Checkpoints.of(self.checkpoints, analysis.name) if self.checkpoints else None
        if checkpoints and (notice := checkpoints.notice_of_other_formats()):
            bar.write(notice, sys.stderr)

        def say(line: str) -> None:
            if self.progress:
                bar.write(line, sys.stderr)

        runner = Runner(executor, Limits(TASK_SECONDS, self.checkpoints), say, checkpoints=checkpoints)
        # The stages get a thread, since a notebook's own loop is busy, and so that this one hears Ctrl-C.
        loop = asyncio.new_event_loop()
        work = loop.create_task(self._stages(runner, analysis, instances, options, given))
        with single_threaded(), concurrent.futures.ThreadPoolExecutor(1) as thread, bar:
            ended = thread.submit(_run_and_close, loop, work)
            try:
                while not concurrent.futures.wait([ended], 0.2).done:
                    bar.n, bar.total = runner.progress.totals()
                    bar.refresh()
                bar.n = bar.total = runner.progress.totals()[0]
            except BaseException:
                loop.call_soon_threadsafe(work.cancel)
                raise
            finally:
                executor.close()
        result = ended.result()
        # Zarr says this whenever xarray writes any Dataset with its defaults. The store is sound.
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
        config = {analysis.name: resolved(options.in_force(instances[0].kind), result)}
        return result.assign_attrs(provenance(self.seed, config, analysis.versions))

    async def _stages(
        self,
        runner: Runner,
        analysis: Analysis,
        instances: list[Instance],
        options: Options,
        given: Mapping[str, xr.Dataset],
    ) -> xr.Dataset:
        stores = {name: await runner.call("load", xr.Dataset.load, store) for name, store in given.items()}
        members = []
        for k, own in enumerate(instances):
            source = cast(
                Loadable, await runner.call("load", Instance.load, own)
            )  # travels to each worker once
            members.append(Member(source, own.name, own.size, own.variables, k, own.name))
        for stage in analysis.stages_for(options):
            job = _MemoryJob(runner, stage.schema, options, self.seed, members)
            job.stores = stores
            await analysis.coroutine(stage)(cast(Job, job))
        return await runner.fetch(stores[analysis.result.store])


class _MemoryJob(StageJob[Options]):
    stores: dict[str, Future[xr.Dataset]]

    async def read(self, schema: Schema) -> Future[xr.Dataset]:
        return self.stores[schema.store]

    async def publish(self, dataset: Future[xr.Dataset]) -> None:
        self.stores[self.schema.store] = dataset


def _run_and_close(loop: asyncio.AbstractEventLoop, work: asyncio.Task[xr.Dataset]) -> xr.Dataset:
    async def finish() -> xr.Dataset:
        return await work

    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        return runner.run(finish())
