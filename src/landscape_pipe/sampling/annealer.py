"""The one loop that anneals every population: resample to the next ensemble, sweep, look.

It is given four small things:

    Start      where the walkers begin, and ln Z there       `population.uniform_start`
    Path       the next ensemble, and the sweeps in it       `FixedPath`, or the pilot
    Moves      what keeps an ensemble in equilibrium         `SingleMoves`, `ExchangeMoves`
    Observer   what is recorded                              Q̃, overlaps, minima, the best state

To record something new, subclass `Observer`. This one keeps the states at each temperature:

    class KeepStates(Observer):
        def look(self, population):
            kept[population.beta] = sweeper.states(population.walkers).copy()

    annealer = Annealer(FixedPath(betas, sweeps, uniforms), SingleMoves(sweeper), KeepStates())
    annealer.run(annealer.begin(rng))
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from landscape_pipe.core.deadline import NEVER, Deadline
from landscape_pipe.kernels.populations import Sweeper, Sweeps
from landscape_pipe.kernels.primitives.counter import Counter
from landscape_pipe.sampling.population import Population, Start, uniform_start

COOLING, HEATING = 1, -1
"""The sign of β along a path. Heating to negative temperatures gives the upper half of the spectrum."""


class Step(NamedTuple):
    """The way into the next ensemble, exp(−βE − λV)."""

    beta: float
    uniform: float | None
    """The random number for resampling. With None, the walkers are simply put into the new ensemble."""
    penalty: float = 0.0


class Stretch(NamedTuple):
    """The sweeps from one look of the observer to the next."""

    sweeps: int
    counts: int = 0
    """If not 0, the sweeps are made so many times, and the kernel counts transitions after each."""


class Counting(NamedTuple):
    """Where the kernel counts transitions, and with what weight."""

    counter: Counter
    weight: float


class Path(ABC):
    """The ensembles through which a population goes, and its sweeps in each."""

    @abstractmethod
    def next_step(self, population: Population) -> Step | None:
        """Choose the next ensemble.

        Args:
            population: It has made all its sweeps in the present one.

        Returns:
            The step, or None at the end of the path.
        """

    @abstractmethod
    def next_stretch(self, population: Population) -> Stretch | None:
        """Choose the next sweeps in the present ensemble.

        Args:
            population: Its `sweeps` say how many it has made there.

        Returns:
            The stretch, or None if it is time for the next step.
        """

    def ln_weights(self, population: Population, step: Step) -> np.ndarray:
        """Weigh the walkers for a step.

        Args:
            population: Still in the old ensemble.
            step: The way into the new one.

        Returns:
            For each walker, −Δβ E − Δλ V.
        """
        ln_weights = (population.beta - step.beta) * population.energies
        if step.penalty != population.penalty:
            ln_weights += (population.penalty - step.penalty) * population.penalised
        return ln_weights


@dataclass(frozen=True)
class FixedPath(Path):
    """Temperatures and sweeps that are known beforehand. Each sequence has an entry for each step."""

    betas: Sequence[float]
    sweeps: Sequence[int]
    uniforms: Sequence[float]
    """For resampling."""
    looks: Sequence[int] | None = None
    """Into how many equal stretches the sweeps are divided; by default one."""

    def next_step(self, population: Population) -> Step | None:
        if population.steps == len(self.betas):
            return None
        return Step(self.betas[population.steps], self.uniforms[population.steps])

    def next_stretch(self, population: Population) -> Stretch | None:
        step = population.steps - 1
        if population.sweeps >= self.sweeps[step]:
            return None
        return Stretch(self.sweeps[step] // (self.looks[step] if self.looks else 1))


class Moves(ABC):
    """What keeps a population in equilibrium in its present ensemble."""

    sweeper: Sweeper
    """The kernel that lays out the walkers, and copies them."""

    @abstractmethod
    def sweep(self, population: Population, stretch: Stretch, counting: Counting | None) -> None:
        """Move the walkers, and bring their energies up to date.

        Args:
            population: It is changed in place.
            stretch: How many sweeps to make.
            counting: Where to count transitions, if the stretch has counts and the observer wants them.
        """


class SingleMoves(Moves):
    """Metropolis sweeps of the problem's own moves, such as single flips."""

    def __init__(self, sweeper: Sweeper) -> None:
        self.sweeper = sweeper

    def sweep(self, population: Population, stretch: Stretch, counting: Counting | None) -> None:
        sweeps = Sweeps(population.beta, stretch.sweeps, max(stretch.counts, 1))
        if counting and stretch.counts:
            sweeps = sweeps._replace(weight=counting.weight, families=population.families)
        self.sweeper.sweep(population.walkers, sweeps, counting.counter if counting else None)


class Observer:
    """What is recorded on the way. This one records nothing."""

    def look(self, population: Population) -> None:
        """Record what is wanted, after each stretch of sweeps.

        Args:
            population: It must be left as it is.
        """

    def counting(self, population: Population) -> Counting | None:
        """Ask the kernel to count transitions and note the lowest energy, far faster than a look could.

        Args:
            population: Before a stretch of sweeps.

        Returns:
            Where to count, or None.
        """
        return None


@dataclass(frozen=True)
class Annealer:
    """Takes populations along a path. All progress is in the population, so it can be saved at any look."""

    path: Path
    moves: Moves
    observer: Observer = field(default_factory=Observer)
    start: Start = uniform_start

    def begin(self, rng: np.random.Generator) -> Population:
        """Start a population of the size that the moves' sweeper has.

        Args:
            rng: The stream of this population.

        Returns:
            The population at the start.
        """
        return self.start(self.moves.sweeper, rng)

    def advance(self, population: Population) -> bool:
        """Make the next stretch of sweeps, after a step if one is due, and let the observer look.

        Args:
            population: It is changed in place.

        Returns:
            False if the path had ended, so that nothing was done.
        """
        stretch = self.path.next_stretch(population) if population.steps else None
        while stretch is None:
            step = self.path.next_step(population)
            if step is None:
                return False
            self._enter(population, step)
            stretch = self.path.next_stretch(population)
        self.moves.sweep(population, stretch, self.observer.counting(population))
        population.sweeps += stretch.sweeps * max(stretch.counts, 1)
        self.observer.look(population)
        return True

    def run(self, population: Population, deadline: Deadline = NEVER) -> bool:
        """Go on to the end of the path, or until the deadline has passed; by one stretch at least.

        Args:
            population: It is changed in place.
            deadline: Where the work is cut makes no difference to the result.

        Returns:
            Whether the end of the path was reached.
        """
        while self.advance(population):
            if deadline.passed:
                return False
        return True

    def _enter(self, population: Population, step: Step) -> None:
        is_new = (step.beta, step.penalty) != (population.beta, population.penalty)
        if is_new and step.uniform is not None:
            population.resample(self.moves.sweeper, self.path.ln_weights(population, step), step.uniform)
        population.beta, population.penalty = step.beta, step.penalty
        population.steps += 1
        population.sweeps = 0
