"""Low-autocorrelation binary sequences: E = Σ_k C_k², with C_k = Σ_j s_j s_(j+k)."""

import math
from typing import Any

import numpy as np

from landscape_pipe.jit import inline
from landscape_pipe.problems.base import Problem

U = np.uint64


@inline
def _delta(data: Any, spins: np.ndarray, cache: np.ndarray, site: int, _: int) -> Any:
    # A flip changes C_k by −2 t, where t = s_i (s_(i+k) + s_(i−k)); so E/4 changes by Σ t (t − C_k).
    n, sign, total = U(len(spins)), np.int32(spins[site]), np.int32(0)
    for k in range(U(1), n):
        t = np.int32(sign * np.int32(cache[1, site + k] + cache[2, n - U(1) - site + k]))
        total = np.int32(total + np.int32(t * np.int32(t - cache[0, k])))
    return total


@inline
def _flip(data: Any, spins: np.ndarray, cache: np.ndarray, site: int, _: int) -> None:
    n, sign = U(len(spins)), spins[site]
    for k in range(U(1), n):
        cache[0, k] -= 2 * sign * (cache[1, site + k] + cache[2, n - U(1) - site + k])
    spins[site] = cache[1, site] = cache[2, n - U(1) - site] = -sign


class Labs(Problem):
    """The cache holds C_k, the sequence and its reverse, padded with zeros so that loops need no ends."""

    unit, discrete, flips = 4.0, True, True

    fitness = staticmethod(_delta)

    def __init__(self, size: int) -> None:
        self.size, self.moves, self.ln_states = size, (size, 1), size * math.log(2)
        self.data, self.delta, self.apply = 0, _delta, _flip

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        return rng.choice(np.array([-1, 1], np.int8), self.size)

    def raw_energy(self, state: np.ndarray) -> float:
        return float(np.sum(self.cache(state)[0, 1:].astype(float) ** 2) / 4)

    def cache(self, state: np.ndarray) -> np.ndarray:
        spins = state.astype(np.int32)
        table = np.array([np.correlate(spins, spins, "full")[self.size - 1 :], spins, spins[::-1]])
        return np.pad(table, [(0, 0), (0, self.size)])
