"""Clusters of Lennard-Jones atoms (Heilmann 2005, section 3.9)."""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import minimize

from landscape_pipe import jit
from landscape_pipe.problems.base import SmoothProblem
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.kind import Demand, Kind
from landscape_pipe.spaces.positions import Positions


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


class PairEnergy(SmoothProblem):
    """The sum of the pair potentials, descended with L-BFGS."""

    def __init__(self, size: int) -> None:
        self.space = Positions(size)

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
    """E = Σ 4 (r⁻¹² − r⁻⁶). The atoms are unconfined, so they have minima but no equilibrium."""

    only_analysis, optimiser, suffix = "optimize", "fta", ".xyz"

    def demands(self, size: int) -> list[Demand]:
        return [Demand("atoms", size, 150)]

    @staticmethod
    def build(instance: Instance) -> PairEnergy:
        return PairEnergy(instance.variables)

    @staticmethod
    def solution(instance: Instance, state: np.ndarray, energy: float) -> Iterable[object]:
        atoms = [f"Ar {x!r} {y!r} {z!r}" for x, y, z in state.reshape(-1, 3).tolist()]
        return [len(atoms), f"energy {energy:.12g}", *atoms]
