"""What the host does for each rule. All reading and writing happens in tasks, on the workers.

The coroutines here only steer. The plain functions are what those tasks call.
"""

import asyncio
import itertools
import shutil
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

import xarray as xr

from landscape_pipe.analyses.base import Options
from landscape_pipe.analyses.job import Job, Member, Writes, variables_by_system
from landscape_pipe.core.deadline import Deadline
from landscape_pipe.core.schema import Row, Schema
from landscape_pipe.core.work import Future, side_by_side
from landscape_pipe.problems.kind import Kind
from landscape_pipe.problems.variables import INSTANCES
from landscape_pipe.runtime import instances, shared_files, sources, stores
from landscape_pipe.runtime.checkpoints import CHECKPOINTS, Checkpoints
from landscape_pipe.runtime.instances import InstanceRow
from landscape_pipe.runtime.provenance import provenance, resolved
from landscape_pipe.runtime.runner import Runner
from landscape_pipe.runtime.stage_job import StageJob, joined
from landscape_pipe.runtime.stores import Draft
from landscape_pipe.workflow import receipts, written_files
from landscape_pipe.workflow.config import Config
from landscape_pipe.workflow.graph import GENERATE, REPORT, Step

if TYPE_CHECKING:
    from landscape_pipe.report.page import Entry

BATCH_BYTES = 3e7  # of parts that one task writes


async def do(step: Step, config: Config, runner: Runner) -> None:
    """Make the outputs of any step but the report.

    Args:
        step: The instances of a study, a stage of an analysis, or its figures.
        config: The whole config.
        runner: Runs the tasks of this step.
    """
    study = config.studies[step.study]
    if step.rule == GENERATE:
        await _generate(step, runner, study.problem, config.seed, study.instances)
    elif step.analysis and step.stage:
        runner.checkpoints = Checkpoints.of(step.folder / CHECKPOINTS, step.analysis.name)
        draft, members = await runner.fetch(await runner.call("open", _open, step, runner.checkpoints))
        options = study.analyses[step.analysis.name]
        options.check_systems(variables_by_system(members))
        job = StoreJob(runner, step, draft, options, config.seed, members)
        await step.analysis.coroutine(step.stage)(cast(Job, job))
    else:
        writes = await runner.call("open", _figures_and_tables, step)
        written = await _plot(runner, writes, step.folder, step.rule)
        await runner.call("plot", _finish_figures, step, written)


async def report(step: Step, steps: Sequence[Step], failures: Mapping[str, str], runner: Runner) -> None:
    """Write the report on all results that are up to date.

    Args:
        step: The step of the report.
        steps: All steps of the config, in order.
        failures: The errors of those that have failed, by their labels.
        runner: Runs the tasks.
    """
    analysis_steps = [other for other in steps if other.analysis]
    plots = await runner.fetch(await runner.call("open", _finished_plots, analysis_steps, bool(failures)))

    async def one_study(study: str) -> tuple[Future[list["Entry"]], list[Path]]:
        folder = step.output.parent / study
        entries = await runner.call("open", _entries, plots[study])
        writes = await runner.call("open", _hardness_figures_and_table, entries, folder)
        return entries, await _plot(runner, writes, folder, REPORT)

    studies = dict(zip(plots, await side_by_side(map(one_study, plots)), strict=True))
    await runner.call("report", _write_report, step, studies, dict(failures))


