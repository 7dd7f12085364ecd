"""Single machine operations that Numba has no word for. LLVM's builder is untyped, hence `Any`."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

declare: Any = intrinsic
"""Turns a function that generates LLVM's code into one that kernels can call."""


def _mask(_: Any, condition: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        bits = builder.ashr(builder.sext(arguments[0], word), ir.Constant(word, 63))
        return builder.asm(ir.FunctionType(word, [word]), "", "=r,0", [bits], side_effect=False)

    return numba.int64(numba.boolean if condition == numba.boolean else numba.int64), generate


def _reinterpret(source: Any, target: Any) -> Any:
    def typed(_: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), generate

    return declare(typed)


def _widen_vectors(_: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> None:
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
