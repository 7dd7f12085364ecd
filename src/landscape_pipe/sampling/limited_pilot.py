"""A pilot that goes no further than its populations can afford to follow."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from landscape_pipe.kernels.populations import Sweeper
from landscape_pipe.sampling.pilot import Pilot, PilotSegment, PlanType


@dataclass(frozen=True)
class LimitedPilot(PilotSegment[PlanType]):
    """Its `steps` limit the cost of itself and of the first round of populations.

    At that limit it turns back instead of giving up, so that a short budget still gives the warm end.
    """

    @abstractmethod
    def has_arrived(self, pilot: Pilot, energies: np.ndarray, sweeper: Sweeper) -> bool:
        """Decide whether no budget would take the pilot any further.

        Args:
            pilot: With the present temperature as its last.
            energies: Those of its walkers there.
            sweeper: Its kernel.

        Returns:
            True if it has gone as far as is wanted.
        """

    @abstractmethod
    def first_round(self, pilot: Pilot) -> int:
        """Count the proposals of the cheapest first round of populations that follows the pilot.

        Args:
            pilot: As far as it has got.

        Returns:
            Their number.
        """

    def turns_back(self, pilot: Pilot, energies: np.ndarray, sweeper: Sweeper) -> bool:
        if len(pilot.betas) < 2:
            return False
        if self.has_arrived(pilot, energies, sweeper):
            return True
        if (limit := self.limit_for_a_step(pilot)) > self.steps:
            pilot.wanted = limit
        return bool(pilot.wanted)

    def limit_for_a_step(self, pilot: Pilot) -> int:
        if len(pilot.betas) < 2 or pilot.means_back:  # it always makes one step, and always comes back
            return pilot.needed
        return max(pilot.needed, 2 * pilot.steps + self.first_round(pilot))

    def finished(self, state: Pilot) -> bool:
        return state.population is None
