"""The latent heat, from the two peaks of the energy's distribution (Lee and Kosterlitz 1991).

The distribution is smoothed with a Gaussian, a third as wide as the narrower phase and at least as wide as
the gaps between levels. The temperature is then tuned until both peaks are equally high.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from landscape_pipe.analyses.density.estimate.stored import StoredDensity
from landscape_pipe.analyses.density.thermal.peaks import Peak

ONE_PEAK = "the energy's distribution has one peak where C is highest"
DIP = 0.05  # in ln P, by which it must fall between two peaks, beyond three times its noise


class Coexistence(NamedTuple):
    """Named as in `density.zarr`."""

    latent_heat: float = math.nan
    latent_heat_err: float = math.nan
    transition_temperature: float = math.nan
    transition_temperature_err: float = math.nan
    latent_heat_reason: str = ""


def locate(density: StoredDensity, peak: Peak) -> Coexistence:
    """Starting from the peak of C."""
    if peak.reason:
        return Coexistence(latent_heat_reason=peak.reason)
    heights = (density.energy - density.energy[0]) / peak.temperature
    p = softmax(density.ln_g - heights)
    near = np.flatnonzero((p > 1e-7 * p.max()) & ~density.open)
    near = np.arange(near[0], near[-1] + 1)
    x, ln_p = heights[near], np.vstack([density.ln_g, density.ln_g_without])[:, near] - heights[near]
    p, weighty = p[near], np.flatnonzero(p[near] > 0.01 * p.max())
    if len(weighty) < 5:
        return Coexistence(latent_heat_reason=ONE_PEAK)
    spreads = [np.cov(x[own], aweights=p[own], bias=True) ** 0.5 for own in (x < p @ x, x >= p @ x)]
    width = float(max(np.min(spreads) / 3, np.diff(x[weighty[0] : weighty[-1] + 1]).max()))

    grid = np.arange(x[weighty[0]] - width, x[weighty[-1]] + width, width / 2)
    curve = _smoothed(x, ln_p[:1], grid[None], width)[0][0]
    middle = int(np.argmax(np.minimum(*(np.maximum.accumulate(curve[::k])[::k] for k in (1, -1))) - curve))
    places = grid[[curve[: middle + 1].argmax(), middle, middle + curve[middle:].argmax()]]
    at_places = _smoothed(x, ln_p, np.tile(places, (len(ln_p), 1)), width)[0]
    dips = at_places[:, [0, 2]] - at_places[:, [1]]
    if (dips[0] < DIP + 3 * density.jackknife.error(dips[0], dips[1:])).any():
        return Coexistence(latent_heat_reason=ONE_PEAK)

    tops, tilt = np.tile(places[[0, 2]], (len(ln_p), 1)), np.zeros((len(ln_p), 1))
    for _ in range(60):  # Newton's steps, for all replicas at once
        height, slope, bend = _smoothed(x, ln_p - tilt * x, tops, width)
        tops += np.clip(slope / np.maximum(-bend, 0.01 / width**2), -width, width)
        tilt += np.diff(height) / np.diff(tops)
    if not (np.diff(tops) > width).all():
        return Coexistence(latent_heat_reason=ONE_PEAK)
    found = peak.temperature * np.hstack([np.diff(tops), 1 / (1 + tilt)])
    (heat, temperature), errors = found[0], density.jackknife.error(found[0], found[1:])
    return Coexistence(heat, errors[0], temperature, errors[1])


def _smoothed(x: np.ndarray, ln_p: np.ndarray, places: np.ndarray, width: float) -> list[np.ndarray]:
    """ln P and its first two derivatives, over (replica, place)."""
    distances = (x - places[..., None]) / width
    exponents = ln_p[:, None] - distances**2 / 2
    shares = softmax(exponents, axis=-1)
    mean, square = (np.sum(shares * distances**k, axis=-1) for k in (1, 2))
    return [
        exponents.max(axis=-1) - np.log(shares.max(axis=-1)),
        mean / width,
        (square - mean**2 - 1) / width**2,
    ]
