"""Low-autocorrelation binary sequences (Bernasconi 1987)."""

import numpy as np

from landscape_pipe.core.jit import I32, U, inline
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.kind import Demand, Kind
from landscape_pipe.spaces.spins import Spins


@inline
def _delta(data: int, spins: np.ndarray, cache: np.ndarray, site: int, _: int) -> int:
    # A flip changes C_k by −2 t, where t = s_i (s_(i+k) + s_(i−k)); so E/4 changes by Σ t (t − C_k).
    n, sign, total = U(len(spins)), I32(spins[site]), I32(0)
    for k in range(U(1), n):
        t = I32(sign * I32(cache[1, site + k] + cache[2, n - U(1) - site + k]))
        total = I32(total + I32(t * I32(t - cache[0, k])))
    return total


@inline
def _flip(data: int, spins: np.ndarray, cache: np.ndarray, site: int, _: int) -> None:
    n, sign = U(len(spins)), spins[site]
    for k in range(U(1), n):
        cache[0, k] -= 2 * sign * (cache[1, site + k] + cache[2, n - U(1) - site + k])
    spins[site] = cache[1, site] = cache[2, n - U(1) - site] = -sign


class Autocorrelations(Problem):
    """The cache holds C_k, the sequence and its reverse, padded with zeros so that loops need no ends."""

    unit, discrete, fitness = 4.0, True, staticmethod(_delta)

    def __init__(self, size: int) -> None:
        self.space, self.data, self.delta, self.apply = Spins(size), 0, _delta, _flip
        self.nanoseconds = 30 + size / 2

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        return rng.choice(np.array([-1, 1], np.int8), self.size)

    def raw_energy(self, state: np.ndarray) -> float:
        return float(np.sum(self.cache(state)[0, 1:].astype(float) ** 2) / 4)

    def cache(self, state: np.ndarray) -> np.ndarray:
        spins = state.astype(np.int32)
        table = np.array([np.correlate(spins, spins, "full")[self.size - 1 :], spins, spins[::-1]])
        return np.pad(table, [(0, 0), (0, self.size)])


class Labs(Kind):
    """E = Σ_k C_k², with C_k = Σ_j s_j s_(j+k)."""

    def demands(self, size: int) -> list[Demand]:
        return [Demand("spins", size, 10_000)]

    @staticmethod
    def build(instance: Instance) -> Autocorrelations:
        return Autocorrelations(instance.variables)
