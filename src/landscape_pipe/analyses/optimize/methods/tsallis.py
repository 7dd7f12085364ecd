"""Annealing under the modified rule of Tsallis and Stariolo (1996); Heilmann (2005), eqs. 3.3 and 3.4.

A move downhill is always accepted, and one uphill with the chance

    P = (1 − (1 − q) / f · ΔE / T) ^ (1 / (1 − q)),    with f = 2 − q for q < 2, and else f = 1,

or never if the bracket is negative. The lower q is, the more sharply large rises are cut off. The rule is
simulated annealing at q = 1 and threshold accepting at q = −∞, so those are its subclasses.

This file also chooses the `temperatures` of every method that anneals.
"""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, JsonValue

from landscape_pipe.analyses.optimize.lockstep import Lockstep
from landscape_pipe.analyses.optimize.optimiser import Optimiser, require
from landscape_pipe.analyses.optimize.request import Request
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.core.jit import inline
from landscape_pipe.core.sections import Number, Section
from landscape_pipe.kernels.primitives.best import Best
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.search import annealing
from landscape_pipe.kernels.search.ordered import Runs
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.spin_model import SpinModel
from landscape_pipe.sampling import spin_kernels
from landscape_pipe.sampling.annealing import OPTIMISER_POINTS, Schedule, through_all_scales
from landscape_pipe.sampling.spin_kernels import SpinKernel

SHARP_EXCESS = 1.5  # a sharp threshold is 1 + this times the temperature that lets the same moves pass


@inline
def _cost(q: float, beta: float, change: float, above_best: float) -> float:
    """−ln P of a move with ΔE = `change`. A cost of 0 or less is always accepted."""
    x = beta * change
    if q == 1 or x <= 0:
        return x
    if q == -math.inf:
        return 0.0 if x <= 1 else math.inf
    f = 2 - q if q < 2 else 1
    y = (1 - q) / f * x
    return -math.log1p(-y) / (1 - q) if y < 1 else math.inf