class StoreJob(StageJob[Options]):
    """A stage whose inputs and output are the Zarr stores of its study."""

    def __init__(
        self, runner: Runner, step: Step, draft: Draft, options: Options, seed: int, members: list[Member]
    ) -> None:
        super().__init__(runner, draft.schema, options, seed, members)
        self.step = step
        self.draft = draft
        self.exported: Sequence[Path] = ()
        """The files that it has written beside its store."""

    async def read(self, schema: Schema) -> Future[xr.Dataset]:
        return await self.call("open", stores.read, self.step.folder, schema)

    async def publish(self, dataset: Future[xr.Dataset]) -> None:
        await _publish(self.step, self.runner, self.draft, dataset, self.seed, self.exported)

    async def publish_parts(self, parts: Sequence[Awaitable[Future[Row]]]) -> None:
        """Write the long variables of the parts as they arrive, so that workers can forget them."""
        waiting = [asyncio.ensure_future(part) for part in parts]
        failure = _first_failure(waiting)
        waiting.reverse()  # the next part is the last in the list
        batch: list[Future[Row]] = []
        batch_bytes = 0
        short_variables: list[Row] = []
        lengths: dict[str, int] = {}
        try:
            while waiting:
                await asyncio.wait([waiting[-1], failure], return_when=asyncio.FIRST_COMPLETED)
                if failure.done():
                    await failure  # raises it
                batch.append(waiting.pop().result())
                batch_bytes += batch[-1].nbytes
                if batch_bytes > BATCH_BYTES or not waiting:
                    unwritten, lengths = await self.fetch(
                        await self.call("write", Draft.append, self.draft, batch, lengths)
                    )
                    short_variables += unwritten
                    batch = []
                    batch_bytes = 0
        finally:
            for task in waiting:
                task.cancel()
        await self.publish(await self.call("store", joined, self.schema, short_variables))

    async def export(self, writes: Callable[..., Writes], *arguments: object) -> None:
        files_of_each = await self.runner.in_turn("write", writes, self.step.folder, *arguments)
        self.exported = await _record(self.runner, files_of_each, self.step.folder, self.step.rule)


def _first_failure(tasks: Sequence[asyncio.Future[Future[Row]]]) -> asyncio.Future[Future[Row]]:
    """A future that gets the first exception of any task, so that a late part's error is not waited for."""
    failure: asyncio.Future[Future[Row]] = asyncio.get_running_loop().create_future()

    def pass_on(task: asyncio.Future) -> None:
        error = None if task.cancelled() else task.exception()
        if error and not failure.done():
            failure.set_exception(error)

    for task in tasks:
        task.add_done_callback(pass_on)
    return failure


def _open(step: Step, checkpoints: Checkpoints) -> tuple[Draft, list[Member]]:
    """Clear up after killed runs of a stage. Returns the draft of its store, and the study's instances."""
    assert step.stage
    checkpoints.tidy()
    return Draft.begin(step.folder, step.stage.schema), instances.members(step.folder)


async def _plot(runner: Runner, writes: Future[Writes], folder: Path, rule: str) -> list[Path]:
    """Save figures and tables side by side, each in a task, and `_record` their files."""

    async def one_write(number: int) -> list[Path]:
        return await runner.fetch(await runner.call("figure", _take_step, writes, number))

    return await _record(runner, await side_by_side(map(one_write, range(writes.length))), folder, rule)


def _take_step(writes: Writes, number: int) -> list[Path]:
    return writes[number]()


async def _record(runner: Runner, files_of_each: list[list[Path]], folder: Path, rule: str) -> list[Path]:
    """List the files that a rule has written in a study's folder, and remove those of only an earlier run."""
    written = [file for files in files_of_each for file in files]
    await runner.call("write", written_files.replace, folder, rule, written)
    return written


async def _publish(
    step: Step,
    runner: Runner,
    draft: Draft,
    dataset: Future[xr.Dataset],
    seed: int,
    other_files: Sequence[Path] = (),
) -> None:
    """Write a dataset into a draft, add the receipt for it and for `other_files`, and make it the store."""
    await runner.in_turn("write", _store_writes, step, draft, dataset, seed)
    stamps = await runner.in_turn("write", receipts.stamping_steps, draft.path, other_files)
    await runner.call("commit", _commit, step, draft, stamps)


def _store_writes(step: Step, draft: Draft, dataset: xr.Dataset, seed: int) -> list[Callable[[], None]]:
    """The steps that write a dataset, with the attributes that say where it comes from."""
    config = dict(step.settings)
    if step.analysis:
        section = step.analysis.name
        config[section] = resolved(cast(dict, config[section]), dataset)
    return draft.writes(dataset, provenance(seed, config, step.method_versions))


def _commit(step: Step, draft: Draft, stamps: list[tuple[Path, receipts.Stamp]]) -> None:
    if draft.path.exists():  # else this task has run before
        receipts.write(draft.path, step.digest, stamps)
    draft.commit()


