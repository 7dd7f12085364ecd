"""Start and stop the process that hosts a run's cluster, from within Snakemake."""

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
    config: Config, steps: dict[tuple[str, str], Step], workers: Workers, cores: int, held: int
) -> Path:
    """Return the host's socket once it is ready. It lives until this process ends, however that happens.

    `held` is the lock on the output, which stays locked until the workers are gone.
    """
    output = config.output
    for abandoned in output.glob(f".run-{ANY_UUID}"):
        shutil.rmtree(abandoned, ignore_errors=True)
    (folder := output / f".run-{uuid.uuid4().hex}").mkdir(mode=0o700)
    site = Site(config.cluster, workers, cores, folder, Path(tempfile.mkdtemp(prefix="landscape-")))
    analyses = {name for study in config.studies.values() for name in study.analyses}
    local = [] if workers != "local" or config.cluster.attached else ["local", *analyses]
    log = output / ".logs" / "cluster.log"
    log.parent.mkdir(exist_ok=True)
    with log.open("w") as errors:
        host = subprocess.Popen(
            [sys.executable, "-P", "-m", "landscape_pipe.workflow", *local],
            stdin=subprocess.PIPE,  # closes when this process dies
            stdout=subprocess.PIPE,
            stderr=errors,
            pass_fds=[held],
            start_new_session=True,  # Ctrl-C must not interrupt its clearing up
        )
    assert host.stdin and host.stdout
    pipe, news = host.stdin, host.stdout

    def stop() -> None:
        pipe.close()
        print(news.read().decode(), end="", file=sys.stderr)
        host.wait()
        os.close(held)

    atexit.register(stop)
    # Snakemake would let running jobs finish, which can take days.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, lambda *_: pipe.close())
    pickle.dump(launch := Launch(config, steps, site), pipe)
    pipe.flush()
    for line in map(bytes.decode, news):
        if line.strip() == READY:
            return launch.socket
        if line.startswith("error: "):
            raise LandscapeError(line.removeprefix("error: ").strip())
        print(line, end="", file=sys.stderr)
    raise LandscapeError(f"the Dask cluster did not start; see {log}")
