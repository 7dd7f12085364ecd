"""The `control` section of a study."""

import math
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from landscape_pipe.analyses.base import Options
from landscape_pipe.core.sections import Count, Distinct, Lowered, Number

Objective = Annotated[Literal["O1", "O2", "O3", "O4", "O5"], BeforeValidator(lambda name: str(name).upper())]
Kind = Annotated[Literal["temperature", "threshold", "fitness"], Lowered]


class ControlOptions(Options):
    """The keys of a `control` section. Their docstrings make the table in the manual."""

    model: Literal["states", "barrier-tree"] = "states"
    """What to control: the chain on all states, or the much smaller one on the barrier tree."""
    schedules: Distinct[Kind] = Field(default=["temperature", "threshold"])
    """What is chosen at each step: a temperature, an acceptance threshold, or a threshold of fitness
    ranks."""
    objectives: Distinct[Objective] = Field(default=["O2"])
    """What the schedule is to optimise."""
    steps: Distinct[Annotated[Count, Field(le=10**7)]] = Field(default=[100])
    """The length of the schedule, or a list of lengths."""
    q: Annotated[float, Field(lt=math.inf), Number] = 1.0
    """The Tsallis parameter of the acceptance rule under `temperature`; 1 is Metropolis."""
    flat_histogram: Annotated[Count, Field(le=10**6)] | None = None
    """A number of steps, over which to compare the four acceptance rules of the thesis's fig. 4.3."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if "q" in self.model_fields_set and "temperature" not in self.schedules:
            raise ValueError(
                f"q has no effect with {' and '.join(self.schedules)}; it is for the schedule temperature"
            )
        return self
