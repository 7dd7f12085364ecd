"""Extremal optimisation (Boettcher and Percus 2000; Heilmann 2005, section 3.6).

The energy is split into the shares of the variables, E = Σ ε_i, and a variable's fitness is λ_i = −ε_i
(eqs. 3.32 and 3.33). Each step ranks the variables by fitness and changes the least fit one, whatever that
does to the energy. Nothing is ever rejected, so the walker never freezes. Ties are broken at random.

Always taking rank 1 can lead into a dead end. The relatives of the method draw the rank k with the chance

    P(k) ∝ k^−τ    for k = 1 … K.

Plain extremal optimisation has K = 1, `tau_eo` has K = N, and `fta` has τ = 0 and a schedule for K.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from landscape_pipe.analyses.optimize.optimiser import Optimiser, require
from landscape_pipe.analyses.optimize.request import Request
from landscape_pipe.analyses.optimize.runs import Run
from landscape_pipe.kernels.primitives.best import BEST, TOLERANCE, VISITS
from landscape_pipe.kernels.primitives.ranking import Ranking, edges_for, has_ties
from landscape_pipe.kernels.search import extremal
from landscape_pipe.problems.base import Problem, SmoothProblem

DENSE_ABOVE = 0.15  # share of coupled pairs from which it is faster to look at all variables at each step

# The default length of a run, where it is not that of an anneal.
SWEEPS_AMONG_ATOMS = 20  # each step there is a whole descent
SWEEPS_IF_LARGE = 1000  # on the tours and graphs that an anneal walks with guided moves

# The estimated cost of a step, in proposals of an anneal.
STEP_COST = 25
DESCENT_COST = 60  # for each atom

# Once a run is under way, its ranking gets new edges after about so many steps, but no more often than this.
STEPS_BETWEEN_EDGES = 2**18
FEWEST_SWEEPS_BETWEEN_EDGES = 16


class RankRule(NamedTuple):
    """The parameters of P(k) ∝ k^−τ for k = 1 … K."""

    first: float
    """K at the start of a run."""
    last: float
    """K at its end."""
    tau: float


def ranked_variables(problem: Problem) -> int:
    """Count the variables that have a fitness.

    Args:
        problem: With the moves of extremal optimisation.

    Returns:
        Their number. Where a move swaps a pair of nodes, those of both sides count.
    """
    first_choices, second_choices = problem.space.moves
    return first_choices + second_choices if problem.space.pairs else first_choices


@dataclass(frozen=True)
class ExtremalOptimisation(Optimiser):
    """Its schedule gives K for each sweep: how many of the lowest ranks may be drawn."""

    tau: float = 0.0
    ranks: np.ndarray | None = None
    """Values of K in the place of the schedule, which share the steps of a run equally."""
    steps: int = 0
    """The length of a run that does not end with a whole sweep; otherwise 0."""

    @classmethod
    def rank_rule(cls, request: Request) -> RankRule:
        """Choose how ranks are drawn.

        Args:
            request: The instance and the user's options.

        Returns:
            K and τ.
        """
        return RankRule(first=1, last=1, tau=0.0)

    @classmethod
    def prepare(cls, method: str, request: Request) -> Self:
        problem = request.problem.extremal
        require(
            problem.fitness or isinstance(problem, SmoothProblem),
            method,
            "needs variables with a fitness, unlike vector spins, most plug-ins, or tours with a given move",
        )
        rule = cls.rank_rule(request)
        if isinstance(problem, SmoothProblem):
            usual_sweeps = SWEEPS_AMONG_ATOMS
        elif request.problem.guided:
            usual_sweeps = SWEEPS_IF_LARGE
        else:
            usual_sweeps = request.sweeps
        optimiser = cls(method, request.between(rule.first, rule.last), request.tolerance, rule.tau)
        return optimiser.lasting(request.length(problem.size) or usual_sweeps)

    def walked(self, problem: Problem) -> Problem:
        return problem.extremal

    def proposals(self, problem: Problem) -> int:
        return self.steps or super().proposals(problem)

    def nanoseconds(self, problem: Problem) -> float:
        cost = DESCENT_COST * problem.size if isinstance(problem, SmoothProblem) else STEP_COST
        return cost * problem.nanoseconds

    def batch_size(self, problem: Problem) -> int:
        return 1 if isinstance(problem, SmoothProblem) else super().batch_size(problem)

    def first_state(self, problem: Problem, rng: np.random.Generator) -> np.ndarray:
        if isinstance(problem, SmoothProblem):
            return problem.descend(problem.space.droplet(rng))
        return super().first_state(problem, rng)

    def polish(self, problem: Problem, run: Run) -> None:
        if isinstance(problem, SmoothProblem):  # every step has ended in a minimum
            run.minimum = run.best_state.copy()
        else:
            super().polish(problem, run)

    def sweep(self, problem: Problem, runs: list[Run], controls: np.ndarray, history: np.ndarray) -> None:
        (run,) = runs
        weights = extremal.power_law(ranked_variables(problem), self.tau)
        done = run.sweeps
        end = run.sweeps + len(controls)
        while done < end:
            period = _sweeps_between_edges(done, problem.size)
            stop = min(done - done % period + period, end)
            rows = slice(done - run.sweeps, stop - run.sweeps)
            highest_ranks = self._highest_ranks(problem, controls[rows], done)
            if isinstance(problem, SmoothProblem):
                _hop(problem, run, highest_ranks, weights, history[rows])
            else:
                _evolve(problem, run, highest_ranks, weights, history[rows], new_edges=done % period == 0)
            done = stop

    def _highest_ranks(self, problem: Problem, controls: np.ndarray, done: int) -> np.ndarray:
        """K in the sweeps after the first `done`, over (sweep, 1) or (sweep, step). 0 stands for no step."""
        variables = ranked_variables(problem)
        if self.ranks is None:
            return np.clip(np.rint(controls[:, None]), 1, variables).astype(int)
        total = self.proposals(problem)
        steps = problem.size * done + np.arange(len(controls) * problem.size).reshape(-1, problem.size)
        listed = self.ranks[np.minimum(steps, total - 1) * len(self.ranks) // total]
        return np.where(steps < total, np.minimum(listed, variables), 0)


def _sweeps_between_edges(done: int, size: int) -> int:
    """The period, a power of two, at whose multiples the ranking gets new edges.

    A `Ranking` sorts fitnesses into buckets, whose edges must follow them. They change fast at first, so new
    edges come after 0, 1, 2, 4 … sweeps, and then at a steady pace.
    """
    doubling = 1 << max(done.bit_length() - 1, 0)  # the largest power of two up to `done`
    steady = max(1 << (STEPS_BETWEEN_EDGES // size).bit_length(), FEWEST_SWEEPS_BETWEEN_EDGES)
    return min(doubling, steady)


def _evolve(
    problem: Problem,
    run: Run,
    highest_ranks: np.ndarray,
    weights: extremal.Weights,
    history: np.ndarray,
    new_edges: bool,
) -> None:
    """Make sweeps among discrete variables, in the kernel. `run.memory` keeps the edges of the ranking."""
    walker = run.walker
    pairs = problem.space.pairs
    starts, neighbours = problem.neighbours
    touches_many = not len(starts) or len(neighbours) > DENSE_ABOVE * problem.size**2
    dense = touches_many and not problem.notes_touched

    fitnesses = np.zeros(ranked_variables(problem))
    walker.bind(extremal.assess, problem)(fitnesses)
    if new_edges:
        run.memory = np.array([-np.inf, np.inf]) if dense else edges_for(fitnesses)
    first_side, _ = problem.space.moves
    ranking = Ranking.empty(fitnesses, run.memory, first_side)

    selection = extremal.Selection(
        ranks=highest_ranks,
        size=problem.size,
        weights=weights,
        tied=has_ties(run.memory),
        neighbours=(starts, neighbours),
        places=np.argsort(walker.state) if pairs else np.zeros(0, int),
        drawn=np.zeros((2 if pairs else 1, problem.size), np.int32),
    )
    kernel = walker.bind(extremal.evolve, problem, PAIRS=pairs, NOTED=problem.notes_touched, DENSE=dense)
    walker.energy = kernel(selection, ranking, run.best(history))


def _hop(
    problem: SmoothProblem,
    run: Run,
    highest_ranks: np.ndarray,
    weights: extremal.Weights,
    history: np.ndarray,
) -> None:
    """Make sweeps among atoms: throw an unfit one a unit distance, and descend to the next minimum.

    This is continuous extremal optimisation (Heilmann 2005, section 3.9).
    """
    walker = run.walker
    record = run.record
    rng = np.random.Generator(np.random.SFC64())  # goes on with the walker's random numbers
    rng.bit_generator.state = {**rng.bit_generator.state, "state": {"state": walker.rng}}
    for sweep, by_step in enumerate(np.broadcast_to(highest_ranks, (len(history), problem.size))):
        for highest_rank in by_step[by_step > 0]:
            direction = rng.standard_normal(3)
            summed_weights = weights.below[1 : highest_rank + 1]
            rank = np.searchsorted(summed_weights, rng.random() * summed_weights[-1])
            least_fit_first = np.argsort(-problem.shares(walker.state))
            problem.space.throw(walker.state, least_fit_first[rank], direction)
            walker.state = problem.descend(walker.state)
            walker.energy = problem.raw_energy(walker.state)
            if walker.energy < record[BEST] - record[TOLERANCE]:
                record[BEST] = walker.energy
                record[VISITS] = 0
                run.best_state = walker.state.copy()
            if walker.energy <= record[BEST] + record[TOLERANCE]:
                record[VISITS] += 1
        history[sweep] = record[BEST]
    walker.rng = rng.bit_generator.state["state"]["state"]
