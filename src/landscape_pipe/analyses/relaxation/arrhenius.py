"""The Arrhenius form of the relaxation time, and its dependence on the size N.

Gehring et al. (2003), section 3.2, fit

    τ / N = (c1 + c2 / N) · exp((c3 + c4 / N) / T)    (their eq. 7)

in two passes. The first is a line through ln τ against 1/T for each size (their eq. 8), which gives a
prefactor and a barrier. The second is a line through prefactor / N, and one through the barrier, against 1/N.

The form holds only at high temperatures, so the first pass ends at a cutoff. Temperatures are in falling
order throughout this file.
"""

import math
from typing import NamedTuple

import numpy as np

from landscape_pipe.statistics.jackknife import Jackknife, leave_one_out

SLOWDOWN = 4 / 3  # of τ over the temperatures that are fitted by default; see `slowdown_cutoff`
VARIATION = 2**0.5  # the factor by which the cutoff is raised and lowered; one step of the paper's grid
COLD_SLOWDOWN = 4.0  # of the slow mode over the temperatures that give its barrier

# The paper's rule for the cutoff; see `scatter_cutoff`.
PAPER_R_SQUARED = 0.99  # that the line through ln R must exceed
HOT_POINTS = 4  # the hottest temperatures, which tell the usual spread of τ
SPREAD_RISE = 2  # over the usual spread, beyond which a temperature counts as low


class Arrhenius(NamedTuple):
    """The parameters of τ = prefactor · exp(barrier / T), or their errors."""

    prefactor: float
    barrier: float


UNKNOWN = Arrhenius(math.nan, math.nan)


def slowdown_cutoff(temperatures: np.ndarray, tau: np.ndarray) -> float:
    """Find the temperature at which τ has grown to `SLOWDOWN` times its first value, or else ends.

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
    beta = 1 / temperatures[first:]
    excess = np.log(tau[first:] / tau[first] / SLOWDOWN)  # crosses 0 at the cutoff
    last = int(np.logical_and.accumulate(excess <= 0).sum()) - 1
    if last < 0:
        return math.nan
    if last + 1 == len(excess) or np.isnan(excess[last + 1]):
        return float(temperatures[first + last])
    around = slice(last, last + 2)
    return 1 / float(np.interp(0, excess[around], beta[around]))


def scatter_cutoff(temperatures: np.ndarray, relative_spread: np.ndarray, r_squared: np.ndarray) -> float:
    """Apply the paper's rule: go down while r² > 0.99 and the spread of τ stays in proportion to τ.

    The paper does not say what rise of the spread is too much. Here it is `SPREAD_RISE` times the median
    at the hottest temperatures.

    Args:
        temperatures: In falling order.
        relative_spread: The spread of τ over runs, divided by τ, at each temperature.
        r_squared: Of the line through ln R at each temperature.

    Returns:
        The last temperature that passes; NaN if even the first fails.
    """
    usual_spread = np.median(relative_spread[:HOT_POINTS])
    passes = (relative_spread <= SPREAD_RISE * usual_spread) & (r_squared > PAPER_R_SQUARED)
    kept = temperatures[np.logical_and.accumulate(passes)]
    return float(kept[-1]) if len(kept) else math.nan


def window(temperatures: np.ndarray, tau: np.ndarray, cutoff: float, smooth: bool) -> np.ndarray:
    """Give each temperature its weight in the first pass.

    Args:
        temperatures: In falling order.
        tau: At each of them; NaN where it is withheld.
        cutoff: The lowest temperature that counts in full.
        smooth: Whether the next point enters by degrees as the cutoff nears it, so that the fit does not
            jump.

    Returns:
        The weights: 1 where τ is known down to the cutoff, and else 0, except for that next point.
    """
    known = np.isfinite(tau)
    inside = known & (temperatures >= cutoff * (1 - 1e-9))  # a cutoff at a point includes it
    weights = inside.astype(float)
    if smooth and inside.any():
        last = np.flatnonzero(inside)[-1]
        if last + 1 < len(tau) and known[last + 1]:
            beta = 1 / temperatures
            share_of_the_way = (1 / cutoff - beta[last]) / (beta[last + 1] - beta[last])
            weights[last + 1] = np.clip(share_of_the_way, 0, 1) ** 2
    return weights


def least_squares(x: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Make the matrix that fits a line to any values y at the points x.

    A fit is linear in y, so the same matrix also propagates the errors of y.

    Args:
        x: The n points.
        weights: Of each point; equal by default.

    Returns:
        A 2 × n matrix, such that `intercept, slope = matrix @ y`.
    """
    share = np.full(len(x), 1 / len(x)) if weights is None else weights / weights.sum()
    mean_x = share @ x
    slope = share * (x - mean_x) / (share @ (x - mean_x) ** 2)
    intercept = share - slope * mean_x
    return np.array([intercept, slope])


