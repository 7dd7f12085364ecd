"""Start and stop the process that hosts a run's cluster, from within Snakemake."""

import atexit
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from landscape_pipe.config.cluster import Cluster
from landscape_pipe.errors import LandscapeError
from landscape_pipe.execution import lock
from landscape_pipe.execution.request import SOCKET_VARIABLE
from landscape_pipe.execution.tasks import Task

READY = "ready"


@dataclass(frozen=True)
class Launch:
    """All that the host needs to know."""

    output: Path
    folder: Path
    """Private to this run and visible to its workers."""
    socket: Path
    cluster: Cluster
    slurm: bool
    cores: int
    tasks: dict[str, Task]
    """The first task of each job, by the job's marker."""


def start(output: Path, cluster: Cluster, slurm: bool, cores: int, tasks: dict[str, Task]) -> None:
    """Return once the host is ready. It lives until this process ends, however that happens."""
    held = lock.acquire(output)
    for abandoned in output.glob(".run-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    folder = Path(tempfile.mkdtemp(prefix=".run-", dir=output))
    socket = Path(tempfile.mkdtemp(prefix="landscape-")) / "host"
    log = output / ".logs" / "cluster.log"
    log.parent.mkdir(exist_ok=True)
    with log.open("w") as errors:
        host = subprocess.Popen(
            [sys.executable, "-P", "-m", "landscape_pipe.execution.host"],
            stdin=subprocess.PIPE,  # closes when this process dies
            stdout=subprocess.PIPE,
            stderr=errors,
            pass_fds=[held],  # the output stays locked until the workers are gone
            start_new_session=True,  # Ctrl-C must not interrupt its clearing up
        )
    assert host.stdin and host.stdout
    pipe = host.stdin

    def stop() -> None:
        pipe.close()
        host.wait()
        os.close(held)

    atexit.register(stop)
    # Snakemake would let running jobs finish, which can take days.
    signal.signal(signal.SIGTERM, lambda *_: pipe.close())
    pickle.dump(Launch(output, folder, socket, cluster, slurm, cores, tasks), pipe)
    pipe.flush()
    os.environ[SOCKET_VARIABLE] = str(socket)
    with host.stdout:
        for line in map(bytes.decode, host.stdout):
            if line.strip() == READY:
                return
            if line.startswith("error: "):
                raise LandscapeError(line.removeprefix("error: ").strip())
            print(line, end="", file=sys.stderr)
    raise LandscapeError(f"the Dask cluster did not start; see {log}")
