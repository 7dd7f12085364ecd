"""The size of the count matrix Q̃, which limits how fine bins can be.

A move changes the energy by at most the largest step, so Q̃ is a band matrix. With levels of width w it has
(range of energies / w) rows, each of (2 · largest step / w) cells.
"""

from landscape_pipe.kernels.primitives.levels import Levels
from landscape_pipe.sampling.probe import Scales

# The most cells that a choice of levels should need.
EVEN_CELLS = 2e5  # with the default bins of equal width
EXACT_CELLS = 1e6  # with one level for each energy
UNEVEN_CELLS = 2e6  # with bins of growing width
CONTINUUM_CELLS = 8e6  # with the bins of a continuous spectrum


def cells_at_unit_width(scales: Scales) -> float:
    """Estimate the size of Q̃ for levels of width 1.

    Args:
        scales: From the probe of the instance.

    Returns:
        The number of cells. Levels of width w need 1 / w² times as many.
    """
    return (scales.highest - scales.lowest) * 2 * scales.largest_step


def cells(levels: Levels, scales: Scales) -> float:
    """Estimate the size of Q̃.

    Args:
        levels: In raw units.
        scales: From the probe of the instance.

    Returns:
        The number of cells.
    """
    if not levels.uneven:
        return cells_at_unit_width(scales) / levels.width**2
    rows = levels.index(scales.highest) - levels.index(scales.lowest) + 1
    return 2.0 * rows * levels.band(scales.largest_step, scales.lowest, scales.highest)


def coarsening(excess: float) -> float:
    """Choose by how much to widen bins that need too many cells.

    Args:
        excess: Their cells over the most allowed.

    Returns:
        A factor for all widths. It is at least 1.1, so that a few tries are enough.
    """
    return max(1.1, excess**0.5)
