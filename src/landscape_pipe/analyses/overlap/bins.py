"""The bins of P(q) and P(m), and the quantities that follow from them.

Up to 256 spins, each possible value has a bin of its own.
"""

import numpy as np

from landscape_pipe.core.schema import Row

MOST_BINS = 257
WEIGHT, SQUARED, FOURTH, FIRST_BIN = range(4)
"""All that is measured at one temperature is kept in one vector, so that it is summed and weighted at once.
These are its places: a 1, which sums to the weight; ⟨q²⟩; ⟨q⁴⟩; the bins of q, and then those of m."""


def _binned(by_value: np.ndarray) -> np.ndarray:
    """Sum the N + 1 values from −1 to 1 in groups, which lie as evenly about 0 as they can."""
    values = len(by_value)
    group = -(-values // MOST_BINS)
    overhang = -values % group // 2
    return np.add.reduceat(by_value, np.maximum(np.arange(-overhang, values, group), 0))


def centres(spins: int) -> np.ndarray:
    """Find the value that each bin stands for.

    Args:
        spins: Their number, N.

    Returns:
        The mean of the values of q or m in each bin.
    """
    return _binned(np.linspace(-1, 1, spins + 1)) / _binned(np.ones(spins + 1))


def measurements(overlaps: np.ndarray, magnetisations: np.ndarray) -> np.ndarray:
    """Make the vector of all that is measured at one temperature.

    Args:
        overlaps: The probability of each of the N + 1 values of q.
        magnetisations: The same for m.

    Returns:
        The vector, with the places `WEIGHT` to `FIRST_BIN`.
    """
    squares = np.linspace(-1, 1, len(overlaps)) ** 2
    moments = [1, overlaps @ squares, overlaps @ squares**2]
    return np.concatenate([moments, _binned(overlaps), _binned(magnetisations)])


def variables(values: np.ndarray, errors: np.ndarray, spins: int) -> Row:
    """Name the measurements as the stores do.

    Args:
        values: A vector of `measurements` for each temperature.
        errors: Their errors.
        spins: N.

    Returns:
        The variables of one instance and method.
    """
    end_of_overlaps = FIRST_BIN + len(centres(spins))
    places: dict[str, int | slice] = {
        "overlap_squared": SQUARED,
        "overlap_fourth": FOURTH,
        "overlap_distribution": slice(FIRST_BIN, end_of_overlaps),
        "magnetisation_distribution": slice(end_of_overlaps, None),
    }
    row: Row = {"overlap": centres(spins), "magnetisation": centres(spins)}
    for name, place in places.items():
        row |= {name: values[:, place], f"{name}_err": errors[:, place]}
    return row
