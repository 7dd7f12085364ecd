"""Ferromagnets and Edwards–Anderson glasses on hypercubic lattices."""

import numpy as np

from landscape_pipe.problems.base import Arrays


def generate(rng: np.random.Generator, size: int, dimensions: int, couplings: str, boundary: str) -> Arrays:
    """Bonds and couplings for `Spins`. Sites are numbered in row-major order."""
    sites = np.arange(size**dimensions, dtype=np.int32).reshape((size,) * dimensions)
    starts = np.arange(size if boundary == "periodic" else size - 1)
    edges = np.concatenate(
        [
            np.column_stack([sites.take(starts, axis).ravel(), sites.take((starts + 1) % size, axis).ravel()])
            for axis in range(dimensions)
        ]
    )
    return {"edges": edges, "weights": draw_couplings(rng, couplings, len(edges))}


def draw_couplings(rng: np.random.Generator, distribution: str, count: int) -> np.ndarray:
    match distribution:
        case "ferro":
            return np.ones(count)
        case "pm1":
            return rng.choice([-1.0, 1.0], count)
        case "gaussian":
            return rng.standard_normal(count)
        case "uniform":
            return rng.uniform(-1, 1, count)
    raise ValueError(f"unknown couplings {distribution!r}")
