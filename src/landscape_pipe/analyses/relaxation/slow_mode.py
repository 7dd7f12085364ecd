"""The slowest relaxation time, from the autocorrelation of the state.

An autocorrelation is a sum of exponentials, one for each eigenvalue of the chain. The energy's is ruled by
fast ones, and is blind to any mode that a symmetry makes odd, such as the reversal of all spins. So we take
the combination of the state's variables that forgets most slowly (time-lagged independent component
analysis; Molgedey and Schuster 1994), and time its decay.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from landscape_pipe.core.codec import checkpointed
from landscape_pipe.statistics.jackknife import Jackknife

MOST_FEATURES = 64
CLEAR = 4.5  # times its noise, from which a correlation counts
STEPS_PER_TAU = 60  # of all walkers together


@checkpointed
@dataclass(frozen=True)
class Mode:
    """What one stretch of the walkers shows, in steps."""

    tau: float = math.nan
    """NaN if no correlation outlasts the interval between two looks; infinite if it is not seen to decay."""
    error: float = math.nan
    """NaN if the stretch is too short for this τ, which is then only a hint."""


def features(labels: np.ndarray) -> np.ndarray:
    """Over (walker, look, feature): the most telling answers to "has this variable that label?"."""
    few = labels.reshape(-1, labels.shape[-1])[:: labels.shape[1] // 32 | 1].astype(np.int64)
    low, high = labels.min(), labels.max()
    if ((labels == low) | (labels == high)).all():
        variables, values = np.arange(few.shape[1]), np.full(few.shape[1], low)
        shares = (few == low).mean(axis=0)
    else:
        _, firsts, counts = np.unique(few * few.shape[1] + np.arange(few.shape[1]), True, return_counts=True)
        variables, values, shares = firsts % few.shape[1], few.ravel()[firsts], counts / len(few)
    chosen = np.argsort(np.abs(shares - 0.5), kind="stable")[:MOST_FEATURES]
    answers = (labels.take(variables[chosen], -1) == values[chosen].astype(labels.dtype)).astype(np.float32)
    flat = answers.reshape(-1, len(chosen))
    flat -= np.ones(len(flat), np.float32) @ flat / len(flat)
    return answers


def slowest(labels: np.ndarray, interval: int) -> Mode:
    """From labels over (walker, look, variable), with `interval` steps from one look to the next.

    The mean is taken over all walkers, so those that are trapped apart show as a mode that does not decay.
    A combination looks too slow on the walkers that it was fitted to, and too fast on the others. The result
    lies between, and its error spans both.
    """
    x, lag = features(labels), 1
    walkers, looks, _ = x.shape
    if not x.any():
        return Mode(math.inf)
    halves = x[: walkers // 2], x[walkers // 2 :]
    variances = [_covariance(half, 0) for half in halves]
    while True:
        lagged = [_covariance(half, lag) for half in halves]
        fitted = x @ _combination(np.mean(variances, axis=0), np.mean(lagged, axis=0))
        own = _products(fitted, lag)
        r = own.sum(axis=0) / (own[:, 0].sum() or 1)
        tau, clearness = _tau(own.sum(axis=0), lag), r[2] / math.sqrt(lag / (walkers * looks))
        if clearness < CLEAR * (
            2 if lag == 1 and tau > 1.5 else 1
        ):  # noise that seems to last is easily found
            return Mode(math.inf if lag > 1 else math.nan)
        if tau < 4 * lag:
            break
        if 16 * lag > looks:
            return Mode(tau * interval)
        lag *= 4 if tau > 16 * lag and 64 * lag <= looks else 2

    crossed = [half @ _combination(variances[1 - k], lagged[1 - k]) for k, half in enumerate(halves)]
    other = np.vstack([_products(series / (series.std() or 1), lag) for series in crossed]).sum(axis=0)
    # Taking out the mean lowers the correlation by twice the share of τ in the whole length.
    ln_taus = np.log([tau, _tau(other, lag)]) + 6 * tau / (walkers * looks)
    without = np.log([_tau(own.sum(axis=0) - block, lag) for block in own])
    if STEPS_PER_TAU * tau > walkers * looks or not np.isfinite([*ln_taus, *without]).all():
        return Mode(tau * interval)
    scatter = float(Jackknife("equal").error(np.log(tau), without))
    # Where the decay does not lead back to 1 at lag 0, faster modes are mixed in, and they shorten τ.
    impurity = max(1 - r[1] * math.exp(lag / tau), 0) / 3
    tau, error = math.exp(ln_taus.mean()), math.hypot(scatter, np.ptp(ln_taus) / 2, impurity)
    return Mode(tau * interval, tau * interval * error if error < 0.5 else math.nan)


def _covariance(x: np.ndarray, lag: int) -> np.ndarray:
    products = sum(own[lag:].T @ own[: len(own) - lag] for own in x) / (len(x) * (x.shape[1] - lag))
    return (products + products.T).astype(float) / 2


def _combination(variance: np.ndarray, lagged: np.ndarray) -> np.ndarray:
    """The one with the highest autocorrelation. A small ridge stands in for features that never change."""
    size = len(variance)
    ridge = (1e-4 * variance.diagonal().max() + 1e-9) * np.eye(size)
    return eigh(lagged, variance + ridge, subset_by_index=[size - 1] * 2)[1][:, 0].astype(np.float32)


def _products(series: np.ndarray, lag: int) -> np.ndarray:
    """Mean products at 0 to 3 times the lag, for each half of each walker's series."""
    series, length = series.astype(float), (series.shape[1] - 3 * lag) // 2 * 2
    products = [series[:, :length] * series[:, k * lag : k * lag + length] for k in range(4)]
    return np.array([own.reshape(2 * len(series), -1).mean(axis=1) for own in products]).T


def _tau(products: np.ndarray, lag: int) -> float:
    """From the decay after one lag, when the fastest modes are gone."""
    ratio = (products[2] + products[3]) / (products[1] + products[2]) if products[1] + products[2] > 0 else 1
    return -lag / math.log(ratio) if 0 < ratio < 1 else math.inf
