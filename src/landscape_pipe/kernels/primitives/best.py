"""What an optimisation run remembers of the lowest energy that it has seen."""

from typing import NamedTuple

import numpy as np

from landscape_pipe.core.jit import inline

BEST, VISITS, TOLERANCE = range(3)
WATCH_STEPS_UP_TO = 5000  # variables; above, copying each new best state would cost more than the walk


class Best(NamedTuple):
    """Kernels that make many runs at once have an axis for the runs in each array."""

    record: np.ndarray
    """[`BEST`] the lowest energy, [`VISITS`] how often it was seen, [`TOLERANCE`] what counts as equal.

    The tolerance only counts visits. Any lower energy is kept, however small the gain.
    """
    state: np.ndarray
    history: np.ndarray
    """[sweep, run]: the lowest energy so far."""


@inline
def note_best(energy: float, state: np.ndarray, best: Best) -> None:
    """Keep the state if it is the best so far."""
    record = best.record
    if energy <= record[BEST] + record[TOLERANCE]:
        if energy < record[BEST] - record[TOLERANCE]:
            record[VISITS] = 0
        if energy < record[BEST]:
            record[BEST] = energy
            for k in range(state.size):
                best.state.flat[k] = state.flat[k]
        record[VISITS] += 1
