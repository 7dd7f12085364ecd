"""The pilots of the branches. Besides ln Z, they note how far their walkers are from the ordered states."""

import math
from abc import abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import ndtr

from landscape_pipe.analyses.density.methods.density_pilot import STEEPEST
from landscape_pipe.analyses.density.plan import Plan
from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.deadline import Deadline
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.populations import Sweeper
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.walkers.metropolis import sample_deltas
from landscape_pipe.sampling.low_states import LowState
from landscape_pipe.sampling.pilot import COLD_STRIDE, GLASSY_RANGE, MOST_SWEEPS, Pilot, PilotSegment, stride
from landscape_pipe.sampling.population import Population, uniform_start
from landscape_pipe.sampling.symmetries import Copies
from landscape_pipe.statistics import thresholds

NEGLIGIBLE = 12.0  # a branch ends where its ln Z is so far below that of another
LONGEST_LEAP = 7.0  # by which that difference may grow in one step of cooling
MELTED = 0.75  # of the distance of random states from the ordered one
FIRST_EXCITATIONS = 0.2  # that a walker has on average where heating begins
COLDEST = 100  # times that β, at which the cooled branch ends in any case
BEYOND_AIM = 2  # times the β of the user's lowest temperature, at which it also ends
SAMPLED_MOVES = 1 << 16


class OrderedState(NamedTuple):
    """A low state from which a branch is heated."""

    low: LowState
    copies: Copies
    beta: float
    """The raw β at which it has hardly an excitation."""
    ln_z: float
    """That of the copies alone at this β. As for all populations, it is relative to the number of states."""

    @classmethod
    def of(cls, plan: Plan, low: LowState, copies: Copies) -> "OrderedState":
        """Find where to begin to heat a state, by taking its uphill moves for independent excitations.

        Args:
            plan: With the problem and its levels. Bins that are too wide forbid a colder start.
            low: A local minimum.
            copies: Its symmetric copies.

        Returns:
            The state with its temperature.
        """
        problem = plan.problem
        walker = Walker.start(problem, generator(plan.stream, "excitations"), low.state.copy())
        changes = sample_deltas(problem, walker, SAMPLED_MOVES)
        uphill = changes[changes > plan.scales.rounding]
        coldest = math.inf
        if plan.levels.binned:
            coldest = STEEPEST / float(plan.levels.widths(np.array(plan.levels.index(low.energy))))
        beta = 1 / uphill.max(initial=plan.scales.step)
        while np.exp(-beta * uphill).sum() / SAMPLED_MOVES * problem.space.ways > FIRST_EXCITATIONS:
            beta *= 1.05
        beta = min(beta, coldest)
        return cls(low, copies, beta, copies.ln_count - beta * low.energy - problem.space.ln_states)

    def start(self, sweeper: Sweeper, rng: np.random.Generator) -> Population:
        """Put all walkers into one of the copies. This is a `population.Start`.

        Args:
            sweeper: The kernel that will walk the population.
            rng: Picks the copy, so that observables are averaged over all.

        Returns:
            The population before it is heated.
        """
        return Population.of(sweeper.start(rng, self.copies.draw(rng)), self.beta, self.ln_z)


@checkpointed
@dataclass
class BranchPilot(Pilot):
    """A pilot that does not come back."""

    distances: list[np.ndarray] = field(default_factory=list)
    """At each temperature, the walkers' median distance from each ordered state."""
    distance_spreads: list[np.ndarray] = field(default_factory=list)
    """Its standard deviation."""

    def ln_z_at(self, betas: np.ndarray | float) -> np.ndarray:
        """Interpolate ln Z. It is convex in β, with the slope −U, so it lies just above its highest tangent.

        Args:
            betas: Raw ones. Beyond the pilot's range, the result is a lower bound.

        Returns:
            ln Z at each.
        """
        steps = np.subtract.outer(betas, self.betas)
        return np.max(np.array(self.ln_z) - steps * np.array(self.means), axis=-1)

    def nearest_step(self, beta: float) -> slice:
        """Find the temperature that is closest to another.

        Args:
            beta: A raw one.

        Returns:
            That step alone.
        """
        step = int(np.abs(np.array(self.betas) - beta).argmin())
        return slice(step, step + 1)

    @property
    def is_glassy(self) -> bool:
        """Whether its walkers have ceased to equilibrate."""
        last = self.betas[-1]
        is_recent = [last / GLASSY_RANGE < beta < last * GLASSY_RANGE for beta in self.betas]
        steps = sum(is_recent) + 1
        return self.sweeps[-steps:] == [MOST_SWEEPS] * steps


def deficit(heated: list[BranchPilot], cooled: BranchPilot, betas: np.ndarray | float) -> np.ndarray:
    """Compare the disordered phase with the best ordered one.

    Args:
        heated: The pilot of each ordered state.
        cooled: The pilot from disorder.
        betas: Raw ones.

    Returns:
        At each, by how much ln Z of the disordered phase is the lower.
    """
    return np.max([pilot.ln_z_at(betas) for pilot in heated], axis=0) - cooled.ln_z_at(betas)


