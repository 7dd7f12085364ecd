"""Annealing under the modified rule of Tsallis and Stariolo (1996); thesis eqs. 3.3 and 3.4.

It is simulated annealing at q = 1 and threshold accepting at q = −∞, so those are its subclasses.
"""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, JsonValue

from landscape_pipe.analyses.optimize.optimiser import Optimiser, Request
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.core.jit import inline
from landscape_pipe.core.sections import Number, Section
from landscape_pipe.kernels.primitives.best import Best
from landscape_pipe.kernels.search import annealing, lanes, packed
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.spin_model import SpinModel
from landscape_pipe.sampling.annealing import Schedule, through_all_scales

PACKED_FROM = 256  # runs
MOST_LANES, LANE_BYTES = 128, 2e7


@inline
def _cost(q: float, beta: float, change: float, above_best: float) -> float:
    x = beta * change
    if q == 1 or x <= 0:
        return x
    if q == -math.inf:
        return 0.0 if x <= 1 else math.inf
    y = (1 - q) / (2 - q if q < 2 else 1) * x
    return -math.log1p(-y) / (1 - q) if y < 1 else math.inf


def temperatures(request: Request, q: float = 1.0) -> Schedule:
    """The user's, the landscape's, or one through all scales of the instance; in raw units."""
    options, unit = request.options, request.problem.unit
    # A sharp threshold must be higher than a temperature to let the same moves pass.
    sharpness = 1 + 1.5 * (1 - 1 / (2 - min(q, 1)))
    if not isinstance(options.schedule, str):
        return Schedule("steps", np.array(options.schedule) / unit, request.sweeps)
    if request.designed:
        return Schedule("landscape", sharpness * request.designed.values / unit, request.sweeps)
    if options.temperature_range:
        return request.between(options.temperature_range[1] / unit, options.temperature_range[0] / unit)
    problem, shaped = request.problem, options.schedule != "geometric"
    if problem.guided:
        values = np.geomspace(*problem.guided.temperatures, 3)
    elif problem.space.continuous:  # which never freezes; the last descent does the rest
        values = np.geomspace(request.scales.warm, request.scales.cold / 4, 3)
    else:
        excitations, step = request.excitations, request.scales.step
        values = through_all_scales(excitations, step, problem.size)
        values[-1] = excitations.frozen_below(excitations.freezing_point(step)) if shaped else values[-1]
    values = sharpness * values[len(values) // 2 * (options.start is not None) :]  # or a start would melt
    return request.between(values[0], values[-1]) if shaped else Schedule("landscape", values, request.sweeps)


def ends(schedule: Schedule, problem: Problem) -> dict[str, JsonValue]:
    """The `temperature_range` that a schedule spans, unless it is a list."""
    own = np.sort(problem.unit * schedule.values[[0, -1]])
    return {} if schedule.shape == "steps" else {"temperature_range": own.tolist()}


class _Keys(Section):
    q: Annotated[float, Field(lt=math.inf), Number] = 0.0
    """For `tsallis`: 1 gives simulated annealing, and −∞ threshold accepting."""


@dataclass(frozen=True)
class Tsallis(Optimiser):
    """Spins are visited in order, many runs at once; anything else at random, run by run."""

    q: float = 1.0
    sequential: bool = False
    packed: bool = False
    Keys: ClassVar[type[Section]] = _Keys
    reads = frozenset({"schedule", "temperature_range", "order", "start"})

    @classmethod
    def exponent(cls, request: Request) -> float:
        """The method's q."""
        return request.options.own(_Keys).q

    @classmethod
    def prepare(cls, method: str, request: Request) -> Self:
        q, options = cls.exponent(request), request.options
        schedule = temperatures(request, q)
        sequential = isinstance(request.problem, SpinModel) and options.order != "random"
        bits = sequential and q == 1 and options.runs >= PACKED_FROM and packed.suits(request.problem)
        return cls(method, schedule, request.tolerance, q, sequential, bits)

    def settings(self, problem: Problem) -> dict[str, JsonValue]:
        own: dict[str, JsonValue] = {"order": "sequential" if self.sequential else "random"}
        own |= {"q": self.q} if "q" in self.Keys.model_fields else {}
        return super().settings(problem) | own | ends(self.schedule, problem)

    @property
    def together(self) -> bool:
        return self.sequential

    def batch_size(self, problem: Problem) -> int:
        """Whole vectors; fewer for long runs, so that more cores find work."""
        usual = super().batch_size(problem)
        if self.packed or not self.sequential:
            return packed.RUNS if self.packed else usual
        size = MOST_LANES if usual > 2 else 64
        return 8 if problem.size * size > LANE_BYTES else size

    @property
    def whole_batches(self) -> bool:
        return self.packed

    def begin(self, problem: Problem, stream: str, number: int, start: np.ndarray | None = None) -> Run:
        run = super().begin(problem, stream, number, start)
        if self.sequential and not self.packed:
            run.walker.rng = run.walker.rng.view(np.uint32)[:4].copy()
        return run

    def sweep(self, problem: Problem, runs: list[Run], controls: np.ndarray, history: np.ndarray) -> None:
        cooling = annealing.Cooling(controls, problem.size, self.q)
        if not (self.sequential and isinstance(problem, SpinModel)):
            walker = runs[0].walker
            walker.energy = walker.bind(annealing.anneal, problem, cost=_cost)(cooling, runs[0].best(history))
            return
        walkers = [run.walker for run in runs]
        side = lanes.Runs(
            *(np.array([getattr(w, name) for w in walkers]) for name in ("state", "rng", "energy"))
        )
        best = Best(
            np.array([run.record for run in runs]), np.array([run.best_state for run in runs]), history
        )
        if self.packed:
            packed.anneal(problem, side, controls, best)
        else:
            lanes.anneal(problem, side, cooling, best)
        for k, (run, walker) in enumerate(zip(runs, walkers, strict=True)):
            walker.state, walker.rng, walker.energy = side.spins[k], side.words[k], float(side.energies[k])
            run.record, run.best_state = best.record[k], best.state[k]
