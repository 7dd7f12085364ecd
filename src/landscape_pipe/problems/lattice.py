"""Ferromagnets and Edwards–Anderson glasses on hypercubic lattices."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from landscape_pipe.limits import MOST_VARIABLES
from landscape_pipe.problems.instance import Arrays, Instance
from landscape_pipe.problems.kind import Demand, Kind
from landscape_pipe.problems.spin_model import SpinModel, draw_couplings
from landscape_pipe.sections import Count


class Lattice(Kind):
    """E = −Σ J s s over nearest neighbours. `size` is the side, and sites go in row-major order."""

    dimensions: Annotated[Count, Field(le=8)] = 2
    couplings: Literal["pm1", "ferro", "gaussian", "uniform"] = "pm1"
    boundary: Literal["periodic", "open"] = "periodic"
    generator_keys = ("dimensions", "couplings", "boundary")

    def variables(self, size: int) -> int:
        return size**self.dimensions

    def demands(self, size: int) -> list[Demand]:
        return [Demand("spins", self.variables(size), MOST_VARIABLES)]

    def generate(self, rng: np.random.Generator, size: int) -> Arrays:
        sites = np.arange(self.variables(size), dtype=np.int32).reshape((size,) * self.dimensions)
        starts = np.arange(size if self.boundary == "periodic" else size - 1)
        bonds = [
            np.column_stack([sites.take(starts, axis).ravel(), sites.take((starts + 1) % size, axis).ravel()])
            for axis in range(self.dimensions)
        ]
        edges = np.concatenate(bonds)
        return {"edges": edges, "weights": draw_couplings(rng, self.couplings, len(edges))}

    @staticmethod
    def build(instance: Instance) -> SpinModel:
        return SpinModel(instance.variables, instance.arrays["edges"], instance.arrays["weights"])
