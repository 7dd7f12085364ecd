"""How far the pilot of a density goes.

It turns back when it is frozen, when its bins are too coarse, when the aim is passed, or when the budget
could not pay for populations that follow it any further.
"""

from dataclasses import dataclass

import numpy as np

from landscape_pipe.analyses.density.methods.extent import SIZES, Sizing
from landscape_pipe.analyses.density.plan import Plan
from landscape_pipe.kernels.populations import Sweeper
from landscape_pipe.sampling.annealer import COOLING, HEATING
from landscape_pipe.sampling.limited_pilot import LimitedPilot
from landscape_pipe.sampling.pilot import Pilot

FROZEN = 0.7  # the share of walkers in the last level at which the anneal ends
COLDEST = 3.0  # β times the temperature at which the probe saw a minimum freeze
STEEPEST = 4.0  # β times the width of a bin, beyond which its top is hardly seen
TAIL = 6.0  # standard deviations of the energy that matter at a temperature


@dataclass(frozen=True)
class DensityPilot(LimitedPilot[Plan]):
    """The pilot of one side. Its depth is −E for cooling and E for heating, so that it always grows."""

    smallest: int = SIZES[0]
    """The fewest walkers that those populations may have."""

    def first_round(self, pilot: Pilot) -> int:
        return Sizing(self.plan.problem, self.smallest).least_cost(pilot)

    @property
    def seconds(self) -> float:
        return min(super().seconds, 1e-9 * self.nanoseconds * self.steps)

    def has_arrived(self, pilot: Pilot, energies: np.ndarray, sweeper: Sweeper) -> bool:
        plan, beta = self.plan, abs(pilot.betas[-1])
        depths = -self.side * energies
        deepest_level = plan.levels.index(-self.side * depths.max())
        width = float(plan.levels.widths(np.array(deepest_level)))
        is_frozen = np.mean(depths > depths.max() - width / 2) > FROZEN and beta * plan.scales.warm > 1
        is_too_cold = beta * plan.scales.cold > COLDEST or (plan.levels.binned and beta * width > STEEPEST)
        # Where one side is the mirror image of the other, it must serve the aims of both.
        sides = (self.side,) if sweeper.mirror is None else (COOLING, HEATING)
        is_beyond_aim = depths.mean() > max(self._aimed_depth(pilot, side) for side in sides)
        return bool(is_frozen or is_too_cold or is_beyond_aim)

    def _aimed_depth(self, pilot: Pilot, side: int) -> float:
        """How deep the user's aim reaches on a side. The levels that normalise g are always needed."""
        aim, problem = self.plan.aim, self.plan.problem
        normalising = -self.side * pilot.means[0] + TAIL * pilot.spreads[0]
        if aim.energies:
            lowest, highest = aim.energies
            end = lowest if side == COOLING else highest
            return max(normalising, -side * (end - problem.offset) / problem.unit)
        if not aim.temperatures:
            return np.inf
        if side == HEATING:
            return normalising
        aimed_beta = problem.unit / aim.temperatures[0]
        if pilot.betas[-1] < aimed_beta:
            return np.inf
        step = int(np.searchsorted(pilot.betas, aimed_beta))
        return TAIL * pilot.spreads[step] - pilot.means[step]
