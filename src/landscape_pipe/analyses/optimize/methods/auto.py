"""The strongest method for the problem, by a fixed rule; docs/validation.md has the evidence."""

import dataclasses
import functools

import numpy as np

from landscape_pipe.analyses.optimize.methods import OPTIMISERS
from landscape_pipe.analyses.optimize.methods.sa import SimulatedAnnealing
from landscape_pipe.analyses.optimize.optimiser import Optimiser, Request
from landscape_pipe.analyses.optimize.options import OptimizeOptions
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.core.deadline import NEVER
from landscape_pipe.kernels.primitives.best import BEST
from landscape_pipe.problems.base import SmoothProblem
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.spin_model import SpinModel
from landscape_pipe.sampling.low_states import guessed_minima

GUESSING_SHARE = 0.2  # of the estimated cost of the runs
BIASED, DENSE_FROM = 0.3, 20  # the fields over the couplings; neighbours of a spin
MOST_PENALISED, MOST_DENSE = 10_000, 1000  # spins, beyond which a tabu step costs too much


class Automatic(SimulatedAnnealing):
    """It only prepares another optimiser, under its own name."""

    reads = frozenset({"start"})

    @classmethod
    def prepare(cls, method: str, request: Request) -> Optimiser:  # type: ignore[override]
        return OPTIMISERS[choose(request)].prepare(method, request)


def with_guesses(instance: Instance, seed: int, optimiser: Optimiser, runs: list[Run]) -> list[Run]:
    """The finished runs, each with the best guessed state as its minimum if that is lower.

    An order behind a first-order transition is out of an anneal's reach, but can often be guessed.
    """
    problem = instance.problem
    seconds = GUESSING_SHARE * optimiser.seconds(optimiser.walked(problem)) * len(runs)
    guessed = guessed_minima(problem, optimiser.tolerance, instance.stream(seed), min(max(seconds, 0.1), 1))
    if not guessed:
        return runs
    return [
        dataclasses.replace(run, minimum=guessed[0].state)
        if run.minimum is not None
        and guessed[0].energy < problem.raw_energy(run.minimum) - optimiser.tolerance
        else run
        for run in runs
    ]


def choose(request: Request) -> str:
    """Tabu search behind penalties, where annealing freezes too early. On small dense problems, a race.

    A penalty on 0 and 1 shows in spins as fields that rival the sum of a spin's couplings.
    """
    problem = request.problem
    if not isinstance(problem, SpinModel):
        return "fta" if isinstance(problem, SmoothProblem) else "sa"
    (_, _, weights, fields), n = problem.couplings, problem.size
    if (
        n <= MOST_PENALISED
        and np.abs(fields, dtype=float).sum() > BIASED * np.abs(weights, dtype=float).sum()
    ):
        return "tabu"
    if n > MOST_DENSE or len(weights) <= DENSE_FROM * n:
        return "sa"
    return _winner(problem, request.stream)


@functools.lru_cache(maxsize=4)
def _winner(problem: SpinModel, stream: str) -> str:
    """Each gets about a twentieth of a second, by its estimated cost."""

    def lowest(method: str, count: int, sweeps: float) -> float:
        own = (
            OPTIMISERS[method]
            .prepare(method, Request(problem, stream, OptimizeOptions()))
            .lasting(int(sweeps))
        )
        own.advance(problem, runs := [own.begin(problem, f"{stream} race", k) for k in range(count)], NEVER)
        return min(run.record[BEST] for run in runs)

    annealed = lowest("sa", 16, 1e7 / len(problem.couplings.weights) + 10)
    return "sa" if annealed < lowest("tabu", 2, 1e7 / (problem.size + 40)) else "tabu"
