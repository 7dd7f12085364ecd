"""Ising ferromagnets and Edwards–Anderson glasses on hypercubic lattices."""

from typing import Annotated

import numpy as np
from pydantic import Field

from landscape_pipe.core.sections import Number
from landscape_pipe.problems.instance import Arrays, Instance
from landscape_pipe.problems.lattices.box import Box
from landscape_pipe.problems.spin_model import SpinModel


class Lattice(Box):
    """E = −Σ J s s − h Σ s. A seed gives the same couplings J in any `field` h."""

    field: Annotated[float, Field(allow_inf_nan=False), Number] | None = None
    """The uniform field h. Default: 0."""

    def generate(self, rng: np.random.Generator, size: int) -> Arrays:
        arrays = super().generate(rng, size)
        if self.field:
            arrays["fields"] = np.full(self.variables(size), self.field)
        return arrays

    @staticmethod
    def build(instance: Instance) -> SpinModel:
        arrays = instance.arrays
        return SpinModel(instance.variables, arrays["edges"], arrays["weights"], arrays.get("fields"))
