"""From the slow modes of a system's instances to its slow relaxation times, or why there are none.

τ grows exponentially with an instance's barrier, so the typical time is the geometric mean over instances,
exp⟨ln τ⟩. Its slope against 1/T is the mean barrier.
"""

import numpy as np

from landscape_pipe.analyses.relaxation import arrhenius
from landscape_pipe.analyses.relaxation.decay import NOT_WALKED, too_short
from landscape_pipe.core.schema import Row
from landscape_pipe.statistics import thresholds
from landscape_pipe.statistics.errors import error_of_mean

HEADROOM = 4  # of the steps that a reason asks for, since an untimed τ is only a hint


TOO_FAST = "the state forgets itself from one look to the next"
UNSEEN = "the mode that is slowest at a higher temperature has too little weight here to be seen; raise steps"
FEW_TEMPERATURES = "fewer than two temperatures have a slow relaxation time"


def summarise(
    temperatures: np.ndarray,
    walked: np.ndarray,
    taus: np.ndarray,
    errors: np.ndarray,
    steps: int,
    slow_steps: int,
) -> Row:
    """Average the slow times over instances, and find their barrier.

    One withheld instance withholds the point, since dropping the slow ones would bias τ.

    Args:
        temperatures: In falling order.
        walked: The indices of those at which this system was walked.
        taus: Each `Mode.tau`, over (instance, temperature).
        errors: Each `Mode.error`, over (instance, temperature).
        steps: The option of that name.
        slow_steps: Of all walkers on an instance together, in their longest stretch.

    Returns:
        The system's variables `slow_…` of `relaxation.zarr`.
    """
    tau = np.full(len(temperatures), np.nan)
    error = np.full(len(temperatures), np.nan)
    reasons = np.full(len(temperatures), NOT_WALKED, object)
    lost = np.any([_lost_sight(temperatures, *instance) for instance in zip(taus, errors, strict=True)], 0)
    too_slow = False
    for t in walked:
        untimed = np.isnan(errors[:, t]) & ~np.isnan(taus[:, t])
        if too_slow:  # what was too slow at a higher temperature is slower still
            reasons[t] = too_short(np.inf, steps)
        elif untimed.any():
            too_slow = True
            hint = taus[untimed, t].max()
            needed = HEADROOM * thresholds.STEPS_PER_SLOW_TAU * hint * steps / slow_steps
            reasons[t] = too_short(needed if hint < slow_steps else np.inf, steps)
        elif lost[t]:
            reasons[t] = UNSEEN
        elif np.isnan(taus[:, t]).any():
            reasons[t] = TOO_FAST
        else:
            tau[t], error[t] = _geometric_mean(taus[:, t], errors[:, t])
            reasons[t] = ""
    barrier, barrier_err = arrhenius.cold_slope(temperatures, tau, error)
    return {
        "slow_tau": tau,
        "slow_tau_err": error,
        "slow_reason": reasons,
        "slow_barrier": barrier,
        "slow_barrier_err": barrier_err,
        "slow_fit_reason": FEW_TEMPERATURES if np.isnan(barrier) else "",
    }


def _geometric_mean(taus: np.ndarray, errors: np.ndarray) -> tuple[float, float]:
    """exp⟨ln τ⟩ over instances, and its error."""
    ln_taus = np.log(taus)
    relative_error = np.mean(errors / taus)
    if len(taus) > 1:  # each instance's error is partly a bias, so half of it is taken not to average out
        relative_error = np.hypot(error_of_mean(ln_taus), relative_error / 2)
    mean = np.exp(ln_taus.mean())
    return mean, mean * relative_error


def _lost_sight(temperatures: np.ndarray, tau: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Mark the temperatures from which one instance's τ stops a steep rise, or falls.

    A metastable state has then become too rare to be visited, not easier to leave, and the time that was
    found belongs to a faster mode.
    """
    known = np.flatnonzero(np.isfinite(errors))
    beta = 1 / temperatures[known]
    ln_tau = np.log(tau[known])
    ln_tau_errors = errors[known] / tau[known]
    lost = np.zeros(len(tau), bool)
    for k in range(1, len(known)):
        barrier = _recent_barrier(beta[:k], ln_tau[:k])
        if barrier * beta[k - 1] > thresholds.STEEP_BARRIER:
            least_rise = thresholds.LEAST_CONTINUED_RISE * barrier * (beta[k] - beta[k - 1])
        else:
            least_rise = -np.log(thresholds.LARGEST_FALL)
        error = np.hypot(ln_tau_errors[k], min(ln_tau_errors[k - 1], thresholds.LARGEST_EXCUSE))
        if ln_tau[k] < ln_tau[k - 1] + least_rise - 2 * error:
            lost[known[k] :] = True
    return lost


def _recent_barrier(beta: np.ndarray, ln_tau: np.ndarray) -> float:
    """The slope of ln τ against β, from the last point back to one that is e times as fast; 0 if none is."""
    faster = np.flatnonzero(ln_tau < ln_tau[-1] - 1)
    if not len(faster):
        return 0.0
    return (ln_tau[-1] - ln_tau[faster[-1]]) / (beta[-1] - beta[faster[-1]])
