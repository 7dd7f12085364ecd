"""Describe what a function is made of, so that an edit of a user's code can be noticed.

The description reaches down to the constants and functions that Numba would compile into the function. It
names compiled kernels and the checkpoints of plug-ins, and so decides when these are out of date.
"""

import inspect
from types import FunctionType, ModuleType

import numpy as np

PLUGIN_PREFIX = "landscape_plugin_"
"""The start of the name of each module that is loaded from a plug-in's files."""


def describe(value: object, seen: frozenset[int] = frozenset()) -> object:
    """Turn a function, or data, into nested lists that `identity.digest` can hash.

    Comments do not enter, nor where a file lies, nor the code of installed packages.

    Args:
        value: A function, compiled or not, or any data that a function uses.
        seen: The ids of the objects that `value` is part of. It ends the recursion if one contains itself.

    Returns:
        Lists of numbers, strings and arrays. Anything that is not looked into is the name of its type.
    """
    value = getattr(value, "py_func", value)  # the Python function behind a compiled one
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
    bytecode, names = _bytecode_and_names(value)
    return [bytecode, describe(_values_used(value, names), seen)]


def _bytecode_and_names(function: FunctionType) -> tuple[list[object], set[str]]:
    """Return the bytecode of a function and of those defined inside it, and all names that they look up."""
    bytecode: list[object] = []
    names: set[str] = set()
    codes = [function.__code__]
    for code in codes:  # the list grows as inner functions are found
        codes += [constant for constant in code.co_consts if inspect.iscode(constant)]
        names |= set(code.co_names)
        constants = [describe(constant) for constant in code.co_consts]
        bytecode.append([code.co_code.hex(), code.co_names, constants])
    return bytecode, names


def _values_used(function: FunctionType, names: set[str]) -> list[object]:
    """Return what a function takes from outside: globals, their attributes, its closure and its defaults."""
    used = [function.__globals__[name] for name in sorted(names) if name in function.__globals__]
    opened: set[int] = set()
    for holder in used:  # the list grows, so that `helpers.units.SCALE` is followed to its end
        if id(holder) not in opened and _is_namespace_of_user(holder):
            opened.add(id(holder))
            attributes = vars(holder)
            used += [attributes[name] for name in sorted(names & attributes.keys())]
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    return [*used, *closure, function.__defaults__]


def _is_namespace_of_user(value: object) -> bool:
    """Tell whether a value is a module, a class or a plain object from the user's files."""
    if isinstance(value, FunctionType) or not hasattr(value, "__dict__"):
        return False
    module = value if isinstance(value, ModuleType) else inspect.getmodule(value)
    if getattr(module, "__name__", "").startswith(PLUGIN_PREFIX):
        return True
    file = getattr(module, "__file__", None)
    return bool(file and not _is_installed(file))


def _is_installed(file: str) -> bool:
    return "site-packages" in file
