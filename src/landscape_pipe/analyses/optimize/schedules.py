"""The landscape schedule: an anneal designed from an instance's measured heat capacity and relaxation time.

A walker that is cooled lags behind equilibrium by about τ · C · |dT/dt| in energy. At constant thermodynamic
speed, that lag is a fixed share of the energy's thermal spread T √C. So the time spent per ln T is

    dt / d ln T ∝ τ(T) √C(T).

The default schedule, which needs no measurements, is in `sampling.annealing`.
"""

from typing import NamedTuple

import numpy as np
import xarray as xr

from landscape_pipe.sampling.annealing import Schedule

FROZEN = 0.05  # total heat capacity at which a landscape schedule ends
TAIL_POWER = 4.0  # below the last known C, it is taken to fall as this power of T
TAIL_DEPTH = 5  # in ln T, to which that tail is followed at most
GRID_POINTS = 4000  # in ln T, on which the time is summed up
FEWEST_GRID_POINTS = 100  # that a schedule spans, even if C is below `FROZEN` from the start
SCHEDULE_POINTS = 1000  # temperatures that describe the result


class Thermal(NamedTuple):
    """Curves from the density of states, by rising temperature. Withheld values are NaN."""

    temperatures: np.ndarray
    mean_energy: np.ndarray
    heat_capacity: np.ndarray


class Relaxation(NamedTuple):
    """Relaxation times, in any order. Withheld values are NaN."""

    temperatures: np.ndarray
    tau: np.ndarray


def design(density: xr.Dataset, relaxation: xr.Dataset, instance: int) -> Schedule | None:
    """Design the landscape schedule of one instance of a study.

    Args:
        density: The study's `density.zarr`. The first of its methods is used.
        relaxation: Its `relaxation.zarr`.
        instance: The index of the instance.

    Returns:
        See `landscape`. The schedule starts halfway from the energy at T = ∞ to the lowest one found.
    """
    states = density.isel(instance=instance, method=0)
    times = relaxation.isel(system=int(states["system_index"]))
    most_crowded_level = np.nan_to_num(states["ln_g"].values, nan=-np.inf).argmax()
    halfway = (states["energy"].values[most_crowded_level] + float(states["best_energy"])) / 2
    return landscape(
        Thermal(states["temperature"].values, states["mean_energy"].values, states["heat_capacity"].values),
        Relaxation(times["temperature"].values, times["tau"].values),
        halfway,
    )


def landscape(thermal: Thermal, relaxation: Relaxation, first_energy: float) -> Schedule | None:
    """Make the schedule of constant thermodynamic speed, down to where C has fallen to `FROZEN`.

    Args:
        thermal: The mean energy and the total heat capacity.
        relaxation: The relaxation times.
        first_energy: The mean energy at which the schedule starts.

    Returns:
        Physical temperatures at evenly spaced times; None unless two values of C and one of τ are known.
    """
    known = np.isfinite(thermal.heat_capacity + thermal.mean_energy) & (thermal.heat_capacity > 0)
    timed = np.isfinite(relaxation.tau)
    if known.sum() < 2 or not timed.any():
        return None
    known_ln_t = np.log(thermal.temperatures[known])
    known_ln_c = np.log(thermal.heat_capacity[known])
    timed_betas = 1 / relaxation.temperatures[timed]

    hottest = np.interp(first_energy, thermal.mean_energy[known], known_ln_t)
    coldest_known = known_ln_t.min()
    ln_t = np.linspace(hottest, min(coldest_known, hottest) - TAIL_DEPTH, GRID_POINTS)
    ln_c = np.interp(ln_t, known_ln_t, known_ln_c) + TAIL_POWER * np.minimum(ln_t - coldest_known, 0)
    tau = _interpolated_tau(np.exp(-ln_t), timed_betas, relaxation.tau[timed])

    last = max(np.flatnonzero(ln_c > np.log(FROZEN)).max(initial=0), FEWEST_GRID_POINTS)
    time = np.cumsum(tau * np.exp(ln_c / 2))[: last + 1]
    even_times = np.linspace(time[0], time[-1], SCHEDULE_POINTS)
    temperatures = np.exp(np.interp(even_times, time, ln_t[: last + 1]))

    coldest_timed = 1 / max(timed_betas.max(), 1e-300)  # finite even if only T = ∞ has a τ
    measured_down_to = float(max(np.exp(coldest_known), coldest_timed))
    return Schedule("landscape", temperatures, len(temperatures), measured_down_to)


def _interpolated_tau(betas: np.ndarray, known_betas: np.ndarray, known_tau: np.ndarray) -> np.ndarray:
    """τ at each β, with ln τ linear between the known points and never falling on cooling.

    Beyond the last it stays at its largest: a walker that cannot equilibrate gains nothing from lingering.
    """
    order = np.argsort(known_betas)
    ln_tau = np.maximum.accumulate(np.log(known_tau[order]))
    return np.exp(np.interp(betas, known_betas[order], ln_tau))
