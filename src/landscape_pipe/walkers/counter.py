"""What walkers record level by level, and the inline functions with which kernels record it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from landscape_pipe.jit import inline

U = np.uint64
MOMENTS = 5


@dataclass(frozen=True)
class Levels:
    """Level k holds the raw energies within `width` / 2 of `origin + k * width`."""

    origin: float
    width: float
    binned: bool
    """False if every energy lies exactly on a level; the width is then 1."""

    def index(self, energy: float) -> int:
        return int(np.floor((energy - self.origin) * (1 / self.width) + 0.5))


class Counter:
    """Tables with a row for each level from `first` on. Range and band grow when a walker needs it."""

    TABLES = ("counts", "moments", "arrivals", "observed")

    def __init__(self, levels: Levels, band: int, observables: int) -> None:
        self.levels, self.first, self.band = levels, 0, band
        self.counts: np.ndarray = np.zeros((1, 2 * band + 1), np.int64)
        """[row, band + jump]: proposals to the level `jump` higher."""
        self.moments: np.ndarray = np.zeros((1, MOMENTS))
        """Σ x⁰ … Σ x⁴ of the position x within the bin."""
        self.arrivals: np.ndarray = np.zeros(1, np.int64)
        """How often a walker got this far since it had last been at its anchor level."""
        self.observed: np.ndarray = np.zeros((1, 3 + 2 * observables))
        """Σ 1, Σ x and Σ x² over the observations, then Σ O and Σ x O for each observable O."""
        self.exposure: np.ndarray = np.zeros(0, np.int64)
        """Steps made in each ensemble, for methods that reweight histograms."""
        self.lowest = np.inf

    @property
    def tables(self) -> tuple[np.ndarray, ...]:
        return tuple(getattr(self, name) for name in self.TABLES)

    def grow(self, lowest: int, highest: int, jump: int = 0) -> None:
        """Make room for this jump, and for making it from any of these levels."""
        if jump > self.band:
            more = jump + jump // 8 - self.band
            self.counts, self.band = np.pad(self.counts, [(0, 0), (more, more)]), self.band + more
        below = self.first - (lowest - self.band)
        above = highest + self.band - (self.first + len(self.counts) - 1)
        if below > 0 or above > 0:
            slack = len(self.counts) // 4 + self.band
            pad = (int(below + slack) if below > 0 else 0, int(above + slack) if above > 0 else 0)
            for name, table in zip(self.TABLES, self.tables, strict=True):
                setattr(self, name, np.pad(table, [pad] + [(0, 0)] * (table.ndim - 1)))
            self.first -= pad[0]


def excursion(level: int, anchor: int = 0) -> np.ndarray:
    """A walker's marks: its lowest and highest level since it was at `anchor`, that, and its last site."""
    return np.array([min(level, anchor), max(level, anchor), anchor, 0], np.int64)


@inline
def jump_of(binned: bool, energy: float, change: Any, level: int, origin: float, scale: float) -> Any:
    if binned:
        return np.int64(np.floor((energy + change - origin) * scale + 0.5)) - level
    return np.int64(change)


@inline
def note_arrival(level: int, first: int, marks: Any, arrivals: Any) -> None:
    low, high, anchor = marks[0], marks[1], marks[2]
    for passed in range(level, low):
        arrivals[U(passed - first)] += 1
    for passed in range(high + 1, level + 1):
        arrivals[U(passed - first)] += 1
    marks[0] = min(low, level) if level < anchor else anchor
    marks[1] = max(high, level) if level > anchor else anchor
    if marks[0] > low or marks[1] < high:  # an excursion has ended
        arrivals[U(anchor - first)] += 1


@inline
def note_position(x: float, moments: Any, row: int) -> None:
    moments[U(row), 0] += 1.0
    moments[U(row), 1] += x
    moments[U(row), 2] += x * x
    moments[U(row), 3] += x * x * x
    moments[U(row), 4] += x * x * (x * x)


@inline
def note_observation(x: float, values: Any, observed: Any) -> None:
    observed[0] += 1.0
    observed[1] += x
    observed[2] += x * x
    for k in range(len(values)):
        observed[3 + 2 * k] += values[k]
        observed[4 + 2 * k] += x * values[k]
