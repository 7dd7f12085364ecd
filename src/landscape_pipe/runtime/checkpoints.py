"""The progress of work units: state, random state and counts together in one checksummed file.

A file is replaced whole or not at all, and holds totals, never increments. So a task that is killed
leaves the previous file, and a task that runs twice counts once. A damaged file reads as a missing one.
"""

import os
import uuid
import zlib
from dataclasses import dataclass
from pathlib import Path

from landscape_pipe.core import codec
from landscape_pipe.core.identity import ANY_UUID
from landscape_pipe.runtime import shared_files

CHECKPOINTS = "checkpoints"


@dataclass(frozen=True)
class Checkpoints:
    """The files of one analysis. They are a cache: deleting them costs time and changes no result."""

    folder: Path

    def save(self, name: str, value: object) -> None:
        """Replace a checkpoint."""
        self.write(name, codec.encode(value))

    def load(self, name: str) -> object:
        """None if the file is missing or damaged."""
        body = self.read(name)
        return codec.decode(body) if body else None

    def write(self, name: str, body: bytes) -> None:
        """As `save`, for what is already encoded."""
        self.folder.mkdir(parents=True, exist_ok=True)
        partial = self.folder / f"{name}.{uuid.uuid4().hex}.partial"
        try:
            with partial.open("wb") as file:
                file.writelines([_checksum(name, body), body])
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.folder / name)
        finally:
            partial.unlink(missing_ok=True)

    def read(self, name: str) -> bytes:
        """As `load`, but still encoded; empty if there is none."""
        shared_files.look_again(self.folder)
        try:
            content = (self.folder / name).read_bytes()
        except FileNotFoundError:
            return b""
        return content[4:] if content[:4] == _checksum(name, content[4:]) else b""

    def tidy(self) -> None:
        """Remove what killed writers left behind."""
        for partial in self.folder.glob(f"*.{ANY_UUID}.partial"):
            partial.unlink(missing_ok=True)


def _checksum(name: str, body: bytes) -> bytes:
    return zlib.crc32(body, zlib.crc32(name.encode())).to_bytes(4, "little")
