"""The exact P(q) of a small problem.

The chance that two copies differ in a given set of spins is the autocorrelation of Boltzmann's weights on the
hypercube, which the Walsh-Hadamard transform turns into a square. Krawtchouk's polynomials sum it by
distance.
"""

import numpy as np
from numpy.polynomial.polynomial import polymul, polypow
from scipy.special import softmax

from landscape_pipe.analyses.overlap import bins
from landscape_pipe.core.identity import generator
from landscape_pipe.core.schema import Row
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.walkers.enumeration import visit_all
from landscape_pipe.problems.base import Problem


def overlaps(problem: Problem, temperatures: np.ndarray) -> Row:
    """As `ensemble.Copies.row`."""
    every, n = visit_all(problem, Walker.start(problem, generator("enumeration")))[0], problem.size
    numbers = sum((every.states[:, k] > 0) << k for k in range(n))
    energies, ones = problem.unit * every.energies[np.argsort(numbers)], np.bitwise_count(np.arange(2**n))
    krawtchouk = np.array([polymul(polypow([1, -1], k), polypow([1, 1], n - k)) for k in range(n + 1)])
    table = []
    for temperature in temperatures:
        p = transformed = softmax((energies.min() - energies) / temperature)
        for _ in range(n):
            even, odd = transformed[::2], transformed[1::2]
            transformed = np.concatenate([even + odd, even - odd])
        by_distance = np.maximum(np.bincount(ones, transformed**2) @ krawtchouk / 2**n, 0)
        table.append(bins.columns(by_distance[::-1], np.bincount(ones, p)))
    reasons: Row = {"overlap_reason": np.full(len(table), "", object), "suggested_overlap_proposals": np.nan}
    return {**bins.row(np.array(table), np.zeros(np.shape(table)), n), **reasons}
