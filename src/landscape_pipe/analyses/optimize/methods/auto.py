"""The method `auto`: the strongest optimiser for the problem.

If the user gives no length, the `entrants` compete in a `contest`. A given length leaves no time for that,
so a rule decides. `genetic` wins where walkers differ in separate clusters. Tabu search wins behind
penalties, where an anneal freezes before the costs are felt. On small dense problems either that or annealing
may win, so a short duel decides. Atoms get `basin-hopping`, tours `lin-kernighan`, and all else is annealed.
`python -m validation qubo auto` has the evidence.
"""

import dataclasses
import functools

import numpy as np

from landscape_pipe.analyses.optimize.methods import OPTIMISERS
from landscape_pipe.analyses.optimize.methods.genetic import Genetic
from landscape_pipe.analyses.optimize.methods.lin_kernighan import LinKernighan
from landscape_pipe.analyses.optimize.methods.sa import SimulatedAnnealing
from landscape_pipe.analyses.optimize.optimiser import Optimiser
from landscape_pipe.analyses.optimize.request import Request
from landscape_pipe.analyses.optimize.runs import Run, minima_of
from landscape_pipe.analyses.optimize.shared_keys import SharedKeys
from landscape_pipe.analyses.optimize.sweeping import make_sweeps
from landscape_pipe.analyses.optimize.trial_anneal import recombination_pays
from landscape_pipe.core.deadline import NEVER
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.populations import sweeper_for
from landscape_pipe.kernels.populations.scalar import ScalarSweeper
from landscape_pipe.kernels.primitives.best import BEST
from landscape_pipe.problems.base import Problem, SmoothProblem
from landscape_pipe.problems.instance import Instance
from landscape_pipe.problems.spin_model import SpinModel
from landscape_pipe.sampling.low_states import guessed_minima

BIASED = 0.3  # Σ|h| over the couplings Σ|J| of all spins, from which a problem is taken to have penalties
DENSE_FROM = 20  # neighbours of a spin, on average
# A tabu step costs in proportion to N, so it is considered only up to so many spins.
MOST_PENALISED = 10_000
MOST_DENSE = 1000
FEWEST_GENETIC_SWEEPS = 100

# The duel gives each method about a twentieth of a second, by its estimated cost.
DUEL_WORK = 1e7  # of a run: couplings that an anneal reads, or flips that a tabu search weighs
DUEL_ANNEALS = 16
DUEL_TABU_RUNS = 2
DUEL_EXTRA_SWEEPS = 10  # of each anneal, so that even the densest problem gets some
TABU_OVERHEAD = 40  # of a step, in weighed flips

GUESSING_SHARE = 0.2  # of the estimated cost of the runs, within these limits in seconds:
SHORTEST_GUESSING = 0.1
LONGEST_GUESSING = 1
MOST_CROSSED = 64  # results of runs, the lowest


class Automatic(SimulatedAnnealing):
    """Never runs itself. It prepares the chosen optimiser, which then carries the name "auto"."""

    reads = frozenset({"start"})

    @classmethod
    def prepare(cls, method: str, request: Request) -> Optimiser:  # type: ignore[override]
        if request.choice:
            return OPTIMISERS[request.choice.method].prepare(method, request).lasting(request.choice.sweeps)
        name = choose(request) if request.options.has_length else next(iter(entrants(request.problem)))
        return OPTIMISERS[name].prepare(method, request)


def entrants(problem: Problem) -> dict[str, int]:
    """List the methods that may be the best on a problem.

    Args:
        problem: The instance.

    Returns:
        Their names, with the round of the race in which each enters. Those with many walkers in a run come
        late, so that easy problems are done without them.
    """
    if isinstance(problem, SmoothProblem):
        return {"basin-hopping": 0}
    if LinKernighan.suits(problem):
        return {"lin-kernighan": 0}
    first_rounds = {"sa": 0}
    if isinstance(problem, SpinModel):
        if _has_penalties(problem) or _is_dense(problem):
            first_rounds["tabu"] = 0
        if not _is_dense(problem):  # where all spins hang together, there are no regions to recombine
            first_rounds["genetic"] = 1
    if sweeper_for(problem) is not ScalarSweeper:
        first_rounds |= {"population": 2, "parallel-tempering": 2}
    return first_rounds


