"""Tasks wait for the first with their label, but never while a worker is idle."""

import asyncio

import pytest

from landscape_pipe.runtime.staggering import PAUSE, Staggered
from landscape_pipe.runtime.tasks import Limits, Task


class Cluster:
    """Two workers, whose tasks all end when `end` is set."""

    threads = 2
    fetch = close = None

    def __init__(self, other_tasks):
        self.unfinished, self.begun, self.end = other_tasks, [], asyncio.Event()

    async def run(self, label, task, inputs, earlier, rank):
        self.unfinished += 1
        self.begun.append(rank)
        await self.end.wait()
        return rank, None


@pytest.mark.parametrize("event", ["the first ends", "the first is cancelled", "a worker is idle"])
def test_work_units_wait_until(event):
    async def scenario():
        cluster = Cluster(other_tasks=5)
        staggered, unit, call = Staggered(cluster), Task(b"", Limits(), builds_unit=True), Task(b"", Limits())
        asked = [("walk", unit), ("walk", unit), ("search", unit), ("walk", call)]
        runs = [asyncio.create_task(staggered.run(*both, [], None, k)) for k, both in enumerate(asked)]
        await asyncio.sleep(2 * PAUSE)
        assert sorted(cluster.begun) == [0, 2, 3]
        if event == "the first ends":
            cluster.end.set()
        elif event == "the first is cancelled":
            runs[0].cancel()
        else:
            cluster.unfinished = 1
        while 1 not in cluster.begun:
            await asyncio.sleep(PAUSE)
        cluster.end.set()
        assert await runs[1] == (1, None)

    asyncio.run(asyncio.wait_for(scenario(), timeout=30))
