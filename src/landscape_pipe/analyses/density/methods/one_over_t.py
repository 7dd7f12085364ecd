"""Wang-Landau sampling with ln f going as 1/t (Belardinelli and Pereyra 2007).

If ln f is halved again and again, its sum over the rest of the walk becomes too small to mend the errors that
are left. Here it is halved whenever every level has been visited, but only until it meets

    ln f = number of levels / number of steps.

From then on it follows that formula. Its sum then diverges, and the estimate keeps converging.
"""

from typing import ClassVar

from landscape_pipe.analyses.density.methods.wang_landau import WangLandau
from landscape_pipe.analyses.density.methods.wang_landau_rule import (
    FOLLOWS_TIME,
    LN_F,
    TIME,
    RunningEstimate,
    WangLandauRule,
    halve_ln_f,
    histogram,
    update_and_cost,
)
from landscape_pipe.core.jit import Binding, inline
from landscape_pipe.kernels.primitives.counter import Steps
from landscape_pipe.kernels.primitives.levels import Grid
from landscape_pipe.kernels.primitives.rng import Words
from landscape_pipe.kernels.walkers.adaptive import Ladder


@inline
def _follow_time(estimate: RunningEstimate, rng: Words, ladder: Ladder, grid: Grid, now: Steps) -> Words:
    """Set ln f for the next sweep."""
    levels, fewest_visits, _ = histogram(estimate)
    scalars = estimate.scalars
    scalars[TIME] += now.interval
    if not scalars[FOLLOWS_TIME] and fewest_visits >= 1:
        halve_ln_f(estimate)
        scalars[FOLLOWS_TIME] = scalars[LN_F] <= levels / scalars[TIME]
    if scalars[FOLLOWS_TIME]:
        scalars[LN_F] = levels / scalars[TIME]
    return rng


class _OneOverTRule(WangLandauRule):
    functions: ClassVar[dict[str, Binding]] = {"cost": update_and_cost, "after_sweep": _follow_time}


class OneOverT(WangLandau):
    """Wang-Landau sampling with the 1/t rule for ln f."""

    rule = _OneOverTRule
