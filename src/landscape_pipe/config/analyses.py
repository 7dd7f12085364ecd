"""The `density` and `relaxation` sections of a study."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from landscape_pipe.config.fields import Count, Distinct, OneOrMore, Positive, PositiveOrInfinite, Section
from landscape_pipe.limits import MOST_INSTANCES

TARGET_ERROR = 0.02
MAX_PROPOSALS = 2 * 10**9
LEAST_STEPS = 1000

Method = Annotated[Literal["parq"], BeforeValidator(lambda name: str(name).strip().lower())]


class Density(Section):
    methods: Distinct[Method] = Field(default=["parq"])
    proposals: Count | None = None
    target_error: Positive | None = None
    max_proposals: Count | None = None
    walkers: Annotated[Count, Field(le=10_000)] = 4
    bin_width: Positive | None = None
    temperatures: Distinct[Positive] | None = None

    @property
    def target(self) -> float | None:
        return None if self.proposals else self.target_error or TARGET_ERROR

    @property
    def steps(self) -> int:
        """The most that each walker may make."""
        return (self.proposals or self.max_proposals or MAX_PROPOSALS) // self.walkers

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        if self.proposals and (self.target_error or self.max_proposals):
            raise ValueError("give either proposals, or target_error with max_proposals as its cap")
        if self.steps < LEAST_STEPS:
            raise ValueError(f"{self.walkers} walkers need at least {LEAST_STEPS * self.walkers} proposals")
        return self


class Relaxation(Section):
    temperatures: Distinct[PositiveOrInfinite] | None = None
    runs: Annotated[Count, Field(le=2 * MOST_INSTANCES)] | None = None
    steps: Annotated[Count, Field(ge=LEAST_STEPS)] | None = None
    burn_in: Count | None = None
    cutoffs: OneOrMore[Positive] | None = None

    def runs_on(self, instances: int) -> int:
        """Two runs on each instance, and enough in all for an error bar."""
        return self.runs or instances * max(2, -(-8 // instances))

    def cutoffs_for(self, systems: int) -> list[float | None]:
        cutoffs: list[float | None] = [*self.cutoffs] if self.cutoffs else [None]
        return cutoffs * systems if len(cutoffs) == 1 else cutoffs
