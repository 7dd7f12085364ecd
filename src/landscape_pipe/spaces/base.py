"""The protocol of state spaces, and the random numbers that a move may draw."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from landscape_pipe.core.jit import I64, U, inline

RANDOM_BITS = 2**32
"""As the second count of `Space.moves`, it makes b 32 random bits, from which a move draws what it needs."""
STAND_IN_MOVES = 16  # for each variable, where the moves are too many to go through
LARGEST_LN_COUNT = 700  # a little above this, the exponential overflows in double precision


@inline
def scramble(value: int) -> int:
    """Hash a whole number, by the finaliser of the generator SplitMix64.

    Args:
        value: Up to 64 bits.

    Returns:
        64 bits that look random. Different values give different bits.
    """
    bits = U(value) + U(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> U(30))) * U(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> U(27))) * U(0x94D049BB133111EB)
    return bits ^ (bits >> U(31))


@inline
def uniform(b: int, k: int) -> float:
    """Draw a random number for a move of a plug-in.

    The number follows from the move alone, so `delta` and `apply` get the same one.

    Args:
        b: The 32 random bits of the move (a, b). It has them if the plug-in's second count of moves is 2**32.
        k: Which of the move's numbers to draw: 0, 1, 2 and so on.

    Returns:
        A number that is uniform between 0 and 1, and never equal to either.

    >>> 0 < uniform(12345, 0) < 1 and uniform(12345, 0) != uniform(12345, 1)
    True
    """
    bits = scramble(U(b) + (U(k) << U(32)))
    mantissa = I64(bits >> U(12))  # the 52 bits that a double holds
    return (mantissa + 0.5) * 2.0**-52


@inline
def _key_of_entries(state: np.ndarray) -> int:
    """Hash a state by adding up a hash of each entry with its position, which takes the low 24 bits."""
    key = U(0)
    for position in range(state.size):
        key += scramble((I64(state.flat[position]) << 24) + position)
    return key


class Space(ABC):
    """The states of a problem and the moves between them.

    A state is a 1-D array in the form that suits the kernels. A sample is the same state in the values that
    the user knows, such as 0 and 1 for a QUBO.

    A move is a pair of integers (a, b), which walkers draw uniformly from `range(moves[0])` ×
    `range(moves[1])`. Usually a picks a variable, and b what happens to it.
    """

    size: int
    """The number of variables; a sweep is this many proposals."""
    moves: tuple[int, int]
    """How many values a and b can take."""
    ln_states: float
    """ln of the number or volume of all states, to which g(E) is normalised. NaN if it is unknown."""
    ln_ratio: Callable[..., float] | None = None
    """Compiled like `Problem.delta`: ln of the chance to propose the reverse move over that of this one.

    None for symmetric moves. A space that has it must draw b as `RANDOM_BITS`.
    """
    continuous: bool = False
    """Whether the variables are real numbers."""
    flips: bool = False
    """Whether the move (a, 0) flips the variable a between its two values."""
    undoes: bool = False
    """Whether making any move again undoes it."""
    pairs: bool = False
    """Whether a move (a, b) exchanges the variables a and `moves[0] + b`."""
    by_variable: bool = True
    """Whether a sample has one value for each variable."""
    valid_samples: str = "a state as random_state gives them"
    """What `accepts` wants of a sample, in words that follow "it should be" in a message."""
    key: Callable[[np.ndarray], int] = staticmethod(_key_of_entries)
    """Compiled `(state)` -> 64 bits that tell states apart, for enumeration."""
    copies: float = 1.0
    """How many different keys there are for each state."""

    @property
    def listed(self) -> bool:
        """Whether a state's moves can be gone through one by one."""
        _, choices = self.moves
        return choices < RANDOM_BITS

    @property
    def ways(self) -> int:
        """How many moves a state has. If they are not `listed`, a number of them that can stand for all."""
        variables, choices = self.moves
        return variables * (choices if self.listed else STAND_IN_MOVES)

    @property
    def count(self) -> float:
        """The number of states: infinite if it is continuous, unknown, or beyond double precision."""
        if self.ln_states < LARGEST_LN_COUNT and not self.continuous:
            return math.exp(self.ln_states)
        return math.inf

    @abstractmethod
    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        """Draw a state uniformly from all, which is the equilibrium at T = ∞.

        Args:
            rng: The source of all random numbers.

        Returns:
            A new state.
        """

    def state_of(self, sample: np.ndarray) -> np.ndarray:
        """Turn a user's sample into a state.

        Args:
            sample: The values of the variables, as `best_sample` has them in a result.

        Returns:
            The state, in the type that the kernels take.

        Raises:
            ValueError: If the values are no state of this space. The message says why.
        """
        example = self.random_state(np.random.default_rng(0))
        if sample.shape != example.shape:
            raise ValueError(f"it has {len(sample)} values instead of {len(example)}")
        if not np.isfinite(sample).all() or not self.accepts(sample):
            raise ValueError(f"it should be {self.valid_samples}")
        return sample.astype(example.dtype)

    def accepts(self, sample: np.ndarray) -> bool:
        """Check the values of a sample.

        Args:
            sample: Finite numbers, as many as a state has.

        Returns:
            Whether they are a state of this space.
        """
        return self.continuous or not (sample % 1).any()

    def labels(self, states: np.ndarray) -> np.ndarray:
        """Write states in a form in which they can be compared entry by entry.

        One tour, for example, can be listed from any town. For real variables, only the signs are kept.

        Args:
            states: One state in each row.

        Returns:
            A row of whole numbers for each, which depend on the state and not on how it is listed.
        """
        return (states > 0).view(np.int8) if self.continuous else states
