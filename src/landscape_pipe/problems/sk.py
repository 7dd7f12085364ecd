"""The Sherrington–Kirkpatrick spin glass, E = Σ J s s / √N."""

import numpy as np

from landscape_pipe.problems.base import Arrays
from landscape_pipe.problems.lattice import draw_couplings
from landscape_pipe.problems.spins import Spins


def generate(rng: np.random.Generator, size: int, couplings: str) -> Arrays:
    edges = np.column_stack(np.triu_indices(size, 1)).astype(np.int32)
    return {"edges": edges, "weights": draw_couplings(rng, couplings, len(edges))}


def build(size: int, edges: np.ndarray, weights: np.ndarray) -> Spins:
    return Spins(size, edges, -weights / np.sqrt(size))
