"""The spin glass of Sherrington and Kirkpatrick (1975)."""

from typing import Literal

import numpy as np

from landscape_pipe.core.limits import MOST_EDGES
from landscape_pipe.problems.instance import Arrays, Instance
from landscape_pipe.problems.kind import Demand, Kind
from landscape_pipe.problems.spin_model import SpinModel, draw_couplings


class SherringtonKirkpatrick(Kind):
    """E = Σ J s s / √N over all pairs. J = ∓1/√N makes the mean-field ferromagnet and antiferromagnet."""

    couplings: Literal["pm1", "gaussian", "ferro", "antiferro"] = "pm1"
    """Random signs, Gaussian couplings, or the mean-field models E = ∓Σ s s / N."""

    generator_keys = ("couplings",)

    def demands(self, size: int) -> list[Demand]:
        return [Demand("couplings", size * (size - 1) / 2, MOST_EDGES)]

    def generate(self, rng: np.random.Generator, size: int) -> Arrays:
        edges = np.column_stack(np.triu_indices(size, 1)).astype(np.int32)
        if self.couplings == "ferro":
            weights = np.full(len(edges), -1 / np.sqrt(size))
        elif self.couplings == "antiferro":
            weights = np.full(len(edges), 1 / np.sqrt(size))
        else:
            weights = draw_couplings(rng, self.couplings, len(edges))
        return {"edges": edges, "weights": weights}

    @staticmethod
    def build(instance: Instance) -> SpinModel:
        couplings = -instance.arrays["weights"] / np.sqrt(instance.variables)  # `SpinModel` has −Σ J s s
        return SpinModel(instance.variables, instance.arrays["edges"], couplings)
