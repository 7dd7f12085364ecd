"""Eight 64-bit words as one value in compiled code, with the operators of a single word.

LLVM maps it to whatever vector registers the CPU has, so speed does not hang on a loop vectorising.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

WORDS = 8
_VECTOR = ir.VectorType(ir.IntType(64), WORDS)


class _WideType(types.Type):
    def __init__(self) -> None:
        super().__init__("wide")


_WIDE = _WideType()


@register_model(_WideType)
class _WideModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    offset = builder.mul(arguments[1], ir.Constant(ir.IntType(64), WORDS))
    return builder.bitcast(builder.gep(data, [offset]), _VECTOR.as_pointer())


def _get(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8, typ=_VECTOR)

    return _WIDE(array, types.uint64), generate


def _put(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, types.uint64, _WIDE), generate


get: Any = intrinsic(_get)
"""(array, k): the k-th group of words of a contiguous uint64 array."""
put: Any = intrinsic(_put)


def _define(operation: Any, instruction: str) -> None:
    @intrinsic
    def combine(_: Any, left: Any, right: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            a, b = arguments
            if right != _WIDE:  # a single word stands for eight equal ones
                first = ir.Constant(ir.VectorType(ir.IntType(32), WORDS), [0] * WORDS)
                b = builder.insert_element(ir.Constant(_VECTOR, None), b, ir.Constant(ir.IntType(32), 0))
                b = builder.shuffle_vector(b, b, first)
            return getattr(builder, instruction)(a, b)

        return _WIDE(_WIDE, _WIDE if right == _WIDE else types.uint64), generate

    combined: Any = combine

    @overload(operation, jit_options={"forceinline": True})
    def _(left, right):  # type: ignore[no-untyped-def]
        return (lambda left, right: combined(left, right)) if left == _WIDE else None


for _name, _instruction in {
    "add": "add",
    "xor": "xor",
    "and_": "and_",
    "or_": "or_",
    "lshift": "shl",
    "rshift": "lshr",
}.items():
    _define(getattr(operator, _name), _instruction)
