"""Ising spins, moved by single flips."""

import numpy as np

from landscape_pipe.spaces.base import Space


class Spins(Space):
    """A state is ±1 for each site, and the move (a, 0) flips site a.

    Args:
        size: The number of spins.
    """

    flips = True
    undoes = True
    valid_samples = "all ±1, or all 0 and 1"

    def __init__(self, size: int) -> None:
        self.size = size
        self.moves = (size, 1)
        self.ln_states = size * float(np.log(2))

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        return 2 * rng.integers(0, 2, self.size, dtype=np.int8) - np.int8(1)

    def accepts(self, sample: np.ndarray) -> bool:
        return set(sample) <= {0, 1} or set(sample) <= {-1, 1}

    def state_of(self, sample: np.ndarray) -> np.ndarray:
        return np.where(super().state_of(sample) > 0, 1, -1).astype(np.int8)
