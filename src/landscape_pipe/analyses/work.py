"""How an analysis hands its work to a runner, without knowing whether that is threads or a Dask cluster.

A stage is a coroutine that only steers. It asks its `Job` to call functions and to complete `WorkUnit`s,
and gets back `Future`s, which it passes on to later calls. Tasks may run twice, so a call must leave its
arguments as they are and always give the same result.
"""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, Protocol, TypeVar

import xarray as xr

from landscape_pipe.deadline import Deadline
from landscape_pipe.problems.instance import Instance
from landscape_pipe.schema import INSTANCE, Row, Schema

State = TypeVar("State")
Result = TypeVar("Result")
Value = TypeVar("Value", covariant=True)
OptionsType = TypeVar("OptionsType")
Writes = Sequence[Callable[[], list[Path]]]
"""Short steps that each write some files, and list them."""


class Loadable(Protocol):
    """An `Instance`, or the address of one in `instances.zarr`."""

    @property
    def fingerprint(self) -> str:
        """That of the instance."""

    def load(self) -> Instance:
        """To be called within a task."""


@dataclass(frozen=True)
class Member:
    """An instance of a study, with its labels. A system is one generated size or one file."""

    source: Loadable
    name: str
    size: int
    variables: int
    system_index: int
    system_name: str


def labels(members: Sequence[Member]) -> Row:
    """The coordinates of the dimension `instance`."""
    return {key: [getattr(member, key) for member in members] for key in INSTANCE}


def systems(members: Sequence[Member]) -> list[list[Member]]:
    """The instances of each system."""
    groups: dict[int, list[Member]] = {}
    for member in members:
        groups.setdefault(member.system_index, []).append(member)
    return list(groups.values())


def system_labels(members: Sequence[Member]) -> Row:
    """The coordinates of the dimension `system`, beside those of `instance`."""
    keys = {"system_name": "system_name", "system_size": "size", "system_variables": "variables"}
    return {name: [getattr(own[0], key) for own in systems(members)] for name, key in keys.items()}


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
        """Go on from `saved`, or from the start, by one step at least."""

    def overshoots(self, saved: State) -> str:
        """If `saved` is beyond this unit's end, a word for its length. It then gets a checkpoint apart."""
        return ""


@dataclass(frozen=True, eq=False)
class Future(Generic[Value]):
    """The finished result of a task, which stays where it was computed."""

    handle: object
    nbytes: int
    length: int
    """The number of items, if the result has a length."""


class Job(Protocol[OptionsType]):
    """One stage of one study."""

    options: OptionsType
    seed: int
    members: list[Member]
    first_format: int
    """The format version in which the study's folder was begun."""

    async def call(self, label: str, function: Callable[..., Result], *arguments: object) -> Future[Result]:
        """Run a function as a task. Futures in the arguments arrive as values. Dashboards show `label`."""

    async def complete(
        self, label: str, make: Callable[..., WorkUnit[State, Result]], *arguments: object, part: Part
    ) -> Future[Result]:
        """Finish the unit that `make` builds from the arguments. It tells the progress of its `part`."""

    def complete_each(
        self, label: str, units: Future[Sequence[WorkUnit[State, Result]]], part: Part | None = None
    ) -> AsyncGenerator[list[Future[Result]], None]:
        """Start all units, and yield their results in order, a few dozen at a time, so that none pile up.

        They add to the progress of `part`, or else are parts of their own.
        """

    async def fetch(self, future: Future[Result]) -> Result:
        """Bring a small result to the coroutine."""

    async def read(self, schema: Schema) -> Future[xr.Dataset]:
        """The store of an earlier stage. Its variables load when they are used."""

    async def publish(self, dataset: Future[xr.Dataset]) -> None:
        """Make this the stage's store."""

    async def publish_parts(self, parts: Sequence[Awaitable[Future[Row]]]) -> None:
        """The same for parts that follow each other along each variable's first dimension.

        Coordinates of other dimensions are taken from the first part. Parts are written as they arrive.
        """

    async def export(self, writes: Callable[..., Writes], *arguments: object) -> None:
        """Before publishing: take the steps `writes(folder, *arguments)`, in the study's folder."""

    def say(self, line: str) -> None:
        """Tell the user."""


def as_it_is(unit: WorkUnit[State, Result]) -> WorkUnit[State, Result]:
    """For `Job.complete`, where the unit is already built."""
    return unit


async def side_by_side(coroutines: Iterable[Awaitable[Result]]) -> list[Result]:
    """The results of all, in order. If one fails, the others are cancelled."""
    tasks = [asyncio.ensure_future(coroutine) for coroutine in coroutines]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
