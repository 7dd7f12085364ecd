"""What protects a run: its lock and its keys; and clusters that others started."""

import json
import os
import re
import subprocess

import psutil
import pytest
import xarray as xr
from distributed import Client, LocalCluster, SchedulerPlugin, Security
from running import NO_FIGURES, Project, kill_tree, new_proposals

import landscape_pipe as lp
from landscape_pipe.runtime import keys

SMALL = {"studies": {"a": {"problem": {"kind": "lattice", "size": 6}, "density": {"proposals": "6e7"}}}}
ENDLESS = {"studies": {"a": {"problem": {"kind": "lattice", "size": 6}, "density": {"proposals": "1e13"}}}}


class Edges(SchedulerPlugin):
    """What the dashboard's graph draws, by the labels of the tasks."""

    def __init__(self):
        self.seen = set()

    def update_graph(self, scheduler, *, keys, **_):
        for key in keys:
            self.seen |= {
                (needed.key.split("-")[0], key.split("-")[0]) for needed in scheduler.tasks[key].dependencies
            }


def expected():
    return lp.density(lp.problem("lattice", size=6), proposals=6e7)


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
        assert f"Attached to the Dask cluster at {cluster.scheduler_address}" in project.run(*NO_FIGURES)
        cluster.scheduler.add_plugin(edges := Edges())
        remote = lp.density(lp.problem("lattice", size=6), proposals=6e7, client=client)
    assert edges.seen >= {
        ("round", "walkers"),
        ("walkers", "merge"),
        ("merge", "collect"),
        ("store", "solve"),
    }
    xr.testing.assert_equal(project.stores()["a/density.zarr"], expected())
    xr.testing.assert_equal(remote, expected())


@pytest.mark.long
def test_a_full_disk_gives_a_clear_error_and_resumes(tmp_path):
    project = Project(tmp_path, SMALL)
    project.output.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=1200k", "tmpfs", project.output]
    if os.geteuid() or subprocess.run(mount, check=False).returncode:
        pytest.skip("cannot mount a small file system")
    try:
        text = project.run(*NO_FIGURES, ok=False)
        assert "the disk or your quota is full" in text
        assert "Traceback" not in text
        subprocess.run(["mount", "-o", "remount,size=50m", project.output], check=True)
        assert new_proposals(project.run(*NO_FIGURES)) < 6e7
        xr.testing.assert_equal(project.stores()["a/density.zarr"], expected())
    finally:
        subprocess.run(["umount", "--lazy", project.output], check=True)


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """It takes a core until the end of this file, so its tests come last."""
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
    assert other.run(ok=False).splitlines()[-1].startswith("error: another run is already using")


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
    run_keys = keys.security(folder / "cert.pem", folder / "cert.pem", folder / "key.pem")
    with Client(address, security=run_keys) as client:
        assert client.submit(abs, -2, priority=99).result() == 2
    for url, security in [(address, Security.temporary()), (address.replace("tls:", "tcp:"), None)]:
        with pytest.raises(OSError, match=r"(?i)tls|timed out|closed"):
            Client(url, security=security, timeout=2)
