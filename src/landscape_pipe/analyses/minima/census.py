"""Count the minima by population annealing in two parameters.

A population is cooled, with no penalty λ on improving moves, so that it stays mobile. Every so often a copy
stays at its temperature, and λ grows until some of its walkers sit in minima. The copy at T = ∞ is then also
heated. Minima have no penalty, so their weight is known: summed by multiple histograms (Ferrenberg and
Swendsen 1989), they give an unbiased count.
"""

import copy
import math
from dataclasses import dataclass, field
from typing import cast

import numpy as np
from scipy.special import logsumexp

from landscape_pipe.analyses.minima import METHOD_VERSION
from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.identity import digest, generator
from landscape_pipe.core.work import Advance, Context, WorkUnit
from landscape_pipe.kernels.populations import WALKERS, instability
from landscape_pipe.kernels.populations.instability import Ensemble, PenaltyShape
from landscape_pipe.kernels.populations.scalar import ScalarSweeper
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.instance import Loadable
from landscape_pipe.sampling.population import Population
from landscape_pipe.sampling.probe import Scales

STRIDE = 0.7  # the standard deviation of the change of ln weight, from one stage to the next
STABLE = 0.08  # the share of walkers in minima, below which λ grows
SPACING = 1.6  # β from one copy to the next, times the standard deviation of the minima's energy
SWEEPS, LOOKS = 4, 4  # at each stage of the pilot; and of any population
RIGID = 3  # heating ends when it needs so many times the penalty, since walkers then hardly move
SEEDS = 4000  # lowest minima that a population hands on, at most


def usual_stages(size: int) -> int:
    """About how many a path has."""
    return round(11 * size**0.5 + 10)


@checkpointed
@dataclass
class Census:
    """One population on its way."""

    lineage: Population | None
    measures: np.ndarray
    """Each walker's instability V."""
    fork: "Census | None" = None
    """The population without penalty, while a copy is on its way."""
    path: list[list[float]] = field(default_factory=list)
    """Of each stage so far: β, λ and its own ln Z."""
    next_copy: float = 0.0
    """The β from which the pilot sends one."""
    steps: int = 0
    energies: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """Of the minima that it has met …"""
    weights: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """… and ln of their summed weights."""
    seeds: np.ndarray | None = None
    seed_energies: np.ndarray = field(default_factory=lambda: np.zeros(0))


