"""The SFC64 generator as a tuple of four words, which stays in registers, and draws made from it."""

import math
from typing import TypeVar

import numpy as np

from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.kernels.primitives.simd import Vector

Words = tuple[int, int, int, int]
W = TypeVar("W", int, Vector)
"""One word, or a vector of words for as many generators."""

BUCKET_BITS = 10
# −ln u at the edges of equal buckets of u, so that few acceptance tests need a logarithm.
EDGES = np.concatenate([[np.inf], -np.log(np.arange(1, 2**BUCKET_BITS + 1) / 2**BUCKET_BITS)])


@inline
def load(words: np.ndarray) -> Words:
    """From the array in which a walker keeps it."""
    return words[0], words[1], words[2], words[3]


@inline
def store(rng: Words, words: np.ndarray) -> None:
    """The reverse of `load`."""
    words[0], words[1], words[2], words[3] = rng


@inline
def peek(rng: tuple[W, W, W, W]) -> W:
    """The next 64 random bits."""
    return rng[0] + rng[1] + rng[3]


@inline
def advance(rng: tuple[W, W, W, W]) -> tuple[W, W, W, W]:
    """The generator after those bits."""
    _, b, c, counter = rng
    return b ^ (b >> U(11)), c + (c << U(3)), ((c << U(24)) | (c >> U(40))) + peek(rng), counter + U(1)


@inline
def pick(bits: int, moves: tuple[int, int]) -> tuple[int, int]:
    """A move, from the two halves of `bits`."""
    return ((bits >> U(32)) * U(moves[0])) >> U(32), ((bits & U(0xFFFFFFFF)) * U(moves[1])) >> U(32)


@inline
def coin(rng: Words, one_index: bool) -> tuple[Words, int]:
    """The generator after a step, and 32 bits for that step's acceptance test.

    A move with one index leaves half of its bits unused, and those suffice.
    """
    if one_index:
        return advance(rng), I64(peek(rng) & U(0xFFFFFFFF))
    rng = advance(rng)
    return advance(rng), I64(peek(rng) >> U(32))


@inline
def accept(cost: float, bits: int) -> bool:
    """True with probability min(1, exp(−cost))."""
    bucket = U(bits >> (32 - BUCKET_BITS))
    surely = cost <= EDGES[bucket + U(1)]
    if surely != (cost <= EDGES[bucket]):
        return cost <= -math.log((bits + 1) * 2.0**-32)
    return surely
