"""Start and stop the process that hosts a run's cluster, from within Snakemake.

The host gets a pickled `Launch` on its standard input, and ends when that is closed. The system closes it
when Snakemake dies, so no cluster outlives its run. On its standard output, the host sends lines for the
user, and `READY`.
"""

import atexit
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import ANY_UUID
from landscape_pipe.runtime.cluster_options import Site, Workers
from landscape_pipe.workflow.config import Config
from landscape_pipe.workflow.graph import Step

READY = "ready"


@dataclass(frozen=True)
class Launch:
    """All that the host needs to know."""

    config: Config
    steps: dict[tuple[str, str], Step]
    site: Site

    @property
    def socket(self) -> Path:
        """Where it takes requests."""
        return self.site.scratch / "host"


def start(
    config: Config, steps: dict[tuple[str, str], Step], workers: Workers, cores: int, held_lock: int
) -> Path:
    """Start the host, and wait until it is ready. It lives until this process ends, however that happens.

    Args:
        config: The whole config.
        steps: Its jobs, by rule and study.
        workers: Where the workers come from.
        cores: How many there are, if they are local.
        held_lock: The descriptor that locks the output. The host shares it, so the output stays locked until
            the workers are gone.

    Returns:
        The path of the socket at which the host takes requests.
    """
    run_folder = _new_run_folder(config.output)
    scratch = Path(tempfile.mkdtemp(prefix="landscape-"))
    launch = Launch(config, steps, Site(config.cluster, workers, cores, run_folder, scratch))

    command = [sys.executable, "-P", "-m", "landscape_pipe.workflow"]
    if workers == "local" and not config.cluster.attached:
        analyses = {name for study in config.studies.values() for name in study.analyses}
        command += ["local", *analyses]
    log = config.output / ".logs" / "cluster.log"
    log.parent.mkdir(exist_ok=True)
    with log.open("w") as errors:
        host = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            pass_fds=[held_lock],
            start_new_session=True,  # Ctrl-C must not interrupt its clearing up
        )
    assert host.stdin and host.stdout
    to_host = host.stdin
    from_host = host.stdout

    def stop() -> None:
        to_host.close()
        print(from_host.read().decode(), end="", file=sys.stderr)
        host.wait()
        os.close(held_lock)

    atexit.register(stop)
    # On SIGTERM, Snakemake would let running jobs finish, which can take days.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, lambda *_: to_host.close())
    pickle.dump(launch, to_host)
    to_host.flush()
    _wait_until_ready(from_host, log)
    return launch.socket


def _new_run_folder(output: Path) -> Path:
    """Make the folder for this run's keys, which only the user can open. Remove those of killed runs."""
    for abandoned in output.glob(f".run-{ANY_UUID}"):
        shutil.rmtree(abandoned, ignore_errors=True)
    folder = output / f".run-{uuid.uuid4().hex}"
    folder.mkdir(mode=0o700)
    return folder


def _wait_until_ready(from_host: IO[bytes], log: Path) -> None:
    """Show what the host says until it is ready, or raise its error."""
    for line in map(bytes.decode, from_host):
        if line.strip() == READY:
            return
        if line.startswith("error: "):
            raise LandscapeError(line.removeprefix("error: ").strip())
        print(line, end="", file=sys.stderr)
    raise LandscapeError(f"the Dask cluster did not start; see {log}")