@dataclass(frozen=True)
class Count(WorkUnit[Census, Census]):
    """The pilot, which finds its path as it goes; or else a population that follows the pilot's."""

    source: Loadable
    seed: int
    scales: Scales
    kept: int
    """How many of the lowest minima it keeps."""
    pilot: Census | None = None
    number: int = 0
    effort: int = 1

    @property
    def name(self) -> str:
        return digest(METHOD_VERSION, self.source.fingerprint, self.seed, self.kept, self.number, self.effort)

    def advance(self, saved: Census | None, context: Context) -> Advance[Census, Census]:
        instance = self.source.load()
        problem, stream = instance.problem, (instance.stream(self.seed), "minima", self.number)
        sweeper, gauge = ScalarSweeper(problem, self.scales.step, True), gauge_of(problem, self.scales)
        census = saved or Census(Population.start(sweeper, generator(stream)), np.zeros(WALKERS, int))
        before, steps = census.steps, self.effort * SWEEPS * problem.size // LOOKS
        while census.lineage and not (census.steps > before and context.deadline.passed):
            if not (stage := self._follow(census) if self.pilot else self._lead(census, problem)):
                census.lineage = census.fork = None
                break
            last = census.path[-1] if census.path else [0.0, 0.0]
            if stage[1] and not last[1]:
                census.fork = Census(copy.deepcopy(census.lineage), census.measures, path=[last])
            elif census.fork and not stage[1]:
                fork, census.fork = census.fork, None
                census.lineage, census.measures, last = (
                    cast(Population, fork.lineage),
                    fork.measures,
                    fork.path[0],
                )
            lineage, population = census.lineage, census.lineage.population
            exponents = (last[0] - stage[0]) * population.energies + (last[1] - stage[1]) * census.measures
            lineage.reweight(sweeper, exponents, generator(stream, len(census.path)).random())
            census.path.append([*stage, lineage.ln_z])
            for look in range(LOOKS):
                census.measures = instability.walk(problem, population, Ensemble(*stage, steps), gauge)
                if self.pilot and not census.measures.all():
                    self._note(census, self.pilot)
                    if look == 0:
                        self._keep_lowest(census, problem)
            census.steps += LOOKS * steps * WALKERS
        total = LOOKS * steps * WALKERS * (len(self.pilot.path) if self.pilot else usual_stages(problem.size))
        result = None if census.lineage else census
        return Advance(census, result, census.steps - before, census.steps, census.steps if result else total)

    def _follow(self, census: Census) -> tuple[float, float] | None:
        assert self.pilot
        ahead = self.pilot.path[len(census.path) :]
        return (ahead[0][0], ahead[0][1]) if ahead else None

    def _lead(self, census: Census, problem: Problem) -> tuple[float, float] | None:
        """The next β and λ. Cooling ends when the minima are all alike."""
        if not census.path:
            return 0.0, 0.0
        assert census.lineage
        (beta, penalty, _), energies, measures = (
            census.path[-1],
            census.lineage.population.energies,
            census.measures,
        )
        stable, nudge = (
            energies[measures == 0],
            min(STRIDE / max(measures.std(), 1e-9), 1 / instability.LEAST),
        )
        enough, ends = (
            len(stable) >= STABLE * WALKERS,
            [stable.min(initial=np.inf), stable.max(initial=-np.inf)],
        )
        frozen = beta and enough and np.mean(np.abs(stable - ends[beta < 0]) <= self.scales.rounding) > 0.7
        if len(census.path) > 10 * usual_stages(problem.size) or beta * self.scales.rounding > 1e-3:
            return None
        if not penalty:
            if len(census.path) == 1 or (beta >= census.next_copy and not enough):
                return beta, nudge
            return None if frozen else (beta + self._stride(beta, energies), 0.0)

        at_infinity = max(own[1] for own in census.path if own[0] == 0)
        rigid = penalty > (
            RIGID * max(at_infinity, 1 / instability.MOST) if beta < 0 else 30 / instability.LEAST
        )
        if not (enough or rigid):
            return beta, penalty + nudge
        if beta >= 0:
            census.next_copy = beta + SPACING / max(
                float(stable.std()) if enough else 0, self.scales.step / 8
            )
        if beta <= 0 and not (rigid or frozen or -beta * self.scales.cold > 3):
            return beta - self._stride(beta, energies), penalty
        assert census.fork and census.fork.lineage
        beta = census.fork.path[0][0]
        return beta + self._stride(beta, census.fork.lineage.population.energies), 0.0

    def _stride(self, beta: float, energies: np.ndarray) -> float:
        return STRIDE / max(float(energies.std()), STRIDE / max(1 / self.scales.step, abs(beta) / 4))

    def _note(self, census: Census, pilot: Census) -> None:
        assert census.lineage
        population, (betas, _, ln_z) = census.lineage.population, np.array(pilot.path).T
        stable = np.flatnonzero(census.measures == 0)
        energies, counts = np.unique(population.energies[stable], return_counts=True)
        exposure = logsumexp(-energies[:, None] * betas - ln_z, axis=1) + math.log(LOOKS * WALKERS)
        weights = np.log(counts) + census.lineage.ln_z - ln_z[len(census.path) - 1] - exposure
        census.energies, census.weights = (
            np.append(census.energies, energies),
            np.append(census.weights, weights),
        )

    def _keep_lowest(self, census: Census, problem: Problem) -> None:
        assert census.lineage
        population, stable = census.lineage.population, np.flatnonzero(census.measures == 0)
        full = len(census.seed_energies) >= self.kept
        low = stable[
            population.energies[stable] <= (census.seed_energies.max(initial=-np.inf) if full else np.inf)
        ]
        if len(low):
            states = (
                population.states[low]
                if census.seeds is None
                else np.vstack([census.seeds, population.states[low]])
            )
            census.seeds, census.seed_energies = lowest(
                problem, states, np.append(census.seed_energies, population.energies[low]), self.kept
            )


def gauge_of(problem: Problem, scales: Scales) -> PenaltyShape:
    """A typical step gains the most that counts."""
    return PenaltyShape(
        problem.grid / 4 or 100 * scales.rounding,
        (instability.MOST - instability.LEAST) / scales.step,
    )


def lowest(
    problem: Problem, states: np.ndarray, energies: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """So many different states, by rising energy. One plateau gets at most a quarter of the places."""
    firsts = {own.tobytes(): k for k, own in reversed(list(enumerate(problem.space.labels(states))))}
    order = np.array(sorted(firsts.values(), key=lambda k: (energies[k], k)), int)
    rising = energies[order]
    order = order[np.arange(len(order)) - np.searchsorted(rising, rising) < max(count // 4, 1)][:count]
    return states[order], energies[order]
