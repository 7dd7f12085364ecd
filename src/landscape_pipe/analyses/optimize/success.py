"""The chance to reach the target, the time to solution, and how that grows with the size."""

import numpy as np
from scipy.special import betaincinv

from landscape_pipe.core.identity import generator
from landscape_pipe.core.schema import Row
from landscape_pipe.statistics.errors import widening

CONFIDENCE = 0.99
RESAMPLES = 400
AT_AN_END = "the best length is at an end of the list, so the time is an upper limit and gives no scaling"
UNSOLVED = "at every length, half of the instances or more have no time to solution"


def chances(hits: np.ndarray, runs: int) -> np.ndarray:
    """The share, and its lower and upper 95% limits (Clopper and Pearson 1934), along a new first axis."""
    low, high = betaincinv(hits, runs - hits + 1, 0.025), betaincinv(hits + 1, runs - hits, 0.975)
    return np.array([hits / runs, np.nan_to_num(low, nan=0), np.nan_to_num(high, nan=1)])


def times(chance: np.ndarray, effort: np.ndarray) -> np.ndarray:
    """The proposals that repeated runs need to succeed once with `CONFIDENCE`; NaN for no chance."""
    with np.errstate(divide="ignore"):
        return np.where(chance > 0, effort * np.maximum(np.log1p(-CONFIDENCE) / np.log1p(-chance), 1), np.nan)


def scaling(
    chance: np.ndarray,
    effort: np.ndarray,
    runs: int,
    system_index: np.ndarray,
    variables: np.ndarray,
    lengths: np.ndarray,
) -> Row:
    """The median time of each system at its best length, and the slope of its logarithm against N.

    `chance` and `effort` are over (instance, method, length). At any other length the slope would be too
    small or too large (Rønnow et al. 2014), so it is withheld unless the list has the best length of every
    size within it. Errors are from resampling the instances, and each one's successes.
    """
    groups = [np.flatnonzero(system_index == k) for k in np.unique(system_index)]
    rng, sizes, hits = (
        generator("scaling"),
        variables[[own[0] for own in groups]],
        np.nan_to_num(chance) * runs,
    )

    def median(chance: np.ndarray, effort: np.ndarray) -> np.ndarray:
        return np.median(np.nan_to_num(times(chance, effort), nan=np.inf), axis=0)

    def resampled(group: np.ndarray) -> np.ndarray:
        own = rng.choice(group, len(group))
        return median(rng.beta(hits[own] + 0.5, runs - hits[own] + 0.5) * (hits[own] > 0), effort[own]).min(
            axis=-1
        )

    medians = np.array([median(chance[own], effort[own]) for own in groups])
    drawn = [[resampled(own) for own in groups] for _ in range(RESAMPLES)]
    picks = [[rng.choice(group, len(group)) for group in groups] for _ in range(RESAMPLES)]
    by_instance = [[median(chance[pick], effort[pick]).min(axis=-1) for pick in draw] for draw in picks]
    best, time = medians.argmin(axis=-1), medians.min(axis=-1)
    several, solved = np.array([[len(own) > 1] for own in groups]), np.isfinite(time)
    counts = np.array([len(group) for group in groups])
    with np.errstate(invalid="ignore", divide="ignore"):
        factors = np.array([[widening(count)] for count in counts])
        time_error = _error(np.array(drawn), np.array(by_instance), factors)
        row: Row = {
            "median_time_to_solution": np.where(solved, time, np.nan),
            "median_time_to_solution_err": np.where(several & solved, time_error, np.nan),
            "best_sweeps": np.where(solved, lengths[best], np.nan),
            "scaling_reason": np.where(solved, np.where(best % (len(lengths) - 1), "", AT_AN_END), UNSOLVED),
        }
        if len(set(sizes)) > 1:
            weights = (sizes - sizes.mean()) / np.sum((sizes - sizes.mean()) ** 2)
            slopes, slopes_by_instance = np.einsum("s,krsm->krm", weights, np.log([drawn, by_instance]))
            known = (np.asarray(row["scaling_reason"]) == "").all(axis=0)
            row["scaling_rate"] = np.where(known, weights @ np.log(time), np.nan)
            # The degrees of freedom of a weighted sum (Satterthwaite 1946), if all sizes scatter alike.
            variances = weights**2 / counts
            freedom = variances.sum() ** 2 / np.sum(variances**2 / (counts - 1))
            rate_error = _error(slopes, slopes_by_instance, widening(freedom + 1))
            row["scaling_rate_err"] = np.where(known & several.all(), rate_error, np.nan)
    return row


def _error(drawn: np.ndarray, by_instance: np.ndarray, factor: np.ndarray | float) -> np.ndarray:
    """The spread of the draws. The part that is due to the few instances is widened by Student's `factor`."""
    return np.sqrt(_spread(drawn) ** 2 + (factor**2 - 1) * _spread(by_instance) ** 2)


def _spread(drawn: np.ndarray) -> np.ndarray:
    """Half of the central 68%, which a few infinite draws do not spoil."""
    return (
        np.ptp(
            np.quantile(np.nan_to_num(drawn, nan=np.inf, posinf=np.inf), [0.16, 0.84], 0, method="nearest"),
            axis=0,
        )
        / 2
    )
