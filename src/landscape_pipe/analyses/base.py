"""The protocol of analyses. Snakemake imports this and each analysis's `__init__`, so they stay light."""

import importlib
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from pydantic import JsonValue

from landscape_pipe.core.schema import Schema
from landscape_pipe.core.sections import Section
from landscape_pipe.problems.kind import Kind

if TYPE_CHECKING:
    from landscape_pipe.analyses.job import Job
    from landscape_pipe.problems.instance import Instance
    from landscape_pipe.report.chapter import Chapter


class Options(Section):
    """An analysis's section of a study. Its fields are also the keywords of its function in the API."""

    instances: ClassVar[int] = 1
    """How many instances of each generated size it wants, unless the study says."""

    def check(self, problem: Kind, others: Mapping[str, "Options"]) -> None:
        """Raise a `ValueError` if these options do not fit the study's problem or its other analyses."""

    def check_together(self, first: "Instance", other: "Instance") -> None:
        """Raise a `LandscapeError` if two instances cannot be in one study."""

    def in_force(self, kind: str) -> dict[str, JsonValue]:
        """The options that apply to a problem of this kind and have a value before any instance is seen."""
        return self.model_dump(mode="json", exclude_none=True)

    def refuse_unread(
        self, chosen: Sequence[str], every: Iterable[str], keys: Callable[[str], set[str]]
    ) -> None:
        """Raise a `ValueError` for a given key that is among the `keys` of none of the `chosen` methods."""
        given = {key for key in self.model_fields_set if getattr(self, key) is not None}
        for key in sorted(given.difference(*map(keys, chosen))):
            readers = ", ".join(name for name in every if key in keys(name))
            raise ValueError(
                f"{key} has no effect with {' and '.join(chosen)}; it is for the method {readers}"
            )

    def paths(self) -> list[Path]:
        """The user's files that the analysis reads."""
        return []

    def needs(self) -> list[Schema]:
        """The results of other analyses that this one reads."""
        return []


class Cost(NamedTuple):
    """A rough estimate, from the kernels' estimated costs. A target may be met with less."""

    seconds: float
    """Of CPU time."""
    nbytes: float
    """On disk, checkpoints included."""


@dataclass(frozen=True)
class Stage:
    """One Snakemake rule: it reads the instances and the earlier stages' stores, and writes one store."""

    rule: str
    function: str
    """Its coroutine in the analysis's `stages.py`, which takes a `Job` and publishes the store."""
    schema: Schema
    ignores: frozenset[str] = frozenset()
    """Options that its store does not depend on."""
    only_with: str = ""
    """The option that must be true for the stage to run, if there is one."""


@dataclass(frozen=True)
class Analysis:
    """A folder with `options.py`, `variables.py`, `stages.py` and `figures.py`."""

    package: str
    options: type[Options]
    stages: tuple[Stage, ...]
    """In order. The last one's store is the result."""
    figures: tuple[str, ...]
    """Those that every result has, and that can therefore be asked for by name."""
    versions: tuple[int, ...] = ()
    """Of its methods. A change makes its stores outdated."""

    @property
    def name(self) -> str:
        """Of its folder, and of its section."""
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
        """What the stage does."""
        return getattr(importlib.import_module(f"{self.package}.stages"), stage.function)

    def forecast(self, instance: "Instance", options: Options, seed: int, count: int) -> Cost:
        """For `count` instances like this one. It refuses options that do not fit them, as a run would."""
        return importlib.import_module(f"{self.package}.stages").forecast(instance, options, seed, count)

    @property
    def chapter(self) -> "Chapter":
        """Its figures, tables and findings."""
        return importlib.import_module(f"{self.package}.figures").CHAPTER
