"""A few weighted points that stand for the energies within a bin, from the moments that walkers recorded."""

import numpy as np

RESOLUTION = 3e-4  # of a bin; the sums of its moments cannot tell a smaller spread from none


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
    spread = variance > RESOLUTION**2
    safe = np.where(spread, variance, 1.0)
    skew = np.clip((m3 - 3 * mean * m2 + 2 * mean**3) / safe, -1, 1)
    excess = (m4 - 4 * mean * m3 + 6 * mean**2 * m2 - 3 * mean**4) / safe - skew**2 - variance
    return mean, variance * spread, skew * spread, np.clip(excess, 0, 1) * spread


def lowest_heavy(moments: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `quadrature`, with one point at the lower edge of each bin (Gauss–Radau).

    No energies with these moments have a larger Boltzmann weight, at any temperature.
    """
    positions, weights = quadrature(moments)
    edges = np.minimum(edges, positions[:, 0])[:, None] - 1e-9
    tilted = np.einsum("lp,lpk->lk", weights * (positions - edges), positions[..., None] ** np.arange(5))
    positions, weights = (own[:, [0, 2]] for own in quadrature(tilted, 2))
    weights[:, 0] += 1 - weights.sum(axis=1)
    weights *= tilted[:, :1] / np.maximum(positions - edges, 1e-12)
    return np.hstack([edges, positions]), np.column_stack([np.maximum(1 - weights.sum(axis=1), 0), weights])
