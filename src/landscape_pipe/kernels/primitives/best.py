"""What an optimisation run remembers of the lowest energy that it has seen."""

from typing import NamedTuple, Self

import numpy as np

from landscape_pipe.core.jit import inline

# The entries of `Best.record`.
BEST = 0  # the lowest energy so far
VISITS = 1  # how often it was seen
TOLERANCE = 2  # within which energies count as equal for `VISITS`; any lower one is kept all the same

WATCH_STEPS_UP_TO = 5000
"""The number of variables up to which a run looks for a record at every step, and not once a sweep.

Above it, copying each new best state would cost more than the walk.
"""
LONGEST_HISTORY = 2**20
"""Sweeps times runs of one kernel call, which bounds the memory of `Best.history`."""


class Best(NamedTuple):
    """The lowest state of a run. Kernels that make many runs at once have an axis for them in each array."""

    record: np.ndarray
    """`BEST`, `VISITS` and `TOLERANCE`, in an array so that kernels can change them."""
    state: np.ndarray
    history: np.ndarray
    """Over (sweep, run): the lowest energy so far."""

    @classmethod
    def at(cls, states: np.ndarray, energies: np.ndarray, sweeps: int) -> Self:
        """Begin the records of many runs.

        Args:
            states: Their first states, with a row for each.
            energies: The raw energy of each.
            sweeps: The length of the history.

        Returns:
            Those states as the best so far. Only equal energies count as a visit.
        """
        record = np.zeros((len(states), 3))
        record[:, BEST] = energies
        return cls(record, states.copy(), np.empty((sweeps, len(states))))


@inline
def note_best(energy: float, state: np.ndarray, best: Best) -> None:
    """Keep a state if it is the lowest so far, and count the visit if it is as low as that.

    Args:
        energy: The state's raw energy.
        state: Where the walker is.
        best: Is brought up to date, except for its history.
    """
    record = best.record
    if energy <= record[BEST] + record[TOLERANCE]:
        if energy < record[BEST] - record[TOLERANCE]:
            record[VISITS] = 0
        if energy < record[BEST]:
            record[BEST] = energy
            for k in range(state.size):
                best.state.flat[k] = state.flat[k]
        record[VISITS] += 1
