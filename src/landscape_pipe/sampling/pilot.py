"""One cheap population that finds the temperatures and the sweeps for all others, and then turns back.

Cooling cannot cross a first-order transition: it stays in the old phase and looks converged. On the way
back it stays in the new one, so the two energies at one temperature differ by the latent heat.
"""

from dataclasses import dataclass, field

import numpy as np

from landscape_pipe.analyses.density.methods.sampler import Segment
from landscape_pipe.core.codec import checkpointed
from landscape_pipe.core.deadline import Deadline
from landscape_pipe.core.identity import generator
from landscape_pipe.kernels.populations import WALKERS, Sweeper, Sweeps
from landscape_pipe.sampling.population import Population

COOLING, HEATING = 1, -1
"""The sign of β. Heating gives the upper half of the spectrum."""
STRIDE = 0.6  # Δβ times the standard deviation of the energy
LONGEST_STRIDE, COLD_STRIDE = 0.4, 0.1  # but at most this over the typical step, or this share of β
FORGOTTEN = 0.2  # the correlation with the energies after resampling, at which a step has had enough sweeps
MOST_SWEEPS = 128  # a step that needs more is glassy
FROZEN = 0.7  # the share of walkers in the last level at which the anneal ends
STEEPEST = 4.0  # β times the width of a bin, beyond which its top is hardly seen
TAIL = 6.0  # standard deviations of the energy that matter at a temperature
HYSTERESIS, GLASSY_HYSTERESIS = 2.0, 8.0  # in those, between the way out and the way back


@checkpointed
@dataclass
class Pilot:
    """What the pilot found at each temperature, in raw units."""

    lineage: Population | None
    """None once it is back."""
    betas: list[float] = field(default_factory=list)
    sweeps: list[int] = field(default_factory=list)
    ln_z: list[float] = field(default_factory=list)
    means: list[float] = field(default_factory=list)
    spreads: list[float] = field(default_factory=list)
    means_back: list[float] = field(default_factory=list)
    """From the coldest temperature on."""
    lowest: float = np.inf
    steps: int = 0
    needed: int = 0
    """The least limit on its steps under which it gets this far."""

    def first_order(self) -> float | None:
        """The mean energy at the warmest step that shows hysteresis, if any does.

        A glass ages and so also comes back lower, but only where its walkers were seen to be slow.
        """
        gaps = np.sign(self.betas[-1]) * (np.array(self.means) - self.means_back[::-1]) / self.spreads
        limits = np.where(np.array(self.sweeps) < MOST_SWEEPS, HYSTERESIS, GLASSY_HYSTERESIS)
        return self.means[int(np.argmax(gaps > HYSTERESIS))] if (gaps > limits).any() else None


