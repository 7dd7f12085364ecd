"""Variables that each take one of several colours."""

import math

import numpy as np

from landscape_pipe.core.jit import U, inline
from landscape_pipe.spaces.base import Space


@inline
def other_color(colors: np.ndarray, node: int, choice: int) -> int:
    """The colour that the move (node, choice) gives the node: the choice-th of those it does not have."""
    return choice + U(choice >= colors[node])


class Colors(Space):
    """A state is each node's colour, from 0. A move gives one node another colour."""

    def __init__(self, size: int, colors: int) -> None:
        self.size, self.colors = size, colors
        self.moves, self.ln_states = (size, colors - 1), size * math.log(colors)
        self.described = f"whole numbers from 0 to {colors - 1}, or in a file from 1 to {colors}"

    def holds(self, sample: np.ndarray) -> bool:
        return set(sample) <= set(range(self.colors))

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(0, self.colors, self.size, dtype=np.uint16)
