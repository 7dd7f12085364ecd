"""Annealing with random moves, under the acceptance rule of Metropolis or that of an optimiser."""

from typing import NamedTuple

import numpy as np

from landscape_pipe.core.jit import inline
from landscape_pipe.kernels.primitives.best import BEST, WATCH_STEPS_UP_TO, Best, note_best
from landscape_pipe.kernels.primitives.rng import accept, coin, load, peek, pick, store
from landscape_pipe.kernels.primitives.walker import ONE_INDEX, Position, apply, delta

COLDEST = 1e-300
"""Stands for T = 0, so that β stays finite and β · 0 is 0."""


@inline
def cost(parameter: float, beta: float, change: float, above_best: float) -> float:
    """Judge a move by the rule of Metropolis. An optimiser may bind another rule in its place.

    Args:
        parameter: `Cooling.parameter`.
        beta: The inverse temperature.
        change: The move's ΔE.
        above_best: How far the present energy lies above the lowest of the run.

    Returns:
        −ln of the probability to accept the move.
    """
    return beta * change


class Cooling(NamedTuple):
    """One sweep at each of some raw temperatures."""

    temperatures: np.ndarray
    size: int
    """The steps of a sweep."""
    parameter: float
    """A number for the acceptance rule, such as Tsallis's q."""


def anneal(walker: Position, cooling: Cooling, best: Best) -> float:
    """Anneal one run in place. This is a kernel, to be bound with a `cost`.

    Args:
        walker: Where the run is.
        cooling: The sweeps to make.
        best: Receives the lowest state, and the lowest energy after each sweep.

    Returns:
        The final energy.
    """
    data, moves, state, cache, words, energy = walker
    rng = load(words)
    size = cooling.size
    for sweep, temperature in enumerate(cooling.temperatures):
        beta = 1 / max(temperature, COLDEST)
        for step in range(size):
            a, b = pick(peek(rng), moves)
            rng, bits = coin(rng, ONE_INDEX)
            change = delta(data, state, cache, a, b)
            if accept(cost(cooling.parameter, beta, 1.0 * change, energy - best.record[BEST]), bits):
                apply(data, state, cache, a, b)
                energy += change
            if size <= WATCH_STEPS_UP_TO or step == size - 1:
                note_best(energy, state, best)
        best.history[sweep, 0] = best.record[BEST]
    store(rng, words)
    return energy
