"""The `density` and `relaxation` sections of a study."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from landscape_pipe.config.fields import (
    Count,
    Distinct,
    Lowered,
    Number,
    OneOrMore,
    Positive,
    PositiveOrInfinite,
    Section,
)
from landscape_pipe.limits import MOST_INSTANCES

TARGET_ERROR = 0.02
MAX_PROPOSALS = 2 * 10**9
LEAST_STEPS = 1000
LANES = 4

Method = Annotated[
    Literal[
        "parq",
        "parq-annealed",
        "wang-landau",
        "wang-landau-1/t",
        "wl-tm",
        "multicanonical",
        "one-over-k",
        "reweighting",
        "simulated-tempering",
        "parallel-tempering",
        "exact",
    ],
    Lowered,
]
FLATTENING = ("wang-landau", "wang-landau-1/t", "wl-tm")  # these do best with one long walker
# Keys that only some methods read.
OWN_KEYS = {
    "windows": ["parq"],
    "energy_range": ["parq"],
    "temperature_range": ["parq"],
    "sweeps": ["parq-annealed"],
    "schedule": ["parq-annealed"],
    "ladder": ["reweighting", "simulated-tempering", "parallel-tempering"],
}


def _ends(pair: list[float]) -> list[float]:
    if len(pair) != 2 or not pair[0] < pair[1]:
        raise ValueError("should be [lowest, highest]; an open end is -.inf or .inf")
    return pair


class Density(Section):
    methods: Distinct[Method] = Field(default=["parq"])
    proposals: Count | None = None
    target_error: Positive | None = None
    max_proposals: Count | None = None
    walkers: Annotated[Count, Field(le=10_000)] | None = None
    windows: Annotated[Count, Field(le=1000)] = 1
    bin_width: Positive | None = None
    temperatures: Distinct[Positive] | None = None
    energy_range: Annotated[OneOrMore[Annotated[float, Number]], AfterValidator(_ends)] | None = None
    temperature_range: Annotated[OneOrMore[PositiveOrInfinite], AfterValidator(_ends)] | None = None
    sweeps: Annotated[Count, Field(ge=8, le=10**7)] = 1000
    schedule: Literal["linear", "exponential"] = "linear"
    ladder: Distinct[Positive] | None = None
    kac_ward: bool = False

    @property
    def target(self) -> float | None:
        return None if self.proposals else self.target_error or TARGET_ERROR

    @property
    def budget(self) -> int:
        """Of each method on each instance."""
        return self.proposals or self.max_proposals or MAX_PROPOSALS

    def choices(self, method: str) -> dict[str, Any]:
        """The settings that shape this method's walk."""
        own = {key: getattr(self, key) for key, methods in OWN_KEYS.items() if method in methods}
        lanes = self.walkers // self.windows if self.walkers else 1 if method in FLATTENING else LANES
        lanes = 1 if method == "exact" else lanes
        return own | {"method": method, "walkers": lanes * own.get("windows", 1), "bin_width": self.bin_width}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.proposals and (self.target_error or self.max_proposals):
            raise ValueError("give either proposals, or target_error with max_proposals as its cap")
        walkers = self.walkers or LANES * self.windows
        if self.budget < LEAST_STEPS * walkers:
            raise ValueError(f"{walkers} walkers need at least {LEAST_STEPS * walkers} proposals")
        if walkers % self.windows or (self.windows > 1 and walkers == self.windows):
            raise ValueError(
                f"each window needs the same number of walkers, two or more; try {LANES * self.windows}"
            )
        if self.energy_range and self.temperature_range:
            raise ValueError("give either energy_range or temperature_range")
        for key in self.model_fields_set & OWN_KEYS.keys():
            if not set(OWN_KEYS[key]) & set(self.methods):
                raise ValueError(f"{key} has no effect; it is for the method {' or '.join(OWN_KEYS[key])}")
        return self


class Published(Section):
    """Values and errors to show beside the results."""

    source: str
    c1: tuple[float, float]
    c2: tuple[float, float]
    c3: tuple[float, float]
    c4: tuple[float, float]


class Relaxation(Section):
    temperatures: Distinct[PositiveOrInfinite] | None = None
    runs: Annotated[Count, Field(le=2 * MOST_INSTANCES)] | None = None
    steps: Annotated[Count, Field(ge=LEAST_STEPS)] | None = None
    burn_in: Count | None = None
    cutoffs: OneOrMore[Positive] | None = None
    published: Published | None = None

    def runs_on(self, instances: int) -> int:
        """Two runs on each instance, and enough in all for an error bar."""
        return self.runs or instances * max(2, -(-8 // instances))

    def cutoffs_for(self, systems: int) -> list[float | None]:
        cutoffs: list[float | None] = [*self.cutoffs] if self.cutoffs else [None]
        return cutoffs * systems if len(cutoffs) == 1 else cutoffs
