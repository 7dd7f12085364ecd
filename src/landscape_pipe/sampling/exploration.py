"""A few quick anneals through every scale of energy that an instance has.

`probe` finds the typical scale. Penalty terms and heavy tails add others, far above or below it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.search.descent import descend
from landscape_pipe.kernels.walkers.metropolis import BLOCK, sample_deltas, trace, walk
from landscape_pipe.problems.base import Problem
from landscape_pipe.sampling.probe import Excitations, Scales

ANNEALS, STEPS = 16, 2e6  # at most, and about this many steps in all
COOLING = 2**0.5  # from one temperature to the next
FEW = 8
DESCENT = 2 * 10**7  # moves to try on the way to a minimum


class HighestEnergies(NamedTuple):
    """The highest energy that any anneal had at each of its falling temperatures."""

    temperatures: np.ndarray
    energies: np.ndarray


@dataclass(frozen=True)
class Exploration:
    """What the anneals found, in raw units."""

    minima: np.ndarray
    """The distinct energies at which they ended, rising."""
    lowest: np.ndarray
    """The same for the lowest few energies that they met on the way, or one move from their ends."""
    excitations: Excitations
    reach: HighestEnergies
    seen: np.ndarray
    """A sample of the energies on the way."""


def explore(problem: Problem, scales: Scales, rng: np.random.Generator) -> Exploration:
    """Cool from above the largest ΔE to below the smallest, and descend to a minimum."""
    neighbours = problem.space.ways
    steps = int(np.clip(100 * neighbours, 4000, max(STEPS / 2, 5 * problem.size)))
    looks = int(np.clip(4 * neighbours, 256, 2**18))

    def uphill(walker: Walker) -> np.ndarray:
        descend(problem, walker, scales.rounding, DESCENT)
        changes = sample_deltas(problem, walker, looks)
        return changes[changes > scales.rounding]

    def distinct(energies: np.ndarray | list[float]) -> np.ndarray:
        rising = np.sort(energies)
        return rising[np.diff(rising, prepend=-np.inf) > scales.rounding]

    scout = Walker.start(problem, rng)
    for temperature in scales.largest_step * 4.0 ** -np.arange(20):
        walk(problem, scout, 1 / temperature, steps // 20)
    coldest = min(uphill(scout).min(initial=np.inf) / 4, scales.cold)
    count = int(np.log(max(scales.largest_step / coldest, 1)) / np.log(COOLING)) + 2
    temperatures, reach = scales.largest_step * COOLING ** -np.arange(count), np.full(count, -np.inf)

    ends, rises, seen, lowest = [], [], [], np.zeros(0)
    for _ in range(int(np.clip(STEPS // steps, 2, ANNEALS))):
        walker = Walker.start(problem, rng)
        for k, temperature in enumerate(temperatures):
            kept = min(steps // count + 1, BLOCK)
            walk(problem, walker, 1 / temperature, steps // count - kept)
            energies = trace(problem, walker, 1 / temperature, kept)
            reach[k] = max(reach[k], energies[kept // 2 :].max())
            lowest = np.append(
                lowest, energies[energies < (lowest[FEW - 1] if len(lowest) >= FEW else np.inf)]
            )
            lowest = distinct(lowest)[:FEW]
            seen.append(energies[:: kept // 8 + 1])
        rises.append(uphill(walker))
        ends.append(walker.energy)

    next_to = [end + own.min() for end, own in zip(ends, rises, strict=True) if len(own)]
    return Exploration(
        distinct(ends),
        distinct([*lowest, *ends, *next_to])[:FEW],
        Excitations.of(np.concatenate(rises), neighbours / problem.size / looks / len(ends)),
        HighestEnergies(temperatures, reach),
        np.concatenate(seen),
    )
