"""Steepest descent (thesis section 2.2): always make the move that gains most, until none gains."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from landscape_pipe.analyses.optimize.optimiser import Optimiser, Request, require
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.analyses.optimize.schedules import Schedule
from landscape_pipe.core.jit import U
from landscape_pipe.kernels.primitives.best import BEST, TOLERANCE, Best, note_best
from landscape_pipe.kernels.primitives.walker import Position, apply, delta
from landscape_pipe.problems.base import Problem


def _descend(walker: Position, best: Best) -> float:
    data, moves, state, cache, _, energy = walker
    moved = True
    for step in range(len(best.history)):
        least, move = -best.record[TOLERANCE], (U(0), U(0))
        for a in range(U(moves[0] * moved)):
            for b in range(U(moves[1])):
                change = 1.0 * delta(data, state, cache, a, b)
                if change < least:
                    least, move = change, (a, b)
        moved = least < -best.record[TOLERANCE]
        if moved:
            apply(data, state, cache, move[0], move[1])
            energy += least
        note_best(energy, state, best)
        best.history[step, 0] = best.record[BEST]
    return energy


@dataclass(frozen=True)
class SteepestDescent(Optimiser):
    """A step weighs all of the problem's own moves, and counts as a sweep. Ties go to the first."""

    @classmethod
    def prepare(cls, method: str, request: Request) -> Self:
        space = request.problem.space
        require(space.listed, method, "needs moves that can be listed, which continuous ones cannot")
        return cls(
            method,
            Schedule("steps", np.zeros(1), request.length(space.ways) or 4 * space.size),
            request.tolerance,
        )

    def walked(self, problem: Problem) -> Problem:
        return problem

    def sweep_length(self, problem: Problem) -> int:
        return problem.space.ways

    def steps_between_looks(self, problem: Problem) -> int:
        return problem.space.ways

    @property
    def tolerance_of_record(self) -> float:
        """Also the least gain that counts. A descent is too short to gather rounding errors."""
        return self.tolerance / 100

    def sweep(self, problem: Problem, runs: list[Run], controls: np.ndarray, history: np.ndarray) -> None:
        runs[0].walker.energy = runs[0].walker.bind(_descend, problem)(runs[0].best(history))
