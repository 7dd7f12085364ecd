"""The `optimize` section of a study."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PlainValidator, TypeAdapter, model_validator

from landscape_pipe.config.fields import Count, Distinct, Lowered, Number, OneOrMore, Positive, Section

Method = Annotated[
    Literal["greedy", "sa", "ta", "tsallis", "stun", "eo", "tau-eo", "fta", "branch-and-bound"], Lowered
]
SHAPES = ("geometric", "linear", "logarithmic", "landscape")
OWN_KEYS = {"q": "tsallis", "gamma": "stun", "tau": "tau-eo", "rank_range": "fta"}
_TEMPERATURES: TypeAdapter[list[float]] = TypeAdapter(OneOrMore[Annotated[float, Field(ge=0), Number]])


def _schedule(given: Any) -> str | list[float]:
    if isinstance(given, str) and given.strip().lower() in SHAPES:
        return given.strip().lower()
    try:
        return _TEMPERATURES.validate_python(given)
    except ValueError:
        raise ValueError(f"should be a list of temperatures, or one of {', '.join(SHAPES)}") from None


def _pair(values: list[Any]) -> list[Any]:
    if len(values) != 2:
        raise ValueError("should be two numbers, in any order")
    return sorted(values)


class Optimize(Section):
    methods: Distinct[Method] | None = None
    runs: Annotated[Count, Field(le=10**6)] = 64
    sweeps: Count | None = None
    proposals: Count | None = None
    schedule: Annotated[Any, PlainValidator(_schedule)] = "geometric"
    temperature_range: Annotated[OneOrMore[Positive], AfterValidator(_pair)] | None = None
    rank_range: Annotated[OneOrMore[Count], AfterValidator(lambda values: _pair(values)[::-1])] | None = None
    q: Annotated[float, Field(lt=math.inf), Number] = 0.0
    gamma: Positive | None = None
    tau: Positive | None = None
    order: Literal["sequential", "random"] | None = None
    target: Annotated[float, Field(allow_inf_nan=False), Number] | None = None

    def methods_for(self, kind: str) -> list[str]:
        return list(self.methods or ["fta" if kind == "lennard-jones" else "sa"])

    def settings(self) -> dict[str, Any]:
        return self.model_dump(exclude={"methods", "target"})

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.sweeps and self.proposals:
            raise ValueError("give either sweeps or proposals")
        if self.temperature_range and self.schedule not in SHAPES[:3]:
            raise ValueError("temperature_range has no effect with this schedule")
        for key in self.model_fields_set & OWN_KEYS.keys():
            if OWN_KEYS[key] not in (self.methods or ["fta"]):
                raise ValueError(f"{key} has no effect; it is for the method {OWN_KEYS[key]}")
        return self
