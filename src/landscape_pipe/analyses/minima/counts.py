"""From the minima that populations have met to their number at each level, with errors."""

import numpy as np

from landscape_pipe.analyses.minima.anneal import MinimaAnneal
from landscape_pipe.core.schema import Row
from landscape_pipe.kernels.primitives.levels import Levels
from landscape_pipe.problems.base import Problem
from landscape_pipe.statistics import thresholds
from landscape_pipe.statistics.effective_sizes import effective_blocks
from landscape_pipe.statistics.jackknife import Jackknife

MOST_LEVELS, BINS = 2000, 64  # exact ones; and else about so many even bins
NONE_MET = "the populations met too few minima; raise max_proposals"


def levels_of(problem: Problem, populations: list[MinimaAnneal], width: float | None) -> Levels:
    """Weights come from each minimum's own energy, so bins may be laid afterwards, at any width."""
    energies = np.concatenate([own.energies for own in populations])
    low, span = float(energies.min()), float(np.ptp(energies))
    if problem.discrete and (width / problem.unit <= 1 if width else span <= MOST_LEVELS):
        return Levels(low, 1.0, False)
    width = width / problem.unit if width else max(span / BINS, 1e-9 * abs(low), 1e-300)
    width = float(np.ceil(width)) if problem.discrete else width
    return Levels(low + width / 2 - (0.5 if problem.discrete else width / 1024), width, True)


def summarise(
    problem: Problem, populations: list[MinimaAnneal], efforts: list[int], width: float | None
) -> Row:
    """A population counts in proportion to its effort."""
    if not any(len(own.energies) for own in populations):
        empty = dict.fromkeys(("energy", "bin_low", "bin_high", "ln_g", "ln_g_err", "reliable"), np.zeros(0))
        return {"ln_minima": np.nan, "ln_minima_err": np.nan, "reason": NONE_MET, **empty}
    bins, shares = levels_of(problem, populations, width), np.array(efforts) / sum(efforts)
    energies, weights = (
        np.concatenate([getattr(own, k) for own in populations]) for k in ("energies", "weights")
    )
    whose = np.repeat(np.arange(len(efforts)), [len(own.energies) for own in populations])
    levels, where = np.unique(np.floor((energies - bins.origin) / bins.width + 0.5), return_inverse=True)
    peaks, table = np.full(len(levels), -np.inf), np.zeros((len(efforts), len(levels)))
    np.maximum.at(peaks, where, weights)
    np.add.at(table, (whose, where), scaled := np.exp(weights - peaks[where]) * shares[whose])
    energy = (
        np.bincount(where, scaled * energies) / table.sum(axis=0) if bins.binned else bins.centres(levels)
    )

    table = np.column_stack([table, table @ np.exp(peaks - peaks.max())])  # the last column is the total
    whole, offsets = table.sum(axis=0), np.append(peaks, peaks.max()) + problem.space.ln_states
    without = np.maximum(whole - table, 1e-9 * whole) / (1 - shares[:, None])
    error = Jackknife("heavy-tailed").error(np.log(whole), np.log(without))
    sound = (effective_blocks(table) >= thresholds.CARRIERS) & (error <= thresholds.LARGEST_ERROR)
    value, error = np.where(sound, [np.log(whole) + offsets, error], np.nan)
    physical = bins.scaled(problem.unit, problem.offset)
    low, high = physical.bounds(levels) if bins.binned else [physical.centres(levels)] * 2
    return {
        "ln_minima": value[-1],
        "ln_minima_err": error[-1],
        "reason": "" if sound[-1] else NONE_MET,
        "energy": problem.offset + problem.unit * energy,
        "bin_low": low,
        "bin_high": high,
        "ln_g": value[:-1],
        "ln_g_err": error[:-1],
        "reliable": sound[:-1],
    }


def is_enough(row: Row, target: float) -> bool:
    """Whether the total is precise, and all levels are reliable from the lowest to the most crowded."""
    ln_g = np.asarray(row["ln_g"])
    if not np.asarray(row["ln_minima_err"]) <= target or np.isnan(ln_g).all():
        return False
    return bool(np.asarray(row["reliable"])[: np.nanargmax(ln_g) + 1].all())
