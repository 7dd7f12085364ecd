"""ln g with error bars, and which levels can be trusted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from landscape_pipe.science.density.parq import Ledger
from landscape_pipe.science.density.solver import Solution
from landscape_pipe.science.statistics import jackknife_error

# A level is reliable if walkers came to it from T = ∞ this often, in all and each on average ...
ARRIVALS, ARRIVALS_PER_WALKER = 20, 4
# ... if it was visited in this many jackknife blocks, and if its error is small enough to be linear.
BLOCKS, LARGEST_ERROR = 6, 0.5


@dataclass(frozen=True)
class Estimate:
    """Arrays run over the solved levels. Those with a leading axis leave out one block at a time."""

    levels: np.ndarray
    ln_g: np.ndarray
    ln_g_without: np.ndarray
    shares: np.ndarray
    """Each block's share of all counts."""
    moments: np.ndarray
    moments_without: np.ndarray
    visits: np.ndarray
    """The share of steps spent at each level."""
    arrivals: np.ndarray
    reliable: np.ndarray
    unsolved: np.ndarray
    """Levels known to exist for which the counts give no g."""
    lowest: float

    @classmethod
    def of(cls, ledger: Ledger) -> Self:
        total, blocks = ledger.total, ledger.blocks
        assert total is not None
        span = total.span()
        counts = total.matrix(span)
        solution = Solution(counts, ledger.problem.ln_states)
        rows = solution.levels

        without, shares, present = [], [], np.zeros(len(rows), int)
        for block in blocks:
            part = block.matrix(span)
            without.append(solution.ln_g - solution.influence(part))
            shares.append(block.counts.sum() / total.counts.sum())
            present += np.diff(part.indptr)[rows] > 0
        moments = total.spread(total.moments, span)[rows]
        moments_without = np.zeros((0, *moments.shape))
        if ledger.plan.levels.binned:
            moments_without = moments - np.array([b.spread(b.moments, span)[rows] for b in blocks])

        levels = rows + span.start
        lowest = min(total.lowest, ledger.anneal.lowest)
        seen = [total.sources + total.jumps, total.sources, ledger.anneal.sources]
        seen.append(np.array([ledger.plan.levels.index(lowest)]))
        arrivals = total.spread(total.arrivals, span)[rows]
        arrivals[levels == 0] = arrivals.max() if len(levels) > 1 else total.counts.sum()  # all trips pass it
        error = jackknife_error(solution.ln_g, np.array(without), np.array(shares))
        reliable = arrivals >= max(ARRIVALS, ARRIVALS_PER_WALKER * ledger.walkers)
        return cls(
            levels,
            solution.ln_g,
            np.array(without),
            np.array(shares),
            moments,
            moments_without,
            solution.proposals / total.counts.sum(),
            arrivals,
            reliable & (present >= BLOCKS) & (error <= LARGEST_ERROR),
            np.setdiff1d(np.concatenate(seen), levels),
            lowest,
        )

    @property
    def ln_g_err(self) -> np.ndarray:
        return jackknife_error(self.ln_g, self.ln_g_without, self.shares)

    @property
    def worst_error(self) -> float:
        """The largest error of ln g; infinite while any known level is not reliable."""
        return float(self.ln_g_err.max()) if self.reliable.all() and not len(self.unsolved) else np.inf
