"""The method `auto`: the strongest optimiser for the problem, by a fixed rule.

Tabu search wins behind penalties, where an anneal freezes before the costs are felt. On small dense problems
either may win, so a short race decides. Atoms get `fta`, and all else is annealed.
`python -m validation qubo` has the evidence.
"""

import dataclasses
import functools

import numpy as np

from landscape_pipe.analyses.optimize.methods import OPTIMISERS
from landscape_pipe.analyses.optimize.methods.sa import SimulatedAnnealing
from landscape_pipe.analyses.optimize.optimiser import Optimiser
from landscape_pipe.analyses.optimize.request import Request
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.analyses.optimize.shared_keys import SharedKeys
from landscape_pipe.analyses.optimize.sweeping import make_sweeps
from landscape_pipe.core.deadline import NEVER
from landscape_pipe.kernels.primitives.best import BEST
from landscape_pipe.problems.base import SmoothProblem
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.spin_model import SpinModel
from landscape_pipe.sampling.low_states import guessed_minima

BIASED = 0.3  # Σ|h| over the couplings Σ|J| of all spins, from which a problem is taken to have penalties
DENSE_FROM = 20  # neighbours of a spin, on average
# A tabu step costs in proportion to N, so it is considered only up to so many spins.
MOST_PENALISED = 10_000
MOST_DENSE = 1000

# The race gives each method about a twentieth of a second, by its estimated cost.
RACE_WORK = 1e7  # of a run: couplings that an anneal reads, or flips that a tabu search weighs
RACE_ANNEALS = 16
RACE_TABU_RUNS = 2
RACE_EXTRA_SWEEPS = 10  # of each anneal, so that even the densest problem gets some
TABU_OVERHEAD = 40  # of a step, in weighed flips

GUESSING_SHARE = 0.2  # of the estimated cost of the runs, within these limits in seconds:
SHORTEST_GUESSING = 0.1
LONGEST_GUESSING = 1


class Automatic(SimulatedAnnealing):
    """Never runs itself. It prepares the chosen optimiser, which then carries the name "auto"."""

    reads = frozenset({"start"})

    @classmethod
    def prepare(cls, method: str, request: Request) -> Optimiser:  # type: ignore[override]
        return OPTIMISERS[choose(request)].prepare(method, request)


def choose(request: Request) -> str:
    """Apply the rule at the top of this file.

    Args:
        request: The instance and the user's options.

    Returns:
        The name of an optimiser.
    """
    problem = request.problem
    if isinstance(problem, SmoothProblem):
        return "fta"
    if not isinstance(problem, SpinModel):
        return "sa"
    weights = problem.couplings.weights
    fields = problem.couplings.fields
    # A penalty on variables that are 0 or 1 shows in spins as fields that rival a spin's summed couplings.
    has_penalties = np.abs(fields, dtype=float).sum() > BIASED * np.abs(weights, dtype=float).sum()
    if has_penalties and problem.size <= MOST_PENALISED:
        return "tabu"
    is_dense = len(weights) > DENSE_FROM * problem.size
    if is_dense and problem.size <= MOST_DENSE:
        return _winner_of_race(problem, request.stream)
    return "sa"


@functools.lru_cache(maxsize=4)
def _winner_of_race(problem: SpinModel, stream: str) -> str:
    """Which of annealing and tabu search gets lower at about equal cost. A tie goes to tabu search."""

    def lowest_energy(method: str, count: int, sweeps: float) -> float:
        defaults = Request(problem, stream, SharedKeys())
        optimiser = OPTIMISERS[method].prepare(method, defaults).lasting(int(sweeps))
        runs = [optimiser.begin(problem, f"{stream} race", number) for number in range(count)]
        make_sweeps(optimiser, problem, runs, NEVER)
        return min(run.record[BEST] for run in runs)

    anneal_sweeps = RACE_WORK / len(problem.couplings.weights) + RACE_EXTRA_SWEEPS
    tabu_steps = RACE_WORK / (problem.size + TABU_OVERHEAD)
    by_annealing = lowest_energy("sa", RACE_ANNEALS, anneal_sweeps)
    by_tabu = lowest_energy("tabu", RACE_TABU_RUNS, tabu_steps)
    return "sa" if by_annealing < by_tabu else "tabu"


def with_guesses(instance: Instance, seed: int, optimiser: Optimiser, runs: list[Run]) -> list[Run]:
    """Let finished runs end in the best guessed state, where that is lower than their minimum.

    An order behind a first-order transition is out of an anneal's reach, but can often be guessed.

    Args:
        instance: On which they ran.
        seed: The study's.
        optimiser: The one that `auto` chose.
        runs: They stay as they are.

    Returns:
        The runs, with a copy in the place of each that gains a lower `minimum`.
    """
    problem = instance.problem
    seconds = GUESSING_SHARE * optimiser.seconds(optimiser.walked(problem)) * len(runs)
    seconds = min(max(seconds, SHORTEST_GUESSING), LONGEST_GUESSING)
    guesses = guessed_minima(problem, optimiser.tolerance, instance.stream(seed), seconds)
    if not guesses:
        return runs
    lowest = guesses[0]

    def improved(run: Run) -> Run:
        if run.minimum is not None and lowest.energy < problem.raw_energy(run.minimum) - optimiser.tolerance:
            return dataclasses.replace(run, minimum=lowest.state)
        return run

    return [improved(run) for run in runs]
