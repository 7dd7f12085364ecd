"""Clusters of Lennard-Jones atoms (Heilmann 2005, section 3.9)."""

from collections.abc import Iterable
from typing import Annotated, NamedTuple, cast

import numpy as np
from pydantic import Field
from scipy.optimize import minimize

from landscape_pipe.core import jit
from landscape_pipe.core.jit import U, inline, reordered
from landscape_pipe.core.sections import Positive
from landscape_pipe.formats.text import in_full
from landscape_pipe.problems.base import SmoothProblem
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.kind import Demand, Kind
from landscape_pipe.spaces.positions import Positions, displaced
from landscape_pipe.spaces.vectors import Vector, spin


def _evaluate(positions: np.ndarray, gradient: np.ndarray, shares: np.ndarray) -> None:
    for i in range(len(shares)):
        for j in range(i):
            squared = 1e-12
            for k in range(3):
                squared += (positions[3 * i + k] - positions[3 * j + k]) ** 2
            sixth = 1 / squared**3
            shares[i] += 2 * sixth * (sixth - 1)
            shares[j] += 2 * sixth * (sixth - 1)
            for k in range(3):
                pull = 24 * sixth * (1 - 2 * sixth) / squared * (positions[3 * i + k] - positions[3 * j + k])
                gradient[3 * i + k] += pull
                gradient[3 * j + k] -= pull


class Sphere(NamedTuple):
    """Its radius, and the pair potential's soft core: within r² = `core` it rises by `slope` per r²."""

    radius: float
    core: float
    slope: float


@reordered
def _felt(sphere: Sphere, positions: np.ndarray, atom: int, place: Vector) -> float:
    """The energy that an atom would have with all others, at this place."""
    total = 0.0
    for other in range(U(len(positions) // 3)):
        x, y, z = spin(positions, other, 3)
        squared = (x - place[0]) ** 2 + (y - place[1]) ** 2 + (z - place[2]) ** 2
        outer = squared if squared > sphere.core else sphere.core
        sixth = 1 / (outer * outer * outer)
        total += (4 * sixth * (sixth - 1) + sphere.slope * (outer - squared)) * (other != U(atom))
    return total


@inline
def _delta(sphere: Sphere, positions: np.ndarray, _: np.ndarray, atom: int, b: int) -> float:
    old, new = spin(positions, atom, 3), displaced(positions, atom, b, sphere.radius)
    return _felt(sphere, positions, atom, new) - _felt(sphere, positions, atom, old)


@inline
def _displace(sphere: Sphere, positions: np.ndarray, _: np.ndarray, atom: int, b: int) -> None:
    k = U(3) * U(atom)
    positions[k], positions[k + U(1)], positions[k + U(2)] = displaced(positions, atom, b, sphere.radius)


def _total(sphere: Sphere, positions: np.ndarray) -> float:
    total = 0.0
    for atom in range(len(positions) // 3):
        total += _felt(sphere, positions, atom, spin(positions, atom, 3))
    return total / 2


class PairEnergy(SmoothProblem):
    """The sum of the pair potentials.

    Its mean diverges at T = ∞, where g is normalised. So walkers feel a soft core, which begins so high that
    no state below the `ceiling` has a pair within it.
    """

    data: Sphere
    delta, apply, typical_step = staticmethod(_delta), staticmethod(_displace), 1.0

    def __init__(self, size: int, radius: float) -> None:
        self.space, self.ceiling = Positions(size, radius), max(200.0, 10.0 * size)
        height = self.ceiling + 8 * size  # no cluster binds its atoms by more than 8 each
        core = ((1 + (1 + height) ** 0.5) / 2) ** (-1 / 3)
        self.data, self.nanoseconds = Sphere(radius, core, height / core), 70 + 3 * size

    def raw_energy(self, state: np.ndarray) -> float:
        return jit.compiled(_total)(self.data, state)

    def settle(self, state: np.ndarray) -> np.ndarray:
        """The free minimum, if it fits into the sphere."""
        atoms = self.descend(state).reshape(-1, 3)
        atoms -= atoms.mean(axis=0)
        return atoms.ravel() if np.linalg.norm(atoms, axis=1).max() <= self.space.radius else state

    def _shares_and_gradient(self, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shares, gradient = np.zeros(self.size), np.zeros(3 * self.size)
        jit.compiled(_evaluate)(state, gradient, shares)
        return shares, gradient

    def shares(self, state: np.ndarray) -> np.ndarray:
        return self._shares_and_gradient(state)[0]

    def descend(self, state: np.ndarray) -> np.ndarray:
        def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
            shares, gradient = self._shares_and_gradient(x)
            return shares.sum(), gradient

        tolerances = {"ftol": 1e-13, "gtol": 1e-5}
        return minimize(objective, state, jac=True, method="L-BFGS-B", options=tolerances).x


class LennardJones(Kind):
    """E = Σ 4 (r⁻¹² − r⁻⁶) in a sphere, by default of `radius` 1 + 0.6 N^⅓. There is no kinetic energy."""

    radius: Annotated[Positive, Field(ge=0.5, le=100)] | None = None
    """The radius of the sphere that holds the atoms. Default: 1 + 0.6 N^⅓."""
    energy_keys, optimiser, suffix = ("radius",), "fta", ".xyz"

    def demands(self, size: int) -> list[Demand]:
        return [Demand("atoms", size, 150)]

    @staticmethod
    def build(instance: Instance) -> PairEnergy:
        usual = 1 + 0.6 * instance.variables ** (1 / 3)
        return PairEnergy(instance.variables, cast(float, instance.options.get("radius", usual)))

    @staticmethod
    def read_solution(instance: Instance, lines: list[str]) -> list[float]:
        return [float(cell) for line in lines[-instance.variables :] for cell in line.split()[-3:]]

    @staticmethod
    def solution(instance: Instance, state: np.ndarray, energy: float) -> Iterable[object]:
        atoms = [f"Ar {x!r} {y!r} {z!r}" for x, y, z in state.reshape(-1, 3).tolist()]
        return [len(atoms), f"energy {in_full(energy)}", *atoms]
