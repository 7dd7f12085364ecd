"""What an analysis provides: its options, its stages, a forecast of their cost, and a chapter of the report.

Snakemake imports this file and each analysis's `__init__` for every job. So they import nothing that is slow
to load, and an `Analysis` imports its `stages.py` and `figures.py` only when they are needed.
"""

import json
import math
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

from pydantic import JsonValue, model_validator

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.imports import import_module
from landscape_pipe.core.schema import Schema
from landscape_pipe.core.sections import Section
from landscape_pipe.problems.kind import Kind

if TYPE_CHECKING:
    from landscape_pipe.analyses.job import Job
    from landscape_pipe.problems.instance import Instance
    from landscape_pipe.report.chapter import Chapter

TARGET_ERROR = 0.02  # of ln g, by default


class Options(Section):
    """An analysis's section of a study. Its fields are also the keywords of its function in the API."""

    instances: ClassVar[int] = 1
    """How many instances of each generated size it wants, unless the study says."""

    def check(self, problem: Kind, others: Mapping[str, "Options"]) -> None:
        """Raise a `ValueError` if these options do not fit the rest of the study.

        Args:
            problem: The study's section `problem`.
            others: The options of its analyses, by their names.
        """

    def check_together(self, first: "Instance", other: "Instance") -> None:
        """Raise a `LandscapeError` if two instances cannot be in one study.

        Args:
            first: The study's first instance.
            other: Any further one.
        """

    def check_systems(self, variables: Mapping[str, list[int]]) -> None:
        """Raise a `LandscapeError` if these options do not fit the way in which instances form systems.

        Args:
            variables: For each system by its name, the number of variables of each of its instances.
        """

    def in_force(self, kind: str) -> dict[str, JsonValue]:
        """List the options as a store's config records them.

        Args:
            kind: Of the problem.

        Returns:
            Those that apply to this kind, and have a value before any instance is seen.
        """
        return json.loads(self.model_dump_json(exclude_none=True))  # only the text has ∞ as "Infinity"

    def refuse_unread(
        self, chosen: Sequence[str], every: Iterable[str], keys: Callable[[str], set[str]]
    ) -> None:
        """Raise a `ValueError` if the user gave a key that none of the chosen methods reads.

        Args:
            chosen: The names of the methods that will run.
            every: The names of all methods, so that the message can say which would read the key.
            keys: Gives the keys that a method reads, from its name.
        """
        given = {key for key in self.model_fields_set if getattr(self, key) is not None}
        unread = given.difference(*(keys(method) for method in chosen))
        if unread:
            key = min(unread)
            readers = ", ".join(name for name in every if key in keys(name))
            raise ValueError(
                f"{key} has no effect with {' and '.join(chosen)}; it is for the method {readers}"
            )

    def paths(self) -> list[Path]:
        """List the user's files that the analysis reads.

        Returns:
            Their paths; by default none.
        """
        return []

    def needs(self) -> list[Schema]:
        """List the results of other analyses that this one reads.

        Returns:
            The schemas of their stores; by default none.
        """
        return []


class TargetOrBudget(Options):
    """The options of a walk for ln g. It makes a fixed number of proposals, or else stops at a target."""

    if TYPE_CHECKING:  # each section declares these keys, in its own order and with its own words
        proposals: int | None
        target_error: float | None
        max_proposals: int | None

    @property
    def target(self) -> float | None:
        """The error of ln g at which to stop, unless the budget is fixed."""
        return None if self.proposals else self.target_error or TARGET_ERROR

    @property
    def budget(self) -> int | None:
        """The most proposals of one walk on one instance, if the user gave a number."""
        return self.proposals or self.max_proposals

    @model_validator(mode="after")
    def _one_way_to_stop(self) -> Self:
        if self.proposals and (self.target_error or self.max_proposals):
            raise ValueError("give either proposals, or target_error with max_proposals as its cap")
        return self


def refuse_mixed_sizes(variables: Mapping[str, list[int]], what: str) -> None:
    """Raise a `LandscapeError` if a system has instances of several sizes, as a folder may.

    Args:
        variables: As for `Options.check_systems`.
        what: The result that cannot be averaged over sizes, for the message.
    """
    for name, counts in variables.items():
        if min(counts) < max(counts):
            raise LandscapeError(
                f"{what} needs systems of one size, but {name} has instances of {min(counts):,} to "
                f"{max(counts):,} variables; set systems: size"
            )


class Cost(NamedTuple):
    """A rough forecast for an analysis, from the kernels' estimated costs."""

    seconds: float
    """The CPU time if every budget is spent."""
    nbytes: float
    """The space on disk, checkpoints included."""
    remark: str = ""
    """What else the user should know beforehand, such as how cold a short budget will get."""
    to_target: float = math.inf
    """The CPU time in which a typical instance would meet its target, if there is one."""

    @property
    def likely_seconds(self) -> float:
        """The CPU time until the target is met or the budget is spent."""
        return min(self.to_target, self.seconds)


@dataclass(frozen=True)
class Stage:
    """One Snakemake rule: it reads the instances and the earlier stages' stores, and writes one store."""

    rule: str
    """Its name in `workflow/rules`."""
    function: str
    """Its coroutine in the analysis's `stages.py`, which takes a `Job` and publishes the store."""
    schema: Schema
    """The store that it writes."""
    ignores: frozenset[str] = frozenset()
    """Options that its store does not depend on."""
    only_with: str = ""
    """The option that must be true for the stage to run, if there is one."""


@dataclass(frozen=True)
class Analysis:
    """A folder with `options.py`, `variables.py`, `stages.py` and `figures.py`."""

    package: str
    """The folder's `__name__`."""
    options: type[Options]
    """The class that validates its section of a study."""
    stages: tuple[Stage, ...]
    """The stages in the order in which they run. The last one's store is the result."""
    figures: tuple[str, ...]
    """The figures that every result has, and that can therefore be asked for by name."""
    versions: tuple[int, ...] = ()
    """The versions of its methods. A change makes its stores outdated."""

    @property
    def name(self) -> str:
        """The name of its folder, which is also that of its section."""
        return self.package.rpartition(".")[2]

    @property
    def result(self) -> Schema:
        """The store that users open."""
        return self.stages[-1].schema

    def stages_for(self, options: Options) -> list[Stage]:
        """Choose the stages that run.

        Args:
            options: The analysis's section of a study.

        Returns:
            The stages in order, without those that the options do not ask for.
        """
        return [stage for stage in self.stages if not stage.only_with or getattr(options, stage.only_with)]

    def coroutine(self, stage: Stage) -> Callable[["Job"], Awaitable[None]]:
        """Import the code of a stage.

        Args:
            stage: One of `stages`.

        Returns:
            The coroutine function, which takes a `Job` and publishes the stage's store.
        """
        return getattr(import_module(f"{self.package}.stages"), stage.function)

    def forecast(self, instance: "Instance", options: Options, seed: int, count: int) -> Cost:
        """Estimate the cost of the analysis, and refuse options that do not fit, as a run would.

        Args:
            instance: Stands for all.
            options: The analysis's section of the study.
            seed: The study's.
            count: The number of such instances.

        Returns:
            The cost of all stages on all of them.
        """
        return import_module(f"{self.package}.stages").forecast(instance, options, seed, count)

    @property
    def chapter(self) -> "Chapter":
        """Its figures, tables and findings."""
        return import_module(f"{self.package}.figures").CHAPTER
