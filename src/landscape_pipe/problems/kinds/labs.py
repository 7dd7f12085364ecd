"""Low-autocorrelation binary sequences (Bernasconi 1987).

E = Σ_k C_k², where C_k = Σ_j s_j s_(j+k) is the autocorrelation at the lag k ≥ 1. Flipping s_i changes C_k by
−2t, with t = s_i (s_(i+k) + s_(i−k)). So E/4, which is the raw energy, changes by Σ_k t (t − C_k).
"""

import numpy as np

from landscape_pipe.core.jit import I32, U, inline
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.kind import Demand, Kind
from landscape_pipe.spaces.spins import Spins

MOST_SPINS = 10_000
CORRELATION, FORWARD, BACKWARD = range(3)
"""The rows of the cache: C_k, the sequence, and the sequence from its end.

Each is padded with N zeros. So s_(i+k) and s_(i−k) can both be read forwards, with no test for the ends.
"""


@inline
def _delta(data: int, spins: np.ndarray, cache: np.ndarray, site: int, _: int) -> int:
    length = U(len(spins))
    mirrored = length - U(1) - site
    spin = I32(spins[site])
    change = I32(0)
    for lag in range(U(1), length):
        t = I32(spin * I32(cache[FORWARD, site + lag] + cache[BACKWARD, mirrored + lag]))
        change = I32(change + I32(t * I32(t - cache[CORRELATION, lag])))
    return change


@inline
def _flip(data: int, spins: np.ndarray, cache: np.ndarray, site: int, _: int) -> None:
    length = U(len(spins))
    mirrored = length - U(1) - site
    spin = spins[site]
    for lag in range(U(1), length):
        cache[CORRELATION, lag] -= 2 * spin * (cache[FORWARD, site + lag] + cache[BACKWARD, mirrored + lag])
    spins[site] = -spin
    cache[FORWARD, site] = -spin
    cache[BACKWARD, mirrored] = -spin


class Autocorrelations(Problem):
    """E = Σ_k C_k².

    Args:
        size: The length of the sequence.
    """

    unit = 4.0
    discrete = True
    delta = staticmethod(_delta)
    apply = staticmethod(_flip)
    fitness = staticmethod(_delta)

    def __init__(self, size: int) -> None:
        self.space = Spins(size)
        self.data = 0  # there is one instance of each size, so nothing describes it
        self.nanoseconds = 30 + size / 2

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        return rng.choice(np.array([-1, 1], np.int8), self.size)

    def raw_energy(self, state: np.ndarray) -> float:
        correlations = self.cache(state)[CORRELATION, 1:].astype(float)
        return float(np.sum(correlations**2) / 4)

    def cache(self, state: np.ndarray) -> np.ndarray:
        spins = state.astype(np.int32)
        cache = np.zeros((3, 2 * self.size), np.int32)
        cache[CORRELATION, : self.size] = np.correlate(spins, spins, "full")[self.size - 1 :]
        cache[FORWARD, : self.size] = spins
        cache[BACKWARD, : self.size] = spins[::-1]
        return cache


class Labs(Kind):
    """E = Σ_k C_k², with C_k = Σ_j s_j s_(j+k)."""

    def demands(self, size: int) -> list[Demand]:
        return [Demand("spins", size, MOST_SPINS)]

    @staticmethod
    def build(instance: Instance) -> Autocorrelations:
        return Autocorrelations(instance.variables)
