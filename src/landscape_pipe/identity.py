"""Stable digests, and the random streams that derive from them."""

import hashlib
import json

import numpy as np


def digest(*parts: object) -> str:
    """A short hash of JSON-like values and arrays that is the same in every process."""
    text = json.dumps(parts, sort_keys=True, default=_hash_array)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def generator(*identity: object) -> np.random.Generator:
    """The random stream that belongs to `identity`, and to nothing else."""
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(int(digest(*identity), 16))))


def _hash_array(value: np.ndarray | np.generic) -> object:
    if isinstance(value, np.generic):
        return value.item()
    return [value.dtype.str, value.shape, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()]
