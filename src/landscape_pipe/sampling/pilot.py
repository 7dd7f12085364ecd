"""The pilot: one cheap population that finds the temperatures and the sweeps for all others.

It cools in steps of Δβ = 0.6 / σ(E), so that the energy distributions of neighbouring steps overlap well.
At each it sweeps until the walkers have forgotten their energies. Then it turns back. Cooling cannot cross a
first-order transition in time: it stays in the old phase and looks converged. On the way back it stays in the
new phase, so the two energies at one temperature differ by the latent heat.

Where single flips are slow, it tries cluster exchanges. If those pay, it and all who follow it make them.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Protocol, Self, TypeVar

import numpy as np

from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.deadline import Deadline
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.populations import Sweeper
from landscape_pipe.kernels.primitives.counter import Counter
from landscape_pipe.kernels.primitives.levels import Levels
from landscape_pipe.sampling.annealer import Annealer, Counting, Observer, Path, Step, Stretch
from landscape_pipe.sampling.exchanges import PAYING_SHARE, SWEEPS_A_STEP, ExchangeMoves, recombined_share
from landscape_pipe.sampling.population import Population
from landscape_pipe.sampling.probe import Scales
from landscape_pipe.sampling.rounds import Planned, Segment
from landscape_pipe.statistics.thresholds import CROSSABLE, GLASSY_HYSTERESIS, HYSTERESIS

STRIDE = 0.6  # Δβ times the standard deviation of the energy
LONGEST_STRIDE = 0.4  # Δβ is at most this over the typical |ΔE| ...
COLD_STRIDE = 0.1  # ... or this share of β, whichever is more
FORGOTTEN = 0.2  # the correlation with the energies after resampling, at which a step has had enough sweeps
MOST_SWEEPS = 128  # a step that needs more is glassy
GLASSY_RANGE = 1.25  # a glass is slow over at least this ratio of β, and a critical point is not
SLOW_SWEEPS = 8  # at a step that needs so many, exchanges are tried
LARGEST_LN_WEIGHT = 600.0  # ln Z this far from the pilot's means no equilibrium at all, and would overflow


@checkpointed
@dataclass
class Pilot:
    """What the pilot has found so far. The lists have an entry for each temperature, in raw units."""

    population: Population | None
    """None once it is back at T = ∞."""
    betas: list[float] = field(default_factory=list)
    sweeps: list[int] = field(default_factory=list)
    """After which the walkers had forgotten their energies."""
    ln_z: list[float] = field(default_factory=list)
    means: list[float] = field(default_factory=list)
    spreads: list[float] = field(default_factory=list)
    """The standard deviation of the energy."""
    means_back: list[float] = field(default_factory=list)
    """The mean energy on the way back, from the coldest temperature on."""
    to_forget: np.ndarray | None = None
    """While it sweeps at a new temperature: the energies with which the walkers got there."""
    lowest: float = np.inf
    steps: int = 0
    """Proposals made so far."""
    needed: int = 0
    """The least limit on its proposals under which it gets this far."""
    wanted: int = 0
    """If its limit made it turn back early: the least under which it would have gone on. Else 0."""
    recombined: list[float] = field(default_factory=list)
    """What a trial of exchanges has achieved at each step, until they are turned on; 0 at quick steps."""
    exchanges_from: float = math.inf
    """The |β| from which on walkers exchange clusters. The `sweeps` there are those with exchanges."""

    @property
    def exchanges(self) -> bool:
        """Whether walkers exchange clusters at any of its temperatures."""
        return bool(self.betas) and abs(self.betas[-1]) >= self.exchanges_from

    def moves(self, sweeper: Sweeper) -> ExchangeMoves:
        """Give the moves for which its sweeps are enough.

        Args:
            sweeper: The kernel of a population that follows this pilot.

        Returns:
            Single flips, and exchanges where they pay.
        """
        return ExchangeMoves(sweeper, self.exchanges_from)

    def first_steps(self, steps: int) -> Self:
        """Cut the way out short, for populations that are to follow only a part of it.

        Args:
            steps: How many temperatures to keep.

        Returns:
            A pilot that has ended there, and has met no hysteresis on the way.
        """
        means = self.means[:steps]
        return type(self)(
            None,
            betas=self.betas[:steps],
            sweeps=self.sweeps[:steps],
            ln_z=self.ln_z[:steps],
            means=means,
            spreads=self.spreads[:steps],
            means_back=means[::-1],
            lowest=self.lowest,
            exchanges_from=self.exchanges_from,
        )

    def first_order(self) -> float | None:
        """Look for hysteresis between the way out and the way back.

        A glass ages and so also comes back lower, but only where its walkers were seen to be slow.

        Returns:
            The mean energy at the warmest step that shows hysteresis, or None if the transition is smooth.
        """
        steps = self.hysteresis()
        return self.means[steps[0]] if len(steps) else None

    def hysteresis(self) -> np.ndarray:
        """Find where the way back lies in another phase than the way out.

        Returns:
            The numbers of those steps, rising; none if the transition is smooth.
        """
        gaps = np.sign(self.betas[-1]) * (np.array(self.means) - self.means_back[::-1]) / self.spreads
        is_slow = (np.array(self.sweeps) == MOST_SWEEPS) | (np.abs(self.betas) >= self.exchanges_from)
        limits = np.where(is_slow, GLASSY_HYSTERESIS, HYSTERESIS)
        # The area of the loop is what the pilot has lost of ln Z. The weights can make up for a little.
        area = np.trapezoid(gaps * self.spreads, np.abs(self.betas))
        return np.flatnonzero((gaps > HYSTERESIS) & (gaps > limits).any() & (area > CROSSABLE))


class PopulationPlan(Planned, Protocol):
    """What a pilot needs to know of a walk."""

    @property
    def stream(self) -> str:
        """Names the random streams."""

    @property
    def scales(self) -> Scales:
        """From the probe of the instance."""

    @property
    def resolution(self) -> float:
        """The raw energy below which differences do not matter."""

    @property
    def population_nanoseconds(self) -> float:
        """The estimated cost of a proposal in a population."""

    @property
    def proposals_a_sweep(self) -> int:
        """Of all walkers of a population together."""

    def sweeper(self) -> Sweeper:
        """Make the kernel for the populations.

        Returns:
            A new one, since it has scratch space that two tasks must not share.
        """


PlanType = TypeVar("PlanType", bound=PopulationPlan)


@dataclass(frozen=True)
class PilotSegment(Segment[PlanType, Pilot]):
    """A pilot as a piece of work. Its `steps` are only a limit: it may finish earlier, or have to give up."""

    side: int
    """`COOLING` or `HEATING`."""
    may_exchange: ClassVar[bool] = True

    @abstractmethod
    def turns_back(self, pilot: Pilot, energies: np.ndarray, sweeper: Sweeper) -> bool:
        """Decide whether the pilot has gone far enough.

        Args:
            pilot: With the present temperature as its last.
            energies: Those of its walkers there.
            sweeper: Its kernel.

        Returns:
            True if this is to be the last temperature.
        """

    def next_beta(self, pilot: Pilot) -> float:
        """Choose the next temperature on the way out.

        Args:
            pilot: With at least one temperature.

        Returns:
            The raw β, which is negative for heating.
        """
        beta = abs(pilot.betas[-1])
        return self.side * (beta + stride(beta, pilot.spreads[-1], self.plan.scales.step))

    @property
    def nanoseconds(self) -> float:
        return self.plan.population_nanoseconds

    @property
    def seconds(self) -> float:
        usual_sweeps = usual_steps(self.plan.problem.size) * MOST_SWEEPS / 4
        return 1e-9 * self.nanoseconds * self.proposals_a_sweep * usual_sweeps

    @property
    def proposals_a_sweep(self) -> int:
        """Of all walkers together."""
        return self.plan.proposals_a_sweep

    def limit_for_a_step(self, pilot: Pilot) -> int:
        """Find the limit on proposals under which the next step is sure to fit.

        Args:
            pilot: Between two steps.

        Returns:
            The proposals so far, and those of the longest step.
        """
        return pilot.steps + (MOST_SWEEPS + 1) * self.proposals_a_sweep

    def finished(self, state: Pilot) -> bool:
        gives_up = state.to_forget is None and self.limit_for_a_step(state) > self.steps
        return state.population is None or gives_up

    def overshoots(self, saved: Pilot) -> str:
        would_differ = saved.needed > self.steps or 0 < saved.wanted <= self.steps
        return str(self.steps) if would_differ else ""

    def proceed(self, state: Pilot | None, deadline: Deadline) -> Pilot:
        pilot = state or Pilot(None)
        moves = pilot.moves(self.plan.sweeper())
        there_and_back = _ThereAndBack(self, pilot, moves)
        annealer = Annealer(there_and_back, moves, there_and_back)
        pilot.population = pilot.population or annealer.begin(generator(self.plan.stream, "pilot", self.side))
        annealer.run(pilot.population, deadline)
        return pilot


@dataclass(frozen=True)
class _ThereAndBack(Path, Observer):
    """The pilot's path. It is chosen from what the pilot sees, so it is its own observer."""

    segment: PilotSegment
    pilot: Pilot
    moves: ExchangeMoves
    counter: Counter = field(default_factory=lambda: Counter(Levels(0.0, 1e300, True), 1, 0, float))
    """With one bin for all energies. The kernel notes the lowest there, also between two looks."""

    @property
    def _step_back(self) -> int:
        """The temperature that comes next on the way back."""
        return len(self.pilot.betas) - len(self.pilot.means_back) - 1

    def _sweeps_since_arrival(self, population: Population) -> int:
        """At T = ∞ the first sweep does not count, since it only measures the energies."""
        return population.sweeps if self.pilot.betas else population.sweeps - 1

    def next_step(self, population: Population) -> Step | None:
        segment, pilot = self.segment, self.pilot
        if segment.finished(pilot):
            return None
        pilot.needed = segment.limit_for_a_step(pilot)
        uniform = generator(segment.plan.stream, "pilot", segment.side, pilot.steps).random()
        if pilot.means_back:
            return Step(pilot.betas[self._step_back], uniform)
        return Step(segment.next_beta(pilot) if pilot.betas else population.beta, uniform)

    def next_stretch(self, population: Population) -> Stretch | None:
        pilot = self.pilot
        if population.sweeps == 0:
            if pilot.means_back:
                return Stretch(pilot.sweeps[self._step_back])
            if not pilot.betas:
                return Stretch(1)
            if pilot.exchanges:  # they swap energies, so that forgetting those would say nothing
                return Stretch(SWEEPS_A_STEP)
            pilot.to_forget = population.energies.copy()
        if pilot.to_forget is None:
            return None
        return Stretch(max(self._sweeps_since_arrival(population), 2))  # which doubles them

    def counting(self, population: Population) -> Counting:
        return Counting(self.counter, weight=0.0)

    def look(self, population: Population) -> None:
        pilot, energies = self.pilot, population.energies
        pilot.lowest = min(pilot.lowest, self.counter.lowest)
        sweeps = self._sweeps_since_arrival(population)
        if pilot.means_back:
            pilot.steps += sweeps * self.segment.proposals_a_sweep
            pilot.means_back.append(float(energies.mean()))
            if self._step_back < 0:
                pilot.population = None
        elif pilot.exchanges:
            pilot.steps += sweeps * self.segment.proposals_a_sweep
            self._note_temperature(population, sweeps)
        elif pilot.to_forget is None:
            pilot.steps += self.segment.proposals_a_sweep
            pilot.to_forget = energies.copy()
        else:
            pilot.steps += max(sweeps // 2, 2) * self.segment.proposals_a_sweep
            if sweeps >= MOST_SWEEPS or _correlation(pilot.to_forget, energies) <= FORGOTTEN:
                self._note_temperature(population, sweeps)

    def _note_temperature(self, population: Population, sweeps: int) -> None:
        pilot, energies = self.pilot, population.energies
        pilot.to_forget = None
        pilot.betas.append(population.beta)
        pilot.sweeps.append(sweeps)
        pilot.ln_z.append(population.ln_z)
        pilot.means.append(float(energies.mean()))
        pilot.spreads.append(max(float(energies.std()), self.segment.plan.resolution / 2))
        if self.segment.may_exchange and not pilot.exchanges:
            self._try_exchanges(population)
        if self.segment.turns_back(pilot, energies, self.moves.sweeper):
            pilot.means_back.append(pilot.means[-1])

    def _try_exchanges(self, population: Population) -> None:
        """They gain nothing at a critical point, which is slow too. So they must pay over a wider range."""
        pilot = self.pilot
        is_slow = pilot.sweeps[-1] >= SLOW_SWEEPS
        pilot.recombined.append(recombined_share(self.moves.sweeper, population.walkers) if is_slow else 0.0)
        ratios = np.divide(pilot.betas[2:], pilot.betas[1:-1])  # of each β to the one before
        if np.prod(ratios, where=np.array(pilot.recombined[2:]) >= PAYING_SHARE) >= GLASSY_RANGE:
            quick_steps = sum(sweeps < SLOW_SWEEPS for sweeps in pilot.sweeps)
            pilot.sweeps[quick_steps:] = [SWEEPS_A_STEP] * (len(pilot.sweeps) - quick_steps)
            pilot.exchanges_from = self.moves.from_beta = abs(pilot.betas[quick_steps])


def stride(beta: float, spread: float, typical_step: float) -> float:
    """Choose how far the next temperature lies from the present one.

    Args:
        beta: The present |β|.
        spread: The standard deviation of the energy there.
        typical_step: The typical |ΔE| at T = ∞.

    Returns:
        |Δβ|.
    """
    return min(STRIDE / spread, max(LONGEST_STRIDE / typical_step, COLD_STRIDE * beta))


def usual_steps(size: int) -> float:
    """Estimate how many temperatures an anneal has, before any pilot has run.

    Args:
        size: The number of variables. σ(E) grows as its root, and so does the number of steps.

    Returns:
        A rough number, for forecasts of the cost.
    """
    return 2 * size**0.5 + 10


def weight_from(ln_z_above_pilot: float) -> float:
    """Weigh what a population has seen by its own estimate of Z, which makes sums over populations unbiased.

    Args:
        ln_z_above_pilot: Its ln Z less the pilot's, which only sets the scale.

    Returns:
        The weight; 0 for a population that is hopelessly far from equilibrium.
    """
    return math.exp(ln_z_above_pilot) if abs(ln_z_above_pilot) < LARGEST_LN_WEIGHT else 0.0


def _correlation(before: np.ndarray, after: np.ndarray) -> float:
    if not (np.ptp(before) and np.ptp(after)):
        return 0.0
    before, after = before - before.mean(), after - after.mean()
    return float(before @ after / np.sqrt((before @ before) * (after @ after)))
