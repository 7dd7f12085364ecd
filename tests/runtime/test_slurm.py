"""The workflow on a real Slurm, disturbed in every way that ends runs."""

import os
import random
import signal
import subprocess
import time

import psutil
import pytest
import slurm_server
from running import NO_FIGURES, ROOT, Project, assert_identical, kill_tree, new_proposals

from landscape_pipe.identity import digest

REASON = "" if os.environ.get("REQUIRE_SLURM") else slurm_server.missing()
pytestmark = [
    pytest.mark.slurm,
    pytest.mark.skipif(bool(REASON), reason=REASON),
]

GLASS = {"problem": {"kind": "lattice", "size": 12}, "density": {"proposals": "4e9"}}  # takes populations
PROFILE = ("--profile", str(ROOT / "slurm"))
STORES = (*PROFILE, *NO_FIGURES)
STUDY = {
    "problem": {"kind": "lattice", "size": 8, "instances": 1},
    "density": {"proposals": "2e8"},
    "relaxation": {"steps": "5e6", "runs": 4, "temperatures": [8, 4, 2]},
}


@pytest.fixture(scope="module")
def env():
    with slurm_server.serving() as env:
        yield env


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("local"), {"studies": {"a": STUDY, "b": GLASS}})
    project.run(*NO_FIGURES)
    return project


class OnSlurm(Project):
    def __init__(self, folder, env, **cluster):
        cluster = {"queue": "debug", "jobs": 2, "host": "127.0.0.1"} | cluster
        super().__init__(
            folder / "it's 100% here", {"cluster": cluster, "studies": {"a": STUDY, "b": GLASS}}, env
        )

    def slurm(self, *command):
        return subprocess.check_output(command, env=self.env, text=True).split()

    def queue(self, *flags):
        return self.slurm("squeue", "-ho%i", f"--name=landscape-{digest(str(self.output))[:8]}", *flags)

    def start_walking(self, *flags, more=3):
        """Returns once new checkpoints show that workers are busy."""
        wanted, process = len(self.checkpoints()) + more, self.start(*PROFILE, *flags)
        self.wait_for(lambda: len(self.checkpoints()) >= wanted, process)
        return process

    def processes(self, job):
        listed = self.slurm("scontrol", "listpids", job)[5::5]
        return [psutil.Process(int(pid)) for pid in listed if int(pid) > 0]

    def check(self, undisturbed):
        assert not self.queue()
        assert_identical(self.stores(), undisturbed.stores())


@pytest.fixture(scope="module", autouse=True)
def stalled(env, tmp_path_factory):
    """A run whose only worker hangs until its wall time is up. The other tests fill the wait."""
    project = OnSlurm(tmp_path_factory.mktemp("stalled"), env, jobs=1, walltime="00:01:00")
    process = project.start_walking(*NO_FIGURES)
    (job,) = project.queue()
    for member in project.processes(job):
        if "python" in member.name():
            member.suspend()
    yield project, process, job
    kill_tree(process)


def test_same_bits_as_locally_whatever_the_flags_and_despite_scancel(env, undisturbed, tmp_path):
    # Numba then says so wherever it loads a kernel.
    project = OnSlurm(tmp_path, env | {"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"}, cores=2, host=None)
    process = project.start_walking(
        "--omit-from", "plot_density", "--config", "seed=1", "--resources", "other=1", "--quiet", "rules"
    )
    here = psutil.Process(process.pid).children(recursive=True)
    jobs = project.queue("--states=running")
    everyone = here + [member for job in jobs for member in project.processes(job)]
    assert {c.laddr.ip[:4] for p in everyone for c in p.net_connections() if c.status == "LISTEN"} == {"127."}
    project.slurm("scancel", *jobs)
    on_login_node = project.finish(process) + (project.output / ".logs/cluster.log").read_text()
    assert "[cache]" not in on_login_node
    assert any("[cache]" in log.read_text() for log in project.output.glob(".logs/slurm/*.log"))
    project.check(undisturbed)


def test_a_run_that_is_interrupted_killed_and_damaged_resumes(env, undisturbed, tmp_path):
    project, moments = OnSlurm(tmp_path, env), random.Random(1)
    for how in ("ctrl-c", "kill", "sigterm", "kill"):
        process = project.start_walking(more=moments.randint(2, 8))
        if how == "kill":
            time.sleep(moments.uniform(0, 0.3))
            kill_tree(process)
            give_up = time.monotonic() + 90
            while project.queue():
                assert time.monotonic() < give_up, "jobs outlive the run"
                time.sleep(0.3)
        else:
            os.killpg(process.pid, signal.SIGINT) if how == "ctrl-c" else process.terminate()
            project.finish(process, ok=False)
            assert not project.queue()
        assert not (project.output / "report.html").exists()
    first, *_, last = sorted(project.checkpoints())
    first.unlink()
    os.truncate(last, last.stat().st_size // 2)
    os.truncate(project.output / "a/instances.zarr/weights/0", 10)
    assert 0 < new_proposals(project.run(*STORES)) < new_proposals(undisturbed.text())
    project.check(undisturbed)


@pytest.mark.parametrize(
    ("cluster", "message"),
    [
        ({"queue": "nowhere"}, "invalid partition specified: nowhere"),
        ({"walltime": "5-00:00:00"}, "will never start the jobs (Partition"),
        ({"setup": "python3 -c 'import absent' || exit"}, "No module named 'absent'"),
        ({"setup": '[ "$CUT_OFF" ] || CUT_OFF=1 exec unshare --net bash "$0"'}, "set cluster.interface"),
    ],
    ids=["rejected", "never-starts", "broken-setup", "unreachable"],
)
def test_jobs_that_cannot_work_end_the_run_with_the_reason(env, tmp_path, cluster, message):
    if "unshare" in str(cluster) and subprocess.run(["unshare", "--net", "true"], check=False).returncode:
        pytest.skip("cannot make a network namespace")
    project = OnSlurm(tmp_path, env, **cluster)
    text = project.run(*PROFILE, ok=False)
    assert message in text
    assert "Traceback" not in text
    assert not project.queue()


def test_a_long_wait_says_why_and_waiting_jobs_go_with_the_run(env, tmp_path):
    project = OnSlurm(tmp_path, env, directives=["--begin=now+1hour"])
    process = project.start(*PROFILE)
    project.wait_for(lambda: "waiting in the queue" in project.text(), process)
    assert "BeginTime" in project.text()
    process.kill()
    process.wait()
    give_up = time.monotonic() + 30
    while project.queue():
        assert time.monotonic() < give_up, "jobs outlive the run"
        time.sleep(0.2)


def test_a_job_whose_wall_time_runs_out_is_replaced(stalled, undisturbed):
    project, process, job = stalled
    project.finish(process)
    assert "DUE TO TIME LIMIT" in (project.output / f".logs/slurm/{job}.log").read_text()
    project.check(undisturbed)
