"""The pilot's way through the wanted temperatures, and the route that the populations then take.

T = 0 is never reached, nor need it be: Boltzmann's weights are equal within a level at any temperature. So
the pilot only goes on until half of its walkers are in its lowest level, and those are the ones drawn.
"""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landscape_pipe.analyses.sample.plan import FIRST_ROUND_COST, Plan
from landscape_pipe.core.deadline import Deadline
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.populations import Sweeper
from landscape_pipe.sampling.exchanges import PAYING_SHARE
from landscape_pipe.sampling.limited_pilot import LimitedPilot
from landscape_pipe.sampling.pilot import GLASSY_RANGE, MOST_SWEEPS, SLOW_SWEEPS, Pilot, stride
from landscape_pipe.sampling.population import Start
from landscape_pipe.statistics.thresholds import EARLY_MELTING

IN_LOWEST_LEVEL = 0.5  # the share of the walkers at which cooling towards T = 0 ends
LONG_FROZEN = 3.0  # β times the temperature at which the probe saw a minimum freeze
GLASS_SWEEPS = 32  # at a step, at most, for an effort of 1; a glass gains more from further walkers
# Copies of one walker forget their energy sooner than their state. So they get further sweeps before they are
# drawn: this share of the whole anneal's at all temperatures together, and no fewer than so many at each.
PARTING_SHARE, FEWEST_PARTING_SWEEPS = 0.25, 16


@dataclass(frozen=True)
class SamplePilot(LimitedPilot[Plan]):
    """It stops at each wanted temperature.

    It goes a little beyond the coldest, since a phase that is missed there still has some weight above.
    """

    start: Start

    def proceed(self, state: Pilot | None, deadline: Deadline) -> Pilot:
        if not state:
            state = Pilot(self.start(self.plan.sweeper(), generator(self.plan.stream, self.key)))
        return super().proceed(state, deadline)

    @property
    def _ends(self) -> np.ndarray:
        """The raw β at which it stops."""
        wanted = self.plan.betas[np.isfinite(self.plan.betas)]
        return np.append(wanted, EARLY_MELTING * wanted.max(initial=0))

    def next_beta(self, pilot: Pilot) -> float:
        assert pilot.population
        plan, beta, energies = self.plan, pilot.betas[-1], pilot.population.energies
        next_end = float(self._ends[self._ends > beta].min(initial=np.inf))
        is_frozen = np.ptp(energies) <= plan.tolerance and beta * plan.scales.cold > LONG_FROZEN
        if is_frozen and np.isfinite(next_end):
            return next_end
        return min(beta + stride(beta, float(energies.std()) + 1e-300, plan.scales.step), next_end)

    def has_arrived(self, pilot: Pilot, energies: np.ndarray, sweeper: Sweeper) -> bool:
        plan, beta = self.plan, pilot.betas[-1]
        if beta < self._ends[-1]:
            return False
        if np.isfinite(plan.betas).all():
            return True
        in_lowest_level = np.mean(energies <= energies.min() + plan.tolerance)
        return bool(in_lowest_level >= IN_LOWEST_LEVEL and beta * plan.scales.warm > 1)

    def first_round(self, pilot: Pilot) -> int:
        return FIRST_ROUND_COST * sum(_first_sweeps(pilot)) * self.proposals_a_sweep


def slow_betas(pilot: Pilot) -> list[float]:
    """List the steps at which single moves did not make a pilot's walkers forget their energies.

    Args:
        pilot: Any.

    Returns:
        Their raw β, rising.
    """
    steps = zip(pilot.betas, pilot.sweeps, strict=True)
    return [beta for beta, sweeps in steps if sweeps == MOST_SWEEPS or beta >= pilot.exchanges_from]


def _is_glass(pilot: Pilot) -> bool:
    slow = slow_betas(pilot)
    return bool(slow) and slow[-1] > GLASSY_RANGE * slow[0]


def _first_sweeps(pilot: Pilot) -> list[int]:
    """Those of each step, for an effort of 1."""
    most = GLASS_SWEEPS if _is_glass(pilot) else MOST_SWEEPS
    return [min(sweeps, most) for sweeps in pilot.sweeps]


def with_exchanges(pilot: Pilot) -> Pilot:
    """Turn on cluster exchanges also in a glass that is too small to need them for its equilibrium.

    They still part the walkers of a family, so that a population is worth several times as many draws.

    Args:
        pilot: A finished one.

    Returns:
        The pilot whose `moves` the populations take.
    """
    if pilot.exchanges or not _is_glass(pilot) or max(pilot.recombined, default=0) < PAYING_SHARE:
        return pilot
    first = next(step for step, sweeps in enumerate(pilot.sweeps) if sweeps >= SLOW_SWEEPS)
    return dataclasses.replace(pilot, exchanges_from=pilot.betas[first])


class Route(NamedTuple):
    """The part of a pilot's way out that populations follow."""

    betas: list[float]
    sweeps: list[int]
    """At each of them, for an effort of 1."""
    stops: dict[int, int]
    """For each temperature that is drawn, by its number, the step at which that happens."""

    @classmethod
    def of(cls, plan: Plan, pilot: Pilot, wanted: list[int], proposals: float) -> "Route":
        """Lay out the route to as many temperatures as a first round can reach.

        Args:
            plan: With all temperatures.
            pilot: A finished one.
            wanted: The numbers of the temperatures to draw at.
            proposals: What the first round may cost.

        Returns:
            The route. It may have no stop at all.
        """
        stops = {}
        for number in sorted(wanted):
            if plan.betas[number] in pilot.betas:
                stops[number] = pilot.betas.index(plan.betas[number])
            elif np.isinf(plan.betas[number]) and not pilot.wanted:
                stops[number] = len(pilot.betas) - 1
        while stops:
            steps = max(stops.values()) + 1
            sweeps = _first_sweeps(pilot)[:steps]
            parting = max(int(PARTING_SHARE * sum(sweeps) / len(stops)), FEWEST_PARTING_SWEEPS)
            for step in set(stops.values()):
                sweeps[step] += parting
            if FIRST_ROUND_COST * sum(sweeps) * plan.proposals_a_sweep <= proposals:
                return cls(pilot.betas[:steps], sweeps, stops)
            del stops[min(stops)]
        return cls([], [], {})
