"""The process that owns a run's cluster and steers its jobs. It ends when its standard input does.

Each Snakemake job connects to its socket through `request.py`, and stays connected until the job is done.
"""

import asyncio
import json
import pickle
import shutil
import signal
import sys
import time
import traceback
from contextlib import suppress
from typing import TextIO

from distributed import Client

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.stopwatch import duration
from landscape_pipe.runtime import clusters
from landscape_pipe.runtime.executors import Executor, OnDask
from landscape_pipe.runtime.progress import Progress
from landscape_pipe.runtime.runner import Runner
from landscape_pipe.runtime.slurm.allocation import Allocation
from landscape_pipe.runtime.slurm.jobs import Jobs
from landscape_pipe.runtime.staggering import Staggered
from landscape_pipe.runtime.tasks import Limits
from landscape_pipe.workflow import rules
from landscape_pipe.workflow.graph import REPORT, REPORT_ON_THE_REST, Step
from landscape_pipe.workflow.launch import READY, Launch

TASK_SECONDS = 20.0  # how long a task walks before it saves, and so the most work that a kill can cost it
TENDING_PAUSE = 0.5  # seconds between two looks at the cluster
BACKLOG = 128  # requests that may wait to be accepted; more than Snakemake starts at once
STDIN = 0  # its file descriptor
SUCCESS = 0  # the exit statuses of a job
FAILURE = 1
STOPPED = "stopped; the same command resumes the run"


class Host:
    """Serves the requests of Snakemake's jobs, all on one Dask client."""

    def __init__(self, launch: Launch, client: Client) -> None:
        self.launch = launch
        self.executor = OnDask(client)
        self.progress = Progress()
        self.limits = Limits(min(launch.site.longest_task, TASK_SECONDS), launch.site.folder)
        self.listeners: list[asyncio.StreamWriter] = []
        """The connections to the jobs that are running."""
        self.cluster_failure: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        """Gets a result when the cluster is of no further use: the reason."""
        self.failed_steps: dict[str, str] = {}
        """The error of each step that has failed, by its label."""
        self._deaths_told = 1  # one death on a task is not worth a word

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Do the job that one request asks for.

        Args:
            reader: Brings the job's rule and study, and ends when Snakemake gives the job up.
            writer: Takes lines for the user, and at last the job's exit status.
        """
        rule, study = json.loads(await reader.readline())
        if rule != REPORT_ON_THE_REST:
            await self._do(self.launch.steps[rule, study], reader, writer)
        elif self.failed_steps and not self.cluster_failure.done():
            await self._do(self.launch.steps[REPORT, study], reader, writer)
        else:
            _send(writer, FAILURE)
        writer.close()

    async def _do(self, step: Step, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Work on a step until it ends, its request hangs up or the cluster fails, and tell the outcome."""
        begun = time.monotonic()

        def say(line: str) -> None:
            _send(writer, f"{step.label}: {line}")

        site = self.launch.site
        is_local = site.workers == "local" and not site.cluster.attached
        executor: Executor = Staggered(self.executor) if is_local else self.executor
        runner = Runner(executor, self.limits, say, step.study)
        self.progress.stages.append(runner.progress)
        self.listeners.append(writer)
        if step.rule == REPORT:
            job = rules.report(step, list(self.launch.steps.values()), self.failed_steps, runner)
        else:
            job = rules.do(step, self.launch.config, runner)
        work = asyncio.create_task(job)
        hung_up = asyncio.create_task(reader.read())
        endings: list[asyncio.Future] = [work, hung_up, self.cluster_failure]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        self.listeners.remove(writer)

        if work.done() and not work.exception():
            proposals = f", {runner.progress.worked:.3g} new proposals" if runner.progress.parts else ""
            say(f"done in {duration(time.monotonic() - begun)}{proposals}")
            _send(writer, SUCCESS)
        elif not hung_up.done():  # else Snakemake has ended the job
            error = work.exception() if work.done() else LandscapeError(self.cluster_failure.result())
            text = error if isinstance(error, LandscapeError) else "".join(traceback.format_exception(error))
            self.failed_steps[step.label] = str(error)
            _send(writer, f"error: {step.label}: {text}")
            _send(writer, FAILURE)
        work.cancel()
        hung_up.cancel()

    async def watch(self, slurm: Jobs | Allocation | None) -> None:
        """Tend the cluster again and again. When that fails, set `cluster_failure`, which ends all jobs.

        Args:
            slurm: What provides the workers, if Slurm does.
        """
        try:
            while True:
                await asyncio.sleep(TENDING_PAUSE)
                for line in await asyncio.to_thread(self._tend, slurm):
                    if self.listeners:  # all jobs print to the same terminal, so one is enough
                        _send(self.listeners[0], line)
        except LandscapeError as error:
            self.cluster_failure.set_result(str(error))
        except OSError as error:
            self.cluster_failure.set_result(
                f"lost the Dask scheduler ({error}); the same command resumes the run"
            )
        except Exception:  # or the run would wait for ever once its jobs have ended
            self.cluster_failure.set_result(traceback.format_exc())

    def _tend(self, slurm: Jobs | Allocation | None) -> list[str]:
        """Look after the cluster once, and return any news for the user. This may block."""
        tasks = self.executor.unfinished
        if self.executor.client.status == "closed":
            raise OSError("the connection is closed")
        news_of_slurm = slurm.tend(tasks) if slurm else None
        news_of_deaths = self._news_of_deaths()
        busy_workers = min(self.executor.count_threads(), tasks)
        news = [news_of_slurm, news_of_deaths, self.progress.line(busy_workers)]
        return [line for line in news if line is not None]

    def _news_of_deaths(self) -> str | None:
        """A line when yet another worker has died on one task, since Dask may try it for a long time."""
        scheduler = getattr(self.executor.client.cluster, "scheduler", None)
        if not scheduler:  # it runs elsewhere
            return None
        deaths = max((task.suspicious for task in list(scheduler.tasks.values())), default=0)
        if deaths <= self._deaths_told:
            return None
        self._deaths_told = deaths
        return f"{deaths} workers have died on one task; trying it again"


