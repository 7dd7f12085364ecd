"""One Metropolis run at one temperature, and the defaults for such runs."""

import math
from dataclasses import dataclass

import numpy as np

from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.deadline import NEVER, Deadline
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.walkers import metropolis
from landscape_pipe.kernels.walkers.correlator import Correlator
from landscape_pipe.kernels.walkers.metropolis import BLOCK
from landscape_pipe.problems.base import Problem
from landscape_pipe.sampling.probe import typical_step

PER_DECADE = 6
REFRESH = 1024 * BLOCK  # steps between recomputing the energy from scratch


def default_steps(variables: int) -> int:
    """Ten thousand sweeps, or as few as a thousand for large problems."""
    return int(np.clip(1e4 * variables, 1e6, max(2e7, 1e3 * variables)))


def default_burn_in(variables: int) -> int:
    """A thousand sweeps, but at most a tenth of the default steps."""
    return min(1000 * variables, default_steps(variables) // 10)


def default_temperatures(problem: Problem, rng: np.random.Generator) -> list[float]:
    """∞, then from far above the typical |ΔE| to below it.

    They are points of one fixed logarithmic grid, so that systems and studies share them.
    """
    middle = round(PER_DECADE * math.log10((typical_step(problem, rng)[0] or 1.0) * problem.unit))
    return [math.inf] + [10 ** (k / PER_DECADE) for k in range(middle + 8, middle - 5, -1)]


@checkpointed
@dataclass(frozen=True)
class Summary:
    """What a finished run measured, in physical units."""

    correlation: np.ndarray
    mean: float
    variance: float


@checkpointed
@dataclass
class Series:
    """One run at one temperature so far. Its walker rests on a whole block, so it can be extended."""

    walker: Walker
    burnt: int = 0
    steps: int = 0
    correlator: Correlator | None = None
    summary: Summary | None = None
    summarised: int = 0
    """The number of steps that `summary` is for."""


def start(problem: Problem, stream: str, purpose: str, repeat: int, temperature: float) -> Walker:
    """Its stream goes by the temperature relative to the problem, so that units do not enter."""
    changes = metropolis.sample_deltas(problem, Walker.start(problem, generator(stream)), 64)
    relative = temperature / (float(np.abs(changes).max()) * problem.unit or 1.0)
    return Walker.start(problem, generator(stream, purpose, repeat, f"{relative:.8e}"))


def begin(problem: Problem, stream: str, repeat: int, temperature: float) -> Series:
    """At a random state."""
    return Series(start(problem, stream, "relaxation", repeat, temperature))


def advance(
    problem: Problem, run: Series, temperature: float, burn_in: int, steps: int, deadline: Deadline = NEVER
) -> None:
    """Continue `run` until it has a summary for `steps` steps, or the deadline has passed."""
    beta = problem.unit / temperature
    for _ in deadline.strides():
        if run.burnt < burn_in:
            length = min(BLOCK, burn_in - run.burnt)
            metropolis.walk(problem, run.walker, beta, length)
            run.burnt += length
            continue
        run.correlator = run.correlator or Correlator.start(run.walker.energy)
        if run.steps + BLOCK <= steps:
            run.correlator.add(metropolis.trace(problem, run.walker, beta, BLOCK))
            run.steps += BLOCK
            if run.steps % REFRESH == 0:
                run.walker.refresh(problem)
            continue
        correlator = run.correlator.copy()
        walker = run.walker.copy()
        correlator.add(metropolis.trace(problem, walker, beta, steps - run.steps))
        mean, variance = correlator.mean_and_variance()
        walker.refresh(problem, math.sqrt(variance) / 100 or math.inf)
        physical = problem.offset + problem.unit * mean, problem.unit**2 * variance
        run.summary, run.summarised = Summary(correlator.correlation(), *physical), steps
        return
