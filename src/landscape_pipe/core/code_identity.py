"""What a function is made of, down to the constants and functions that Numba would compile into it."""

import inspect
from types import FunctionType, ModuleType

import numpy as np


def describe(value: object, seen: frozenset[int] = frozenset()) -> object:
    """For `identity.digest`. Comments, and where a file lies, do not enter. Nor does installed code."""
    value = getattr(value, "py_func", value)
    if isinstance(value, np.ndarray | np.generic | int | float | str | None):
        return value
    if id(value) in seen:
        return type(value).__name__
    seen |= {id(value)}
    if isinstance(value, tuple | list):
        return [describe(item, seen) for item in value]
    if isinstance(value, dict):
        return describe([(repr(key), item) for key, item in value.items()], seen)
    if not isinstance(value, FunctionType) or _is_installed(value.__code__.co_filename):
        return type(value).__name__
    codes, names, parts = [value.__code__], set(), []
    for code in codes:
        codes += [constant for constant in code.co_consts if inspect.iscode(constant)]
        names |= set(code.co_names)
        parts.append([code.co_code.hex(), code.co_names, [describe(c) for c in code.co_consts]])
    used = [value.__globals__[name] for name in sorted(names) if name in value.__globals__]
    opened: set[int] = set()
    for holder in used:
        if id(holder) not in opened and _has_own_attributes(holder):
            opened.add(id(holder))
            used += [vars(holder)[name] for name in sorted(names & vars(holder).keys())]
    used += [*(cell.cell_contents for cell in value.__closure__ or ()), value.__defaults__]
    return [parts, describe(used, seen)]


def _has_own_attributes(value: object) -> bool:
    """Whether it is a module, class or plain object from the user's files."""
    if isinstance(value, FunctionType) or not hasattr(value, "__dict__"):
        return False
    module = value if isinstance(value, ModuleType) else inspect.getmodule(value)
    name, file = getattr(module, "__name__", ""), getattr(module, "__file__", None)
    return name.startswith("landscape_plugin_") or bool(file and not _is_installed(file))


def _is_installed(file: str) -> bool:
    return "site-packages" in file
