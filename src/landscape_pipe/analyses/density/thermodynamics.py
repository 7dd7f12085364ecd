"""ln Z, U, C, S and F with error bars, withheld where the density cannot support them."""

from dataclasses import dataclass

import numpy as np

from landscape_pipe.analyses.density import observables
from landscape_pipe.analyses.density.estimate import Estimate

QUANTITIES = ("ln_z", "mean_energy", "heat_capacity", "entropy", "free_energy")
NEGLIGIBLE = 45  # in ln of the Boltzmann weight
UNRELIABLE = "levels that are unreliable or unreached carry too much weight; raise the budget"
TOO_COARSE = "the bins are too wide for this temperature; lower bin_width"


def quadrature(moments: np.ndarray, points: int = 3) -> tuple[np.ndarray, np.ndarray]:
    """Positions and weights of three points that stand for the energies within each bin.

    They share the bin's first four moments, or with `points=2` the first three (one weight is then 0).
    Unlike a cumulant series, such a sum of exponentials stays sane at any temperature.
    """
    mean, variance, skew, excess = bin_shape(moments)
    reach = np.sqrt(skew**2 + 4 * (variance + (excess if points == 3 else 0)))
    below, above = (skew - reach) / 2, (skew + reach) / 2
    with np.errstate(invalid="ignore", divide="ignore"):
        outer = np.where(variance > 0, variance / (np.array([-below, above]) * reach), 0.0)
    weights = np.stack([outer[0], np.maximum(1 - outer[0] - outer[1], 0), outer[1]], axis=-1)
    return np.stack([mean + below, mean, mean + above], axis=-1), weights


def bin_shape(moments: np.ndarray) -> tuple[np.ndarray, ...]:
    """Mean, variance, μ3/μ2, and the part of μ4/μ2 that two points cannot account for."""
    _, mean, m2, m3, m4 = np.moveaxis(moments / np.where(moments[..., :1] > 0, moments[..., :1], 1), -1, 0)
    variance = m2 - mean**2
    spread = variance > 1e-7  # anything less is the rounding of the sums
    safe = np.where(spread, variance, 1.0)
    skew = np.clip((m3 - 3 * mean * m2 + 2 * mean**3) / safe, -1, 1)
    excess = (m4 - 4 * mean * m3 + 6 * mean**2 * m2 - 3 * mean**4) / safe - skew**2 - variance
    return mean, variance * spread, skew * spread, np.clip(excess, 0, 1) * spread


@dataclass(frozen=True)
class Points:
    """Levels as weighted points. Arrays are over (level, point), after any leading axes for replicas."""

    ln_weights: np.ndarray
    energies: np.ndarray
    observables: np.ndarray

    def __getitem__(self, levels: np.ndarray) -> "Points":
        own = (
            self.ln_weights[..., levels, :],
            self.energies[..., levels, :],
            self.observables[..., levels, :, :],
        )
        return Points(*own)

    def at(self, temperature: float) -> np.ndarray:
        """`QUANTITIES` and then the means of the observables, along the last axis."""
        reference, points = self.energies.min(), (-2, -1)
        x = self.energies - reference
        exponent = self.ln_weights - x / temperature
        peak = exponent.max(axis=points, keepdims=True)
        p = np.exp(exponent - peak)
        norm = p.sum(axis=points, keepdims=True)
        p /= norm
        mean = (p * x).sum(axis=points)
        variance = (p * (x - mean[..., None, None]) ** 2).sum(axis=points)
        ln_sum = (peak + np.log(norm))[..., 0, 0]
        ln_z, entropy = ln_sum - reference / temperature, ln_sum + mean / temperature
        values = np.stack(
            [ln_z, mean + reference, variance / temperature**2, entropy, -temperature * ln_z], -1
        )
        return np.concatenate([values, np.einsum("...lp,...lpk->...k", p, self.observables)], -1)


