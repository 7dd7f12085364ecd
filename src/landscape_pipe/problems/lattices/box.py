"""What the kinds on a hypercubic lattice have in common."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from landscape_pipe.core.limits import MOST_VARIABLES
from landscape_pipe.core.sections import Count, OneOrMore
from landscape_pipe.problems.instance import Arrays
from landscape_pipe.problems.kind import Demand, Kind, Source
from landscape_pipe.problems.spin_model import draw_couplings

Distribution = Literal["pm1", "ferro", "gaussian", "uniform"]


class Box(Kind):
    """Bonds join nearest neighbours, and sites go in row-major order. `size` is the side of a cube."""

    shape: Annotated[OneOrMore[Annotated[Count, Field(ge=2)]], Field(max_length=8)] | None = None
    """The length of each side, such as `[8, 32]`, instead of `size`."""
    dimensions: Annotated[Count, Field(le=8)] = 2
    """The number of sides, each of length `size`."""
    couplings: Distribution = "pm1"
    """How J is drawn: pm1 is ±1 at random, ferro is 1, and uniform lies between −1 and 1."""
    boundary: Literal["periodic", "open"] = "periodic"
    """Whether opposite faces are joined."""
    sources, generator_keys = ("size", "shape"), ("shape", "dimensions", "couplings", "boundary")

    def sides(self, size: int) -> list[int]:
        """Along each axis."""
        return self.shape or [size] * self.dimensions

    @property
    def systems(self) -> dict[str, Source]:
        """A box goes by its first side where a size is wanted."""
        if self.shape:
            return {f"{self.kind} {'x'.join(map(str, self.shape))}": self.shape[0]}
        return super().systems

    def variables(self, size: int) -> int:
        return math.prod(self.sides(size))

    def demands(self, size: int) -> list[Demand]:
        return [Demand("spins", self.variables(size), MOST_VARIABLES)]

    def generate(self, rng: np.random.Generator, size: int) -> Arrays:
        sites, bonds = np.arange(self.variables(size), dtype=np.int32).reshape(self.sides(size)), []
        for axis, side in enumerate(sites.shape):
            starts = np.arange(side if self.boundary == "periodic" else side - 1)
            bonds.append(np.column_stack([sites.take(k % side, axis).ravel() for k in (starts, starts + 1)]))
        edges = np.concatenate(bonds)
        return {"edges": edges, "weights": draw_couplings(rng, self.couplings, len(edges))}

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if self.shape and "dimensions" in self.model_fields_set and self.dimensions != len(self.shape):
            raise ValueError(f"shape has {len(self.shape)} sides, but dimensions is {self.dimensions}")
        if self.shape and (sites := math.prod(self.shape)) > MOST_VARIABLES:
            raise ValueError(f"this shape means {sites:.3g} spins; the limit is {MOST_VARIABLES:,}")
        return self
