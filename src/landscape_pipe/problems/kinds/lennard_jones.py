"""Clusters of Lennard-Jones atoms (Heilmann 2005, section 3.9).

A pair at the distance r has the energy 4 (r⁻¹² − r⁻⁶), so lengths are in σ and energies in ε.
"""

from collections.abc import Iterable
from typing import Annotated, NamedTuple, cast

import numpy as np
from pydantic import Field

from landscape_pipe.core import jit
from landscape_pipe.core.jit import U, inline, reordered
from landscape_pipe.core.sections import Positive
from landscape_pipe.formats.text import in_full
from landscape_pipe.problems.base import SmoothProblem
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.kind import Demand, Kind
from landscape_pipe.problems.moves import quasi_newton
from landscape_pipe.spaces.positions import Positions, displaced
from landscape_pipe.spaces.vectors import Vector, vector_at

MOST_ATOMS = 150
# Up to the larger of these two energies, walkers feel the true potential.
LEAST_CEILING = 200.0
CEILING_PER_ATOM = 10.0
MOST_BINDING = 8  # no cluster binds its atoms by more than this each
TINY_SQUARE = 1e-12  # added to r² in a descent, where two atoms may coincide


class Sphere(NamedTuple):
    """The container of the atoms, and the soft core of the pair potential."""

    radius: float
    core: float
    """The r² below which the potential is replaced by one that is linear in r²."""
    slope: float
    """How much it rises there as r² falls by 1."""


