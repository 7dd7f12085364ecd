"""Overlapping ranges of energy, to each of which parQ confines some of its long walkers.

Soft walls hold a walker in its window, and it still counts the moves that would leave it. Between rounds,
the walkers of neighbouring windows trade places, as those of parallel tempering do.
"""

from typing import NamedTuple, Self

import numpy as np

from landscape_pipe.analyses.density.estimate.weights import outside

WIDTH = 3  # of a window, in distances between the middles of neighbouring windows
EXCHANGES = 8  # offered between two rounds, for each window


class Windows(NamedTuple):
    """The levels of each window, by rising energy. The outermost two ends are infinite."""

    lowest: np.ndarray
    middle: np.ndarray
    highest: np.ndarray

    @classmethod
    def of_equal_effort(cls, count: int, levels: np.ndarray, effort: np.ndarray) -> Self:
        """Cut the spectrum into windows that need equally many steps.

        Args:
            count: The number of windows.
            levels: Those to cover, rising.
            effort: The visits that each should get, up to a common factor.

        Returns:
            The windows.
        """
        cumulative = np.cumsum(effort)

        def levels_at(share_of_window: float) -> np.ndarray:
            shares = (np.arange(count) + share_of_window * WIDTH) / (count + WIDTH - 1)
            return np.rint(np.interp(shares * cumulative[-1], cumulative, levels))

        lowest, middle, highest = levels_at(0), levels_at(0.5), levels_at(1)
        lowest[0] = -np.inf
        highest[-1] = np.inf
        return cls(lowest, middle, highest)

    def walls(self, low: float, high: float) -> list[tuple[float, float]]:
        """Trim the windows to the levels that are needed.

        Args:
            low: The lowest level needed.
            high: The highest.

        Returns:
            The lower and the upper wall of each window. One that lies wholly outside keeps its own ends.
        """
        return [
            (max(lowest, low), min(highest, high)) if lowest < high and highest > low else (lowest, highest)
            for lowest, highest in zip(self.lowest, self.highest, strict=True)
        ]

    def exchange(self, levels: np.ndarray, steepness: float, rng: np.random.Generator) -> np.ndarray:
        """Let the walkers of neighbouring windows trade places by the Metropolis rule.

        All windows have the same weights but for their walls, so only the walls enter.

        Args:
            levels: Where the walker of each window is.
            steepness: By how much ln w falls for each level beyond a wall.
            rng: For the choice of pairs, and for their acceptance.

        Returns:
            For each window, the one from which its next walker comes.
        """
        count = len(levels)
        cost = steepness * outside(levels[:, None], self.lowest, self.highest)  # [walker, window]
        pairs = rng.integers(count - 1, size=EXCHANGES * count)
        allowances = rng.exponential(size=EXCHANGES * count)  # −ln of uniform numbers
        order = np.arange(count)
        for window, allowance in zip(pairs, allowances, strict=True):
            above = window + 1
            lower, upper = order[window], order[above]
            rise = cost[lower, above] + cost[upper, window] - cost[lower, window] - cost[upper, above]
            if rise < allowance:
                order[window], order[above] = upper, lower
        return order
