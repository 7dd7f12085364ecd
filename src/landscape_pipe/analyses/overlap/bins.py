"""The bins of P(q) and P(m). Up to 256 spins, each possible value has its own."""

import numpy as np

MOST_BINS = 257


def binned(counts: np.ndarray) -> np.ndarray:
    """Sums along the last axis, which runs over the N + 1 values from −1 to 1."""
    values = counts.shape[-1]
    group = -(-values // MOST_BINS)
    return np.add.reduceat(counts, np.maximum(np.arange(-(-values % group // 2), values, group), 0), axis=-1)


def centres(spins: int) -> np.ndarray:
    """The mean of each bin's values."""
    return binned(np.linspace(-1, 1, spins + 1)) / binned(np.ones(spins + 1))


def columns(overlaps: np.ndarray, magnetisations: np.ndarray) -> np.ndarray:
    """From the probabilities of all values: 1, ⟨q²⟩, ⟨q⁴⟩, then the bins of q, then those of m."""
    squares = np.linspace(-1, 1, len(overlaps)) ** 2
    return np.concatenate(
        [[1, overlaps @ squares, overlaps @ squares**2], binned(overlaps), binned(magnetisations)]
    )


def row(values: np.ndarray, errors: np.ndarray, spins: int) -> dict[str, np.ndarray]:
    """The variables of `density.zarr`, from tables over (temperature, column)."""
    found, middle = {"overlap": centres(spins), "magnetisation": centres(spins)}, 3 + len(centres(spins))
    places: dict[str, int | slice] = {
        "overlap_squared": 1,
        "overlap_fourth": 2,
        "overlap_distribution": slice(3, middle),
        "magnetisation_distribution": slice(middle, None),
    }
    for name, place in places.items():
        found |= {name: values[:, place], f"{name}_err": errors[:, place]}
    return found
