"""ln Z, U, C, S and F with error bars, withheld where the density cannot support them."""

import numpy as np

from landscape_pipe.science.density.estimate import Estimate
from landscape_pipe.science.statistics import jackknife_error
from landscape_pipe.walkers.counting import Levels

QUANTITIES = ("ln_z", "mean_energy", "heat_capacity", "entropy", "free_energy")
NEGLIGIBLE = 60  # in ln of the Boltzmann weight
UNRELIABLE = "levels that are unreliable or unreached carry too much weight; raise the budget"
TOO_COARSE = "the bins are too wide for this temperature; lower bin_width"


def quadrature(moments: np.ndarray, points: int = 3) -> tuple[np.ndarray, np.ndarray]:
    """Positions and weights of three points that stand for the energies within each bin.

    They share the bin's first four moments, or with `points=2` the first three (one weight is then 0).
    Unlike a cumulant series, such a sum of exponentials stays sane at any temperature.
    """
    mean, variance, skew, excess = _shape(moments)
    reach = np.sqrt(skew**2 + 4 * (variance + (excess if points == 3 else 0)))
    below, above = (skew - reach) / 2, (skew + reach) / 2
    with np.errstate(invalid="ignore", divide="ignore"):
        outer = np.where(variance > 0, variance / (np.array([-below, above]) * reach), 0.0)
    weights = np.stack([outer[0], np.maximum(1 - outer[0] - outer[1], 0), outer[1]], axis=-1)
    return np.stack([mean + below, mean, mean + above], axis=-1), weights


def _shape(moments: np.ndarray) -> tuple[np.ndarray, ...]:
    """Mean, variance, μ3/μ2, and the part of μ4/μ2 that two points cannot account for."""
    _, mean, m2, m3, m4 = np.moveaxis(moments / np.maximum(moments[..., :1], 1), -1, 0)
    variance = m2 - mean**2
    spread = variance > 1e-7  # anything less is the rounding of the sums
    safe = np.where(spread, variance, 1.0)
    skew = np.clip((m3 - 3 * mean * m2 + 2 * mean**3) / safe, -1, 1)
    excess = (m4 - 4 * mean * m3 + 6 * mean**2 * m2 - 3 * mean**4) / safe - skew**2 - variance
    return mean, variance * spread, skew * spread, np.clip(excess, 0, 1) * spread


def canonical(ln_g: np.ndarray, energies: np.ndarray, weights: np.ndarray, temperature: float) -> np.ndarray:
    """`QUANTITIES`, along a new last axis, for levels (last axis of `ln_g`) that consist of points."""
    reference = energies.min()
    x = energies - reference
    with np.errstate(divide="ignore"):
        exponent = ln_g[..., None] + np.log(weights) - x / temperature
    peak = exponent.max(axis=(-2, -1), keepdims=True)
    p = np.exp(exponent - peak)
    norm = p.sum(axis=(-2, -1))
    mean = (p * x).sum(axis=(-2, -1)) / norm
    variance = (p * (x - mean[..., None, None]) ** 2).sum(axis=(-2, -1)) / norm
    ln_sum = peak[..., 0, 0] + np.log(norm)
    ln_z = ln_sum - reference / temperature
    entropy = ln_sum + mean / temperature
    return np.stack([ln_z, mean + reference, variance / temperature**2, entropy, -temperature * ln_z], -1)


def thermodynamics(
    estimate: Estimate, levels: Levels, temperatures: np.ndarray
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Values and errors over (temperature, quantity), and why any are NaN. `levels` sets the units."""
    values, errors = np.full((2, len(temperatures), len(QUANTITIES)), np.nan)
    reasons = [""] * len(temperatures)
    if not estimate.reliable.any():
        return values, errors, [UNRELIABLE] * len(temperatures)

    def points(moments: np.ndarray, count: int = 3) -> tuple[np.ndarray, np.ndarray]:
        positions, weights = quadrature(moments, count)
        return levels.origin + levels.width * (estimate.levels[:, None] + positions), weights

    energies, weights = points(estimate.moments)
    rougher = points(estimate.moments, 2)
    without = energies, weights
    if levels.binned:
        rest = estimate.moments_without
        without = points(np.where(rest[..., :1] > 0, rest, estimate.moments))
    _, variance, _, excess = _shape(estimate.moments)
    # Levels without a g of their own borrow that of their neighbours.
    guess_ln_g = np.interp(estimate.unsolved, estimate.levels, estimate.ln_g)
    guess_energies = np.repeat(levels.origin + levels.width * estimate.unsolved[:, None], 3, axis=1)

    for t, temperature in enumerate(temperatures):
        ln_p = estimate.ln_g - energies[:, 1] / temperature
        margin = NEGLIGIBLE + 2 * levels.width * levels.binned / temperature
        near = ln_p > ln_p.max() - margin
        near[:2] = True  # they make up C when all else is frozen out
        ln_g, trusted = estimate.ln_g[near], estimate.reliable[near]
        if not trusted.any():
            reasons[t] = UNRELIABLE
            continue
        p = np.exp(ln_p - ln_p.max())
        if np.sum(p * variance * excess) / p.sum() * (levels.width / temperature) ** 4 > 1:
            reasons[t] = TOO_COARSE
            continue

        e, w = energies[near], weights[near]
        value = canonical(ln_g, e, w, temperature)
        rest_e, rest_w = (a[..., near, :] for a in without)
        replicas = canonical(estimate.ln_g_without[:, near], rest_e, rest_w, temperature)
        statistical = jackknife_error(value, replicas, estimate.shares)
        # The two-point rule is far worse than the three-point rule, so this bounds the binning error.
        binning = canonical(ln_g, rougher[0][near], rougher[1][near], temperature) - value
        error = np.sqrt(statistical**2 + binning**2 + (1e-12 * value) ** 2)

        fewer = canonical(ln_g[trusted], e[trusted], w[trusted], temperature)
        more = canonical(
            np.concatenate([ln_g, guess_ln_g]),
            np.concatenate([e, guess_energies]),
            np.concatenate([w, np.full(guess_energies.shape, 1 / 3)]),
            temperature,
        )
        sound = np.maximum(np.abs(fewer - value), np.abs(more - value)) <= error + 1e-13 * np.abs(value)
        values[t, sound], errors[t, sound] = value[sound], error[sound]
        reasons[t] = "" if sound.all() else UNRELIABLE
    return values, errors, reasons
