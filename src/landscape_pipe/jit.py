"""How kernels are compiled and cached.

Numba's disk cache notices an edit only in the file of the cached function, and processes that add
signatures to one cache index at once can swap them. So each combination of sources, problem, argument
types and CPU is compiled under a name of its own, and edited code simply has a new name.
"""

import functools
import threading
import time
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from landscape_pipe import stopwatch
from landscape_pipe.identity import digest

# Without Numba's runtime (`_nrt`), inner loops do no reference counting on their arrays.
_njit: Any = functools.partial(numba.njit, nogil=True, error_model="numpy", _nrt=False)
_compiled: dict[tuple[Any, ...], Callable[..., Any]] = {}
_lock = threading.Lock()


def inline(function: Callable[..., Any]) -> Any:
    """Mark a function that kernels call in their inner loop. It may not allocate arrays."""
    return _njit(function, forceinline=True)


def reordered(function: Callable[..., Any]) -> Any:
    """Mark a function whose floating-point sums may be reordered, so that they vectorise."""
    return _njit(function, fastmath={"reassoc", "contract"})


def _mask(_: Any, condition: Any) -> Any:
    """All bits set if `condition` is true or a negative integer, else 0.

    LLVM cannot see through the result, so it cannot turn its uses back into branches.
    """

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

    return intrinsic(typed)


def _widen_vectors(_: Any) -> Any:
    """Let LLVM use 512-bit registers in the calling kernel, which by default it avoids."""

    def generate(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> None:
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')

    return numba.void(), generate


widen_vectors: Any = intrinsic(_widen_vectors)
mask: Any = intrinsic(_mask)
as_int32, as_float32 = _reinterpret(numba.float32, numba.int32), _reinterpret(numba.int32, numba.float32)


def run(kernel: Callable[..., Any], *arguments: Any, **bindings: Any) -> Any:
    """Call `kernel`, compiled with `bindings` (inline functions and constants) as its globals."""
    key = (kernel, _outline(arguments), *bindings.items())
    with _lock:
        if key not in _compiled:
            types = tuple(map(numba.typeof, arguments))
            compiled = _specialise(kernel, types, bindings)
            compiled.compile(types)
            _compiled[key] = compiled
    begun = time.perf_counter()
    result = _compiled[key](*arguments)
    stopwatch.add(time.perf_counter() - begun)
    return result


def _outline(value: Any) -> Any:
    """What sets a value's Numba type, found many times faster than that type."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous, value.flags.writeable
    return (type(value), *map(_outline, value)) if isinstance(value, tuple) else type(value)


def _specialise(kernel: Callable[..., Any], types: tuple[Any, ...], bindings: dict[str, Any]) -> Any:
    names = {
        name: f"{value.__module__}.{value.__qualname__}" if callable(value) else value
        for name, value in bindings.items()
    }
    copy = FunctionType(kernel.__code__, kernel.__globals__ | bindings)
    copy.__qualname__ = f"{kernel.__name__}_{digest(_environment(), names, str(types))}"
    return _njit(copy, cache=True)


@functools.cache
def _environment() -> str:
    here = Path(__file__)
    files = [here, *here.parent.glob("problems/*.py"), *here.parent.glob("walkers/*.py")]
    sources = [file.read_text(encoding="utf-8") for file in sorted(files)]
    return digest(sources, numba.__version__, llvm.get_host_cpu_features().flatten())


_environment()  # hash the sources as they are imported, not as they may be edited later
