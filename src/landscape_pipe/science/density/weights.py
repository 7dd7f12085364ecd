"""The per-level weights under which a round is walked."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from landscape_pipe.science.density.solver import Solution
from landscape_pipe.science.density.tally import Tally

ANNEAL_ROW = 30.0  # proposals' worth that the anneal adds to a level at most


@dataclass(frozen=True, eq=False)
class Weights:
    """ln w at some levels; linear between them, and with the given slopes beyond."""

    levels: np.ndarray
    values: np.ndarray
    slopes: tuple[float, float]

    def __call__(self, levels: np.ndarray) -> np.ndarray:
        below, above = np.minimum(levels - self.levels[0], 0), np.maximum(levels - self.levels[-1], 0)
        return np.interp(levels, self.levels, self.values) + self.slopes[0] * below + self.slopes[1] * above


def canonical(beta_per_level: float) -> Weights:
    return Weights(np.zeros(1), np.zeros(1), (-beta_per_level, -beta_per_level))


def adapted(anneal: Tally, counted: Tally | None) -> Weights:
    """Weights under which visits go as 1/√D(E), D being the mean squared accepted step.

    That puts the effort where the walker is slow. The anneal is out of equilibrium, so its counts
    are scaled down until they matter only at levels that the rounds have hardly seen.
    """
    spans = [tally.span() for tally in (anneal, counted) if tally]
    span = range(min(span.start for span in spans), max(span.stop for span in spans))
    counts = anneal.matrix(span)
    counts = sparse.diags_array(ANNEAL_ROW / np.maximum(counts.sum(axis=1), ANNEAL_ROW)) @ counts
    solution = Solution(counts + counted.matrix(span) if counted else counts)
    levels, ln_g, moves = solution.levels + span.start, solution.ln_g, solution.counts.tocoo()
    if len(levels) == 1:
        return canonical(0.0)

    accepted = moves.data * np.exp(np.minimum(ln_g[moves.row] - ln_g[moves.col], 0))
    squares = accepted * (levels[moves.col] - levels[moves.row]).astype(float) ** 2
    diffusion = np.bincount(moves.row, squares, len(levels)) / solution.proposals
    values = -ln_g - 0.5 * np.log(np.maximum(diffusion, 1e-4 * diffusion.max()))
    return Weights(levels, values, (0.0, 0.0))
