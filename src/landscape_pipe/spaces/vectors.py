"""Unit vectors in the plane or in space: XY and Heisenberg spins."""

import math

import numpy as np

from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.spaces.base import RANDOM_BITS, Space, scramble

SCALES = np.array([2.0, 0.7, 0.25, 0.08])
"""Of tan(angle / 2). A move draws one of them, so that some suit any temperature and all stay symmetric."""
Vector = tuple[float, float, float]


@inline
def spin(spins: np.ndarray, site: int, components: int) -> Vector:
    """With z = 0 in the plane."""
    k = U(components) * U(site)
    return spins[k], spins[k + U(1)], spins[k + U(2)] if components == 3 else 0.0


@inline
def jitter(b: int) -> Vector:
    """A point in the cube from −1 to 1, as likely as its opposite."""
    bits, mask = I64(scramble(b) >> U(1)), 2**21 - 1
    x, y, z = bits & mask, (bits >> 21) & mask, bits >> 42
    return (2 * x - mask) / mask, (2 * y - mask) / mask, (2 * z - mask) / mask


@inline
def turned(spins: np.ndarray, site: int, b: int, components: int) -> Vector:
    """The spin after the move. Cayley's form of a rotation needs no sine, and −t undoes t."""
    (x, y, z), (tx, ty, tz), scale = spin(spins, site, components), jitter(b), SCALES[U(b) & U(3)]
    tilt = scale if components == 3 else 0.0
    tx, ty, tz = tilt * tx, tilt * ty, scale * tz
    ux, uy, uz = x + ty * z - tz * y, y + tz * x - tx * z, z + tx * y - ty * x
    factor = 2 / (1 + tx * tx + ty * ty + tz * tz)
    return (
        x + factor * (ty * uz - tz * uy),
        y + factor * (tz * ux - tx * uz),
        z + factor * (tx * uy - ty * ux),
    )


@inline
def turn(spins: np.ndarray, site: int, b: int, components: int) -> None:
    """Make the move, and keep the length at 1 against rounding."""
    x, y, z = turned(spins, site, b, components)
    k, norm = U(components) * U(site), 1.5 - 0.5 * (x * x + y * y + z * z)
    spins[k], spins[k + U(1)] = norm * x, norm * y
    if components == 3:
        spins[k + U(2)] = norm * z


class Vectors(Space):
    """A state is the components of each spin in turn. A move rotates one spin."""

    continuous, by_variable, described = True, False, "the components of unit vectors"

    def __init__(self, size: int, components: int) -> None:
        self.size, self.components, self.moves = size, components, (size, RANDOM_BITS)
        self.ln_states = size * math.log(2 * math.pi * (components - 1))

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        spins = rng.standard_normal((self.size, self.components))
        return (spins / np.linalg.norm(spins, axis=1, keepdims=True)).ravel()

    def holds(self, sample: np.ndarray) -> bool:
        return np.allclose(np.linalg.norm(sample.reshape(self.size, -1), axis=1), 1, 1e-6)
