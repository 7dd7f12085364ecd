"""Eight 64-bit words as one value in compiled code, with the operators of a single word.

LLVM maps it to whatever vector registers the CPU has, so speed does not hang on a loop vectorising.
The intrinsics talk to LLVM's untyped builder, hence `Any`.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from landscape_pipe.core.intrinsics import declare
from landscape_pipe.core.jit import U, inline

WORDS = 8
"""The 64-bit words in a vector."""
BITS = 64 * WORDS
ONES = U(2**64 - 1)
"""A word with all bits set. `x ^ ONES` inverts x."""
_LLVM_VECTOR = ir.VectorType(ir.IntType(64), WORDS)


class Vector(Protocol):
    """`WORDS` words. It exists in compiled code only. A single word on the right stands for equal ones."""

    def __add__(self, other: "Vector | int") -> "Vector": ...
    def __xor__(self, other: "Vector | int") -> "Vector": ...
    def __and__(self, other: "Vector | int") -> "Vector": ...
    def __or__(self, other: "Vector | int") -> "Vector": ...
    def __lshift__(self, other: int) -> "Vector": ...
    def __rshift__(self, other: int) -> "Vector": ...


class _VectorType(types.Type):
    """The type of a `Vector` for Numba."""

    def __init__(self) -> None:
        super().__init__("vector")


_VECTOR = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    """Tells Numba that such a value is one vector of LLVM."""

    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _LLVM_VECTOR)


# An intrinsic takes the types of its arguments. It returns its signature, and a function that generates code.


def _address(context: Any, builder: Any, signature: Any, arguments: Any, stride: int) -> Any:
    """For the arguments (array, k), a pointer to the vector that begins at word k · stride."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    offset = builder.mul(arguments[1], ir.Constant(ir.IntType(64), stride))
    return builder.bitcast(builder.gep(data, [offset]), _LLVM_VECTOR.as_pointer())


def _loader(stride: int) -> Any:
    """An intrinsic (array, k) that reads the vector which begins at word k · stride."""

    def load(_: Any, array: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address = _address(context, builder, signature, arguments, stride)
            return builder.load(address, align=8, typ=_LLVM_VECTOR)

        return _VECTOR(array, types.uint64), generate

    return declare(load)


def _put(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, WORDS), align=8)

    return types.void(array, types.uint64, _VECTOR), generate


def _any_bit(_: Any, value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        whole = ir.IntType(64 * WORDS)
        return builder.icmp_unsigned("!=", builder.bitcast(arguments[0], whole), ir.Constant(whole, 0))

    return types.boolean(_VECTOR), generate


get: Callable[[np.ndarray, int], Vector] = _loader(WORDS)
"""`get(array, k)` reads the k-th vector of a contiguous uint64 array, whatever the array's shape."""
put: Callable[[np.ndarray, int, Vector], None] = declare(_put)
"""`put(array, k, vector)` writes the k-th vector."""
words_at: Callable[[np.ndarray, int], Vector] = _loader(1)
"""`words_at(array, k)` reads the vector that begins at the k-th word."""
any_bit: Callable[[Vector], bool] = declare(_any_bit)
"""`any_bit(vector)` tells whether any of its bits is set."""


@inline
def add_three(a: Vector, b: Vector, c: Vector) -> tuple[Vector, Vector]:
    """Add three vectors bit by bit, as 512 full adders.

    Args:
        a: The first.
        b: The second.
        c: The third.

    Returns:
        The low digit of each sum, and its carry, which is set where at least two of the three bits are.
    """
    return a ^ b ^ c, (a & b) | (c & (a | b))


def copy_bits(rows: np.ndarray, before: np.ndarray, parents: np.ndarray, places: np.ndarray) -> None:
    """Copy walkers whose spins are bits. Walker k is bit k % 64 in row k // 64. This is a kernel.

    Args:
        rows: Words over (row, site), in which walkers are overwritten.
        before: A copy of them, from which they are read.
        parents: The walkers to copy from.
        places: For each parent, the walker to overwrite.
    """
    for k in range(len(places)):
        source = before[parents[k] // 64]
        target = rows[places[k] // 64]
        from_bit, to_bit = U(parents[k] % 64), U(places[k] % 64)
        for site in range(U(len(target))):
            differs = ((source[site] >> from_bit) ^ (target[site] >> to_bit)) & U(1)
            target[site] ^= differs << to_bit


def _define(operation: Any, instruction: str) -> None:
    """Let one of Python's operators stand for an instruction of LLVM, if its left side is a vector."""

    @intrinsic
    def combine(_: Any, left: Any, right: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            a, b = arguments
            if right != _VECTOR:  # a single word stands for eight equal ones
                first = ir.Constant(ir.VectorType(ir.IntType(32), WORDS), [0] * WORDS)
                b = builder.insert_element(ir.Constant(_LLVM_VECTOR, None), b, ir.Constant(ir.IntType(32), 0))
                b = builder.shuffle_vector(b, b, first)
            return getattr(builder, instruction)(a, b)

        return _VECTOR(_VECTOR, _VECTOR if right == _VECTOR else types.uint64), generate

    combined: Any = combine

    @overload(operation, jit_options={"forceinline": True})
    def _(left, right):  # type: ignore[no-untyped-def]
        return (lambda left, right: combined(left, right)) if left == _VECTOR else None


_define(operator.add, "add")
_define(operator.xor, "xor")
_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.lshift, "shl")
_define(operator.rshift, "lshr")
