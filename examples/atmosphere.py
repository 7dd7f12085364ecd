"""A plug-in with continuous states and asymmetric moves: particles in a column of height 1, under gravity.

problem: {kind: custom, module: atmosphere.py, size: 10}
"""

import numpy as np

from landscape_pipe import uniform


def setup(size):
    """Return the instance's data, which all other functions get first. Here it is the number of particles."""
    return size


def ln_states(size):
    """Return ln of the volume of all states. Leave this function out if that is unknown."""
    return 0.0


def random_state(size, rng):
    """Draw a state uniformly from all. It holds the height of each particle."""
    return rng.random(size)


def energy(size, heights):
    """Compute the energy of a state from scratch."""
    return heights.sum()


def moves(size):
    """Say how many values a and b of a move can take. Here a is a particle, and 2**32 makes b random bits."""
    return size, 2**32


def stretch(b):
    """Draw a number between −1 and 1 from a move's bits. The move multiplies a height by its exponential."""
    return 2 * uniform(b, 0) - 1


def delta(size, heights, cache, a, b):
    """Return the change of energy that the move would make. One that would leave the column makes none."""
    new_height = heights[a] * np.exp(stretch(b))
    return new_height - heights[a] if new_height < 1 else 0.0


def apply(size, heights, cache, a, b):
    """Make the move."""
    heights[a] += delta(size, heights, cache, a, b)


def ln_ratio(size, heights, cache, a, b):
    """Return ln of the density of proposing the way back over that of this move.

    The new height h′ is proposed with a density that goes as 1/h′, so the ratio is h′/h. Leave this function
    out if your moves are symmetric.
    """
    return stretch(b)
