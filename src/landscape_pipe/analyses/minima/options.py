"""The `minima` section of a study."""

from typing import Annotated

from pydantic import Field

from landscape_pipe.analyses.base import Options
from landscape_pipe.core.sections import Count, Positive, Whole


class MinimaOptions(Options):
    """docs/configuration.md explains each key."""

    target_error: Positive = 0.05
    max_proposals: Count | None = None
    bin_width: Positive | None = None
    leaves: Annotated[Whole, Field(ge=0, le=1000)] = 50
    states: Annotated[Count, Field(le=10**7)] = 10**6
