"""The parts of kernels that walk many copies of one spin problem side by side, one in each SIMD lane.

A vector instruction of the CPU does the same to 8 to 64 numbers at once, its "lanes". So spins are stored
over (site, lane), all lanes visit the same site at the same time, and the innermost loop runs over the lanes.
The compiler vectorises that loop only if it has no branch and calls no library function. That is why this
file brings a random generator and a logarithm.
"""

import math
from collections.abc import Callable
from typing import cast

import numpy as np

from landscape_pipe.core.intrinsics import as_float32, as_int32
from landscape_pipe.core.jit import I32, U, inline
from landscape_pipe.problems.spin_model import Couplings

# Numba widens every result to 64 bits unless it is cast back, and that would halve the number of lanes.
U32 = cast(Callable[[float], int], np.uint32)
F32 = cast(Callable[[float], float], np.float32)

LANE_MULTIPLE = 32
"""With a multiple of so many lanes, vector loops leave no remainder to be done one lane at a time."""

_MANTISSA_BITS = 23  # of a single-precision number
_SQRT_HALF = 0x3F3504F3  # the bits of √½ in single precision


@inline
def next_bits(words: tuple[np.ndarray, ...], lane: int) -> int:
    """Advance the SFC32 generator of one lane.

    Args:
        words: The four words of the generators' states, each as an array over the lanes.
        lane: Whose generator to advance.

    Returns:
        32 random bits.
    """
    first, second, third, counter = words
    a, b, c = first[lane], second[lane], third[lane]
    bits = U32(a + b + counter[lane])
    counter[lane] += U32(1)
    first[lane] = b ^ U32(b >> U32(9))
    second[lane] = U32(c + U32(c << U32(3)))
    third[lane] = U32((U32(c << U32(21)) | U32(c >> U32(11))) + bits)
    return bits


@inline
def exponential(bits: int) -> float:
    """Turn random bits into an exponentially distributed number, in operations that vectorise.

    The upper 31 bits make a uniform number u = m · 2^(e − 31), with √½ ≤ m < √2. With z = (m − 1) / (m + 1),
    ln m = 2z + 2z³/3 + 2z⁵/5 + …; the third coefficient is raised a little to stand for the later terms.

    Args:
        bits: 32 random bits.

    Returns:
        −ln u, to within 2e-6.
    """
    word = as_int32(F32(I32(bits >> U32(1))) + F32(0.5))
    exponent = I32(I32(word - I32(_SQRT_HALF)) >> I32(_MANTISSA_BITS))
    mantissa = as_float32(I32(word - I32(exponent << I32(_MANTISSA_BITS))))
    z = (mantissa - F32(1)) / (mantissa + F32(1))
    ln_mantissa = z * (F32(2) + z * z * (F32(2 / 3) + z * z * F32(0.4085)))
    return F32(I32(I32(31) - exponent)) * F32(math.log(2)) - ln_mantissa


@inline
def local_fields(couplings: Couplings, spins: np.ndarray, site: int, local: np.ndarray) -> None:
    """Compute the local field Σ J s + h of one site in every lane.

    Args:
        couplings: J and h.
        spins: ±1 over (site, lane).
        site: Whose field to compute.
        local: Receives the field of each lane.
    """
    starts, neighbours, weights, fields = couplings
    lanes = U(len(local))
    field = fields[site]
    for lane in range(lanes):
        local[lane] = field
    edge, end = U(starts[site]), U(starts[site + U(1)])
    while edge + U(4) <= end:  # four neighbours at a time, so that `local` is read and written less often
        s0, s1 = spins[neighbours[edge]], spins[neighbours[edge + U(1)]]
        s2, s3 = spins[neighbours[edge + U(2)]], spins[neighbours[edge + U(3)]]
        j0, j1, j2, j3 = weights[edge], weights[edge + U(1)], weights[edge + U(2)], weights[edge + U(3)]
        for lane in range(lanes):
            local[lane] += j0 * s0[lane] + j1 * s1[lane] + j2 * s2[lane] + j3 * s3[lane]
        edge += U(4)
    while edge < end:
        s0 = spins[neighbours[edge]]
        j0 = weights[edge]
        for lane in range(lanes):
            local[lane] += j0 * s0[lane]
        edge += U(1)
