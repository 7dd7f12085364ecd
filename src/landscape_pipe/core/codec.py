"""Checkpoints as bytes: plain values, arrays and marked dataclasses, and never code."""

import dataclasses
from collections.abc import Callable
from typing import TypeVar

import msgpack
import numpy as np
from numcodecs import Blosc

T = TypeVar("T", bound=type)
KIND = "__kind__"
COMPRESS_FROM = 256  # bytes
_kinds: dict[str, Callable[..., object]] = {}


def checkpointed(kind: T) -> T:
    """Let a dataclass be part of a checkpoint. Its name and fields then belong to the stored format."""
    if _kinds.setdefault(kind.__name__, kind).__module__ != kind.__module__:
        raise TypeError(f"two checkpointed classes are called {kind.__name__}")
    return kind


def encode(value: object) -> bytes:
    """`value` in MessagePack."""
    return msgpack.packb(value, default=_flatten)


def decode(body: bytes) -> object:
    """The reverse of `encode`."""
    return msgpack.unpackb(body, object_hook=_revive)


def _revive(fields: dict) -> object:
    kind = fields.pop(KIND, None)
    if kind == "array":
        data = Blosc().decode(fields["data"]) if fields["packed"] else fields["data"]
        return np.frombuffer(data, fields["dtype"]).reshape(fields["shape"]).copy()
    return _kinds[kind](**fields) if kind else fields


def _flatten(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        packed = value.nbytes >= COMPRESS_FROM
        data = Blosc("zstd", 1).encode(np.ascontiguousarray(value)) if packed else value.tobytes()
        return {KIND: "array", "dtype": value.dtype.str, "shape": value.shape, "packed": packed, "data": data}
    if not dataclasses.is_dataclass(value) or type(value).__name__ not in _kinds:
        raise TypeError(f"{type(value).__name__} is not marked as checkpointed")
    fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {KIND: type(value).__name__, **fields}
