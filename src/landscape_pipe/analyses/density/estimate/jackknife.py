"""The error of anything that is computed from an estimate of g and from each of its replicas."""

from dataclasses import dataclass

import numpy as np

from landscape_pipe.analyses.density.estimate.sample import ENUMERATION, POPULATION
from landscape_pipe.statistics.errors import heavy_tailed_error, widening


@dataclass(frozen=True)
class Jackknife:
    """The first `blocks` replicas each leave out one block of the counts. Any other gauges a bias."""

    sampler: str
    weights: np.ndarray
    """Of each replica's squared deviation."""
    blocks: int
    chains: int
    """If walkers may keep their memory from one period to the next, the number of their chains; else 0."""

    def error(self, value: np.ndarray, without: np.ndarray) -> np.ndarray:
        """`without` has the replicas along its first axis."""
        if self.sampler == ENUMERATION:
            return np.zeros(np.shape(value))
        if self.sampler == POPULATION:
            return heavy_tailed_error(value, without)
        shifts, biases = np.split(without - value, [self.blocks])
        variance = np.einsum("b,b...->...", self.weights[: self.blocks], shifts**2)
        if self.chains > 1:
            by_chain = shifts.reshape(-1, self.chains, *np.shape(value)).sum(axis=0)
            between_chains = np.sum(by_chain**2, axis=0) * self.chains / (self.chains - 1)
            # What the walkers' memory adds to the scatter of the blocks is known from a few chains only.
            variance = variance + widening(self.chains) ** 2 * np.maximum(between_chains - variance, 0)
        return np.sqrt(variance + np.sum(biases**2, axis=0))
