"""Wang-Landau sampling with ln f going as 1/t (Belardinelli and Pereyra 2007), which keeps converging."""

from typing import ClassVar

from landscape_pipe.analyses.density.methods.wang_landau import WangLandau
from landscape_pipe.analyses.density.methods.wl_tm import (
    FOLLOWS_TIME,
    LN_F,
    TIME,
    Flattening,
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
def _follow_time(own: Flattening, rng: Words, ladder: Ladder, grid: Grid, now: Steps) -> Words:
    """Halve ln f whenever the histogram has no gaps, until it meets levels/t. From then on, follow that."""
    (levels, least, _), scalars = histogram(own), own.scalars
    scalars[TIME] += now.interval
    if not scalars[FOLLOWS_TIME] and least >= 1:
        halve_ln_f(own)
        scalars[FOLLOWS_TIME] = scalars[LN_F] <= levels / scalars[TIME]
    if scalars[FOLLOWS_TIME]:
        scalars[LN_F] = levels / scalars[TIME]
    return rng


class _OneOverTRule(WangLandauRule):
    functions: ClassVar[dict[str, Binding]] = {"cost": update_and_cost, "after_sweep": _follow_time}


class OneOverT(WangLandau):
    """Wang-Landau sampling with another rule for ln f."""

    rule = _OneOverTRule