async def _generate(step: Step, runner: Runner, problem: Kind, seed: int, count: int) -> None:
    """Write `instances.zarr`, with `count` instances of each source, in as many tasks as that takes."""
    draft = await runner.fetch(await runner.call("open", Draft.begin, step.folder, INSTANCES))
    seconds = runner.limits.seconds
    rows: list[InstanceRow] = []
    lengths: dict[str, int] = {}
    while len(rows) < count * len(problem.named_sources):
        new_rows, lengths = await runner.fetch(
            await runner.call(
                "generate", _generate_some, draft, problem, seed, count, len(rows), lengths, seconds
            )
        )
        rows += new_rows
        for row in new_rows:
            if row.reading:
                runner.say(f"{row.name} {row.reading}")
    await _publish(step, runner, draft, await runner.call("store", instances.table, rows), seed)


def _generate_some(
    draft: Draft, problem: Kind, seed: int, count: int, first: int, lengths: dict[str, int], seconds: float
) -> tuple[list[InstanceRow], dict[str, int]]:
    """Append instances from number `first` on, for about so many seconds."""
    return instances.append(draft, sources.instances(problem, seed, count, first), lengths, Deadline(seconds))


def _figures_and_tables(step: Step) -> Writes:
    """The steps that write the figures and tables of an analysis."""
    assert step.analysis
    result = stores.read(step.folder, step.analysis.result).load()
    return step.analysis.chapter.writes(result, step.folder)


def _finish_figures(step: Step, written: list[Path]) -> None:
    """Copy the figures to the folder that the rule declares, and leave the receipt there."""
    step.output.mkdir(parents=True, exist_ok=True)
    for file in written:
        shared_files.wait_for(file)
        if file.suffix == ".png":
            shutil.copyfile(file, step.output / file.name)
    receipts.write_at_once(step.output, step.digest, written)


def _finished_plots(analysis_steps: list[Step], after_failures: bool) -> dict[str, list[Step]]:
    """For each study, the steps of the figures of those analyses that are up to date."""
    plots: dict[str, list[Step]] = {}
    # The figures of an analysis come right after its result.
    for result_step, plot_step in itertools.pairwise(analysis_steps):
        if plot_step.stage:
            continue
        if not after_failures or (_is_up_to_date(result_step) and _is_up_to_date(plot_step)):
            plots.setdefault(plot_step.study, []).append(plot_step)
    return plots


def _entries(plots: list[Step]) -> list["Entry"]:
    """The chapters of one study: one for each analysis, and that on hardness, which draws on several."""
    from landscape_pipe.analyses.hardness import figures, ranking  # only workers need Matplotlib
    from landscape_pipe.report.page import Entry

    entries = {}
    for step in plots:
        analysis = step.analysis
        assert analysis
        result = stores.read(step.folder, analysis.result)
        store = f"{step.study}/{analysis.result.store}"
        entries[analysis.name] = Entry(analysis.chapter, store, result, step.output)
    density = entries.get("density")
    if density and density.result["hardness_low"].notnull().any():
        others = (entries[name].result if name in entries else None for name in ("minima", "optimize"))
        result = figures.result_of(ranking.ranking(density.result, *others), density.result)
        entries["hardness"] = Entry(figures.CHAPTER, density.store, result, plots[0].folder / "figures")
    return list(entries.values())


def _hardness_figures_and_table(entries: list["Entry"], folder: Path) -> Writes:
    """The steps that write the files of a study's chapter on hardness, if it has one."""
    from landscape_pipe.analyses.hardness.figures import CHAPTER

    last = entries[-1]
    return CHAPTER.writes(last.result, folder) if last.chapter.title == CHAPTER.title else []


def _write_report(
    step: Step, studies: dict[str, tuple[list["Entry"], list[Path]]], failures: dict[str, str]
) -> None:
    """Write `report.html`, from the chapters of each study and the files of the one on hardness.

    After failures it gets no receipt, so the next run writes it again.
    """
    from landscape_pipe.report import page

    entries = {study: of_study for study, (of_study, _) in studies.items()}
    written = [file for _, files in studies.values() for file in files]
    for file in written:
        shared_files.wait_for(file)
    if entries:
        readings = {study: instances.readings(step.output.parent / study) for study in entries}
        step.output.write_text(page.render(entries, failures, readings), encoding="utf-8")
    if not failures:
        receipts.write_at_once(step.output, step.digest, written)


def _is_up_to_date(step: Step) -> bool:
    return receipts.holds(step.output, step.digest)
