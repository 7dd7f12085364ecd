"""Unfold a task and all that it forks, on anything that returns futures."""

import pickle
import queue
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from landscape_pipe.errors import LandscapeError
from landscape_pipe.execution.tasks import Fork, Outcome, Task

Submit = Callable[[Task, list[bytes] | None, int], Any]
"""(task, gathered results, depth) -> a future of `execute`'s outcome."""


@dataclass
class _Join:
    """A fork that waits for its tasks, and where its own result goes."""

    fork: Fork
    parent: "_Join | None"
    position: int
    depth: int
    results: dict[int, bytes] = field(default_factory=dict)


def drive(root: Task, submit: Submit, watch: Callable[[Outcome | None], None]) -> Any:
    """Return the result of `root`.

    `watch` gets every outcome, and None twice a second while there is none; it may raise to give up.
    """
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
    running: dict[Any, tuple[_Join | None, int, int]] = {}

    def start(
        unit: Task, gathered: list[bytes] | None, parent: _Join | None, position: int, depth: int
    ) -> None:
        future = submit(unit, gathered, depth)
        running[future] = (parent, position, depth)
        future.add_done_callback(finished.put)

    def proceed(join: _Join) -> None:
        if len(join.results) == len(join.fork.tasks):
            gathered = [join.results[k] for k in range(len(join.results))] if join.fork.gather else None
            start(join.fork.then, gathered, join.parent, join.position, join.depth)

    start(root, None, None, 0, 0)
    try:
        while True:
            try:
                future = finished.get(timeout=0.5)
            except queue.Empty:
                watch(None)
                continue
            parent, position, depth = running.pop(future)
            outcome: Outcome = future.result()
            if outcome.error:
                raise LandscapeError(outcome.error)
            watch(outcome)
            if isinstance(outcome.result, Fork):
                join = _Join(outcome.result, parent, position, depth + 1)
                for k, unit in enumerate(join.fork.tasks):
                    start(unit, None, join, k, join.depth)
                proceed(join)
            elif parent:
                parent.results[position] = outcome.result
                proceed(parent)
            else:
                return pickle.loads(outcome.result)
    finally:
        for future in running:
            future.cancel()
