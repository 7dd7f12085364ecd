"""What the three kernels share that anneal a spin problem by going through its sites in order.

- `in_turn` makes one run after another, and pays only for the flips that it makes.
- `lanes` makes 64 side by side, and pays for every neighbour of every site.
- `packed` makes 512 side by side on a ±J lattice, one in each bit.

In the first two, every acceptance rule is put as an allowance: a random energy is drawn, and the flip is made
if ΔE is no larger. For Metropolis it is −T ln u. The numbers u are those of SplitMix64 (Steele, Lea and
Flood 2014), which hashes a counter. So they can be drawn for many sites at once or for many runs at once, and
a run makes the same flips in both kernels.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from landscape_pipe.core.jit import U, inline
from landscape_pipe.kernels.primitives.lanes import F32
from landscape_pipe.problems.spin_model import SpinModel
from landscape_pipe.spaces.base import scramble

SKIP_BITS = 5
"""One in 2⁵ flips that leave the energy unchanged is skipped; else domain walls march in step for ever."""
SKIP_MASK = 2**SKIP_BITS - 1
COUNTER_STEP = 0x9E3779B97F4A7C15  # 2⁶⁴ over the golden ratio


class Runs(NamedTuple):
    """The walkers of many runs, with a row for each."""

    spins: np.ndarray
    caches: np.ndarray
    """See `SpinModel.cache`. Only `in_turn` reads them and keeps them up to date."""
    words: np.ndarray
    """The four words of each run's random generator. Except in `packed`, the first serves as its counter."""
    energies: np.ndarray

    @classmethod
    def start(
        cls, problem: SpinModel, rng: np.random.Generator, count: int, first: np.ndarray | None
    ) -> Self:
        """Make the walkers of new runs, all at once.

        Args:
            problem: What they walk.
            rng: For their states and their generators.
            count: How many to make.
            first: The spins of the first of them, with a row for each. The others begin at random.

        Returns:
            The runs.
        """
        spins = np.where(rng.random((count, problem.size), np.float32) < 0.5, np.int8(1), np.int8(-1))
        if first is not None:
            spins[: len(first)] = first
        caches = problem.cache(spins)
        return cls(spins, caches, rng.bit_generator.random_raw((count, 4)), problem.energies(spins, caches))


@inline
def bits_of_pair(counter: int, pair: int) -> int:
    """Draw the random bits of two sites in one sweep.

    Args:
        counter: The run's, at the start of the sweep.
        pair: k for the sites 2k and 2k + 1.

    Returns:
        64 bits. The lower half is for the first site.
    """
    return scramble(counter + U(pair) * U(COUNTER_STEP))


@inline
def after_sweep(counter: int, size: int) -> int:
    """Use up the random bits of one sweep.

    Args:
        counter: A run's.
        size: The number of sites.

    Returns:
        The counter for its next sweep.
    """
    return counter + U((size + 1) // 2) * U(COUNTER_STEP)


@inline
def scale_allowances(allowed: np.ndarray, temperature: float, q: float, unit: float) -> None:
    """Turn random numbers −ln u into the largest ΔE that Tsallis's rule accepts with each u.

    Args:
        allowed: The numbers, in single precision. They are changed in place.
        temperature: In raw units.
        q: 1 for Metropolis, and −∞ for a threshold.
        unit: How many of the kernel's units make one of raw energy.
    """
    scaled = F32(unit * temperature)
    if q == -math.inf:
        for k in range(U(len(allowed))):
            allowed[k] = scaled
    elif q == 1:
        for k in range(U(len(allowed))):
            allowed[k] *= scaled
    else:
        scale = scaled * (2 - q if q < 2 else 1) / (1 - q)
        for k in range(U(len(allowed))):
            allowed[k] = -scale * math.expm1((q - 1) * allowed[k])
