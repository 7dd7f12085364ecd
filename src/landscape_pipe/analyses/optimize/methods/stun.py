"""Stochastic tunnelling (Wenzel and Hamacher 1999): annealing on (1 − exp(−γ (E − best))) / γ.

That flattens the landscape well above the best energy so far, so the walker passes through barriers.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import JsonValue

from landscape_pipe.analyses.optimize.methods.tsallis import ends, temperatures
from landscape_pipe.analyses.optimize.optimiser import Optimiser, Request
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.core.jit import inline
from landscape_pipe.core.sections import Positive, Section
from landscape_pipe.kernels.search import annealing
from landscape_pipe.problems.base import Problem


@inline
def _cost(gamma: float, beta: float, change: float, above_best: float) -> float:
    if change <= 0:
        return beta * change
    return beta * (-math.exp(-gamma * above_best) * math.expm1(-gamma * change) / gamma)


class _Keys(Section):
    gamma: Positive | None = None
    """For `stun`: γ, which flattens the landscape from 1/γ above the best energy. Default: from the
    instance."""


@dataclass(frozen=True)
class Tunnelling(Optimiser):
    """By default γ flattens only well above a warm walker's energy."""

    gamma: float
    Keys, reads = _Keys, frozenset({"schedule", "temperature_range", "start"})

    @classmethod
    def prepare(cls, method: str, request: Request) -> Self:
        schedule, given, problem = (
            temperatures(request),
            request.options.own(_Keys).gamma,
            request.problem,
        )
        gamma = given * problem.unit if given else 1 / (request.scales.warm * problem.size)
        return cls(method, schedule, request.tolerance, gamma)

    def settings(self, problem: Problem) -> dict[str, JsonValue]:
        return super().settings(problem) | ends(self.schedule, problem) | {"gamma": self.gamma / problem.unit}

    def sweep(self, problem: Problem, runs: list[Run], controls: np.ndarray, history: np.ndarray) -> None:
        walker, cooling = runs[0].walker, annealing.Cooling(controls, problem.size, self.gamma)
        walker.energy = walker.bind(annealing.anneal, problem, cost=_cost)(cooling, runs[0].best(history))
