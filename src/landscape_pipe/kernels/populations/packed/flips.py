"""A Metropolis sweep of 512 walkers in bitwise logic.

A flip is made if a uniform number u is below its chance p. Both are binary fractions. The digits of u are
random bits, so one random vector holds one digit for 512 numbers, and u < p is decided at the first digit
in which they differ. The chance depends only on the rise, of which there are at most seven.

Random bits are the main cost, so each number serves eight walkers: word w of the vector at a site reads the
word of random numbers that belongs to site + w. It also inverts those of their three leading digits that are
set in w, so the eight uses fall in eight different eighths of [0, 1). Every walker still gets a new, uniform
number at every step, so its chain is exact. Without these strata, the walkers that share a number would be
heated and cooled together, which triples the variance of ln g.
"""

import functools
from typing import NamedTuple, Self

import numpy as np

from landscape_pipe.core.aligned import aligned_zeros
from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.kernels.populations.packed.graph import FEW_NEIGHBOURS, MOST_NEIGHBOURS, Graph, broken_in
from landscape_pipe.kernels.primitives.rng import Generators, advance, peek
from landscape_pipe.kernels.primitives.simd import (
    ONES,
    WORDS,
    Vector,
    any_bit,
    get,
    put,
    words_at,
)

LEADING_DIGITS = 3
"""The digits of a random number that choose its eighth of [0, 1). The others are its later digits."""
LATER_DIGITS = 64
EAGER_DIGITS = 12
"""So many later digits are always drawn. Further ones are drawn only while some comparison is tied."""
STRATA = np.where(np.arange(WORDS) >> np.arange(LEADING_DIGITS)[:, None] & 1, ONES, U(0))
"""Over (leading digit, word): all bits set where the word inverts that digit."""


class Chances(NamedTuple):
    """The chance of a flip for each rise, in binary digits."""

    leading: np.ndarray
    """Over (rise, leading digit): a word with all bits set if the digit is 1, else with none."""
    later: np.ndarray
    """For each rise, the later digits in one word, with the first of them in its highest bit."""
    strata: np.ndarray
    """`STRATA`."""

    @classmethod
    @functools.lru_cache(maxsize=1024)  # all populations of an instance pass the same temperatures
    def of(cls, cost: float, willingness: float) -> Self:
        """Work out the digits of willingness · exp(−cost · rise).

        Args:
            cost: |β| times the change of energy for a rise of 1.
            willingness: The chance that a spin is offered its flip at all. It is below 1.

        Returns:
            The chances of the rises from 0 to `MOST_NEIGHBOURS`.
        """
        boltzmann = np.exp(-cost * np.arange(MOST_NEIGHBOURS + 1))
        digits = (boltzmann * (willingness * 2.0**64)).astype(np.uint64)
        shifts = np.arange(63, 63 - LEADING_DIGITS, -1, dtype=np.uint64)
        leading = np.where(digits[:, None] >> shifts & U(1), ONES, U(0))
        return cls(leading, digits << U(LEADING_DIGITS), STRATA)


