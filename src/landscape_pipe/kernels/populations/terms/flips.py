"""A Metropolis sweep of 64 walkers, through the sites in order."""

from typing import NamedTuple, Self

import numpy as np

from landscape_pipe.core.aligned import aligned_zeros
from landscape_pipe.core.jit import U, inline
from landscape_pipe.kernels.populations.terms.sums import Sums, flip_changes, set_spins
from landscape_pipe.kernels.primitives.allowances import PER_VECTOR, draw_allowances
from landscape_pipe.kernels.primitives.lane_values import LANES, as_word, read
from landscape_pipe.kernels.primitives.lanes import F32
from landscape_pipe.kernels.primitives.rng import Generators

SHARING = 2
"""Walkers that use each random number, at different sites. Each still gets a new one at every step."""
PER_SITE = LANES // SHARING
"""The new random numbers for each site."""
SITES_A_DRAW = 31
"""For so many sites the numbers are drawn at once. With those that the last site shares, they are 1024."""


class Chances(NamedTuple):
    """What decides a flip."""

    beta: float
    ln_willingness: float


class Draws(NamedTuple):
    """Scratch for `draw_allowances`."""

    bits: np.ndarray
    allowances: np.ndarray

    @classmethod
    def empty(cls) -> Self:
        """Make room for the numbers of `SITES_A_DRAW` sites.

        Returns:
            Arrays of zeros.
        """
        length = (SITES_A_DRAW - 1) * PER_SITE + LANES
        return cls(aligned_zeros(length + PER_VECTOR, np.uint32), aligned_zeros(length, np.float32))


@inline
def sweep(
    flips: Sums,
    truths: np.ndarray,
    rng: Generators,
    chances: Chances,
    draws: Draws,
    order: int,
    conjunctions: bool,
) -> Generators:
    """Offer each spin of 64 walkers its flip.

    Args:
        flips: ΔE of each site.
        truths: The spins, which are changed.
        rng: Eight random generators.
        chances: β and ln w.
        draws: Scratch.
        order: `Model.order`, as a constant that the compiler knows.
        conjunctions: `Model.conjunctions`, also as a constant.

    Returns:
        The generators afterwards.
    """
    size = len(flips.constants)
    for first in range(0, size, SITES_A_DRAW):
        sites = min(SITES_A_DRAW, size - first)
        allowances = draws.allowances[: (sites - 1) * PER_SITE + LANES]
        rng = draw_allowances(rng, chances.ln_willingness, draws.bits, allowances)
        for k in range(U(sites)):
            site = U(first) + k
            costs = flip_changes(flips, site, truths, order, conjunctions) * F32(chances.beta)
            accepted = as_word(costs < read(allowances[k * U(PER_SITE) :], 0))
            set_spins(truths, site, truths[site] ^ accepted)
    return rng