def wall_between(
    heated: BranchPilot, steps: slice, cooled: BranchPilot, cooled_steps: slice, number: int
) -> float | None:
    """Look for a distance from an ordered state that neither branch comes near.

    Args:
        heated: The pilot that began in that state.
        steps: Those of its temperatures that count.
        cooled: The pilot from disorder.
        cooled_steps: Those of its temperatures that count.
        number: That of the state.

    Returns:
        The distance, or None if the two are not in distinct phases throughout.
    """

    def reach(pilot: BranchPilot, chosen: slice, direction: int) -> np.ndarray:
        medians, spreads = np.array(pilot.distances[chosen]), np.array(pilot.distance_spreads[chosen])
        return (medians + direction * thresholds.PHASES_APART * spreads)[:, number]

    farthest, nearest = reach(heated, steps, 1).max(), reach(cooled, cooled_steps, -1).min()
    return float(farthest + nearest) / 2 if farthest < nearest else None


@dataclass(frozen=True)
class _BranchSegment(PilotSegment[Plan]):
    """What the pilots of both ends share."""

    ordered: list[OrderedState]
    may_exchange: ClassVar[bool] = False  # exchanges would mix the phases

    @abstractmethod
    def _first_population(self, sweeper: Sweeper, rng: np.random.Generator) -> Population:
        """The `Start` of this branch."""

    @abstractmethod
    def _has_ended(self, pilot: BranchPilot) -> bool:
        """Whether the pilot's last temperature is far enough."""

    def _strays(self, pilot: BranchPilot, distances: np.ndarray) -> np.ndarray:
        """The walkers to drop, from their distances over (ordered state, walker)."""
        return np.zeros(distances.shape[1], bool)

    def finished(self, state: Pilot) -> bool:
        return bool(state.means_back) or super().finished(state)

    def proceed(self, state: Pilot | None, deadline: Deadline) -> Pilot:
        rng = generator(self.plan.stream, self.key.removeprefix(self.plan.tag))
        return super().proceed(
            state or BranchPilot(self._first_population(self.plan.sweeper(), rng)), deadline
        )

    def turns_back(self, pilot: Pilot, energies: np.ndarray, sweeper: Sweeper) -> bool:
        assert isinstance(pilot, BranchPilot) and pilot.population
        states = sweeper.states(pilot.population.walkers)
        distances = np.array([ordered.copies.distances(states) for ordered in self.ordered])
        # Quantiles pass over the few walkers that stray.
        low, median, high = np.quantile(distances, ndtr([-1, 0, 1]), axis=1)
        pilot.distances.append(median)
        pilot.distance_spreads.append((high - low) / 2)
        pilot.population.replace(sweeper, self._strays(pilot, distances))
        return pilot.is_glassy or self._has_ended(pilot)


@dataclass(frozen=True)
class HeatedPilot(_BranchSegment):
    """Heats one of the ordered states until it melts."""

    number: int
    """Which of them."""

    def _first_population(self, sweeper: Sweeper, rng: np.random.Generator) -> Population:
        return self.ordered[self.number].start(sweeper, rng)

    def next_beta(self, pilot: Pilot) -> float:
        beta = pilot.betas[-1]
        return beta - min(stride(beta, pilot.spreads[-1], self.plan.scales.step), COLD_STRIDE * beta)

    def _has_ended(self, pilot: BranchPilot) -> bool:
        plan, ordered = self.plan, self.ordered[self.number]
        random_state = plan.problem.random_state(generator(plan.stream, "melted"))
        (disordered,) = ordered.copies.distances(random_state[:, None])
        return (
            pilot.distances[-1][self.number] > MELTED * disordered or pilot.betas[-1] < ordered.beta / COLDEST
        )


@dataclass(frozen=True)
class CooledPilot(_BranchSegment):
    """Cools from disorder until the ordered phases outweigh its own, or until it has found them itself."""

    heated: list[BranchPilot]

    def _first_population(self, sweeper: Sweeper, rng: np.random.Generator) -> Population:
        return uniform_start(sweeper, rng)

    def next_beta(self, pilot: Pilot) -> float:
        """A phase whose energy hardly varies takes long strides. They must not leap past the transition."""
        assert isinstance(pilot, BranchPilot)
        beta = super().next_beta(pilot)
        most = max(float(deficit(self.heated, pilot, pilot.betas[-1])), 0) + LONGEST_LEAP
        while deficit(self.heated, pilot, beta) > most:
            beta = (pilot.betas[-1] + 9 * beta) / 10
        return beta

    def _strays(self, pilot: BranchPilot, distances: np.ndarray) -> np.ndarray:
        """Behind a low barrier a few reach an ordered phase. Resampling would let them replace all others."""
        strays = super()._strays(pilot, distances)
        for number, heated in enumerate(self.heated):
            wall = wall_between(heated, heated.nearest_step(pilot.betas[-1]), pilot, slice(-1, None), number)
            if wall is not None and not (strays | (distances[number] < wall)).all():
                strays |= distances[number] < wall
        return strays

    def _has_ended(self, pilot: BranchPilot) -> bool:
        beta, lowest = pilot.betas[-1], self.ordered[0]
        if deficit(self.heated, pilot, beta) > NEGLIGIBLE:
            return True
        aim = self.plan.aim.temperatures
        if aim and beta * aim[0] > BEYOND_AIM * self.plan.problem.unit:
            return True
        has_arrived = pilot.means[-1] - pilot.spreads[-1] <= lowest.low.energy
        return has_arrived or beta > COLDEST * lowest.beta
