"""Annealing at random sites, under an acceptance rule that the optimiser supplies."""

from typing import NamedTuple

import numpy as np

from landscape_pipe.kernels.primitives.best import BEST, WATCH_STEPS_UP_TO, Best, note_best
from landscape_pipe.kernels.primitives.rng import accept, coin, load, peek, pick, store
from landscape_pipe.kernels.primitives.walker import ONE_INDEX, Position, apply, delta


def cost(parameter: float, beta: float, change: float, above_best: float) -> float:
    """Placeholder for the rule: −ln of the probability to accept a move."""
    raise NotImplementedError


class Cooling(NamedTuple):
    """One sweep of `size` steps at each temperature. `parameter` is the rule's own."""

    temperatures: np.ndarray
    size: int
    parameter: float


def anneal(walker: Position, cooling: Cooling, best: Best) -> float:
    """The kernel. Returns the final energy."""
    data, moves, state, cache, words, energy = walker
    rng, size = load(words), cooling.size
    for sweep, temperature in enumerate(cooling.temperatures):
        beta = 1 / max(temperature, 1e-300)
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
