"""Walkers' progress: state, random state and counts together in one checksummed file.

A file is replaced whole or not at all, and holds totals, never increments. So a task that is killed
leaves the previous file, and a task that runs twice counts once. A damaged file reads as a missing one.
"""

import dataclasses
import os
import uuid
import zlib
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
from numcodecs import Blosc

CHECKPOINTS = "checkpoints"
COMPRESS_FROM = 256  # bytes


class Checkpoints:
    """The files of one store. They hold plain values, arrays, and dataclasses of the given `kinds`."""

    def __init__(self, store: Path, *kinds: type) -> None:
        self.folder = store / CHECKPOINTS
        self._kinds = {kind.__name__: kind for kind in kinds}

    def save(self, name: str, value: Any) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        body, partial = self.encode(value), self.folder / f"{name}.{uuid.uuid4().hex}.partial"
        try:
            with partial.open("wb") as file:
                file.writelines([_checksum(name, body), body])
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.folder / name)
        finally:
            partial.unlink(missing_ok=True)

    def load(self, name: str) -> Any:
        """None if the file is missing or damaged."""
        try:
            content = (self.folder / name).read_bytes()
        except FileNotFoundError:
            return None
        return (
            self.decode(content[4:]) if content[4:] and content[:4] == _checksum(name, content[4:]) else None
        )

    def tidy(self) -> None:
        """Remove what killed writers left behind."""
        for partial in self.folder.glob("*.partial"):
            partial.unlink(missing_ok=True)

    def encode(self, value: Any) -> bytes:
        return msgpack.packb(value, default=_flatten)

    def decode(self, body: bytes) -> Any:
        return msgpack.unpackb(body, object_hook=self._revive)

    def _revive(self, fields: dict[str, Any]) -> Any:
        kind = fields.pop("__kind__", None)
        if kind == "array":
            data = Blosc().decode(fields["data"]) if fields["packed"] else fields["data"]
            return np.frombuffer(data, fields["dtype"]).reshape(fields["shape"]).copy()
        return self._kinds[kind](**fields) if kind else fields


def _checksum(name: str, body: bytes) -> bytes:
    return zlib.crc32(body, zlib.crc32(name.encode())).to_bytes(4, "little")


def _flatten(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        packed = value.nbytes >= COMPRESS_FROM
        data = Blosc("zstd", 1).encode(np.ascontiguousarray(value)) if packed else value.tobytes()
        return {
            "__kind__": "array",
            "dtype": value.dtype.str,
            "shape": value.shape,
            "packed": packed,
            "data": data,
        }
    fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {"__kind__": type(value).__name__, **fields}
