"""The slowest relaxation time, from the autocorrelation of the state.

An autocorrelation is a sum of exponentials, one for each eigenvalue of the chain, and the eigenvalue next to
that of equilibrium sets the relaxation time (Gehring et al. 2003, section 2). The energy's autocorrelation is
ruled by fast ones, and is blind to any mode that a symmetry makes odd, such as the reversal of all spins.

So we take the combination of the state's variables that forgets most slowly (time-lagged independent
component analysis; Molgedey and Schuster 1994). With features x of the state, and their covariances
C(t) = ⟨x(s) x(s + t)ᵀ⟩, that is y = v · x for the v with the largest λ in

    C(lag) v = λ C(0) v.

Its own autocorrelation c(t) is then timed from one lag on, when the fastest modes are gone:

    exp(−lag / τ) = (c(2 lag) + c(3 lag)) / (c(lag) + c(2 lag)).

A look is one reading of a walker's state. Lags and τ count looks, until `slowest` converts τ to steps.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from landscape_pipe.core.codec import checkpointed
from landscape_pipe.statistics import thresholds
from landscape_pipe.statistics.jackknife import Jackknife, leave_one_out

MOST_FEATURES = 64
SAMPLED_LOOKS = 32  # about so many of each walker decide which features are taken
LAGS_PER_TAU = 4  # the lag grows until τ is under so many of them
LOOKS_PER_LAG = 16  # that a walker must have made for the lag to be doubled
RIDGE = 1e-4  # of the largest variance, added to each; see `_slowest_combination`


@checkpointed
@dataclass(frozen=True)
class Mode:
    """What one stretch of the walkers shows, in steps."""

    tau: float = math.nan
    """NaN if no correlation outlasts the interval between two looks; infinite if it is not seen to decay."""
    error: float = math.nan
    """NaN if the stretch is too short for this τ, which is then only a hint."""


def features(labels: np.ndarray) -> np.ndarray:
    """Turn states into numbers, by asking questions of the form "has this variable that label?".

    The questions whose answer is yes about half of the time tell most, so those are taken.

    Args:
        labels: Of the states, over (walker, look, variable); see `Space.labels`.

    Returns:
        The answers as 0 or 1, less their means over all walkers, over (walker, look, feature).
    """
    variables, values, shares = _questions(labels)
    chosen = np.argsort(np.abs(shares - 0.5), kind="stable")[:MOST_FEATURES]
    answers = labels.take(variables[chosen], axis=-1) == values[chosen].astype(labels.dtype)
    centred = answers.astype(np.float32)
    rows = centred.reshape(-1, len(chosen))  # a view
    rows -= np.ones(len(rows), np.float32) @ rows / len(rows)  # a product is faster than `mean`
    return centred


def _questions(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The variable and the label of each possible question, and the share of states that answer yes."""
    _, looks, size = labels.shape
    stride = looks // SAMPLED_LOOKS | 1  # odd, so that it does not keep step with an oscillation
    states = labels.reshape(-1, size)[::stride].astype(np.int64)
    low, high = labels.min(), labels.max()
    if ((labels == low) | (labels == high)).all():  # with two labels, one question a variable tells all
        return np.arange(size), np.full(size, low), (states == low).mean(axis=0)
    pair_codes = states * size + np.arange(size)  # one number for each pair of a label and a variable
    _, first_places, counts = np.unique(pair_codes, return_index=True, return_counts=True)
    return first_places % size, states.ravel()[first_places], counts / len(states)


