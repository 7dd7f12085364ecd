"""Count the minima by population annealing in two parameters.

Walkers have the weights exp(−βE − λV), where V is 0 for a local minimum and grows with the moves that would
improve a state. A population is cooled with λ = 0, so that it stays mobile. Every so often a branch stays at
its temperature, and λ grows until some of its walkers sit in minima. The branch at T = ∞ is then also heated.

Minima carry no penalty, so their weight is known in every ensemble k. A minimum of energy E that is met then
counts as 1 / Σ_k n exp(−β_k E) / Z_k, with n the walkers seen in each: the multiple histograms of Ferrenberg
and Swendsen (1989). With each population's own estimate of Z as a weight, the count is unbiased.
"""

import copy
import math
from dataclasses import dataclass, field

import numpy as np
from scipy.special import logsumexp

from landscape_pipe.analyses.minima.path import Point, next_of_pilot, usual_points
from landscape_pipe.analyses.minima.plan import Plan
from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.deadline import Deadline
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.populations import WALKERS, instability
from landscape_pipe.kernels.populations.scalar import ScalarSweeper
from landscape_pipe.problems.base import Problem
from landscape_pipe.sampling.annealer import Annealer, Counting, Moves, Observer, Path, Step, Stretch
from landscape_pipe.sampling.population import Population
from landscape_pipe.sampling.rounds import Segment

LOOKS = 4  # in each ensemble. The pilot makes one sweep before each.


@checkpointed
@dataclass
class MinimaAnneal:
    """One population on its way, and the minima that it has met."""

    population: Population | None
    """None at the end."""
    trunk: Population | None = None
    """The population without penalty, while a branch is on its way."""
    path: list[Point] = field(default_factory=list)
    next_branch: float = 0.0
    """For the pilot: the β from which another branch is due."""
    steps: int = 0
    """Proposals made so far."""
    energies: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """Of the minima that it has met."""
    weights: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """For each of those energies, ln of the share of all states that its minima stand for."""
    seeds: np.ndarray | None = None
    """The lowest of the minima, from which the barrier tree is grown."""
    seed_energies: np.ndarray = field(default_factory=lambda: np.zeros(0))


def proposals_of(problem: Problem, points: int) -> int:
    """Count the proposals of an anneal with one sweep before each look.

    Args:
        problem: The one that is walked.
        points: The ensembles of its path.

    Returns:
        Their number.
    """
    return points * LOOKS * WALKERS * problem.size


@dataclass(frozen=True)
class MinimaSegment(Segment[Plan, MinimaAnneal]):
    """The pilot, which finds its path as it goes; or else a population that follows the pilot's.

    The `steps` of the pilot are only an estimate.
    """

    pilot: MinimaAnneal | None = None
    number: int = 0
    """Of its random stream. The pilot has 0."""
    effort: int = 1
    """The sweeps before each look."""

    @classmethod
    def of_pilot(cls, plan: Plan) -> "MinimaSegment":
        """Describe the pilot.

        Args:
            plan: Of the instance.

        Returns:
            Its segment.
        """
        return cls(plan, "pilot", proposals_of(plan.problem, usual_points(plan.problem.size)))

    @property
    def nanoseconds(self) -> float:
        return self.plan.nanoseconds

    def finished(self, state: MinimaAnneal) -> bool:
        return state.population is None

    def overshoots(self, saved: MinimaAnneal) -> str:
        return ""

    def proceed(self, state: MinimaAnneal | None, deadline: Deadline) -> MinimaAnneal:
        anneal, stream = state or MinimaAnneal(None), (self.plan.stream, "minima", self.number)
        annealer = Annealer(
            _Branching(self, anneal, stream), _PenalisedMoves(self.plan), _NoteMinima(self, anneal)
        )
        anneal.population = anneal.population or annealer.begin(generator(stream))
        if annealer.run(anneal.population, deadline):
            anneal.population = anneal.trunk = None
        return anneal


