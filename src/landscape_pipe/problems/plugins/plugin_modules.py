"""Run a plug-in's file with its helpers, apart from those of any other plug-in and of its earlier versions.

A helper is a file beside the plug-in that it imports. Each version of a plug-in is loaded as a separate
package, in which `import helper` runs the text that this helper had when the instance was made.
"""

import ast
import builtins
import functools
import importlib.util
import sys
import tokenize
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import FunctionType, ModuleType
from typing import NamedTuple

from numba.extending import register_jitable

from landscape_pipe.core.code_identity import PLUGIN_PREFIX
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import digest

INSTALLED_IN = {"site-packages", "dist-packages"}  # folders whose files are not the user's


class _Helpers(NamedTuple):
    """The helpers of one version of a plug-in."""

    folder: Path
    """The plug-in's folder."""
    texts: Mapping[str, str]
    """The text of each helper, by its path from there."""


_helpers_of: dict[str, _Helpers] = {}
"""The helpers of each package that this process has loaded, by its name."""


def read(path: Path) -> str:
    """Read a Python file, in the encoding that it declares.

    Args:
        path: The file.

    Returns:
        Its text.
    """
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (OSError, SyntaxError, UnicodeError) as error:
        raise LandscapeError(f"{path}: cannot be read: {error}") from None


def imported_files(plugin: Path) -> list[Path]:
    """Find the user's files that a plug-in imports, directly or through one another, without running any.

    Args:
        plugin: The plug-in's file.

    Returns:
        The files, without the plug-in itself and installed ones. A package counts with all its files.
    """
    files = [plugin]
    for file in files:  # the list grows as imports are found
        names = set(_imported_names(file)) - sys.stdlib_module_names - {"landscape_pipe"}
        for name in sorted(names):
            files += [found for found in _files_of(name, plugin) if found not in files]
    return files[1:]


def load(path: str, source: str, helpers: Mapping[str, str]) -> ModuleType:
    """Run a plug-in, unless this process has already run the same version of it.

    Args:
        path: Where its file was.
        source: The text of the file.
        helpers: The texts of its helpers, by their paths from its folder.

    Returns:
        The plug-in as a module.
    """
    package = PLUGIN_PREFIX + digest(path, source, helpers)
    _helpers_of[package] = _Helpers(Path(path).parent, helpers)
    return _load(package, path, source)


def _top_level(name: str) -> str:
    """Return the first part of a module's dotted name."""
    top, _, _ = name.partition(".")
    return top


def _imported_names(file: Path) -> Iterator[str]:
    """Yield the top-level name of each absolute import in a file."""
    with suppress(SyntaxError, ValueError):  # reported when the file is run
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (_top_level(alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield _top_level(str(node.module))


def _find(name: str, plugin: Path) -> ModuleSpec | None:
    """Find a module as a script would: a neighbour goes before what is installed, and a mere folder after."""
    neighbour = PathFinder.find_spec(name, [str(plugin.parent)]) if name != plugin.stem else None
    if neighbour and neighbour.origin:
        return neighbour
    try:
        return importlib.util.find_spec(name) or neighbour
    except (ImportError, ValueError):
        return None


def _files_of(name: str, plugin: Path) -> list[Path]:
    """List the Python files of a module or package, unless it is installed or does not exist."""
    spec = _find(name, plugin)
    if not spec:
        return []
    files = []
    for place in map(Path, spec.submodule_search_locations or [str(spec.origin)]):
        if INSTALLED_IN.isdisjoint(place.parts):
            files += sorted(place.rglob("*.py")) or [place]
    return [file for file in files if file.suffix == ".py"]


@functools.cache
def _load(package: str, path: str, source: str) -> ModuleType:
    module = ModuleType(package)
    module.__path__ = []  # makes it a package, whose modules are the helpers
    sys.modules[package] = module
    folder = str(Path(path).parent)
    if folder not in sys.path:
        sys.path.append(folder)  # for compiled neighbours, and those imported by a computed name
    _execute(module, path, source)
    return module


def _execute(module: ModuleType, path: str, source: str) -> None:
    """Run the text of a plug-in or helper in a module, with its `import` statements going to `_import`."""
    redirected_import = functools.partial(_import, _top_level(module.__name__))
    vars(module).update(__file__=path, __builtins__=vars(builtins) | {"__import__": redirected_import})
    exec(compile(source, path, "exec"), vars(module))
    for value in list(vars(module).values()):
        if isinstance(value, FunctionType) and value.__module__ == module.__name__:
            register_jitable(value)  # so that delta and apply can call plain functions


def _import(
    package: str,
    name: str,
    globals: Mapping[str, object] | None = None,
    locals: Mapping[str, object] | None = None,
    fromlist: Sequence[str] = (),
    level: int = 0,
) -> ModuleType:
    """Import a helper from within the plug-in's package, and anything else as `__import__` does."""
    top = _top_level(name)
    is_helper = any(file == f"{top}.py" or file.startswith(f"{top}/") for file in _helpers_of[package].texts)
    if level or not is_helper:
        return builtins.__import__(name, globals, locals, fromlist, level)
    module = builtins.__import__(f"{package}.{name}", globals, locals, fromlist)
    return module if fromlist else sys.modules[f"{package}.{top}"]


class _HelperImporter(MetaPathFinder, Loader):
    """Lets Python import helpers from their texts.

    Numba's disk cache names the module of each function, and imports it on loading, without using it. So any
    other version of a plug-in is served too, as an empty module.
    """

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, helper = name.partition(".")
        if not package.startswith(PLUGIN_PREFIX):
            return None
        if package not in _helpers_of:
            return ModuleSpec(name, self, is_package=True)
        texts = _helpers_of[package].texts
        stem = helper.replace(".", "/")
        file = next((file for file in (f"{stem}/__init__.py", f"{stem}.py") if file in texts), None)
        is_package = any(other.startswith(f"{stem}/") for other in texts)
        if not file and not is_package:
            return None
        return ModuleSpec(name, self, loader_state=file, is_package=is_package)

    def exec_module(self, module: ModuleType) -> None:
        file = module.__spec__.loader_state if module.__spec__ else None
        if file:
            folder, texts = _helpers_of[_top_level(module.__name__)]
            _execute(module, str(folder / file), texts[file])


sys.meta_path.append(_HelperImporter())
