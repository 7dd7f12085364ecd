"""The two passes of Gehring et al.: τ against 1/T for each size, then the results against 1/N."""

import numpy as np

from landscape_pipe.analyses.statistics import widening

SLOWDOWN = 3.0


def window(temperatures: np.ndarray, tau: np.ndarray, cutoff: float | None) -> np.ndarray:
    """Which of the falling `temperatures` to fit.

    Without a `cutoff`, go down from the hottest while τ stays within `SLOWDOWN` times its value there.
    """
    known = np.isfinite(tau)
    if cutoff is not None:
        return known & (temperatures >= cutoff * (1 - 1e-9))
    first = int(known.argmax())
    chosen = np.zeros(len(tau), bool)
    chosen[first:] = np.logical_and.accumulate(tau[first:] <= SLOWDOWN * tau[first])
    return chosen


def scatter_window(tau: np.ndarray, spread: np.ndarray, r_squared: np.ndarray) -> np.ndarray:
    """The paper's rule: go down while r² > 0.99 and the `spread` of τ over runs stays in proportion to τ.

    It does not say what rise is too much. Here it is twice the median at the four hottest temperatures.
    """
    ratio = spread / tau
    return np.logical_and.accumulate((ratio <= 2 * np.median(ratio[:4])) & (r_squared > 0.99))


def line(x: np.ndarray) -> np.ndarray:
    """The 2 × n matrix that takes values at `x` to the intercept and slope of their least-squares line."""
    slope = (x - x.mean()) / np.sum((x - x.mean()) ** 2)
    return np.array([1 / len(x) - slope * x.mean(), slope])


def first_pass(temperatures: np.ndarray, taus: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(prefactor, barrier) of τ = prefactor · exp(barrier / T), and their errors.

    `taus` is over (independent sample, temperature). A jackknife over samples allows for an instance
    being slow at all temperatures alike.
    """
    matrix, count = line(1 / temperatures), len(taus)

    def fit(tau: np.ndarray) -> np.ndarray:
        intercept, slope = matrix @ np.log(tau).T
        return np.array([np.exp(intercept), slope])

    if count < 2:
        return fit(taus[0]), np.full(2, np.nan)
    without = fit((taus.sum(axis=0) - taus) / (count - 1))
    return fit(taus.mean(axis=0)), widening(count) * np.sqrt((count - 1) * without.var(axis=1))


def second_pass(sizes: np.ndarray, values: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(a, b) of value = a + b / N, and errors: those propagated or those from the scatter, if larger."""
    matrix = line(1 / sizes)
    fitted = matrix @ values
    scatter = np.sum((values - fitted[0] - fitted[1] / sizes) ** 2) / (len(sizes) - 2)
    return fitted, np.sqrt(np.maximum(matrix**2 @ errors**2, scatter * np.sum(matrix**2, axis=1)))
