"""Chained Lin-Kernighan for tours (Lin and Kernighan 1973; Martin, Otto and Felten 1991).

A descent makes chains of moves that each change up to three bonds. Each move of a chain cuts the bond with
which the last one closed the tour, so the chain can pass through longer tours to a shorter one. From the
minimum, a kick changes four nearby bonds, and a new descent starts at those alone. Its end replaces the old
minimum with the chance min(1, exp(−ΔE / T)).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import JsonValue

from landscape_pipe.analyses.optimize.methods.tsallis import ends, temperatures
from landscape_pipe.analyses.optimize.optimiser import Optimiser, require
from landscape_pipe.analyses.optimize.request import Request
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.kernels.search.annealing import Cooling
from landscape_pipe.kernels.search.lin_kernighan import WEIGHED, kick_and_descend, new_search
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.moves.tour_moves import NeighbourMoves

# The estimated nanoseconds of a proposal: a fixed part, and one for each town, since reversals grow longer.
FIXED_COST = 15
COST_PER_TOWN = 0.002


@dataclass(frozen=True)
class LinKernighan(Optimiser):
    """Each move that a descent weighs counts as a proposal. A run always completes its last descent."""

    reads = frozenset({"schedule", "temperature_range", "start"})

    @staticmethod
    def suits(problem: Problem) -> bool:
        """Tell whether the method applies.

        Args:
            problem: The instance with its plain moves.

        Returns:
            Whether it is a tour that gets moves between near towns.
        """
        return isinstance(problem.guided, NeighbourMoves)

    @classmethod
    def prepare(cls, method: str, request: Request) -> Self:
        require(cls.suits(request.problem), method, "applies to tours of 50 towns or more, without `move`")
        return cls(method, temperatures(request), request.tolerance)

    def settings(self, problem: Problem) -> dict[str, JsonValue]:
        return super().settings(problem) | ends(self.schedule, problem)

    def nanoseconds(self, problem: Problem) -> float:
        return FIXED_COST + COST_PER_TOWN * problem.size

    def sweep(self, problem: Problem, runs: list[Run], controls: np.ndarray, history: np.ndarray) -> None:
        assert isinstance(problem, NeighbourMoves)
        (run,) = runs
        walker = run.walker
        weighed = int(run.memory[0]) if run.sweeps else 0
        search = new_search(walker.state, walker.cache, weighed, is_first=not run.sweeps)
        cooling = Cooling(controls, problem.size, self.tolerance)
        kernel = walker.bind(kick_and_descend, problem)
        walker.energy = kernel(problem.data, cooling, search, run.best(history))
        run.memory = search.counts[[WEIGHED]]

    def polish(self, problem: Problem, run: Run) -> None:
        assert isinstance(problem, NeighbourMoves)
        super().polish(problem.plain, run)  # the chains have tried the moves between near towns
