"""The `pareto` section of a study."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from landscape_pipe.analyses.base import Options
from landscape_pipe.limits import MOST_STEPS
from landscape_pipe.problems.kind import Kind
from landscape_pipe.sections import Count, Distinct, Lowered

MOST_OBJECTIVES = 6


class ParetoOptions(Options):
    """docs/configuration.md explains each key."""

    instances: ClassVar[int] = 2
    methods: Distinct[Annotated[Literal["sa", "eo"], Lowered]] = Field(default=["sa", "eo"])
    runs: Annotated[Count, Field(le=10**5)] = 64
    sweeps: Annotated[Count, Field(le=MOST_STEPS // 100)] | None = None

    def check(self, problem: Kind, others: Mapping[str, Options]) -> None:
        usual = 1 if problem.file else max(own.instances for own in others.values())
        if not 2 <= (count := len(problem.systems) * (problem.instances or usual)) <= MOST_OBJECTIVES:
            raise ValueError(
                "pareto takes the study's instances as its objectives, and needs 2 to "
                f"{MOST_OBJECTIVES}, not {count}"
            )
        if len(problem.size or ()) > 1:
            raise ValueError("pareto needs objectives of one size")
