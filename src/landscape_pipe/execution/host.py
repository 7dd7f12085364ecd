"""The process that owns a run's cluster and drives its jobs. It ends when its standard input does."""

import os
import pickle
import shutil
import signal
import sys
import threading
import time
import traceback
import uuid
from contextlib import suppress
from multiprocessing.connection import Connection, Listener
from typing import Any

from distributed import Client, KilledWorker

from landscape_pipe.config.cluster import wall_seconds
from landscape_pipe.errors import LandscapeError
from landscape_pipe.execution import clusters
from landscape_pipe.execution.driver import drive
from landscape_pipe.execution.launch import READY, Launch
from landscape_pipe.execution.progress import Progress, Stage, duration
from landscape_pipe.execution.slurm import Jobs
from landscape_pipe.execution.tasks import Outcome, Setting, Task, execute

TASK_SECONDS = 20.0


class Host:
    def __init__(self, launch: Launch, client: Client) -> None:
        self.launch, self.client = launch, client
        seconds = wall_seconds(launch.cluster.walltime) / 12 if launch.slurm else TASK_SECONDS
        self.setting = Setting(launch.folder, min(seconds, TASK_SECONDS))
        self.failure = ""
        """Why the cluster is of no further use."""
        self.progress = Progress()
        self.notices: list[str] = []
        self.unfinished: set[str] = set()

    def listen(self, listener: Listener) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self.serve, args=[listener.accept()], daemon=True).start()

    def serve(self, job: Connection) -> None:
        """Do one job. Send it lines of text, and at last its exit status."""
        with job, suppress(EOFError, ConnectionError):
            root, stage, begun = self.launch.tasks[job.recv()], Stage(), time.monotonic()
            self.progress.stages.append(stage)

            def watch(outcome: Outcome | None) -> None:
                if self.failure:
                    raise LandscapeError(self.failure)
                if job.poll():  # Snakemake has ended the job
                    raise EOFError
                with suppress(IndexError):
                    job.send(self.notices.pop(0))
                if outcome:
                    stage.update(outcome)

            try:
                drive(root, self.submit, watch)
            except Exception as error:
                job.send(f"error: {root.label}: {_describe(error)}")
                job.send(1)
            else:
                work = f", {stage.worked:.3g} new proposals" if stage.parts else ""
                job.send(f"{root.label}: done in {duration(time.monotonic() - begun)}{work}")
                job.send(0)

    def tend(self, jobs: Jobs | None) -> None:
        if self.client.status == "closed":
            raise LandscapeError("lost the Dask scheduler; the same command resumes the run")
        if jobs and not self.failure and (notice := jobs.tend(len(self.unfinished))):
            self.notices.append(notice)
        threads = self.client.scheduler_info(n_workers=0)["total_threads"]
        if line := self.progress.line(min(threads, len(self.unfinished))):
            self.notices.append(line)

    def submit(self, unit: Task, gathered: list[bytes] | None, depth: int) -> Any:
        # The dashboard groups tasks by the words before the first part that is not a word.
        key = f"{unit.label.replace('-', '_')}-{uuid.uuid4().hex}"
        self.unfinished.add(key)
        # Going deep first finishes an instance while a worker still has it in memory.
        future = self.client.submit(execute, unit, gathered, self.setting, key=key, priority=depth)
        future.add_done_callback(lambda done: self.unfinished.discard(done.key))
        return future


def _describe(error: Exception) -> str:
    if isinstance(error, LandscapeError):
        return str(error)
    if isinstance(error, KilledWorker):
        return "workers keep dying on one task, most likely short of memory; on Slurm, raise cluster.memory"
    return "".join(traceback.format_exception(error))


def _await_end(closing: threading.Event) -> None:
    while os.read(0, 1024):
        pass
    closing.set()


def main() -> None:
    launch: Launch = pickle.load(sys.stdin.buffer)
    # Workers inherit descriptor 1, and must not write into a pipe that nobody reads.
    parent = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    closing = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: closing.set())
    threading.Thread(target=_await_end, args=[closing], daemon=True).start()
    try:
        with (
            Listener(str(launch.socket), backlog=128) as listener,
            clusters.connect(launch) as (client, jobs, lines),
        ):
            host = Host(launch, client)
            threading.Thread(target=host.listen, args=[listener], daemon=True).start()
            print(*lines, READY, sep="\n", file=parent, flush=True)
            while not closing.wait(0.5):
                try:
                    host.tend(jobs)
                except LandscapeError as error:
                    host.failure = str(error)
                except OSError as error:
                    host.failure = f"lost the Dask scheduler ({error}); the same command resumes the run"
            print(host.progress.summary(), file=sys.stderr)
            host.failure = "stopped; the same command resumes the run"
    except LandscapeError as error:
        print(f"error: {error}", file=parent, flush=True)
    finally:
        for folder in (launch.folder, launch.socket.parent):
            shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
    sys.stderr.flush()
    os._exit(0)  # all is cleared up, and the user would wait another second for Python to unload
