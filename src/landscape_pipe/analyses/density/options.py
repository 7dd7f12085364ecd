"""The `density` section of a study."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self, cast

from pydantic import AfterValidator, Field, JsonValue, model_validator

from landscape_pipe.analyses.base import Options, TargetOrBudget, refuse_mixed_sizes
from landscape_pipe.analyses.density.methods import METHODS
from landscape_pipe.analyses.density.wave_vectors import WaveVectors
from landscape_pipe.analyses.state_options import SeveralStates
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.limits import KAC_WARD_NEEDS, KAC_WARD_SIDE
from landscape_pipe.core.sections import (
    Count,
    Distinct,
    Number,
    OneOrMore,
    Positive,
    PositiveOrInfinite,
    one_of,
)
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.kind import Kind

if TYPE_CHECKING:
    from landscape_pipe.problems.lattices.lattice import Lattice

LEAST_STEPS = 1000  # of a long walker
CHAINS = 4  # long walkers in each window
SHARED_KEYS = {"methods", "bin_width", "temperatures", "wave_vectors", "kac_ward", "overlap"}
OVERLAP_KEYS = {"overlap_error", "overlap_proposals"}
WALKING_KEYS = {"proposals", "target_error", "max_proposals", "walkers", "known_states", *OVERLAP_KEYS}
"""Those that all methods read, and all that walk. Each method lists the others that it does as its `keys`."""


def _ends(pair: list[float]) -> list[float]:
    if len(pair) != 2 or not pair[0] < pair[1]:
        raise ValueError("should be [lowest, highest]; an open end is -.inf or .inf")
    return pair


class DensityOptions(TargetOrBudget):
    """The keys of a `density` section. Their docstrings make the table in the manual."""

    methods: Distinct[Annotated[str, one_of(METHODS)]] = Field(default=["parq"])
    """How to estimate g(E). Several can be compared, and each gets the whole of a budget that you give."""
    sampler: Literal["auto", "population", "walkers"] = "auto"
    """For `parq`: anneal populations, or run a few long walkers. `auto` takes whichever suits the problem."""
    proposals: Count | None = None
    """Make this many proposals on each instance, instead of stopping at a target error."""
    target_error: Positive | None = None
    """Stop when every level is reliable and has at most this error in ln g. Default: 0.02."""
    max_proposals: Count | None = None
    """Stop after this many proposals on an instance, even short of the target. Default: about 150 CPU
    seconds."""
    walkers: Annotated[Count, Field(le=10_000)] | None = None
    """The number of long walkers. They share the budget, so more are shorter and worse. Default: 4 a window;
    1 for Wang-Landau."""
    windows: Annotated[Count, Field(le=1000)] | None = None
    """For `parq`: cut the energies into this many windows, so that long walkers can use more cores. Default:
    1."""
    bin_width: Positive | None = None
    """Use even bins of this width in energy. Default: levels that fit the spectrum."""
    temperatures: Distinct[Positive] | None = None
    """Where to report thermodynamics. Changing them needs no new walk, except for the overlap. Default: 48 a
    decade, and more around a sharp peak."""
    energy_range: Annotated[OneOrMore[Annotated[float, Number]], AfterValidator(_ends)] | None = None
    """For `parq`: the `[lowest, highest]` energies that the effort and the target apply to. An end may be
    infinite. Default: all."""
    temperature_range: Annotated[OneOrMore[PositiveOrInfinite], AfterValidator(_ends)] | None = None
    """For `parq`: the `[lowest, highest]` temperatures that the effort and the target apply to. The highest
    may be `.inf`. Default: all."""
    sweeps: Annotated[Count, Field(ge=8, le=10**7)] = 1000
    """For `parq-annealed`: the length of each anneal."""
    schedule: Literal["linear", "exponential"] = "linear"
    """For `parq-annealed`: how the temperature falls."""
    ladder: Distinct[Positive] | None = None
    """For `reweighting` and the tempering methods: the temperatures to sample. Default: from the instance."""
    known_states: SeveralStates | None = None
    """Low states that you know. The density is checked against them, and they can start an ordered phase.
    Give one or a list, each in any form that `start` of `optimize` takes."""
    wave_vectors: WaveVectors | None = None
    """For a lattice: where to give the structure factor, in radians along each axis of the unit cell, such as
    `[[pi, pi], [2pi/3, 0]]`. Up to 32."""
    kac_ward: bool = False
    """Add the exact ln Z of a square lattice without a field or further neighbours, of side up to 128."""
    overlap: bool = False
    """For Ising spins: add the overlap of two copies, and the distribution of the magnetisation."""
    overlap_error: Positive | None = None
    """Stop sampling the overlap when ⟨q²⟩ has this error at all temperatures. Default: 0.01."""
    overlap_proposals: Count | None = None
    """The most proposals to spend on the overlap of an instance. Default: about 150 CPU seconds."""

    @property
    def names_walkers(self) -> bool:
        """Whether the user has said how many long walkers there are."""
        return bool(self.walkers or self.windows)

    def in_force(self, kind: str) -> dict[str, JsonValue]:
        read = set().union(*map(_keys_of, self.methods))
        return {key: value for key, value in super().in_force(kind).items() if key in read}

    def paths(self) -> list[Path]:
        return [state for state in self.known_states or () if isinstance(state, Path)]

    def check(self, problem: Kind, others: Mapping[str, Options]) -> None:
        if self.kac_ward and not _suits_kac_ward(problem):
            raise ValueError(f"density.{KAC_WARD_NEEDS}")

    def check_together(self, first: Instance, other: Instance) -> None:
        if first.problem.observables != other.problem.observables:
            raise LandscapeError(
                f"{first.name} and {other.name} have different observables, so they need a density each"
            )

    def check_systems(self, variables: Mapping[str, list[int]]) -> None:
        if self.overlap:
            refuse_mixed_sizes(variables, "density.overlap")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        windows = self.windows or 1
        walkers = self.walkers or CHAINS * windows
        if self.budget and self.budget < LEAST_STEPS * walkers:
            raise ValueError(f"{walkers} walkers need at least {LEAST_STEPS * walkers} proposals")
        if walkers % windows or (windows > 1 and walkers == windows):
            advice = f"try {CHAINS * windows}"
            raise ValueError(f"each window needs the same number of walkers, two or more; {advice}")
        if self.energy_range and self.temperature_range:
            raise ValueError("give either energy_range or temperature_range")
        if self.sampler == "population" and self.names_walkers:
            raise ValueError("walkers and windows are for long walkers; remove them, or sampler: population")
        self.refuse_unread(self.methods, METHODS, _keys_of)
        if not self.overlap and (self.overlap_error or self.overlap_proposals):
            raise ValueError("overlap_error and overlap_proposals have no effect without overlap: true")
        return self


def _suits_kac_ward(problem: Kind) -> bool:
    if problem.kind != "lattice":
        return False
    lattice = cast("Lattice", problem)
    side = max(lattice.size or lattice.shape or [0])
    return (
        lattice.layout(side).is_square
        and side <= KAC_WARD_SIDE
        and not (lattice.field or lattice.random_field)
    )


def _keys_of(method: str) -> set[str]:
    return SHARED_KEYS | set(METHODS[method].keys) | (WALKING_KEYS if METHODS[method].walks else set())
