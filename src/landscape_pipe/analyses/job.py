"""What a stage of an analysis is given: its study's options and instances, and a way to run tasks.

A stage is a coroutine that only steers. It asks its `Job` to call functions and to complete `WorkUnit`s,
and gets back `Future`s, which it passes on to later calls.
"""

import statistics
from collections.abc import Awaitable, Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np
import xarray as xr

from landscape_pipe.core.schema import INSTANCE, Row, Schema, stacked
from landscape_pipe.core.work import Future, Result, Tasks, Value
from landscape_pipe.problems.instance import Loadable

OptionsType = TypeVar("OptionsType")
Writes = Sequence[Callable[[], list[Path]]]
"""Short steps that each write some files, and list them."""


@dataclass(frozen=True)
class Member:
    """An instance of a study, with its labels. The instances of a system are averaged together."""

    source: Loadable
    """Loads the instance in whichever process needs it."""
    name: str
    size: int
    """As configured, such as the side of a lattice; for a file, the number of variables."""
    variables: int
    """N."""
    system_index: int
    system_name: str


def labels(members: Sequence[Member]) -> Row:
    """Label the instances of a store.

    Args:
        members: The instances.

    Returns:
        The coordinates of the dimension `instance`.
    """
    return {key: [getattr(member, key) for member in members] for key in INSTANCE}


def fingerprints(members: Sequence[Member]) -> Row:
    """Tell the instances of a store from others of the same names.

    Args:
        members: The instances.

    Returns:
        The variable of `schema.FINGERPRINT`.
    """
    return {"fingerprint": [member.source.fingerprint for member in members]}


def variable_labels(by_instance: list[np.ndarray]) -> np.ndarray:
    """Label the variables of a store that holds states.

    Args:
        by_instance: The labels of each instance's variables.

    Returns:
        The coordinate `label`, over (instance, variable). If any instance has names, all labels become text.
    """
    if any(array.dtype == object for array in by_instance):
        return stacked([np.array(list(map(str, array)), object) for array in by_instance], "")
    return stacked(by_instance, -1)


def systems(members: Sequence[Member]) -> list[list[Member]]:
    """Group instances by their systems.

    Args:
        members: The instances of a study.

    Returns:
        A list of instances for each system, in the order of the study. Those of different systems may
        alternate in `members`.
    """
    groups: dict[int, list[Member]] = {}
    for member in members:
        groups.setdefault(member.system_index, []).append(member)
    return list(groups.values())


def system_labels(members: Sequence[Member]) -> Row:
    """Label the systems of a store that also has the dimension `instance`.

    Args:
        members: The instances of a study.

    Returns:
        The coordinates of the dimension `system`. A folder of several sizes goes by their lower median.
        Instances of that size differ in N if they are diluted, and the system then has their mean.
    """
    groups = systems(members)
    sizes = [statistics.median_low(member.size for member in group) for group in groups]
    return {
        "system_name": [group[0].system_name for group in groups],
        "system_size": sizes,
        "system_variables": [
            round(statistics.mean(member.variables for member in group if member.size == size))
            for group, size in zip(groups, sizes, strict=True)
        ],
    }


def system_indices(systems_of_instances: Iterable[Hashable]) -> list[int]:
    """Number systems in the order in which their first instances come.

    Args:
        systems_of_instances: For each instance, what tells its system from the others.

    Returns:
        The `system_index` of each instance.
    """
    index_of: dict[Hashable, int] = {}
    return [index_of.setdefault(system, len(index_of)) for system in systems_of_instances]


def variables_by_system(members: Sequence[Member]) -> dict[str, list[int]]:
    """List the sizes of instances as `Options.check_systems` takes them.

    Args:
        members: The instances of a study.

    Returns:
        For each system by its name, the number of variables of each of its sizes. So the instances of a
        diluted lattice, which differ a little in that number, count as one size.
    """
    return {
        group[0].system_name: list({member.size: member.variables for member in group}.values())
        for group in systems(members)
    }


class Steer(Protocol[Value]):
    """A coroutine for all the work on one instance. It may be sent to a worker, so it can be no closure."""

    def __call__(self, tasks: Tasks, rank: int, member: Member) -> Awaitable[Future[Value]]:
        """Work on one instance.

        Args:
            tasks: The means to run tasks.
            rank: The position of the instance in the study.
            member: The instance.

        Returns:
            Its result.
        """


class Job(Tasks, Protocol[OptionsType]):
    """One stage of one study. Its ways to run tasks are those of `Tasks`."""

    options: OptionsType
    """The analysis's section of the study."""
    seed: int
    """The study's seed, from which all random streams follow."""
    members: list[Member]
    """The study's instances."""

    def each_instance(self, steer: Steer[Result]) -> list[Awaitable[Future[Result]]]:
        """Work on all instances side by side, with less overhead where they are many and small.

        Args:
            steer: Does all the work on one of them.

        Returns:
            The result of each instance, for `side_by_side` or `publish_parts`.
        """

    async def read(self, schema: Schema) -> Future[xr.Dataset]:
        """Open the store of an earlier stage, or a result that `Options.needs` lists.

        Args:
            schema: Of that store.

        Returns:
            Its contents, to be passed to a task. Variables load when they are used.
        """

    async def publish(self, dataset: Future[xr.Dataset]) -> None:
        """Write the stage's store.

        Args:
            dataset: Its whole contents, as a task has made them.
        """

    async def publish_parts(self, parts: Sequence[Awaitable[Future[Row]]]) -> None:
        """Write the stage's store part by part as they arrive, so that it need not fit into memory.

        Args:
            parts: They follow each other along each variable's first dimension. Coordinates of other
                dimensions are taken from the first part.
        """

    async def export(self, writes: Callable[..., Writes], *arguments: object) -> None:
        """Write further files into the study's folder. Call this before publishing.

        Args:
            writes: Called as `writes(folder, *arguments)`, it gives the steps that write them.
            *arguments: Futures among them arrive as values.
        """

    def say(self, line: str) -> None:
        """Tell the user something while the stage runs.

        Args:
            line: One line for the log.
        """
