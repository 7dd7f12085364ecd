"""Identical particles in a sphere. Lengths are in particle diameters."""

import math

import numpy as np

from landscape_pipe.core.jit import U, inline
from landscape_pipe.spaces.base import RANDOM_BITS, Space
from landscape_pipe.spaces.vectors import Vector, point_in_cube, vector_at

SCALES = np.array([0.04, 0.1, 0.25, 1.2])
"""The largest displacement along an axis. A move draws one of them: for a solid, a liquid or a gas."""
LIQUID_SPACING = 1.2  # the side of the cube that one particle has to itself in a `droplet`


@inline
def displaced(positions: np.ndarray, particle: int, b: int, radius: float) -> Vector:
    """Find where the move (particle, b) would take the particle.

    Args:
        positions: The state.
        particle: The particle that moves.
        b: The move's random bits. The lowest two pick one of the `SCALES`.
        radius: The radius of the sphere.

    Returns:
        The new position, or the old one if the particle would leave the sphere.
    """
    x, y, z = vector_at(positions, particle, 3)
    dx, dy, dz = point_in_cube(b)
    scale = SCALES[U(b) & U(3)]
    new_x = x + scale * dx
    new_y = y + scale * dy
    new_z = z + scale * dz
    if new_x * new_x + new_y * new_y + new_z * new_z <= radius * radius:
        return new_x, new_y, new_z
    return x, y, z


class Positions(Space):
    """A state is x, y and z of each particle in turn. A move displaces one particle.

    Args:
        size: The number of particles.
        radius: The radius of the sphere, whose centre is the origin.
    """

    continuous = True
    by_variable = False

    def __init__(self, size: int, radius: float) -> None:
        self.size = size
        self.radius = radius
        self.moves = (size, RANDOM_BITS)
        volume = 4 / 3 * math.pi * radius**3
        self.ln_states = size * math.log(volume) - math.lgamma(size + 1)  # V^N / N!

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        directions = rng.standard_normal((self.size, 3))
        distances = self.radius * np.cbrt(rng.random(self.size))  # r³ is uniform
        stretch = distances / np.linalg.norm(directions, axis=1)
        return (directions * stretch[:, None]).ravel()

    def droplet(self, rng: np.random.Generator) -> np.ndarray:
        """Scatter the particles in a cube that they fill about as densely as a liquid.

        Args:
            rng: The source of all random numbers.

        Returns:
            A state from which to descend to a compact cluster. It need not lie within the sphere.
        """
        return rng.random(3 * self.size) * LIQUID_SPACING * self.size ** (1 / 3)

    def throw(self, state: np.ndarray, particle: int, direction: np.ndarray) -> None:
        """Move a particle by one diameter, even out of the sphere.

        Args:
            state: The state, which is changed.
            particle: The particle that moves.
            direction: A vector of any length but zero.
        """
        state[3 * particle : 3 * particle + 3] += direction / np.linalg.norm(direction)
