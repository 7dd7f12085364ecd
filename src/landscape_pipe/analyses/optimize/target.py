"""What counts as success: a feasible state whose energy, computed anew, is at most the target."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.rounding import Energy


@dataclass(frozen=True)
class Target:
    """A physical energy to reach. Stopping and the reported success both ask `is_met_by`."""

    energy: float
    margin: float
    """By how much that energy may itself be off."""
    infeasible_from: float
    """See `Problem.infeasible_from`."""

    @classmethod
    def of(cls, problem: Problem, energy: Energy, tolerance: float) -> Self:
        """Make the target for a problem.

        Args:
            problem: Whose states are judged.
            energy: The lowest energy found, with its rounding error.
            tolerance: `Request.tolerance`. It counts only for continuous states, whose minima a descent
                finds no more precisely than that.

        Returns:
            The target.
        """
        precision = 2 * tolerance * problem.unit if problem.space.continuous else 0.0
        return cls(energy.value, energy.rounding + precision, problem.infeasible_from)

    @classmethod
    def given(cls, problem: Problem, energy: float, tolerance: float) -> Self:
        """Make the target that the user has asked for.

        Args:
            problem: Whose states are judged.
            energy: Physical, and taken as exact.
            tolerance: See `of`.

        Returns:
            The target.
        """
        return cls.of(problem, Energy(energy, rounding=0.0), tolerance)

    def is_met_by(self, value: np.ndarray | float, rounding: np.ndarray | float) -> np.ndarray:
        """Tell which states are successes.

        Args:
            value: Their physical energies.
            rounding: The rounding error of each energy.

        Returns:
            Whether each is feasible, and above the target by no more than rounding.
        """
        return np.logical_and(value - self.energy <= self.margin + rounding, value < self.infeasible_from)

    def is_beaten_by(self, value: np.ndarray, rounding: np.ndarray) -> np.ndarray:
        """Tell which states show that the target is not the ground state.

        Args:
            value: Their physical energies.
            rounding: The rounding error of each energy.

        Returns:
            Whether each is below the target by more than rounding.
        """
        return self.energy - value > self.margin + rounding
