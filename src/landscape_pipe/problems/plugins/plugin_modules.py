"""Run a plug-in's file with its helpers, apart from those of any other plug-in and of its earlier versions.

Each version is a package of its own, in which `import helper` finds the plug-in's own neighbour.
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

from numba.extending import register_jitable

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.identity import digest

PREFIX = "landscape_plugin_"
_texts: dict[str, tuple[Path, Mapping[str, str]]] = {}
"""For each package: its folder, and the texts of its helpers by their paths from there."""


def read(path: Path) -> str:
    """The text of a Python file."""
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (OSError, SyntaxError, UnicodeError) as error:
        raise LandscapeError(f"{path}: cannot be read: {error}") from None


def imported_files(plugin: Path) -> list[Path]:
    """The user's own files that it imports, at any remove. A package counts with all its files."""
    files = [plugin]
    for file in files:
        for name in sorted(set(_imported_names(file)) - sys.stdlib_module_names - {"landscape_pipe"}):
            files += [own for own in _files_of(name, plugin) if own not in files]
    return files[1:]


def _imported_names(file: Path) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # reported when the file is run
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield str(node.module).partition(".")[0]


def _files_of(name: str, plugin: Path) -> list[Path]:
    """As for a script, a neighbour goes before what is installed. A mere folder goes after."""
    near = PathFinder.find_spec(name, [str(plugin.parent)]) if name != plugin.stem else None
    spec = near if near and near.origin else None
    with suppress(ImportError, ValueError):
        spec = spec or importlib.util.find_spec(name) or near
    if not spec:
        return []
    places = [Path(own) for own in spec.submodule_search_locations or [str(spec.origin)]]
    places = [own for own in places if not {"site-packages", "dist-packages"} & set(own.parts)]
    return [file for own in places for file in sorted(own.rglob("*.py")) or [own] if file.suffix == ".py"]


def load(path: str, source: str, helpers: Mapping[str, str]) -> ModuleType:
    """The module of a plug-in, from its text and those of its neighbours."""
    name = PREFIX + digest(path, source, helpers)
    _texts[name] = Path(path).parent, helpers
    return _load(name, path, source)


@functools.cache
def _load(name: str, path: str, source: str) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    module.__path__ = []
    if (folder := str(Path(path).parent)) not in sys.path:
        sys.path.append(folder)  # for compiled neighbours, and those imported by a computed name
    _execute(module, path, source)
    return module


def _execute(module: ModuleType, path: str, source: str) -> None:
    own_import = functools.partial(_import, module.__name__.partition(".")[0])
    vars(module).update(__file__=path, __builtins__=vars(builtins) | {"__import__": own_import})
    exec(compile(source, path, "exec"), vars(module))
    for value in list(vars(module).values()):
        if isinstance(value, FunctionType) and value.__module__ == module.__name__:
            register_jitable(value)  # so that delta and apply can call plain helpers


def _import(
    package: str,
    name: str,
    globals: Mapping[str, object] | None = None,
    locals: Mapping[str, object] | None = None,
    fromlist: Sequence[str] = (),
    level: int = 0,
) -> ModuleType:
    top = name.partition(".")[0]
    if level or not any(Path(own).parts[0] in (top, f"{top}.py") for own in _texts[package][1]):
        return builtins.__import__(name, globals, locals, fromlist, level)
    module = builtins.__import__(f"{package}.{name}", globals, locals, fromlist)
    return module if fromlist else sys.modules[f"{package}.{top}"]


class _Helpers(MetaPathFinder, Loader):
    """Serves helpers from their texts.

    Numba's disk cache names the module of each function, and imports it on loading, without using it. So any
    other version of a plug-in is served too, as an empty module.
    """

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        if not package.startswith(PREFIX):
            return None
        if package not in _texts:
            return ModuleSpec(name, self, is_package=True)
        helpers, stem = _texts[package][1], rest.replace(".", "/")
        file = next((own for own in (f"{stem}/__init__.py", f"{stem}.py") if own in helpers), None)
        is_package = any(own.startswith(f"{stem}/") for own in helpers)
        return (
            ModuleSpec(name, self, loader_state=file, is_package=is_package) if file or is_package else None
        )

    def exec_module(self, module: ModuleType) -> None:
        if module.__spec__ and (file := module.__spec__.loader_state):
            folder, helpers = _texts[module.__name__.partition(".")[0]]
            _execute(module, str(folder / file), helpers[file])


sys.meta_path.append(_Helpers())
