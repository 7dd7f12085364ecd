"""A quick look at an instance, from which default temperatures and bins follow."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.walkers.metropolis import sample_deltas, trace, walk
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.units import common_unit

FROZEN = 0.03  # heat capacity per variable below which nothing much happens any more
NEVER_FROZEN = 1 / 12  # of the typical step: the temperature that counts as cold for continuous states
STAGES = 24


@checkpointed
@dataclass(frozen=True)
class Scales:
    """The energies and temperatures at which things happen in one instance, in raw energy units."""

    step: float
    """The typical |ΔE| at T = ∞."""
    largest_step: float
    cold: float
    """The temperature at which a local minimum freezes."""
    warm: float
    """One at which it melts."""
    centre: float
    """An energy that occurs and is typical at T = ∞."""
    lowest: float
    highest: float
    spacing: float = 0.0
    """Of which all ΔE seen were multiples, if any."""

    @property
    def rounding(self) -> float:
        """Energies closer than this may differ by gathered rounding errors alone."""
        return 1e-13 * max(abs(self.lowest), abs(self.highest), self.largest_step)


@dataclass(frozen=True)
class Excitations:
    """The uphill ΔE of single moves from minima, and how many moves of one variable each stands for."""

    energies: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, changes: np.ndarray, weight: float) -> Self:
        """Those within a per cent of each other are taken together."""
        changes = np.sort(changes)
        _, firsts, counts = np.unique(np.rint(100 * np.log(changes)), return_index=True, return_counts=True)
        return cls(changes[firsts], weight * counts)

    def below(self, energy: float) -> float:
        """How many a variable has."""
        return float(self.weights[self.energies < energy].sum())

    def heat_capacity(self, temperatures: np.ndarray) -> np.ndarray:
        """Of a variable, if they were independent and rare."""
        x = self.energies / temperatures[:, None]
        return (x * x * np.exp(-x)) @ self.weights

    def melting_point(self, step: float) -> float:
        """Where each variable has about one way out that it would take; at most `step` / 2."""
        temperatures = step * 2 ** -np.arange(1, 6, 0.25)
        ways = np.exp(-self.energies / temperatures[:, None]) @ self.weights
        return float(temperatures[ways < 1].max(initial=temperatures[-1]))

    def freezing_point(self, step: float) -> float:
        """Where the heat capacity first drops below `FROZEN`, from `step` / 8 down to `step` / 128."""
        temperatures = step * 2 ** -np.arange(3, 7.1, 0.25)
        return float(temperatures[self.heat_capacity(temperatures) < FROZEN].max(initial=temperatures[-1]))

    def frozen_below(self, cold: float) -> float:
        """The temperature, at most `cold`, below which it stays under `FROZEN` on all smaller scales too."""
        temperatures = cold * 2 ** -np.arange(0, 50, 0.25)
        return float(temperatures[self.heat_capacity(temperatures) >= FROZEN].min(initial=cold))


def typical_step(problem: Problem, rng: np.random.Generator) -> tuple[float, np.ndarray]:
    """The root mean square ΔE at T = ∞, zero for a flat landscape, and the walks that show it."""
    energies = np.array([trace(problem, Walker.start(problem, rng), 0.0, 4096) for _ in range(8)])
    if not np.isfinite(energies).all():
        raise LandscapeError("the energy is not finite in some states")
    changes = np.abs(np.diff(energies))
    moved = changes[changes > 1e-14 * np.abs(energies).max()]
    # A forbidden edge or a pinned spin must not set the scale for all the rest.
    limit = 3 * float(np.median(moved)) if len(moved) else 0.0
    return problem.typical_step or min(float(np.sqrt(np.mean(changes**2))), limit), energies


def probe(problem: Problem, rng: np.random.Generator) -> Scales:
    """Walk at T = ∞, then quench downwards and upwards."""
    step, energies = typical_step(problem, rng)
    typical, changes = np.sort(energies.ravel()), [np.diff(energies).ravel()]
    centre = float(typical[len(typical) // 2])
    if not step:  # a flat landscape has no scale, so any will do
        return Scales(1.0, 1.0, 0.125, 0.5, centre, centre, centre)

    neighbours = problem.space.ways
    length = int(np.clip(100 * neighbours, 20_000, max(4e6, 10 * problem.size))) // STAGES
    ends = []
    for sign in (-1, 1):
        walker = Walker.start(problem, rng)
        for beta in np.geomspace(0.5, 500, STAGES) / step:
            walk(problem, walker, sign * beta, length)
        ends.append(walker.energy)
        changes.append(sample_deltas(problem, walker, int(np.clip(8 * neighbours, 1024, 2**18))))
    largest = float(np.abs(np.concatenate(changes)).max())
    spacing = common_unit(np.concatenate(changes[1:]))
    uphill = changes[-1][changes[-1] > 1e-9 * step]
    excitations = Excitations(uphill, np.full(len(uphill), neighbours / problem.size / len(changes[-1])))
    warm, cold = excitations.melting_point(step), excitations.freezing_point(step)
    if problem.space.continuous:
        warm, cold = step, NEVER_FROZEN * step
    return Scales(
        step,
        largest,
        cold,
        max(warm, 2 * cold),
        centre,
        min(ends[1], typical[0]),
        max(ends[0], typical[-1]),
        spacing,
    )
