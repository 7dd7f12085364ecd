"""Stable digests, and the random streams that derive from them."""

import hashlib
import json
from numbers import Real

import numpy as np

from landscape_pipe.core.errors import LandscapeError

ANY_UUID = "[0-9a-f]" * 32
"""For globs that must match our own temporary names, and none of the user's."""
Seed = int | np.random.Generator | np.random.SeedSequence | None


def digest(*parts: object) -> str:
    """A short hash of JSON-like values and arrays that is the same in every process."""
    text = json.dumps(parts, sort_keys=True, default=_hash_array)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def seed_from(given: Seed) -> int:
    """A user's seed as a number. None asks for a new one, and a NumPy generator is drawn from."""
    if given is None or isinstance(given, np.random.Generator | np.random.SeedSequence):
        return int(np.random.default_rng(given).integers(2**53))
    if isinstance(given, bool) or not isinstance(given, Real) or not float(given).is_integer() or given < 0:
        raise LandscapeError(
            f"seed: should be a whole number from 0, None or a NumPy Generator, not {given!r}"
        )
    return int(given)


def generator(*identity: object) -> np.random.Generator:
    """The random stream that belongs to `identity`, and to nothing else."""
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(int(digest(*identity), 16))))


def _hash_array(value: np.ndarray | np.generic) -> object:
    if isinstance(value, np.generic):
        return value.item()
    return [value.dtype.str, value.shape, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()]