def slowest(labels: np.ndarray, interval: int) -> Mode:
    """Find the slowest mode of some walkers' states, and time it.

    The lag starts at one look, and grows until it is comparable to τ. Means are taken over all walkers, so
    those that are trapped apart show as a mode that does not decay.

    Args:
        labels: Of the states, over (walker, look, variable).
        interval: The steps from one look to the next.

    Returns:
        The mode's time and its error in steps, as far as this stretch can tell them.
    """
    x = features(labels)
    walkers, looks, _ = x.shape
    if not x.any():
        return Mode(math.inf)
    halves = [x[: walkers // 2], x[walkers // 2 :]]
    variances = [_covariance(half, 0) for half in halves]

    lag = 1
    while True:
        lagged = [_covariance(half, lag) for half in halves]
        combination = _slowest_combination(np.mean(variances, axis=0), np.mean(lagged, axis=0))
        blocks = _lagged_products(x @ combination, lag)
        tau = _decay_time(blocks.sum(axis=0), lag)
        if not _is_clear(blocks, tau, lag, walkers * looks):
            return Mode(math.inf if lag > 1 else math.nan)
        if tau < LAGS_PER_TAU * lag:
            break
        if LOOKS_PER_LAG * lag > looks:
            return Mode(tau * interval)
        can_leap = tau > 4 * LAGS_PER_TAU * lag and 4 * LOOKS_PER_LAG * lag <= looks
        lag *= 4 if can_leap else 2

    crossed_tau = _crossed_time(halves, variances, lagged, lag)
    tau, relative_error = _corrected_time(blocks, crossed_tau, lag, walkers * looks)
    if relative_error < thresholds.LARGEST_SLOW_ERROR:
        return Mode(tau * interval, tau * interval * relative_error)
    return Mode(tau * interval)


def _is_clear(blocks: np.ndarray, tau: float, lag: int, all_looks: int) -> bool:
    """Whether the autocorrelation after two lags stands out from its noise, √(lag / looks)."""
    _, after_two_lags = _autocorrelations(blocks)
    needed = thresholds.CLEAR_CORRELATION
    if lag == 1 and tau > 1.5:  # among many combinations, noise that seems to last is easily found
        needed = 2 * thresholds.CLEAR_CORRELATION
    return not after_two_lags / math.sqrt(lag / all_looks) < needed


def _crossed_time(
    halves: list[np.ndarray], variances: list[np.ndarray], lagged: list[np.ndarray], lag: int
) -> float:
    """τ if each half of the walkers is timed with the combination that is slowest in the other half."""
    blocks = []
    for half, other_variance, other_lagged in zip(halves, variances[::-1], lagged[::-1], strict=True):
        series = half @ _slowest_combination(other_variance, other_lagged)
        blocks.append(_lagged_products(series / (series.std() or 1), lag))
    return _decay_time(np.vstack(blocks).sum(axis=0), lag)


def _corrected_time(blocks: np.ndarray, crossed_tau: float, lag: int, all_looks: int) -> tuple[float, float]:
    """The best estimate of τ and its relative error; or the plain τ and NaN if the looks are too few.

    A combination looks too slow on the walkers that it was fitted to, and too fast on the others. The result
    lies between, and its error spans both.
    """
    fitted_tau = _decay_time(blocks.sum(axis=0), lag)
    # Taking out the mean lowers the correlation by twice the share of τ in the whole length.
    ln_taus = np.log([fitted_tau, crossed_tau]) + 6 * fitted_tau / all_looks
    replicas = np.log([_decay_time(products, lag) for products in leave_one_out(blocks)])
    if thresholds.STEPS_PER_SLOW_TAU * fitted_tau > all_looks or not np.isfinite([*ln_taus, *replicas]).all():
        return fitted_tau, math.nan
    scatter = float(Jackknife("equal").error(np.log(fitted_tau), replicas))
    # Where the decay does not lead back to 1 at lag 0, faster modes are mixed in, and they shorten τ.
    after_one_lag, _ = _autocorrelations(blocks)
    impurity = max(1 - after_one_lag * math.exp(lag / fitted_tau), 0) / 3
    return math.exp(ln_taus.mean()), math.hypot(scatter, np.ptp(ln_taus) / 2, impurity)


def _covariance(x: np.ndarray, lag: int) -> np.ndarray:
    """C(lag) of features over (walker, look, feature), made symmetric as detailed balance demands."""
    walkers, looks, _ = x.shape
    products = sum(walker[lag:].T @ walker[: looks - lag] for walker in x) / (walkers * (looks - lag))
    return (products + products.T).astype(float) / 2


def _slowest_combination(variance: np.ndarray, lagged: np.ndarray) -> np.ndarray:
    """The v with the largest λ in C(lag) v = λ C(0) v. A ridge stands in for features that never change."""
    size = len(variance)
    ridge = (RIDGE * variance.diagonal().max() + 1e-9) * np.eye(size)
    _, vectors = eigh(lagged, variance + ridge, subset_by_index=[size - 1, size - 1])
    return vectors.ravel().astype(np.float32)


def _lagged_products(series: np.ndarray, lag: int) -> np.ndarray:
    """c(k · lag) over (block, k) for k = 0 to 3. Each half of a walker's series is one block."""
    walkers, looks = series.shape
    series = series.astype(float)
    length = (looks - 3 * lag) // 2 * 2
    by_lag = []
    for k in range(4):
        products = series[:, :length] * series[:, k * lag : k * lag + length]
        by_lag.append(products.reshape(2 * walkers, -1).mean(axis=1))
    return np.array(by_lag).T


def _autocorrelations(blocks: np.ndarray) -> tuple[float, float]:
    """c(lag) / c(0) and c(2 lag) / c(0), from all blocks of `_lagged_products`."""
    _, c1, c2, _ = blocks.sum(axis=0)
    variances, *_ = blocks.T
    c0 = variances.sum() or 1
    return c1 / c0, c2 / c0


def _decay_time(products: np.ndarray, lag: int) -> float:
    """τ from c(0) to c(3 lag), by the formula at the top of this file; infinite if they do not decay."""
    _, c1, c2, c3 = products
    if not c1 + c2 > 0:
        return math.inf
    ratio = (c2 + c3) / (c1 + c2)
    return -lag / math.log(ratio) if 0 < ratio < 1 else math.inf
