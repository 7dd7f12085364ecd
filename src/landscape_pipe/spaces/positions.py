"""Particles in open space."""

import math

import numpy as np

from landscape_pipe.spaces.base import Space


class Positions(Space):
    """A state is x, y and z of each particle in turn. Nothing confines them, so the measure is infinite."""

    continuous = True

    def __init__(self, size: int) -> None:
        self.size, self.moves, self.ln_states = size, (size, 1), math.inf

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        """In a cube that they fill about as densely as a liquid."""
        return rng.random(3 * self.size) * 1.2 * self.size ** (1 / 3)

    def throw(self, state: np.ndarray, particle: int, direction: np.ndarray) -> None:
        """Move a particle a unit distance."""
        state[3 * particle : 3 * particle + 3] += direction / np.linalg.norm(direction)
