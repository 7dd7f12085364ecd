"""Tasks, checkpoints and progress."""

import dataclasses
import math

import direct
import numpy as np
import pytest
import xarray as xr

import landscape_pipe as lp
from landscape_pipe.analyses.density import rounds
from landscape_pipe.problems.variables import INSTANCES
from landscape_pipe.runtime import executors, in_memory, instances, runner, stores
from landscape_pipe.runtime.checkpoints import Checkpoints
from landscape_pipe.runtime.progress import Progress, StageProgress
from landscape_pipe.runtime.tasks import Limits, Report, Task, execute, pack


@pytest.mark.parametrize("saving", [False, True])
@pytest.mark.parametrize(
    ("analysis", "size", "options"),
    [
        (lp.density, 6, {"proposals": 3e6}),
        (lp.density, 10, {"proposals": 4e8, "sampler": "population"}),
        (lp.relaxation, 6, {"steps": 3e5, "runs": 2, "temperatures": [2, 4]}),
        (lp.optimize, 6, {"methods": ["sa", "fta"], "runs": 3, "sweeps": 9}),
        (lp.control, 2, {"steps": 5}),
    ],
    ids=["walkers", "populations", "relaxation", "optimize", "control"],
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
        analysis(instance, checkpoints=tmp_path if saving else None, **options), expected
    )


def test_a_lost_result_that_is_recomputed_only_in_part_is_finished_by_whoever_needs_it():
    (batch,) = direct.batches(lp.problem("sk", size=8), runs=2)
    outcome = execute(Task(pack(dataclasses.replace, [batch])[0], Limits(0), builds_unit=True), [], None)
    assert not outcome.report.finished
    np.testing.assert_equal(
        *(dataclasses.asdict(runs[1]) for runs in (outcome.result(), direct.finish(batch)))
    )


def test_stored_instances_come_back_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(instances, "BATCH_BYTES", 300)  # so that they are written in several pieces
    originals = [lp.problem("lattice", size=size, boundary="open") for size in (3, 4, 2, 5)]
    draft = stores.Draft.begin(tmp_path, INSTANCES)
    rest = instances.draft(draft, [[one] for one in originals])
    for step in [lambda: draft.finish(rest, stores.provenance(1, {}))] * 2 + [draft.commit] * 2:
        step()  # a task may run twice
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


def test_time_left_follows_from_each_stages_own_speed(monkeypatch):
    monkeypatch.setattr("landscape_pipe.runtime.progress.FIRST_PAUSE", 0)
    progress = Progress()
    progress.stages += [first := StageProgress(), second := StageProgress()]
    first.rank("not begun")
    for stage, unit, report in (
        (first, None, Report(worked=100, seconds=1, done=100, total=1000)),
        (second, None, Report(done=800, total=2000)),
        (second, 0, Report(worked=100, seconds=5, done=100)),
    ):
        stage.rank("part")
        stage.count(report)
        stage.advance("part", unit, report)
    assert progress.line(workers=2) == "Walking: 38%, about 37 s left"