@reordered
def _energy_of_atom(sphere: Sphere, positions: np.ndarray, atom: int, place: Vector) -> float:
    """Compute the energy that an atom would have with all others, if it were at this place."""
    x, y, z = place
    total = 0.0
    for other in range(U(len(positions) // 3)):
        other_x, other_y, other_z = vector_at(positions, other, 3)
        dx, dy, dz = other_x - x, other_y - y, other_z - z
        squared = dx * dx + dy * dy + dz * dz
        outside_core = squared if squared > sphere.core else sphere.core
        inverse_sixth = 1 / (outside_core * outside_core * outside_core)
        pair = 4 * inverse_sixth * (inverse_sixth - 1) + sphere.slope * (outside_core - squared)
        total += pair * (other != U(atom))  # a product in the place of a branch, so that the loop vectorises
    return total


@inline
def _delta(sphere: Sphere, positions: np.ndarray, _: np.ndarray, atom: int, b: int) -> float:
    old = vector_at(positions, atom, 3)
    new = displaced(positions, atom, b, sphere.radius)
    return _energy_of_atom(sphere, positions, atom, new) - _energy_of_atom(sphere, positions, atom, old)


@inline
def _displace(sphere: Sphere, positions: np.ndarray, _: np.ndarray, atom: int, b: int) -> None:
    x, y, z = displaced(positions, atom, b, sphere.radius)
    start = U(3) * U(atom)
    positions[start] = x
    positions[start + U(1)] = y
    positions[start + U(2)] = z


def _total_energy(sphere: Sphere, positions: np.ndarray) -> float:
    total = 0.0
    for atom in range(len(positions) // 3):
        total += _energy_of_atom(sphere, positions, atom, vector_at(positions, atom, 3))
    return total / 2  # each pair was counted from both ends


def _add_shares(positions: np.ndarray, shares: np.ndarray) -> None:
    """Add up the true potential, with half of each pair's energy for each of its atoms."""
    for i in range(len(shares)):
        for j in range(i):
            squared = TINY_SQUARE
            for axis in range(3):
                squared += (positions[3 * i + axis] - positions[3 * j + axis]) ** 2
            inverse_sixth = 1 / squared**3
            half_pair = 2 * inverse_sixth * (inverse_sixth - 1)
            shares[i] += half_pair
            shares[j] += half_pair


@reordered
def _energy_and_gradient(positions: np.ndarray, gradient: np.ndarray) -> float:
    """Compute the true potential. Each pair is met from both ends, so that the inner loop vectorises."""
    total = 0.0
    for atom in range(U(len(positions) // 3)):
        x, y, z = vector_at(positions, atom, 3)
        along_x = along_y = along_z = 0.0
        for other in range(U(len(positions) // 3)):
            other_x, other_y, other_z = vector_at(positions, other, 3)
            dx, dy, dz = x - other_x, y - other_y, z - other_z
            inverse_square = (other != atom) / (dx * dx + dy * dy + dz * dz + TINY_SQUARE)
            inverse_sixth = inverse_square * inverse_square * inverse_square
            total += 2 * inverse_sixth * (inverse_sixth - 1)
            slope_over_r = 24 * inverse_sixth * (1 - 2 * inverse_sixth) * inverse_square
            along_x += slope_over_r * dx
            along_y += slope_over_r * dy
            along_z += slope_over_r * dz
        gradient[U(3) * atom] = along_x
        gradient[U(3) * atom + U(1)] = along_y
        gradient[U(3) * atom + U(2)] = along_z
    return total


class PairEnergy(SmoothProblem):
    """The sum of the pair potentials.

    Its mean diverges at T = ∞, where g is normalised. So walkers feel a soft core, which begins so high that
    no state below the `ceiling` has a pair within it.

    Args:
        size: The number of atoms.
        radius: The radius of the sphere that confines them.
    """

    data: Sphere
    delta = staticmethod(_delta)
    apply = staticmethod(_displace)
    typical_step = 1.0  # the depth of the potential

    def __init__(self, size: int, radius: float) -> None:
        self.space = Positions(size, radius)
        self.ceiling = max(LEAST_CEILING, CEILING_PER_ATOM * size)
        # A pair of this energy lifts even the most tightly bound cluster above the ceiling.
        height = self.ceiling + MOST_BINDING * size
        inverse_sixth = (1 + (1 + height) ** 0.5) / 2  # solves 4 (r⁻¹² − r⁻⁶) = height
        core = inverse_sixth ** (-1 / 3)
        self.data = Sphere(radius, core, slope=height / core)
        self.nanoseconds = 70 + 3 * size

    def raw_energy(self, state: np.ndarray) -> float:
        return jit.compiled(_total_energy)(self.data, state)

    def settle(self, state: np.ndarray) -> np.ndarray:
        """Descend to the minimum of the free cluster and centre it. If that does not fit, keep the state."""
        atoms = self.descend(state).reshape(-1, 3)
        atoms -= atoms.mean(axis=0)
        fits = np.linalg.norm(atoms, axis=1).max() <= self.space.radius
        return atoms.ravel() if fits else state

    def shares(self, state: np.ndarray) -> np.ndarray:
        shares = np.zeros(self.size)
        jit.compiled(_add_shares)(state, shares)
        return shares

    def descend(self, state: np.ndarray) -> np.ndarray:
        return quasi_newton.minimum(_energy_and_gradient, state)


class LennardJones(Kind):
    """E = Σ 4 (r⁻¹² − r⁻⁶) in a sphere, by default of `radius` 1 + 0.6 N^⅓. There is no kinetic energy."""

    radius: Annotated[Positive, Field(ge=0.5, le=100)] | None = None
    """The radius of the sphere that holds the atoms. Default: 1 + 0.6 N^⅓."""

    energy_keys = ("radius",)
    optimiser = "fta"
    suffix = ".xyz"

    def demands(self, size: int) -> list[Demand]:
        return [Demand("atoms", size, MOST_ATOMS)]

    @staticmethod
    def build(instance: Instance) -> PairEnergy:
        default_radius = 1 + 0.6 * instance.variables ** (1 / 3)
        return PairEnergy(instance.variables, cast(float, instance.options.get("radius", default_radius)))

    @classmethod
    def solution(cls, instance: Instance, state: np.ndarray, energy: float) -> Iterable[object]:
        """Write the XYZ format of molecular viewers, with argon as the element."""
        atoms = [f"Ar {x!r} {y!r} {z!r}" for x, y, z in state.reshape(-1, 3).tolist()]
        return [len(atoms), f"energy {in_full(energy)}", *atoms]

    @classmethod
    def read_solution(cls, instance: Instance, lines: list[str]) -> list[float]:
        """Read the last three numbers of each of the last N lines, so a header and elements are optional."""
        atom_lines = lines[-instance.variables :]
        return [float(cell) for line in atom_lines for cell in line.split()[-3:]]
