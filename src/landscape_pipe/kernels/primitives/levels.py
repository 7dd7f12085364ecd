"""The energy levels or bins in which walkers count, and the inline functions with which kernels find them.

Levels are numbered from the one that holds `Levels.origin`, so their numbers may be negative. `Levels` serves
Python, and `Grid` is the same in a form that kernels can take.
"""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from landscape_pipe.core.jit import I64, U, inline
from landscape_pipe.kernels.primitives.selection import last_at_most

GUIDE_CELLS = 2**14
GUIDED_UP_TO = 16
"""Times the median width. Wider bins at the ends lie outside the guide, or they would take all its cells."""


class Guide(NamedTuple):
    """Equal cells of energy that narrow the search for an uneven bin, mostly to a single one."""

    low: float
    """The energy at which the first cell begins."""
    scale: float
    """Cells per unit of energy. The first and the last cell also take all beyond them."""
    bins: np.ndarray
    """The energies of cell k lie in the bins from `bins[k]` to `bins[k + 1]`."""


class Grid(NamedTuple):
    """`Levels` for kernels."""

    origin: float
    scale: float
    """1 / width."""
    first: int
    """The level of the tables' first row."""
    edges: np.ndarray | None
    zero: int
    """The place in `edges` at which level 0 begins."""
    guide: Guide | None


