"""The exact P(q) of a small problem.

The chance that two copies differ in a given set of spins is the autocorrelation of Boltzmann's weights on the
hypercube, which the Walsh-Hadamard transform turns into a square. Krawtchouk's polynomials then sum it over
all sets of the same size.
"""

import numpy as np
from numpy.polynomial.polynomial import polymul, polypow
from scipy.special import softmax

from landscape_pipe.analyses.overlap import bins
from landscape_pipe.analyses.overlap.plan import require_spins
from landscape_pipe.core.identity import generator
from landscape_pipe.core.schema import Row
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.walkers.enumeration import visit_all
from landscape_pipe.problems.instance import Instance


def enumerated(instance: Instance, temperatures: np.ndarray) -> Row:
    """Compute the overlap from all states.

    Args:
        instance: A small one with Ising spins.
        temperatures: At which it is wanted.

    Returns:
        The same variables as the pairs give, with errors of 0.
    """
    require_spins(instance)
    problem, spins = instance.problem, instance.problem.size
    every, _ = visit_all(problem, Walker.start(problem, generator("enumeration")))
    numbers = sum((every.states[:, spin] > 0) << spin for spin in range(spins))  # each state, read as binary
    energies = problem.unit * every.energies[np.argsort(numbers)]
    spins_up = np.bitwise_count(np.arange(2**spins))
    krawtchouk = np.array(
        [polymul(polypow([1, -1], up), polypow([1, 1], spins - up)) for up in range(spins + 1)]
    )

    table = []
    for temperature in temperatures:
        probabilities = softmax((energies.min() - energies) / temperature)
        power = np.bincount(spins_up, _walsh_hadamard(probabilities, spins) ** 2)
        by_distance = np.maximum(power @ krawtchouk / 2**spins, 0)
        table.append(bins.measurements(by_distance[::-1], np.bincount(spins_up, probabilities)))
    return bins.variables(np.array(table), np.zeros(np.shape(table)), spins) | {
        "overlap_reason": np.full(len(table), "", object),
        "suggested_overlap_proposals": np.nan,
    }


def _walsh_hadamard(values: np.ndarray, bits: int) -> np.ndarray:
    for _ in range(bits):
        even, odd = values[::2], values[1::2]
        values = np.concatenate([even + odd, even - odd])
    return values
