"""What the host does for each rule. All reading and writing happens in tasks, on the workers."""

import asyncio
import itertools
import shutil
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import cast

import xarray as xr

from landscape_pipe.analyses.base import Options
from landscape_pipe.analyses.job import Job, Member, Writes
from landscape_pipe.core.deadline import Deadline
from landscape_pipe.core.schema import Row, Schema
from landscape_pipe.core.work import Future
from landscape_pipe.problems.kind import Kind
from landscape_pipe.problems.variables import INSTANCES
from landscape_pipe.runtime import instances, sources, stores
from landscape_pipe.runtime.checkpoints import CHECKPOINTS, Checkpoints
from landscape_pipe.runtime.runner import Runner, StageJob, joined
from landscape_pipe.runtime.stores import Draft
from landscape_pipe.workflow import owned, receipts
from landscape_pipe.workflow.config import Config
from landscape_pipe.workflow.graph import GENERATE, Step

BATCH_BYTES = 3e7  # of parts that one task writes


async def do(step: Step, config: Config, runner: Runner) -> None:
    """Make the outputs of any step but the report."""
    folder, study = config.output / step.study, config.studies[step.study]
    if step.rule == GENERATE:
        await _generate(step, runner, study.problem, config.seed, study.instances)
    elif step.analysis and step.stage:
        runner.checkpoints = Checkpoints.of(folder / CHECKPOINTS, step.analysis.name)
        draft, members = await runner.fetch(await runner.call("open", _open, step, runner.checkpoints))
        job = StoreJob(runner, draft.schema, study.analyses[step.analysis.name], config.seed, members)
        job.step, job.draft = step, draft
        await step.analysis.coroutine(step.stage)(cast(Job, job))
    else:
        written = await _write_files(step, runner, _plots, step, folder)
        await runner.call("plot", _list_figures, step, written)


async def report(step: Step, steps: Sequence[Step], failures: Mapping[str, str], runner: Runner) -> None:
    """On all results that are up to date. `failures` are by the labels of their steps."""
    await runner.call("report", _report, step, [own for own in steps if own.analysis], dict(failures))


class StoreJob(StageJob[Options]):
    """A stage whose inputs and output are the Zarr stores of its study."""

    step: Step
    draft: Draft
    exported: Sequence[Path] = ()

    async def read(self, schema: Schema) -> Future[xr.Dataset]:
        return await self.call("open", stores.read, self.step.output.parent, schema)

    async def publish(self, dataset: Future[xr.Dataset]) -> None:
        await _publish(self.step, self.runner, self.draft, (dataset, self.seed), self.exported)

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

    async def export(self, writes: Callable[..., Writes], *arguments: object) -> None:
        self.exported = await _write_files(
            self.step, self.runner, writes, self.step.output.parent, *arguments
        )


def _open(step: Step, checkpoints: Checkpoints) -> tuple[Draft, list[Member]]:
    assert step.stage
    checkpoints.tidy()
    folder = step.output.parent
    return (
        Draft.begin(folder, step.stage.schema),
        instances.members(folder),
    )


async def _write_files(
    step: Step, runner: Runner, writes: Callable[..., Writes], *arguments: object
) -> list[Path]:
    written = [file for files in await runner.in_turn("write", writes, *arguments) for file in files]
    await runner.call("write", owned.replace, step.folder, step.rule, written)
    return written


async def _publish(
    step: Step,
    runner: Runner,
    draft: Draft,
    contents: tuple[Future[xr.Dataset], int],
    others: Sequence[Path] = (),
) -> None:
    await runner.in_turn("write", _store_writes, step, draft, *contents)
    stamps = await runner.in_turn("write", receipts.stampings, draft.path, others)
    await runner.call("commit", _commit, step, draft, stamps)


def _store_writes(step: Step, draft: Draft, dataset: xr.Dataset, seed: int) -> list[Callable[[], None]]:
    config = dict(step.settings)
    if step.analysis:
        config[step.analysis.name] = stores.resolved(cast(dict, config[step.analysis.name]), dataset)
    return draft.writes(dataset, stores.provenance(seed, config, step.method_versions))


def _commit(step: Step, draft: Draft, stamps: list[receipts.Stamp]) -> None:
    if draft.path.exists():  # else this task has run before
        receipts.write(draft.path, step.digest, stamps)
    draft.commit()


async def _generate(step: Step, runner: Runner, problem: Kind, seed: int, count: int) -> None:
    draft = await runner.fetch(await runner.call("open", Draft.begin, step.folder, INSTANCES))
    rows, lengths = list[tuple](), dict[str, int]()
    while len(rows) < count * len(problem.systems):
        place = len(rows), count, lengths, runner.limits.seconds
        more, lengths = await runner.fetch(
            await runner.call("generate", _generate_some, draft, problem, seed, place)
        )
        rows += more
        for name, *_, reading in more:
            if reading:
                runner.say(f"{name} {reading}")
    await _publish(step, runner, draft, (await runner.call("store", instances.table, rows), seed))


def _generate_some(
    draft: Draft, problem: Kind, seed: int, place: tuple[int, int, dict[str, int], float]
) -> tuple[list[tuple], dict[str, int]]:
    first, count, lengths, seconds = place
    return instances.append(draft, sources.instances(problem, seed, count, first), lengths, Deadline(seconds))


def _plots(step: Step, folder: Path) -> Writes:
    assert step.analysis
    return step.analysis.chapter.writes(stores.read(folder, step.analysis.result).load(), folder)


def _list_figures(step: Step, written: list[Path]) -> None:
    step.output.mkdir(parents=True, exist_ok=True)
    for file in written:
        if file.suffix == ".png":
            shutil.copyfile(file, step.output / file.name)
    receipts.write(step.output, step.digest, [stamp() for stamp in receipts.stampings(step.output, written)])


def _report(step: Step, steps: list[Step], failures: dict[str, str]) -> None:
    from landscape_pipe.report import page  # only workers need Matplotlib

    studies: dict[str, list[page.Entry]] = {}
    for stored, own in itertools.pairwise(steps):  # an analysis's figures come right after its result
        if own.analysis and not own.stage:
            if failures and not all(receipts.holds(s.output, s.digest) for s in (stored, own)):
                continue
            result = stores.read(own.folder, own.analysis.result)
            entry = page.Entry(
                own.analysis.chapter, f"{own.study}/{own.analysis.result.store}", result, own.output
            )
            studies.setdefault(own.study, []).append(entry)
    readings = {name: instances.readings(step.output.parent / name) for name in studies}
    if studies:
        step.output.write_text(page.render(studies, failures, readings), encoding="utf-8")
    if not failures:
        receipts.write(step.output, step.digest, [stamp() for stamp in receipts.stampings(step.output)])
