"""The peak of the heat capacity, located from g(E), and a grid of temperatures that resolves it."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from landscape_pipe.analyses.density.thermal.thermodynamics import ENERGY, HEAT_CAPACITY, Canonical, Thermal
from landscape_pipe.sampling.melting import HeatedWalkers
from landscape_pipe.statistics.thresholds import APART

PER_DECADE = 48  # points of the default grid, which are numbered from T = 1
FIRST_SPACING = 4  # of the search, in those points
TOLERANCE = 0.002  # of the peak, by which straight lines between grid points may miss C on average
NO_PEAK = "the heat capacity has no peak"
NO_FALL = "the heat capacity is not seen to fall on the cold side of its highest value"
MORE_HEAT = "a known state shows that C must rise again at temperatures where it is withheld"
HIDDEN = "the heat capacity is withheld where it seems highest"


class Peak(NamedTuple):
    """Named as in `density.zarr`, after `peak_`."""

    temperature: float = math.nan
    temperature_err: float = math.nan
    heat_capacity: float = math.nan
    heat_capacity_err: float = math.nan
    highest_from: float = math.nan
    """The temperature down to which C is known, and so the peak is known to be the highest."""
    reason: str = ""


def temperature_at(points: np.ndarray | float) -> np.ndarray:
    """Of points of the grid."""
    return 10 ** (np.asarray(points) / PER_DECADE)


def scan(canonical: Canonical) -> tuple[np.ndarray, np.ndarray]:
    """Points of the grid and C there, from frozen to T = ∞, halving the spacing wherever C needs it.

    A peak that falls between two points cannot hide, since its area is the rise of U.
    """
    energies = np.unique(canonical.whole.energies[np.isfinite(canonical.whole.ln_weights)])
    if len(energies) < 2:
        return np.zeros(0), np.zeros(0)

    def curve(points: np.ndarray) -> np.ndarray:
        found = [canonical.whole[canonical.near(t)].at(t) for t in temperature_at(points)]
        return np.column_stack([points, np.array(found)[:, [ENERGY, HEAT_CAPACITY]]])

    span, ln_states = np.ptp(energies), np.ptp(np.logaddexp.accumulate(canonical.density.ln_g)[[0, -1]]) + 1
    ends = np.log10([max((energies[1] - energies[0]) / (ln_states + 4), 1e-13 * span), span])
    low, high = np.floor(ends * PER_DECADE / FIRST_SPACING)
    first = [
        k
        for k in FIRST_SPACING * np.arange(low - 1, high + 2)
        if canonical.beyond(float(temperature_at(k))) < 1e-4
    ]
    if len(first) < 3:
        return np.zeros(0), np.zeros(0)
    table = curve(np.array(first))
    for _ in range(24):
        points, energy, heat = table.T
        missed = np.diff(energy) / np.diff(temperature_at(points)) - (heat[1:] + heat[:-1]) / 2
        rounding = 1e-14 * np.abs(energy[1:]) / np.diff(temperature_at(points))
        if not (coarse := np.abs(missed) > TOLERANCE * heat.max() + rounding).any():
            break
        table = np.insert(table, np.flatnonzero(coarse) + 1, curve((points[1:] + points[:-1])[coarse] / 2), 0)
    return table[:, 0], table[:, 2]


def locate(
    canonical: Canonical, points: np.ndarray, heat: np.ndarray, heated: HeatedWalkers | None = None
) -> Peak:
    """The highest maximum of C, from its `scan`. Another that may be as high widens the error of T.

    It is withheld if the lowest known state, or a `heated` walker, shows that there is a colder one.
    """
    tops = 1 + np.flatnonzero((heat[1:-1] > heat[:-2]) & (heat[1:-1] >= heat[2:]))
    tops = tops[heat[tops] > 0.8 * heat.max(initial=0)]
    if not len(tops):
        return Peak(reason=NO_PEAK)
    first, *others = sorted(
        (_maximum(canonical, *points[[k - 1, k + 1]]) for k in tops), key=lambda own: -own.heat_capacity
    )
    if first.reason:
        return Peak(reason=first.reason)
    # Towards T = 0 the C of a continuous spectrum levels off, and noise alone makes maxima there.
    colder = (canonical.at(float(t)) for t in temperature_at(points)[::-1] if t < first.temperature)
    if not any(
        first.heat_capacity - own.values[HEAT_CAPACITY]
        > 3 * np.hypot(first.heat_capacity_err, own.errors[HEAT_CAPACITY])
        for own in colder
    ):
        return Peak(reason=NO_FALL)
    known_from, coldest = _coldest_known(canonical, points)
    if known_from and _more_heat_to_come(canonical, known_from, coldest, heated):
        return Peak(reason=MORE_HEAT)
    first = first._replace(highest_from=known_from)
    for other in others:
        noise = np.nan_to_num(np.hypot(first.heat_capacity_err, other.heat_capacity_err), nan=np.inf)
        if first.heat_capacity - other.heat_capacity < 2 * noise:
            apart = abs(first.temperature - other.temperature)
            first = first._replace(temperature_err=max(first.temperature_err, apart / 2))
    return first


def _coldest_known(canonical: Canonical, points: np.ndarray) -> tuple[float, Thermal]:
    """The lowest temperature of the scan at which U and C are given, or 0 if all is known; and the values."""
    for number, temperature in enumerate(temperature_at(points).tolist()):
        thermal = canonical.at(temperature)
        if np.isfinite(thermal.values[[ENERGY, HEAT_CAPACITY]]).all():
            is_frozen = (
                number == 0 and canonical.density.reliable[0] and not canonical.density.melting_temperature
            )
            return 0.0 if is_frozen else temperature, thermal
    return math.inf, thermal


def _more_heat_to_come(
    canonical: Canonical, known_from: float, thermal: Thermal, heated: HeatedWalkers | None
) -> bool:
    """Whether C must rise again below `known_from`, to a peak of unknown height.

    If C stayed below its last value, U could fall no faster than along its tangent. But it must come down
    to the lowest known energy by T = 0, and on the way to the energy of a walker in that state's phase.
    """
    temperatures, energies, spreads = np.array([[0.0], [canonical.density.best_energy], [0.0]])
    if heated:
        colder = heated.temperatures < known_from
        temperatures = np.append(temperatures, heated.temperatures[colder])
        energies, spreads = (
            np.append(energies, heated.energies[colder]),
            np.append(spreads, heated.spreads[colder]),
        )
    values, errors, _ = thermal
    tangent = values[ENERGY] - (known_from - temperatures) * values[HEAT_CAPACITY]
    tangent_error = np.hypot(errors[ENERGY], (known_from - temperatures) * errors[HEAT_CAPACITY])
    return not (tangent - energies <= np.hypot(3 * tangent_error, APART * spreads)).all()


def _maximum(canonical: Canonical, low: float, high: float) -> Peak:
    """Between two points. Each replica's own maximum is one Newton step away."""

    def depth(x: float) -> float:
        temperature = float(temperature_at(low + x * (high - low)))
        return -canonical.whole[canonical.near(temperature)].at(temperature)[HEAT_CAPACITY]

    found = minimize_scalar(depth, bounds=(0, 1), method="bounded", options={"xatol": 1e-7})
    point, step = low + found.x * (high - low), (high - low) / 20
    temperature = float(temperature_at(point))
    values, errors, _ = canonical.at(temperature)
    if np.isnan(values[HEAT_CAPACITY]):
        return Peak(temperature, heat_capacity=-found.fun, reason=HIDDEN)
    colder, warmer = (
        [own[..., HEAT_CAPACITY] for own in canonical.variants(float(t))]
        for t in temperature_at(point + np.array([-step, step]))
    )
    bend = 2 * values[HEAT_CAPACITY] - colder[0] - warmer[0]
    own, replicas, heaviest = (step / 2 * (w - c) / bend for c, w in zip(colder, warmer, strict=True))
    shift = math.hypot(canonical.density.jackknife.error(own, replicas), heaviest - own, 1e-6 * (high - low))
    error = temperature * shift * math.log(10) / PER_DECADE
    return Peak(temperature, error, values[HEAT_CAPACITY], errors[HEAT_CAPACITY])


def resolving(canonical: Canonical) -> np.ndarray:
    """The points that an instance wants: those around its peak, and any between the usual ones."""
    points, heat = scan(canonical)
    peak = locate(canonical, points, heat)
    if peak.reason:
        return np.zeros(0)
    around = round(PER_DECADE * math.log10(peak.temperature)) + np.arange(-6, 7)
    return np.union1d(points[points % 1 != 0], around)


def default_temperatures(cold: float, hot: float, wanted: np.ndarray) -> np.ndarray:
    """Points of one fixed logarithmic grid, so that studies share them, with the `wanted` ones."""
    low, high = math.ceil(PER_DECADE * math.log10(cold)), math.floor(PER_DECADE * math.log10(hot))
    usual = temperature_at(np.arange(low, high + 1)) if high - low > 10 else np.linspace(cold, hot, 11)
    return np.union1d(usual, temperature_at(wanted))