@dataclass(frozen=True)
class PilotSegment(Segment[Pilot]):
    """Its `steps` are a limit. It may finish earlier, or have to give up."""

    side: int

    @property
    def nanoseconds(self) -> float:
        return self.plan.population_nanoseconds

    @property
    def seconds(self) -> float:
        size = self.plan.problem.size
        return 1e-9 * self.nanoseconds * WALKERS * size * usual_steps(size) * MOST_SWEEPS / 4

    def finished(self, state: Pilot) -> bool:
        return not state.lineage or self._needed(state) > self.steps

    def overshoots(self, saved: Pilot) -> str:
        return str(self.steps) if saved.needed > self.steps else ""

    def _needed(self, state: Pilot) -> int:
        return state.steps + (MOST_SWEEPS + 1) * self._sweep

    @property
    def _sweep(self) -> int:
        return WALKERS * self.plan.problem.size

    def proceed(self, state: Pilot | None, deadline: Deadline) -> Pilot:
        plan = self.plan
        sweeper, counter = plan.sweeper(), plan.counter(0, float)
        pilot = state or Pilot(Population.start(sweeper, generator(plan.stream, "pilot", self.side)))

        def sweep(beta: float, count: int) -> np.ndarray:
            assert pilot.lineage
            sweeper.sweep(pilot.lineage.population, Sweeps(beta, count), counter)
            pilot.steps, pilot.lowest = pilot.steps + count * self._sweep, min(pilot.lowest, counter.lowest)
            return pilot.lineage.population.energies.copy()

        while (lineage := pilot.lineage) and not self.finished(pilot):
            pilot.needed = self._needed(pilot)
            uniform = generator(plan.stream, "pilot", self.side, pilot.steps).random()
            if pilot.means_back:
                k = len(pilot.betas) - len(pilot.means_back) - 1
                lineage.step(sweeper, pilot.betas[k] - pilot.betas[k + 1], uniform)
                pilot.means_back.append(float(sweep(pilot.betas[k], pilot.sweeps[k]).mean()))
                pilot.lineage = lineage if k else None
            else:
                beta = self._next_beta(pilot) if pilot.betas else 0.0
                if pilot.betas:
                    lineage.step(sweeper, beta - pilot.betas[-1], uniform)
                before = lineage.population.energies.copy() if pilot.betas else sweep(0.0, 1)
                made, energies = 2, sweep(beta, 2)
                while made < MOST_SWEEPS and _correlation(before, energies) > FORGOTTEN:
                    made, energies = 2 * made, sweep(beta, made)
                self._note(pilot, beta, made, energies)
                if self._is_last(pilot, energies, sweeper):
                    pilot.means_back.append(pilot.means[-1])
            if deadline.passed:
                break
        return pilot

    def _note(self, pilot: Pilot, beta: float, sweeps: int, energies: np.ndarray) -> None:
        assert pilot.lineage
        pilot.betas.append(beta)
        pilot.sweeps.append(sweeps)
        pilot.ln_z.append(pilot.lineage.ln_z)
        pilot.means.append(float(energies.mean()))
        pilot.spreads.append(max(float(energies.std()), self.plan.levels.width / 2))

    def _next_beta(self, pilot: Pilot) -> float:
        beta = abs(pilot.betas[-1])
        longest = max(LONGEST_STRIDE / self.plan.scales.step, COLD_STRIDE * beta)
        return self.side * (beta + min(STRIDE / pilot.spreads[-1], longest))

    def _is_last(self, pilot: Pilot, energies: np.ndarray, sweeper: Sweeper) -> bool:
        """When the walkers are frozen, the bins too coarse to go on, or the user's aim has been passed."""
        plan, beta, depths = self.plan, abs(pilot.betas[-1]), -self.side * energies
        width = float(plan.levels.widths(np.array(plan.levels.index(-self.side * depths.max()))))
        frozen = np.mean(depths > depths.max() - width / 2) > FROZEN and beta * plan.scales.warm > 1
        too_cold = beta * plan.scales.cold > 3 or (plan.levels.binned and beta * width > STEEPEST)
        sides = (COOLING, HEATING) if sweeper.mirror is not None else (self.side,)
        return beta > 0 and (frozen or too_cold or depths.mean() > max(self._depth(pilot, s) for s in sides))

    def _depth(self, pilot: Pilot, side: int) -> float:
        """How far the aim reaches on a side, as −E for cooling and E for heating."""
        aim, problem = self.plan.aim, self.plan.problem
        normalising = -self.side * pilot.means[0] + TAIL * pilot.spreads[0]
        if aim.energies:
            return max(normalising, -side * (aim.energies[side == HEATING] - problem.offset) / problem.unit)
        if aim.temperatures and side == HEATING:
            return normalising
        if aim.temperatures and pilot.betas[-1] >= (beta := problem.unit / aim.temperatures[0]):
            k = int(np.searchsorted(pilot.betas, beta))
            return TAIL * pilot.spreads[k] - pilot.means[k]
        return np.inf


def usual_steps(size: int) -> float:
    """About how many temperatures an anneal has."""
    return 2 * size**0.5 + 10


def _correlation(before: np.ndarray, after: np.ndarray) -> float:
    a, b = before - before.mean(), after - after.mean()
    return float(a @ b / np.sqrt((a @ a) * (b @ b))) if np.ptp(before) and np.ptp(after) else 0.0
