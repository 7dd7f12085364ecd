"""Keep as many Slurm jobs of Dask workers as a run has use for.

dask-jobqueue writes the job scripts. Its `SLURMCluster` with Dask's `Adaptive` could replace only `_scale`
and `_release`, and needs about 95 lines in the place of their 35. It submits all jobs at once and without a
timeout, keeps a refused job as if it ran, never replaces a lost job of several workers, and aims at a number
of workers that cuts jobs in two. All of that must be overridden, and shared between threads.
"""

import math
import re
import time
from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Self

from dask.typing import Key
from distributed import Client, Scheduler
from distributed.scheduler import WorkerState

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.stopwatch import duration
from landscape_pipe.runtime.cluster_options import Site
from landscape_pipe.runtime.slurm.commands import Busy, Queue
from landscape_pipe.runtime.slurm.script import MARK, read_log, why_no_worker, worker_script

IDLE = 120.0  # seconds for which a job must have been surplus before it is given back
PATIENCE = 1800.0  # seconds for which Slurm may refuse all jobs, or not know the account
SILENCE = 15.0  # seconds without a heartbeat from any of a job's workers, after which Slurm is asked
PAUSE = 60.0  # seconds between queries, once the run is that old
STUCK = 600.0  # seconds for which a job may run without a worker
FAILURES = 3  # jobs in a row that end without a worker, after which the run gives up
ALIVE = ("PENDING", "CONFIGURING", "RUNNING")  # any other job is listed, but does no work
NEVER = {
    "PartitionTimeLimit|WallDurationPerJob|DeadLine": "check cluster.walltime against the queue's limit",
    "PerJob|PerNode|MaxMemPerLimit|QOSMin": "check cluster.cores and memory against the queue's limits",
    "PartitionNodeLimit|PartitionConfig|AccountNotAllowed": "check cluster.queue, account, cores and memory",
    "BadConstraints|QOSNotAllowed|NeverSatisfied|ReservationDeleted": "check cluster.directives",
    "JobHeldAdmin|JobHoldMaxRequeue|requeued.held": "ask the administrators why they are held",
}
"""Reasons for waiting that do not pass."""
DOUBTFUL = {"InvalidAccount": "check cluster.account", "InvalidQOS": "check --qos in cluster.directives"}
"""Those that may, while the accounting database catches up."""


@dataclass
class _Job:
    submitted: float
    heard: float = -math.inf
    """When it last had a worker that was not silent."""
    started: float = math.inf
    """When it was first seen running."""
    doubted: float = math.inf
    """Since when it has waited for a `DOUBTFUL` reason."""


