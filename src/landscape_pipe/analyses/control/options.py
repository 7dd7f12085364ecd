"""The `control` section of a study."""

import math
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from landscape_pipe.analyses.base import Options
from landscape_pipe.core.sections import Count, Distinct, Lowered, Number

Objective = Annotated[Literal["O1", "O2", "O3", "O4", "O5"], BeforeValidator(lambda name: str(name).upper())]
Kind = Annotated[Literal["temperature", "threshold", "fitness"], Lowered]


class ControlOptions(Options):
    """docs/configuration.md explains each key."""

    model: Literal["states", "barrier-tree"] = "states"
    schedules: Distinct[Kind] = Field(default=["temperature", "threshold"])
    objectives: Distinct[Objective] = Field(default=["O2"])
    steps: Distinct[Annotated[Count, Field(le=10**7)]] = Field(default=[100])
    q: Annotated[float, Field(lt=math.inf), Number] = 1.0
    flat_histogram: Annotated[Count, Field(le=10**6)] | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if "q" in self.model_fields_set and "temperature" not in self.schedules:
            raise ValueError(
                f"q has no effect with {' and '.join(self.schedules)}; it is for the schedule temperature"
            )
        return self
