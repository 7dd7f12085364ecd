"""How kernels are compiled and cached.

A kernel is a plain function that is written once for all problems. Where it needs a problem's `delta` or a
method's rule, it names a placeholder among its globals, and `compiled` puts the real function there.

Numba's disk cache notices an edit only in the file of the cached function, and processes that add
signatures to one cache index at once can swap them. So each combination of sources, problem, argument
types and CPU is compiled under a name of its own, and edited code simply has a new name.
"""

import functools
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import ParamSpec, TypeVar, cast

import llvmlite.binding as llvm
import numba
import numpy as np

from landscape_pipe.core import stopwatch
from landscape_pipe.core.code_identity import describe
from landscape_pipe.core.identity import digest

P = ParamSpec("P")
R = TypeVar("R")
Function = Callable[..., object]
Binding = Function | int | bool
"""What a placeholder can stand for: an inline function, or a constant that the compiler folds."""

U = cast(Callable[[float], int], np.uint64)
"""Makes an index unsigned, which spares Numba its test for negative ones."""
I32 = cast(Callable[[float], int], np.int32)
I64 = cast(Callable[[float], int], np.int64)

# Without Numba's runtime (`_nrt`), inner loops do no reference counting on their arrays.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_PACKAGE = Path(__file__).parents[1]
_entry_points: dict[Hashable, Function] = {}
_lock = threading.Lock()


def _njit(function: Callable[P, R], **options: object) -> Callable[P, R]:
    return cast(Callable, numba.njit)(function, **_OPTIONS, **options)


def inline(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a function that kernels call in their inner loop. It may not allocate arrays."""
    _source(function.__code__.co_filename)
    return _njit(function, forceinline=True)


def reordered(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a function whose floating-point sums may be reordered, so that they vectorise."""
    return _njit(function, fastmath={"reassoc", "contract"})


def composed(template: Callable[P, R], version: str = "", **bindings: Binding) -> Callable[P, R]:
    """An inline copy of `template` with its placeholders filled. `version` tells apart code from outside."""
    return inline(_filled(template, bindings, version))


def compiled(kernel: Callable[P, R], **bindings: Binding) -> Callable[P, R]:
    """`kernel` as machine code, with `bindings` in the place of its globals of those names."""

    def call(*arguments: P.args, **_: P.kwargs) -> R:
        key = (kernel, _outline(arguments), *bindings.items())
        with _lock:
            if key not in _entry_points:
                types = tuple(map(numba.typeof, arguments))
                begun, cpu = time.perf_counter(), time.thread_time()
                function = _filled(kernel, bindings, f"{_environment()} {types}")
                dispatcher = _njit(function)
                with suppress(
                    RuntimeError
                ):  # neither the package's folder nor the user's home can be written
                    dispatcher.enable_caching()  # type: ignore[attr-defined]
                dispatcher.compile(types)  # type: ignore[attr-defined]
                _entry_points[key] = dispatcher.overloads[types].entry_point  # type: ignore[attr-defined]
                stopwatch.add(time.perf_counter() - begun, "compiling")
                stopwatch.add(time.thread_time() - cpu, "compiling cpu")
        begun = time.perf_counter()
        result = _entry_points[key](*arguments)
        stopwatch.add(time.perf_counter() - begun)
        return cast(R, result)

    return call


def _outline(value: object) -> object:
    """What sets a value's Numba type, found many times faster than that type."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous, value.flags.writeable
    return (type(value), *map(_outline, value)) if isinstance(value, tuple) else type(value)


def _filled(template: Callable[P, R], bindings: dict[str, Binding], version: str) -> Callable[P, R]:
    names = {name: _identity(value) if callable(value) else value for name, value in bindings.items()}
    copy = FunctionType(template.__code__, template.__globals__ | bindings, closure=template.__closure__)
    copy.__qualname__ = f"{template.__name__}_{digest(_identity(template), names, version)}"
    return copy


def _identity(function: Function) -> list[object]:
    """Its name, with its closure and the text of its file if that is ours, and else all that it uses."""
    plain = getattr(function, "py_func", function)
    file, cells = plain.__code__.co_filename, [cell.cell_contents for cell in plain.__closure__ or ()]
    own = Path(file).is_relative_to(_PACKAGE)
    return [function.__qualname__, [_source(file), describe(cells)] if own else describe(plain)]


@functools.cache
def _source(file: str) -> str:
    """Taken when the file is imported, since it may be edited later."""
    return digest(Path(file).read_text(encoding="utf-8")) if Path(file).is_file() else ""


@functools.cache
def _environment() -> str:
    """All that a kernel may call without being bound to it."""
    here = Path(__file__)
    files = [here, here.with_name("intrinsics.py")]
    files += [file for name in ("spaces", "problems", "kernels") for file in _PACKAGE.glob(f"{name}/**/*.py")]
    sources = [_source(str(file)) for file in sorted(files)]
    return digest(sources, numba.__version__, llvm.get_host_cpu_features().flatten())


_environment()
