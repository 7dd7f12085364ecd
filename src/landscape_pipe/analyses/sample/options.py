"""The `sample` section of a study."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from landscape_pipe.analyses.base import Options
from landscape_pipe.analyses.state_options import SeveralStates
from landscape_pipe.core.sections import Count, Distinct, Number


class SampleOptions(Options):
    """The keys of a `sample` section. Their docstrings make the table in the manual."""

    temperatures: Distinct[Annotated[float, Field(ge=0), Number]]
    """Where to draw. 0 stands for the ground states, and one may be `.inf`."""
    count: Annotated[Count, Field(le=10**6)] = 1000
    """How many states to draw at each temperature, up to 1e6."""
    independence: Annotated[float, Field(gt=0, lt=1), Number] = 0.9
    """Stop when `effective_count` is this share of `count` at every temperature."""
    max_proposals: Count | None = None
    """The most proposals to spend on an instance. Default: about 150 CPU seconds."""
    known_states: SeveralStates | None = None
    """Low states that you know. The draws are checked against them, and they can start an ordered phase.
    Give one or a list, each in any form that `start` of `optimize` takes."""

    def paths(self) -> list[Path]:
        return [state for state in self.known_states or () if isinstance(state, Path)]
