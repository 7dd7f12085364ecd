"""The SFC64 random generator as a tuple of four words, which stays in registers, and draws made from it.

A kernel calls `load` once, passes the tuple along, and ends with `store`. `peek` reads the next bits without
using them up, and `advance` moves on. So a kernel can look at a move, find that its tables are too small,
and return with the generator untouched.
"""

import math
from typing import TypeVar

import numpy as np

from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.kernels.primitives.simd import Vector, get, put

Words = tuple[int, int, int, int]
"""The state of one generator."""
Generators = tuple[Vector, Vector, Vector, Vector]
"""The states of eight generators, which advance together."""
W = TypeVar("W", int, Vector)

LOWER_HALF = 0xFFFFFFFF
BUCKET_BITS = 10
EDGES = np.concatenate([[np.inf], -np.log(np.arange(1, 2**BUCKET_BITS + 1) / 2**BUCKET_BITS)])
"""−ln u at the edges of equal buckets of u, so that few acceptance tests need a logarithm."""


@inline
def load(words: np.ndarray) -> Words:
    """Take a generator out of the array in which a walker keeps it.

    Args:
        words: Its four words.

    Returns:
        The generator.
    """
    return words[0], words[1], words[2], words[3]


@inline
def store(rng: Words, words: np.ndarray) -> None:
    """Put a generator back in its array.

    Args:
        rng: The generator.
        words: Receives its four words.
    """
    words[0], words[1], words[2], words[3] = rng


@inline
def load_vectors(words: np.ndarray) -> Generators:
    """Take eight generators out of their array.

    Args:
        words: Over (word, generator).

    Returns:
        The generators.
    """
    return get(words, 0), get(words, 1), get(words, 2), get(words, 3)


@inline
def store_vectors(rng: Generators, words: np.ndarray) -> None:
    """Put eight generators back in their array.

    Args:
        rng: The generators.
        words: Receives them, over (word, generator).
    """
    for k in range(4):
        put(words, k, rng[k])


@inline
def peek(rng: tuple[W, W, W, W]) -> W:
    """Read the next random bits, without using them up.

    Args:
        rng: One generator, or eight.

    Returns:
        64 bits of each.
    """
    return rng[0] + rng[1] + rng[3]


@inline
def advance(rng: tuple[W, W, W, W]) -> tuple[W, W, W, W]:
    """Use up the bits that `peek` gives.

    Args:
        rng: One generator, or eight.

    Returns:
        Their next state.
    """
    _, b, c, counter = rng
    return b ^ (b >> U(11)), c + (c << U(3)), ((c << U(24)) | (c >> U(40))) + peek(rng), counter + U(1)


@inline
def fraction(bits: int) -> float:
    """Make a uniform random number.

    Args:
        bits: 64 random bits, of which the upper 53 are used.

    Returns:
        A number in [0, 1).
    """
    return I64(bits >> U(11)) * 2.0**-53


@inline
def pick(bits: int, moves: tuple[int, int]) -> tuple[int, int]:
    """Choose a move uniformly.

    Args:
        bits: 64 random bits.
        moves: How many values each of the two indices has.

    Returns:
        The index a, from the upper half of the bits, and b, from the lower half.
    """
    return ((bits >> U(32)) * U(moves[0])) >> U(32), ((bits & U(LOWER_HALF)) * U(moves[1])) >> U(32)


@inline
def coin(rng: Words, one_index: bool) -> tuple[Words, int]:
    """Use up the bits from which a move was picked, and draw those that decide on it.

    Args:
        rng: The generator, as it was for `pick`.
        one_index: Whether b is always 0. Half of the move's bits are then unused, and those suffice.

    Returns:
        The generator after the step, and 32 bits for `accept`.
    """
    if one_index:
        return advance(rng), I64(peek(rng) & U(LOWER_HALF))
    rng = advance(rng)
    return advance(rng), I64(peek(rng) >> U(32))


@inline
def accept(cost: float, bits: int) -> bool:
    """Make the Metropolis test cost ≤ −ln u. The logarithm is taken only if u's bucket leaves it open.

    Args:
        cost: −ln of the ratio of the weights, such as β ΔE.
        bits: 32 random bits, which make u.

    Returns:
        True with the probability min(1, exp(−cost)).
    """
    bucket = U(bits >> (32 - BUCKET_BITS))
    surely = cost <= EDGES[bucket + U(1)]
    possibly = cost <= EDGES[bucket]
    if surely != possibly:
        return cost <= -math.log((bits + 1) * 2.0**-32)
    return surely
