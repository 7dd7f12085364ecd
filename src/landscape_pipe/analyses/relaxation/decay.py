"""The relaxation time of one system at one temperature, or the reason why there is none."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

FLOOR = 0.1  # ln R is fitted down to here
STEPS_PER_TAU = 500  # eq. 3 then underestimates τ by about 1% at most
BURN_IN_PER_TAU = 10
LEAST_R_SQUARED = 0.97
TRAPPED_SHARE = 0.1  # of the energy's variance that may lie between runs on one instance

FROZEN = "the energy hardly changes: the walkers are frozen"
TOO_SHORT = "the series is too short for this relaxation time"
TOO_FAST = "R falls below 0.1 in a single step"
TRAPPED = "runs on one instance are trapped at different energies"
NOT_EXPONENTIAL = "the decay is not exponential"
NOT_BURNT_IN = "the burn-in is too short for this relaxation time"
NOT_WALKED = "outside this system's default temperatures"
ONE_RUN = "one run gives no error bar"


@dataclass(frozen=True)
class Decay:
    """The relaxation times of the runs at one temperature."""

    taus: np.ndarray
    """One for each run; all NaN if there is a reason."""
    r_squared: float
    reason: str = ""


def fit_decay(lags: np.ndarray, r: np.ndarray) -> tuple[float, float]:
    """τ and r² of a line through ln R, with equal weight on all lags before R first reaches `FLOOR`.

    τ is infinite if R never gets there, and 0 if it does at once.
    """
    end = int(np.argmin(r > FLOOR))
    if not r[end] <= FLOOR:
        return np.inf, np.nan
    ln_r = np.log(np.maximum(r[: end + 1], FLOOR / 10))
    crossing = np.interp(-np.log(FLOOR), -ln_r[-2:], lags[end - 1 : end + 1])
    last = int(np.ceil(crossing)) - 1
    if last < 1:
        return 0.0, np.nan
    t = np.linspace(0, last, min(last + 1, 64))
    y = np.interp(t, lags[: end + 1], ln_r)
    t, y = t - t.mean(), y - y.mean()
    ty, tt = np.sum(t * y), np.sum(t * t)
    return (float(-tt / ty), float(ty**2 / (tt * np.sum(y * y)))) if ty < 0 else (np.inf, np.nan)


class Runs(NamedTuple):
    """Arrays over the runs at one temperature."""

    correlations: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    instances: np.ndarray


def measure(lags: np.ndarray, runs: Runs, steps: int, burn_in: int) -> Decay:
    """One bad run withholds all, since dropping the slow ones would bias τ."""
    correlations, means, variances, instances = runs
    taus = np.array([fit_decay(lags, r)[0] for r in correlations])
    _, r_squared = fit_decay(lags, correlations.mean(axis=0))
    if (variances <= (1e-11 * means) ** 2).any() or np.isnan(correlations[:, 1]).any():
        reason = FROZEN
    elif _trapped(means, variances, instances):
        reason = TRAPPED
    elif STEPS_PER_TAU * taus.mean() > steps:
        reason = too_short(1.5 * STEPS_PER_TAU * taus.mean(), steps)
    elif not taus.all():
        reason = TOO_FAST
    elif not r_squared >= LEAST_R_SQUARED:
        reason = NOT_EXPONENTIAL
    elif BURN_IN_PER_TAU * taus.mean() > burn_in:
        reason = f"{NOT_BURNT_IN}; raise burn_in to {_rounded_up(1.5 * BURN_IN_PER_TAU * taus.mean())}"
    else:
        return Decay(taus, r_squared)
    return Decay(np.full(len(taus), np.nan), r_squared, reason)


def too_short(needed: float, steps: int) -> str:
    """The reason, with the steps that would do. They are infinite if no decay was seen."""
    if math.isfinite(needed):
        return f"{TOO_SHORT}; raise steps to {_rounded_up(max(needed, 2 * steps))}"
    return f"{TOO_SHORT}; raise steps to {_rounded_up(30 * steps)} at least"


def _rounded_up(number: float) -> str:
    unit = 10.0 ** math.floor(math.log10(number))
    return f"{math.ceil(number / unit) * unit:.0e}".replace("e+0", "e").replace("e+", "e")


def _trapped(means: np.ndarray, variances: np.ndarray, instances: np.ndarray) -> bool:
    """Each trapped walker looks fast on its own, so they must be compared."""
    groups = (instances == instance for instance in np.flatnonzero(np.bincount(instances) > 1))
    return any(means[own].var(ddof=1) > TRAPPED_SHARE * variances[own].mean() for own in groups)
