"""How cold a budget will get, by a rough model of an anneal that needs nothing but the size of the problem.

The model is a pilot of a typical glass. Its β is in units of one over the typical |ΔE| at T = ∞, and it takes
the same strides as a real one: 0.6 standard deviations σ of the energy. A large problem needs many of them,
since σ grows as the root of its size.
"""

import math
from typing import NamedTuple

import numpy as np

from landscape_pipe.analyses.density.methods.extent import (
    FIRST_ROUND_SHARE,
    NORMALISING_STEPS,
    Sizing,
)
from landscape_pipe.sampling.annealer import COOLING, HEATING
from landscape_pipe.sampling.pilot import MOST_SWEEPS, Pilot, stride

# The model, which follows the pilots of spin glasses in two and three dimensions
VARIABLES_A_VARIANCE = 6  # at T = ∞, σ² is the size of the problem over this
NARROWING_BETA = 3.0  # σ falls as 1 / cosh²(β / this)
SLOWING_BETA = 1.8  # beyond this, the sweeps that a step needs ...
SLOWING_RATE = 1.8  # ... grow as exp(this · β)
FEWEST_SWEEPS = 2
FROZEN_BETA = 10.0

USEFUL_BETA = 0.25  # a walk that cannot give the thermodynamics even there is not worth making
TAIL_STEPS = 3  # an anneal must go so many steps beyond a temperature to cover its energies

# Vector kernels on bins
FULL_WIDTH_FROM = 30_000  # variables, from which default bins are a step wide; below, width ∝ √size
SWEEPS_A_COUNT = 5
BIN_NOISE = 0.07  # the error of ln g over β · size · width / √counts, as seen on Gaussian lattices
TOLERATED_NOISE = 0.35

# Long walkers
SWEEPS_A_SQUARED_STEP = 10  # in which they diffuse across a range often enough
SLOWEST = 6  # the most by which the cold slows them in the model; `ParQ` has walls for anything worse
OVERSHOOT_STEPS = 5  # by which the energies of an anneal reach beyond their mean at its last temperature


class Reach(NamedTuple):
    """How far a sampler is expected to go, as β in the units of the model."""

    cooling: float
    """The coldest that it gives; infinite if the budget sets no limit, and 0 if it gives nothing."""
    heating: float = math.inf
    """The same for negative temperatures, without the sign."""

    @property
    def is_useful(self) -> bool:
        """Whether any temperature of interest is given."""
        return self.cooling >= USEFUL_BETA


def model_pilot(size: int) -> Pilot:
    """Foresee the temperatures of an anneal, and the sweeps at each.

    Args:
        size: The number of variables.

    Returns:
        A pilot that has gone from T = ∞ until it is frozen.
    """
    hot_spread = math.sqrt(size / VARIABLES_A_VARIANCE)
    betas = [0.0]
    while betas[-1] < FROZEN_BETA:
        spread = hot_spread / math.cosh(betas[-1] / NARROWING_BETA) ** 2
        betas.append(betas[-1] + stride(betas[-1], spread, typical_step=1.0))
    slowing = np.exp(SLOWING_RATE * (np.array(betas) - SLOWING_BETA))
    sweeps = np.rint(np.clip(FEWEST_SWEEPS * slowing, FEWEST_SWEEPS, MOST_SWEEPS)).astype(int)
    return Pilot(None, betas, sweeps.tolist(), ln_z=[0.0] * len(betas))


def of_populations(sizing: Sizing, budget: int) -> tuple[Reach, int]:
    """Foresee how cold populations will get.

    Args:
        sizing: The problem, and the sizes that its populations may have.
        budget: The proposals in all.

    Returns:
        Their reach, and their number of walkers.
    """
    pilot = model_pilot(sizing.problem.size)
    pilots = {COOLING: pilot, HEATING: pilot.first_steps(NORMALISING_STEPS)}
    extent = sizing.fit(pilots, FIRST_ROUND_SHARE * budget)
    steps = extent.steps[COOLING]
    if steps < NORMALISING_STEPS:
        return Reach(0.0), extent.size
    return Reach(math.inf if steps == len(pilot.betas) else coldest_covered(pilot, steps)), extent.size


def through_bins(size: int, budget: int) -> float:
    """Foresee how cold a vector kernel gets before the noise of binning makes ln g unreliable.

    Such a kernel counts all moves of a few states. Where those happen to lie within their bin tilts ln g,
    and the tilts add up over the many bins of a large problem.

    Args:
        size: The number of variables.
        budget: The proposals in all.

    Returns:
        That β; infinite if the noise sets no limit.
    """
    width = min(math.sqrt(size / FULL_WIDTH_FROM), 1)
    counts = budget / (size * SWEEPS_A_COUNT)
    share_of_the_way = TOLERATED_NOISE * math.sqrt(counts) / (BIN_NOISE * size * width) / NARROWING_BETA
    return NARROWING_BETA * math.atanh(share_of_the_way) if share_of_the_way < 1 else math.inf


def coldest_covered(pilot: Pilot, steps: int) -> float:
    """Find the coldest temperature whose energies an anneal covers.

    Args:
        pilot: A real one, or the model.
        steps: How many of its temperatures the anneal follows.

    Returns:
        That |β|, in the pilot's units. It is never 0.
    """
    return abs(pilot.betas[max(steps - 1 - TAIL_STEPS, 1)])


def of_long_walkers(size: int, budget: int) -> Reach:
    """Find the range across which long walkers can make enough trips. They diffuse, so a trip takes length².

    Args:
        size: The number of variables.
        budget: The proposals in all. It is rounded down to a power of two, so that most runs can be extended.

    Returns:
        The last β of the opening anneal on each side. Walkers must keep to the energies between.
    """
    pilot = model_pilot(size)
    slowness = np.minimum(np.array(pilot.sweeps) / FEWEST_SWEEPS, SLOWEST)
    lengths = np.cumsum(np.sqrt(slowness))
    sweeps = 2 ** math.floor(math.log2(max(budget, 1))) / size
    length = math.sqrt(sweeps / SWEEPS_A_SQUARED_STEP)
    heating_steps = NORMALISING_STEPS - TAIL_STEPS
    steps = int(np.searchsorted(lengths, length - heating_steps - 2 * OVERSHOOT_STEPS))
    if steps == len(lengths):
        return Reach(math.inf)
    return Reach(pilot.betas[max(steps, heating_steps)], pilot.betas[heating_steps])