@dataclass(frozen=True)
class _Branching(Path):
    """When the penalty is switched on, the trunk is put aside. When it is back at 0, the trunk goes on."""

    segment: MinimaSegment
    anneal: MinimaAnneal
    stream: tuple[str, str, int]

    def _next_ensemble(self, population: Population) -> tuple[float, float] | None:
        anneal, pilot = self.anneal, self.segment.pilot
        if pilot is None:
            ensemble, anneal.next_branch = next_of_pilot(
                self.segment.plan, anneal.path, population, anneal.trunk, anneal.next_branch
            )
            return ensemble
        if len(anneal.path) == len(pilot.path):
            return None
        point = pilot.path[len(anneal.path)]
        return point.beta, point.penalty

    def next_step(self, population: Population) -> Step | None:
        anneal, ensemble = self.anneal, self._next_ensemble(population)
        if ensemble is None:
            return None
        beta, penalty = ensemble
        if penalty and not population.penalty:
            anneal.trunk = copy.deepcopy(population)
        elif anneal.trunk and not penalty:
            population.return_to(anneal.trunk)
            anneal.trunk = None
        return Step(beta, generator(self.stream, len(anneal.path)).random(), penalty)

    def next_stretch(self, population: Population) -> Stretch | None:
        effort = self.segment.effort
        return Stretch(effort) if population.sweeps < LOOKS * effort else None


class _PenalisedMoves(Moves):
    """Sweeps under exp(−βE − λV), which also measure each walker's V."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.sweeper = ScalarSweeper(plan.problem, plan.scales.step, binned=True)

    def sweep(self, population: Population, stretch: Stretch, counting: Counting | None) -> None:
        problem = self._plan.problem
        ensemble = instability.Ensemble(population.beta, population.penalty, stretch.sweeps * problem.size)
        population.penalised = instability.walk(
            problem, population.walkers, ensemble, self._plan.penalty_shape
        )


@dataclass(frozen=True)
class _NoteMinima(Observer):
    segment: MinimaSegment
    anneal: MinimaAnneal

    def look(self, population: Population) -> None:
        segment, anneal = self.segment, self.anneal
        anneal.steps += segment.effort * population.size * segment.plan.problem.size
        is_first_look = population.sweeps == segment.effort
        if is_first_look:
            anneal.path.append(Point(population.beta, population.penalty, population.ln_z))
        in_minima = np.flatnonzero(population.penalised == 0)
        if segment.pilot and len(in_minima):
            self._count(population, in_minima, segment.pilot.path)
            if is_first_look:
                self._keep_lowest(population, in_minima)

    def _count(self, population: Population, in_minima: np.ndarray, pilot_path: list[Point]) -> None:
        anneal = self.anneal
        betas = np.array([point.beta for point in pilot_path])
        ln_z = np.array([point.ln_z for point in pilot_path])
        energies, walkers = np.unique(population.energies[in_minima], return_counts=True)
        ln_exposure = logsumexp(-energies[:, None] * betas - ln_z, axis=1) + math.log(LOOKS * population.size)
        weights = np.log(walkers) + population.ln_z - ln_z[len(anneal.path) - 1] - ln_exposure
        anneal.energies = np.append(anneal.energies, energies)
        anneal.weights = np.append(anneal.weights, weights)

    def _keep_lowest(self, population: Population, in_minima: np.ndarray) -> None:
        anneal, plan = self.anneal, self.segment.plan
        if len(anneal.seed_energies) >= plan.seeds:
            in_minima = in_minima[population.energies[in_minima] <= anneal.seed_energies.max()]
        if not len(in_minima):
            return
        states = population.walkers.states[in_minima]
        if anneal.seeds is not None:
            states = np.vstack([anneal.seeds, states])
        energies = np.append(anneal.seed_energies, population.energies[in_minima])
        anneal.seeds, anneal.seed_energies = lowest(plan.problem, states, energies, plan.seeds)


def lowest(
    problem: Problem, states: np.ndarray, energies: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Pick the lowest different states. One plateau gets at most a quarter of the places.

    Args:
        problem: Whose space says which states are the same.
        states: One in each row.
        energies: Their raw energies.
        count: How many to pick, at most.

    Returns:
        Those states by rising energy, and their energies.
    """
    firsts: dict[bytes, int] = {}
    for row, labels in enumerate(problem.space.labels(states)):
        firsts.setdefault(labels.tobytes(), row)
    order = np.array(sorted(firsts.values(), key=lambda row: (energies[row], row)), int)
    rising = energies[order]
    place_on_plateau = np.arange(len(order)) - np.searchsorted(rising, rising)
    order = order[place_on_plateau < max(count // 4, 1)][:count]
    return states[order], energies[order]
