"""The relaxation time of one system at one temperature, or the reason why there is none.

At high temperatures the energy's autocorrelation decays as one exponential, R(t) = exp(−t/τ). So τ is minus
the inverse slope of a line through ln R, fitted where R > 0.1 (Gehring et al. 2003, eq. 2 and section 3.2).
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landscape_pipe.statistics import thresholds

FLOOR = 0.1  # ln R is fitted down to here
FIT_POINTS = 64  # evenly spaced lags at which ln R is read off, at most
HEADROOM = 1.5  # of the steps that a reason asks for, over those that seem to be needed


FROZEN = "the energy hardly changes: the walkers are frozen"
TOO_SHORT = "the series is too short for this relaxation time"
TOO_FAST = "R falls below 0.1 in a single step"
TRAPPED = "runs on one instance are trapped at different energies"
NOT_EXPONENTIAL = "the decay is not exponential"
NOT_BURNT_IN = "the burn-in is too short for this relaxation time"
NOT_WALKED = "outside this system's default temperatures"
ONE_RUN = "one run gives no error bar"


class Runs(NamedTuple):
    """What the runs at one temperature measured. The first axis of each array is the run."""

    correlations: np.ndarray
    """R over (run, lag)."""
    means: np.ndarray
    """The mean energy."""
    variances: np.ndarray
    """The variance of the energy."""
    instances: np.ndarray
    """Which of the system's instances the run walked."""


class DecayFit(NamedTuple):
    """A line through ln R."""

    tau: float
    """Infinite if R never falls to `FLOOR`, and 0 if it does in one step."""
    r_squared: float
    """The coefficient of determination; NaN in those two cases."""


@dataclass(frozen=True)
class Decay:
    """The relaxation times of the runs at one temperature."""

    taus: np.ndarray
    """One for each run; all NaN if there is a reason."""
    r_squared: float
    """Of the line through the logarithm of the mean R."""
    reason: str = ""


def fit_decay(lags: np.ndarray, r: np.ndarray) -> DecayFit:
    """Fit ln R = constant − t/τ, with equal weight on all lags before R first reaches `FLOOR`.

    The stored lags thin out as they grow, so ln R is interpolated at evenly spaced ones.

    Args:
        lags: In rising order, from 0.
        r: The autocorrelation at each of them.

    Returns:
        τ in the unit of the lags, and r².
    """
    first_below = int(np.argmin(r > FLOOR))
    if not r[first_below] <= FLOOR:
        return DecayFit(np.inf, np.nan)
    lags = lags[: first_below + 1]
    ln_r = np.log(np.maximum(r[: first_below + 1], FLOOR / 10))  # the last R may be negative
    crossing = np.interp(-np.log(FLOOR), -ln_r[-2:], lags[-2:])
    last_lag = int(np.ceil(crossing)) - 1
    if last_lag < 1:
        return DecayFit(0.0, np.nan)

    t = np.linspace(0, last_lag, min(last_lag + 1, FIT_POINTS))
    y = np.interp(t, lags, ln_r)
    t = t - t.mean()
    y = y - y.mean()
    sum_ty, sum_tt, sum_yy = np.sum(t * y), np.sum(t * t), np.sum(y * y)
    if sum_ty < 0:
        return DecayFit(tau=float(-sum_tt / sum_ty), r_squared=float(sum_ty**2 / (sum_tt * sum_yy)))
    return DecayFit(np.inf, np.nan)


def measure(lags: np.ndarray, runs: Runs, steps: int, burn_in: int) -> Decay:
    """Fit τ to each run, and withhold it if the runs cannot support it.

    One bad run withholds all, since dropping the slow ones would bias τ.

    Args:
        lags: At which the runs know R.
        runs: All runs of a system at one temperature.
        steps: The length of each series.
        burn_in: The steps before each series.

    Returns:
        The times in proposals, or NaN and the reason.
    """
    taus = np.array([fit_decay(lags, r).tau for r in runs.correlations])
    r_squared = fit_decay(lags, runs.correlations.mean(axis=0)).r_squared
    tau = taus.mean()
    if _are_frozen(runs):
        reason = FROZEN
    elif _are_trapped(runs):
        reason = TRAPPED
    elif thresholds.STEPS_PER_TAU * tau > steps:
        reason = too_short(HEADROOM * thresholds.STEPS_PER_TAU * tau, steps)
    elif (taus == 0).any():
        reason = TOO_FAST
    elif not r_squared >= thresholds.LEAST_R_SQUARED:  # NaN fails too
        reason = NOT_EXPONENTIAL
    elif thresholds.BURN_IN_PER_TAU * tau > burn_in:
        reason = (
            f"{NOT_BURNT_IN}; raise burn_in to {_rounded_up(HEADROOM * thresholds.BURN_IN_PER_TAU * tau)}"
        )
    else:
        return Decay(taus, r_squared)
    return Decay(np.full(len(taus), np.nan), r_squared, reason)


def too_short(needed: float, steps: int) -> str:
    """Say that a series is too short, and how many steps would do.

    Args:
        needed: The steps that would do; infinite if no decay was seen, so that they are unknown.
        steps: Those that were made.

    Returns:
        The reason. It asks for twice the steps at least, and for 30 times if the need is unknown.
    """
    if math.isfinite(needed):
        return f"{TOO_SHORT}; raise steps to {_rounded_up(max(needed, 2 * steps))}"
    return f"{TOO_SHORT}; raise steps to {_rounded_up(30 * steps)} at least"


def _rounded_up(number: float) -> str:
    """The number rounded up to one digit, as one would type it in a config: 2,300,000 becomes "3e6"."""
    unit = 10.0 ** math.floor(math.log10(number))
    return f"{math.ceil(number / unit) * unit:.0e}".replace("e+0", "e").replace("e+", "e")


def _are_frozen(runs: Runs) -> bool:
    """Whether the energy of some run varies by no more than rounding, or so rarely that R is undefined."""
    constant = runs.variances <= (thresholds.FROZEN_SPREAD * runs.means) ** 2
    after_one_step = runs.correlations[:, 1]
    return bool(constant.any() or np.isnan(after_one_step).any())


def _are_trapped(runs: Runs) -> bool:
    """Whether runs on one instance differ in their mean energies. Each would look fast within its trap."""
    for instance in np.flatnonzero(np.bincount(runs.instances) > 1):
        on_it = runs.instances == instance
        if runs.means[on_it].var(ddof=1) > thresholds.TRAPPED_SHARE * runs.variances[on_it].mean():
            return True
    return False
