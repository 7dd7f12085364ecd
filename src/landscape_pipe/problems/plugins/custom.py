"""The kind whose energy comes from a user's Python file."""

import os
from typing import cast

from pydantic import Field, JsonValue

from landscape_pipe.core.identity import digest
from landscape_pipe.core.sections import ExistingFile
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.kind import Kind, Source, sha256
from landscape_pipe.problems.plugins import plugin_modules
from landscape_pipe.problems.plugins.plugin import Plugin


class Custom(Kind):
    """A plug-in: `module` defines the functions that docs/own-problems.md lists."""

    module: ExistingFile
    """The Python file of the plug-in."""
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    """Further keywords for its `setup`."""
    sources, smallest, suffix = ("size", "file", "nothing"), 1, ".txt"
    is_plugin = True

    @property
    def systems(self) -> dict[str, Source]:
        stem = self.module.stem
        if self.file:
            return super().systems
        return {f"{stem} {size}": size for size in self.size} if self.size else {stem: None}

    def make(self, source: Source, seed: int, index: int) -> Instance:
        """The texts of the file and of its neighbours travel with the instance."""
        arguments = dict(self.parameters)
        if source is not None:
            arguments |= {"file": str(source[0])} if isinstance(source, tuple) else {"size": source}
        text, folder = plugin_modules.read(self.module), self.module.parent
        near = (file for file in plugin_modules.imported_files(self.module) if file.is_relative_to(folder))
        helpers = {file.relative_to(folder).as_posix(): plugin_modules.read(file) for file in near}
        path, stream = str(self.module), digest(seed, self.parameters, arguments.get("size"), index)
        built = Plugin(path, text, arguments, stream, helpers=helpers)
        plugin: JsonValue = {
            "path": path,
            "source": text,
            "arguments": arguments,
            "stream": stream,
            "helpers": dict(helpers),
            "checksum": built.checksum,
        }
        options = {"plugin": plugin, "version": digest(built.checksum, built.code_digest())}
        reading = f"read by {self.module.name}: {built.size:,} variables" * (
            "file" in arguments and bool(self.file)
        )
        size = source if type(source) is int else 0
        return Instance(self.kind, built.size, {}, options, index, size=size, reading=reading)

    @staticmethod
    def build(instance: Instance) -> Plugin:
        return Plugin(**cast(dict, instance.options["plugin"]))

    @staticmethod
    def identity(options: dict[str, JsonValue]) -> JsonValue:
        """Its code and data, wherever its file lies."""
        return options["version"]

    def settings(self) -> dict[str, JsonValue]:
        """With the module go the files that it imports."""
        files = [self.module, *plugin_modules.imported_files(self.module)]
        return super().settings() | {
            "module": {os.path.relpath(f, self.module.parent): sha256(f) for f in files}
        }

    @property
    def places(self) -> list[str]:
        """Its `setup` runs again on every worker, and may open files by their paths."""
        return [str(path) for path in (self.module, *(self.file or ()))]
