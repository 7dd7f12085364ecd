"""A control value, such as the temperature, for each sweep."""

from typing import NamedTuple

import numpy as np

from landscape_pipe.sampling.annealing import Schedule

FROZEN = 0.05  # total heat capacity at which a landscape schedule ends
TAIL_POWER = 4.0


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
