"""Unit vectors in the plane or in space: XY and Heisenberg spins."""

import math

import numpy as np

from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.spaces.base import RANDOM_BITS, Space, scramble

SCALES = np.array([2.0, 0.7, 0.25, 0.08])
"""The largest tan(angle / 2) about an axis.

A move draws one of them. So some moves suit any temperature, and none depends on it, which keeps them
symmetric.
"""
AXIS_BITS = 21  # of a random coordinate; three of them fit into one hash
Vector = tuple[float, float, float]


@inline
def vector_at(state: np.ndarray, site: int, components: int) -> Vector:
    """Read one spin or position from a state.

    Args:
        state: The components of each vector in turn.
        site: Which vector.
        components: 2 or 3.

    Returns:
        x, y and z. In the plane, z is 0.
    """
    start = U(components) * U(site)
    return state[start], state[start + U(1)], state[start + U(2)] if components == 3 else 0.0


@inline
def point_in_cube(b: int) -> Vector:
    """Draw a point in the cube from −1 to 1. Each point is exactly as likely as its opposite.

    Args:
        b: The random bits of a move.

    Returns:
        x, y and z of the point.
    """
    bits = I64(scramble(b) >> U(1))
    largest = 2**AXIS_BITS - 1
    x = bits & largest
    y = (bits >> AXIS_BITS) & largest
    z = bits >> (2 * AXIS_BITS)
    return (2 * x - largest) / largest, (2 * y - largest) / largest, (2 * z - largest) / largest


@inline
def turned(spins: np.ndarray, site: int, b: int, components: int) -> Vector:
    """Find where the move (site, b) would turn the spin.

    The move draws a vector t, and rotates about it by the angle 2 arctan |t|. In Cayley's form that is

        s′ = s + 2 t × (s + t × s) / (1 + t²),

    which needs no sine. −t is as likely as t and undoes it, so the move is symmetric.

    Args:
        spins: The state.
        site: The spin that turns.
        b: The move's random bits. The lowest two pick one of the `SCALES`.
        components: 2 or 3. In the plane, t points along z.

    Returns:
        The new spin s′.
    """
    x, y, z = vector_at(spins, site, components)
    tx, ty, tz = point_in_cube(b)
    scale = SCALES[U(b) & U(3)]
    tilt = scale if components == 3 else 0.0
    tx, ty, tz = tilt * tx, tilt * ty, scale * tz
    # u = s + t × s
    ux = x + ty * z - tz * y
    uy = y + tz * x - tx * z
    uz = z + tx * y - ty * x
    factor = 2 / (1 + tx * tx + ty * ty + tz * tz)
    return (
        x + factor * (ty * uz - tz * uy),
        y + factor * (tz * ux - tx * uz),
        z + factor * (tx * uy - ty * ux),
    )


@inline
def turn(spins: np.ndarray, site: int, b: int, components: int) -> None:
    """Make the move (site, b), and keep the spin's length at 1 against rounding.

    Args:
        spins: The state, which is changed.
        site: The spin that turns.
        b: The move's random bits.
        components: 2 or 3.
    """
    x, y, z = turned(spins, site, b, components)
    inverse_length = 1.5 - 0.5 * (x * x + y * y + z * z)  # to first order in s² − 1
    start = U(components) * U(site)
    spins[start] = inverse_length * x
    spins[start + U(1)] = inverse_length * y
    if components == 3:
        spins[start + U(2)] = inverse_length * z


class Vectors(Space):
    """A state is the components of each spin in turn. A move rotates one spin.

    Args:
        size: The number of spins.
        components: 2 for XY spins, or 3 for Heisenberg spins.
    """

    continuous = True
    by_variable = False
    valid_samples = "the components of unit vectors"

    def __init__(self, size: int, components: int) -> None:
        self.size = size
        self.components = components
        self.moves = (size, RANDOM_BITS)
        directions = 2 * math.pi if components == 2 else 4 * math.pi  # the unit circle, or the unit sphere
        self.ln_states = size * math.log(directions)

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        spins = rng.standard_normal((self.size, self.components))
        return (spins / np.linalg.norm(spins, axis=1, keepdims=True)).ravel()

    def accepts(self, sample: np.ndarray) -> bool:
        lengths = np.linalg.norm(sample.reshape(self.size, -1), axis=1)
        return np.allclose(lengths, 1, rtol=1e-6)
