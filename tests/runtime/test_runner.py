"""Tasks, checkpoints and progress."""

import asyncio
import dataclasses
import math

import direct
import numpy as np
import pytest
import xarray as xr
from running import untimed

import landscape_pipe as lp
from landscape_pipe.analyses.optimize.variables import OPTIMIZATION
from landscape_pipe.core.deadline import Deadline
from landscape_pipe.core.work import Part
from landscape_pipe.problems.variables import INSTANCES
from landscape_pipe.runtime import executors, in_memory, instances, runner, stores
from landscape_pipe.runtime.checkpoints import Checkpoints
from landscape_pipe.runtime.progress import Progress, StageProgress
from landscape_pipe.runtime.provenance import provenance
from landscape_pipe.runtime.tasks import Limits, Report, Task, execute, pack
from landscape_pipe.sampling import round_tasks as rounds


@pytest.mark.parametrize("saving", [False, True])
@pytest.mark.parametrize(
    ("analysis", "size", "options"),
    [
        (lp.density, 6, {"proposals": 3e6}),
        (lp.density, 10, {"proposals": 4e8, "sampler": "population"}),
        (lp.relaxation, 6, {"steps": 3e5, "runs": 2, "temperatures": [2, 4]}),
        (lp.optimize, 6, {"methods": ["sa", "fta"], "runs": 3, "sweeps": 9}),
        (lp.control, 2, {"steps": 5}),
        (lp.sample, 4, {"temperatures": [0, 2], "count": 50}),
        (lp.minima, 4, {"leaves": 5, "states": 300, "target_error": 1}),
        (lp.density, 4, {"overlap": True, "temperatures": [1, 2], "proposals": 1e5}),
        (lp.joint, 4, {"proposals": 3.5e6, "walkers": 8, "temperatures": 1, "fields": 1}),
    ],
    ids=[
        "walkers",
        "populations",
        "relaxation",
        "optimize",
        "control",
        "sample",
        "minima",
        "overlap",
        "joint",
    ],
)
def test_tasks_cut_short_and_run_twice_change_nothing(tmp_path, monkeypatch, saving, analysis, size, options):
    instance = lp.problem("lattice", size=size)
    expected = analysis(instance, **options)
    monkeypatch.setattr(in_memory, "TASK_SECONDS", 0)
    monkeypatch.setattr(runner, "PIECE", 3)
    for name in ("SHORT_ROUND", "SHORT_SEGMENT"):
        monkeypatch.setattr(rounds, name, 0.001)
    monkeypatch.setattr(executors, "execute", lambda *task: [execute(*task), execute(*task)][1])
    xr.testing.assert_identical(
        untimed(analysis(instance, checkpoints=tmp_path if saving else None, **options)), untimed(expected)
    )