def temperatures(request: Request, q: float = 1.0) -> Schedule:
    """Choose the temperatures of an anneal.

    Args:
        request: The instance and the user's options.
        q: Of the acceptance rule. Below 1, the temperatures that we choose are raised to make up for it.

    Returns:
        In raw units: the user's list, the landscape schedule, the user's range, or else a default.
    """
    options = request.options
    unit = request.problem.unit
    sharpness = 1 - 1 / (2 - min(q, 1))  # from 0 for Metropolis to 1 for a threshold
    raised = 1 + SHARP_EXCESS * sharpness
    if not isinstance(options.schedule, str):
        return Schedule("steps", np.array(options.schedule) / unit, request.sweeps)
    if request.designed:
        return Schedule("landscape", raised * request.designed.values / unit, request.sweeps)
    if options.temperature_range:
        coldest, hottest = options.temperature_range
        return request.between(hottest / unit, coldest / unit)

    ends_only = options.schedule != "geometric"
    values = raised * _default_temperatures(request, ends_only)
    if options.start is not None:  # only the colder half, or the start would melt
        values = values[len(values) // 2 :]
    if ends_only:
        return request.between(values[0], values[-1])
    return Schedule("landscape", values, request.sweeps)


def _default_temperatures(request: Request, ends_only: bool) -> np.ndarray:
    """Falling raw temperatures at evenly spaced times: at least the start, the middle and the end.

    If `ends_only`, the user's shape will join the ends. It cannot hurry through a cold tail, so gets none.
    """
    problem = request.problem
    if problem.guided:
        return np.geomspace(*problem.guided.temperatures, 3)
    if problem.space.continuous:  # which never freezes; the last descent does the rest
        return np.geomspace(request.scales.warm, request.scales.cold / 4, 3)
    excitations = request.excitations
    values = through_all_scales(excitations, request.step, problem.size, OPTIMISER_POINTS)
    if ends_only:
        values[-1] = excitations.frozen_below(excitations.freezing_point(request.step))
    return values


def ends(schedule: Schedule, problem: Problem) -> dict[str, JsonValue]:
    """Report the range of an anneal, for `Optimiser.settings`.

    Args:
        schedule: In raw temperatures.
        problem: Whose unit makes them physical.

    Returns:
        The key `temperature_range`; nothing if the schedule is a list.
    """
    if schedule.shape == "steps":
        return {}
    return {"temperature_range": np.sort(problem.unit * schedule.values[[0, -1]]).tolist()}


class _Keys(Section):
    q: Annotated[float, Field(lt=math.inf), Number] = 0.0
    """For `tsallis`: 1 gives simulated annealing, and −∞ threshold accepting."""


@dataclass(frozen=True)
class Tsallis(Optimiser):
    """Variables are visited in order, many runs at once, where a kernel can; else at random, run by run."""

    q: float = 1.0
    spin_kernel: SpinKernel | None = None
    """For a quadratic problem: the kernel that makes the sequential sweeps."""
    lockstep: Lockstep | None = None
    """For a problem that is not quadratic: how the kernel of its populations makes the sequential sweeps."""

    Keys: ClassVar[type[Section]] = _Keys
    reads = frozenset({"schedule", "temperature_range", "order", "start"})

    @classmethod
    def choose_q(cls, request: Request) -> float:
        """Choose the acceptance rule.

        Args:
            request: The instance and the user's options.

        Returns:
            The q of the rule above: 1 gives Metropolis, and −∞ threshold accepting.
        """
        return request.options.method_keys(_Keys).q

    @classmethod
    def prepare(cls, method: str, request: Request) -> Self:
        q = cls.choose_q(request)
        options = request.options
        schedule = temperatures(request, q)
        if options.order == "random":
            return cls(method, schedule, request.tolerance, q)
        if isinstance(request.problem, SpinModel):
            kernel = spin_kernels.choose(request.problem, options.runs, q)
            return cls(method, schedule, request.tolerance, q, spin_kernel=kernel)
        lockstep = Lockstep.choose(request) if q == 1 else None
        require(
            lockstep or options.order != "sequential",
            method,
            "cannot take order: sequential here. That applies to quadratic spin problems, and with sa also "
            "to Potts models, colourings, and sparse formulas and polynomials",
        )
        return cls(method, schedule, request.tolerance, q, lockstep=lockstep)

    def settings(self, problem: Problem) -> dict[str, JsonValue]:
        settings = super().settings(problem)
        settings["order"] = "sequential" if self.together else "random"
        if "q" in self.Keys.model_fields:
            settings["q"] = self.q
        return settings | ends(self.schedule, problem)

    def nanoseconds(self, problem: Problem) -> float:
        if self.lockstep:
            return self.lockstep.nanoseconds(problem)
        if self.spin_kernel and isinstance(problem, SpinModel):
            return spin_kernels.nanoseconds(self.spin_kernel, problem)
        return super().nanoseconds(problem)

    @property
    def together(self) -> bool:
        return bool(self.spin_kernel or self.lockstep)

    @property
    def whole_batches(self) -> bool:
        return self.spin_kernel == "packed" or self.lockstep is not None

    def runs_for_one(self, problem: Problem) -> int:
        return self.batch_size(problem) if self.spin_kernel == "lanes" else super().runs_for_one(problem)

    def batch_size(self, problem: Problem) -> int:
        if self.lockstep:
            return self.lockstep.runs
        if self.spin_kernel and isinstance(problem, SpinModel):
            return spin_kernels.batch_size(self.spin_kernel, problem, self.schedule.sweeps)
        return super().batch_size(problem)

    def begin(self, problem: Problem, stream: str, number: int, start: np.ndarray | None = None) -> Run:
        run = super().begin(problem, stream, number, start)
        if self.lockstep:
            self.lockstep.begin(problem, run, number, start)
        return run

    def sweep(self, problem: Problem, runs: list[Run], controls: np.ndarray, history: np.ndarray) -> None:
        cooling = annealing.Cooling(controls, problem.size, self.q)
        if self.lockstep:
            self.lockstep.sweep(problem, runs, controls, history)
        elif self.spin_kernel and isinstance(problem, SpinModel):
            _sweep_together(self.spin_kernel, problem, runs, cooling, history)
        else:
            (run,) = runs
            kernel = run.walker.bind(annealing.anneal, problem, cost=_cost)
            run.walker.energy = kernel(cooling, run.best(history))


def _sweep_together(
    kernel: SpinKernel, problem: SpinModel, runs: list[Run], cooling: annealing.Cooling, history: np.ndarray
) -> None:
    """Stack the runs into arrays, sweep them in one kernel call, and hand each its row back."""
    walkers = Runs(
        spins=np.array([run.walker.state for run in runs]),
        caches=np.array([run.walker.cache for run in runs]),
        words=np.array([run.walker.rng for run in runs]),
        energies=np.array([run.walker.energy for run in runs]),
    )
    best = Best(
        record=np.array([run.record for run in runs]),
        state=np.array([run.best_state for run in runs]),
        history=history,
    )
    spin_kernels.anneal(kernel, problem, walkers, cooling, best)
    for k, run in enumerate(runs):
        run.walker = Walker(walkers.spins[k], walkers.caches[k], float(walkers.energies[k]), walkers.words[k])
        run.record = best.record[k]
        run.best_state = best.state[k]
