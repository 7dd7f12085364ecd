"""The keys of the `optimize` section as an optimiser sees them.

This file does not know which optimisers exist. `options` adds the checks that need their list.
"""

from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, ConfigDict, Field, PlainValidator, TypeAdapter, model_validator

from landscape_pipe.analyses.base import Options
from landscape_pipe.analyses.state_options import OneState
from landscape_pipe.core.limits import MOST_STEPS
from landscape_pipe.core.sections import Count, Distinct, Number, OneOrMore, Positive, Section, sorted_pair

MethodKeys = TypeVar("MethodKeys", bound=Section)

PLAIN_SHAPES = ("geometric", "linear", "logarithmic")  # of schedules that lead from one value to another
SHAPES = (*PLAIN_SHAPES, "landscape")
_TEMPERATURES: TypeAdapter[list[float]] = TypeAdapter(OneOrMore[Annotated[float, Field(ge=0), Number]])


def _shape_or_temperatures(given: object) -> str | list[float]:
    """Validate the key `schedule`."""
    if isinstance(given, str) and given.strip().lower() in SHAPES:
        return given.strip().lower()
    try:
        return _TEMPERATURES.validate_python(given)
    except ValueError:
        raise ValueError(f"should be a list of temperatures, or one of {', '.join(SHAPES)}") from None


class SharedKeys(Options):
    """The keys that are not particular to one optimiser. Any others are kept for `method_keys`."""

    model_config = ConfigDict(extra="allow")

    methods: Distinct[str] | None = None
    """The names of the optimisers to run."""
    runs: Annotated[Count, Field(le=10**6)] = 64
    """The number of independent runs of each method on each instance."""
    sweeps: (
        Annotated[Distinct[Annotated[Count, Field(le=MOST_STEPS // 100)]], AfterValidator(sorted)] | None
    ) = None
    """The length of a run. Give a list to find the best length. Default: 1,000; more for tours, graphs and
    `tabu`; at most 1,000 for `population` and `parallel-tempering`; 4N for `steepest`; 20 for extremal
    methods on atoms; `auto` chooses its own."""
    proposals: Annotated[Count, Field(le=MOST_STEPS)] | None = None
    """The length of a run in proposals, instead of `sweeps`."""
    seconds: Annotated[Positive, Field(le=1e9)] | None = None
    """Instead of a length: the CPU time for all runs of one method on one instance."""
    start: OneState | None = None
    """Where runs begin: a solution file, a folder of them, or an earlier result. Not for `population`.
    Default: random states."""
    stop: bool | None = None
    """Whether a run ends as soon as it reaches a given `target`. Default: true for runs of over 1e6
    proposals. `auto` without a length ends at its first hit, unless this is false."""
    schedule: Annotated[str | list[float], PlainValidator(_shape_or_temperatures)] = "geometric"
    """How to cool: geometric, linear, logarithmic, landscape, or a list of temperatures that share the sweeps
    equally. `fta` applies the first three to its ranks."""
    temperature_range: Annotated[OneOrMore[Positive], AfterValidator(sorted_pair)] | None = None
    """The two ends of a geometric, linear or logarithmic schedule. `auto` alone reads neither this nor
    `schedule`. Default: from the instance."""
    order: Literal["sequential", "random"] | None = None
    """The order in which `greedy`, `sa`, `ta` and `tsallis` visit the variables. Default: sequential for
    quadratic problems, and for `sa` on Potts models, colourings, formulas and polynomials where that is
    faster; else random."""
    target: Annotated[float, Field(allow_inf_nan=False), Number] | None = None
    """The energy that counts as success. Default: the lowest found, if two runs found it."""

    @property
    def has_length(self) -> bool:
        """Whether the user has said how long a run is, in any of the three ways."""
        return bool(self.sweeps or self.proposals or self.seconds)

    def method_keys(self, keys: type[MethodKeys]) -> MethodKeys:
        """Pick out the keys that one optimiser declares.

        Args:
            keys: Its `Optimiser.Keys`.

        Returns:
            The user's values, validated, and the defaults of the rest.
        """
        extra = self.model_extra or {}
        return keys.model_validate({key: value for key, value in extra.items() if key in keys.model_fields})

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        lengths = [length for length in (self.sweeps, self.proposals, self.seconds) if length]
        if len(lengths) > 1:
            raise ValueError("give either sweeps or proposals, or else seconds")
        if self.stop is not None and self.target is None:
            raise ValueError("stop has no effect without a target")
        if self.temperature_range and self.schedule not in PLAIN_SHAPES:
            raise ValueError("temperature_range has no effect with this schedule")
        return self
