"""The process that owns a run's cluster and steers its jobs. It ends when its standard input does."""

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
from landscape_pipe.runtime.executors import OnDask
from landscape_pipe.runtime.progress import Progress
from landscape_pipe.runtime.runner import Runner
from landscape_pipe.runtime.slurm.allocation import Allocation
from landscape_pipe.runtime.slurm.jobs import Jobs
from landscape_pipe.runtime.tasks import Limits
from landscape_pipe.workflow import rules
from landscape_pipe.workflow.graph import REPORT, REPORT_ON_THE_REST
from landscape_pipe.workflow.launch import READY, Launch

TASK_SECONDS = 20.0
STOPPED = "stopped; the same command resumes the run"


class Host:
    """Serves the requests of Snakemake's jobs, all on one Dask client."""

    def __init__(self, launch: Launch, client: Client) -> None:
        self.launch, self.executor, self.progress = launch, OnDask(client), Progress()
        self.limits = Limits(min(launch.site.longest_task, TASK_SECONDS), launch.site.folder)
        self.listeners: list[asyncio.StreamWriter] = []
        self.failure: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        """Why the cluster is of no further use."""
        self._most_deaths = 1
        self.failed: dict[str, str] = {}
        """The error of each step that has failed."""

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Do one job. Send it lines of text, and at last its exit status."""
        rule, study = json.loads(await reader.readline())
        after_error = rule == REPORT_ON_THE_REST
        step, begun = self.launch.steps[REPORT if after_error else rule, study], time.monotonic()
        if after_error and (self.failure.done() or not self.failed):
            _send(writer, 1)
            writer.close()
            return
        runner = Runner(
            self.executor, self.limits, lambda line: _send(writer, f"{step.label}: {line}"), step.study
        )
        self.progress.stages.append(runner.progress)
        self.listeners.append(writer)
        if step.rule == REPORT:
            job = rules.report(step, list(self.launch.steps.values()), self.failed, runner)
        else:
            job = rules.do(step, self.launch.config, runner)
        work, hung_up = asyncio.create_task(job), asyncio.create_task(reader.read())
        ends: list[asyncio.Future] = [work, hung_up, self.failure]
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        self.listeners.remove(writer)
        if work.done() and not work.exception():
            made = f", {runner.progress.worked:.3g} new proposals" if runner.progress.parts else ""
            runner.say(f"done in {duration(time.monotonic() - begun)}{made}")
            _send(writer, 0)
        elif not hung_up.done():  # else Snakemake has ended the job
            error = work.exception() if work.done() else LandscapeError(self.failure.result())
            text = error if isinstance(error, LandscapeError) else "".join(traceback.format_exception(error))
            self.failed[step.label] = str(error)
            _send(writer, f"error: {step.label}: {text}")
            _send(writer, 1)
        for task in (work, hung_up):
            task.cancel()
        writer.close()

    def tend(self, slurm: Jobs | Allocation | None) -> list[str]:
        """Look after the cluster, and return any news for the user. This may block."""
        client, tasks = self.executor.client, self.executor.unfinished
        if client.status == "closed":
            raise OSError("the connection is closed")
        news = [slurm and slurm.tend(tasks), self._deaths()]
        news.append(self.progress.line(min(self.executor.count_threads(), tasks)))
        return [line for line in news if isinstance(line, str)]

    def _deaths(self) -> str | None:
        """A word when workers have died on a task twice, since Dask may try it for a long time yet."""
        scheduler = getattr(self.executor.client.cluster, "scheduler", None)
        most = (
            max((task.suspicious for task in list(scheduler.tasks.values())), default=0) if scheduler else 0
        )
        told, self._most_deaths = self._most_deaths, max(most, self._most_deaths)
        return f"{most} workers have died on one task; trying it again" if most > told else None

    async def watch(self, slurm: Jobs | Allocation | None) -> None:
        """Tend the cluster twice a second, until that fails."""
        try:
            while True:
                await asyncio.sleep(0.5)
                for line in await asyncio.to_thread(self.tend, slurm):
                    for writer in self.listeners[:1]:
                        _send(writer, line)
        except LandscapeError as error:
            self.failure.set_result(str(error))
        except OSError as error:
            self.failure.set_result(f"lost the Dask scheduler ({error}); the same command resumes the run")
        except Exception:  # or the run would wait for ever once its jobs have ended
            self.failure.set_result(traceback.format_exc())


def _send(writer: asyncio.StreamWriter, message: str | int) -> None:
    if not writer.is_closing():
        writer.write(json.dumps(message).encode() + b"\n")


async def _host(launch: Launch, client: Client, slurm: Jobs | Allocation | None, parent: TextIO) -> None:
    loop, closing, host = asyncio.get_running_loop(), asyncio.Event(), Host(launch, client)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        loop.add_signal_handler(number, closing.set)
    loop.add_reader(0, closing.set)
    await asyncio.start_unix_server(host.serve, launch.socket, backlog=128)
    print(READY, file=parent, flush=True)
    watching = asyncio.create_task(host.watch(slurm))
    await closing.wait()
    loop.remove_reader(0)
    watching.cancel()
    if not host.failure.done():
        host.failure.set_result(STOPPED)
    print(host.progress.summary(), file=sys.stderr)
    while host.listeners:
        await asyncio.sleep(0.01)


def main(parent: TextIO) -> None:
    """Read a `Launch` from standard input, and serve it. `parent` gets news of its start and its end."""
    launch: Launch = pickle.load(sys.stdin.buffer)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so as to clear up, until the loop takes over
    try:
        with suppress(BrokenPipeError), clusters.connect(launch.site) as (client, slurm, lines):
            print(*lines, sep="\n", file=parent, flush=True)
            asyncio.run(_host(launch, client, slurm, parent))
    except LandscapeError as error:
        print(f"error: {error}", file=parent, flush=True)
    finally:
        for folder in (launch.site.folder, launch.site.scratch):
            shutil.rmtree(folder, ignore_errors=True)
