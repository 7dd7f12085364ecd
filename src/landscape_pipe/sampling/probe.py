"""A quick look at an instance, from which default temperatures and bins follow.

Short walks at T = ∞ show the typical change of energy in one move. Two quenches, one downwards and one
upwards, show the range of the spectrum. The moves out of the lower end show where a minimum melts and where
it freezes. All energies and temperatures here are in the problem's raw units.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.kernels.primitives.walker import Walker
from landscape_pipe.kernels.walkers.metropolis import sample_deltas, trace
from landscape_pipe.problems.base import Problem
from landscape_pipe.problems.units import common_unit
from landscape_pipe.sampling.single_anneal import anneal_walker

FROZEN = 0.03  # heat capacity per variable below which nothing much happens any more
NEVER_FROZEN = 1 / 12  # of the typical step: the temperature that counts as cold for continuous states
GATHERED_ROUNDING = 1e-13  # of the largest energy: what a walker gathers by adding up its ΔE
HOT_WALKS = 8  # at T = ∞
HOT_STEPS = 4096  # of each
LARGEST_OVER_MEDIAN = 3  # the typical step is at most this many times the median |ΔE|
# The typical step is at least the cheapest way out of a minimum over this. In a mean-field model, the steps
# at T = ∞ vanish as it grows, and so say nothing of the temperatures that matter.
STIFFEST = 8
QUENCH_TEMPERATURES = 24
QUENCH_BETAS = (0.5, 500)  # the first and the last, in units of 1 / the typical step
QUENCH_TRIES = 100  # how often a quench proposes each move, unless the problem is very small or large


@checkpointed
@dataclass(frozen=True)
class Scales:
    """The energies and temperatures at which things happen in one instance, in raw energy units."""

    step: float
    """The typical |ΔE| at T = ∞, unless the order is far stiffer."""
    largest_step: float
    """The largest |ΔE| seen."""
    cold: float
    """The temperature at which a local minimum freezes."""
    warm: float
    """The temperature at which it melts."""
    centre: float
    """An energy that occurs and is typical at T = ∞."""
    lowest: float
    """The lowest energy seen. The ground state may lie well below."""
    highest: float
    """The highest energy seen."""
    spacing: float = 0.0
    """The energy of which all ΔE seen were multiples, or 0 if there is none."""
    grid: float = 0.0
    """`Problem.grid`: if sums of ΔE are exact, an energy of which every ΔE is a multiple; else 0."""

    @property
    def rounding(self) -> float:
        """Energies closer than this count as equal, since they may differ by rounding errors alone.

        Where sums are exact it stays below the grid, however large a penalty makes the energies.
        """
        gathered = GATHERED_ROUNDING * max(abs(self.lowest), abs(self.highest), self.largest_step)
        return min(gathered, self.grid / 4) if self.grid else gathered


@dataclass(frozen=True)
class Excitations:
    """The uphill moves out of local minima, taken as a dilute gas of independent two-level systems."""

    energies: np.ndarray
    """The ΔE of each kind of move."""
    weights: np.ndarray
    """How many moves of that kind one variable has on average."""

    @classmethod
    def of(cls, changes: np.ndarray, weight: float, resolution: float = 0.01) -> Self:
        """Group a sample of moves, taking those of nearly equal ΔE together.

        Args:
            changes: The positive ΔE of each sampled move.
            weight: How many moves of one variable each of them stands for.
            resolution: The share of their ΔE within which moves are taken together.

        Returns:
            The excitations, by rising energy.
        """
        changes = np.sort(changes)
        groups = np.rint(1 / resolution * np.log(changes))
        _, firsts, counts = np.unique(groups, return_index=True, return_counts=True)
        return cls(changes[firsts], weight * counts)

    def below(self, energy: float) -> float:
        """Count the cheap excitations.

        Args:
            energy: The limit.

        Returns:
            How many moves with a smaller ΔE one variable has on average.
        """
        return float(self.weights[self.energies < energy].sum())

    def heat_capacity(self, temperatures: np.ndarray) -> np.ndarray:
        """Estimate the heat capacity of one variable as Σ weight · x² exp(−x), with x = ΔE / T.

        Args:
            temperatures: The formula holds where they are so low that excitations are rare.

        Returns:
            Its value at each.
        """
        x = self.energies / temperatures[:, None]
        return (x * x * np.exp(-x)) @ self.weights

    def melting_point(self, step: float) -> float:
        """Find where each variable has about one way out of the minimum: Σ weight · exp(−ΔE / T) = 1.

        Args:
            step: The typical |ΔE| at T = ∞.

        Returns:
            A temperature between `step` / 2 and about `step` / 54.
        """
        temperatures = step * 2 ** -np.arange(1, 6, 0.25)
        ways_out = np.exp(-self.energies / temperatures[:, None]) @ self.weights
        return float(temperatures[ways_out < 1].max(initial=temperatures[-1]))

    def freezing_point(self, step: float) -> float:
        """Find where the heat capacity first drops below `FROZEN` on cooling.

        Args:
            step: The typical |ΔE| at T = ∞.

        Returns:
            A temperature between `step` / 8 and `step` / 128.
        """
        temperatures = step * 2 ** -np.arange(3, 7.1, 0.25)
        return float(temperatures[self.heat_capacity(temperatures) < FROZEN].max(initial=temperatures[-1]))

    def frozen_below(self, cold: float) -> float:
        """Find where the heat capacity drops below `FROZEN` for good.

        With several scales of energy, it has a further peak for each smaller scale.

        Args:
            cold: The temperature from which to look downwards.

        Returns:
            The lowest temperature at which it still reaches `FROZEN`, or else `cold`.
        """
        temperatures = cold * 2 ** -np.arange(0, 50, 0.25)
        return float(temperatures[self.heat_capacity(temperatures) >= FROZEN].min(initial=cold))


def typical_step(problem: Problem, rng: np.random.Generator) -> tuple[float, np.ndarray]:
    """Find the root mean square ΔE of one move at T = ∞, unless the problem states its own.

    Args:
        problem: The energy and the moves.
        rng: For the walkers.

    Returns:
        That step, which is zero for a flat landscape; and the energies of the walks, with a row for each.

    Raises:
        LandscapeError: If some state has no finite energy.
    """
    energies = np.array(
        [trace(problem, Walker.start(problem, rng), 0.0, HOT_STEPS) for _ in range(HOT_WALKS)]
    )
    if not np.isfinite(energies).all():
        raise LandscapeError("the energy is not finite in some states")
    changes = np.abs(np.diff(energies))
    return problem.typical_step or step_among(changes, 1e-14 * np.abs(energies).max()), energies


def step_among(changes: np.ndarray, rounding: float) -> float:
    """Take the root mean square of some ΔE, such that a forbidden edge or a pinned spin does not set it.

    Args:
        changes: The |ΔE| of random moves at T = ∞.
        rounding: Up to which they count as zero.

    Returns:
        The typical step, which is zero if all of them are.
    """
    beyond_rounding = changes[changes > rounding]
    limit = LARGEST_OVER_MEDIAN * float(np.median(beyond_rounding)) if len(beyond_rounding) else 0.0
    return min(float(np.sqrt(np.mean(changes**2))), limit)


def probe(problem: Problem, rng: np.random.Generator) -> Scales:
    """Walk at T = ∞, then quench upwards and downwards.

    Args:
        problem: The energy and the moves.
        rng: For the walkers.

    Returns:
        The energies and temperatures at which things happen.
    """
    step, hot_walks = typical_step(problem, rng)
    hot_energies = np.sort(hot_walks.ravel())
    centre = float(hot_energies[len(hot_energies) // 2])
    if not step:  # a flat landscape has no scale, so any will do
        return Scales(
            step=1.0,
            largest_step=1.0,
            cold=0.125,
            warm=0.5,
            centre=centre,
            lowest=centre,
            highest=centre,
            grid=problem.grid,
        )

    betas = np.geomspace(*QUENCH_BETAS, QUENCH_TEMPERATURES) / step
    top, changes_at_top = _quench(problem, -betas, rng)
    bottom, changes_at_bottom = _quench(problem, betas, rng)
    changes_at_ends = np.concatenate([changes_at_top, changes_at_bottom])
    if not (problem.typical_step or problem.space.continuous):
        step = max(step, _least_rise(changes_at_bottom) / STIFFEST)
    warm, cold = _warm_and_cold(problem, step, changes_at_bottom)
    # Out of an ordered state all moves may cost the same, so those out of a random one count too.
    hot_changes = sample_deltas(problem, Walker.start(problem, rng), HOT_STEPS)
    return Scales(
        step=step,
        largest_step=float(max(np.abs(np.diff(hot_walks)).max(), np.abs(changes_at_ends).max())),
        cold=cold,
        warm=max(warm, 2 * cold),
        centre=centre,
        lowest=min(bottom, hot_energies[0]),
        highest=max(top, hot_energies[-1]),
        spacing=common_unit(np.concatenate([changes_at_ends, hot_changes])),
        grid=problem.grid,
    )


def _quench(problem: Problem, betas: np.ndarray, rng: np.random.Generator) -> tuple[float, np.ndarray]:
    """The energy at which a fast anneal from a random state ends, and the ΔE of random moves from there."""
    moves = problem.space.ways
    steps = int(np.clip(QUENCH_TRIES * moves, 20_000, max(4e6, 10 * problem.size)))
    walker = Walker.start(problem, rng)
    anneal_walker(problem, walker, betas, steps // len(betas))
    return walker.energy, sample_deltas(problem, walker, int(np.clip(8 * moves, 1024, 2**18)))


def _least_rise(changes: np.ndarray) -> float:
    """The cheapest change of energy out of a minimum, or 0 if it is no minimum."""
    return max(float(changes[changes != 0].min(initial=np.inf)), 0.0) if changes.any() else 0.0


def _warm_and_cold(problem: Problem, step: float, changes: np.ndarray) -> tuple[float, float]:
    """The temperatures at which a minimum melts and freezes, from the ΔE of random moves out of it."""
    if problem.space.continuous:
        return step, NEVER_FROZEN * step
    uphill = changes[changes > 1e-9 * step]
    weight = problem.space.ways / problem.size / len(changes)
    excitations = Excitations(uphill, np.full(len(uphill), weight))
    return excitations.melting_point(step), excitations.freezing_point(step)
