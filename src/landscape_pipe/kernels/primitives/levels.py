"""The energy levels or bins in which walkers count, and the inline functions with which kernels find them."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.kernels.primitives.selection import last_at_most

GUIDE_CELLS = 2**14


class Guide(NamedTuple):
    """Equal cells of energy that narrow the search for an uneven bin, mostly to a single one."""

    low: float
    scale: float
    """Cells per unit of energy. The first and the last cell also take all beyond them."""
    bins: np.ndarray
    """The energies of cell k lie in the bins from `bins[k]` to `bins[k + 1]`."""


class Grid(NamedTuple):
    """`Levels` for kernels: `scale` is 1 / width, and `first` the level of the tables' first row."""

    origin: float
    scale: float
    first: int
    edges: np.ndarray | None
    zero: int
    guide: Guide | None


@dataclass(frozen=True, eq=False)
class Levels:
    """Level k holds the energies within `width` / 2 of `origin + k * width`, unless there are `edges`."""

    origin: float
    width: float
    binned: bool
    """False if every energy lies exactly on a level; in raw units the width is then 1."""
    edges: np.ndarray | None = None
    """Of uneven bins. Level 0 is the one that holds `origin`, and `width` is only a unit of energy."""

    @property
    def uneven(self) -> bool:
        """Whether the bins differ in width."""
        return self.edges is not None

    @property
    def _zero(self) -> int:
        return 0 if self.edges is None else int(np.searchsorted(self.edges, self.origin, "right")) - 1

    def index(self, energy: float) -> int:
        """Of the level that holds this energy."""
        if self.edges is None:
            return int(np.floor((energy - self.origin) * (1 / self.width) + 0.5))
        return int(np.searchsorted(self.edges[1:-1], energy, "right")) - self._zero

    def bounds(self, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lower and the upper edge of each of these levels."""
        if self.edges is None:
            return self.origin + self.width * (levels - 0.5), self.origin + self.width * (levels + 0.5)
        own = np.clip(np.asarray(levels, int) + self._zero, 0, len(self.edges) - 2)
        return self.edges[own], self.edges[own + 1]

    def widths(self, levels: np.ndarray) -> np.ndarray:
        """Of these levels."""
        low, high = self.bounds(levels)
        return high - low if self.uneven else np.full(np.shape(levels), self.width)

    def centres(self, levels: np.ndarray) -> np.ndarray:
        """The energies at the middle of these levels."""
        return np.add(*self.bounds(levels)) / 2 if self.uneven else self.origin + self.width * levels

    def heights(self, levels: np.ndarray) -> np.ndarray:
        """The same above `origin` and in units of `width`. For even levels these are their numbers."""
        return (self.centres(levels) - self.origin) / self.width if self.uneven else levels

    def band(self, change: float, lowest: float, highest: float) -> int:
        """The most levels that a change of this size can jump within a range of energies."""
        if self.edges is None:
            return int(change / self.width) + 1
        within = self.edges[self.index(lowest) + self._zero : self.index(highest) + self._zero + 2]
        return int(np.max(np.searchsorted(within, within + change) - np.arange(len(within)))) + 1

    def scaled(self, unit: float, offset: float) -> "Levels":
        """The same levels for the energy `offset + unit * E`."""
        edges = None if self.edges is None else offset + unit * self.edges
        return Levels(offset + unit * self.origin, unit * self.width, self.binned, edges)

    def split(self, energy: float, lowest: float, highest: float) -> "Levels":
        """With one more edge, and with those of even levels spelt out over a range of energies."""
        own = self.bounds(np.arange(self.index(lowest) - 1, self.index(highest) + 3))[0]
        return dataclasses.replace(
            self, edges=np.union1d(own if self.edges is None else self.edges, [energy])
        )

    def grid(self, first: int) -> Grid:
        """For tables whose first row is this level."""
        return Grid(self.origin, 1 / self.width, first, self.edges, self._zero, self._guide)

    @cached_property
    def _guide(self) -> Guide | None:
        if self.edges is None:
            return None
        # The outermost bins grow without limit, and would leave no cells for the others.
        widths = np.diff(self.edges)
        usual = np.flatnonzero(np.isfinite(widths) & (widths <= 16 * np.median(widths)))
        low, high = self.edges[[usual[0], usual[-1] + 1]] if len(usual) else (0.0, 1.0)
        scale = GUIDE_CELLS / (high - low)
        cells = np.clip((self.edges[1:-1] - low) * scale, 0, GUIDE_CELLS - 1).astype(int)
        bins = np.searchsorted(cells, np.arange(GUIDE_CELLS + 1)).astype(np.int32)
        return Guide(float(low), float(scale), bins)


# Numba drops the other branch of `edges is None` only where `edges` is an argument.


@inline
def _level(energy: float, grid: Grid, edges: np.ndarray | None, guide: Guide | None) -> int:
    if edges is None or guide is None:
        return I64(np.floor((energy - grid.origin) * grid.scale + 0.5))
    position = min((energy - guide.low) * guide.scale, GUIDE_CELLS - 1.0)
    cell = I64(position) if position > 0 else 0
    lowest, highest = I64(guide.bins[U(cell)]), I64(guide.bins[U(cell + 1)])
    return last_at_most(edges, lowest, highest - lowest + 1, energy) - grid.zero


@inline
def _width(level: int, grid: Grid, edges: np.ndarray | None) -> float:
    if edges is None:
        return 1 / grid.scale
    return edges[U(level + grid.zero + 1)] - edges[U(level + grid.zero)]


@inline
def _position(level: int, energy: float, grid: Grid, edges: np.ndarray | None) -> float:
    if edges is None:
        return (energy - grid.origin) * grid.scale - level
    return (energy - edges[U(level + grid.zero)]) / _width(level, grid, edges) - 0.5


@inline
def _height(level: int, grid: Grid, edges: np.ndarray | None) -> float:
    if edges is None:
        return level
    return (edges[U(level + grid.zero)] + _width(level, grid, edges) / 2 - grid.origin) * grid.scale


@inline
def level_of(energy: float, grid: Grid) -> int:
    """As `Levels.index`."""
    return _level(energy, grid, grid.edges, grid.guide)


@inline
def width_of(level: int, grid: Grid) -> float:
    """As `Levels.widths`."""
    return _width(level, grid, grid.edges)


@inline
def height_of(level: int, grid: Grid) -> float:
    """As `Levels.heights`."""
    return _height(level, grid, grid.edges)


@inline
def position_in(level: int, energy: float, grid: Grid) -> float:
    """From −1/2 to 1/2 across the bin."""
    return _position(level, energy, grid, grid.edges)


@inline
def jump_of(binned: bool, energy: float, change: float, level: int, grid: Grid) -> int:
    """How many levels up a move leads."""
    return level_of(energy + change, grid) - level if binned else I64(change)