class Jobs:
    """The Slurm jobs of one run. Leaving the context cancels them."""

    def __init__(self, site: Site, client: Client) -> None:
        self.site, self.config, self.client, self.queue = site, site.cluster, client, Queue(site)
        self.scheduler: Scheduler = client.cluster.scheduler
        self.lifetime = self.config.seconds - min(self.config.seconds / 4, 120)
        options = f"--nworkers {self.config.cores} --lifetime {self.lifetime:.0f}s"
        self.script = worker_script(site, self.scheduler.address, "${SLURM_JOB_ID}", options)
        self._jobs: dict[str, _Job] = {}
        self._wanted: deque[tuple[float, int]] = deque()
        self._long_tasks: defaultdict[Key, set[str]] = defaultdict(set)
        """The workers on which a task has run for over half of their lifetime."""
        self._failures, self._accepted = 0, False
        self._strays = False
        """Whether Slurm may hold jobs that we do not: after a `scancel`, or an `sbatch` that timed out."""
        self._begun, self._refused_since = time.monotonic(), math.inf
        self._next_poll, self._next_notice, self._next_submission = self._begun + 2, 0.0, 0.0

    def __enter__(self) -> Self:
        self.queue.cancel()
        self.tend(1)
        return self

    def __exit__(self, *_: object) -> None:
        self.queue.clear()

    def tend(self, tasks: int) -> str | None:
        """Call every second or so with the number of unfinished tasks. May return a line for the user."""
        now, workers = time.monotonic(), self._workers()
        self._check_long_tasks(workers)
        for number, job in self._jobs.items():
            if any(time.time() - worker.last_seen < SILENCE for worker in workers[number]):
                job.heard, self._failures = now, self._failures * (job.heard > -math.inf)
        in_doubt = self._strays or any(now - job.heard > 3 for job in self._jobs.values())
        notice = self._poll(now) if in_doubt and now >= self._next_poll else None
        return self._scale(now, min(self.config.jobs, max(1, math.ceil(tasks / self.config.cores)))) or notice

    def _workers(self) -> defaultdict[str, list[WorkerState]]:
        by_job = defaultdict(list)
        for worker in list(self.scheduler.workers.values()):
            by_job[str(worker.name).partition("-")[0]].append(worker)
        return by_job

    def _scale(self, now: float, wanted: int) -> str | None:
        self._wanted.append((now, wanted))
        while self._wanted[0][0] < now - IDLE:
            self._wanted.popleft()
        if (surplus := len(self._jobs) - max(own for _, own in self._wanted)) > 0:
            self._release(surplus)
        try:
            while len(self._jobs) < wanted and now >= self._next_submission and time.monotonic() < now + 5:
                self._jobs[self.queue.submit(self.script)] = _Job(now)
                self._accepted, self._refused_since = True, math.inf
        except LandscapeError as error:  # once a job was accepted, this is a limit or a busy controller
            self._refused_since, self._strays = min(self._refused_since, now), True
            passing = self._accepted or isinstance(error, Busy)
            if not passing or (not self._jobs and now - self._refused_since > PATIENCE):
                raise
            self._next_submission = now + min(max(5, now - self._refused_since), 600)
            return f"{error}; going on with {len(self._jobs)} jobs, and trying again later"
        return None

    def _release(self, count: int) -> None:
        """Give back jobs that have no task, waiting ones first. Their results move elsewhere."""
        workers = self._workers()
        idle = [number for number in self._jobs if not any(own.processing for own in workers[number])]
        if chosen := sorted(idle, key=lambda number: len(workers[number]))[:count]:
            if addresses := [worker.address for number in chosen for worker in workers[number]]:
                self.client.retire_workers(addresses)
            self.queue.cancel(*chosen)
            self._jobs, self._strays = {n: job for n, job in self._jobs.items() if n not in chosen}, True

    def _poll(self, now: float) -> str | None:
        self._next_poll = now + min(max(2, now - self._begun), PAUSE)
        try:
            states = self.queue.states()
        except LandscapeError as error:  # a busy controller must not end a run of days
            return f"{error}; trying again"
        workers, failed = self._workers(), []
        for number, job in list(self._jobs.items()):
            state = states.get(number, ("gone",))[0]
            job.started = min(job.started, now) if state == "RUNNING" else math.inf
            if state in ALIVE and (workers[number] or now - max(job.started, job.heard) < STUCK):
                continue
            for worker in workers[number]:  # or Dask would wait for their tasks for minutes
                self.client.sync(
                    self.scheduler.remove_worker, worker.address, stimulus_id="job", expected=True
                )
            del self._jobs[number]
            failed += [number] * (job.heard == -math.inf and state != "SUSPENDED")
        strays = [
            own for own, (state, _) in states.items() if own not in self._jobs and state != "COMPLETING"
        ]
        if strays:
            self.queue.cancel(*strays)
        self._strays = bool(strays)
        notices = [self._stillborn(now, number) for number in failed]
        waiting = {own: states[own][1] for own in self._jobs if states[own][0] == "PENDING"}
        return self._waiting(now, waiting) or max(notices, default=None)

    def _waiting(self, now: float, reasons: dict[str, str]) -> str | None:
        """End the run if no job can ever start, and else say now and then why they wait."""
        hopeless = {}
        for number, why in reasons.items():
            job = self._jobs[number]
            job.doubted = min(job.doubted, now) if why in DOUBTFUL else math.inf
            for sign, advice in (NEVER | DOUBTFUL if now - job.doubted > PATIENCE else NEVER).items():
                if re.search(sign, why):
                    hopeless[number] = f"Slurm will never start the jobs ({why}); {advice}"
        if hopeless and len(hopeless) == len(self._jobs):
            raise LandscapeError(min(hopeless.values()))
        waited = max((now - self._jobs[number].submitted for number in reasons), default=0)
        if waited < 5 or now < self._next_notice:
            return None
        self._next_notice = now + min(waited, 600)
        if self.site.trial:  # Slurm has now weighed the real wall time, and a short job starts sooner
            self.queue.shorten(*reasons)
        why = ", ".join(sorted(set(reasons.values())))
        return f"{len(reasons)} of {len(self._jobs)} jobs waiting in the queue for {duration(waited)}: {why}"

    def _stillborn(self, now: float, number: str) -> str:
        """While other jobs work, it may be one bad node, so submitting only slows down."""
        text = read_log(log := self.site.logs / f"{number}.log")
        if "CANCELLED" in text and "TIME LIMIT" not in text:
            return ""
        self._failures += 1
        # A waiting job that someone cancels leaves no log either.
        enough = self._failures >= FAILURES * (1 if text else self.config.jobs)
        if not self.scheduler.workers and (enough or self.site.trial or (MARK in text and not self._jobs)):
            raise LandscapeError(why_no_worker(log))
        if enough:
            self._next_submission = now + min(PAUSE * self._failures, 900)
        return f"{why_no_worker(log)}; trying another job"

    def _check_long_tasks(self, workers: dict[str, list[WorkerState]]) -> None:
        """Dask blames no task for a worker that retires, and would try it for ever."""
        for worker in (worker for own in workers.values() for worker in own):
            for task, seconds in list(worker.executing.items()):
                if seconds > self.lifetime / 2:
                    self._long_tasks[task.key].add(worker.address)
        for key, tried in list(self._long_tasks.items()):
            if key not in self.scheduler.tasks or self.scheduler.tasks[key].state == "memory":
                del self._long_tasks[key]
            elif len(tried - self.scheduler.workers.keys()) >= 2:
                raise LandscapeError(
                    f"the task '{str(key).rpartition('-')[0]}' cannot be cut into pieces, and has twice "
                    "outlasted a job; raise cluster.walltime"
                )
