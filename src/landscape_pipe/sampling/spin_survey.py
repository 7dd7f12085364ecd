"""A look at a spin problem that costs a tenth of one usual anneal, for the defaults of optimisers.

It answers what `probe` and `exploration` do for any problem. But a spin model holds the ΔE of all its flips
in its cache, so a few random states and a few short anneals are enough. Energies are in raw units.
"""

from typing import NamedTuple

import numpy as np

from landscape_pipe.kernels.primitives.best import Best
from landscape_pipe.kernels.search import in_turn
from landscape_pipe.kernels.search.annealing import Cooling
from landscape_pipe.kernels.search.ordered import Runs
from landscape_pipe.problems.spin_model import SpinModel
from landscape_pipe.sampling.probe import GATHERED_ROUNDING, STIFFEST, Excitations, step_among

SEEN_SPINS = 2000  # in all anneals together ...
MOST_ANNEALS = 8  # ... unless that takes more than so many
SWEEPS = 64  # of each ...
QUENCH_SWEEPS = 2  # ... of which so many at the end are at T = 0
WIDEST_RANGE = 1e12  # of their temperatures
RESOLUTION = 0.1  # excitations within this share of each other are taken together


class Survey(NamedTuple):
    """What the defaults of an optimiser follow from."""

    step: float
    """See `Scales.step`."""
    rounding: float
    """See `Scales.rounding`."""
    excitations: Excitations
    """The uphill flips from the ends of the anneals."""


def survey(problem: SpinModel, rng: np.random.Generator) -> Survey:
    """Anneal a few random states, from their largest ΔE to below the smallest term of the energy.

    Args:
        problem: The couplings and fields.
        rng: For the walkers.

    Returns:
        What they found.
    """
    runs = Runs.start(problem, rng, min(-(-SEEN_SPINS // problem.size), MOST_ANNEALS), first=None)
    hot = np.abs(problem.flip_energies(runs.spins, runs.caches).ravel())
    smallest_term, largest_term = problem.range_of_terms()
    largest = max(hot.max(), largest_term)
    coldest = max(smallest_term / 4, largest / WIDEST_RANGE)
    temperatures = largest * (coldest / largest) ** (np.arange(SWEEPS) / (SWEEPS - 1))
    temperatures[-QUENCH_SWEEPS:] = 0
    best = Best.at(runs.spins, runs.energies, SWEEPS)
    in_turn.anneal(problem, runs, Cooling(temperatures, problem.size, 1.0), best)

    rounding = GATHERED_ROUNDING * max(np.abs(runs.energies).max(), largest)
    if problem.grid:
        rounding = min(rounding, problem.grid / 4)
    cold = problem.flip_energies(runs.spins, runs.caches)
    uphill = cold[cold > rounding]
    stiffness = uphill.min() / STIFFEST if len(uphill) else smallest_term
    excitations = Excitations.of(uphill, 1 / cold.size, RESOLUTION)
    return Survey(float(max(step_among(hot, rounding), stiffness)), float(rounding), excitations)