def _send(writer: asyncio.StreamWriter, message: str | int) -> None:
    """Send a request a line for the user, or its exit status."""
    if not writer.is_closing():
        writer.write(json.dumps(message).encode() + b"\n")


async def _serve_until_closed(launch: Launch, cluster: clusters.Connection, parent: TextIO) -> None:
    """Take requests until a signal comes or standard input ends. Then fail the jobs that are left."""
    host = Host(launch, cluster.client)
    loop = asyncio.get_running_loop()
    closing = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        loop.add_signal_handler(number, closing.set)
    loop.add_reader(STDIN, closing.set)  # nothing more is sent, so it is readable only at its end
    await asyncio.start_unix_server(host.serve, launch.socket, backlog=BACKLOG)
    print(READY, file=parent, flush=True)
    watching = asyncio.create_task(host.watch(cluster.slurm))

    await closing.wait()

    loop.remove_reader(STDIN)
    watching.cancel()
    if not host.cluster_failure.done():
        host.cluster_failure.set_result(STOPPED)
    print(host.progress.summary(), file=sys.stderr)
    while host.listeners:  # until each job has been told
        await asyncio.sleep(0.01)


def main(parent: TextIO) -> None:
    """Read a `Launch` from standard input, start its cluster, serve its jobs, and clear up.

    Args:
        parent: The pipe to Snakemake, which gets news of the start and of the end.
    """
    launch: Launch = pickle.load(sys.stdin.buffer)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so as to clear up, until the loop takes over
    try:
        with suppress(BrokenPipeError), clusters.connect(launch.site) as cluster:
            print(*cluster.lines, sep="\n", file=parent, flush=True)
            asyncio.run(_serve_until_closed(launch, cluster, parent))
    except LandscapeError as error:
        print(f"error: {error}", file=parent, flush=True)
    finally:
        for folder in (launch.site.folder, launch.site.scratch):
            shutil.rmtree(folder, ignore_errors=True)
