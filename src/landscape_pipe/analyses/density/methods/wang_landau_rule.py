"""The walk of Wang and Landau (2001), as Heilmann (2005) gives it in section 4.2.

The walker keeps a running estimate of g, and accepts a move from E to E′ with the probability
min(1, g(E) / g(E′)). Each step adds ln f to ln g of its level, which drives it on to levels that it has seen
less. Whenever its histogram of visits is flat, ln f is halved and the histogram is cleared.

The functions here are compiled into the kernel `kernels.walkers.adaptive`, which explains `cost` and
`after_sweep`.
"""

from typing import ClassVar, NamedTuple

import numpy as np

from landscape_pipe.core.jit import Binding, U, inline
from landscape_pipe.kernels.primitives.counter import Counter, Steps
from landscape_pipe.kernels.primitives.levels import Grid
from landscape_pipe.kernels.primitives.rng import Words
from landscape_pipe.kernels.walkers.adaptive import Ladder, Memory, Rule
from landscape_pipe.problems.base import Problem

FLAT = 0.8  # a histogram is flat if every level has this share of the mean visits
FIRST_LN_F = 1.0
FINAL_LN_F = 1e-8
INTERVAL = 1024  # steps, at least, between looks at the histogram

# The columns of `RunningEstimate.table`
LN_G = 0
HISTOGRAM = 1
KNOWN = 2  # 1 if the level is known to exist
COLUMNS = 3

# The entries of `RunningEstimate.scalars`. Only the 1/t rule uses the last two.
LN_F = 0
TIME = 1  # in steps
FOLLOWS_TIME = 2  # 1 once ln f goes as 1/t
SCALARS = 3


class RunningEstimate(NamedTuple):
    """What a Wang-Landau walker has learnt so far, in arrays that the kernel changes in place."""

    table: np.ndarray
    """It has a row for each row of the counter."""
    scalars: np.ndarray


def first_memory(levels: np.ndarray) -> Memory:
    """Set up a walker that knows nothing of g.

    Args:
        levels: Those known to exist, rising. The histogram is not flat until all have been visited.

    Returns:
        Its memory: the arrays of a `RunningEstimate`, and the level of the table's "first" row.
    """
    table = np.zeros((np.ptp(levels) + 1, COLUMNS))
    table[levels - levels[0], KNOWN] = 1
    scalars = np.zeros(SCALARS)
    scalars[LN_F] = FIRST_LN_F
    first = levels[:1].astype(np.int64)
    return {"rungs": np.zeros(1, np.int64), "first": first, "table": table, "scalars": scalars}


def known_rows(memory: Memory) -> tuple[np.ndarray, np.ndarray]:
    """Read a walker's table.

    Args:
        memory: The walker's.

    Returns:
        The levels that it knows, and their rows of the table.
    """
    known = np.flatnonzero(memory["table"][:, KNOWN])
    return memory["first"].item() + known, memory["table"][known]


@inline
def update_and_cost(estimate: RunningEstimate, boltzmann: float, row: int, jump: int) -> float:
    """Note a step at the current level, and weigh the proposed move by 1 / g.

    Args:
        estimate: Is updated in place.
        boltzmann: Unused, since the walk has no temperature.
        row: That of the current level.
        jump: How many levels up the move leads.

    Returns:
        ln g(E′) − ln g(E).
    """
    table = estimate.table
    here, there = U(row), U(row + jump)
    table[here, LN_G] += estimate.scalars[LN_F]
    table[here, HISTOGRAM] += 1.0
    table[here, KNOWN] = 1.0
    if not table[there, KNOWN]:  # a new level starts with the ln g of its neighbour
        table[there, LN_G] = table[here, LN_G]
        table[there, KNOWN] = 1.0
    return table[there, LN_G] - table[here, LN_G]


@inline
def histogram(estimate: RunningEstimate) -> tuple[int, float, float]:
    """Summarise the visits since ln f was last halved.

    Args:
        estimate: The walker's.

    Returns:
        The number of known levels, the fewest visits of any, and the visits of all.
    """
    levels = 0
    fewest = np.inf
    total = 0.0
    for row in range(len(estimate.table)):
        if estimate.table[row, KNOWN]:
            visits = estimate.table[row, HISTOGRAM]
            levels += 1
            fewest = min(fewest, visits)
            total += visits
    return levels, fewest, total


@inline
def halve_ln_f(estimate: RunningEstimate) -> None:
    """Halve ln f, down to `FINAL_LN_F`, and clear the histogram.

    Args:
        estimate: Is changed in place.
    """
    estimate.scalars[LN_F] = max(estimate.scalars[LN_F] / 2, FINAL_LN_F)
    for row in range(len(estimate.table)):
        estimate.table[row, HISTOGRAM] = 0.0


@inline
def _halve_if_flat(estimate: RunningEstimate, rng: Words, ladder: Ladder, grid: Grid, now: Steps) -> Words:
    levels, fewest, total = histogram(estimate)
    if fewest >= FLAT * total / levels:
        halve_ln_f(estimate)
    return rng


class WangLandauRule(Rule):
    """ln f halves whenever the histogram is flat."""

    functions: ClassVar[dict[str, Binding]] = {"cost": update_and_cost, "after_sweep": _halve_if_flat}

    def interval(self, problem: Problem) -> int:
        return max(problem.size, INTERVAL) | 1  # odd, for the reason that `Rule.interval` gives

    def parameters(self, memory: Memory, counter: Counter) -> RunningEstimate:
        """Align the rows of the walker's table with those of the counter, which may have grown."""
        levels, rows = known_rows(memory)
        counter.grow(levels[0], levels[-1])
        table = np.zeros((counter.rows, COLUMNS))
        table[levels - counter.first] = rows
        memory["table"] = table
        memory["first"][:] = counter.first
        return RunningEstimate(table, memory["scalars"])