def first_pass(
    temperatures: np.ndarray, taus: np.ndarray, weights: np.ndarray
) -> tuple[Arrhenius, Arrhenius]:
    """Fit ln τ = ln prefactor + barrier / T to the mean τ of one system.

    The errors come from a jackknife over the samples, which allows for an instance being slow at all
    temperatures alike.

    Args:
        temperatures: In falling order.
        taus: Over (independent sample, temperature).
        weights: Of each temperature, from `window`.

    Returns:
        The parameters and their statistical errors. The parameters need two temperatures, and the errors
        two samples; otherwise they are NaN.
    """
    used = weights > 0
    if np.count_nonzero(used) < 2:
        return UNKNOWN, UNKNOWN
    matrix = least_squares(1 / temperatures[used], weights[used])
    taus = taus[:, used]

    def fit(tau: np.ndarray) -> np.ndarray:
        intercept, slope = matrix @ np.log(tau).T
        return np.array([np.exp(intercept), slope])

    parameters = fit(taus.mean(axis=0))
    if len(taus) < 2:
        return Arrhenius(*parameters), UNKNOWN
    replicas = fit(leave_one_out(taus) / (len(taus) - 1)).T
    return Arrhenius(*parameters), Arrhenius(*Jackknife("equal").error(parameters, replicas))


def under_varied_cutoffs(temperatures: np.ndarray, taus: np.ndarray, cutoff: float) -> list[Arrhenius]:
    """Repeat the first pass with the cutoff raised and lowered by the factor `VARIATION`.

    Args:
        temperatures: In falling order.
        taus: Over (independent sample, temperature).
        cutoff: The one in force.

    Returns:
        The parameters under the higher and under the lower cutoff; NaN if too few points are left.
    """
    fits = []
    for factor in (VARIATION, 1 / VARIATION):
        weights = window(temperatures, taus.mean(axis=0), cutoff * factor, smooth=True)
        parameters, _ = first_pass(temperatures, taus, weights)
        fits.append(parameters)
    return fits


def with_variation(values: np.ndarray, errors: np.ndarray, varied: np.ndarray) -> np.ndarray:
    """Widen errors to the change under varied cutoffs where that is larger, as the paper does.

    Args:
        values: Some fitted parameters.
        errors: Their statistical errors.
        varied: The same parameters over (varied cutoff, parameter). NaN counts as no change.

    Returns:
        The error of each parameter.
    """
    return np.maximum(errors, np.nan_to_num(np.abs(varied - values)).max(axis=0))


def second_pass(sizes: np.ndarray, values: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit value = a + b / N.

    Args:
        sizes: N, of three systems or more.
        values: One for each size.
        errors: Of those values.

    Returns:
        (a, b), and their errors: those propagated, or those from the scatter about the line if larger.
    """
    matrix = least_squares(1 / sizes)
    fitted = matrix @ values
    a, b = fitted
    residual_variance = np.sum((values - a - b / sizes) ** 2) / (len(sizes) - 2)
    propagated = matrix**2 @ errors**2
    from_scatter = residual_variance * np.sum(matrix**2, axis=1)
    return fitted, np.sqrt(np.maximum(propagated, from_scatter))


def cold_slope(temperatures: np.ndarray, tau: np.ndarray, errors: np.ndarray) -> tuple[float, float]:
    """Estimate the barrier d ln τ / d(1/T) at the coldest temperatures that have a τ.

    The line goes from the coldest point back to the first that is `COLD_SLOWDOWN` times as fast. The slope
    still changes towards T = 0, so its error includes half the change when the points are moved one warmer.

    Args:
        temperatures: In falling order.
        tau: At each of them; NaN where it is withheld.
        errors: Of τ.

    Returns:
        The slope and its error; NaN if fewer than two temperatures have a τ.
    """
    known = np.isfinite(tau)
    if np.count_nonzero(known) < 2:
        return math.nan, math.nan
    beta = 1 / temperatures[known]
    ln_tau = np.log(tau[known])
    ln_tau_errors = errors[known] / tau[known]

    much_faster = ln_tau[:-1] < ln_tau[-1] - math.log(COLD_SLOWDOWN)
    first = int(np.flatnonzero(much_faster).max(initial=0))
    _, slope_weights = least_squares(beta[first:])
    slope = float(slope_weights @ ln_tau[first:])
    statistical = np.linalg.norm(slope_weights * ln_tau_errors[first:])

    change = 0.0
    warmer = slice(max(first - 1, 0), -1)
    if len(beta[warmer]) > 1:
        _, warmer_weights = least_squares(beta[warmer])
        change = warmer_weights @ ln_tau[warmer] - slope
    return slope, math.hypot(statistical, change / 2)
