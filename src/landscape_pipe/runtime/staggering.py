"""Keep a busy cluster from compiling one kernel on several workers at once.

The tasks of a stage that have one label need the same kernels. The first one leaves them in the cache on
disk, so the others wait for it; but only while the workers have other things to do.
"""

import asyncio

from landscape_pipe.runtime.executors import OnDask
from landscape_pipe.runtime.tasks import Report, Task

PAUSE = 0.05  # seconds between two looks for idle workers


class Staggered:
    """The `Executor` of one stage on a local cluster. Under Slurm, waiting tasks must show, to get jobs."""

    def __init__(self, cluster: OnDask) -> None:
        self._cluster = cluster
        self.threads = cluster.threads
        self.fetch = cluster.fetch
        self.close = cluster.close
        self._may_follow: dict[str, asyncio.Event] = {}

    async def run(
        self, label: str, task: Task, inputs: list, earlier: object, rank: float
    ) -> tuple[object, Report]:
        """Run a task, as `Executor.run` does.

        Args:
            label: What dashboards call it.
            task: What to do. Only work units ever wait.
            inputs: The handles of the futures among its arguments.
            earlier: The handle of the last task on the same work unit, or None.
            rank: Among waiting tasks, that of the lowest rank goes first.

        Returns:
            The handle of its outcome, and its report.
        """
        if task.builds_unit and label in self._may_follow:
            await self._may_follow[label].wait()
        if not task.builds_unit or label in self._may_follow:
            return await self._cluster.run(label, task, inputs, earlier, rank)

        may_follow = self._may_follow[label] = asyncio.Event()
        first = asyncio.create_task(self._cluster.run(label, task, inputs, earlier, rank))
        try:
            await asyncio.sleep(0)  # so that it counts as unfinished
            while not first.done() and self._cluster.unfinished >= self._cluster.threads:
                await asyncio.wait([first], timeout=PAUSE)
            may_follow.set()
            return await first
        finally:
            may_follow.set()
            first.cancel()
