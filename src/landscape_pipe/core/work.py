"""How work is handed to a runner, without knowing whether that is threads or a Dask cluster.

Tasks may run twice, so a call must leave its arguments as they are and always give the same result.
"""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar

from landscape_pipe.core.deadline import Deadline

State = TypeVar("State")
Result = TypeVar("Result")
Value = TypeVar("Value", covariant=True)


@dataclass(frozen=True)
class Context:
    """What a work unit may know of the task that advances it."""

    deadline: Deadline
    load: Callable[[str], object]
    """Another checkpoint of the analysis by its name, or None."""


@dataclass(frozen=True)
class Advance(Generic[State, Result]):
    """How far a task got with a work unit."""

    state: State
    """Saved as its checkpoint, if any work was done."""
    result: Result | None
    """None until it is finished."""
    worked: float = 0.0
    """Proposals made by this task."""
    done: float = 0.0
    """Proposals made so far, of about `total`."""
    total: float = 0.0
    changed: bool = False
    """Whether the state is to be saved although no proposal was made."""
    remark: str = ""
    """For the user."""
    foreseen: bool = True
    """False if `total` is only a cap."""


class Part(NamedTuple):
    """What a work unit tells the progress of."""

    like: Hashable
    """Parts that have this in common cost about the same."""
    which: Hashable


class WorkUnit(ABC, Generic[State, Result]):
    """Work that can be stopped at a deadline, saved, and continued by another task with the same result."""

    @property
    @abstractmethod
    def name(self) -> str:
        """Of its checkpoint. It must change with all that shapes the work, except for its length."""

    @abstractmethod
    def advance(self, saved: State | None, context: Context) -> Advance[State, Result]:
        """Do some of the work: one step at least, and then until the deadline has passed.

        Args:
            saved: From where to go on, which may be changed; or None to begin.
            context: The deadline, and other checkpoints.

        Returns:
            The new state, the result if it is finished, and the progress.
        """

    def overshoots(self, saved: State) -> str:
        """Tell whether a longer run has gone beyond this unit's end. The unit then gets a checkpoint apart.

        Args:
            saved: The state in its checkpoint.

        Returns:
            A word for this unit's length, to name that checkpoint; empty if it can go on from `saved`.
        """
        return ""


@dataclass(frozen=True, eq=False)
class Future(Generic[Value]):
    """The finished result of a task, which stays where it was computed."""

    handle: object
    nbytes: int
    length: int
    """The number of items, if the result has a length."""


class Tasks(Protocol):
    """Runs functions and work units as tasks."""

    async def call(self, label: str, function: Callable[..., Result], *arguments: object) -> Future[Result]:
        """Run a function as a task.

        Args:
            label: What dashboards show.
            function: One that can be pickled.
            arguments: Futures among them, also inside lists, arrive as their values.

        Returns:
            Its result, which stays on the worker.
        """

    async def complete(
        self, label: str, make: Callable[..., WorkUnit[State, Result]], *arguments: object, part: Part
    ) -> Future[Result]:
        """Finish a work unit, in as many tasks as it takes.

        Args:
            label: What dashboards show.
            make: Builds the unit, within each task.
            arguments: For `make`, as in `call`.
            part: The work whose progress the unit tells.

        Returns:
            The unit's result.
        """

    def complete_each(
        self, label: str, units: Future[Sequence[WorkUnit[State, Result]]], part: Part | None = None
    ) -> AsyncGenerator[list[Future[Result]], None]:
        """Finish many work units side by side.

        Args:
            label: What dashboards show.
            units: A task's result that lists them.
            part: The work to whose progress they add. Without one, each is a part of its own.

        Yields:
            Their results in order, a few dozen at a time, so that none pile up.
        """

    async def fetch(self, future: Future[Result]) -> Result:
        """Bring a result from its worker to the coroutine.

        Args:
            future: Of a small result.

        Returns:
            Its value.
        """


def as_it_is(unit: WorkUnit[State, Result]) -> WorkUnit[State, Result]:
    """Serve as `make` in `Tasks.complete`, where the unit is already built.

    Args:
        unit: Any.

    Returns:
        The same unit.
    """
    return unit


async def side_by_side(coroutines: Iterable[Awaitable[Result]]) -> list[Result]:
    """Await several coroutines at once. If one fails, the others are cancelled.

    Args:
        coroutines: Any.

    Returns:
        Their results, in order.
    """
    tasks = [asyncio.ensure_future(coroutine) for coroutine in coroutines]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
