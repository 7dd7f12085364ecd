"""Where tasks run: in this process's threads, or on a Dask cluster."""

import asyncio
import dataclasses
import heapq
import itertools
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast

import numpy as np

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.runtime.cores import usable_cores
from landscape_pipe.runtime.tasks import Outcome, Report, Task, execute

if TYPE_CHECKING:  # Dask is slow to import, and threads do without it
    from distributed import Client, Future


class Executor(Protocol):
    """Runs tasks, and keeps their results behind handles, which mean something only to the executor."""

    threads: int
    """How many tasks can run at once."""

    async def run(
        self, label: str, task: Task, inputs: list, earlier: object, rank: float
    ) -> tuple[object, Report]:
        """Run a task, and wait until it has ended.

        Args:
            label: What dashboards call it.
            task: What to do.
            inputs: The handles of the futures among its arguments.
            earlier: The handle of the last task on the same work unit, or None.
            rank: Among waiting tasks, that of the lowest rank goes first.

        Returns:
            The handle of its outcome, and its report.
        """

    async def fetch(self, handle: object) -> object:
        """Bring a result to this process.

        Args:
            handle: What `run` has returned for its task.

        Returns:
            The finished value.
        """

    def close(self) -> None:
        """Give up what is still running."""


class _Waiting(NamedTuple):
    """A task in the queue for a thread. These sort by rank, and then by their order of arrival."""

    rank: float
    arrival: int
    turn: asyncio.Future[None]
    """Gets its result when the task may start."""


class Threads:
    """A thread for each core. Kernels release Python's lock, and a handle is the outcome itself."""

    def __init__(self) -> None:
        self.threads = usable_cores()
        self._free_threads = self.threads
        self._pool = ThreadPoolExecutor(self.threads)
        self._cancelled = threading.Event()
        self._queue: list[_Waiting] = []  # a heap; the pool's queue would know no ranks
        self._arrivals = itertools.count()

    async def run(
        self, label: str, task: Task, inputs: list, earlier: object, rank: float
    ) -> tuple[object, Report]:
        loop = asyncio.get_running_loop()
        turn = loop.create_future()
        heapq.heappush(self._queue, _Waiting(rank, next(self._arrivals), turn))
        self._admit()
        await turn
        try:
            outcome = await loop.run_in_executor(
                self._pool, execute, task, inputs, cast(Outcome | None, earlier), self._cancelled
            )
        finally:
            self._free_threads += 1
            loop.call_soon(self._admit)  # not at once, so that the caller's next task can compete
        return outcome, outcome.report

    def _admit(self) -> None:
        """Give the free threads to the waiting tasks of lowest rank."""
        while self._free_threads and self._queue:
            turn = heapq.heappop(self._queue).turn
            if not turn.done():  # else it was cancelled while it waited
                self._free_threads -= 1
                turn.set_result(None)

    async def fetch(self, handle: object) -> object:
        return cast(Outcome, handle).result()

    def close(self) -> None:
        """Drop the waiting tasks. Running units save at their next look at the deadline."""
        self._cancelled.set()
        self._pool.shutdown(wait=False, cancel_futures=True)


class OnDask:
    """Handles are Dask futures, so Dask moves results between workers and recomputes those that are lost.

    Reports come as Dask events, since fetching them would bring the results along.
    """

    def __init__(self, client: "Client") -> None:
        self.client = client
        self._topic = f"landscape-{uuid.uuid4().hex}"
        self._reports: dict[str, Report | None] = {}
        """By the keys of the unfinished tasks; None until the event has come."""
        client.subscribe_topic(self._topic, self._receive_report)
        self.count_threads()

    def count_threads(self) -> int:
        """Bring `threads` up to date by asking the scheduler, since workers come and go.

        Returns:
            How many tasks can now run at once.
        """
        self.threads = self.client.scheduler_info(n_workers=0)["total_threads"]
        return self.threads

    @property
    def unfinished(self) -> int:
        """The number of tasks that are running or waiting."""
        return len(self._reports)

    def _receive_report(self, event: tuple[float, tuple[str, dict]]) -> None:
        _time, (key, fields) = event
        if key in self._reports:
            self._reports[key] = Report(**fields)

    async def run(
        self, label: str, task: Task, inputs: list, earlier: object, rank: float
    ) -> tuple[object, Report]:
        from distributed import KilledWorker

        # The dashboard groups tasks by the words before the first part that is not a word.
        key = f"{label.replace('-', '_')}-{uuid.uuid4().hex}"
        loop = asyncio.get_running_loop()
        ended = asyncio.Event()

        def wake(_: "Future") -> None:
            with suppress(RuntimeError):  # the run has ended
                loop.call_soon_threadsafe(ended.set)

        self._reports[key] = None
        future = self.client.submit(_execute, task, inputs, earlier, self._topic, key=key, priority=-rank)
        try:
            future.add_done_callback(wake)
            await ended.wait()
            report = self._reports[key] if future.status == "finished" else None
            if report is None:  # the event is late, or the task has raised an exception
                outcome = await asyncio.to_thread(future.result)
                report = outcome.report
            return future, report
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
        outcome = await asyncio.to_thread(cast("Future", handle).result)
        return outcome.result()

    def close(self) -> None:
        with suppress(Exception):  # the client may be gone
            self.client.unsubscribe_topic(self._topic)


def _execute(task: Task, inputs: list[Outcome], earlier: Outcome | None, topic: str) -> Outcome:
    """Run a task on a Dask worker, and send its report as an event, which can hold only plain numbers."""
    from distributed import get_worker

    outcome = execute(task, inputs, earlier)
    fields = {
        name: value.item() if isinstance(value, np.generic | np.ndarray) else value
        for name, value in dataclasses.asdict(outcome.report).items()
    }
    worker = get_worker()
    worker.log_event(topic, (worker.get_current_task(), fields))
    return outcome