def choose(request: Request) -> str:
    """Apply the rule for runs of a given length.

    Args:
        request: The instance and the user's options.

    Returns:
        The name of an optimiser.
    """
    problem = request.problem
    if isinstance(problem, SmoothProblem):
        return "basin-hopping"
    if LinKernighan.suits(problem):
        return "lin-kernighan"
    if not isinstance(problem, SpinModel):
        return "sa"
    if suits_genetic(request):
        return "genetic"
    if _has_penalties(problem) and problem.size <= MOST_PENALISED:
        return "tabu"
    if _is_dense(problem) and problem.size <= MOST_DENSE:
        return _winner_of_duel(problem, request.stream)
    return "sa"


def _has_penalties(problem: SpinModel) -> bool:
    """A penalty on binary variables shows in spins as fields that rival a spin's summed couplings."""
    _, _, weights, fields = problem.couplings
    return bool(np.abs(fields, dtype=float).sum() > BIASED * np.abs(weights, dtype=float).sum())


def _is_dense(problem: SpinModel) -> bool:
    return len(problem.couplings.weights) > DENSE_FROM * problem.size


def suits_genetic(request: Request) -> bool:
    """Foresee, without a race, whether `genetic` is the best method.

    Args:
        request: The instance, and the length of the runs.

    Returns:
        Whether recombination pays, and the runs are long enough for it. Never if their length is given in
        `sweeps`, since those of `genetic` are far dearer than others.
    """
    options, problem = request.options, request.problem
    if not isinstance(problem, SpinModel) or _is_dense(problem):
        return False
    shortest = Genetic.prepare("genetic", request).lasting(FEWEST_GENETIC_SWEEPS)
    if options.seconds:
        is_affordable = options.runs * shortest.seconds(problem) <= options.seconds
    else:
        is_affordable = shortest.proposals(problem) <= (options.proposals or 0)
    return is_affordable and recombination_pays(problem, request.stream)


@functools.lru_cache(maxsize=4)
def _winner_of_duel(problem: SpinModel, stream: str) -> str:
    """Which of annealing and tabu search gets lower at about equal cost. A tie goes to tabu search."""

    def lowest_energy(method: str, count: int, sweeps: float) -> float:
        defaults = Request(problem, stream, SharedKeys())
        optimiser = OPTIMISERS[method].prepare(method, defaults).lasting(int(sweeps))
        runs = [optimiser.begin(problem, f"{stream} race", number) for number in range(count)]
        make_sweeps(optimiser, problem, runs, NEVER)
        return min(run.record[BEST] for run in runs)

    anneal_sweeps = DUEL_WORK / len(problem.couplings.weights) + DUEL_EXTRA_SWEEPS
    tabu_steps = DUEL_WORK / (problem.size + TABU_OVERHEAD)
    by_annealing = lowest_energy("sa", DUEL_ANNEALS, anneal_sweeps)
    by_tabu = lowest_energy("tabu", DUEL_TABU_RUNS, tabu_steps)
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


def with_child(instance: Instance, seed: int, runs: list[Run]) -> list[Run]:
    """Cross the results of all runs, and let the lowest run end in their child.

    On a large sparse problem no run finds the ground state, but each gets other regions right.

    Args:
        instance: On which they ran. Nothing happens unless it is quadratic.
        seed: The study's.
        runs: They stay as they are.

    Returns:
        The runs, with a copy in the place of the lowest.
    """
    problem, stream = instance.problem, instance.stream(seed)
    if not isinstance(problem, SpinModel):
        return runs
    minima = minima_of(runs)
    ranked = np.argsort([problem.raw_energy(state) for state in minima], kind="stable")[:MOST_CROSSED]
    genetic = Genetic.prepare("genetic", Request(problem, stream, SharedKeys()))
    child = genetic.cross(problem, [minima[k] for k in ranked], generator(stream, "child of all runs"))
    descended = dataclasses.replace(runs[ranked[0]], best_state=child)
    genetic.polish(problem, descended)
    return [
        dataclasses.replace(run, minimum=descended.minimum) if k == ranked[0] else run
        for k, run in enumerate(runs)
    ]
