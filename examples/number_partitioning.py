"""Number partitioning, as a plug-in: split numbers into two sets whose sums differ least.

problem: {kind: custom, module: number_partitioning.py, size: 24, parameters: {largest: 100}}
"""

import numpy as np


def setup(size, rng, largest=100):
    """The instance's data: an array, or a tuple of arrays and numbers."""
    return rng.integers(1, largest + 1, size)


def ln_states(numbers):
    return len(numbers) * np.log(2)


def random_state(numbers, rng):
    return rng.choice([-1, 1], len(numbers))


def energy(numbers, signs):
    return abs(numbers @ signs)


def cache(numbers, signs):
    """Optional: an array that makes delta cheap. Here it is the difference of the two sums."""
    return np.array([numbers @ signs])


def moves(numbers):
    """A move is a pair (a, b), drawn uniformly below these two counts."""
    return len(numbers), 1


def delta(numbers, signs, difference, a, b):
    """The change of energy if number a changed sides. Compiled by Numba, as apply is."""
    return abs(difference[0] - 2 * signs[a] * numbers[a]) - abs(difference[0])


def apply(numbers, signs, difference, a, b):
    difference[0] -= 2 * signs[a] * numbers[a]
    signs[a] = -signs[a]


def fitness(numbers, signs, difference, a, b):
    """Optional, for extremal optimisation: numbers whose move would help most are the least fit."""
    return delta(numbers, signs, difference, a, b)


OBSERVABLES = ["imbalance"]


def observe(numbers, signs, values):
    """Optional: other quantities to average at each temperature."""
    values[0] = abs(signs.sum())
