"""A logarithm for kernels that work in SIMD lanes.

A vector instruction of the CPU does the same to 8 to 64 numbers at once, its "lanes". The compiler vectorises
a loop only if it has no branch and calls no library function, such as the usual logarithm.
"""

import math
from collections.abc import Callable
from typing import cast

import numpy as np

from landscape_pipe.core.intrinsics import as_float32, as_int32
from landscape_pipe.core.jit import I32, inline

# Numba widens every result to 64 bits unless it is cast back, and that would halve the number of lanes.
U32 = cast(Callable[[float], int], np.uint32)
F32 = cast(Callable[[float], float], np.float32)

_MANTISSA_BITS = 23  # of a single-precision number
_SQRT_HALF = 0x3F3504F3  # the bits of √½ in single precision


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
