"""What walkers record level by level, and the inline functions with which kernels record it."""

from typing import NamedTuple

import numpy as np

from landscape_pipe.core.errors import LandscapeError
from landscape_pipe.core.jit import U, inline
from landscape_pipe.kernels.primitives.levels import Grid, Levels

MOMENTS = 5
MOST_CELLS = 5e7  # of the banded Q̃, as planned; a walk may find the spectrum wider


class Tables(NamedTuple):
    """Each has a row for every level. A population adds its weight wherever a long walker adds 1."""

    counts: np.ndarray
    """[row, band + jump]: proposals to the level `jump` higher."""
    moments: np.ndarray
    """Σ x⁰ … Σ x⁴ of the position x within the bin."""
    arrivals: np.ndarray
    """How often a walker got this far since it had last been at its anchor level."""
    observed: np.ndarray
    """Σ 1, Σ x and Σ x² over the observations, then Σ O and Σ x O for each observable O."""
    samples: np.ndarray
    """For a population, how many walkers were counted here, without their weights."""


class Counter:
    """`Tables` from level `first` on. Their range and band grow when a walker needs it."""

    def __init__(self, levels: Levels, band: int, observables: int, dtype: type = np.int64) -> None:
        self.levels, self.first, self.band = levels, 0, band
        self.tables = Tables(
            counts=np.zeros((1, 2 * band + 1), dtype),
            moments=np.zeros((1, MOMENTS)),
            arrivals=np.zeros(1, dtype),
            observed=np.zeros((1, 3 + 2 * observables)),
            samples=np.zeros(1, np.int64),
        )
        self.exposure: np.ndarray = np.zeros(0, np.int64)
        """Steps made in each ensemble, for methods that reweight histograms."""
        self.lowest = np.inf

    @property
    def grid(self) -> Grid:
        """As the tables are now."""
        return self.levels.grid(self.first)

    @property
    def rows(self) -> int:
        """The number of levels in the tables."""
        return len(self.tables.counts)

    def grow(self, lowest: int, highest: int, jump: int = 0) -> None:
        """Make room for this jump, and for making it from any of these levels."""
        span = max(highest, self.first + self.rows) - min(lowest, self.first)
        if jump > self.band and max(span, 2 * jump) * 2 * jump > 4 * MOST_CELLS:
            raise LandscapeError(
                f"a rare move jumps {jump:,} levels, too many for memory; lower the largest penalty, "
                "or set a larger bin_width"
            )
        if jump > self.band:
            more = jump + jump // 8 - self.band
            self.tables = self.tables._replace(counts=np.pad(self.tables.counts, [(0, 0), (more, more)]))
            self.band += more
        below = self.first - (lowest - self.band)
        above = highest + self.band - (self.first + self.rows - 1)
        if below > 0 or above > 0:
            slack = self.rows // 4 + self.band
            pad = (int(below + slack) if below > 0 else 0, int(above + slack) if above > 0 else 0)
            self.tables = Tables(*(np.pad(t, [pad] + [(0, 0)] * (t.ndim - 1)) for t in self.tables))
            self.first -= pad[0]


class Steps(NamedTuple):
    """Which steps of a round to make, and how many lie between two looks at the whole state."""

    start: int
    stop: int
    interval: int


class Stopped(NamedTuple):
    """Where a counting kernel ended. It ends early, between steps, when the tables must grow."""

    step: int
    energy: float
    lowest: float
    jump: int
    """One that the band could not hold, or 0."""


def new_excursion(level: int, anchor: int = 0) -> np.ndarray:
    """A walker's lowest and highest level since it was at `anchor`, that level, and its last site."""
    return np.array([min(level, anchor), max(level, anchor), anchor, 0], np.int64)


@inline
def note_arrival(level: int, first: int, excursion: np.ndarray, arrivals: np.ndarray) -> None:
    """Count the levels that the walker has now reached for the first time on this excursion."""
    low, high, anchor = excursion[0], excursion[1], excursion[2]
    for passed in range(level, low):
        arrivals[U(passed - first)] += 1
    for passed in range(high + 1, level + 1):
        arrivals[U(passed - first)] += 1
    excursion[0] = min(low, level) if level < anchor else anchor
    excursion[1] = max(high, level) if level > anchor else anchor
    if excursion[0] > low or excursion[1] < high:  # an excursion has ended
        arrivals[U(anchor - first)] += 1


@inline
def note_position(x: float, moments: np.ndarray, row: int, weight: float) -> None:
    """Add to the moments of the position within the bin."""
    moments[U(row), 0] += weight
    moments[U(row), 1] += weight * x
    moments[U(row), 2] += weight * (x * x)
    moments[U(row), 3] += weight * (x * x * x)
    moments[U(row), 4] += weight * (x * x * (x * x))


@inline
def note_observation(x: float, values: np.ndarray, observed: np.ndarray, weight: float) -> None:
    """Add the observables' values, seen at position x, to one row of `Tables.observed`."""
    observed[0] += weight
    observed[1] += weight * x
    observed[2] += weight * (x * x)
    for k in range(len(values)):
        observed[3 + 2 * k] += weight * values[k]
        observed[4 + 2 * k] += weight * (x * values[k])
