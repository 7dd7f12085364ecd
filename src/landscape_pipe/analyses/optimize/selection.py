"""How `genetic` chooses the parents of a child among the members of its population.

Heilmann (2005) proves that a threshold is the best rule for accepting a move, and for choosing the variable
to change. His first open question is whether it is also best for selection. So both rules here can be set to
the same strength: the share of the population that is in effect eligible, 1 / (M Σ p²).
"""

import math
from typing import Literal

import numpy as np
import scipy

Rule = Literal["threshold", "boltzmann"]
LARGEST_BETA = 600.0  # over the range of the energies; beyond it, weights would underflow


def chances(energies: np.ndarray, rule: Rule, eligible: int) -> np.ndarray:
    """Weigh the members of a population.

    Args:
        energies: Theirs, in rising order.
        rule: With "threshold", the lowest have equal chances and the rest none. With "boltzmann", the chances
            go as exp(−E/T).
        eligible: 1 / Σ p², which sets the threshold or T. If more members than that share the lowest energy,
            "boltzmann" takes them all.

    Returns:
        The chance p of each to be drawn.
    """
    if rule == "threshold":
        return (np.arange(len(energies)) < eligible) / eligible
    heights = (energies - energies[0]) / (np.ptp(energies) or 1)

    def at(beta: float) -> np.ndarray:
        weights = np.exp(-beta * heights)
        return weights / weights.sum()

    def surplus(beta: float) -> float:
        return 1 / float(np.sum(at(beta) ** 2)) - eligible

    if eligible == len(energies):
        return at(0)
    if surplus(LARGEST_BETA) >= 0:
        return at(LARGEST_BETA)
    return at(scipy.optimize.brentq(surplus, 0, LARGEST_BETA, rtol=1e-3))


def draw_parents(
    energies: np.ndarray, count: int, rule: Rule, share: float, rng: np.random.Generator
) -> np.ndarray:
    """Draw different members of a population.

    Args:
        energies: Of all members, in rising order.
        count: How many to draw. A smaller population is taken whole.
        rule: See `chances`.
        share: Of the members that are in effect eligible; never fewer than `count`.
        rng: For the draw.

    Returns:
        Their places in the population, in rising order.
    """
    members = len(energies)
    if members <= count:
        return np.arange(members)
    eligible = max(math.ceil(share * members), count)
    return np.sort(rng.choice(members, count, replace=False, p=chances(energies, rule, eligible)))
