"""Single machine operations that Numba has no word for. Kernels use the four names at the end of the file.

Each is a Numba intrinsic: a function that is given the types of the arguments, and returns a signature and
a function that generates LLVM's code for it. LLVM's builder is untyped, hence `Any`.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

declare: Any = intrinsic
"""Turns a function that generates LLVM's code into one that kernels can call."""


def _mask(_: Any, condition: Any) -> Any:
    """Generate `mask`: copy the sign bit into all 64 bits, and hide the result from the optimiser."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        bits = builder.ashr(builder.sext(arguments[0], word), ir.Constant(word, 63))
        # An empty piece of assembly, whose output is the register of its input.
        return builder.asm(ir.FunctionType(word, [word]), "", "=r,0", [bits], side_effect=False)

    return numba.int64(numba.boolean if condition == numba.boolean else numba.int64), generate


def _reinterpret(source: Any, target: Any) -> Any:
    """Make the intrinsic that reads the bits of a value of the type `source` as the type `target`."""

    def typed(_: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), generate

    return declare(typed)


def _widen_vectors(_: Any) -> Any:
    """Generate `widen_vectors`, which only sets an attribute of the function that calls it."""

    def generate(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> None:
        # The `add` of llvmlite's own set refuses attributes that it does not know.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')

    return numba.void(), generate


mask: Callable[[int], int] = declare(_mask)
"""All bits set if the condition is true or a negative integer, else 0.

LLVM cannot see through the result, so it cannot turn its uses back into branches.
"""
widen_vectors: Callable[[], None] = declare(_widen_vectors)
"""Let LLVM use 512-bit registers in the calling kernel, which by default it avoids."""
as_int32: Callable[[float], int] = _reinterpret(numba.float32, numba.int32)
"""The bits of a single-precision number."""
as_float32: Callable[[int], float] = _reinterpret(numba.int32, numba.float32)
"""The single-precision number with these bits."""
