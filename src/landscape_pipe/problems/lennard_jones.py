"""Lennard-Jones clusters, V = 4 (r⁻¹² − r⁻⁶). Their states are continuous, so they can only be optimised."""

import math
from typing import Any

import numpy as np
from scipy.optimize import minimize

from landscape_pipe import jit
from landscape_pipe.problems.base import Problem


def _evaluate(positions: Any, gradient: Any, shares: Any) -> None:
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


class LennardJones(Problem):
    """A state is x, y, z of each atom in turn, at a local minimum."""

    def __init__(self, size: int) -> None:
        self.size, self.moves, self.ln_states = size, (size, 1), math.inf

    def evaluate(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each atom's share of the energy, which is minus its fitness, and the gradient."""
        shares, gradient = np.zeros(self.size), np.zeros(3 * self.size)
        jit.run(_evaluate, positions, gradient, shares)
        return shares, gradient

    def relax(self, positions: np.ndarray) -> np.ndarray:
        def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
            shares, gradient = self.evaluate(x)
            return shares.sum(), gradient

        return minimize(
            objective, positions, jac=True, method="L-BFGS-B", options={"ftol": 1e-13, "gtol": 1e-5}
        ).x

    def random_state(self, rng: np.random.Generator) -> np.ndarray:
        return self.relax(rng.random(3 * self.size) * 1.2 * self.size ** (1 / 3))

    def raw_energy(self, state: np.ndarray) -> float:
        return float(self.evaluate(state)[0].sum())
