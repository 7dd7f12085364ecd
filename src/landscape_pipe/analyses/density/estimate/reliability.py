"""The checks that a level of ln g must pass before it is called reliable.

An error bar shows only the scatter among the states that walkers have found. These checks look for signs that
they have not found enough. Their thresholds are in `statistics.thresholds`.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import fdtri

from landscape_pipe.analyses.density.estimate.blocks import BlockTables
from landscape_pipe.analyses.density.estimate.sample import ENUMERATION, POPULATION, Sample, Solved
from landscape_pipe.statistics import thresholds
from landscape_pipe.statistics.effective_sizes import effective_blocks, effective_families

LEAST_SCATTER = 1e-24  # blocks that agree to within rounding must not make rounding look significant


class Checks(NamedTuple):
    """Which levels pass the checks of their sampler."""

    equilibrated: np.ndarray
    """Where this fails, all levels further from T = ∞ are spoilt too."""
    covered: np.ndarray
    """Whether enough blocks saw the level to give it an error bar. This concerns each level alone."""


def reliable_levels(
    tables: BlockTables, solved: Solved, ln_g_err: np.ndarray, unsolved: np.ndarray
) -> np.ndarray:
    """Find the levels that pass their sampler's checks, as do all levels between them and T = ∞.

    Args:
        tables: What each block has counted.
        solved: ln g with its replicas.
        ln_g_err: The error of ln g.
        unsolved: The levels that are known to exist, but have no ln g.

    Returns:
        A mask over the solved levels.
    """
    sampler = tables.sample.sampler
    if sampler == ENUMERATION or (len(solved.levels) == 1 and not len(unsolved)):
        return np.ones(len(solved.levels), bool)
    checks = _check_populations(tables, solved) if sampler == POPULATION else _check_walkers(tables, solved)
    sound = checks.equilibrated & ~np.array(solved.doubted)
    # ln g is built up outwards from its anchor, or from T = ∞ at level 0. A fault spoils all levels beyond.
    middle = _place_of_anchor(solved)
    sound[middle::-1] = np.logical_and.accumulate(sound[middle::-1])
    sound[middle:] = np.logical_and.accumulate(sound[middle:])
    sound &= checks.covered
    is_normalised = solved.anchor is not None or _can_be_normalised(solved, sound, unsolved)
    return sound & (ln_g_err <= thresholds.LARGEST_ERROR) & is_normalised


def visits_needed(sample: Sample) -> float:
    """Say how many independent visits a level needs.

    Args:
        sample: What was counted.

    Returns:
        A number of families for populations, and of arrivals for long walkers.
    """
    if sample.sampler == POPULATION:
        return thresholds.FAMILIES
    return max(thresholds.ARRIVALS, thresholds.ARRIVALS_PER_WALKER * float(sample.extras.get("walkers", 0)))


def _place_of_anchor(solved: Solved) -> int:
    return int(np.abs(solved.levels - (solved.anchor or 0)).argmin())


def _can_be_normalised(solved: Solved, sound: np.ndarray, unsolved: np.ndarray) -> bool:
    """Whether the sound levels hold nearly all states, as they must if Σ g is to fix the constant in ln g."""
    states = np.exp(solved.ln_g - solved.ln_g.max())
    # Unsolved levels beyond an end are taken to hold as many states as the last solved level there.
    beyond = 0.0
    if (unsolved < solved.levels[0]).any():
        beyond += states[0]
    if (unsolved > solved.levels[-1]).any():
        beyond += states[-1]
    return bool(states[~sound].sum() + beyond < thresholds.LOST_STATES * states.sum())


def _check_walkers(tables: BlockTables, solved: Solved) -> Checks:
    """Long walkers must have arrived often and must agree, and enough blocks must have seen the level."""
    sample = tables.sample
    visited = tables.proposals > 0
    blocks, levels = visited.shape
    covered = visited.sum(axis=0) >= min(thresholds.BLOCKS, max(blocks, thresholds.FEWEST_BLOCKS))
    if sample.extras["local"]:  # walkers that stay in their windows are checked only by the other chains
        by_chain = visited.reshape(-1, sample.chains, levels).any(axis=0)
        covered &= by_chain.all(axis=0) & (sample.chains > 1)
    arrived = tables.arrivals() >= visits_needed(sample)
    return Checks(arrived & ~_disagreement(tables, solved), covered)


def _disagreement(tables: BlockTables, solved: Solved) -> np.ndarray:
    """Find the levels where the chains, or the early and the late half, differ by more than blocks scatter.

    This is a two-way analysis of variance of each block's pull on ln g. The sum of squares is split into a
    part between chains, a part between halves, and a rest. Fisher's F test holds each part against the rest.
    """
    chains = tables.sample.chains
    levels = len(solved.levels)
    periods = len(tables.shares) // chains
    if periods < thresholds.DISAGREEMENT_PERIODS:
        return np.zeros(levels, bool)
    shares = tables.shares.reshape(periods, chains, 1)
    pulls = (solved.ln_g - solved.without).reshape(periods, chains, levels)

    halves = slice(periods // 2), slice(periods // 2, None)
    between_halves = sum(pulls[half].sum(axis=(0, 1)) ** 2 / shares[half].sum() for half in halves)
    between_chains = np.sum(pulls.sum(axis=0) ** 2 / shares.sum(axis=0), axis=0)
    rest = np.sum(pulls**2 / shares, axis=(0, 1)) - between_chains - between_halves

    chain_freedom = max(chains - 1, 1)
    rest_freedom = periods * chains - chains - 1
    scatter = np.maximum(rest, LEAST_SCATTER) / rest_freedom
    confidence = 1 - thresholds.DISAGREEMENT_FALSE_ALARM / levels
    chains_differ = between_chains / chain_freedom > fdtri(chain_freedom, rest_freedom, confidence) * scatter
    halves_differ = between_halves > fdtri(1, rest_freedom, confidence) * scatter
    common = tables.visits > thresholds.RARE_FOR_WALKERS * np.median(tables.visits)
    return common & (chains_differ | halves_differ)


class _Evidence(NamedTuple):
    """Which levels pass the checks of populations."""

    is_diverse: np.ndarray
    is_carried: np.ndarray
    is_sound: np.ndarray
    """Both, and short and long anneals agree."""


def _evidence(
    weights: np.ndarray, samples: np.ndarray, families: np.ndarray, effort: np.ndarray
) -> _Evidence:
    is_diverse = effective_families(weights, families) >= thresholds.FAMILIES
    is_carried = effective_blocks(weights) >= thresholds.CARRIERS
    keeps_up = np.abs(lag(weights, samples, effort)) <= thresholds.LARGEST_LAG
    return _Evidence(is_diverse, is_carried, is_diverse & is_carried & keeps_up)


def _check_populations(tables: BlockTables, solved: Solved) -> Checks:
    """Many blocks must carry the weight, many families survive, and short and long anneals agree on Z.

    Where bins are finer than a move, some of them hold few energies and so few walkers. That says nothing of
    the population as a whole. So a level may also pass together with those within one move beyond it.
    """
    extras = tables.sample.extras
    weights, samples, families = tables.proposals, tables.by_block("samples"), tables.by_block("arrivals")

    pool = _pooling(tables, solved)
    pooled_weights = weights @ pool
    pooled_families = (weights * families) @ pool / np.where(pooled_weights > 0, pooled_weights, 1)
    alone = _evidence(weights, samples, families, extras["effort"])
    pooled = _evidence(pooled_weights, samples @ pool, pooled_families, extras["effort"])

    common = tables.visits > thresholds.RARE_FOR_POPULATIONS * np.median(tables.visits)
    sound = alone.is_sound | pooled.is_sound | ~common
    covered = alone.is_carried & (alone.is_diverse | pooled.is_diverse)
    low, high = extras["first_order"]  # the levels of transitions that no anneal can cross
    return Checks(sound & (low < tables.levels) & (tables.levels < high), covered)


def _pooling(tables: BlockTables, solved: Solved) -> sparse.csr_array:
    """A matrix whose column for a level adds it up with those beyond it, within the typical jump."""
    reach = tables.sample.total.typical_jump
    levels = solved.levels
    places = np.arange(len(levels))
    is_below_anchor = places < _place_of_anchor(solved)
    first = np.where(is_below_anchor, np.searchsorted(levels, levels - reach), places)
    stop = np.where(is_below_anchor, places + 1, np.searchsorted(levels, levels + reach, "right"))
    members = np.concatenate(list(map(np.arange, first, stop)))
    starts = np.append(0, np.cumsum(stop - first))
    return sparse.csr_array((np.ones(len(members)), members, starts)).T


def lag(weights: np.ndarray, samples: np.ndarray, efforts: np.ndarray) -> np.ndarray:
    """Measure how far the shortest anneals lag behind the others.

    The mean weight of the walkers at a level is an estimate of Z. It is unbiased, but an anneal that is too
    fast nearly always falls short of it, and makes up for that only by rare, huge weights.

    Args:
        weights: The summed weight of the walkers, over (block, level).
        samples: Their number, over (block, level).
        efforts: The length of each block's anneals.

    Returns:
        At each level, ln Z of the shortest anneals less that of the others; 0 if either group is empty.
    """
    order = np.argsort(efforts, kind="stable")
    weights, samples = weights[order], samples[order]
    short = samples.cumsum(axis=0) - samples / 2 < thresholds.SHORTEST_SHARE * samples.sum(axis=0)

    def mean_weight(chosen: np.ndarray) -> np.ndarray:
        return weights.sum(axis=0, where=chosen) / samples.sum(axis=0, where=chosen)

    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nan_to_num(np.log(mean_weight(short) / mean_weight(~short)))
