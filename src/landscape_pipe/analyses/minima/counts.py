"""From the minima that populations have met to their number at each level, with errors.

Each minimum that a population meets has a weight. The sum of the weights at a level is an unbiased estimate
of the share of all states that are minima there. Populations are independent, so their estimates are
averaged, and each is one block of the jackknife.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from landscape_pipe.core.schema import Row
from landscape_pipe.kernels.primitives.levels import Levels
from landscape_pipe.problems.base import Problem
from landscape_pipe.statistics import thresholds
from landscape_pipe.statistics.effective_sizes import effective_blocks
from landscape_pipe.statistics.jackknife import Jackknife, leave_one_out

MOST_LEVELS = 2000  # a discrete spectrum with more is binned
BINS = 64  # about so many even bins are laid by default
EDGE_MARGIN = 1 / 1024  # of a bin, by which the lowest edge lies below the lowest real energy
LEAST_REPLICA = 1e-9  # of a count; it keeps the logarithm finite without the only population that met a level
NONE_MET = "the populations met too few minima; raise max_proposals"


class MetMinima(Protocol):
    """The minima that one population has met."""

    @property
    def energies(self) -> np.ndarray:
        """The raw energy of each."""

    @property
    def weights(self) -> np.ndarray:
        """The logarithm of the share of all states for which each stands."""


def levels_of(problem: Problem, energies: np.ndarray, bin_width: float | None) -> Levels:
    """Choose the levels in which minima are counted.

    No weight depends on the levels, so they can be laid after the run, at any width.

    Args:
        problem: The landscape.
        energies: The raw energies of all minima that were met.
        bin_width: In physical units, or None for the default.

    Returns:
        Exact levels for a discrete spectrum that is narrow enough, and else even bins; in raw units.
    """
    lowest = float(energies.min())
    span = float(np.ptp(energies))
    if bin_width:
        width = bin_width / problem.unit
        fits_exact_levels = width <= 1
    else:
        width = max(span / BINS, 1e-9 * abs(lowest), 1e-300)  # well above rounding, and never 0
        fits_exact_levels = span <= MOST_LEVELS
    if not problem.discrete:
        return Levels(lowest + width / 2 - EDGE_MARGIN * width, width, binned=True)
    if fits_exact_levels:
        return Levels(lowest, 1.0, binned=False)
    width = float(np.ceil(width))
    return Levels(lowest + width / 2 - 0.5, width, binned=True)  # edges lie halfway between whole energies


def summarise(
    problem: Problem, populations: Sequence[MetMinima], efforts: list[int], bin_width: float | None
) -> Row:
    """Estimate the number of minima, in all and at each level.

    Args:
        problem: The landscape.
        populations: What each has met.
        efforts: The work that each has done. A population counts in proportion to it.
        bin_width: In physical units, or None for the default.

    Returns:
        The variables of `minima.zarr` that hold the counts of one instance.
    """
    sizes = [len(population.energies) for population in populations]
    if not any(sizes):
        empty = dict.fromkeys(("energy", "bin_low", "bin_high", "ln_g", "ln_g_err", "reliable"), np.zeros(0))
        return {"ln_minima": np.nan, "ln_minima_err": np.nan, "reason": NONE_MET, **empty}
    shares = np.array(efforts) / sum(efforts)
    energies = np.concatenate([population.energies for population in populations])
    ln_weights = np.concatenate([population.weights for population in populations])
    population_of = np.repeat(np.arange(len(populations)), sizes)
    bins = levels_of(problem, energies, bin_width)
    levels, level_of = np.unique(np.floor((energies - bins.origin) / bins.width + 0.5), return_inverse=True)

    # Weights span too wide a range for floats, so each level has its largest as its unit.
    ln_units = np.full(len(levels), -np.inf)
    np.maximum.at(ln_units, level_of, ln_weights)
    weights = np.exp(ln_weights - ln_units[level_of]) * shares[population_of]
    by_level = np.zeros((len(populations), len(levels)))
    np.add.at(by_level, (population_of, level_of), weights)

    # The total is estimated like one more level, which comes last.
    totals = by_level @ np.exp(ln_units - ln_units.max())
    ln_counts, errors, reliable = _ln_sums(np.column_stack([by_level, totals]), shares)
    ln_counts += np.append(ln_units, ln_units.max()) + problem.space.ln_states

    physical = bins.scaled(problem.unit, problem.offset)
    if bins.binned:
        mean_energy = np.bincount(level_of, weights * energies) / by_level.sum(axis=0)
        low, high = physical.bounds(levels)
    else:
        mean_energy = bins.centres(levels)
        low = high = physical.centres(levels)
    return {
        "ln_minima": ln_counts[-1],
        "ln_minima_err": errors[-1],
        "reason": "" if reliable[-1] else NONE_MET,
        "energy": problem.offset + problem.unit * mean_energy,
        "bin_low": low,
        "bin_high": high,
        "ln_g": ln_counts[:-1],
        "ln_g_err": errors[:-1],
        "reliable": reliable[:-1],
    }


def _ln_sums(weights: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sum weights over (population, level). Returns ln Σ, its error, and where both are given."""
    whole = weights.sum(axis=0)
    replicas = np.maximum(leave_one_out(weights), LEAST_REPLICA * whole) / (1 - shares[:, None])
    error = Jackknife("heavy-tailed").error(np.log(whole), np.log(replicas))
    reliable = (effective_blocks(weights) >= thresholds.CARRIERS) & (error <= thresholds.LARGEST_ERROR)
    return np.where(reliable, np.log(whole), np.nan), np.where(reliable, error, np.nan), reliable


def is_enough(row: Row, target: float) -> bool:
    """Say whether no more populations are needed.

    Args:
        row: From `summarise`.
        target: The wanted error of `ln_minima`.

    Returns:
        Whether that is met, and all levels are reliable from the lowest to the most crowded.
    """
    ln_g = np.asarray(row["ln_g"])
    if not np.asarray(row["ln_minima_err"]) <= target or np.isnan(ln_g).all():
        return False
    return bool(np.asarray(row["reliable"])[: np.nanargmax(ln_g) + 1].all())
