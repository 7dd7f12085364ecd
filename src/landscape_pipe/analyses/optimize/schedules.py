"""A control value, such as the temperature, for each sweep."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landscape_pipe.sampling import probe

FROZEN = 0.05  # total heat capacity at which a landscape schedule ends
TAIL_POWER = 4.0
STRONG = 16  # typical steps, from which excitations have a scale of their own
LIVELY = 0.09  # heat capacity per variable from which another scale gets as much time as the main one
HURRY = 0.01  # the time spent per ln T where nothing happens, relative to the main range


@dataclass(frozen=True)
class Schedule:
    """Called with the numbers of sweeps, it gives their values."""

    shape: str
    """"linear", "geometric" or "logarithmic" between two `values`; "steps" of equal length at each of
    them; or "landscape", which is geometric between `values` at evenly spaced times."""
    values: np.ndarray
    sweeps: int
    measured_down_to: float = 0.0
    """Below this temperature, a landscape schedule rests on extrapolation."""

    def __call__(self, sweeps: np.ndarray) -> np.ndarray:
        start, end, time = self.values[0], self.values[-1], sweeps / max(self.sweeps - 1, 1)
        match self.shape:
            case "steps":
                return self.values[sweeps * len(self.values) // self.sweeps]
            case "linear":
                return start + (end - start) * time
            case "logarithmic":  # 1/T grows as ln(1 + t)
                return 1 / (
                    1 / start + (1 / end - 1 / start) * np.log1p(sweeps) / np.log(max(self.sweeps, 2))
                )
        return np.exp(np.interp(time, np.linspace(0, 1, len(self.values)), np.log(self.values)))


def through_all_scales(excitations: probe.Excitations, step: float, size: int) -> np.ndarray:
    """Temperatures at evenly spaced times, from where minima melt to below their smallest excitation.

    From melting to freezing they fall geometrically, and likewise wherever weaker or far stronger terms
    have a heat capacity of their own. The rest is passed quickly.
    """
    cold = excitations.freezing_point(step)
    warm, strong = max(excitations.melting_point(step), 2 * cold), excitations.energies > STRONG * step
    end = min(excitations.energies.min(initial=np.inf) / (np.log(size) + 4), cold)
    grid = np.geomspace(max(excitations.energies[strong].max(initial=0) / 3, warm), end, 1000)
    above = probe.Excitations(excitations.energies[strong], excitations.weights[strong])
    heat = np.where(grid > warm, above.heat_capacity(grid) / 2, excitations.heat_capacity(grid))
    pace = np.where((cold <= grid) & (grid <= warm), 1, np.clip((heat / LIVELY) ** 3, HURRY, 1))
    time = np.cumsum(pace)
    return np.exp(np.interp(np.linspace(time[0], time[-1], 1000), time, np.log(grid)))


class Thermal(NamedTuple):
    """Measured curves, by rising temperature."""

    temperatures: np.ndarray
    mean_energy: np.ndarray
    heat_capacity: np.ndarray


def landscape(thermal: Thermal, halfway: float, times: tuple[np.ndarray, np.ndarray]) -> Schedule | None:
    """Constant thermodynamic speed: the time spent per ln T goes as τ √C. None if too little is known.

    `times` is temperatures and their τ.
    It starts where the mean energy passes `halfway`, and ends where C falls to `FROZEN`. Below the last
    known τ, τ stays at its largest value: a walker that cannot equilibrate gains nothing from lingering.
    Below the last known C, C falls as the power `TAIL_POWER` of T.
    """
    (temperatures, mean_energy, heat_capacity), (tau_temperatures, tau) = thermal, times
    known, timed = np.isfinite(heat_capacity + mean_energy) & (heat_capacity > 0), np.isfinite(tau)
    if known.sum() < 2 or not timed.any():
        return None
    ln_t, ln_c = np.log(temperatures[known]), np.log(heat_capacity[known])
    top = np.interp(halfway, mean_energy[known], ln_t)
    grid = np.linspace(top, min(ln_t[0], top) - 5, 4000)
    ln_c = np.interp(grid, ln_t, ln_c) + TAIL_POWER * np.minimum(grid - ln_t[0], 0)
    end = max(np.flatnonzero(ln_c > np.log(FROZEN)).max(initial=0), 100) + 1
    betas, order = 1 / tau_temperatures[timed], np.argsort(1 / tau_temperatures[timed])
    slowness = np.exp(
        np.interp(np.exp(-grid), betas[order], np.maximum.accumulate(np.log(tau[timed][order])))
    )
    time = np.cumsum(slowness * np.exp(ln_c / 2))[:end]
    values = np.exp(np.interp(np.linspace(time[0], time[-1], 1000), time, grid[:end]))
    return Schedule(
        "landscape", values, len(values), max(float(np.exp(ln_t[0])), float(1 / max(betas.max(), 1e-300)))
    )
