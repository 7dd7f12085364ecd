"""The Metropolis sweep of a `ColorModel`. It goes through the sites in order, and offers each a new colour.

The colour is taken if β ΔE is below its allowance: see `primitives.allowances`. No two walkers share a random
number.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Self, cast

import numpy as np

from landscape_pipe.core.aligned import aligned_zeros
from landscape_pipe.core.intrinsics import widen_vectors
from landscape_pipe.core.jit import U, inline
from landscape_pipe.kernels.populations.base import willingness
from landscape_pipe.kernels.populations.colors.energy import COLOR, Terms, change_of, shifted
from landscape_pipe.kernels.primitives.allowances import PER_VECTOR, draw_allowances
from landscape_pipe.kernels.primitives.lane_values import LANES, read, where, write
from landscape_pipe.kernels.primitives.lanes import F32, U32
from landscape_pipe.kernels.primitives.rng import Generators, advance, load_vectors, peek, store_vectors
from landscape_pipe.kernels.primitives.simd import BITS, put

U16 = cast(Callable[[float], int], np.uint16)


class Chances(NamedTuple):
    """What decides on a move."""

    beta: float
    """In single precision if ΔE is a whole number."""
    ln_willingness: float

    @classmethod
    def at(cls, beta: float, step: float, terms: Terms) -> Self:
        """Prepare for sweeps at one temperature.

        The willingness is at least 1 − 1/q. At T = ∞ one sweep then makes all colours independent.

        Args:
            beta: The inverse temperature in raw units. It may be negative or infinite.
            step: The typical |ΔE| at T = ∞.
            terms: Of the energy.

        Returns:
            The chances.
        """
        real = np.float32 if terms.bonds.weights.dtype == np.int16 else np.float64
        limit = float(np.finfo(real).max)  # since ∞ · 0 is not a number
        willing = max(willingness(beta, step), 1 - 1 / terms.colors)
        return cls(real(min(max(beta, -limit), limit)), F32(math.log(willing)))  # type: ignore[arg-type]


class Draws(NamedTuple):
    """The random numbers of one site, with an entry for each lane."""

    shift_bits: np.ndarray
    shifts: np.ndarray
    """How far round the circle of colours the new one lies."""
    allowance_bits: np.ndarray
    allowances: np.ndarray

    @classmethod
    def empty(cls) -> Self:
        """Make room for the numbers.

        Returns:
            Arrays of zeros.
        """
        return cls(
            shift_bits=aligned_zeros(LANES, np.uint16),
            shifts=aligned_zeros(LANES, COLOR),
            allowance_bits=aligned_zeros(LANES + PER_VECTOR, np.uint32),
            allowances=aligned_zeros(LANES, np.float32),
        )


def sweep(
    terms: Terms, blocks: np.ndarray, words: np.ndarray, sweeps: int, chances: Chances, draws: Draws
) -> None:
    """Sweep all walkers in place.

    Args:
        terms: Of the energy.
        blocks: The colours, over (block, site, lane).
        words: The generators of each block.
        sweeps: How many to make.
        chances: The temperature.
        draws: Scratch.
    """
    widen_vectors()
    for number in range(len(blocks)):
        block = blocks[number]
        rng = load_vectors(words[number])
        for _ in range(sweeps):
            for site in range(U(len(block))):
                rng = _draw_shifts(rng, terms.colors, draws)
                rng = draw_allowances(rng, chances.ln_willingness, draws.allowance_bits, draws.allowances)
                old = read(block, site)
                new = shifted(old, read(draws.shifts, 0), terms.colors)
                cost = chances.beta * change_of(terms, block, site, old, new)
                write(block, site, where(cost < read(draws.allowances, 0), new, old))
        store_vectors(rng, words[number])


@inline
def _fill(rng: Generators, bits: np.ndarray, length: int) -> Generators:
    """Fill an array of this length with random bits. With a constant for the length, the loop unrolls."""
    words = bits.view(np.uint64)
    for k in range(U(length) * U(8 * bits.itemsize) // U(BITS)):
        put(words, k, peek(rng))
        rng = advance(rng)
    return rng


@inline
def _draw_shifts(rng: Generators, colors: int, draws: Draws) -> Generators:
    """Draw shifts from 1 to q − 1.

    Fifteen bits cannot make them exactly equally likely. But the sixteenth chooses the way round the circle,
    so a move is exactly as likely as its reverse, and that is all that detailed balance asks.
    """
    rng = _fill(rng, draws.shift_bits, LANES)
    others = U16(colors - 1)
    for k in range(U(LANES)):
        bits = draws.shift_bits[k]
        skipped = COLOR(U32(U32(bits & 0xFFFE) * U32(others)) >> U32(16))
        draws.shifts[k] = COLOR(skipped + 1) if bits & 1 else COLOR(others - skipped)
    return rng
