"""Identical particles in a sphere."""

import math

import numpy as np

from landscape_pipe.core.jit import U, inline
from landscape_pipe.spaces.base import RANDOM_BITS, Space
from landscape_pipe.spaces.vectors import Vector, jitter, spin

SCALES = np.array([0.04, 0.1, 0.25, 1.2])
"""Of a displacement, in particle diameters. A move draws one of them: for a solid, a liquid or a gas."""


@inline
def displaced(positions: np.ndarray, particle: int, b: int, radius: float) -> Vector:
    """Where the move (particle, b) leads. One that would leave the sphere changes nothing."""
    (x, y, z), (dx, dy, dz), scale = spin(positions, particle, 3), jitter(b), SCALES[U(b) & U(3)]
    u, v, w = x + scale * dx, y + scale * dy, z + scale * dz
    return (u, v, w) if u * u + v * v + w * w <= radius * radius else (x, y, z)


class Positions(Space):
    """A state is x, y and z of each particle in turn. A move displaces one particle."""

    continuous, by_variable = True, False

    def __init__(self, size: int, radius: float) -> None:
        self.size, self.radius, self.moves = size, radius, (size, RANDOM_BITS)
        self.ln_states = size * math.log(4 / 3 * math.pi * radius**3) - math.lgamma(size + 1)

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        points = rng.standard_normal((self.size, 3))
        lengths = self.radius * np.cbrt(rng.random(self.size)) / np.linalg.norm(points, axis=1)
        return (points * lengths[:, None]).ravel()

    def droplet(self, rng: np.random.Generator) -> np.ndarray:
        """A state in a cube that the particles fill about as densely as a liquid, whatever the sphere."""
        return rng.random(3 * self.size) * 1.2 * self.size ** (1 / 3)

    def throw(self, state: np.ndarray, particle: int, direction: np.ndarray) -> None:
        """Move a particle a unit distance, whatever the sphere."""
        state[3 * particle : 3 * particle + 3] += direction / np.linalg.norm(direction)
