"""Names that a config can use, and the code behind each."""

from collections.abc import Iterator, Mapping
from typing import TypeVar, cast

from landscape_pipe.core.imports import import_module

T = TypeVar("T")


class Registry(Mapping[str, T]):
    """A read-only dict from names to objects, which imports an object's file when it is first asked for.

    Args:
        package: The package in which the files lie, such as "landscape_pipe.formats".
        entries: For each name, where its object is, as "file:Object". A file in a subfolder is "folder.file".
    """

    def __init__(self, package: str, entries: dict[str, str]) -> None:
        self._package = package
        self._entries = entries

    def __getitem__(self, name: str) -> T:
        file, _, attribute = self._entries[name].partition(":")
        return cast(T, getattr(import_module(f"{self._package}.{file}"), attribute))

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)
