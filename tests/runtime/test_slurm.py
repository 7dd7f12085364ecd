"""The workflow on a real Slurm of several nodes, as an ordinary user, disturbed in many ways."""

import os
import shlex
import signal
import subprocess
import sys

import numpy as np
import pytest
import slurm_server
from running import NO_FIGURES, ROOT, Project, assert_identical, kill_tree, new_proposals
from slurm_server import ADDRESSES, USER, until

from landscape_pipe.core.identity import digest

REASON = "" if os.environ.get("REQUIRE_SLURM") else slurm_server.missing()
pytestmark = [pytest.mark.slurm, pytest.mark.skipif(bool(REASON), reason=REASON)]

STUDIES = {"a": {"problem": {"kind": "lattice", "size": 12}, "density": {"proposals": "4e9"}}}
PROFILE = ("--profile", str(ROOT / "slurm"), *NO_FIGURES)
NO_FLOCK = "import fcntl\ndef flock(*_): raise OSError(38, 'Function not implemented')\nfcntl.flock = flock\n"


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("local"), {"studies": STUDIES})
    project.run(*NO_FIGURES, cores=1)
    assert project.stores()["a/density.zarr"]["sampler"] == "population"
    return project


@pytest.fixture(scope="module")
def server(undisturbed):
    with slurm_server.serving() as server:
        server.undisturbed = undisturbed
        yield server


