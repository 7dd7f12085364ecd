"""Keep as many Slurm jobs of Dask workers as a run has use for.

dask-jobqueue writes the job scripts. Submitting and watching them happens here, because its own
cluster class hides a rejection by sbatch, and knows neither why a job waits nor why one died.
"""

import ipaddress
import math
import os
import re
import shlex
import socket
import subprocess
import sys
import time
from collections import deque
from dataclasses import dataclass
from typing import Self
from urllib.parse import SplitResult

from dask_jobqueue.slurm import SLURMJob
from distributed import Scheduler
from distributed.utils import get_ip_interface

from landscape_pipe.errors import LandscapeError
from landscape_pipe.identity import digest
from landscape_pipe.runtime.cluster_options import Cluster, Site, wall_seconds
from landscape_pipe.stopwatch import duration

UNREACHABLE = "landscape-pipe: scheduler unreachable"
IDLE = 120.0  # seconds for which a job must have been surplus before it is given back
PATIENCE = 1800.0  # seconds for which Slurm may refuse all jobs in the middle of a run
FAILURES = 3  # jobs in a row that end without a worker, after which the run gives up
NEVER = ("PartitionTimeLimit", "PartitionConfig", "BadConstraints", "InvalidAccount", "InvalidQOS")


def command(*words: str, script: str | None = None) -> str:
    """What a Slurm command prints."""
    try:
        done = subprocess.run(words, input=script, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise LandscapeError(f"--profile slurm needs {words[0]}, which is not on the PATH") from None
    if done.returncode:
        raise LandscapeError(f"Slurm refused: {' '.join(done.stderr.split())}")
    return done.stdout


def scheduler_host(config: Cluster) -> str:
    """The address that the scheduler binds: by default the one that faces Slurm's controller."""
    try:
        if config.interface:
            return get_ip_interface(config.interface)
        host = socket.gethostbyname(config.host or _facing_controller() or socket.gethostname())
        socket.create_server((host, 0)).close()
    except (OSError, ValueError) as error:
        raise LandscapeError(
            f"cannot listen for workers; set cluster.interface or cluster.host ({error})"
        ) from None
    return host


def _facing_controller() -> str | None:
    listed = re.search(
        r"SlurmctldHost\[0\] *= *([^\s(]+)(?:\((\S+)\))?", command("scontrol", "show", "config")
    )
    if not listed:
        return None
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect((listed[2] or listed[1], 1))  # picks a route; sends nothing
        host = probe.getsockname()[0]
    return None if ipaddress.ip_address(host).is_loopback else host


@dataclass
class _Job:
    submitted: float
    connected: bool = False


class Jobs:
    """The Slurm jobs of one run. Leaving the context cancels them."""

    def __init__(self, site: Site, address: SplitResult, scheduler: Scheduler) -> None:
        self.site, self.config, self.address, self.scheduler = site, site.cluster, address, scheduler
        # The same for every run on this output, so that a run can clear up after one that was killed.
        self.name = f"landscape-{digest(str(site.folder.parent))[:8]}"
        self.logs = site.folder.parent / ".logs" / "slurm"
        self._mine = (f"--name={self.name}", f"--user={os.getuid()}")
        self._jobs: dict[str, _Job] = {}
        self._wanted: deque[tuple[float, int]] = deque()
        self._failures = 0
        self._next_poll = self._next_notice = self._next_change = 0.0
        self._refused_since = math.inf

    def __enter__(self) -> Self:
        self.logs.mkdir(parents=True, exist_ok=True)
        command("scancel", *self._mine)
        self._submit()
        return self

    def __exit__(self, *_: object) -> None:
        command("scancel", *self._mine)
        patience = time.monotonic() + 15
        while self._queue() and time.monotonic() < patience:
            time.sleep(0.2)

    def script(self) -> str:
        """Of one job."""
        config, quote, seconds = self.config, shlex.quote, wall_seconds(self.config.walltime)
        cert, key = (quote(str(self.site.folder / name)) for name in ("cert.pem", "key.pem"))
        target = (self.address.hostname, self.address.port)
        knock = f"import socket; print(socket.create_connection({target}, 20).getsockname()[0])"
        return SLURMJob(
            self.address.geturl(),
            name="${SLURM_JOB_ID}",
            job_name=self.name,
            queue=config.queue,
            account=config.account,
            cores=config.cores,
            processes=config.cores,
            memory=config.memory or f"{2 * config.cores}GiB",
            walltime=config.walltime,
            interface=config.interface,
            python=quote(sys.executable),
            death_timeout=60,
            job_extra_directives=list(config.directives or []),
            job_script_prologue=[
                *(config.setup or []),
                # Also ends at once a job that starts after its run was killed.
                f"own=$({quote(sys.executable)} -c {quote(knock)}) || {{ echo {UNREACHABLE}; exit 1; }}",
                "export DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED=False",
            ],
            worker_extra_args=[
                f"--protocol tls --tls-ca-file {cert} --tls-cert {cert} --tls-key {key}",
                "" if config.interface else '--host "$own"',  # else a worker listens on all networks
                "--no-dashboard --dashboard-address 127.0.0.1:0",
                "--memory-limit 0",  # Dask would pause a full worker for good; Slurm kills it
                f"--lifetime {seconds - min(seconds / 4, 120):.0f}s",
            ],
        ).job_script()

    def tend(self, tasks: int) -> str | None:
        """Call every second or so with the number of unfinished tasks. May return a line for the user."""
        now = time.monotonic()
        working = {str(worker.name).partition("-")[0] for worker in list(self.scheduler.workers.values())}
        for number in working & self._jobs.keys():
            self._jobs[number].connected, self._failures = True, 0
        notice = None
        if self._jobs.keys() - working and now >= self._next_poll:  # leave Slurm alone while all is well
            notice = self._poll(now, working)

        self._wanted.append((now, min(self.config.jobs, max(1, math.ceil(tasks / self.config.cores)))))
        while self._wanted[0][0] < now - IDLE:
            self._wanted.popleft()
        try:
            while len(self._jobs) < self._wanted[-1][1] and now >= self._next_change:
                self._submit()
                self._refused_since = math.inf
            if len(self._jobs) > max(wanted for _, wanted in self._wanted) and now >= self._next_change:
                self._release(working)
        except LandscapeError as error:  # the first job was accepted, so this is a limit or a busy controller
            self._refused_since = min(self._refused_since, now)
            if not self._jobs and now - self._refused_since > PATIENCE:
                raise
            self._next_change = now + min(max(5, now - self._refused_since), 600)
            return f"{error}; going on with {len(self._jobs)} jobs, and trying again later"
        return notice

    def _submit(self) -> None:
        log = str(self.logs).replace("%", "%%") + "/%j.log"
        reply = command(
            "sbatch",
            "--parsable",
            f"--job-name={self.name}",
            f"--output={log}",
            "--no-requeue",
            script=self.script(),
        )
        self._jobs[reply.split()[-1].partition(";")[0]] = _Job(time.monotonic())
        self._next_poll = min(self._next_poll, time.monotonic() + 2)

    def _release(self, working: set[str]) -> None:
        """Cancel one job, a waiting one if possible, that has no task."""
        workers = list(self.scheduler.workers.values())
        busy = {str(worker.name).partition("-")[0] for worker in workers if worker.processing}
        if idle := sorted(self._jobs.keys() - busy, key=working.__contains__):
            command("scancel", idle[0])
            del self._jobs[idle[0]]

    def _queue(self) -> dict[str, list[str]]:
        lines = command("squeue", "--noheader", *self._mine, "--format=%i|%T|%r").splitlines()
        return {number: rest for number, *rest in (line.split("|") for line in lines)}

    def _poll(self, now: float, working: set[str]) -> str | None:
        youngest = min(now - self._jobs[number].submitted for number in self._jobs.keys() - working)
        self._next_poll = now + (min(max(2, youngest / 10), 30) if self._pending(working) else 2)
        try:
            queue = self._queue()
        except LandscapeError as error:  # a busy controller must not end a run of days
            self._next_poll = now + 30
            return f"{error}; trying again"
        for number in self._jobs.keys() - queue.keys():
            if not self._jobs.pop(number).connected:
                self._stillborn(number)
        waiting = {number: why for number, (state, why) in queue.items() if state == "PENDING"}
        for why in waiting.values():
            if why in NEVER or "PerJob" in why:
                raise LandscapeError(
                    f"Slurm will never start the jobs ({why}); check cluster.walltime, cores and memory "
                    "against the limits of the queue"
                )
        waited = max(
            (now - job.submitted for number, job in self._jobs.items() if number in waiting), default=0
        )
        if waited < 10 or now < self._next_notice:
            return None
        self._next_notice = now + min(waited, 600)
        reasons = ", ".join(sorted(set(waiting.values())))
        return f"{len(waiting)} of {len(queue)} jobs waiting in the queue for {duration(waited)}: {reasons}"

    def _pending(self, working: set[str]) -> bool:
        """Whether all jobs without a worker have yet to start."""
        return not any(job.connected for number, job in self._jobs.items() if number not in working)

    def _stillborn(self, number: str) -> None:
        log = self.logs / f"{number}.log"
        text = log.read_text(errors="replace") if log.exists() else ""
        if "CANCELLED" in text and "TIME LIMIT" not in text:
            return
        self._failures += 1
        if UNREACHABLE in text and (self._failures >= FAILURES or not self.scheduler.total_nthreads):
            raise LandscapeError(
                f"workers cannot reach the scheduler at {self.address.netloc}; set cluster.interface "
                "(such as ib0) or cluster.host to a network that the compute nodes share"
            )
        if text and self._failures >= FAILURES:
            last = text.strip().rpartition("\n")[2]
            raise LandscapeError(
                f"{FAILURES} Slurm jobs ended before their workers started; {log} ends: {last}"
            )
        if self._failures >= FAILURES * self.config.jobs:
            raise LandscapeError(f"Slurm jobs end without a log; can the compute nodes write to {self.logs}?")
