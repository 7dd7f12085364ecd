"""Stochastic tunnelling (Wenzel and Hamacher 1999; Heilmann 2005, section 3.2).

A Metropolis walker moves on the transformed energy

    F = (1 − exp(−γ (E − E_best))) / γ,

where E_best is the lowest energy that it has seen. F has the same minima as E, but is flat from about 1/γ
above E_best, so the walker passes through high barriers. Unlike eq. 3.5 of the thesis, we divide by γ. Then F
has the slope of E near E_best, and the temperatures of an ordinary anneal apply.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import JsonValue

from landscape_pipe.analyses.optimize.methods.tsallis import ends, temperatures
from landscape_pipe.analyses.optimize.optimiser import Optimiser
from landscape_pipe.analyses.optimize.request import Request
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.core.jit import inline
from landscape_pipe.core.sections import Positive, Section
from landscape_pipe.kernels.search import annealing
from landscape_pipe.problems.base import Problem


@inline
def _cost(gamma: float, beta: float, change: float, above_best: float) -> float:
    """β ΔF of a move with ΔE = `change`, from `above_best` over E_best. Downhill, only its sign matters."""
    if change <= 0:
        return beta * change
    return beta * (-math.exp(-gamma * above_best) * math.expm1(-gamma * change) / gamma)


class _Keys(Section):
    gamma: Positive | None = None
    """For `stun`: γ, which flattens the landscape from 1/γ above the best energy. Default: from the
    instance."""


@dataclass(frozen=True)
class Tunnelling(Optimiser):
    """By default 1/γ is N times a warm temperature, so F is flat only well above a warm walker's energy."""

    gamma: float
    """In inverse raw energy."""

    Keys = _Keys
    reads = frozenset({"schedule", "temperature_range", "start"})

    @classmethod
    def prepare(cls, method: str, request: Request) -> Self:
        problem = request.problem
        given = request.options.method_keys(_Keys).gamma
        gamma = given * problem.unit if given else 1 / (request.scales.warm * problem.size)
        return cls(method, temperatures(request), request.tolerance, gamma)

    def settings(self, problem: Problem) -> dict[str, JsonValue]:
        return super().settings(problem) | ends(self.schedule, problem) | {"gamma": self.gamma / problem.unit}

    def sweep(self, problem: Problem, runs: list[Run], controls: np.ndarray, history: np.ndarray) -> None:
        (run,) = runs
        kernel = run.walker.bind(annealing.anneal, problem, cost=_cost)
        run.walker.energy = kernel(annealing.Cooling(controls, problem.size, self.gamma), run.best(history))
