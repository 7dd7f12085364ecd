"""What the host does for each rule. All reading and writing happens in tasks, on the workers."""

import asyncio
import shutil
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import cast

import xarray as xr

from landscape_pipe import sources
from landscape_pipe.analyses import ANALYSES
from landscape_pipe.analyses.base import Options
from landscape_pipe.analyses.work import Future, Job, Member
from landscape_pipe.problems.kind import Kind
from landscape_pipe.problems.variables import INSTANCES
from landscape_pipe.runtime import instances, migration, stores
from landscape_pipe.runtime.checkpoints import CHECKPOINTS, Checkpoints
from landscape_pipe.runtime.runner import Runner, StageJob, joined
from landscape_pipe.runtime.stores import Draft
from landscape_pipe.schema import Row, Schema
from landscape_pipe.workflow import receipts
from landscape_pipe.workflow.config import Config
from landscape_pipe.workflow.graph import GENERATE, Step

BATCH_BYTES = 3e7  # of parts that one task writes


async def do(step: Step, config: Config, runner: Runner) -> None:
    """Make the step's outputs."""
    folder = config.output / step.study
    if step.rule == GENERATE:
        study = config.studies[step.study]
        await runner.call("generate", _generate, step, study.problem, config.seed, study.instances)
    elif step.analysis and step.stage:
        runner.checkpoints = Checkpoints(folder / CHECKPOINTS / step.analysis.name)
        draft, members, old = await runner.fetch(await runner.call("open", _open, step, runner.checkpoints))
        job = StoreJob(
            runner,
            draft.schema,
            config.studies[step.study].analyses[step.analysis.name],
            config.seed,
            members,
        )
        job.step, job.draft, job.first_format = step, draft, 1 if old else job.first_format
        await step.analysis.coroutine(step.stage)(cast(Job, job))
    elif step.analysis:
        await runner.call("plot", _plot, step, folder)
    else:
        await runner.call(
            "report", _report, step, {name: list(s.analyses) for name, s in config.studies.items()}
        )


class StoreJob(StageJob[Options]):
    """A stage whose inputs and output are the Zarr stores of its study."""

    step: Step
    draft: Draft
    exported: Sequence[Path] = ()

    async def read(self, schema: Schema) -> Future[xr.Dataset]:
        return await self.call("open", stores.read, self.step.output.parent, schema)

    async def publish(self, dataset: Future[xr.Dataset]) -> None:
        await self.call("write", _publish, self.step, self.draft, dataset, self.seed, self.exported)
        await self.call("commit", Draft.commit, self.draft)

    async def publish_parts(self, parts: Sequence[Awaitable[Future[Row]]]) -> None:
        """A few at a time, so that workers can forget them."""
        waiting = [asyncio.ensure_future(part) for part in parts][::-1]
        failed: asyncio.Future[Future[Row]] = asyncio.get_running_loop().create_future()

        def notice(task: asyncio.Future) -> None:
            if not task.cancelled() and (error := task.exception()) and not failed.done():
                failed.set_exception(error)

        for task in waiting:
            task.add_done_callback(notice)
        batch: list[Future[Row]] = []
        rest, lengths, nbytes = list[Row](), dict[str, int](), 0
        try:
            while waiting:
                await asyncio.wait([waiting[-1], failed], return_when=asyncio.FIRST_COMPLETED)
                if failed.done():
                    await failed
                batch.append(waiting.pop().result())
                if (nbytes := nbytes + batch[-1].nbytes) > BATCH_BYTES or not waiting:
                    short, lengths = await self.fetch(
                        await self.call("write", Draft.append, self.draft, batch, lengths)
                    )
                    rest, batch, nbytes = rest + short, [], 0
        finally:
            for task in waiting:
                task.cancel()
        await self.publish(await self.call("store", joined, self.schema, rest))

    async def export(self, write: Callable[..., list], *arguments: object) -> None:
        self.exported = await self.fetch(
            await self.call("export", write, self.step.output.parent, *arguments)
        )


def _open(step: Step, checkpoints: Checkpoints) -> tuple[Draft, list[Member], bool]:
    assert step.stage
    checkpoints.tidy()
    folder = step.output.parent
    return (
        Draft.begin(folder, step.stage.schema),
        instances.members(folder),
        (folder / migration.BEGUN).exists(),
    )


def _publish(step: Step, draft: Draft, dataset: xr.Dataset, seed: int, others: Sequence[Path] = ()) -> None:
    receipts.write(
        step.output, step.digest, others, draft.finish(dataset, stores.provenance(seed, step.settings))
    )


def _generate(step: Step, problem: Kind, seed: int, count: int) -> None:
    draft = Draft.begin(step.output.parent, INSTANCES)
    _publish(step, draft, instances.draft(draft, sources.systems(problem, seed, count)), seed)
    draft.commit()


def _plot(step: Step, folder: Path) -> None:
    assert step.analysis
    written = step.analysis.chapter.write(stores.read(folder, step.analysis.result).load(), folder)
    step.output.mkdir(parents=True, exist_ok=True)
    for file in written:
        if file.suffix == ".png":
            shutil.copyfile(file, step.output / file.name)
    receipts.write(step.output, step.digest, written)


def _report(step: Step, analyses: dict[str, list[str]]) -> None:
    from landscape_pipe.report import page  # only workers need Matplotlib

    output = step.output.parent
    studies = {
        study: [
            page.Entry(own.chapter, own.result.store, stores.read(output / study, own.result))
            for own in map(ANALYSES.__getitem__, names)
        ]
        for study, names in analyses.items()
    }
    step.output.write_text(page.render(output, studies), encoding="utf-8")
    receipts.write(step.output, step.digest)
