"""The `optimize` section of a study."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    JsonValue,
    PlainValidator,
    TypeAdapter,
    model_validator,
)

from landscape_pipe.analyses import ANALYSES
from landscape_pipe.analyses.base import Options
from landscape_pipe.analyses.optimize.methods import OPTIMISERS
from landscape_pipe.analyses.state_options import OneState, by_content
from landscape_pipe.core.limits import MOST_STEPS
from landscape_pipe.core.schema import Schema
from landscape_pipe.core.sections import (
    Count,
    Distinct,
    Number,
    OneOrMore,
    Positive,
    Section,
    one_of,
    sorted_pair,
)
from landscape_pipe.problems import KINDS
from landscape_pipe.problems.kind import Kind

Keys = TypeVar("Keys", bound=Section)
SHAPES = ("geometric", "linear", "logarithmic", "landscape")
OPTIONAL = {"schedule", "temperature_range", "order", "start"}
"""Keys that only some optimisers heed. One that `reads` "shape" takes a `schedule` without temperatures."""
MEASURED = ("density", "relaxation")  # the analyses from which a landscape schedule is designed
_TEMPERATURES: TypeAdapter[list[float]] = TypeAdapter(OneOrMore[Annotated[float, Field(ge=0), Number]])


def _schedule(given: object) -> str | list[float]:
    if isinstance(given, str) and given.strip().lower() in SHAPES:
        return given.strip().lower()
    try:
        return _TEMPERATURES.validate_python(given)
    except ValueError:
        raise ValueError(f"should be a list of temperatures, or one of {', '.join(SHAPES)}") from None


class OptimizeOptions(Options):
    """docs/configuration.md explains each key. Further keys belong to an optimiser, which declares them."""

    model_config = ConfigDict(extra="allow")

    methods: Distinct[Annotated[str, one_of(OPTIMISERS)]] | None = None
    """The optimisers to run. Default: `[sa]`; for atoms `[fta]`."""
    runs: Annotated[Count, Field(le=10**6)] = 64
    """The number of independent runs of each method on each instance."""
    sweeps: (
        Annotated[Distinct[Annotated[Count, Field(le=MOST_STEPS // 100)]], AfterValidator(sorted)] | None
    ) = None
    """The length of a run. Give a list to find the best length. Default: 1,000; more for tours, graphs and
    `tabu`; at most 1,000 for `population`; 4N for `steepest`; 20 for extremal methods on atoms."""
    proposals: Annotated[Count, Field(le=MOST_STEPS)] | None = None
    """The length of a run in proposals, instead of `sweeps`."""
    seconds: Annotated[Positive, Field(le=1e9)] | None = None
    """Instead of a length: the CPU time for all runs of one method on one instance."""
    start: OneState | None = None
    """Where runs begin: a solution file, a folder of them, or an earlier result. Not for `population`.
    Default: random states."""
    stop: bool | None = None
    """Whether a run ends as soon as it reaches a given `target`. Default: true for runs of over 1e6
    proposals."""
    schedule: Annotated[str | list[float], PlainValidator(_schedule)] = "geometric"
    """How to cool: geometric, linear, logarithmic, landscape, or a list of temperatures that share the sweeps
    equally. `fta` applies the first three to its ranks."""
    temperature_range: Annotated[OneOrMore[Positive], AfterValidator(sorted_pair)] | None = None
    """The two ends of a geometric, linear or logarithmic schedule. `auto` alone reads neither this nor
    `schedule`. Default: from the instance."""
    order: Literal["sequential", "random"] | None = None
    """The order in which `greedy`, `sa`, `ta` and `tsallis` visit the variables. Default: sequential for
    quadratic problems, else random."""
    target: Annotated[float, Field(allow_inf_nan=False), Number] | None = None
    """The energy that counts as success. Default: the lowest found, if two runs found it."""

    @classmethod
    def known_keys(cls) -> list[str]:
        return [*cls.model_fields, *(key for own in OPTIMISERS.values() for key in own.Keys.model_fields)]

    def methods_for(self, kind: str) -> list[str]:
        """Those given, or the kind's default."""
        return list(self.methods or [KINDS[kind].optimiser])

    def own(self, keys: type[Keys]) -> Keys:
        """The keys that one optimiser declares."""
        return keys.model_validate(
            {k: v for k, v in (self.model_extra or {}).items() if k in keys.model_fields}
        )

    def needs(self) -> list[Schema]:
        return [ANALYSES[name].result for name in MEASURED if self.schedule == "landscape"]

    def check(self, problem: Kind, others: Mapping[str, Options]) -> None:
        if self.needs() and not others.keys() >= set(MEASURED):
            raise ValueError(
                "optimize.schedule: landscape needs the study's `density: {}` and `relaxation: {}`"
            )
        self.check_keys(problem.kind)

    def check_keys(self, kind: str) -> None:
        """Raise a `ValueError` for a key that none of the chosen optimisers reads."""
        try:
            self.refuse_unread(self.methods_for(kind), OPTIMISERS, self._keys_of)
        except ValueError as error:
            raise ValueError(f"optimize: {error}") from None

    def in_force(self, kind: str) -> dict[str, JsonValue]:
        read = set().union(*map(self._keys_of, methods := self.methods_for(kind)))
        own = {k: v for k, v in super().in_force(kind).items() if k in read}
        own["methods"] = [*methods]
        if self.sweeps and len(self.sweeps) == 1:
            own["sweeps"] = self.sweeps[0]
        if self.start is not None:
            own["start"] = by_content(self.start)
        return own

    def paths(self) -> list[Path]:
        return [self.start] if isinstance(self.start, Path) else []

    def _keys_of(self, method: str) -> set[str]:
        own, shared = OPTIMISERS[method], type(self).model_fields.keys() - OPTIONAL
        shaped = {"schedule"} if "shape" in own.reads and self.schedule in SHAPES[:3] else set()
        return shared | own.reads | shaped | own.Keys.model_fields.keys()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(map(bool, (self.sweeps, self.proposals, self.seconds))) > 1:
            raise ValueError("give either sweeps or proposals, or else seconds")
        if self.stop is not None and self.target is None:
            raise ValueError("stop has no effect without a target")
        if self.temperature_range and self.schedule not in SHAPES[:3]:
            raise ValueError("temperature_range has no effect with this schedule")
        if extra := self.model_extra:
            # Each is validated, and tidied, by the optimiser that declares it.
            declared = [self.own(own.Keys).model_dump(exclude_unset=True) for own in OPTIMISERS.values()]
            extra.update({key: value for own in declared for key, value in own.items()})
        return self
