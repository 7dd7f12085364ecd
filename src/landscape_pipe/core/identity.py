"""Stable digests, and the random streams that derive from them.

A random stream is named by what it is for, such as the seed, the instance and the number of a walker. So it
does not matter which process draws from it or when, and results are the same on any cluster.
"""

import hashlib
import json
from numbers import Real

import numpy as np

from landscape_pipe.core.errors import LandscapeError

ANY_UUID = "[0-9a-f]" * 32
"""For globs that must match our own temporary names, and none of the user's."""
DIGEST_LENGTH = 24  # hexadecimal digits, which are 96 bits
SEED_LIMIT = 2**53  # a drawn seed stays below this, so that JSON and floating point keep it exactly
Seed = int | np.random.Generator | np.random.SeedSequence | None


def digest(*parts: object) -> str:
    """Hash values in a way that is the same in every process.

    Args:
        *parts: Anything that JSON can hold, and NumPy arrays. The order of a dict's keys does not matter.

    Returns:
        The start of their SHA-256 sum, in hexadecimal digits.
    """
    text = json.dumps(parts, sort_keys=True, default=_hash_array)
    return hashlib.sha256(text.encode()).hexdigest()[:DIGEST_LENGTH]


def seed_from(given: Seed) -> int:
    """Turn whatever a user gave as a seed into a number.

    Args:
        given: A whole number from 0, a NumPy generator to draw the seed from, or None for a new seed.

    Returns:
        The seed.
    """
    if given is None or isinstance(given, np.random.Generator | np.random.SeedSequence):
        return int(np.random.default_rng(given).integers(SEED_LIMIT))
    if isinstance(given, bool) or not isinstance(given, Real) or not float(given).is_integer() or given < 0:
        raise LandscapeError(
            f"seed: should be a whole number from 0, None or a NumPy Generator, not {given!r}"
        )
    return int(given)


def generator(*identity: object) -> np.random.Generator:
    """Start the random stream that has a given name.

    Args:
        *identity: The parts of the name, as for `digest`. Different names give independent streams.

    Returns:
        A generator at the start of that stream.
    """
    entropy = int(digest(*identity), 16)
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(entropy)))


def _hash_array(value: np.ndarray | np.generic) -> object:
    """Give JSON something to write in the place of a NumPy value."""
    if isinstance(value, np.generic):
        return value.item()
    content = hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()
    return [value.dtype.str, value.shape, content]
