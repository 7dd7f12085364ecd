"""The schedule of an anneal, and the defaults that every search for low states shares.

The defaults are the length of an anneal, its temperatures, and the tolerance within which two energies count
as equal. All follow from a quick look at the instance. Temperatures and energies are in raw units.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from landscape_pipe.core.identity import generator
from landscape_pipe.problems.base import Problem
from landscape_pipe.sampling.exploration import explore
from landscape_pipe.sampling.probe import Excitations, Scales, probe

STRONG = 16  # typical steps, from which excitations have a scale of their own
LIVELY = 0.09  # heat capacity per variable from which another scale gets as much time as the main one
HURRY = 0.01  # the time spent per ln T where nothing happens, relative to the main range
SCHEDULE_POINTS = 1000  # temperatures that describe a default schedule ...
OPTIMISER_POINTS = 128  # ... and enough for an optimiser, whose whole run may take a millisecond

FEWEST_SWEEPS = 1000  # of an anneal of the default length
MOST_PROPOSALS = 1e7  # of such an anneal, unless that leaves fewer than `FEWEST_SWEEPS`
TRIES_PER_MOVE = 200  # how often it proposes each move, within these two limits


@dataclass(frozen=True)
class Schedule:
    """A control value, such as the temperature, for each sweep of a run."""

    shape: str
    """"linear", "geometric" or "logarithmic" between two `values`; "steps" of equal length at each of
    them; or "landscape", which is geometric between `values` at evenly spaced times."""
    values: np.ndarray
    sweeps: int
    measured_down_to: float = 0.0
    """Below this temperature, a landscape schedule rests on extrapolation."""

    def __call__(self, sweeps: np.ndarray) -> np.ndarray:
        """Look up the control values of some sweeps.

        Args:
            sweeps: The numbers of the sweeps, counted from 0.

        Returns:
            The value for each of them.
        """
        start, end = self.values[0], self.values[-1]
        time = sweeps / max(self.sweeps - 1, 1)
        match self.shape:
            case "steps":
                return self.values[sweeps * len(self.values) // self.sweeps]
            case "linear":
                return start + (end - start) * time
            case "logarithmic":  # 1/T grows as ln(1 + t)
                rise = (1 / end - 1 / start) * np.log1p(sweeps) / np.log(max(self.sweeps, 2))
                return 1 / (1 / start + rise)
        return np.exp(np.interp(time, np.linspace(0, 1, len(self.values)), np.log(self.values)))


@lru_cache(maxsize=4)
def scales_of(problem: Problem, stream: str) -> Scales:
    """Probe an instance for its energy scales, and remember the answer.

    Args:
        problem: The instance.
        stream: The name of its random stream.

    Returns:
        The energies and temperatures at which things happen.
    """
    return probe(problem, generator(stream, "probe"))


@lru_cache(maxsize=4)
def excitations_of(problem: Problem, stream: str) -> Excitations:
    """Find a few local minima by an exploratory anneal, and remember their excitations.

    Args:
        problem: The instance.
        stream: The name of its random stream.

    Returns:
        The uphill ΔE of single moves from those minima.
    """
    return explore(problem, scales_of(problem, stream), generator(stream, "survey")).excitations


def usual_sweeps(problem: Problem) -> int:
    """Choose the default length of an anneal with the problem's plain moves.

    Args:
        problem: The instance. A tour has N times as many moves as N spins have, so it gets more sweeps.

    Returns:
        The number of sweeps, of N proposals each.
    """
    moves_per_variable = problem.space.ways // problem.space.moves[0]
    most_sweeps = max(FEWEST_SWEEPS, MOST_PROPOSALS / problem.size)
    return int(np.clip(TRIES_PER_MOVE * moves_per_variable, FEWEST_SWEEPS, most_sweeps))


def walking_tolerance(problem: Problem, stream: str) -> float:
    """Find how close two of a walker's energies must be to count as equal.

    Args:
        problem: The instance.
        stream: The name of its random stream, in case it must be probed.

    Returns:
        The tolerance, as a raw energy.
    """
    if problem.space.continuous:  # a descent finds a minimum only so precisely
        return 1e-6 * min(problem.typical_step or scales_of(problem, stream).step, 1)
    if problem.grid:
        return problem.grid / 4
    if problem.guided:  # too large to be probed, and its temperatures tell the scale
        return 1e-7 * problem.guided.temperatures[1]
    return scales_of(problem, stream).rounding


def through_all_scales(
    excitations: Excitations, step: float, size: int, points: int = SCHEDULE_POINTS
) -> np.ndarray:
    """Choose default temperatures, from where minima melt to below their smallest excitation.

    From melting to freezing they fall geometrically, and likewise wherever weaker or far stronger terms
    have a heat capacity of their own. The rest is passed quickly.

    Args:
        excitations: The uphill ΔE from a few minima.
        step: The typical |ΔE| at T = ∞.
        size: The number of variables.
        points: How many temperatures describe the schedule.

    Returns:
        Falling temperatures at evenly spaced times, for a `Schedule` of the shape "landscape".
    """
    freezing = excitations.freezing_point(step)
    melting = max(excitations.melting_point(step), 2 * freezing)
    is_strong = excitations.energies > STRONG * step
    strong = Excitations(excitations.energies[is_strong], excitations.weights[is_strong])

    hottest = max(strong.energies.max(initial=0) / 3, melting)
    # There, N variables hold about exp(−4) of the smallest excitation.
    coldest = min(excitations.energies.min(initial=np.inf) / (np.log(size) + 4), freezing)
    grid = np.geomspace(hottest, coldest, points)

    heat_capacity = np.where(grid > melting, strong.heat_capacity(grid) / 2, excitations.heat_capacity(grid))
    in_main_range = (freezing <= grid) & (grid <= melting)
    time_per_point = np.where(in_main_range, 1, np.clip((heat_capacity / LIVELY) ** 3, HURRY, 1))
    time = np.cumsum(time_per_point)
    return np.exp(np.interp(np.linspace(time[0], time[-1], points), time, np.log(grid)))
