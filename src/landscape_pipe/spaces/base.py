"""The protocol of state spaces."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from landscape_pipe.core.jit import I64, U, inline

RANDOM_BITS = 2**32
"""As the second count of `Space.moves`, it makes b 32 random bits, from which a move draws what it needs."""


@inline
def scramble(value: int) -> int:
    """64 bits that look random, by the finaliser of SplitMix64."""
    x = U(value) + U(0x9E3779B97F4A7C15)
    x = (x ^ (x >> U(30))) * U(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> U(27))) * U(0x94D049BB133111EB)
    return x ^ (x >> U(31))


@inline
def uniform(b: int, k: int) -> float:
    """The k-th random number between 0 and 1 that a move draws from its 32 random bits b.

    >>> 0 < uniform(12345, 0) < 1 and uniform(12345, 0) != uniform(12345, 1)
    True
    """
    return (I64(scramble(U(b) + (U(k) << U(32))) >> U(12)) + 0.5) * 2.0**-52


@inline
def _key_of_entries(state: np.ndarray) -> int:
    key = U(0)
    for k in range(state.size):
        key += scramble((I64(state.flat[k]) << 24) + k)
    return key


class Space(ABC):
    """The states of a problem and the moves between them.

    A state is a 1-D array. A move is a pair of integers (a, b), which walkers draw uniformly from
    `range(moves[0])` × `range(moves[1])`.
    """

    size: int
    """The number of variables; a sweep is this many proposals."""
    moves: tuple[int, int]
    ln_states: float
    """ln of the total measure, to which g(E) is normalised. NaN if it is unknown."""
    ln_ratio: Callable[..., float] | None = None
    """Compiled like `Problem.delta`: ln of the chance to propose the reverse move over that of this one.

    None for symmetric moves. A space that has it must draw b as `RANDOM_BITS`.
    """
    continuous: bool = False
    flips: bool = False
    """Whether a move flips one of two or more variables, so that making it again undoes it."""
    undoes: bool = False
    """Whether making any move again undoes it."""
    pairs: bool = False
    """Whether a move (a, b) exchanges the variables a and `moves[0] + b`."""
    by_variable: bool = True
    """Whether a sample has one value for each variable."""
    described: str = "a state as random_state gives them"
    key: Callable[[np.ndarray], int] = staticmethod(_key_of_entries)
    """Compiled `(state)` -> 64 bits that tell states apart, for enumeration."""
    copies: float = 1.0
    """How many different keys there are for each state."""

    @property
    def listed(self) -> bool:
        """Whether a state's moves can be gone through one by one."""
        return self.moves[1] < RANDOM_BITS

    @property
    def ways(self) -> int:
        """How many moves a state has; of those that are not `listed`, enough to stand for all."""
        return self.moves[0] * (self.moves[1] if self.listed else 16)

    @property
    def count(self) -> float:
        """The number of states: infinite if it is continuous, unknown, or beyond double precision."""
        return math.exp(self.ln_states) if self.ln_states < 700 and not self.continuous else math.inf

    @abstractmethod
    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        """A state drawn uniformly from all."""

    def state_of(self, sample: np.ndarray) -> np.ndarray:
        """From the values that a user knows, as in `best_sample`. Raises a `ValueError` for no state."""
        like = self.random_state(np.random.default_rng(0))
        if sample.shape != like.shape:
            raise ValueError(f"it has {len(sample)} values instead of {len(like)}")
        if not np.isfinite(sample).all() or not self.holds(sample):
            raise ValueError(f"it should be {self.described}")
        return sample.astype(like.dtype)

    def holds(self, sample: np.ndarray) -> bool:
        """Whether so many values fit `described`."""
        return self.continuous or not (sample % 1).any()

    def labels(self, states: np.ndarray) -> np.ndarray:
        """For each row of `states`, whole numbers that depend on the state and not on how it is listed."""
        return (states > 0).view(np.int8) if self.continuous else states
