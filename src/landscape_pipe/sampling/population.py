"""The step of a population from one temperature to the next."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from landscape_pipe.core.codec import checkpointed
from landscape_pipe.kernels.populations import WALKERS, Sweeper, Walkers


@checkpointed
@dataclass
class Population:
    """A population, with what its resampling has shown so far."""

    population: Walkers
    ancestors: np.ndarray
    """The walker at T = ∞ from which each descends."""
    ln_z: float = 0.0
    """Its own estimate of ln Z(β) − ln Z(0). Its exponential is unbiased, however short the anneal."""

    @classmethod
    def start(cls, sweeper: Sweeper, rng: np.random.Generator) -> Self:
        """At T = ∞."""
        return cls(sweeper.start(rng), np.arange(WALKERS))

    @property
    def families(self) -> float:
        """The effective number of ancestors that still have descendants."""
        return WALKERS**2 / float(np.sum(np.bincount(self.ancestors) ** 2))

    def step(self, sweeper: Sweeper, change: float, uniform: float) -> None:
        """Raise β by `change`."""
        self.reweight(sweeper, -change * self.population.energies, uniform)

    def reweight(self, sweeper: Sweeper, exponents: np.ndarray, uniform: float) -> None:
        """Resampling is systematic: one `uniform` number places all offspring."""
        peak = exponents.max()
        cumulative = np.cumsum(np.exp(exponents - peak))
        self.ln_z += float(peak + np.log(cumulative[-1] / WALKERS))
        ends = np.minimum(cumulative / cumulative[-1] * WALKERS + uniform, WALKERS).astype(int)
        ends[1:] -= ends[:-1].copy()
        self.ancestors = self.ancestors[sweeper.resample(self.population, ends)]
