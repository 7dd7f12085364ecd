"""A plug-in with continuous states and asymmetric moves: particles in a column of height 1, under gravity.

problem: {kind: custom, module: atmosphere.py, size: 10}
"""

import numpy as np

from landscape_pipe import uniform


def setup(size):
    return size


def ln_states(size):
    """ln of the volume of all states. Leave this function out if that is unknown."""
    return 0.0


def random_state(size, rng):
    return rng.random(size)


def energy(size, heights):
    return heights.sum()


def moves(size):
    """With 2**32 as the second count, b is random bits."""
    return size, 2**32


def stretch(b):
    """A move multiplies a height by the exponential of this."""
    return 2 * uniform(b, 0) - 1


def delta(size, heights, cache, a, b):
    """A move that would leave the column changes nothing."""
    new = heights[a] * np.exp(stretch(b))
    return new - heights[a] if new < 1 else 0.0


def apply(size, heights, cache, a, b):
    heights[a] += delta(size, heights, cache, a, b)


def ln_ratio(size, heights, cache, a, b):
    """ln of the density of proposing the way back over that of this move. Leave it out if they are equal."""
    return stretch(b)
