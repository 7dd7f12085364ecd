"""The two passes of Gehring et al.: τ against 1/T for each size, then the results against 1/N."""

import math

import numpy as np

from landscape_pipe.statistics.jackknife import Jackknife

SLOWDOWN = 4 / 3  # of τ over the temperatures that are fitted by default; see `slowdown_cutoff`
VARIATION = 2**0.5  # the factor by which the cutoff is raised and lowered; one step of the paper's grid
COLD_SLOWDOWN = 4.0  # of the slow mode over the temperatures that give its barrier


def slowdown_cutoff(temperatures: np.ndarray, tau: np.ndarray) -> float:
    """The first of the falling `temperatures` at which τ is `SLOWDOWN` times its first value, or ends.

    The Arrhenius plot is curved, so a line through it misses τ(∞) by an amount that grows as the square
    of the range of ln τ. On the paper's most curved plots, those of the spin glass and the bipartition,
    that is over 2% for a slowdown of 3. For 4/3 it is below the statistical error of default runs.

    Args:
        temperatures: In falling order.
        tau: At each of them; NaN where it is withheld.

    Returns:
        The cutoff, interpolated in 1/T between two temperatures; NaN if no τ is given.
    """
    first = int(np.isfinite(tau).argmax())
    beta, rise = 1 / temperatures[first:], np.log(tau[first:] / tau[first] / SLOWDOWN)
    last = int(np.logical_and.accumulate(rise <= 0).sum()) - 1
    if last < 0:
        return math.nan
    if last + 1 == len(rise) or np.isnan(rise[last + 1]):
        return float(temperatures[first + last])
    return 1 / float(np.interp(0, rise[last : last + 2], beta[last : last + 2]))


def scatter_cutoff(temperatures: np.ndarray, relative_spread: np.ndarray, r_squared: np.ndarray) -> float:
    """The paper's rule: go down while r² > 0.99 and the spread of τ over runs stays in proportion to τ.

    It does not say what rise is too much. Here it is twice the median at the four hottest temperatures.
    """
    kept = np.logical_and.accumulate(
        (relative_spread <= 2 * np.median(relative_spread[:4])) & (r_squared > 0.99)
    )
    return float(temperatures[kept][-1]) if kept.any() else math.nan


def window(temperatures: np.ndarray, tau: np.ndarray, cutoff: float, smooth: bool) -> np.ndarray:
    """The weight of each of the falling `temperatures` in the fit: 1 down to the cutoff, and else 0.

    If `smooth`, the next point enters as the cutoff nears it, so that the fit does not jump.
    """
    known, beta = np.isfinite(tau), 1 / temperatures
    weights = 1.0 * (known & (temperatures >= cutoff * (1 - 1e-9)))
    if smooth and weights.any() and (k := np.flatnonzero(weights)[-1] + 1) < len(tau) and known[k]:
        weights[k] = np.clip((1 / cutoff - beta[k - 1]) / (beta[k] - beta[k - 1]), 0, 1) ** 2
    return weights


def line(x: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The 2 × n matrix that takes values at `x` to the intercept and slope of their least-squares line."""
    share = np.full(len(x), 1 / len(x)) if weights is None else weights / weights.sum()
    slope = share * (x - share @ x) / (share @ (x - share @ x) ** 2)
    return np.array([share - slope * (share @ x), slope])


def first_pass(
    temperatures: np.ndarray, taus: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(prefactor, barrier) of τ = prefactor · exp(barrier / T), and their statistical errors.

    `taus` is over (independent sample, temperature). A jackknife over samples allows for an instance
    being slow at all temperatures alike.
    """
    if np.count_nonzero(used := weights > 0) < 2:
        return np.full(2, np.nan), np.full(2, np.nan)
    matrix, taus, count = line(1 / temperatures[used], weights[used]), taus[:, used], len(taus)

    def fit(tau: np.ndarray) -> np.ndarray:
        intercept, slope = matrix @ np.log(tau).T
        return np.array([np.exp(intercept), slope])

    if count < 2:
        return fit(taus[0]), np.full(2, np.nan)
    without = fit((taus.sum(axis=0) - taus) / (count - 1))
    value = fit(taus.mean(axis=0))
    return value, Jackknife("equal").error(value, without.T)


def varied(temperatures: np.ndarray, taus: np.ndarray, cutoff: float) -> np.ndarray:
    """(prefactor, barrier) under a higher and a lower cutoff (their section 3.2), or NaN."""
    tau = taus.mean(axis=0)
    windows = (window(temperatures, tau, cutoff * factor, True) for factor in (VARIATION, 1 / VARIATION))
    return np.array([first_pass(temperatures, taus, weights)[0] for weights in windows])


def with_variation(value: np.ndarray, error: np.ndarray, others: np.ndarray) -> np.ndarray:
    """As in the paper, the larger of the error and the change under the `varied` cutoffs."""
    return np.maximum(error, np.nan_to_num(np.abs(others - value)).max(axis=0))


def second_pass(sizes: np.ndarray, values: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(a, b) of value = a + b / N, and errors: those propagated or those from the scatter, if larger."""
    matrix = line(1 / sizes)
    fitted = matrix @ values
    scatter = np.sum((values - fitted[0] - fitted[1] / sizes) ** 2) / (len(sizes) - 2)
    return fitted, np.sqrt(np.maximum(matrix**2 @ errors**2, scatter * np.sum(matrix**2, axis=1)))


def cold_slope(temperatures: np.ndarray, tau: np.ndarray, errors: np.ndarray) -> tuple[float, float]:
    """Of ln τ against 1/T at the coldest of the falling `temperatures` that have a τ, and its error.

    The slope still changes towards T = 0, so the error includes half its change from the next warmer points.
    """
    known = np.isfinite(tau)
    beta, ln_tau, relative = 1 / temperatures[known], np.log(tau[known]), errors[known] / tau[known]
    if len(beta) < 2:
        return math.nan, math.nan
    first = int(np.flatnonzero(ln_tau[:-1] < ln_tau[-1] - math.log(COLD_SLOWDOWN)).max(initial=0))
    weights, warmer = line(beta[first:])[1], slice(max(first - 1, 0), -1)
    slope = float(weights @ ln_tau[first:])
    change = line(beta[warmer])[1] @ ln_tau[warmer] - slope if len(beta[warmer]) > 1 else 0.0
    return slope, math.hypot(np.linalg.norm(weights * relative[first:]), change / 2)
