"""What a stage of an analysis is given: its study's options and instances, and a way to run tasks.

A stage is a coroutine that only steers. It asks its `Job` to call functions and to complete `WorkUnit`s,
and gets back `Future`s, which it passes on to later calls.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

import xarray as xr

from landscape_pipe.core.schema import INSTANCE, Row, Schema
from landscape_pipe.core.work import Future, Tasks
from landscape_pipe.problems.instance import Loadable

OptionsType = TypeVar("OptionsType")
Writes = Sequence[Callable[[], list[Path]]]
"""Short steps that each write some files, and list them."""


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


class Job(Tasks, Protocol[OptionsType]):
    """One stage of one study."""

    options: OptionsType
    seed: int
    members: list[Member]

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
