"""Max-cut and binary quadratic models, which are spin problems in other words."""

import numpy as np

from landscape_pipe.problems.spins import Spins


def maxcut(size: int, edges: np.ndarray, weights: np.ndarray) -> Spins:
    """E = −cut = Σ w (s s − 1) / 2."""
    return Spins(size, edges, -weights / 2, offset=-float(weights.sum()) / 2)


def bqm(
    size: int, edges: np.ndarray, weights: np.ndarray, fields: np.ndarray, vartype: str, offset: float = 0.0
) -> Spins:
    """E = offset + Σ w v v + Σ h v, with v = s for spins and v = (1 + s) / 2 for binary variables."""
    if vartype == "binary":
        offset += float(weights.sum() / 4 + fields.sum() / 2)
        fields = fields / 2 + np.bincount(edges.ravel(), np.repeat(weights, 2), size) / 4
        weights = weights / 4
    return Spins(size, edges, -weights, -fields, offset)
