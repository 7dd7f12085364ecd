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
import numba.cpython.hashing  # gives LLVM the symbols that cached code needs for `hash`
import numpy as np
from numba._dispatcher import compute_fingerprint
from numba.core import entrypoints
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys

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
"""Keeps a sum in 32 bits. Numba would widen it to 64, and a vector would then hold half as many."""
I64 = cast(Callable[[float], int], np.int64)
"""Makes a number signed again, for arithmetic that may go below zero."""

# Without Numba's runtime (`_nrt`), inner loops do no reference counting on their arrays.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_PACKAGE = Path(__file__).parents[1]
_KERNEL_FOLDERS = ("spaces", "problems", "kernels")  # an edit in any of them compiles all kernels anew
_entry_points: dict[Hashable, Function] = {}
"""The machine code that this process has loaded, by kernel, types of the arguments and bindings."""
_lock = threading.Lock()


def inline(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a function that kernels call in their inner loop.

    Args:
        function: Code that Numba can compile. It may not allocate arrays.

    Returns:
        The function as Numba's, which is inlined wherever a kernel calls it.
    """
    _source_digest(function.__code__.co_filename)  # now, while the file still has the text that was imported
    return _njit(function, forceinline=True)


def reordered(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a function whose floating-point sums may be reordered, so that they vectorise.

    Args:
        function: Code that Numba can compile. It may not allocate arrays, nor take powers: Numba compiles
            `**` once in a process, as its first user asks, so the last digits would depend on who that was.

    Returns:
        The function as Numba's. The last digits of its results may depend on the type of CPU.
    """
    return _njit(function, fastmath={"reassoc", "contract"})


def composed(template: Callable[P, R], version: str = "", **bindings: Binding) -> Callable[P, R]:
    """Fill the placeholders of a function that kernels call in their inner loop.

    Args:
        template: A plain function that names placeholders among its globals.
        version: Tells apart versions of code from outside the package, such as a plug-in's.
        **bindings: What each placeholder stands for.

    Returns:
        A filled copy of the template, marked as `inline`.
    """
    return inline(_filled(template, bindings, version))


def compiled(kernel: Callable[P, R], **bindings: Binding) -> Callable[P, R]:
    """Turn a kernel into machine code that Python can call.

    Args:
        kernel: A plain function, which may name placeholders among its globals.
        **bindings: What each placeholder stands for.

    Returns:
        A function that takes the kernel's arguments by position. The first call with new types of arguments
        compiles the kernel, or loads it from the disk. The `stopwatch` counts the time of each call.
    """
    return with_first(kernel, (), **bindings)


def with_first(kernel: Callable[..., R], first: tuple, **bindings: Binding) -> Callable[..., R]:
    """Do as `compiled`, and fix the first arguments, so that short calls need not look at their types again.

    Args:
        kernel: A plain function, which may name placeholders among its globals.
        first: Its first arguments.
        **bindings: What each placeholder stands for.

    Returns:
        A function that takes the other arguments by position.
    """
    same_in_all_calls = (kernel, _type_key(first), *bindings.items())

    def call(*rest: object) -> R:
        key = (same_in_all_calls, _type_key(rest))
        entry_point = _entry_points.get(key)
        if entry_point is None:
            with _lock:
                if key not in _entry_points:  # unless another thread has just compiled it
                    _entry_points[key] = _compile(kernel, bindings, first + rest)
                entry_point = _entry_points[key]
        begun = time.perf_counter()
        result = entry_point(*first, *rest)
        stopwatch.add(time.perf_counter() - begun)
        return cast(R, result)

    return call


def _njit(function: Callable[P, R], **options: object) -> Callable[P, R]:
    return cast(Callable, numba.njit)(function, **_OPTIONS, **options)


def _compile(kernel: Function, bindings: dict[str, Binding], arguments: tuple) -> Function:
    """Compile a kernel for the types of these arguments, or load it from the disk, and return its entry."""
    types = tuple(map(numba.typeof, arguments))
    begun = time.perf_counter()
    begun_cpu = time.thread_time()
    dispatcher = _through_the_cache(_filled(kernel, bindings, f"{_environment()} {types}"), types)
    stopwatch.add(time.perf_counter() - begun, "compiling")
    stopwatch.add(time.thread_time() - begun_cpu, "compiling cpu")
    return dispatcher.overloads[types].entry_point  # type: ignore[attr-defined]


def _through_the_cache(function: Function, types: tuple) -> Dispatcher:
    """Load a function's machine code from Numba's cache on disk, or compile it and try to save it there.

    The cache only saves time, so none of its faults may end a run.
    """
    # These errors come from a cache without a folder to write to, or on a full disk.
    with suppress(RuntimeError, OSError):
        cached = cast(Dispatcher, _njit(function))
        cached.enable_caching()
        try:
            _load_if_saved(cached, types)
            cached.compile(types)
        except Exception:  # reading a damaged file can raise almost anything
            if cached.signatures:  # only the saving has failed
                return cached
            if cached.stats.cache_misses:  # the cache was read, and the fault is the function's
                raise
            cached.recompile()  # empties this function's cache, so that the next line replaces the file
            cached.compile(types)
        return cached
    uncached = cast(Dispatcher, _njit(function))
    uncached.compile(types)
    return uncached


@global_compiler_lock
def _load_if_saved(cached: Dispatcher, types: tuple) -> None:
    """Give a function its saved machine code, if there is any.

    `compile` would do that too, but only after importing all that Numba needs to compile, which takes 0.1 s.
    Saved code needs just the symbols of Numba's runtime and of its extensions.
    """
    rtsys.initialize(cached.targetctx)
    entrypoints.init_all()
    if saved := cached._cache._load_overload(types, cached.targetctx):  # type: ignore[attr-defined]
        cached.add_overload(saved)


def _type_key(arguments: tuple) -> Hashable:
    """Return what sets the Numba types of arguments. This is many times faster than finding those types."""
    try:
        return compute_fingerprint(arguments)
    except NotImplementedError:  # for a rare kind of value, such as a text among a plug-in's data
        return numba.typeof(arguments)


def _filled(template: Callable[P, R], bindings: dict[str, Binding], version: str) -> Callable[P, R]:
    """Copy a function with the bindings among its globals, under a name that depends on all its code."""
    bound = {name: _identity(value) if callable(value) else value for name, value in bindings.items()}
    copy = FunctionType(template.__code__, template.__globals__ | bindings, closure=template.__closure__)
    copy.__qualname__ = f"{template.__name__}_{digest(_identity(template), bound, version)}"
    return copy


def _identity(function: Function) -> list[object]:
    """Return values that change whenever a function's code does.

    For a function of this package they are its name, the text of its file and its closure. For any other
    they are its name and all that it uses.
    """
    plain = getattr(function, "py_func", function)
    file = plain.__code__.co_filename
    if not Path(file).is_relative_to(_PACKAGE):
        return [function.__qualname__, describe(plain)]
    closure = [cell.cell_contents for cell in plain.__closure__ or ()]
    return [function.__qualname__, [_source_digest(file), describe(closure)]]


@functools.cache
def _source_digest(file: str) -> str:
    """Hash the text of a file. The first answer is kept, since the file may be edited while we run."""
    path = Path(file)
    return digest(path.read_text(encoding="utf-8")) if path.is_file() else ""


@functools.cache
def _environment() -> str:
    """Hash all code that a kernel may call without being bound to it, with Numba's version and the CPU."""
    here = Path(__file__)
    files = [here, here.with_name("intrinsics.py")]
    for folder in _KERNEL_FOLDERS:
        files += _PACKAGE.glob(f"{folder}/**/*.py")
    sources = [_source_digest(str(file)) for file in sorted(files)]
    return digest(sources, numba.__version__, llvm.get_host_cpu_features().flatten())


_environment()  # at import, so that it describes the code that this process runs
