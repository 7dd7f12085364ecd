"""The `minima` section of a study."""

from typing import Annotated

from pydantic import Field

from landscape_pipe.analyses.base import Options
from landscape_pipe.core.sections import Count, Positive, Whole


class MinimaOptions(Options):
    """The keys of a `minima` section. Their docstrings make the table in the manual."""

    target_error: Positive = 0.05
    """Stop when the log of the number of minima has this error, and all levels up to the most crowded are
    reliable."""
    max_proposals: Count | None = None
    """The most proposals to spend on an instance. A first round that needs more than you give, or else over a
    CPU hour, is refused. Default: about 150 CPU seconds."""
    bin_width: Positive | None = None
    """Count in even bins of this width. Changing it may need no new walk. Default: exact levels, or 64
    bins."""
    leaves: Annotated[Whole, Field(ge=0, le=1000)] = 50
    """How many of the lowest minima the barrier tree shows, up to 1,000; 0 for no tree."""
    states: Annotated[Count, Field(le=10**7)] = 10**6
    """How many states to visit in the search for exact barriers, up to 1e7."""
