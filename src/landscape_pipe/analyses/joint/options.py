"""The `joint` section of a study."""

from typing import Annotated

from pydantic import Field

from landscape_pipe.analyses.base import TargetOrBudget
from landscape_pipe.core.sections import Count, Distinct, Finite, Positive


class JointOptions(TargetOrBudget):
    """The keys of a `joint` section. Their docstrings make the table in the manual."""

    observable: str = "magnetisation"
    """The second coordinate: `magnetisation`, Σ s; `occupation`, which is Σ s² for spin 1 and the number of
    ones for binary variables; or the name of a whole-numbered observable of a plug-in."""
    temperatures: Distinct[Positive] | None = None
    """Where to report thermodynamics. Changing them needs no new walk. Default: 48, from frozen to
    disordered."""
    fields: Distinct[Finite] | None = None
    """The fields at which to report it, for the energy E − field · value. Changing them needs no new walk.
    Default: 80 to 200, up to those that saturate the observable."""
    proposals: Count | None = None
    """Make this many proposals on each instance, instead of stopping at a target error."""
    target_error: Positive | None = None
    """Stop when 95% of the cells have at most this error in ln g, and 99.9% are reliable. Default: 0.02."""
    max_proposals: Count | None = None
    """Stop after this many proposals on an instance, even short of the target. Default: about 150 CPU
    seconds, or more for large lattices."""
    walkers: Annotated[Count, Field(ge=8, le=1024)] = 16
    """The number of independent walkers, and so of the cores that one instance can use. They share the
    budget, so more are shorter."""
    bin_width: Positive | None = None
    """Use even bins of this width in energy. Default: exact levels if they are evenly spaced and not too
    dense, and else bins that fit the moves."""