def _beyond(estimate: Estimate) -> np.ndarray:
    """A generous ln g for the unsolved levels. The entropy is concave, so a secant bounds it from above."""
    levels, ln_g = estimate.levels[estimate.reliable], estimate.ln_g[estimate.reliable]
    inner = min(max(4, len(levels) // 20), len(levels) - 1)
    slope = (ln_g[inner] - ln_g[0]) / max(levels[inner] - levels[0], 1)
    drop = max(slope, 0) * np.maximum(levels[0] - estimate.unsolved, 0)
    return np.maximum(np.interp(estimate.unsolved, levels, ln_g) - drop, 0)


def thermodynamics(estimate: Estimate, temperatures: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Values and errors over (temperature, quantity), and why any are NaN.

    The quantities are `QUANTITIES`, the problem's observables, and for spins what derives from those.
    """
    spectrum, levels = estimate.sample.spectrum, estimate.sample.spectrum.levels
    magnetic = spectrum.observables == observables.MAGNETISATION
    values, errors = np.full(
        (2, len(temperatures), len(QUANTITIES) + len(spectrum.observables) + 2 * magnetic), np.nan
    )
    reasons = [UNRELIABLE] * len(temperatures)
    if not estimate.reliable.any():
        return values, errors, reasons

    def points(ln_g: np.ndarray, moments: np.ndarray, observed: np.ndarray, count: int = 3) -> Points:
        positions, weights = quadrature(moments, count)
        if not levels.binned:
            positions, weights = 0 * positions[..., :1], np.ones(1)
        with np.errstate(divide="ignore"):
            ln_weights = ln_g[..., None] + np.log(weights)
        energies = levels.origin + levels.width * (estimate.levels[:, None] + positions)
        return Points(ln_weights, energies, observables.at_points(estimate.levels, observed, positions))

    def evaluate(part: Points, temperature: float) -> np.ndarray:
        found = part.at(temperature)
        extra = (
            observables.derived(found[..., -3:], spectrum.variables, temperature)
            if magnetic
            else found[..., :0]
        )
        return np.concatenate([found, extra], -1)

    (moments, moments_without), (observed, observed_without) = map(estimate.table, ("moments", "observed"))
    whole, rougher = (points(estimate.ln_g, moments, observed, count) for count in (3, 2))
    replicas = points(estimate.ln_g_without, moments_without, observed_without)
    _, variance, _, excess = bin_shape(moments)
    nearest = whole[np.minimum(np.searchsorted(estimate.levels, estimate.unsolved), len(estimate.levels) - 1)]
    ones = np.ones(whole.energies.shape[1])
    guessed = Points(
        np.concatenate([whole.ln_weights, _beyond(estimate)[:, None] - np.log(len(ones)) * ones]),
        np.concatenate([whole.energies, (levels.origin + levels.width * estimate.unsolved[:, None]) * ones]),
        np.concatenate([whole.observables, nearest.observables]),
    )

    for t, temperature in enumerate(temperatures):
        ln_p = estimate.ln_g - whole.energies.mean(axis=1) / temperature
        near = ln_p > ln_p.max() - NEGLIGIBLE - 2 * levels.width * levels.binned / temperature
        near[:2] = True  # they make up C when all else is frozen out
        if not (near & estimate.reliable).any():
            continue
        p = np.exp(ln_p - ln_p.max())
        if np.sum(p * variance * excess) / p.sum() * (levels.width / temperature) ** 4 > 1:
            reasons[t] = TOO_COARSE
            continue
        value = evaluate(whole[near], temperature)
        statistical = estimate.error(value, evaluate(replicas[near], temperature))
        # The two-point rule is far worse than the three-point rule, so this bounds the binning error.
        binning = evaluate(rougher[near], temperature) - value if levels.binned else 0
        error = np.sqrt(statistical**2 + binning**2 + (1e-12 * value) ** 2)

        shift = np.zeros(len(value))
        if not estimate.reliable[near].all():
            shift = np.abs(evaluate(whole[near & estimate.reliable], temperature) - value)
        if len(estimate.unsolved):
            more = guessed[np.concatenate([near, np.ones(len(estimate.unsolved), bool)])]
            shift = np.maximum(shift, np.abs(evaluate(more, temperature) - value))
        sound = shift <= error
        values[t, sound], errors[t, sound] = value[sound], error[sound]
        reasons[t] = "" if sound.all() else UNRELIABLE
    return values, errors, reasons
