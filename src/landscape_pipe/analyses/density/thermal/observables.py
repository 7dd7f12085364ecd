"""Observables besides the energy: their means by level (thesis eq. 4.10), reweighted to any T (4.11)."""

import numpy as np


def by_level(energies: np.ndarray, observed: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From `Tables.observed`: the mean position in each bin, and there the means and slopes.

    A level without observations borrows from its nearest neighbour that has some.
    """
    count = np.where(observed[..., :1] > 0, observed[..., :1], 1)
    x, means = observed[..., 1:2] / count, observed[..., 3::2] / count
    variance = observed[..., 2:3] / count - x**2
    slopes = np.where(
        variance > 1e-7, (observed[..., 4::2] / count - x * means) / np.maximum(variance, 1e-7), 0
    )
    seen = np.flatnonzero(observed[..., 0].reshape(-1, len(energies)).all(axis=0))
    if not len(seen):
        return x, means * np.nan, slopes
    nearest = seen[np.rint(np.interp(energies, energies[seen], np.arange(len(seen)))).astype(int)]
    return x[..., nearest, :], means[..., nearest, :], slopes[..., nearest, :]


def at_points(energies: np.ndarray, observed: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The observables (last axis) at each bin's quadrature points, to first order in the position."""
    x, means, slopes = by_level(energies, observed)
    return means[..., None, :] + slopes[..., None, :] * (positions - x)[..., None]


def scatter(energies: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Two gauges, on the first axis, of how the observables differ among the states of each bin.

    One is their change along the slope. The other is how far the bin's means lie from its neighbours'.
    """
    x, means, slopes = by_level(energies, observed)
    variance = observed[:, 2:3] / np.where(observed[:, :1] > 0, observed[:, :1], 1) - x**2
    around = np.pad(means, [(1, 1), (0, 0)], "reflect")
    return np.array([slopes * np.sqrt(np.maximum(variance, 0)), means - (around[2:] + around[:-2]) / 2])


def derived(means: np.ndarray, spins: int, temperature: float) -> np.ndarray:
    """Susceptibility and Binder cumulant, from the thermal means of `MAGNETISATION` on the last axis."""
    abs_m, m2, m4 = np.moveaxis(means, -1, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.stack([spins * (m2 - abs_m**2) / temperature, 1 - m4 / (3 * m2**2)], axis=-1)
