"""From a user's settings to what each method does on an instance."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from landscape_pipe.errors import LandscapeError
from landscape_pipe.identity import generator
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.lennard_jones import LennardJones
from landscape_pipe.problems.spins import Spins
from landscape_pipe.science.optimize import proofs
from landscape_pipe.science.optimize.runs import EXTREMAL, Recipe
from landscape_pipe.science.optimize.schedules import Schedule
from landscape_pipe.walkers import packed
from landscape_pipe.walkers.probe import probe

PACKED_FROM = 256  # runs


@dataclass(frozen=True)
class Settings:
    """The keys of the `optimize` section that shape a run, in physical units."""

    sweeps: int | None
    proposals: int | None
    schedule: str | list[float]
    temperature_range: list[float] | None
    rank_range: list[int] | None
    q: float
    gamma: float | None
    tau: float | None
    order: str | None
    runs: int

    def sweeps_for(self, problem: Problem) -> int:
        if self.proposals:
            return max(1, self.proposals // problem.size)
        if isinstance(problem, LennardJones):
            return self.sweeps or 20
        # A tour has N times as many moves as variables, and a sweep tries only N of them.
        return self.sweeps or int(np.clip(200 * problem.moves[1], 1000, max(1000, 1e7 / problem.size)))


def recipes(
    problem: Problem, stream: str, methods: list[str], settings: Settings, designed: Schedule | None = None
) -> list[Recipe]:
    """`designed` is the landscape schedule, if that was asked for."""
    for method in methods:
        _check(problem, method, settings)
    sweeps, n = settings.sweeps_for(problem), problem.ranked
    if not isinstance(settings.schedule, str) and len(settings.schedule) > sweeps:
        raise LandscapeError(f"schedule lists more temperatures than the {sweeps} sweeps of a run")
    shape = settings.schedule if settings.schedule in ("linear", "logarithmic") else "geometric"
    if isinstance(problem, LennardJones):
        tolerance, ranks = 1e-6, [max(3, 0.3 * n)] * 2
    else:
        scales = probe(problem, generator(stream, "probe"))
        tolerance, ranks = 0.25 if problem.discrete else 1e-7 * scales.step, [max(n / 4, 4), 3]

    def recipe(method: str) -> Recipe:
        if method in EXTREMAL:
            ends = {"eo": [1, 1], "tau-eo": [n, n], "fta": settings.rank_range or ranks}[method]
            tau = (settings.tau or 1 + 2 / math.log(max(n, 3))) if method == "tau-eo" else 0.0
            return Recipe(method, Schedule(str(shape), np.array(ends, float), sweeps), tolerance, tau=tau)
        q = {"ta": -math.inf, "greedy": -math.inf, "tsallis": settings.q}.get(method, 1.0)
        # A sharp threshold must be higher than a temperature to let the same moves pass.
        sharpness = 1 + 1.5 * (1 - 1 / (2 - min(q, 1)))
        if method == "greedy":
            schedule = Schedule("steps", np.zeros(1), sweeps)
        elif not isinstance(settings.schedule, str):
            schedule = Schedule("steps", np.array(settings.schedule) / problem.unit, sweeps)
        elif designed:
            schedule = dataclasses.replace(designed, values=sharpness * designed.values / problem.unit)
        elif settings.temperature_range:
            schedule = Schedule(str(shape), np.array(settings.temperature_range[::-1]) / problem.unit, sweeps)
        else:
            schedule = Schedule(str(shape), sharpness * np.array([scales.warm, scales.cold]), sweeps)
        gamma = 0.0
        if method == "stun":  # by default it flattens only well above a warm walker's energy
            gamma = settings.gamma * problem.unit if settings.gamma else 1 / (scales.warm * problem.size)
        sequential = (
            isinstance(problem, Spins)
            and settings.order != "random"
            and method not in ("stun", proofs.METHOD)
        )
        bits = sequential and q == 1 and settings.runs >= PACKED_FROM and packed.suits(problem)
        return Recipe(method, schedule, tolerance, q, gamma, sequential=sequential, packed=bits)

    return [recipe(method) for method in methods]


def _check(problem: Problem, method: str, settings: Settings) -> None:
    if isinstance(problem, LennardJones):
        if method not in EXTREMAL:
            raise LandscapeError(f"{method} does not apply to lennard-jones; use {', '.join(EXTREMAL)}")
    elif method in EXTREMAL and problem.fitness is None:
        raise LandscapeError(
            f"{method} needs variables with a fitness of their own, which tours and most plug-ins lack"
        )
    elif method == proofs.METHOD:
        proofs.check(problem)
    if settings.order == "sequential" and not isinstance(problem, Spins):
        raise LandscapeError("order: sequential applies to spin problems only")
