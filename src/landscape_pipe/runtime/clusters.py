"""The Dask cluster of a run: local, on Slurm, or one that is already running."""

import getpass
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dask
from distributed import Client, LocalCluster

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.runtime import keys
from landscape_pipe.runtime.cluster_options import Cluster, Site
from landscape_pipe.runtime.slurm.allocation import Allocation, job_nodes
from landscape_pipe.runtime.slurm.jobs import Jobs
from landscape_pipe.runtime.slurm.network import scheduler_host

LOOPBACK = "127.0.0.1"
SETTINGS = {
    "distributed.worker.multiprocessing-method": "forkserver",
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.limit": "1 minute",  # Numba holds the GIL while it compiles
    "distributed.admin.large-graph-warning-threshold": "1 GB",
    "distributed.scheduler.allowed-failures": 2,  # a task is given up when more workers have died on it
}
ON_SLURM = {
    "distributed.scheduler.allowed-failures": 10,  # wall times and scancel are no fault of the task's
    "distributed.scheduler.worker-saturation": 1.0,  # or an urgent task would wait behind a queued one
}


@contextmanager
def connect(site: Site) -> Iterator[tuple[Client, Jobs | Allocation | None, list[str]]]:
    """Yields the client, what is to be tended under Slurm, and lines for the user."""
    slurm = site.workers != "local"
    if site.workers == "allocation":
        job_nodes()
    with dask.config.set(SETTINGS | (ON_SLURM if slurm else {})):
        if site.cluster.attached:
            with _attach(site.cluster) as client:
                yield client, None, [f"Attached to the Dask cluster at {client.scheduler.address}"]
            return
        security = keys.create(site.folder)
        with (
            LocalCluster(
                n_workers=0 if slurm else site.cores,
                threads_per_worker=1,
                memory_limit=0,
                protocol="tls://",
                security=security,
                host=scheduler_host(site.cluster) if slurm else LOOPBACK,
                dashboard_address=f"{LOOPBACK}:8787",  # Dask takes another port if this one is in use
                worker_dashboard_address=f"{LOOPBACK}:0",
                local_directory=str(site.scratch),
            ) as cluster,
            Client(cluster, security=security, set_as_default=False) as client,
        ):
            client.write_scheduler_file(site.folder / "scheduler.json")
            port = cluster.scheduler.http_server.port
            login = f"{getpass.getuser()}@{socket.gethostname()}"
            lines = [
                f"Dask dashboard: http://{LOOPBACK}:{port}/status",
                f"  from another machine: ssh -L {port}:{LOOPBACK}:{port} {login}",
            ]
            if not slurm:
                yield client, None, lines
                return
            site.logs.mkdir(parents=True, exist_ok=True)
            with Jobs(site, client) if site.workers == "jobs" else Allocation(site, client) as jobs:
                yield client, jobs, lines


def _attach(config: Cluster) -> Client:
    file: Path | None = config.scheduler_file
    if file and not file.is_file():
        raise LandscapeError(f"cluster.scheduler_file: there is no file {file}")
    try:
        security = config.tls and keys.security(config.tls.ca_file, config.tls.cert, config.tls.key)
        return Client(
            config.address,
            scheduler_file=file and str(file),
            security=security,
            timeout=15,
            set_as_default=False,
        )
    except (OSError, TypeError, RuntimeError) as error:
        setting = "scheduler_file" if file else "address"
        raise LandscapeError(
            f"cannot attach to the Dask scheduler; check cluster.{setting} and cluster.tls ({error})"
        ) from None
