"""The kind whose energy comes from a user's Python file."""

import ast
import tokenize
from contextlib import suppress
from pathlib import Path
from typing import cast

from pydantic import Field, JsonValue

from landscape_pipe.errors import LandscapeError
from landscape_pipe.identity import digest
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.kind import Kind, Source, sha256
from landscape_pipe.problems.plugin import Plugin
from landscape_pipe.sections import ExistingFile


class Custom(Kind):
    """A plug-in: `module` defines the functions that docs/own-problems.md lists."""

    module: ExistingFile
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    sources, smallest, suffix = ("size", "file", "nothing"), 1, ".txt"
    is_plugin = True

    @property
    def systems(self) -> dict[str, Source]:
        stem = self.module.stem
        if self.file:
            return super().systems
        return {f"{stem} {size}": size for size in self.size} if self.size else {stem: None}

    def make(self, source: Source, seed: int, index: int) -> Instance:
        """The file's text travels with the instance."""
        arguments = dict(self.parameters)
        if source is not None:
            arguments |= {"file": str(source)} if isinstance(source, Path) else {"size": source}
        try:
            with tokenize.open(self.module) as file:
                text = file.read()
        except (OSError, SyntaxError, UnicodeError) as error:
            raise LandscapeError(f"{self.module}: cannot be read: {error}") from None
        path, stream = str(self.module), digest(seed, self.parameters, arguments.get("size"), index)
        built = Plugin(path, text, arguments, stream)
        plugin: JsonValue = {
            "path": path,
            "source": text,
            "arguments": arguments,
            "stream": stream,
            "checksum": built.checksum,
        }
        options = {"plugin": plugin, "version": digest(built.checksum, built.code_digest())}
        return Instance(self.kind, built.size, {}, options, index, size=source if type(source) is int else 0)

    @staticmethod
    def build(instance: Instance) -> Plugin:
        return Plugin(**cast(dict, instance.options["plugin"]))

    @staticmethod
    def identity(options: dict[str, JsonValue]) -> JsonValue:
        """Its code and data, wherever its file lies."""
        return options["version"]

    def settings(self) -> dict[str, JsonValue]:
        """With the module go the neighbouring files that it imports."""
        files = [self.module]
        for file in files:
            with suppress(SyntaxError, ValueError):  # reported when the module is run
                for node in ast.walk(ast.parse(file.read_bytes())):
                    names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
                    names += [node.module or ""] if isinstance(node, ast.ImportFrom) else []
                    near = (self.module.parent / f"{name.replace('.', '/')}.py" for name in names)
                    files += [path for path in near if path.is_file() and path not in files]
        return super().settings() | {"module": {file.name: sha256(file) for file in files}}