class Draws(NamedTuple):
    """The random numbers of one sweep: 64 for each site, one in each bit of a word."""

    leading: np.ndarray
    """Over (leading digit, site): that digit of the numbers, inverted."""
    lucky: np.ndarray
    """Over (rise, site): whether the later digits of the numbers are below those of the chance."""
    later: np.ndarray
    """Scratch over (later digit, word), for eight sites at a time."""

    @classmethod
    def empty(cls, sites: int) -> Self:
        """Make room for the numbers of a sweep.

        Args:
            sites: The number of spins.

        Returns:
            Arrays for `draw` to fill.
        """
        length = (sites // WORDS + 2) * WORDS  # whole vectors, since the last site reads seven words on
        return cls(
            leading=aligned_zeros((LEADING_DIGITS, length), np.uint64),
            lucky=aligned_zeros((MOST_NEIGHBOURS + 1, length), np.uint64),
            later=aligned_zeros((LATER_DIGITS, WORDS), np.uint64),
        )


@inline
def draw(rng: Generators, rises: np.ndarray, chances: Chances, draws: Draws) -> Generators:
    """Draw the random numbers of one sweep, and compare their later digits with those of each chance.

    Args:
        rng: Eight random generators.
        rises: Those that can occur.
        chances: To compare with.
        draws: Receives the outcome.

    Returns:
        The generators afterwards.
    """
    later = draws.later
    for vector in range(draws.lucky.shape[1] // WORDS):
        for digit in range(LEADING_DIGITS):
            put(draws.leading[digit], vector, peek(rng))
            rng = advance(rng)
        for digit in range(EAGER_DIGITS):
            put(later, digit, peek(rng))
            rng = advance(rng)
        drawn = EAGER_DIGITS
        for rise in rises:
            below = rng[0] & U(0)  # no bit set
            tied = rng[0] | ONES  # all bits set
            digit = 0
            while digit < EAGER_DIGITS or (digit < LATER_DIGITS and any_bit(tied)):
                if digit == drawn:
                    put(later, digit, peek(rng))
                    rng = advance(rng)
                    drawn += 1
                of_chance = U(I64(chances.later[rise] << U(digit)) >> 63)  # its digit, in every bit
                differs = get(later, digit) ^ of_chance
                below = below | (tied & differs & of_chance)
                tied = tied & (differs ^ ONES)
                digit += 1
            put(draws.lucky[rise], vector, below)
    return rng


@inline
def _accepts(chances: Chances, lucky: np.ndarray, rise: int, site: int, zeros: tuple[Vector, ...]) -> Vector:
    """The walkers whose number is below the chance of a rise. `zeros` says which leading digits are 0."""
    below = words_at(lucky, U(rise) * U(lucky.shape[1]) + site)
    for digit in range(LEADING_DIGITS - 1, -1, -1):  # an earlier digit overrules the later ones unless tied
        of_chance = chances.leading[U(rise), digit]
        below = (zeros[digit] & of_chance) | (below & (zeros[digit] | of_chance))
    return below


@inline
def sweep(graph: Graph, bits: np.ndarray, chances: Chances, draws: Draws, heating: int, length: int) -> None:
    """Offer each spin of one block its flip, in the order of the sites.

    Args:
        graph: The couplings.
        bits: The spins, over (site, word).
        chances: Of each rise.
        draws: New random numbers, from `draw`.
        heating: All bits set at a negative temperature, where whole bonds count as broken. Else 0.
        length: Of the graph's rows, as a constant that the compiler knows.
    """
    lucky = draws.lucky
    stride = U(draws.leading.shape[1])
    for site in range(U(len(bits))):
        spins = get(bits, site)
        degree = graph.degrees[site]
        one = two = three = spins & U(0)  # the walkers in which at least so many bonds are broken
        for bond in range(length):
            broken = broken_in(graph, bits, site, bond) ^ (heating if bond < degree else U(0))
            three = three | (two & broken)
            two = two | (one & broken)
            one = one | broken
        zeros = (
            words_at(draws.leading, site) ^ get(chances.strata, 0),
            words_at(draws.leading, stride + site) ^ get(chances.strata, 1),
            words_at(draws.leading, stride + stride + site) ^ get(chances.strata, 2),
        )
        # Each broken bond lowers the rise by 2, and a number that accepts a rise accepts any lesser one.
        flip = _accepts(chances, lucky, degree, site, zeros)
        flip = flip | (one & _accepts(chances, lucky, max(degree - 2, 0), site, zeros))
        if length > FEW_NEIGHBOURS:
            flip = flip | (two & _accepts(chances, lucky, max(degree - 4, 0), site, zeros))
            flip = flip | (three & _accepts(chances, lucky, 0, site, zeros))
        else:
            flip = flip | (two & _accepts(chances, lucky, 0, site, zeros))
        put(bits, site, spins ^ flip)
