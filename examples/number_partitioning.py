"""Number partitioning, as a plug-in: split numbers into two sets whose sums differ least.

problem: {kind: custom, module: number_partitioning.py, size: 24, parameters: {largest: 100}}
"""

import numpy as np


def setup(size, rng, largest=100):
    """Return the instance's data, which all other functions get first: an array, or a tuple of them."""
    return rng.integers(1, largest + 1, size)


def ln_states(numbers):
    """Return ln of the number of all states, to which the density of states is normalised."""
    return len(numbers) * np.log(2)


def random_state(numbers, rng):
    """Draw a state uniformly from all. It holds +1 or −1 for each number, which says its set."""
    return rng.choice([-1, 1], len(numbers))


def energy(numbers, signs):
    """Compute the energy of a state from scratch."""
    return abs(numbers @ signs)


def cache(numbers, signs):
    """Optional: return an array that makes delta cheap. Here it holds the difference of the two sums."""
    return np.array([numbers @ signs])


def moves(numbers):
    """Say how many values a and b of a move can take. Here a picks a number, and b is always 0."""
    return len(numbers), 1


def delta(numbers, signs, difference, a, b):
    """Return the change of energy if number a changed sides. Numba compiles this, and apply too."""
    return abs(difference[0] - 2 * signs[a] * numbers[a]) - abs(difference[0])


def apply(numbers, signs, difference, a, b):
    """Make the move, in the state and in the cache."""
    difference[0] -= 2 * signs[a] * numbers[a]
    signs[a] = -signs[a]


def fitness(numbers, signs, difference, a, b):
    """Optional, for extremal optimisation: numbers whose move would help most are the least fit."""
    return delta(numbers, signs, difference, a, b)


OBSERVABLES = ["imbalance"]


def observe(numbers, signs, values):
    """Optional: fill in one value for each of OBSERVABLES, to be averaged at each temperature."""
    values[0] = abs(signs.sum())
