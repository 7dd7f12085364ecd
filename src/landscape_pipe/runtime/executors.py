"""Where tasks run: in this process's threads, or on a Dask cluster."""

import asyncio
import dataclasses
import heapq
import itertools
import os
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol, cast

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.runtime.tasks import Outcome, Report, Task, execute

if TYPE_CHECKING:
    from distributed import Client, Future


class Executor(Protocol):
    """Runs tasks, and keeps their results behind handles."""

    threads: int
    """How many tasks can run at once."""

    async def run(
        self, label: str, task: Task, inputs: list, earlier: object, rank: float
    ) -> tuple[object, Report]:
        """Wait until the task has ended. `inputs` and `earlier` are handles; lower ranks go first."""

    async def fetch(self, handle: object) -> object:
        """The result behind a handle."""

    def close(self) -> None:
        """Give up what is still running."""


class Threads:
    """A thread for each core. Kernels release Python's lock, and a handle is the result itself."""

    def __init__(self) -> None:
        self._free = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self.threads = self._free
        self._pool, self._cancelled = ThreadPoolExecutor(self._free), threading.Event()
        self._queue: list[tuple[float, int, asyncio.Future[None]]] = []
        self._order = itertools.count()

    async def run(
        self, label: str, task: Task, inputs: list, earlier: object, rank: float
    ) -> tuple[object, Report]:
        loop = asyncio.get_running_loop()
        heapq.heappush(self._queue, (rank, next(self._order), turn := loop.create_future()))
        self._admit()
        await turn
        try:
            arguments = task, inputs, cast(Outcome | None, earlier), self._cancelled
            outcome = await loop.run_in_executor(self._pool, execute, *arguments)
        finally:
            self._free += 1
            loop.call_soon(self._admit)
        return outcome, outcome.report

    def _admit(self) -> None:
        while self._free and self._queue:
            if not (turn := heapq.heappop(self._queue)[-1]).done():
                self._free -= 1
                turn.set_result(None)

    async def fetch(self, handle: object) -> object:
        return cast(Outcome, handle).result()

    def close(self) -> None:
        """Running units save at their next look at the deadline."""
        self._cancelled.set()
        self._pool.shutdown(wait=False, cancel_futures=True)


class OnDask:
    """Handles are Dask futures, so Dask moves results between workers and recomputes those that are lost.

    Reports come as events, since fetching them would bring the results along.
    """

    def __init__(self, client: "Client") -> None:
        self.client, self._topic = client, f"landscape-{uuid.uuid4().hex}"
        self._reports: dict[str, Report | None] = {}
        client.subscribe_topic(self._topic, self._note)
        self.count_threads()

    def count_threads(self) -> int:
        """Ask the scheduler, since workers come and go."""
        self.threads = self.client.scheduler_info(n_workers=0)["total_threads"]
        return self.threads

    @property
    def unfinished(self) -> int:
        """The number of tasks that are running or waiting."""
        return len(self._reports)

    def _note(self, event: tuple[float, tuple[str, dict]]) -> None:
        key, fields = event[1]
        if key in self._reports:
            self._reports[key] = Report(**fields)

    async def run(
        self, label: str, task: Task, inputs: list, earlier: object, rank: float
    ) -> tuple[object, Report]:
        from distributed import KilledWorker

        # The dashboard groups tasks by the words before the first part that is not a word.
        key, loop, ended = (
            f"{label.replace('-', '_')}-{uuid.uuid4().hex}",
            asyncio.get_running_loop(),
            asyncio.Event(),
        )

        def wake(_: "Future") -> None:
            with suppress(RuntimeError):  # the run has ended
                loop.call_soon_threadsafe(ended.set)

        self._reports[key] = None
        future = self.client.submit(_execute, task, inputs, earlier, self._topic, key=key, priority=-rank)
        try:
            future.add_done_callback(wake)
            await ended.wait()
            report = self._reports[key] if future.status == "finished" else None
            return future, report or (await asyncio.to_thread(future.result)).report
        except KilledWorker:
            raise LandscapeError(
                "workers keep dying on one task. Either a plug-in crashes, as by an index out of bounds in "
                "delta or apply, or memory is short; on Slurm, raise cluster.memory"
            ) from None
        except asyncio.CancelledError:
            future.release()
            raise
        finally:
            del self._reports[key]

    async def fetch(self, handle: object) -> object:
        return (await asyncio.to_thread(cast("Future", handle).result)).result()

    def close(self) -> None:
        with suppress(Exception):  # the client may be gone
            self.client.unsubscribe_topic(self._topic)


def _execute(task: Task, inputs: list[Outcome], earlier: Outcome | None, topic: str) -> Outcome:
    from distributed import get_worker

    outcome, worker = execute(task, inputs, earlier), get_worker()
    fields = {
        name: getattr(value, "item", lambda v=value: v)()
        for name, value in dataclasses.asdict(outcome.report).items()
    }
    worker.log_event(topic, (worker.get_current_task(), fields))
    return outcome
