"""How a row of the table is timed.

A row without a goal makes the same call on both sides. In a row with a goal, each side raises its effort
until the mean of its results over the seeds is that low. Only the last effort is timed, so each side gets
the best of its settings for free. A call that compiled or imported anything is made again.
"""

import functools
import importlib.util
import math
import sys
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numba.core import event

from landscape_pipe.problems import instance

HEADER = "| Row | Work | Ours | Fastest peer | Its time and result | Ratio |\n|---|---|---|---|---|---|"
PATIENCE = 2.0
"""CPU seconds for all seeds. A side gives up once it has taken so long, and longer than its rival."""
SAME = 1e-7  # relative; results that differ by less are equally good
PEERS_BEST = "what the first peer reaches with its last effort"


class Side(NamedTuple):
    """One way to do the work of a row."""

    name: str
    call: Callable[[float, int], float]
    """From an effort and a seed to a result, such as an energy or an error."""
    efforts: Sequence[float] = (0,)
    """In rising order of cost."""
    needs: str = "numpy"
    """The module without which it is left out."""


class Row(NamedTuple):
    """One piece of work, for us and for the peers."""

    name: str
    work: str
    """What is done, and after a semicolon what the result is."""
    ours: Side
    peers: Sequence[Side]
    goal: float | str | None = None
    """The highest result that will do, or `PEERS_BEST`."""
    seeds: int = 3
    clock: Callable[[], float] = time.process_time


class Attempt(NamedTuple):
    """What one side did with one effort."""

    side: str
    seconds: float
    """The median over the seeds."""
    results: list[float]
    falls_short: bool = False

    def __str__(self):
        seconds = f"{self.seconds:.3g} s" if self.seconds >= 0.9995 else f"{1e3 * self.seconds:.3g} ms"
        mean, error = np.mean(self.results), 0.0
        if len(self.results) > 1 and np.isfinite(mean):
            error = np.std(self.results, ddof=1) / math.sqrt(len(self.results))
        result = f"{mean:.6g}"
        if error > SAME * abs(mean):
            digits = max(1 - math.floor(math.log10(error)), 0)
            result = f"{mean:.{digits}f} ± {error:.{digits}f}"
        return f"{seconds}, {result.replace('-', '−')}{', short of the goal' if self.falls_short else ''}"


def doubling(first, last):
    """The efforts from about `first` up to `last`, each twice the one before."""
    return [round(last / 2**k) for k in reversed(range(int(math.log2(last / first)) + 1))]


def is_installed(side):
    return importlib.util.find_spec(side.needs) is not None


def line_of(row):
    """Time all sides of a row, and write its line of the table. A ratio above 1 is in our favour."""
    attempt = functools.cache(lambda number, effort: _attempt(row, sides[number], effort))
    sides = [row.ours, *filter(is_installed, row.peers)]
    goal, rival_seconds = row.goal, 0.0
    if goal == PEERS_BEST:
        best = attempt(1, sides[1].efforts[-1])
        goal, rival_seconds = np.mean(best.results), 2 * best.seconds

    def least_effort(number, rival_seconds):
        for effort in sides[number].efforts:
            last = attempt(number, effort)
            if goal is None or np.mean(last.results) <= goal + SAME * abs(goal):
                return last
            if last.seconds > max(PATIENCE / row.seeds, rival_seconds):
                break
        return last._replace(falls_short=True)

    ours = least_effort(0, rival_seconds)
    peers = [least_effort(number, max(rival_seconds, ours.seconds)) for number in range(1, len(sides))]
    theirs = min(peers, key=lambda peer: (peer.falls_short, peer.seconds))
    bound = "under " if ours.falls_short else "over " if theirs.falls_short else ""
    ratio = f"{bound}{float(f'{theirs.seconds / ours.seconds:.2g}'):g}×"
    if ours.falls_short and theirs.falls_short:
        ratio = "unknown"
    return f"| `{row.name}` | {row.work} | {ours} | {theirs.side} | {theirs} | {ratio} |"


def _attempt(row, side, effort):
    seconds, results = zip(
        *(_timed(row, side, effort, seed) for seed in range(1, row.seeds + 1)), strict=True
    )
    return Attempt(side.name, float(np.median(seconds)), list(results))


def _timed(row, side, effort, seed):
    """The time and the result of one call, which must build and probe its problem anew."""
    for _ in range(2):
        instance._build.cache_clear()
        modules = len(sys.modules)
        with event.install_recorder("numba:compiler_lock") as compiling:
            begun = row.clock()
            result = float(side.call(effort, seed))
            seconds = row.clock() - begun
        if not compiling.buffer and len(sys.modules) == modules:
            break
    return seconds, result