@pytest.mark.parametrize(
    ("analysis", "options", "key", "lengths"),
    [
        (lp.pareto, {"runs": 4}, "sweeps", [50, 100, 2000, 3000, 70]),
        (lp.density, {"temperatures": 2}, "proposals", [2e5, 4e5, 2e6, 3e6, 3e5]),
        (lp.density, {"temperatures": 2, "sampler": "population"}, "proposals", [1e8, 2e8, 4e8, 1.5e8]),
        (lp.density, {"temperatures": 2, "overlap": True}, "proposals", [1e5, 3e7, 2e7]),
        (lp.relaxation, {"temperatures": [1, 4], "runs": 2}, "steps", [5e3, 1e4, 2e5, 3e5, 7e3]),
        (lp.relaxation, {"temperatures": [1, 4], "steps": 1e5}, "runs", [1, 3, 9, 2]),
        (lp.optimize, {"methods": ["sa", "fta"], "runs": 3}, "sweeps", [50, 100, 2000, 3000, 70]),
        (lp.optimize, {"methods": ["sa", "fta"], "sweeps": 20}, "runs", [1, 5, 70, 3]),
        (lp.minima, {"leaves": 5, "target_error": 1}, "states", [50, 2000, 70]),
        (lp.sample, {"temperatures": [0, 2], "count": 3000}, "max_proposals", [1e6, 2e7, 5e7, 3e7]),
        (lp.sample, {"temperatures": 1}, "count", [10, 8000, 500]),
        (lp.joint, {"temperatures": 1, "fields": 1}, "proposals", [6e5, 7e5, 3e6, 1.5e6]),
        (lp.control, {}, "steps", [3, 5, 20, 4]),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_runs_of_other_lengths_in_the_same_folder_change_nothing(tmp_path, analysis, options, key, lengths):
    problem = lp.problem("lattice", size=2 if analysis is lp.control else 4)
    if analysis is lp.pareto:
        problem = [lp.problem("lattice", size=4, seed=seed) for seed in (1, 2)]
    for length in lengths:
        asked = options | {key: length}
        xr.testing.assert_identical(
            untimed(analysis(problem, checkpoints=tmp_path, **asked)), untimed(analysis(problem, **asked))
        )


def test_a_lost_result_that_is_recomputed_only_in_part_is_finished_by_whoever_needs_it():
    (batch,) = direct.batches(lp.problem("sk", size=8), runs=2)
    outcome = execute(Task(pack(dataclasses.replace, [batch])[0], Limits(0), builds_unit=True), [], None)
    assert not outcome.report.finished
    np.testing.assert_equal(
        *(dataclasses.asdict(runs[1]) | {"seconds": 0} for runs in (outcome.result(), direct.finish(batch)))
    )


def test_stored_instances_come_back_whole(tmp_path):
    originals = [lp.problem("lattice", size=size, boundary="open") for size in (3, 4, 2, 5)]
    draft = stores.Draft.begin(tmp_path, INSTANCES)
    rows, lengths = [], {}
    for one in originals:
        for _ in range(2):  # a task may run twice
            more, longer = instances.append(draft, [one] * 9, lengths, Deadline(0))
        rows, lengths = rows + more, longer
    for step in draft.writes(instances.table(rows), provenance(1, {})) * 2 + [draft.commit] * 2:
        step()
    for member, original in zip(instances.members(tmp_path), originals, strict=True):
        np.testing.assert_equal(dataclasses.asdict(member.source.load()), dataclasses.asdict(original))


def test_a_damaged_checkpoint_reads_as_missing(tmp_path):
    files, path = Checkpoints(tmp_path), tmp_path / "a"
    files.save("a", {"counts": np.arange(500)})
    np.testing.assert_array_equal(files.load("a")["counts"], np.arange(500))
    sound = path.read_bytes()
    for damaged in (b"", sound[:4], sound[:-1], bytes(len(sound)), sound[:-1] + bytes([sound[-1] ^ 1])):
        path.write_bytes(damaged)
        assert files.load("a") is None


def test_a_worker_without_the_shared_folder_or_with_another_version_says_so(tmp_path):
    def run(**limits):
        return execute(Task(pack(math.hypot, [3, 4])[0], Limits(**limits)), [], None)

    assert run(shared=tmp_path).result() == 5
    assert "shared file system" in run(shared=tmp_path / "elsewhere").report.error
    assert "the run uses 0.0" in run(version="0.0").report.error


def test_a_large_store_is_written_in_as_many_tasks_as_the_deadline_asks_for(tmp_path, monkeypatch):
    monkeypatch.setattr(stores, "PIECE_BYTES", 2000)
    result, draft = (
        lp.optimize(lp.problem("lattice", size=6), sweeps=5),
        stores.Draft.begin(tmp_path, OPTIMIZATION),
    )
    hurried = runner.Runner(executors.Threads(), Limits(0), print)
    asyncio.run(hurried.in_turn("write", stores.Draft.writes, draft, result, result.attrs))
    assert hurried.progress.tasks > 10
    xr.testing.assert_identical(xr.open_zarr(draft.path).load(), result)


def test_time_left_follows_from_the_speed_of_like_parts_and_is_a_bound_until_all_are_foreseen(monkeypatch):
    monkeypatch.setattr("landscape_pipe.runtime.progress.FIRST_PAUSE", 0)
    monkeypatch.setattr("landscape_pipe.runtime.progress.LONGEST_PAUSE", 0)
    progress, small, large = Progress(), Part("small", 0), Part("large", 0)
    progress.stages.append(stage := StageProgress())
    for part in (small, Part("small", 1), large):
        stage.rank(part)
    stage.advance(small, None, Report(worked=100, seconds=9, compile_seconds=8, done=100, total=1000))
    stage.advance(large, None, Report(worked=100, seconds=5, done=100, total=1e9, foreseen=False))
    assert progress.line(workers=1) == "Walking: 6 s of CPU time so far, at least 19 s more"
    stage.advance(large, None, Report(done=800, total=2000))
    stage.advance(large, 0, Report(worked=100, seconds=5, done=100))
    assert progress.line(workers=2) == "Walking: 38%, about 37 s left"


def test_a_unit_that_would_outlast_its_round_goes_first_also_after_a_merge():
    stage, part = StageProgress(), Part("glass", 0)
    stage.rank(part)
    stage.advance(part, None, Report(total=1000))
    for unit in range(8):
        stage.advance(part, unit, Report(worked=100, done=100, total=100))
    stage.advance(part, None, Report(done=100, total=1000))
    short, long, longer = (stage.urgency(part, Report(done=10, total=total), 4) for total in (20, 60, 90))
    assert 0 == short < long < longer < 1
