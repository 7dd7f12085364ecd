"""Tabu search (Glover 1989) with single flips, for quadratic problems.

Each step makes the best flip, uphill or not, among those that have not been made lately; one that gives a new
lowest energy is always allowed. So it crosses a penalty's barrier at once, at any temperature's expense.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from landscape_pipe.analyses.optimize.optimiser import Optimiser, Request, require
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.analyses.optimize.schedules import Schedule
from landscape_pipe.kernels.search.tabu import tabu_search
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.spin_model import SpinModel


@dataclass(frozen=True)
class Tabu(Optimiser):
    """A step weighs all N flips, and so counts as a sweep.

    A flipped spin is barred for a random tenure (Taillard 1991). Its longest value is drawn anew from time to
    time, between 4 and N/4, since penalties want short ones and glasses long ones.
    """

    @classmethod
    def prepare(cls, method: str, request: Request) -> Self:
        require(
            isinstance(request.problem, SpinModel), method, "applies to quadratic problems in spins or bits"
        )
        n = request.problem.size
        usual = int(np.clip(200 * n, 1000, max(1e9 / n, 2 * n)))
        return cls(method, Schedule("steps", np.zeros(1), request.length(n) or usual), request.tolerance)

    def steps_between_looks(self, problem: Problem) -> int:
        return problem.size

    def nanoseconds(self, problem: Problem) -> float:
        return problem.size / 2 + 2 * problem.nanoseconds

    def batch_size(self, problem: Problem) -> int:
        return min(20 * super().batch_size(problem), 4)

    def sweep(self, problem: Problem, runs: list[Run], controls: np.ndarray, history: np.ndarray) -> None:
        (run,) = runs
        run.order = run.order if len(run.order) else np.zeros(problem.size + 1, np.int32)
        scores = np.zeros(problem.size, np.float32)
        run.walker.energy = run.walker.bind(tabu_search, problem)(
            run.sweeps, run.order, scores, run.best(history)
        )
