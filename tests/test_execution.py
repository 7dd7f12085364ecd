"""What protects a run: its lock, its keys, its checkpoints; and clusters that others started."""

import dataclasses
import json
import os
import pickle
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import xarray as xr
from distributed import Client, LocalCluster, Security
from landscape_pipe.config.schema import Config
from landscape_pipe.execution import keys
from landscape_pipe.execution.driver import drive
from landscape_pipe.execution.progress import Progress, Stage
from landscape_pipe.execution.tasks import Outcome, Setting, execute, task
from landscape_pipe.stages.graph import Graph
from landscape_pipe.storage import instances, stores
from landscape_pipe.storage.checkpoints import Checkpoints
from running import Project, kill_tree, new_proposals

import landscape_pipe as lp

SMALL = {"studies": {"a": {"problem": {"kind": "lattice", "size": 6}, "density": {"proposals": "6e7"}}}}
ENDLESS = {"studies": {"a": {"problem": {"kind": "lattice", "size": 6}, "density": {"proposals": "1e13"}}}}


def expected():
    return lp.density(lp.problem("lattice", size=6), proposals=6e7)


def test_tasks_cut_short_and_run_twice_change_nothing(tmp_path):
    study = SMALL["studies"]["a"] | {"relaxation": {"steps": 3e5, "runs": 2, "temperatures": [2, 4]}}
    study["problem"] = study["problem"] | {"instances": 1}
    graph = Graph(Config.model_validate({"output": tmp_path, "studies": {"a": study}}))
    setting = Setting(tmp_path, seconds=0)

    def twice(unit, gathered):
        execute(unit, gathered, setting)
        return execute(unit, gathered, setting)

    with ThreadPoolExecutor(1) as pool:
        for root in graph.tasks.values():
            if root.label.startswith(("generate", "walk", "reduce", "fit")):
                drive(root, lambda unit, gathered, _: pool.submit(twice, unit, gathered), lambda _: None)
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "a/density.zarr"), expected())
    direct = lp.relaxation(lp.problem("lattice", size=6), **study["relaxation"])
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "a/relaxation.zarr"), direct)


def test_a_stored_instance_comes_back_whole(tmp_path):
    original = lp.problem("lattice", size=3, boundary="open")
    instances.save(tmp_path, [[original]], stores.provenance(1, {}))
    np.testing.assert_equal(
        dataclasses.asdict(instances.entries(tmp_path)[0].load()), dataclasses.asdict(original)
    )


def test_a_damaged_checkpoint_reads_as_missing(tmp_path):
    files = Checkpoints(tmp_path)
    files.save("a", {"counts": np.arange(500)})
    path = files.folder / "a"
    np.testing.assert_array_equal(files.load("a")["counts"], np.arange(500))
    sound = path.read_bytes()
    for damaged in (b"", sound[:4], sound[:-1], bytes(len(sound)), sound[:-1] + bytes([sound[-1] ^ 1])):
        path.write_bytes(damaged)
        assert files.load("a") is None


def test_a_worker_without_the_shared_folder_or_with_another_version_says_so(tmp_path):
    unit = task("sum", "math:hypot", 3, 4)
    assert pickle.loads(execute(unit, None, Setting(tmp_path)).result) == 5
    assert "shared file system" in execute(unit, None, Setting(tmp_path / "elsewhere")).error
    assert "the run uses 0.0" in execute(unit, None, Setting(version="0.0")).error


def test_time_left_follows_from_each_stages_own_speed(monkeypatch):
    monkeypatch.setattr("landscape_pipe.execution.progress.FIRST_PAUSE", 0)
    progress = Progress()
    progress.stages += [Stage(), Stage()]
    progress.stages[0].update(Outcome(worked=100, seconds=1, progress={0: (100, 1000)}, parts=2))
    progress.stages[1].update(Outcome(worked=100, seconds=5, progress={0: (900, 2000)}, parts=1))
    assert progress.line(workers=2) == "Walking: 25% of 4e+03 proposals, about 37 s left"


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("busy"), ENDLESS)
    process = project.start(cores=1)
    project.wait_for(project.checkpoints, process)
    family = psutil.Process(process.pid).children(recursive=True)
    yield project, [c.laddr for p in family for c in p.net_connections() if c.status == "LISTEN"]
    process.terminate()
    try:
        process.wait(60)
        assert not [p for p in psutil.wait_procs(family, 20)[1] if p.status() != "zombie"]
    finally:
        kill_tree(process)


def test_a_second_run_on_the_same_output_is_refused(busy, tmp_path):
    other = Project(tmp_path, SMALL | {"output": str(busy[0].output)})
    assert "another run is already using" in other.run(ok=False)


def test_everything_listens_on_loopback_and_keys_are_private(busy):
    project, listening = busy
    assert {address.ip for address in listening} == {"127.0.0.1"}
    assert re.search(r"ssh -L (\d+):127.0.0.1:\1 ", project.text())
    (folder,) = project.output.glob(".run-*")
    assert {path.stat().st_mode & 0o077 for path in [folder, *folder.glob("*.pem")]} == {0}


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_only_a_client_with_the_runs_keys_can_submit(busy):
    (folder,) = busy[0].output.glob(".run-*")
    address = json.loads((folder / "scheduler.json").read_text())["address"]
    own = keys.security(folder / "cert.pem", folder / "cert.pem", folder / "key.pem")
    with Client(address, security=own) as client:
        assert client.submit(abs, -2, priority=99).result() == 2
    for url, security in [(address, Security.temporary()), (address.replace("tls:", "tcp:"), None)]:
        with pytest.raises(OSError, match=r"(?i)tls|timed out|closed"):
            Client(url, security=security, timeout=2)


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_cluster_that_already_runs_serves_the_workflow_and_the_api(tmp_path):
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    security = keys.create(tmp_path)
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=2, protocol="tls://", security=security, **local
        ) as cluster,
        Client(cluster, security=security) as client,
    ):
        client.write_scheduler_file(tmp_path / "scheduler.json")
        tls = {"ca_file": "cert.pem", "cert": "cert.pem", "key": "key.pem"}
        project = Project(tmp_path, SMALL | {"cluster": {"scheduler_file": "scheduler.json", "tls": tls}})
        assert f"Attached to the Dask cluster at {cluster.scheduler_address}" in project.run()
        remote = lp.density(lp.problem("lattice", size=6), proposals=6e7, client=client)
    xr.testing.assert_equal(project.stores()["a/density.zarr"], expected())
    xr.testing.assert_equal(remote, expected())


def test_a_full_disk_gives_a_clear_error_and_resumes(tmp_path):
    project = Project(tmp_path, SMALL)
    project.output.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=500k", "tmpfs", project.output]
    if os.geteuid() or subprocess.run(mount, check=False).returncode:
        pytest.skip("cannot mount a small file system")
    try:
        text = project.run(ok=False)
        assert "the disk or your quota is full" in text
        assert "Traceback" not in text
        subprocess.run(["mount", "-o", "remount,size=50m", project.output], check=True)
        assert new_proposals(project.run()) < 6e7
        xr.testing.assert_equal(project.stores()["a/density.zarr"], expected())
    finally:
        subprocess.run(["umount", "--lazy", project.output], check=True)