@dataclass(frozen=True, eq=False)
class Levels:
    """Level k holds the energies within `width` / 2 of `origin + k * width`, unless there are `edges`."""

    origin: float
    width: float
    binned: bool
    """False if every energy lies exactly on a level; in raw units the width is then 1."""
    edges: np.ndarray | None = None
    """The edges of uneven bins. Level 0 is then the one that holds `origin`, and `width` is only a unit."""

    @property
    def uneven(self) -> bool:
        """Whether the bins differ in width."""
        return self.edges is not None

    @property
    def _zero(self) -> int:
        return 0 if self.edges is None else int(np.searchsorted(self.edges, self.origin, "right")) - 1

    def index(self, energy: float) -> int:
        """Find the level that holds an energy.

        Args:
            energy: Any. The outermost uneven bins also take all beyond them.

        Returns:
            The level's number.
        """
        if self.edges is None:
            return int(np.floor((energy - self.origin) * (1 / self.width) + 0.5))
        return int(np.searchsorted(self.edges[1:-1], energy, "right")) - self._zero

    def bounds(self, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the edges of some levels.

        Args:
            levels: Their numbers.

        Returns:
            The lower and the upper edge of each.
        """
        if self.edges is None:
            return self.origin + self.width * (levels - 0.5), self.origin + self.width * (levels + 0.5)
        bins = np.clip(np.asarray(levels, int) + self._zero, 0, len(self.edges) - 2)
        return self.edges[bins], self.edges[bins + 1]

    def widths(self, levels: np.ndarray) -> np.ndarray:
        """Give the widths of some levels.

        Args:
            levels: Their numbers.

        Returns:
            The distance between the edges of each.
        """
        low, high = self.bounds(levels)
        return high - low if self.uneven else np.full(np.shape(levels), self.width)

    def centres(self, levels: np.ndarray) -> np.ndarray:
        """Give the middles of some levels.

        Args:
            levels: Their numbers.

        Returns:
            The energy halfway between the edges of each.
        """
        return np.add(*self.bounds(levels)) / 2 if self.uneven else self.origin + self.width * levels

    def heights(self, levels: np.ndarray) -> np.ndarray:
        """Give the middles of some levels on the scale that weights use.

        Args:
            levels: Their numbers.

        Returns:
            (centre − `origin`) / `width` of each. For even levels these are their numbers.
        """
        return (self.centres(levels) - self.origin) / self.width if self.uneven else levels

    def band(self, change: float, lowest: float, highest: float) -> int:
        """Bound how far a move can jump within a range of energies.

        Args:
            change: The largest |ΔE|.
            lowest: The start of the range.
            highest: Its end.

        Returns:
            A number of levels that no such move exceeds.
        """
        if self.edges is None:
            return int(change / self.width) + 1
        within = self.edges[self.index(lowest) + self._zero : self.index(highest) + self._zero + 2]
        return int(np.max(np.searchsorted(within, within + change) - np.arange(len(within)))) + 1

    def scaled(self, unit: float, offset: float) -> "Levels":
        """Convert the levels to another scale of energy, such as the physical one.

        Args:
            unit: The factor.
            offset: What is added after it.

        Returns:
            The same levels for the energy `offset + unit * E`.
        """
        edges = None if self.edges is None else offset + unit * self.edges
        return Levels(offset + unit * self.origin, unit * self.width, self.binned, edges)

    def split(self, energy: float, lowest: float, highest: float) -> "Levels":
        """Cut one bin in two.

        Args:
            energy: Where to cut.
            lowest: From where on the edges of even levels are spelt out.
            highest: Up to where they are.

        Returns:
            Uneven levels with one more edge.
        """
        edges = self.edges
        if edges is None:
            edges, _ = self.bounds(np.arange(self.index(lowest) - 1, self.index(highest) + 3))
        return dataclasses.replace(self, edges=np.union1d(edges, [energy]))

    def grid(self, first: int) -> Grid:
        """Put the levels in the form that kernels take.

        Args:
            first: The level of the tables' first row.

        Returns:
            Their grid.
        """
        return Grid(self.origin, 1 / self.width, first, self.edges, self._zero, self._guide)

    @cached_property
    def _guide(self) -> Guide | None:
        if self.edges is None:
            return None
        widths = np.diff(self.edges)
        usual = np.flatnonzero(np.isfinite(widths) & (widths <= GUIDED_UP_TO * np.median(widths)))
        low, high = self.edges[[usual[0], usual[-1] + 1]] if len(usual) else (0.0, 1.0)
        scale = GUIDE_CELLS / (high - low)
        cells = np.clip((self.edges[1:-1] - low) * scale, 0, GUIDE_CELLS - 1).astype(int)
        bins = np.searchsorted(cells, np.arange(GUIDE_CELLS + 1)).astype(np.int32)
        return Guide(float(low), float(scale), bins)


# Numba drops the other branch of `edges is None` only where `edges` is an argument. So each function for
# kernels passes it on to a private one.


@inline
def level_of(energy: float, grid: Grid) -> int:
    """Find the level that holds an energy, as `Levels.index` does.

    Args:
        energy: A raw energy.
        grid: The levels.

    Returns:
        The level's number. Its row in the tables is that minus `grid.first`.
    """
    return _level(energy, grid, grid.edges, grid.guide)


@inline
def _level(energy: float, grid: Grid, edges: np.ndarray | None, guide: Guide | None) -> int:
    if edges is None or guide is None:
        return I64(np.floor((energy - grid.origin) * grid.scale + 0.5))
    position = min((energy - guide.low) * guide.scale, GUIDE_CELLS - 1.0)
    cell = I64(position) if position > 0 else 0
    lowest, highest = I64(guide.bins[U(cell)]), I64(guide.bins[U(cell + 1)])
    return last_at_most(edges, lowest, highest - lowest + 1, energy) - grid.zero


@inline
def width_of(level: int, grid: Grid) -> float:
    """Give the width of a level, as `Levels.widths` does.

    Args:
        level: Its number.
        grid: The levels.

    Returns:
        The distance between its edges.
    """
    return _width(level, grid, grid.edges)


@inline
def _width(level: int, grid: Grid, edges: np.ndarray | None) -> float:
    if edges is None:
        return 1 / grid.scale
    return edges[U(level + grid.zero + 1)] - edges[U(level + grid.zero)]


@inline
def height_of(level: int, grid: Grid) -> float:
    """Give the middle of a level on the scale that weights use, as `Levels.heights` does.

    Args:
        level: Its number.
        grid: The levels.

    Returns:
        (centre − origin) / width.
    """
    return _height(level, grid, grid.edges)


@inline
def _height(level: int, grid: Grid, edges: np.ndarray | None) -> float:
    if edges is None:
        return level
    return (edges[U(level + grid.zero)] + _width(level, grid, edges) / 2 - grid.origin) * grid.scale


@inline
def position_in(level: int, energy: float, grid: Grid) -> float:
    """Tell where an energy lies within its bin.

    Args:
        level: The bin's number.
        energy: A raw energy in it.
        grid: The levels.

    Returns:
        The position x, from −1/2 at the lower edge to 1/2 at the upper.
    """
    return _position(level, energy, grid, grid.edges)


@inline
def _position(level: int, energy: float, grid: Grid, edges: np.ndarray | None) -> float:
    if edges is None:
        return (energy - grid.origin) * grid.scale - level
    return (energy - edges[U(level + grid.zero)]) / _width(level, grid, edges) - 0.5


@inline
def jump_of(binned: bool, energy: float, change: float, level: int, grid: Grid) -> int:
    """Tell how far a move leads.

    Args:
        binned: `Levels.binned`, as a constant that the compiler knows. Without bins the jump is ΔE itself.
        energy: The raw energy before the move.
        change: The move's ΔE.
        level: The level before the move.
        grid: The levels.

    Returns:
        The number of levels up, which is negative for a move down.
    """
    return level_of(energy + change, grid) - level if binned else I64(change)
