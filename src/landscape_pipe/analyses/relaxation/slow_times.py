"""From the slow modes of a system's instances to its slow relaxation times, or why there are none."""

import numpy as np

from landscape_pipe.analyses.relaxation import arrhenius
from landscape_pipe.analyses.relaxation.decay import NOT_WALKED, too_short
from landscape_pipe.analyses.relaxation.slow_mode import STEPS_PER_TAU
from landscape_pipe.core.schema import Row
from landscape_pipe.statistics.errors import error_of_mean

TOO_FAST = "the state forgets itself from one look to the next"
UNSEEN = "the mode that is slowest at a higher temperature has too little weight here to be seen; raise steps"
FEW_TEMPERATURES = "fewer than two temperatures have a slow relaxation time"


def summarise(
    temperatures: np.ndarray, walked: np.ndarray, modes: np.ndarray, lengths: tuple[int, int]
) -> Row:
    """The geometric mean over instances, and its barrier. One withheld instance withholds the point.

    `modes` holds τ and its error over (instance, falling temperature). `lengths` are the option `steps`, and
    the steps of all walkers on an instance together.
    """
    (taus, errors), (steps, together) = modes, lengths
    tau, error = np.full((2, len(temperatures)), np.nan)
    reasons = np.full(len(temperatures), NOT_WALKED, object)
    lost = np.any([_lost(temperatures, *own) for own in zip(taus, errors, strict=True)], axis=0)
    longest = 0.0
    for t in walked:
        untimed = np.isnan(errors[:, t]) & ~np.isnan(taus[:, t])
        if longest or untimed.any():  # what is too slow here is too slow at all lower temperatures
            longest = np.inf if longest else taus[untimed, t].max()
            needed = 4 * STEPS_PER_TAU * longest * steps / together
            reasons[t] = too_short(needed if longest < together else np.inf, steps)
        elif lost[t] or np.isnan(taus[:, t]).any():
            reasons[t] = UNSEEN if lost[t] else TOO_FAST
        else:
            relative = np.mean(errors[:, t] / taus[:, t])
            if len(taus) > 1:  # only part of each instance's own error averages out
                relative = np.hypot(error_of_mean(np.log(taus[:, t])), relative / 2)
            tau[t] = np.exp(np.log(taus[:, t]).mean())
            error[t], reasons[t] = tau[t] * relative, ""
    barrier, barrier_err = arrhenius.cold_slope(temperatures, tau, error)
    return {
        "slow_tau": tau,
        "slow_tau_err": error,
        "slow_reason": reasons,
        "slow_barrier": barrier,
        "slow_barrier_err": barrier_err,
        "slow_fit_reason": FEW_TEMPERATURES if np.isnan(barrier) else "",
    }


def _lost(temperatures: np.ndarray, tau: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """From where τ stops its steep rise. A metastable state has then become too rare, not easier to leave."""
    known, lost = np.flatnonzero(np.isfinite(errors)), np.zeros(len(tau), bool)
    beta, ln_tau, relative = 1 / temperatures[known], np.log(tau[known]), errors[known] / tau[known]
    for k in range(1, len(known)):
        earlier = np.flatnonzero(ln_tau[: k - 1] < ln_tau[k - 1] - 1)[-1:]
        slope = np.sum((ln_tau[k - 1] - ln_tau[earlier]) / (beta[k - 1] - beta[earlier]))
        steep = np.any(slope * beta[k - 1] > 3)
        least = ln_tau[k - 1] + (slope * (beta[k] - beta[k - 1]) * 2 / 3 if steep else -np.log(2))
        if ln_tau[k] < least - 2 * np.hypot(relative[k], min(relative[k - 1], 0.2)):
            lost[known[k] :] = True
    return lost
