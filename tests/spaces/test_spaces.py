"""Continuous states and asymmetric moves go through the same kernels as all others."""

import numpy as np
import pytest

from landscape_pipe.identity import generator
from landscape_pipe.jit import inline
from landscape_pipe.kernels import metropolis
from landscape_pipe.kernels.walker import Walker
from landscape_pipe.problems.base import Problem
from landscape_pipe.spaces.base import RANDOM_BITS, Space


@inline
def stretch(b):
    return 2.0 * b / RANDOM_BITS - 1


@inline
def ratio(data, state, cache, a, b):
    return stretch(b)


@inline
def delta(data, state, cache, a, b):
    return state[a] * np.expm1(stretch(b))


@inline
def apply(data, state, cache, a, b):
    state[a] *= np.exp(stretch(b))


class Heights(Space):
    """Positive numbers. A move multiplies one by a random factor, which is also its proposal ratio."""

    size, moves, ln_states, continuous, ln_ratio = 5, (5, RANDOM_BITS), np.inf, True, staticmethod(ratio)

    def random_state(self, rng):
        return 1 + rng.random(self.size)


class Atmosphere(Problem):
    space, data, delta, apply = Heights(), 0, staticmethod(delta), staticmethod(apply)

    def raw_energy(self, state):
        return state.sum()


def test_asymmetric_moves_give_the_barometric_formula():
    problem = Atmosphere()
    walker = Walker.start(problem, generator(1))
    energies = metropolis.trace(problem, walker, 2.0, 4_000_000)
    assert (energies.mean(), energies.var()) == pytest.approx((5 / 2, 5 / 4), rel=0.02)
    assert energies[-1] == pytest.approx(walker.state.sum())
