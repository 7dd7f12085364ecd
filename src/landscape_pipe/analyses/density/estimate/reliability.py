"""The checks that a level must pass, for long walkers and for populations.

Each sampler's function returns two masks over the levels. Where the first fails, all levels further from
T = ∞ are spoilt too. The second concerns each level alone.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import fdtri

from landscape_pipe.analyses.density.estimate.sample import Sample

if TYPE_CHECKING:
    from landscape_pipe.analyses.density.estimate.ln_g import Estimate

# Walkers must have got as far as a level this often, in all and each on average.
ARRIVALS, ARRIVALS_PER_WALKER = 20, 4
BLOCKS = 6  # in which a level must have been visited
FALSE_ALARM = 2e-3  # chance that sound walkers or periods are found to disagree at some level

CARRIERS = 5.0  # the effective number of blocks that must carry a level's weight
SHORTEST_SHARE = 0.25  # of the effort, whose populations are compared with the others
LARGEST_LAG = 1.5  # by which ln Z of the shortest populations may differ from that of the others


def arrivals_needed(sample: Sample) -> float:
    """At each level."""
    return max(ARRIVALS, ARRIVALS_PER_WALKER * float(sample.extras.get("walkers", 0)))


def of_walkers(estimate: "Estimate") -> tuple[np.ndarray, np.ndarray]:
    """Walkers arrived often, they agree, and enough blocks saw the level."""
    sample, present = estimate.sample, estimate.weights > 0
    covered = present.sum(axis=0) >= min(BLOCKS, max(len(present), 3))
    if sample.extras["local"]:
        by_chain = present.reshape(-1, sample.chains, present.shape[1]).any(axis=0)
        covered &= by_chain.all(axis=0) & (sample.chains > 1)
    return (estimate.arrivals >= arrivals_needed(sample)) & ~_disagreement(estimate), covered


def _disagreement(estimate: "Estimate") -> np.ndarray:
    """Where chains, or the early and the late half, differ by more than blocks scatter otherwise."""
    chains, levels = estimate.sample.chains, len(estimate.levels)
    periods = len(estimate.shares) // chains
    if periods < 4:
        return np.zeros(levels, bool)
    shares = estimate.shares.reshape(periods, chains, 1)
    pulls = (estimate.ln_g - estimate.solved.without).reshape(periods, chains, -1)
    halves = [(pulls[part], shares[part]) for part in (slice(periods // 2), slice(periods // 2, None))]
    by_chain = np.sum(pulls.sum(axis=0) ** 2 / shares.sum(axis=0), axis=0)
    by_half = sum(pull.sum(axis=(0, 1)) ** 2 / share.sum() for pull, share in halves)
    freedom = periods * chains - chains - 1
    scatter = np.maximum(np.sum(pulls**2 / shares, axis=(0, 1)) - by_chain - by_half, 1e-24) / freedom
    limits = fdtri([max(chains - 1, 1), 1], freedom, 1 - FALSE_ALARM / levels)
    # A level that few blocks have seen scatters in no Gaussian way, and is judged by that alone.
    common = estimate.visits > 0.05 * np.median(estimate.visits)
    return common & ((by_chain / max(chains - 1, 1) > limits[0] * scatter) | (by_half > limits[1] * scatter))


def families(weights: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The effective number of independent ancestors at each level, from each block's weight and number."""
    shares = weights / weights.sum(axis=0)
    return 1 / np.sum(shares**2 / np.maximum(own, 1), axis=0)


def of_populations(estimate: "Estimate") -> tuple[np.ndarray, np.ndarray]:
    """Many blocks carry the weight, many families survive, and short and long anneals agree on Z."""
    sample, weights, samples = estimate.sample, estimate.weights, estimate.by_block("samples")
    carried = (families(weights, np.ones(1)) >= CARRIERS) & (estimate.arrivals >= ARRIVALS)
    # A level that few walkers saw, such as a bin that the spectrum only grazes, is judged by that alone.
    common = estimate.visits > 0.02 * np.median(estimate.visits)
    low, high = sample.extras["first_order"]
    sound = (carried & (np.abs(lag(weights, samples, sample.extras["effort"])) <= LARGEST_LAG)) | ~common
    return sound & (low < estimate.levels) & (estimate.levels < high), carried


def lag(weights: np.ndarray, samples: np.ndarray, efforts: np.ndarray) -> np.ndarray:
    """At each level, ln Z of the shortest anneals less that of the others. Z is the walkers' mean weight."""
    order = np.argsort(efforts, kind="stable")
    weights, samples = weights[order], samples[order]
    short = samples.cumsum(axis=0) - samples / 2 < SHORTEST_SHARE * samples.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        z_short, z_long = (
            (weights * own).sum(axis=0) / (samples * own).sum(axis=0) for own in (short, ~short)
        )
        return np.nan_to_num(np.log(z_short / z_long))