class OnSlurm(Project):
    def __init__(self, server, name, env=(), **cluster):
        folder, self.server = server.folder(f"{name}, it's 100%"), server
        env = server.env | {"CALLS": str(folder / "calls.txt")} | dict(env)
        super().__init__(folder, {"cluster": cluster, "studies": STUDIES}, env)
        self.prefix = server.as_user(folder)

    def queue(self, *flags):
        name = f"landscape-{digest(str(self.output))[:8]}"
        return self.server.admin("squeue", "--all", "-ho%i", f"--name={name}", *flags)

    def calls(self, command):
        lines = (line.split(" ", 2) for line in (self.folder / "calls.txt").read_text().splitlines())
        return [(int(moment), rest) for moment, name, rest in lines if name == command]

    def hold_up(self, count):
        """Keep so many workers within a population's task."""
        local = self.server.undisturbed
        files = sorted(file for file in local.checkpoints() if "population" in file.name)[-count:]
        self.hold_up_at(file.relative_to(local.output) for file in files)
        subprocess.run(["chown", "--recursive", USER.pw_name, self.output], check=True)

    def type(self, *command):
        done = subprocess.run([*self.prefix, *command], env=self.env, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    def check(self):
        command = "from landscape_pipe.cli import main; main()"
        status, text = self.type(sys.executable, "-c", command, "check", "study.yaml", "--profile", "slurm")
        assert "Traceback" not in text
        assert str(self.folder) not in " ".join(self.server.admin("squeue", "-ho%Z"))
        assert {path.name for path in self.output.iterdir()} == {".logs"}
        return status, text

    def is_as_if_local(self):
        assert not self.queue()
        assert_identical(self.stores(), self.server.undisturbed.stores())


@pytest.fixture(scope="module", autouse=True)
def endless(server):
    """A run with a task that outlasts its jobs. The other tests fill the wait."""
    project = OnSlurm(server, "endless", jobs=1, walltime="00:01:00")
    project.hold_up(1)
    process = project.start(*PROFILE)
    yield project, process
    kill_tree(process)


def test_a_run_inside_one_allocation_and_without_flock_uses_all_its_nodes(server):
    project = OnSlurm(server, "allocation")
    (project.folder / "sitecustomize.py").write_text(NO_FLOCK)
    project.env["PYTHONPATH"] += f":{project.folder}"
    project.hold_up(4)
    run = shlex.join(map(str, project.command("--profile", ROOT / "slurm/allocation", *NO_FIGURES)))
    layout = "--partition=secret", "--nodes=3", "--ntasks=4", "--output=/dev/null"
    job = [*project.prefix, "sbatch", "--wait", *layout, f"--wrap={run} > out.txt 2>&1"]
    process = subprocess.Popen(job, env=project.env)
    project.wait_for(project.held_up, process)  # which takes a worker on each of the four cores
    assert (project.output / ".claim").exists()
    project.let_go()
    project.finish(process)
    assert len(project.calls("sbatch")) == 1
    assert not project.calls("squeue")
    assert not (project.output / ".claim").exists()
    project.is_as_if_local()


def test_a_hidden_partition_a_lost_node_a_suspended_job_and_a_new_controller(server):
    habits = {"SBATCH_PARTITION": "debug", "SBATCH_TIMELIMIT": "1", "SQUEUE_PARTITION": "debug"}
    habits |= {"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"}  # Numba says where it loads a kernel
    directives = ["--exclusive", "--mem-per-cpu=1500M"]
    project = OnSlurm(server, "disturbed", habits, queue="secret", jobs=3, directives=directives)
    project.hold_up(3)
    process = project.start(*PROFILE, "--config", "seed=1", "--resources", "other=1")
    project.wait_for(project.held_up, process)
    (lost,), (suspended,), _ = (project.queue("-w", node) for node in ("n1", "n2", "n3"))
    assert project.queue("-o%l %m %u")[:3] == ["1:00:00", "1500M", USER.pw_name]
    assert len(project.calls("sbatch")) == 3
    for node in ("login", "n1"):
        listed = server.admin("ss", "--listening", "--tcp", "--numeric", "--no-header", node=node)[3::5]
        ours = {entry.rpartition(":")[0] for entry in listed if not entry.endswith((":6817", ":6818"))}
        assert ours == {"127.0.0.1", ADDRESSES[node]}

    server.power_off("n1")
    server.admin("scontrol", "update", "NodeName=n1", "State=DOWN", "Reason=test")
    server.admin("scontrol", "suspend", suspended)
    server.daemons["login"].terminate()
    server.daemons["login"].wait()
    project.let_go()
    server.start("login")

    on_login_node = project.finish(process) + (project.output / ".logs/cluster.log").read_text()
    assert "[cache]" not in on_login_node
    assert "[cache]" in (project.output / f".logs/slurm/{lost}.log").read_text()
    begun, ending, *_ = (moment for moment, rest in project.calls("scancel") if "--name" in rest)
    queries = [moment for moment, _ in project.calls("squeue") if begun + 60 < moment < ending]
    assert (np.diff(queries) >= 59).all()
    project.is_as_if_local()


@pytest.mark.long
def test_a_run_that_is_interrupted_killed_and_damaged_resumes(server):
    project = OnSlurm(server, "interrupted", jobs=1)
    project.hold_up(1)
    for how in ("ctrl-c", "kill"):
        process = project.start(*PROFILE)
        project.wait_for(project.held_up, process)
        if how == "kill":
            kill_tree(process)
            project.let_go()
            until(lambda: not project.queue(), 120)
        else:
            os.killpg(process.pid, signal.SIGINT)
            project.finish(process, ok=False)
            assert not project.queue()
            project.let_go()
            project.hold_up(1)
    first, *_, last = sorted(project.checkpoints())
    first.unlink()
    os.truncate(last, last.stat().st_size // 2)
    os.truncate(project.output / "a/instances.zarr/weights/0", 10)
    assert 0 < new_proposals(project.run(*PROFILE)) < new_proposals(server.undisturbed.text())
    project.is_as_if_local()


@pytest.mark.parametrize(
    ("env", "cluster", "asked"),
    [
        ({}, "memory: 1500MB, account: 2024_045", ["--mem=1500M", "--account=2024_045"]),
        ({"FORBIDDEN": "--mem"}, "", []),
    ],
    ids=["as-typed", "memory-forbidden"],
)
def test_check_proves_a_worker_with_one_short_job(server, env, cluster, asked):
    project = OnSlurm(server, f"check {len(env)}", env)
    project.configure(f"cluster: {{{cluster}}}\nstudies: {STUDIES}")
    status, text = project.check()
    assert not status, text
    assert "A worker on n4 started" in text
    options = project.calls("sbatch")[-1][1].split()
    assert len(list(project.output.glob(".logs/slurm/*"))) == 1
    assert {option for option in options if option.startswith(("--mem", "--account"))} == set(asked)


@pytest.mark.parametrize(
    ("cluster", "message"),
    [
        ({"walltime": "5-00:00:00"}, "check cluster.walltime"),
        pytest.param({"memory": "1TB"}, "cluster.memory", marks=pytest.mark.long),
        pytest.param(
            {"setup": "python3 -c 'import absent' || exit"},
            "No module named 'absent'",
            marks=pytest.mark.long,
        ),
        ({"host": "127.0.0.1"}, "set cluster.interface"),
        pytest.param(
            {"setup": "rm results/.check-*/key.pem"},
            "put output on a shared file system",
            marks=pytest.mark.long,
        ),
    ],
    ids=["walltime", "memory", "broken-setup", "unreachable", "unshared"],
)
def test_check_names_the_setting_to_change(server, request, cluster, message):
    status, text = OnSlurm(server, request.node.callspec.id, **cluster).check()
    assert status
    assert message in text


@pytest.mark.parametrize(
    ("cluster", "message"),
    [
        pytest.param(
            {"queue": "nowhere"},
            "Invalid partition name specified; check cluster.queue",
            marks=pytest.mark.long,
        ),
        (
            {"walltime": "5-00:00:00"},
            "will never start the jobs (PartitionTimeLimit); check cluster.walltime",
        ),
    ],
    ids=["rejected", "never-starts"],
)
def test_jobs_that_cannot_work_end_the_run_with_the_reason(server, request, cluster, message):
    project = OnSlurm(server, request.node.callspec.id, **cluster)
    text = project.run(*PROFILE, ok=False)
    assert message in text
    assert "Traceback" not in text
    assert not project.queue()


@pytest.mark.long
def test_check_shortens_a_job_that_has_to_wait(server):
    project = OnSlurm(server, "check later", directives=["--begin=now+12"])
    status, text = project.check()
    assert not status, text
    assert "waiting in the queue" in text
    assert any("TimeLimit=2" in rest for _, rest in project.calls("scontrol"))


def test_a_long_wait_says_why_and_waiting_jobs_go_with_the_run(server):
    project = OnSlurm(server, "waiting", directives=["--begin=now+1hour"])
    process = project.start(*PROFILE)
    project.wait_for(lambda: "waiting in the queue" in project.text(), process)
    assert "BeginTime" in project.text()
    process.kill()
    process.wait()
    until(lambda: not project.queue())


def test_a_job_whose_time_is_up_is_replaced_but_not_for_ever_on_one_task(endless):
    project, process = endless
    assert "has twice outlasted a job; raise cluster.walltime" in project.finish(process, ok=False)
    assert len(project.calls("sbatch")) >= 2
    assert not project.queue()
