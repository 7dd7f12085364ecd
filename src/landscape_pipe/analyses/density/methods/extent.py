"""How large the populations are and how far they go, so that their first round fits the budget.

An error bar needs a first round of whole populations. If those of the usual size cost too much, they are made
smaller. But each step of an anneal ends some families, so a population needs more walkers than it has steps.
Where that stops them from shrinking, the anneals end early: heating first, and then cooling.

Walkers that exchange clusters need the opposite: populations that are larger than usual, and no longer.
"""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landscape_pipe.analyses.density.methods.counting_anneal import Schedule
from landscape_pipe.kernels.populations import WALKERS, sweeper_for
from landscape_pipe.kernels.populations.exchanges import FEWEST_WALKERS
from landscape_pipe.problems.base import Problem
from landscape_pipe.sampling.annealer import COOLING, HEATING
from landscape_pipe.sampling.exchanges import largest_population
from landscape_pipe.sampling.pilot import Pilot
from landscape_pipe.sampling.until_target import effort_of

FIRST_ROUND = 16  # populations on each side
PER_DOUBLING = 8  # populations after which the sweeps double
FIRST_ROUND_SHARE = 2 / 3  # of the budget, at most, with the pilots
SIZES = (64, 128, 256, WALKERS)
WALKERS_A_STEP = 1.2  # that a population of less than the usual size has at least
# Where a problem freezes abruptly, the few steps below that would take nearly all the sweeps, and gain little
# from them. So at an effort of 1 no step gets more than these.
MOST_SWEEPS_IF_ABRUPT = 32
NORMALISING_STEPS = 6  # on each side of T = ∞, whose levels hold all but a millionth of the states


class Extent(NamedTuple):
    """The size of the populations, and the length of their anneals."""

    size: int
    steps: dict[int, int]
    """For each side, how many of its pilot's temperatures are followed."""


@dataclass(frozen=True)
class Sizing:
    """The sizes that the populations of a problem may have, and what a first round of them costs."""

    problem: Problem
    smallest: int = SIZES[0]
    """No population has fewer walkers."""

    def sizes(self, cooling: Pilot) -> list[int]:
        """List the numbers of walkers to choose from.

        Args:
            cooling: The pilot. If it exchanges clusters, up to one walker for each variable is worthwhile,
                since the variance of ln Z is about the ratio of the two.

        Returns:
            Those numbers, rising.
        """
        sizes = [size for size in SIZES if size >= self.smallest]
        if cooling.exchanges:
            sizes = [size for size in sizes if size >= FEWEST_WALKERS]
            while 2 * sizes[-1] <= min(self.problem.size, largest_population(self.problem)):
                sizes.append(2 * sizes[-1])
        return sizes

    def least_cost(self, pilot: Pilot) -> int:
        """Count the proposals of a first round of the smallest populations that can follow a pilot.

        Args:
            pilot: With at least one temperature.

        Returns:
            Their number.
        """
        size = next(size for size in self.sizes(pilot) if _most_steps(size) >= len(pilot.betas))
        return int(self._sweeps_up_to(pilot)[-1]) * size * self.problem.size

    def fit(self, pilots: Mapping[int, Pilot], proposals: float) -> Extent:
        """Find the populations that get coldest. Of those, take the ones that heat furthest, and are largest.

        Args:
            pilots: Of cooling, and of heating unless that is its mirror image.
            proposals: What the first round may cost.

        Returns:
            Their extent. If nothing fits, the smallest populations make a single step.
        """
        sweeps_up_to = {side: self._sweeps_up_to(pilot) for side, pilot in pilots.items()}
        to_normalise = sweeps_up_to[HEATING][: NORMALISING_STEPS + 1][-1] if HEATING in pilots else 0

        def steps_within(side: int, size: int, sweeps: float) -> int:
            affordable = np.searchsorted(sweeps_up_to[side], sweeps, "right") - 1
            return int(np.clip(affordable, 1, _most_steps(size)))

        extents = []
        for size in self.sizes(pilots[COOLING]):
            sweeps = proposals / (size * self.problem.size)
            steps = {COOLING: steps_within(COOLING, size, sweeps - to_normalise)}
            if HEATING in pilots:
                steps[HEATING] = steps_within(HEATING, size, sweeps - sweeps_up_to[COOLING][steps[COOLING]])
            extents.append(Extent(size, steps))
        if extents[0].steps[COOLING] == 1:
            return extents[0]
        return max(extents, key=lambda extent: (*extent.steps.values(), extent.size))

    def _sweeps_up_to(self, pilot: Pilot) -> np.ndarray:
        """The sweeps of all populations of the first round together, if they make 0, 1, 2 … steps."""
        efforts = [effort_of(number, PER_DOUBLING, math.inf) for number in range(FIRST_ROUND)]
        by_effort = [
            efforts.count(effort) * schedule_for(self.problem, pilot, effort).sweeps_before
            for effort in set(efforts)
        ]
        return np.sum(by_effort, axis=0)


def schedule_for(problem: Problem, pilot: Pilot, effort: float) -> Schedule:
    """Lay out an anneal that follows a pilot.

    Args:
        problem: What is to be walked.
        pilot: With the temperatures, and the sweeps that it needed at each.
        effort: The sweeps, relative to those.

    Returns:
        The schedule.
    """
    if problem.freezes_abruptly:
        pilot = dataclasses.replace(pilot, sweeps=np.minimum(pilot.sweeps, MOST_SWEEPS_IF_ABRUPT).tolist())
    return Schedule.of(pilot, effort, sweeper_for(problem).interval)


def _most_steps(size: int) -> float:
    return math.inf if size >= WALKERS else size // WALKERS_A_STEP
